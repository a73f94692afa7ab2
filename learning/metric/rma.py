"""Moves any point as RMA's iterations do.

Equation numbers are those of Chang, Yeung and Cheung. At a pair's own ends the neighbourhood is 1 and
equations 5 and 9 (phase 2) become 3 and 4 (phase 1), so one formula serves both phases and new points.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from likewise.learning.types import Floats, Rows

# Shorter lengths, in units of the mean distance, drown in the rounding of float32 squared distances.
SHORTEST = 0.003
# Beyond this, exp gives subnormal numbers, which are slow to multiply and move nothing.
LOWEST_EXPONENT = -40.0
BLOCK_ELEMENTS = 1 << 18
# Smaller jobs are not worth loading numba for. The size alone decides, so that a call repeats exactly.
FEWEST_POINTS = 16
FEWEST_POINTS_TIMES_PAIRS = 1_000_000
LOOP_ROWS = 256


@dataclass(frozen=True, eq=False)
class Replay:
    """Moves points by the pairs as they stood in each iteration. Ours, since the paper maps no new point.

    Anchors are the points that occur in pairs. `RmaParameters` explains the settings after `scale`.
    """

    trajectory: Floats  # (iterations, m, d): the anchors at the start of each, relative to `centre`
    centre: Floats
    ends: Rows  # (p, 2): each pair's anchors
    strength: Floats  # (p,): 1 for a similar pair, −1 for a dissimilar one, and between for a graded one
    scale: float  # the unit of the settings' lengths
    learning_rate: float
    sigma: float
    alpha: float
    decay: float
    full_gaussian: bool
    max_weight: float | None

    @cached_property
    def to_ends(self) -> Any:
        """Sparse (m, p): hands half of a pair's weight to each of its ends, negated if it repels."""
        from scipy.sparse import csr_array  # slow to import, and only RMA needs it

        pair = np.arange(len(self.ends)).repeat(2)
        return csr_array((np.sign(self.strength)[pair] / 2, (self.ends.ravel(), pair)))

    @cached_property
    def steps(self) -> list["Step"]:
        forces = replace(self)  # A cycle of references would keep the arrays alive.
        return [Step(anchors, forces, n) for n, anchors in enumerate(self.trajectory)]

    def apply(self, points: Floats) -> Floats:
        points = points - self.centre
        for step in self.steps:
            points = step.move(points)
        return points + self.centre

    def __reduce__(self) -> tuple[Any, ...]:
        # Without what the steps keep, which would double a pickle.
        return type(self), tuple(getattr(self, field.name) for field in fields(self))


