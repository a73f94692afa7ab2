"""Which tables of embedded vectors there are, and which revision of the library each has reached."""

from collections.abc import Collection
from datetime import timedelta

import sqlalchemy as sa

from .clock import now
from .pgvector_table import table_name
from .plain_sql import fetch, run
from .tables import indexes


def lock(tx: sa.Connection, token: str) -> None:
    """Until the transaction ends, no other builds, changes or drops this table."""
    run(tx, "SELECT pg_advisory_xact_lock(hashtextextended(?, 0))", token)


def revision(tx: sa.Connection, token: str) -> int | None:
    """None also if the table is gone, as after restoring a dump that left the caches out."""
    # `to_regclass` would answer from a cache that waiting for the lock does not renew.
    is_there = "EXISTS (SELECT FROM pg_class WHERE relname = ?::name)"
    rows = fetch(tx, f"SELECT revision FROM indexes WHERE token = ? AND {is_there}", token, table_name(token))
    return rows[0][0] if rows else None


def enter(tx: sa.Connection, token: str, reached: int) -> None:
    tx.execute(indexes.delete().where(indexes.c.token == token))
    tx.execute(indexes.insert().values(token=token, revision=reached, built_at=now()))


def advance(tx: sa.Connection, token: str, reached: int) -> None:
    tx.execute(indexes.update().where(indexes.c.token == token).values(revision=reached))


def renew(tx: sa.Connection, tokens: Collection[str]) -> None:
    idle = sa.select(indexes.c.token).where(indexes.c.token.in_(tokens)).with_for_update(skip_locked=True)
    tx.execute(indexes.update().where(indexes.c.token.in_(idle.correlate(None))).values(built_at=now()))


def keep_only(tx: sa.Connection, tokens: Collection[str], grace: timedelta = timedelta()) -> None:
    run(tx, "SET LOCAL lock_timeout = '5s'")
    # A time far ahead was written before the clock was set back.
    is_recent = indexes.c.built_at.between(now() - grace, now() + grace)
    outdated = sa.select(indexes.c.token).where(indexes.c.token.not_in(tokens), ~is_recent)
    for token in tx.scalars(outdated.order_by(indexes.c.token)).all():
        lock(tx, token)
        run(tx, f"DROP TABLE IF EXISTS {table_name(token)}")
        tx.execute(indexes.delete().where(indexes.c.token == token))
