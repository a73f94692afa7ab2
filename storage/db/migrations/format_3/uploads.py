"""Gives the sidecars that are uploaded with their pictures a place."""

import sqlalchemy as sa
from alembic import op

from likewise.storage.db.migrations.format_3.common import owner


def upgrade() -> None:
    op.create_table(
        "uploaded_sidecars",
        owner("uploaded_sidecars", "image_id", "images"),
        sa.Column("facts", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("image_id", name=op.f("pk_uploaded_sidecars")),
    )
