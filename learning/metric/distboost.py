"""DistBoost's mixtures, and the distance that they give.

An embedded vector is an outline of the votes, the point itself, each round's likeliest component, and
then their probabilities.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from likewise.learning.metric.linear import EuclideanDistance
from likewise.learning.types import Doubles, Floats, Rows

# Both are ours. The first is a fraction of the typical distance between points, the second of the vote.
COPY_RADIUS = 0.01
TIE_BREAK = 1e-4
_OUTLINE_COLUMNS = 40
_POINT_BESIDE_OUTLINE = 0.1


class Mixture(NamedTuple):
    """A mixture of Gaussians.

    `means` is (k, d). `whitening` is (k, d, d), or (1, d, d) if the components share a covariance.
    """

    log_priors: Doubles
    means: Doubles
    whitening: Doubles

    def log_densities(self, points: Doubles) -> Doubles:
        """Log densities (n, k), less a constant. A triangular whitening's diagonal gives its determinant."""
        white, centres = points @ self.whitening, self.means[:, None] @ self.whitening
        squared = np.einsum("kij,kij->ki", white, white) - 2 * (white @ centres.transpose(0, 2, 1))[..., 0]
        squared += np.square(centres).sum(axis=2)
        densities: Doubles = np.log(np.einsum("kii->ki", self.whitening)).sum(axis=1) - squared.T / 2
        return densities

    def posteriors(self, points: Doubles) -> Doubles:
        return normalised(self.log_priors + self.log_densities(points))


@dataclass(frozen=True, eq=False)
class MixturePlaces:
    """The mixtures' arrays, stacked by round. They describe (point − centre) / scale."""

    centre: Floats
    scale: float
    log_priors: Floats
    means: Floats
    whitening: Floats
    outlines: Floats  # (rounds, components, columns): what a sure place adds to a point's outline

    @classmethod
    def of(
        cls, points: Floats, centre: Floats, scale: float, mixtures: Sequence[Mixture], votes: Floats
    ) -> Self:
        """Stacks the mixtures, and adds an outline of the votes, which is ours.

        With √α p in its component's column for each round, the squared distance of two sure points
        is twice their vote. The outline is the leading principal components of those columns.
        """
        log_priors, means, whitening = (np.array(p, np.float32) for p in zip(*mixtures, strict=True))
        bare = cls(centre, scale, log_priors, means, whitening, np.empty(0, np.float32))
        (rounds, count), (components, chances) = log_priors.shape, bare._places(points)
        columns = np.zeros((len(points), rounds, count), np.float32)
        np.put_along_axis(columns, components[..., None], (chances * np.sqrt(votes))[..., None], axis=2)
        columns = (columns - columns.mean(axis=0)).reshape(len(points), -1)
        axes = np.linalg.svd(columns, full_matrices=False).Vh[:_OUTLINE_COLUMNS].T
        return replace(bare, outlines=axes.reshape(rounds, count, -1) * np.sqrt(votes)[:, None, None])

    def apply(self, points: Floats) -> Floats:
        components, chances = self._places(points)
        outline = np.einsum("ir,irc->ic", chances, self.outlines[np.arange(len(self.means)), components])
        return np.hstack([outline, points, components, chances], dtype=np.float32)

    def _places(self, points: Floats) -> tuple[Rows, Floats]:
        standard = np.subtract(points, self.centre, dtype=np.float64) / self.scale
        components = np.empty((len(points), len(self.means)), np.int64)
        chances = np.empty(components.shape, np.float32)
        for number, parts in enumerate(zip(self.log_priors, self.means, self.whitening, strict=True)):
            posteriors = Mixture(*(part.astype(np.float64) for part in parts)).posteriors(standard)
            components[:, number], chances[:, number] = posteriors.argmax(axis=1), posteriors.max(axis=1)
        return components, chances


@dataclass(frozen=True, eq=False)
class BoostedDistance:
    """Σ α (1 − h) / 2 over the rounds, where h = ± p q is positive if both points take one component.

    `votes` are the α, scaled to a sum of 1. `typical` is the usual Euclidean distance between two points.
    """

    votes: Floats
    typical: float
    outline_columns: int

    def between(self, query: Floats, vectors: Floats) -> Floats:
        rounds = len(self.votes)
        point = slice(self.outline_columns, -2 * rounds)
        components, chances = slice(-2 * rounds, -rounds), slice(-rounds, None)
        agreement = np.multiply(vectors[:, chances], query[chances], order="C")
        np.negative(agreement, out=agreement, where=vectors[:, components] != query[components])
        vote = np.einsum("ij,j->i", 1 - agreement, self.votes) / 2
        apart = EuclideanDistance().between(query[point], vectors[:, point]) / np.float32(self.typical)
        # By the vote alone, a point in doubt is nearer to a confident neighbour than to its own copy,
        # and all the points that every round is sure to put together tie.
        distances: Floats = vote * np.minimum(apart / COPY_RADIUS, 1) + TIE_BREAK * apart / (1 + apart)
        return distances

    def axis_weights(self, dimensions: int) -> Doubles:
        """Weigh the outline and a little of the point, since components' numbers are no coordinates."""
        outline, places = self.outline_columns, 2 * len(self.votes)
        weights = [1.0, _POINT_BESIDE_OUTLINE / self.typical, 0.0]
        return np.repeat(weights, [outline, dimensions - outline - places, places])


def normalised(logs: Doubles) -> Doubles:
    # The floor keeps clear of denormal numbers, which are slow.
    odds: Doubles = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -500))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds
