"""Estimates the aspects of a query that has only other vectors, and no picture to describe."""

from functools import partial

import numpy as np

from likewise.app.lenses.snapshots import Snapshot
from likewise.features.descriptors.base import Scaling
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS, OBJECTS_LENS, aspects_among
from likewise.storage.arrays import Vectors
from likewise.storage.db.base import Database
from likewise.storage.index.base import Index, Measure
from likewise.storage.records.vectors import IMAGE_VECTORS

ESTIMABLE = frozenset(
    name for lens in (DEFAULT_DESCRIPTORS, OBJECTS_LENS) for name in aspects_among(lens).values()
)
"""The descriptors that a query by vectors may leave out."""

_CANDIDATES, _NEIGHBOURS, _ROUNDS = 200, 10, 2


def estimated(
    database: Database, snapshot: Snapshot[Index], raw: dict[str, Vectors]
) -> dict[str, Vectors] | None:
    """Fills the NaN in one query's raw vectors from the images that are nearest by its other ones.

    `raw` has one row for each fingerprint. It returns None if the query lacks too much.
    """
    model = snapshot.model
    blocks = {key: model.projection.blocks[name] for name, key in model.fingerprints.items()}
    lacking = {name: key for name, key in model.fingerprints.items() if np.isnan(raw[key]).any()}
    if not (given := raw.keys() - lacking.values()) or not lacking.keys() <= ESTIMABLE:
        return None
    guess = dict(raw)
    for key in lacking.values():
        guess[key] = blocks[key].mean[None] ** (2 if blocks[key].scaling is Scaling.SQUARE_ROOT else 1)
    for _ in range(_ROUNDS):  # The first guess favours typical images.
        seeds = model.embed_raw(guess)
        measure = Measure(
            partial(model.metric.distances, seeds[0]), seeds, is_euclidean=model.metric.is_euclidean
        )
        near = snapshot.index.search(measure, _CANDIDATES)[0].tolist()
        with database.statements() as connection:
            found, theirs = IMAGE_VECTORS.load(
                connection, near, {key: row.shape[1] for key, row in raw.items()}
            )
        if not len(found):
            break
        gaps = np.hstack([blocks[k].transform(theirs[k]) - blocks[k].transform(raw[k]) for k in given])
        squares = np.square(gaps).sum(axis=1)
        nearest = np.argsort(squares, kind="stable")[:_NEIGHBOURS]
        weights = 1 / (squares[nearest] + 1e-9)
        guess |= {key: (weights / weights.sum())[None] @ theirs[key][nearest] for key in lacking.values()}
    return guess
