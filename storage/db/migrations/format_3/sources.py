"""Lets an image be a shot of a video or a page of a document. A TIFF gets its pages when it is reread."""

import sqlalchemy as sa
from alembic import op

from likewise.storage.db.migrations.format_3.common import ID, index

_IS_PART = sa.text("source_id IS NOT NULL")


def upgrade() -> None:
    op.add_column("images", sa.Column("kind", sa.Text(), nullable=False, server_default="picture"))
    op.add_column("images", sa.Column("source_id", ID))
    op.add_column("images", sa.Column("part", sa.Integer()))
    op.add_column("images", sa.Column("within", sa.JSON(none_as_null=True)))
    op.create_index(
        "ix_images_source_id_part",
        "images",
        ["source_id", "part"],
        sqlite_where=_IS_PART,
        postgresql_where=_IS_PART,
    )
    op.add_column("trash", sa.Column("source_id", ID))
    index("trash", "source_id")
