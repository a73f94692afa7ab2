"""Lets a RAW file and its JPEG name each other. They are paired as their files are read again."""

import sqlalchemy as sa
from alembic import op

from likewise.storage.db.migrations.format_3.common import ID, index

_IS_RAW = sa.text("format = 'RAW'")


def upgrade() -> None:
    op.add_column("images", sa.Column("partner_id", ID))
    index("images", "folder", "sort_name")
    op.create_index(
        "ix_images_folder_partner_id",
        "images",
        ["folder", "partner_id"],
        sqlite_where=_IS_RAW,
        postgresql_where=_IS_RAW,
    )
