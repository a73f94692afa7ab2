"""Scores of one ranking, given as whether each result is relevant, nearest first."""

import numpy as np
from numpy.typing import NDArray


def average_precision(hits: NDArray[np.bool_], relevant: int | None = None) -> float:
    """The mean precision at the relevant results. Give their number if the ranking is cut short."""
    ranks = np.flatnonzero(hits) + 1
    total = len(ranks) if relevant is None else relevant
    return float((np.arange(1, len(ranks) + 1) / ranks).sum() / total) if total else 0.0


def precision_by_recall(hits: NDArray[np.bool_], levels: NDArray[np.float64]) -> NDArray[np.float64]:
    """The precision at the place where a whole ranking first reaches each recall; not interpolated."""
    ranks = np.flatnonzero(hits) + 1
    if not len(ranks):
        return np.zeros(len(levels))
    found = np.maximum(np.ceil(levels * len(ranks) - 1e-9), 1).astype(np.int64)
    return found / ranks[found - 1]


def neighbour_purity(hits: NDArray[np.bool_], most: int) -> NDArray[np.float64]:
    """The precision of the first k places, for every k from 1 to `most`. An empty place is a miss."""
    first = np.pad(hits[:most], (0, max(0, most - len(hits))))
    return np.cumsum(first) / np.arange(1, most + 1, dtype=np.float64)
