"""Re-ranks one search from the marks made so far.

Gaussian-process regression of relevance: 1 at the examples and the relevant marks, 0 at the irrelevant
marks and, with less certainty, at random images. Its prior mean falls with the distance from the wanted
images, so that the ranking keeps its sense where no mark reaches.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from likewise.learning.metric.metric import Metric
from likewise.learning.types import Doubles, Floats, LearningError

# Lengths are in units of the typical distance between two images.
KERNEL_LENGTH = 2.0
PRIOR_SLOPE = 0.15
MARK_NOISE = 0.12  # the variance that lets neighbours outvote a wrong mark
BACKGROUND_NOISE = 2.0  # a random image is only probably irrelevant
MAX_OF_A_KIND = 160
MAX_BACKGROUND = 64
CHUNK_ROWS = 512

Prior = Callable[[Doubles], Doubles]


@dataclass(frozen=True)
class Nearness:
    """A prior that falls with the RMS distance to the wanted images, whose mean is the origin."""

    wanted_variance: float

    def __call__(self, points: Doubles) -> Doubles:
        return self.by_squared_length(_squared_lengths(points))

    def by_squared_length(self, squares: Doubles) -> Doubles:
        mean: Doubles = PRIOR_SLOPE * (1 - np.sqrt(squares + self.wanted_variance))
        return mean


@dataclass(frozen=True, eq=False)
class Relevance:
    """Distances by the posterior mean of relevance, at the points (vector − `centre`) × `scale`."""

    centre: Doubles
    scale: Doubles
    prior: Prior
    support: Doubles
    weights: Doubles

    def __call__(self, vectors: Floats) -> Floats:
        """Measure the distances (n,) of vectors (n, d).

        In double precision, so that the rounding of a matrix product, which depends on a row's position,
        stays far below the single precision of the result: equal vectors tie.
        """
        mean = np.empty(len(vectors))
        for start in range(0, len(vectors), CHUNK_ROWS):
            points = vectors[rows := slice(start, start + CHUNK_ROWS)] - self.centre
            points *= self.scale
            mean[rows] = self.prior(points) + self.weights @ _kernel(self.support, points)
        return as_distance(mean).astype(np.float32)


def refine(
    metric: Metric, examples: Floats, relevant: Floats, irrelevant: Floats, background: Floats
) -> Callable[[Floats], Floats]:
    """A function from vectors (n, d) to non-negative distances (n,), which threads may share.

    All arguments are embedded rows, and all but `examples` may have none. `background` is a random sample
    of the library.
    """
    if not len(examples):
        raise LearningError("Refinement needs at least one example.")
    if len(examples) == 1 and not len(relevant) and not len(irrelevant):
        return partial(metric.distances, examples[0])
    wanted = np.vstack([thinned(examples, MAX_OF_A_KIND), thinned(relevant, MAX_OF_A_KIND)])
    axes = metric.distance.axis_weights(examples.shape[1])
    return regression(wanted.mean(axis=0, dtype=np.float64), axes, wanted, irrelevant, background, None)


def regression(
    centre: Doubles, axes: Doubles, wanted: Floats, wrong: Floats, background: Floats, fit: Prior | None
) -> Relevance:
    """Fit relevance to the marks. The prior is `Nearness`, unless a `fit` rates vectors less the `centre`."""
    marked = np.vstack([wanted, thinned(wrong, MAX_OF_A_KIND)])
    known = {row.tobytes() for row in marked}
    unmarked = thinned(background[[row.tobytes() not in known for row in background]], MAX_BACKGROUND)
    typical_distance = np.sqrt(2 * max(_variance(background * axes), _variance(marked * axes))) or 1.0
    scale = axes / typical_distance
    support = (np.vstack([marked, unmarked]) - centre) * scale
    prior = (lambda points: fit(points / scale)) if fit else Nearness(_variance(support[: len(wanted)]))
    targets = np.repeat([1.0, 0.0], [len(wanted), len(support) - len(wanted)])
    noise = np.repeat([MARK_NOISE, BACKGROUND_NOISE], [len(marked), len(unmarked)])
    weights = np.linalg.solve(_kernel(support, support) + np.diag(noise), targets - prior(support))
    return Relevance(centre, scale, prior, support, weights)


def roughly(relevance: Relevance) -> Callable[[Floats], Floats]:
    """Approximate the order of `relevance` in single precision, with one matrix product."""
    prior, scale = relevance.prior, relevance.scale / KERNEL_LENGTH
    assert isinstance(prior, Nearness)
    # In the vectors' own coordinates, and in kernel lengths. The last row is the wanted images' mean.
    support = np.vstack([relevance.support, np.zeros_like(scale)]) / KERNEL_LENGTH + relevance.centre * scale
    columns = -2 * support * scale, (support**2).sum(axis=1), np.ones(len(support))
    matrix = np.column_stack(columns).astype(np.float32)
    squared_scale, weights = (scale**2).astype(np.float32), relevance.weights.astype(np.float32)

    def order(vectors: Floats) -> Floats:
        extended = np.ones((len(vectors), matrix.shape[1]), np.float32)
        extended[:, :-2], extended[:, -1] = vectors, np.square(vectors) @ squared_scale
        squares = matrix @ extended.T
        kernel = np.abs(squares, out=squares)[:-1]
        np.exp(np.negative(np.sqrt(kernel, out=kernel), out=kernel), out=kernel)
        mean = weights @ kernel + prior.by_squared_length(KERNEL_LENGTH**2 * squares[-1])
        return np.negative(mean, dtype=np.float32)

    return order


def as_distance(relevance: Doubles) -> Doubles:
    """Turn relevance into a positive distance: about 0.1 at relevance 1, and 2 at relevance 0."""
    return np.logaddexp(0, 2 - 4 * relevance)


def thinned(rows: Floats, limit: int) -> Floats:
    return rows if len(rows) <= limit else rows[np.arange(limit) * len(rows) // limit]


def _kernel(support: Doubles, points: Doubles) -> Doubles:
    """exp(−distance / length). Its peak serves each mark's own neighbours, and its long tail all marks'."""
    values: Doubles = (-2 * support) @ points.T
    values += _squared_lengths(support)[:, None]
    values += _squared_lengths(points)
    np.maximum(values, 1e-8, out=values)  # A root would magnify the rounding near zero.
    np.sqrt(values, out=values)
    values *= -1 / KERNEL_LENGTH
    return np.exp(values, out=values)


def _variance(points: Doubles) -> float:
    # Measured from the first row, so that identical rows give exactly 0.
    return float((points - points[0]).var(axis=0).sum()) if len(points) else 0.0


def _squared_lengths(points: Doubles) -> Doubles:
    lengths: Doubles = np.einsum("ij,ij->i", points, points)
    return lengths
