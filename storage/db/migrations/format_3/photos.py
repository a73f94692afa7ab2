"""Lets a sidecar turn an image, and leaves every image's file to be read again, also those in the trash."""

import sqlalchemy as sa
from alembic import op

from likewise.storage.db.migrations.format_3.common import TRASH, TRASHED_ROWS, owner

_NEW_COLUMNS = {"turn": 1, "redrawn": 0}
_BATCH = 500


def upgrade() -> None:
    for name, default in _NEW_COLUMNS.items():
        op.add_column("images", sa.Column(name, sa.Integer(), nullable=False, server_default=str(default)))
    op.create_table(
        "unturned_photos",
        owner("unturned_photos", "image_id", "images"),
        sa.PrimaryKeyConstraint("image_id", name=op.f("pk_unturned_photos")),
    )
    # Nobody has looked for the sidecars of these yet. No sidecar has an empty stamp, so each is read.
    op.execute(
        "UPDATE locations SET sidecar_stamp = ''"
        " WHERE sidecar_stamp IS NULL AND image_id IN (SELECT image_id FROM unread_photos)"
    )
    op.execute("DELETE FROM unread_photos")
    op.execute("INSERT INTO unread_photos (image_id) SELECT id FROM images")
    _upgrade_trash(op.get_bind())


def _upgrade_trash(tx: sa.Connection) -> None:
    tx.execute(TRASHED_ROWS.delete().where(TRASHED_ROWS.c.table_name == "unread_photos"))
    select, last = sa.select(TRASH.c.id, TRASH.c.image).order_by(TRASH.c.id).limit(_BATCH), 0
    while rows := tx.execute(select.where(TRASH.c.id > last)).all():
        images = [{"entry": i, "image": image | _NEW_COLUMNS} for i, image in rows]
        tx.execute(TRASH.update().where(TRASH.c.id == sa.bindparam("entry")), images)
        unread = [{"trash_id": i, "row_id": i, "content": {"image_id": i}} for i, _ in rows]
        tx.execute(TRASHED_ROWS.insert().values(table_name="unread_photos"), unread)
        last = rows[-1].id
