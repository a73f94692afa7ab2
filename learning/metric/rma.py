"""Moves any point as RMA's iterations do.

Equation numbers are those of Chang, Yeung and Cheung. At a pair's own ends the neighbourhood is 1 and
equations 5 and 9 (phase 2) become 3 and 4 (phase 1), so one formula serves both phases and new points.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from likewise.learning.types import Arrays, Floats, Rows, State

if TYPE_CHECKING:
    from likewise.learning.metric.rma_tiles import TiledLinks, TiledStep


# Shorter lengths, in units of the mean distance, drown in the rounding of float32 squared distances.
SHORTEST = 0.003
# Beyond this, exp gives subnormal numbers, which are slow to multiply and move nothing.
LOWEST_EXPONENT = -40.0
BLOCK_ELEMENTS = 1 << 18


@dataclass(frozen=True)
class Forces:
    """The settings of the moves. Lengths are in units of `scale`; `RmaParameters` explains the others."""

    scale: float
    learning_rate: float
    sigma: float
    alpha: float
    decay: float
    full_gaussian: bool
    max_weight: float | None


@dataclass(frozen=True, eq=False)
class Links:
    """Pairs as forces: `ends` (p, 2) are rows of the anchors, the points that occur in pairs.

    `strength` (p,) is 1 for a similar pair, −1 for a dissimilar one, and between those for a graded one.
    """

    ends: Rows
    strength: Floats

    @cached_property
    def to_ends(self) -> Any:
        """Sparse (m, p): hands half of a pair's weight to each of its ends, negated if it repels."""
        from scipy.sparse import csr_array  # slow to import, and only RMA needs it

        pair = np.arange(len(self.ends)).repeat(2)
        return csr_array((np.sign(self.strength)[pair] / 2, (self.ends.ravel(), pair)))

    def squared_lengths(self, anchors: Floats) -> Floats:
        spans = anchors.take(self.ends[:, 0], axis=0) - anchors.take(self.ends[:, 1], axis=0)
        column: Floats = np.einsum("ij,ij->i", spans, spans)[:, None]
        return column


