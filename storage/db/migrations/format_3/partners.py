"""Lets a RAW file and its JPEG name each other. They are paired as their files are read again."""

import sqlalchemy as sa
from alembic import op

from likewise.storage.db.migrations.format_3.common import ID, index


def upgrade() -> None:
    op.add_column("images", sa.Column("partner_id", ID))
    index("images", "folder", "sort_name")
