"""Adds visitors, restarts running experiments, and drops the pixels of shoppers' photos."""

import hashlib
import re
from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

from likewise.storage.db.migrations.format_3.columns import add_in_the_trash, index, owner
from likewise.storage.db.migrations.format_3.wiping import wipe

_NO_PICTURE = b"vectors:"
_OF_A_STOREFRONT = re.compile("storefront-[0-9a-f]{16}")
_UNUSED = " AND ".join(
    f"NOT EXISTS (SELECT 1 FROM {table} WHERE query_id = queries.id)"
    for table in ("feedback", "clicks", "collections")
)


def upgrade() -> None:
    _add_tables()
    tx = op.get_bind()
    # These counted searches, which may all be one visitor's.
    tx.execute(sa.text("UPDATE experiments SET searches = 0, wins = 0, losses = 0 WHERE ended_at IS NULL"))
    add_in_the_trash(tx, "clicks", "visitor")
    photos = _shoppers_photos(tx)
    for example_id in photos:
        _drop_pixels(tx, example_id)
    if photos or tx.scalar(sa.text("SELECT 1 FROM traffic LIMIT 1")):
        _expire_unused_queries(tx)
        wipe(tx)


def _add_tables() -> None:
    op.add_column("clicks", sa.Column("visitor", sa.Integer))
    index("clicks", "lens_id", "visitor")
    op.create_table(
        "visits",
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("expires", sa.BigInteger, nullable=False),
        sa.Column("visitor", sa.Integer),
        sa.Column("clicked", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_visits")),
    )
    op.create_table(
        "ballots",
        owner("ballots", "experiment_id", "experiments"),
        sa.Column("visitor", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("searches", sa.BigInteger, nullable=False),
        sa.Column("margin", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("experiment_id", "visitor", name=op.f("pk_ballots")),
    )


def _shoppers_photos(tx: sa.Connection) -> list[int]:
    """Lists the pictures of the queries that a storefront's click was the first to refer to.

    Only through such a click does the owner come by a shopper's query. Marks and clicks share their ids.
    """
    first_clicks = """SELECT e.id, c.key FROM examples e
        JOIN clicks c ON c.id = (SELECT MIN(id) FROM clicks WHERE query_id = e.query_id)
        WHERE e.picture IS NOT NULL
        AND NOT EXISTS (SELECT 1 FROM feedback f WHERE f.query_id = e.query_id AND f.id <= c.id)
        AND NOT EXISTS (SELECT 1 FROM collections o
            WHERE o.query_id = e.query_id AND o.created_at < c.updated_at)"""
    return [row[0] for row in tx.execute(sa.text(first_clicks)) if _OF_A_STOREFRONT.fullmatch(row[1] or "")]


def _drop_pixels(tx: sa.Connection, example_id: int) -> None:
    select = sa.text(
        "SELECT fingerprint, data FROM example_vectors WHERE example_id = :id ORDER BY fingerprint"
    )
    vectors = b"".join(key.encode() + data for key, data in tx.execute(select, {"id": example_id}))
    digest = hashlib.sha256(vectors).hexdigest().encode()
    change = sa.text("UPDATE examples SET picture = :picture WHERE id = :id")
    tx.execute(change, {"id": example_id, "picture": _NO_PICTURE + digest})


def _expire_unused_queries(tx: sa.Connection) -> None:
    """Deletes the expired ones. The others may be anyone's, and last out their day outside backups."""
    moment = sa.bindparam("now", datetime.now(UTC).replace(tzinfo=None), sa.DateTime)
    expired = f"SELECT id FROM queries WHERE expires_at < :now AND {_UNUSED}"
    for deletion in (  # SQLite does not cascade during a migration.
        f"example_vectors WHERE example_id IN (SELECT id FROM examples WHERE query_id IN ({expired}))",
        f"examples WHERE query_id IN ({expired})",
        f"queries WHERE id IN ({expired})",
    ):
        tx.execute(sa.text(f"DELETE FROM {deletion}").bindparams(moment))
    if last := tx.scalar(sa.text(f"SELECT MAX(id) FROM queries WHERE {_UNUSED}")):
        tx.execute(sa.text("INSERT INTO settings VALUES ('last_unsorted_query', :id)"), {"id": str(last)})
