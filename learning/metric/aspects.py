"""Distances between vectors that have one block of unit length for each aspect."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from likewise.learning.evidence import Block
from likewise.learning.metric.linear import LinearMap, UnitBlocks
from likewise.learning.metric.metric import Metric
from likewise.learning.types import Doubles, Floats

Mix = dict[str, float]
"""Shares by name, which add up to 1."""


@dataclass(frozen=True, eq=False)
class WeightedDistance:
    """The Euclidean distance after each axis is multiplied by its factor."""

    factors: Floats

    def between(self, query: Floats, vectors: Floats) -> Floats:
        differences = np.subtract(vectors, query, dtype=np.float32, order="C")
        differences *= self.factors
        lengths: Floats = np.sqrt(np.einsum("ij,ij->i", differences, differences))
        return lengths

    def axis_weights(self, dimensions: int) -> Doubles:
        return self.factors.astype(np.float64)


@dataclass(frozen=True)
class AspectBlocks:
    """Says which columns belong to which aspect."""

    sizes: Mapping[str, int]  # by aspect, in the order of the columns

    @cached_property
    def columns(self) -> dict[str, slice]:
        ends = accumulate(self.sizes.values())
        return {name: slice(end - self.sizes[name], end) for name, end in zip(self.sizes, ends, strict=True)}

    def shares(self, mix: Mix) -> Floats:
        return np.array([mix.get(name, 0) for name in self.sizes], np.float32)

    def metric(self, mix: Mix) -> Metric:
        """Ranks by the root of the sum of each aspect's share × its squared distance."""
        return Metric((), WeightedDistance(np.sqrt(self.shares(mix)).repeat(list(self.sizes.values()))))

    def closeness(self, aspect: str, examples: Floats, vectors: Floats) -> Doubles:
        """Rates each vector by its nearest example: 1 if they are equal, 0 at a right angle or beyond.

        The blocks are centred, so two images at random lie at about a right angle.
        """
        asked, found = (rows[:, self.columns[aspect]].astype(np.float64) for rows in (examples, vectors))
        unrelated = np.einsum("ij,ij->i", asked, asked)[:, None] + np.einsum("ij,ij->i", found, found)
        squares = (unrelated - 2 * asked @ found.T) / np.maximum(unrelated, 1e-12)
        closeness: Doubles = 1 - np.sqrt(squares.min(axis=0).clip(0, 1))
        return closeness


def mix_of(weights: Mapping[str, float]) -> Mix:
    """Scales weights so that they add up to 1, and leaves out those of 0."""
    scaled = {name: weight / max(weights.values()) for name, weight in weights.items() if weight > 0}
    return {name: weight / sum(scaled.values()) for name, weight in scaled.items()}


def mixing_metric(blocks: Sequence[Block]) -> Metric:
    """Gives the metric that ranks as a search does whose shares are the blocks' squared weights."""
    sizes = [block.size for block in blocks]
    weights = np.array([block.weight for block in blocks], np.float32).repeat(sizes)
    weighing = LinearMap(np.zeros_like(weights), np.ascontiguousarray(np.diag(weights)[:, weights > 0]))
    return Metric((UnitBlocks(sizes), weighing))


def weighed_by(metric: Metric, sizes: Mapping[str, int]) -> Mix | None:
    """Reads the blocks' shares from the joint projection that a metric begins with, if it has one.

    That matrix M is orthonormal axes with weighted rows, so the sum over the blocks of MᵀM / weight² is
    the identity, which is linear in the unknowns.
    """
    first = next((stage for stage in metric.stages if not isinstance(stage, UnitBlocks)), None)
    if not isinstance(first, LinearMap) or len(first.matrix) != sum(sizes.values()):
        return None
    rows = (first.matrix[part].astype(np.float64) for part in AspectBlocks(sizes).columns.values())
    products = np.column_stack([(block.T @ block).ravel() for block in rows])
    inverses = np.linalg.lstsq(products, np.eye(first.matrix.shape[1]).ravel())[0].tolist()
    # A block of which the projection kept next to nothing has no say, whatever its weight was.
    has_a_say = np.abs(products).max(axis=0) > 1e-6 * np.abs(products).max()
    kept = zip(sizes, inverses, has_a_say, strict=True)
    return mix_of({name: 1 / inverse for name, inverse, counts in kept if counts and inverse > 0})
