"""Which tables of embedded vectors there are, and which revision of the library each has reached."""

from collections.abc import Collection
from datetime import timedelta

import sqlalchemy as sa

from likewise.storage.db.base import fetch, now, run
from likewise.storage.db.tables import indexes
from likewise.storage.index.pgvector import table_name


def lock(tx: sa.Connection, model_id: str) -> None:
    """Keeps others from building, changing or dropping this table until the transaction ends."""
    run(tx, "SELECT pg_advisory_xact_lock(hashtextextended(?, 0))", model_id)


def revision(tx: sa.Connection, model_id: str) -> int | None:
    """Reads the table's revision. None also if it is gone, as after a dump without the caches."""
    # `to_regclass` would answer from a cache that waiting for the lock does not renew.
    is_there = "EXISTS (SELECT FROM pg_class WHERE relname = ?::name)"
    rows = fetch(
        tx, f"SELECT revision FROM indexes WHERE model_id = ? AND {is_there}", model_id, table_name(model_id)
    )
    return rows[0][0] if rows else None


def enter(tx: sa.Connection, model_id: str, reached: int) -> None:
    tx.execute(indexes.delete().where(indexes.c.model_id == model_id))
    tx.execute(indexes.insert().values(model_id=model_id, revision=reached, built_at=now()))


def advance(tx: sa.Connection, model_id: str, reached: int) -> None:
    tx.execute(indexes.update().where(indexes.c.model_id == model_id).values(revision=reached))


def renew(tx: sa.Connection, model_ids: Collection[str]) -> None:
    idle = (
        sa.select(indexes.c.model_id)
        .where(indexes.c.model_id.in_(model_ids))
        .with_for_update(skip_locked=True)
    )
    tx.execute(indexes.update().where(indexes.c.model_id.in_(idle.correlate(None))).values(built_at=now()))


def keep_only(tx: sa.Connection, model_ids: Collection[str], grace: timedelta = timedelta()) -> None:
    run(tx, "SET LOCAL lock_timeout = '5s'")
    # A time far ahead was written before the clock was set back.
    is_recent = indexes.c.built_at.between(now() - grace, now() + grace)
    outdated = sa.select(indexes.c.model_id).where(indexes.c.model_id.not_in(model_ids), ~is_recent)
    for model_id in tx.scalars(outdated.order_by(indexes.c.model_id)).all():
        lock(tx, model_id)
        run(tx, f"DROP TABLE IF EXISTS {table_name(model_id)}")
        tx.execute(indexes.delete().where(indexes.c.model_id == model_id))
