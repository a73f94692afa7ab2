"""The linear stage of a metric, and the Euclidean and Bayes ensemble distances.

A row's distance comes from its own difference to the query and never from a matrix product, whose
rounding depends on the row's position: equal vectors must tie exactly.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from likewise.learning.evidence import Block
from likewise.learning.types import Doubles, Floats

MOST_ODD = 4.0  # squared length, so that an outlier stays within reach
_SOFTNESS = 0.05  # as a fraction of the mean squared distance from the centre


@dataclass(frozen=True, eq=False)
class LinearMap:
    """x → (x − centre) @ matrix."""

    centre: Floats
    matrix: Floats

    def apply(self, points: Floats) -> Floats:
        return (points - self.centre) @ self.matrix


@dataclass(frozen=True)
class EuclideanDistance:
    def between(self, query: Floats, vectors: Floats) -> Floats:
        differences = np.subtract(vectors, query, dtype=np.float32, order="C")
        lengths: Floats = np.sqrt(np.einsum("ij,ij->i", differences, differences))
        return lengths

    def axis_weights(self, dimensions: int) -> Doubles:
        return np.ones(dimensions)


@dataclass(frozen=True, eq=False)
class BayesEnsembleDistance:
    """The mean over dimensions of the probability that a difference comes from a dissimilar pair.

    With two zero-mean Gaussians, the log-odds of that in dimension i are offset[i] + slope[i] × difference².
    The distance lies between 0 and 1, and is not 0 from a vector to itself.
    """

    offset: Floats
    slope: Floats

    def between(self, query: Floats, vectors: Floats) -> Floats:
        terms = np.subtract(vectors, query, dtype=np.float32, order="C")
        np.square(terms, out=terms)
        terms *= self.slope / 2
        terms += self.offset / 2
        # Definition 1 of Emrich et al. is the logistic function, (1 + tanh(z/2)) / 2, which cannot overflow.
        np.tanh(terms, out=terms)
        means: Floats = 0.5 + np.einsum("ij->i", terms) / (2 * len(self.slope))  # Definition 2
        return means

    def axis_weights(self, dimensions: int) -> Doubles:
        """Weigh the axes as the log-odds do, since this distance saturates and makes no valid kernel."""
        if (self.slope > 0).any():
            return np.sqrt(np.maximum(self.slope, 0), dtype=np.float64)
        return np.ones(dimensions)


@dataclass(frozen=True, eq=False)
class Sphere:
    """Moves points nearly onto the unit sphere, so that typical images are not everyone's neighbours.

    `softness` keeps apart the points that lie in one direction from the centre.
    """

    centre: Floats
    softness: float

    @classmethod
    def around(cls, points: Floats) -> Self:
        centre = (points.sum(axis=0, dtype=np.float64) / max(len(points), 1)).astype(np.float32)
        spread = float(np.square(points - centre).sum()) / max(len(points), 1)
        return cls(centre, max(_SOFTNESS * spread, 1e-12))

    def apply(self, points: Floats) -> Floats:
        centred = points - self.centre
        squares = np.einsum("ij,ij->i", centred, centred)[:, None]
        moved: Floats = centred / np.sqrt(squares + np.float32(self.softness))
        return moved


@dataclass(frozen=True)
class UnitBlocks:
    """Scales each block of centred columns nearly to length 1, as `Sphere` does with a whole point."""

    sizes: list[int]
    softness: float = _SOFTNESS  # for blocks of variance 1

    def apply(self, points: Floats) -> Floats:
        squares = np.square(points) @ np.eye(len(self.sizes), dtype=np.float32).repeat(self.sizes, axis=0)
        moved: Floats = points / np.sqrt(squares + np.float32(self.softness)).repeat(self.sizes, axis=1)
        return moved


@dataclass(frozen=True, eq=False)
class Oddness:
    """Lengthens the vector of a centred point with its distance from the centre, along some of its axes."""

    weights: Floats  # of the squared coordinates
    constant: float

    def lengths(self, points: Floats) -> Floats:
        """Gives the factors (n, 1) for the vectors of points (n, D)."""
        squares = np.square(points) @ self.weights[:, None] + np.float32(self.constant)
        factors: Floats = np.sqrt(np.clip(squares, 1 / MOST_ODD, MOST_ODD))
        return factors


def joint_projection(points: Floats, blocks: Sequence[Block], components: int | None = None) -> LinearMap:
    """Weigh the blocks of `points` (n, D) and keep min(`components`, D) principal axes, for any n.

    By default it keeps as many as the most demanding block asks for.
    """
    components = components or max(block.joint_components for block in blocks)
    weights = np.array([block.weight for block in blocks for _ in range(block.size)], np.float64)
    rank_in_block = np.array([rank for block in blocks for rank in range(1, block.size + 1)], np.float64)
    count = max(len(points), 1)
    centre = points.sum(axis=0, dtype=np.float64) / count
    weighted = (points - centre) * weights
    # Few points leave most axes undetermined. This faint prior spends those on each block's leading
    # components, where images yet to come will differ most.
    prior = np.diag(1e-9 * weights**2 / rank_in_block)
    axes = np.linalg.eigh(weighted.T @ weighted / count + prior).eigenvectors[:, ::-1][:, :components]
    return LinearMap(centre.astype(np.float32), np.ascontiguousarray(weights[:, None] * axes, np.float32))


def principal_projection(points: Floats, components: int) -> LinearMap:
    return joint_projection(points, [Block("all", points.shape[1], 1.0)], components)
