"""Two-dimensional maps that keep neighbours together: exact t-SNE (van der Maaten and Hinton, 2008).

Time and memory grow with the square of the points, which suits a sample of up to about a thousand.
scikit-learn's TSNE takes twice as long for 400 points, and a second and 60 MB more to import.
"""

import numpy as np

from likewise.learning.metric.metric import Metric
from likewise.learning.types import Floats

PERPLEXITY = 20.0
# Each phase is (exaggeration, steps). Exaggerated attraction lets points cross the map to their group.
PHASES = ((4.0, 80), (1.0, 120))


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
    affinities = _affinities(before)
    # Both go on from one start for as many steps, so that what differs is due to the distances.
    start = _descend(affinities, _classical_scaling(before))
    first = _descend(affinities, start)
    if np.array_equal(before, after):
        return _in_unit_square(first), _in_unit_square(first)
    second = _descend(_affinities(after), start)
    left, _, right = np.linalg.svd(second.T @ first)  # orthogonal Procrustes
    return _in_unit_square(first), _in_unit_square(second @ left @ right)


def _affinities(distances: Floats) -> Floats:
    """Equation 1, with each row's width found by bisection, and then made symmetric."""
    count = len(distances)
    others = ~np.eye(count, dtype=bool)
    squared = np.square(distances[others].reshape(count, -1))
    squared -= squared.min(axis=1, keepdims=True)
    squared /= np.maximum(squared.mean(axis=1, keepdims=True), 1e-30)
    wanted_entropy = np.log(np.clip((count - 1) / 3, 1.5, PERPLEXITY))
    log_precision = np.zeros((count, 1), np.float32)
    for halving in range(14):
        # The cap keeps clear of denormal numbers, which are slow.
        energy = np.minimum(squared * np.exp(log_precision), 40)
        weights = np.exp(-energy)
        total = weights.sum(axis=1, keepdims=True)
        entropy = np.log(total) + (weights * energy).sum(axis=1, keepdims=True) / total
        log_precision += np.sign(entropy - wanted_entropy) * 8 / 2**halving
    conditional = np.zeros((count, count), np.float32)
    conditional[others] = (weights / total).ravel()
    joint: Floats = (conditional + conditional.T) / (2 * count)
    return joint


def _classical_scaling(distances: Floats) -> Floats:
    """A small start that needs no random numbers."""
    products = -np.square(distances, dtype=np.float64)
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    values, axes = np.linalg.eigh(products)
    points = axes[:, [-1, -2]] * np.sqrt(np.maximum(values[[-1, -2]], 0))
    return np.asarray(points * 0.01 / max(points.std(), 1e-30), np.float32)


def _descend(affinities: Floats, start: Floats) -> Floats:
    points, velocity, gains = start.copy(), np.zeros_like(start), np.ones_like(start)
    for exaggeration, steps in PHASES:
        attraction = affinities * exaggeration
        rate = len(points) / (2 * exaggeration)
        for _ in range(steps):
            gradient = _gradient(attraction, points)
            gains = np.where(gradient * velocity < 0, gains + 0.2, np.maximum(gains * 0.8, 0.01))
            velocity = 0.8 * velocity - rate * gains * gradient
            points += velocity
    centred: Floats = points - points.mean(axis=0)
    return centred


def _gradient(attraction: Floats, points: Floats) -> Floats:
    """Equation 5, without its factor of 4."""
    x, y = points.T.copy()
    across, down = x[:, None] - x, y[:, None] - y
    kernel = 1 / (1 + across * across + down * down)
    np.fill_diagonal(kernel, 0)
    forces = (attraction - kernel / kernel.sum()) * kernel
    return np.stack([np.einsum("ij,ij->i", forces, side) for side in (across, down)], axis=1)


def _in_unit_square(points: Floats) -> Floats:
    """Centred, with one scale for both axes."""
    low, high = points.min(axis=0), points.max(axis=0)
    fitted: Floats = 0.5 + (points - (low + high) / 2) / max((high - low).max(), 1e-20)
    return fitted.clip(0, 1)