@dataclass(frozen=True, eq=False)
class Step:
    """One iteration, from the `anchors` (m, d) as they lie at its start."""

    anchors: Floats
    forces: Replay  # for its pairs and settings
    iteration: int

    def __post_init__(self) -> None:
        # The compiled loop would read past the arrays of a damaged model.
        ends = self.forces.ends
        if ends.shape != (len(self.forces.strength), 2) or ends.min() < 0 or ends.max() >= len(self.anchors):
            raise ValueError("RMA's pairs do not match its anchors.")

    def move(self, points: Floats) -> Floats:
        """Move `points` (n, d) by all the pairs."""
        pairs = len(self.forces.ends)
        if len(points) >= FEWEST_POINTS and len(points) * pairs >= FEWEST_POINTS_TIMES_PAIRS:
            weigh, rows = self._compiled_pulls, LOOP_ROWS
        else:
            weigh, rows = self._pulls, max(16, BLOCK_ELEMENTS // pairs)
        anchors, moved = self._extended, np.empty_like(points)
        for start in range(0, len(points), rows):
            block = points[start : start + rows]
            norms = np.einsum("ij,ij->i", block, block)
            # Distances to each anchor are found once, however many pairs share it.
            pulls, total = weigh(anchors @ np.vstack([-2 * block.T, norms, np.ones_like(norms)]))
            # Equations 5 and 9: each pair adds ±weight × (midpoint − point), or half of that for each end.
            sums = pulls.T @ anchors
            change = sums[:, :-2] - sums[:, -2:-1] * block
            if self.forces.max_weight is not None:
                # Ours: the paper's plain sum overshoots wherever many pairs meet.
                change /= np.maximum(total[:, None] / self.forces.max_weight, 1)
            moved[start : start + rows] = block + change
        return moved

    @cached_property
    def lengths(self) -> Floats:
        first, second = (self.anchors.take(end, axis=0) for end in self.forces.ends.T)
        lengths: Floats = np.sqrt(np.einsum("ij,ij->i", first - second, first - second))
        return lengths

    def _pulls(self, to_anchors: Floats) -> tuple[Floats, Floats]:
        """Weigh the pairs for n points, from their squared distances (m, n) to the anchors.

        Returns the signed weights that fall on each anchor (m, n), and each point's total weight (n,).
        """
        steps, _, squared_lengths, least_reach, spread = self.table[..., None]
        np.maximum(to_anchors, 0, out=to_anchors)
        to_first, to_second = (to_anchors.take(end, axis=0) for end in self.forces.ends.T)
        squared = np.minimum(to_first, to_second)  # The neighbourhood is a Gaussian around the nearer end.
        if self.forces.full_gaussian:
            # The squared projection on the pair's axis, by the law of cosines.
            along = (squared_lengths - np.abs(to_first - to_second)) ** 2 / (4 * spread)
            squared -= (1 - self.variance / spread) * np.minimum(along, squared)  # equation 8, times σ²
        squared *= -self.sharpness
        weights = np.exp(np.maximum(squared, LOWEST_EXPONENT, out=squared), out=squared)  # equation 7
        reach = np.add(to_first, to_second, out=to_first)  # to the midpoint, by the parallelogram law
        reach *= 0.5
        reach -= squared_lengths / 4
        np.sqrt(np.maximum(reach, least_reach, out=reach), out=reach)
        weights *= steps
        weights /= reach
        return self.forces.to_ends @ weights, weights.sum(axis=0)

    def _compiled_pulls(self, to_anchors: Floats) -> tuple[Floats, Floats]:
        from likewise.learning.metric.rma_loop import weigh  # imports numba

        ends = np.require(self.forces.ends, np.int64, ["C", "W"])
        gaussian = self.forces.full_gaussian, self.variance, self.sharpness, -LOWEST_EXPONENT
        pulls, total = weigh(np.ascontiguousarray(to_anchors, np.float32), ends, self.table, *gaussian)
        return pulls, total

    @cached_property
    def table(self) -> Floats:
        """Rows (5, p) of what is fixed for each pair, which would be most of a query's cost.

        They are how far it moves its own ends, half its sign, its squared length, the least that counts as
        a point's squared distance from its midpoint, and its squared length kept clear of 0.
        """
        forces, strength, lengths = self.forces, self.forces.strength, self.lengths
        push = forces.alpha * forces.scale / np.maximum(lengths / forces.scale, SHORTEST) ** 3  # equation 4
        least_reach = shortest = np.full_like(lengths, (SHORTEST * forces.scale) ** 2)
        if forces.max_weight is not None:
            # Ours: near-duplicates marked dissimilar would otherwise drown out every other pair.
            push = np.minimum(push, lengths)
            # Ours: between a pair's ends a step shrinks towards the midpoint, where the paper's keeps its
            # length and flips direction, so that rounding would decide where a point goes.
            least_reach = np.maximum(lengths**2 / 4, shortest)
        steps = np.abs(strength) * np.where(strength > 0, lengths, push)  # equation 3 if similar
        steps *= forces.learning_rate * forces.decay**self.iteration
        rows = steps, np.sign(strength) / 2, lengths**2, least_reach, np.maximum(lengths**2, shortest)
        return np.array(rows, np.float32)

    @cached_property
    def _extended(self) -> Floats:
        """The anchors, 1 and their squared norms. So one product gives distances, and one the pulls' sums."""
        norms = np.einsum("ij,ij->i", self.anchors, self.anchors)
        return np.column_stack([self.anchors, np.ones_like(norms), norms])

    @property
    def variance(self) -> float:
        return (self.forces.sigma * self.forces.scale) ** 2

    @property
    def sharpness(self) -> float:
        return 0.5 / (self.variance * self.forces.decay**self.iteration)  # σ², or 1/D², decays
