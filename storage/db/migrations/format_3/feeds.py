"""Adds what a sync remembers, takes passwords out of addresses, and drops the products that shops hide."""

import re

import sqlalchemy as sa
from alembic import op

from likewise.storage.db.migrations.format_3.columns import TRASHED_ROWS, index, owner
from likewise.storage.db.migrations.format_3.wiping import wipe

_LOGIN = re.compile(r"(?<=://)[^/?#]*@")
_ADDRESSES = {"feed_pictures": "address", "feed_images": "product"}
_DROP_HIDDEN = """UPDATE images SET dropped = TRUE WHERE id IN (SELECT image_id FROM feed_images) AND id IN (
    SELECT image_id FROM attributes WHERE variants IS NULL
    AND ("key" = 'status' AND LOWER(value) = 'unlisted' OR "key" = 'published' AND value = '2'))"""


def upgrade() -> None:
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
    tx = op.get_bind()
    if tx.execute(sa.text(_DROP_HIDDEN)).rowcount:
        op.execute("UPDATE library SET label_revision = label_revision + 1")
    for table, column in _ADDRESSES.items():
        _remove_passwords(tx, table, column)
        _remove_passwords_in_trash(tx, table, column)
    if tx.scalar(sa.text("SELECT 1 FROM feeds LIMIT 1")):
        wipe(tx, *_ADDRESSES, "trashed_rows")


def _remove_passwords(tx: sa.Connection, name: str, column: str) -> None:
    table = sa.table(name, sa.column("image_id"), text := sa.column(column, sa.Text))
    for image_id, stored in tx.execute(sa.select(table).where(text.like("%//%@%"))).all():
        if (bare := _LOGIN.sub("", stored)) != stored:
            of_image = table.c.image_id == image_id
            tx.execute(table.delete().where(of_image, text == bare))  # from before a change of password
            tx.execute(table.update().where(of_image, text == stored).values({column: bare}))


def _remove_passwords_in_trash(tx: sa.Connection, name: str, column: str) -> None:
    rows, seen = TRASHED_ROWS, set()
    for row_id, *_, content in tx.execute(sa.select(rows).where(rows.c.table_name == name)).all():
        bare = _LOGIN.sub("", content[column])
        if (content["image_id"], bare) in seen:
            tx.execute(rows.delete().where(rows.c.id == row_id))
        elif bare != content[column]:
            tx.execute(rows.update().where(rows.c.id == row_id).values(content=content | {column: bare}))
        seen.add((content["image_id"], bare))
