"""Adds the index of regions, and boxes to the queries and marks of things inside pictures."""

import sqlalchemy as sa
from alembic import op

from likewise.storage.db.migrations.format_3.common import ID, add_in_the_trash, owner


def upgrade() -> None:
    op.create_table(
        "regions",
        sa.Column("id", ID, nullable=False),
        owner("regions", "image_id", "images"),
        sa.Column("codes", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_regions")),
        sa.UniqueConstraint("image_id", name=op.f("uq_regions_image_id")),
        sqlite_autoincrement=True,
    )
    for table in ("examples", "marks", "collection_marks"):
        op.add_column(table, sa.Column("box", sa.JSON(none_as_null=True)))
        add_in_the_trash(op.get_bind(), table, "box")
    op.add_column("collections", sa.Column("inside", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("lenses", sa.Column("things_revision", sa.BigInteger(), nullable=False, server_default="0"))
