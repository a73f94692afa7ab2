"""Adds the aspects: their shares in lenses and versions, and queries by colour."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.add_column("lenses", sa.Column("aspects", sa.JSON()))
    op.add_column("lenses", sa.Column("gained_descriptors", sa.JSON()))
    op.add_column("metrics", sa.Column("aspects", sa.JSON()))
    op.add_column("metrics", sa.Column("mix", sa.JSON()))
    op.add_column("queries", sa.Column("colour", sa.Text()))
