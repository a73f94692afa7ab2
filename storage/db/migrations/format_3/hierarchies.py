"""Gives the paths of keywords a place. It is filled as the files are read again."""

import sqlalchemy as sa
from alembic import op

from likewise.storage.db.migrations.format_3.common import index, owner


def upgrade() -> None:
    op.create_table(
        "hierarchies",
        owner("hierarchies", "image_id", "images"),
        sa.Column("path", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), nullable=False),
        sa.PrimaryKeyConstraint("image_id", "path", name=op.f("pk_hierarchies")),
    )
    index("hierarchies", "path", "image_id")
    # What is stored of a sidecar lacks its paths. No sidecar has an empty stamp, so each is read.
    op.execute("UPDATE locations SET sidecar_stamp = '' WHERE sidecar_stamp IS NOT NULL")
