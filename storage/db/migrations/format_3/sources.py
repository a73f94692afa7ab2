"""Lets an image be a shot of a video or a page of a document. A TIFF gets its pages when it is reread."""

import sqlalchemy as sa
from alembic import op

from likewise.storage.db.migrations.format_3.common import ID, index

_PARTIAL_INDEXES = {
    ("source_id", "part"): sa.text("source_id IS NOT NULL"),
    ("folder", "partner_id"): sa.text("(format = 'RAW' OR kind = 'video' AND part = 0)"),
}


def upgrade() -> None:
    op.add_column("images", sa.Column("kind", sa.Text(), nullable=False, server_default="picture"))
    op.add_column("images", sa.Column("source_id", ID))
    op.add_column("images", sa.Column("part", sa.Integer()))
    op.add_column("images", sa.Column("within", sa.JSON(none_as_null=True)))
    for columns, where in _PARTIAL_INDEXES.items():
        name = f"ix_images_{'_'.join(columns)}"
        op.create_index(name, "images", columns, sqlite_where=where, postgresql_where=where)
    op.add_column("trash", sa.Column("source_id", ID))
    index("trash", "source_id")
