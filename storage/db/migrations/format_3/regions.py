"""Adds the index of regions, and boxes to the queries and marks of things inside pictures."""

import sqlalchemy as sa
from alembic import op

from likewise.storage.db.migrations.format_3.common import ID, add_in_the_trash, owner

_BOXED = ("examples", "marks", "collection_marks")
_claims = sa.table("claims", sa.column("id"), sa.column("kind"), sa.column("content", sa.JSON))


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
    tx = op.get_bind()
    for table in _BOXED:
        op.add_column(table, sa.Column("box", sa.JSON(none_as_null=True)))
        add_in_the_trash(tx, table, "box")
    for claim in tx.execute(sa.select(_claims).where(_claims.c.kind.in_(_BOXED))).all():
        this = _claims.update().where(_claims.c.id == claim.id)
        tx.execute(this.values(content=claim.content | {"box": None}))
    for table in ("queries", "collections"):
        op.add_column(table, sa.Column("inside", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("lenses", sa.Column("things_revision", sa.BigInteger(), nullable=False, server_default="0"))
