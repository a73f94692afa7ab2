"""Upgrades the lenses and their versions, and makes the models of the user's own vectors whole."""

import numpy as np
import sqlalchemy as sa
from alembic import op

from likewise.storage.db.migrations.format_3.common import queue

_descriptors = sa.table(
    "descriptors", *map(sa.column, ("name", "size", "fingerprint")), sa.column("model", sa.LargeBinary)
)
_metrics = sa.table(
    "metrics",
    *map(sa.column, ("id", "lens_id", "version", "recipe", "basis", "image_count", "images_ever_added")),
    sa.column("fingerprints", sa.JSON),
)
_lenses = sa.table(
    "lenses",
    *map(sa.column, ("id", "learner", "adapt_after", "adapted_version")),
    sa.column("descriptors", sa.JSON),
)
_LEAST_SPREAD = 0.03  # of vectors of length 1: a hundred times what half precision rounds them by
_LARGEST_MODEL = 900 * 10**6


def upgrade() -> None:
    tx = op.get_bind()
    _outdate_unlearned(tx)
    _relearn_what_cannot_be_exported(tx)
    own = _descriptors.c
    models = sa.select(own.name, own.size, own.fingerprint).where(own.model.is_not(None))
    for name, size, fingerprint in tx.execute(models).all():
        _take_in_weights(tx, name)
        _describe_again_if_rounded_away(tx, name, size, fingerprint)
    # A lens that still needs its stand-in has version 0 fitted again when the library is opened.
    op.execute(sa.text("DELETE FROM metrics WHERE version = -1"))
    # Format 1 did not record whether the user had set the wait, so the default counts as not set.
    op.execute(sa.text("UPDATE lenses SET learns_early = TRUE WHERE adapt_after = 40"))
    _count_supplied_vectors(tx)


def _count_supplied_vectors(tx: sa.Connection) -> None:
    """Adds the vectors supplied so far to each version's count, which format 2 lowered for each instead."""
    counts = tx.execute(sa.text("SELECT fingerprint, arrivals FROM descriptors"))
    arrivals = {row.fingerprint: row.arrivals for row in counts}
    for row in tx.execute(sa.select(_metrics)).all():
        total = row.images_ever_added + sum(arrivals.get(key, 0) for key in row.fingerprints.values())
        tx.execute(_metrics.update().where(_metrics.c.id == row.id).values(images_ever_added=total))


def _outdate_unlearned(tx: sa.Connection) -> None:
    """Makes version 0 look as if the library had doubled since, which has it fitted again."""
    own, m = set(tx.scalars(sa.select(_descriptors.c.name))), _metrics.c
    for row in tx.execute(sa.select(m.id, m.fingerprints).where(m.version == 0)).all():
        if own.intersection(row.fingerprints):
            aged = m.images_ever_added - m.image_count - 1
            tx.execute(_metrics.update().where(m.id == row.id).values(images_ever_added=aged))


def _relearn_what_cannot_be_exported(tx: sa.Connection) -> None:
    m, lens = _metrics.c, _lenses.c
    chosen = sa.select(m.id, m.lens_id, lens.adapt_after).where(
        m.lens_id == lens.id,
        m.version == lens.adapted_version,
        lens.learner == "auto",
        m.recipe.in_(["bed", "weights+bed"]),
    )
    for row in tx.execute(chosen).all():
        tx.execute(_metrics.update().where(m.id == row.id).values(basis=None))
        if row.adapt_after is not None:
            queue(tx, "adapt", row.lens_id)


def _take_in_weights(tx: sa.Connection, name: str) -> None:
    """Reads a model's other files from the working directory, which is where format 2 looked for them.

    If they are not there, the model says so when it is needed, and can be added again.
    """
    import onnx  # slow to import

    this = _descriptors.c.name == name
    stored = tx.execute(sa.select(_descriptors.c.model).where(this)).scalar_one()
    try:
        size = (model := onnx.load_from_string(stored)).ByteSize()
        onnx.load_external_data_for_model(model, ".")
        whole = model.SerializeToString()
    except Exception:  # Those of protobuf, onnx and the file system have no common base.
        return
    if size != len(whole) <= _LARGEST_MODEL:
        tx.execute(_descriptors.update().where(this).values(model=whole))


def _describe_again_if_rounded_away(tx: sa.Connection, name: str, size: int, fingerprint: str) -> None:
    """Marks a model's vectors as provisional if they differ too little for half precision."""
    theirs, names = "FROM vectors WHERE fingerprint = :key", {"key": fingerprint}
    sample = tx.scalars(sa.text(f"SELECT data {theirs} LIMIT 200"), names)
    halves = [np.frombuffer(data, "<f2") for data in sample if size > 128 and len(data) == 2 * size]
    if len(halves) < 2 or np.linalg.norm(np.std(halves, axis=0, dtype=np.float64)) >= _LEAST_SPREAD:
        return
    tx.execute(sa.text("DELETE FROM provisional_vectors WHERE fingerprint = :key"), names)
    insert = "INSERT INTO provisional_vectors (image_id, fingerprint) SELECT image_id, fingerprint"
    tx.execute(sa.text(f"{insert} {theirs}"), names)
    for lens in tx.execute(sa.select(_lenses.c.id, _lenses.c.descriptors)).all():
        if name in lens.descriptors:
            queue(tx, "build", lens.id)