def move(
    points: Floats, anchors: Floats, squared_lengths: Floats, links: Links, forces: Forces, iteration: int
) -> Floats:
    """Where `points` (n, d) stand after one iteration, given the anchors (m, d) and their pairs (p, 1)."""
    annealing = forces.decay**iteration
    ends = links.ends
    steps = step_lengths(squared_lengths, links, forces, annealing)
    least_reach = least_squared_reach(squared_lengths, forces)
    anchor_norms = np.einsum("ij,ij->i", anchors, anchors)[:, None]

    moved = np.empty_like(points)
    rows = max(16, BLOCK_ELEMENTS // len(ends))
    for start in range(0, len(points), rows):
        block = points[start : start + rows]
        # Distances to each anchor are found once, however many pairs share it; the rest follows from them.
        to_anchors = anchors @ (-2 * block.T)
        to_anchors += anchor_norms
        to_anchors += np.einsum("ij,ij->i", block, block)
        np.maximum(to_anchors, 0, out=to_anchors)
        to_first, to_second = to_anchors.take(ends[:, 0], axis=0), to_anchors.take(ends[:, 1], axis=0)
        weights = _neighbourhood(to_first, to_second, squared_lengths, forces, annealing)
        reach = np.add(to_first, to_second, out=to_first)  # to the midpoint, by the parallelogram law
        reach *= 0.5
        reach -= squared_lengths / 4
        np.sqrt(np.maximum(reach, least_reach, out=reach), out=reach)
        weights *= steps
        weights /= reach
        # Equations 5 and 9: each pair adds ±weight × (midpoint − point), or half of that for each end.
        pulls = (links.to_ends @ weights).T
        change = pulls @ anchors - pulls.sum(axis=1, keepdims=True) * block
        if forces.max_weight is not None:
            # Ours: the paper's plain sum overshoots wherever many pairs meet.
            change /= np.maximum(weights.sum(axis=0)[:, None] / forces.max_weight, 1)
        moved[start : start + rows] = block + change
    return moved


def least_squared_reach(squared_lengths: Floats, forces: Forces) -> Floats:
    """For each pair, the least that counts as a point's squared distance from the midpoint."""
    shortest = np.full_like(squared_lengths, (SHORTEST * forces.scale) ** 2)
    # Ours, with the cap: between a pair's ends a step shrinks towards the midpoint, where the paper's
    # keeps its length and flips direction, so that rounding would decide where a point goes.
    return shortest if forces.max_weight is None else np.maximum(squared_lengths / 4, shortest)


def step_lengths(squared_lengths: Floats, links: Links, forces: Forces, annealing: float) -> Floats:
    """How far each pair moves its own ends."""
    lengths, strength = np.sqrt(squared_lengths), links.strength[:, None]
    push = forces.alpha * forces.scale / np.maximum(lengths / forces.scale, SHORTEST) ** 3  # equation 4
    if forces.max_weight is not None:
        # Ours: near-duplicates marked dissimilar would otherwise drown out every other pair.
        push = np.minimum(push, lengths)
    steps: Floats = np.abs(strength) * np.where(strength > 0, lengths, push)  # equation 3 if similar
    return forces.learning_rate * annealing * steps


def _neighbourhood(
    to_first: Floats, to_second: Floats, squared_lengths: Floats, forces: Forces, annealing: float
) -> Floats:
    """A Gaussian around the nearer end of each pair, from squared distances (p, n) to both ends."""
    variance = (forces.sigma * forces.scale) ** 2
    squared: Floats = np.minimum(to_first, to_second)
    if forces.full_gaussian:
        spread = np.maximum(squared_lengths, (SHORTEST * forces.scale) ** 2)
        # The squared projection on the pair's axis, by the law of cosines.
        along = np.minimum((squared_lengths - np.abs(to_first - to_second)) ** 2 / (4 * spread), squared)
        squared -= (1 - variance / spread) * along  # equation 8, times σ²
    squared *= -0.5 / (variance * annealing)  # the annealing: σ², or 1/D², decays
    np.exp(np.maximum(squared, LOWEST_EXPONENT, out=squared), out=squared)  # equation 7
    return squared


# Less work than this is done before the compiler is. The size alone decides, so that a call repeats exactly.
FEWEST_POINTS = 16
FEWEST_POINTS_TIMES_PAIRS = 200_000


@dataclass(frozen=True, eq=False)
class Mover:
    """What all iterations share. `anchors` are where they start."""

    anchors: Floats
    links: Links
    forces: Forces

    def order_for(self, points: Floats) -> Rows | None:
        """The order in which the kernel should take these points. None if numpy should move them."""
        if len(points) < FEWEST_POINTS or len(points) * len(self.links.ends) < FEWEST_POINTS_TIMES_PAIRS:
            return None
        from likewise.learning.metric.rma_order import tile_order  # loads LLVM

        return tile_order(points)

    @cached_property
    def tiled(self) -> "TiledLinks":
        from likewise.learning.metric.rma_tiles import TiledLinks

        return TiledLinks(self.anchors, self.links)


@dataclass(frozen=True, eq=False)
class Step:
    """One iteration. It keeps what it derives from the anchors, which would be most of a query's cost."""

    mover: Mover
    anchors: Floats
    iteration: int

    def move(self, points: Floats, order: Rows | None) -> Floats:
        if order is not None:
            return self._tiled.move(points, order)
        links, forces = self.mover.links, self.mover.forces
        return move(points, self.anchors, self.squared_lengths, links, forces, self.iteration)

    @cached_property
    def squared_lengths(self) -> Floats:
        return self.mover.links.squared_lengths(self.anchors)

    @cached_property
    def _tiled(self) -> "TiledStep":
        from likewise.learning.metric.rma_tiles import TiledStep

        tiled = self.mover.tiled
        return TiledStep(self.anchors, self.squared_lengths, tiled, self.mover.forces, self.iteration)


@dataclass(frozen=True, eq=False)
class Replay:
    """Ours, since the paper maps no new point: move it by the pairs as they stood in each iteration.

    `trajectory` (iterations, m, d) holds the anchors at the start of each, relative to `centre`.
    """

    trajectory: Floats
    centre: Floats
    links: Links
    forces: Forces

    @cached_property
    def _mover(self) -> Mover:
        return Mover(self.trajectory[0], self.links, self.forces)

    @cached_property
    def _steps(self) -> list[Step]:
        return [Step(self._mover, anchors, iteration) for iteration, anchors in enumerate(self.trajectory)]

    def apply(self, points: Floats) -> Floats:
        points = points - self.centre
        order = self._mover.order_for(points) if self._steps else None
        for step in self._steps:
            points = step.move(points, order)
        return points + self.centre

    def __reduce__(self) -> tuple[Any, ...]:
        # Without what the steps keep, which would double a pickle.
        return type(self), (self.trajectory, self.centre, self.links, self.forces)

    def state(self) -> State:
        arrays: Arrays = {"trajectory": self.trajectory, "centre": self.centre}
        return asdict(self.forces), arrays | {"ends": self.links.ends, "strength": self.links.strength}

    @classmethod
    def from_state(cls, description: Mapping[str, Any], arrays: Arrays) -> Self:
        links = Links(arrays["ends"], arrays["strength"])
        return cls(arrays["trajectory"], arrays["centre"], links, Forces(**description))
