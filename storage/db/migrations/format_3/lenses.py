"""Deletes the lenses' stand-ins, and lets the lenses of format 1 adapt by the same rule as the others."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    # A lens that still needs one has its version 0 fitted again when the library is opened.
    op.execute(sa.text("DELETE FROM metrics WHERE version = -1"))
    # Format 1 did not record whether the user had set the wait, so the default counts as not set.
    op.execute(sa.text("UPDATE lenses SET learns_early = TRUE WHERE adapt_after = 40"))
