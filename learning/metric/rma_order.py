"""Orders that bring close points together, so that a tile's points can skip the same far pairs."""

import numpy as np

from likewise.learning.metric.rma_lanes import LANES
from likewise.learning.types import Floats, Rows


def tile_order(points: Floats) -> Rows:
    """`close_together`, with the last row repeated to fill its tile. It affects speed alone."""
    return np.pad(close_together(points), (0, -len(points) % LANES), mode="edge")


def close_together(points: Floats) -> Rows:
    """All rows, sorted along a direction of wide spread, and then likewise within each half."""
    offsets = points - points.mean(axis=0)
    places = offsets @ offsets[0]
    for _ in range(2):
        places = offsets @ (np.sign(places) @ offsets)
    rows = np.argsort(places)
    if len(rows) <= 4 * LANES:
        return rows
    halves = np.split(rows, [len(rows) // (2 * LANES) * LANES])
    return np.hstack([half[close_together(points[half])] for half in halves])
