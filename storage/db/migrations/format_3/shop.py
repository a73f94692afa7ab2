"""Upgrades what is stored of feeds and of a storefront, and wipes what should not have been."""

import hashlib
import re
from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

from likewise.storage.db.migrations.format_3.common import TRASHED_ROWS, add_in_the_trash, index, owner

_LOGIN = re.compile(r"(?<=://)[^/?#]*@")
_ADDRESSES = {"feed_pictures": "address", "feed_images": "product"}
_DROP_HIDDEN = """UPDATE images SET dropped = TRUE WHERE id IN (SELECT image_id FROM feed_images) AND id IN (
    SELECT image_id FROM attributes WHERE variants IS NULL
    AND ("key" = 'status' AND LOWER(value) = 'unlisted' OR "key" = 'published' AND value = '2'))"""

_NO_PICTURE = b"vectors:"
_OF_A_STOREFRONT = re.compile("storefront-[0-9a-f]{16}")
_UNUSED = " AND ".join(
    f"NOT EXISTS (SELECT 1 FROM {table} WHERE query_id = queries.id)"
    for table in ("feedback", "clicks", "collections")
)


def upgrade() -> None:
    _upgrade_feeds(op.get_bind())
    _add_visitors()
    _upgrade_storefront(op.get_bind())


def _upgrade_feeds(tx: sa.Connection) -> None:
    """Adds what a sync remembers, takes passwords out of addresses, and drops what shops hide."""
    op.add_column("feeds", sa.Column("ending", sa.JSON()))
    op.add_column("feeds", sa.Column("placeholders", sa.JSON()))
    op.create_table(
        "price_changes",
        owner("price_changes", "image_id", "images"),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("due_at", sa.DateTime(), nullable=False),
        sa.Column("prices", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("image_id", "number", "due_at", name=op.f("pk_price_changes")),
    )
    index("price_changes", "due_at")
    if tx.execute(sa.text(_DROP_HIDDEN)).rowcount:
        op.execute("UPDATE library SET label_revision = label_revision + 1")
    for table, column in _ADDRESSES.items():
        _remove_passwords(tx, table, column)
    if tx.scalar(sa.text("SELECT 1 FROM feeds LIMIT 1")):
        _wipe(tx, *_ADDRESSES, "trashed_rows")


def _remove_passwords(tx: sa.Connection, name: str, column: str) -> None:
    """Takes the logins out of a column of addresses, also in the trash."""
    table = sa.table(name, sa.column("image_id"), text := sa.column(column, sa.Text))
    for image_id, stored in tx.execute(sa.select(table).where(text.like("%//%@%"))).all():
        if (bare := _LOGIN.sub("", stored)) != stored:
            of_image = table.c.image_id == image_id
            tx.execute(table.delete().where(of_image, text == bare))  # from before a change of password
            tx.execute(table.update().where(of_image, text == stored).values({column: bare}))
    rows, seen = TRASHED_ROWS, set()
    for row_id, *_, content in tx.execute(sa.select(rows).where(rows.c.table_name == name)).all():
        bare = _LOGIN.sub("", content[column])
        if (content["image_id"], bare) in seen:
            tx.execute(rows.delete().where(rows.c.id == row_id))
        elif bare != content[column]:
            tx.execute(rows.update().where(rows.c.id == row_id).values(content=content | {column: bare}))
        seen.add((content["image_id"], bare))


def _upgrade_storefront(tx: sa.Connection) -> None:
    """Restarts running experiments, and drops the pixels of shoppers' photos."""
    # These counted searches, which may all be one visitor's.
    tx.execute(sa.text("UPDATE experiments SET searches = 0, wins = 0, losses = 0 WHERE ended_at IS NULL"))
    add_in_the_trash(tx, "clicks", "visitor")
    photos = _shoppers_photos(tx)
    for example_id in photos:
        _drop_pixels(tx, example_id)
    if photos or tx.scalar(sa.text("SELECT 1 FROM traffic LIMIT 1")):
        _expire_unused_queries(tx)
        _wipe(tx)


def _add_visitors() -> None:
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


def _wipe(tx: sa.Connection, *tables: str) -> None:
    """Overwrites deleted rows in SQLite's free pages and in these tables. It needs `secure_delete`."""
    if tx.dialect.name != "sqlite":
        return
    for table in tables:
        tx.exec_driver_sql(f"CREATE TABLE kept AS SELECT * FROM {table}")
        tx.exec_driver_sql(f"DELETE FROM {table}")
        tx.exec_driver_sql(f"INSERT INTO {table} SELECT * FROM kept")
        tx.exec_driver_sql("DROP TABLE kept")
    tx.exec_driver_sql("CREATE TABLE filler (zeros BLOB)")
    while tx.exec_driver_sql("PRAGMA freelist_count").scalar():
        tx.exec_driver_sql("INSERT INTO filler VALUES (zeroblob(100000))")
    tx.exec_driver_sql("DROP TABLE filler")
