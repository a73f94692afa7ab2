"""Deletes the lenses' stand-ins, and gives all lenses the same rules for when they are fitted again."""

import sqlalchemy as sa
from alembic import op

_metrics = sa.table(
    "metrics", *map(sa.column, ("id", "images_ever_added")), sa.column("fingerprints", sa.JSON)
)


def upgrade() -> None:
    # A lens that still needs one has its version 0 fitted again when the library is opened.
    op.execute(sa.text("DELETE FROM metrics WHERE version = -1"))
    # Format 1 did not record whether the user had set the wait, so the default counts as not set.
    op.execute(sa.text("UPDATE lenses SET learns_early = TRUE WHERE adapt_after = 40"))
    _count_supplied_vectors(op.get_bind())


def _count_supplied_vectors(tx: sa.Connection) -> None:
    """Adds the vectors supplied so far to each version's count, which format 2 lowered for each instead."""
    arrivals = {
        row[0]: row[1] for row in tx.execute(sa.text("SELECT fingerprint, arrivals FROM descriptors"))
    }
    for row in tx.execute(sa.select(_metrics)).all():
        total = row.images_ever_added + sum(arrivals.get(key, 0) for key in row.fingerprints.values())
        tx.execute(_metrics.update().where(_metrics.c.id == row.id).values(images_ever_added=total))
