"""Lets a search teach although its outside picture lacks some of the lens's descriptors."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import sqlalchemy as sa

from likewise.app.lenses.model import load_raw
from likewise.features.projection import Projection
from likewise.storage.arrays import Vectors
from likewise.storage.db.base import chunks
from likewise.storage.records.vectors import EXAMPLE_VECTORS


def completed(
    tx: sa.Connection,
    results: Mapping[int, Sequence[int]],
    points: Vectors,
    fingerprints: Mapping[str, str],
    projection: Projection,
) -> Iterator[tuple[int, Vectors]]:
    """Yields each example that has any of the descriptors, with its point.

    `results` has, by example, the rows of `points` that its search showed. Their mean fills the blocks that
    the example lacks: that favours no result, where the clicked ones would make those blocks look right.
    """
    for some in chunks(sorted(example for example, rows in results.items() if rows)):
        filled = np.stack([points[list(results[example])].mean(axis=0) for example in some])
        has_any, end = np.zeros(len(some), np.bool_), 0
        for name, size in projection.sizes.items():
            found, raw = load_raw(tx, EXAMPLE_VECTORS, list(some), {name: fingerprints[name]})
            has_it = np.isin(some, found)
            filled[has_it, end : (end := end + size)] = projection.blocks[name].transform(raw[name])
            has_any |= has_it
        yield from ((some[n], filled[n]) for n in np.flatnonzero(has_any).tolist())
