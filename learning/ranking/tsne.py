"""Two-dimensional maps that keep neighbours together, by t-SNE (van der Maaten and Hinton, 2008)."""

import numpy as np

from likewise.learning.metric.metric import Metric
from likewise.learning.types import Floats

PERPLEXITY = 20.0
# A mild exaggeration leaves the groups where they start. More steps, or finer ones, gain nothing visible.
_SETTINGS = {"metric": "precomputed", "early_exaggeration": 4, "max_iter": 300, "angle": 0.8}


def pairwise(metric: Metric, vectors: Floats) -> Floats:
    """Distances (n, n) between embedded vectors, less that of a vector to itself, which for BED is not 0."""
    distances = metric.table(vectors, vectors)
    above: Floats = np.maximum(distances - distances.diagonal(), 0)
    return above


def layouts(before: Floats, after: Floats) -> tuple[Floats, Floats]:
    """Positions (n, 2) from 0 to 1 for two distance matrices (n, n). The first depends on `before` alone."""
    if len(before) < 2:
        centre = np.full((len(before), 2), 0.5, np.float32)
        return centre, centre
    first = _layout(before, "random")
    if np.array_equal(before, after):
        return _in_unit_square(first), _in_unit_square(first)
    # The second goes on from the first and is turned back onto it, so what differs is due to the distances.
    second = _layout(after, first.copy())
    left, _, right = np.linalg.svd(second.T @ first)  # orthogonal Procrustes
    return _in_unit_square(first), _in_unit_square(second @ left @ right)


def _layout(distances: Floats, start: Floats | str) -> Floats:
    from sklearn.manifold import TSNE  # slow to import, and only a map needs it

    tsne = TSNE(init=start, perplexity=min(len(distances) / 3, PERPLEXITY), random_state=0, **_SETTINGS)
    points: Floats = tsne.fit_transform(distances / (distances.max() or 1))
    return points


def _in_unit_square(points: Floats) -> Floats:
    """Centred, with one scale for both axes."""
    low, high = points.min(axis=0), points.max(axis=0)
    fitted: Floats = 0.5 + (points - (low + high) / 2) / max((high - low).max(), 1e-20)
    return fitted.clip(0, 1)
