"""Relaxational metric adaptation.

H. Chang, D.-Y. Yeung and W. K. Cheung, "Relaxational Metric Adaptation and Its Application to
Semi-Supervised Clustering and Content-Based Image Retrieval", preprint, 2005.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np

from likewise.learning.constraints.groups import GroupingMethod, find_groups, implied_pairs
from likewise.learning.constraints.pairs import Pairs, read_pairs
from likewise.learning.learners.base import Outcome, Progress, Task
from likewise.learning.metric.rma import Replay, Step
from likewise.learning.types import (
    Between,
    Floats,
    InvalidParameter,
    Parameters,
    Rows,
    in_order_of_appearance,
)

WITNESSES = 200
# In mean distances from the centre. Only the paper's uncapped sum can throw a point this far.
DIVERGED = 1e6


class RmaParameters(Parameters):
    """RMA's settings. Lengths are in mean distances between points, so that none depends on scale."""

    learning_rate: Annotated[float, Between(0.001, 0.5)] = 0.1  # η
    sigma: Annotated[float, Between(0.01, 10)] = 0.15  # σ, the width of the neighbourhood
    alpha: Annotated[float, Between(0, 100)] = 0.05  # α, the importance of dissimilar pairs
    decay: Annotated[float, Between(0.8, 1)] = 0.95  # τ
    neighbourhood: Literal["spherical", "full"] = "spherical"
    similar_only: bool = False
    max_iterations: Annotated[int, Between(1, 100)] = 15
    stop_ratio: Annotated[float, Between(0, 1)] = 0.05  # the λ that is small enough
    max_weight: Annotated[float | None, Between(0.01, 1)] = 0.5  # None sums steps as the paper does
    # These choose the pairs from the feedback.
    max_similar: Annotated[int, Between(1, 50_000)] = 3000
    max_dissimilar: Annotated[int, Between(0, 50_000)] = 1000
    max_anchors: Annotated[int, Between(2, 20_000)] = 2000  # images in pairs: bounds the stored model
    grouping: GroupingMethod = "robust"


@dataclass(frozen=True, eq=False)
class RmaFit:
    """A fitted RMA, whose `replay` moves any point.

    `anchors` are the rows that occur in pairs, `positions` where they ended.
    """

    replay: Replay
    pairs: Pairs
    anchors: Rows
    positions: Floats
    ratios: tuple[float, ...]


def learn_rma(task: Task, parameters: RmaParameters) -> Outcome:
    stated = read_pairs(task.evidence)
    groups = find_groups(task.evidence, parameters.grouping)
    pairs = bounded_pairs(groups, stated, parameters, task.rng)
    fit = fit_rma(task.points(), pairs, parameters, task.progress)
    if fit is None:
        return task.unlearned("The feedback holds no pairs that RMA can learn from yet.")
    note = f"RMA learned from {fit.pairs.summary()}, marked or inferred."
    return task.learned("rma", note, fit.replay)


def fit_rma(
    points: Floats, pairs: Pairs, parameters: RmaParameters, progress: Progress = lambda _: None
) -> RmaFit | None:
    """Run the paper's figure 1 on `points` (n, d), with `pairs` already closed. None if nothing can move.

    Only points that occur in pairs move others, so the fit follows those alone and leaves the rest to the
    replay. A graded pair acts on the side of 0.5 where it lies, the more the farther from it.
    """
    uses_dissimilar = parameters.alpha > 0 and not parameters.similar_only
    pairs = pairs[pairs.similarity != 0.5 if uses_dissimilar else pairs.similarity > 0.5]
    pairs = pairs[(points[pairs.ends[:, 0]] != points[pairs.ends[:, 1]]).any(axis=1)]
    if not len(pairs):
        return None
    anchors, ends = np.unique(pairs.ends, return_inverse=True)
    centre = points.mean(axis=0, dtype=np.float64).astype(np.float32)
    centred = (points - centre).astype(np.float32)
    positions = centred[anchors]
    # An even sample stands in for all points, wherever the mean distance between those is needed.
    witnesses = centred[np.linspace(0, len(points) - 1, min(len(points), WITNESSES)).astype(np.int64)]
    scale = max(_mean_distance(witnesses), 1e-3 * float(np.abs(positions).max()), 1e-9)
    forces = Replay(
        trajectory=positions[None],
        centre=centre,
        ends=ends.reshape(-1, 2),
        strength=(2 * pairs.similarity - 1).astype(np.float32),
        scale=scale,
        learning_rate=float(parameters.learning_rate),
        sigma=float(parameters.sigma),
        alpha=float(parameters.alpha),
        decay=float(parameters.decay),
        full_gaussian=parameters.neighbourhood == "full",
        max_weight=None if parameters.max_weight is None else float(parameters.max_weight),
    )

    trajectory, ratios = [], []
    similar = forces.strength > 0
    step = Step(positions, forces, 0)
    for iteration in range(parameters.max_iterations):
        trajectory.append(positions)
        if similar.all():
            witnesses = step.move(witnesses)
        positions = step.move(positions)
        if np.abs(positions).max() > DIVERGED * scale:
            raise InvalidParameter("RMA diverged: set 'max_weight', or lower 'learning_rate' or 'sigma'.")
        step = Step(positions, forces, iteration + 1)
        progress((iteration + 1) / parameters.max_iterations)
        if similar.any():
            # λ of figure 1; without dissimilar pairs, that of section 4.3.
            apart = _mean_distance(witnesses) if similar.all() else float(step.lengths[~similar].mean())
            ratios.append(float(step.lengths[similar].mean()) / max(apart, 1e-9 * scale))
            if ratios[-1] < parameters.stop_ratio:
                break
    replay = replace(forces, trajectory=np.stack(trajectory))
    return RmaFit(replay, pairs, anchors, positions + centre, tuple(ratios))


def bounded_pairs(groups: Rows, stated: Pairs, parameters: RmaParameters, rng: np.random.Generator) -> Pairs:
    """A sample of the implied pairs within all three limits."""
    limits = parameters.max_similar, parameters.max_dissimilar
    pairs = implied_pairs(groups, stated, *limits, rng)
    anchors = in_order_of_appearance(rng.permutation(pairs.ends).ravel())
    if len(anchors) <= parameters.max_anchors:
        return pairs
    # The ends of random pairs, since random images would seldom be partners when groups are small.
    return implied_pairs(groups, stated, *limits, rng, among=anchors[: parameters.max_anchors])


def _mean_distance(points: Floats) -> float:
    from scipy.spatial.distance import pdist  # slow to import, and most commands fit nothing

    return float(pdist(points).mean())
