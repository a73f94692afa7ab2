"""Moves the query for a thing inside pictures by its marks: Rocchio's rule, on the regions that matched."""

import numpy as np

from likewise.learning.types import Floats, unit_rows

QUERY = 0.7  # what an example counts, beside 1 for a right mark
WRONG = 0.5
SHARPNESS = 4


def widened(regions: Floats, matched: Floats) -> Floats:
    """Averages each picture's regions (n, r, d), the more the nearer they are to its match (n, d).

    One region is often a part of the thing, and now and then only its neighbour.
    """
    weights = np.exp(SHARPNESS * np.einsum("nrd,nd->nr", regions, matched))
    return unit_rows(np.einsum("nr,nrd->nd", weights, regions))


def direction_of(examples: Floats, right: Floats, wrong: Floats) -> Floats:
    """Gives the direction (d,) in which regions score highest. It is zero if nothing is wanted."""
    if not (weight := QUERY * len(examples) + len(right)):
        return np.zeros(examples.shape[1], np.float32)
    wanted = (QUERY * examples.sum(axis=0) + right.sum(axis=0)) / weight
    return np.asarray(wanted - WRONG * wrong.sum(axis=0) / (len(wrong) + 1), np.float32)
