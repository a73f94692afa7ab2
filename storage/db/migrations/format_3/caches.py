"""Has the collections sorted anew, and the originals indexed again."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    for name in ("may_gain", "may_lose"):
        op.add_column("collections", sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.true()))
    # In format 2, a first wrong mark let more wrong images in.
    op.execute("UPDATE collections SET revision = revision + 1")
    # It missed edits that are a framed crop, and listed second shots.
    op.execute("DELETE FROM edits")
    op.execute("DELETE FROM local_features")
