"""Xing's Mahalanobis metric.

E. P. Xing, A. Y. Ng, M. I. Jordan and S. Russell, "Distance Metric Learning, with Application to Clustering
with Side-Information", NIPS 15. Minimise Σ_S ‖x − y‖²_A, subject to Σ_D ‖x − y‖_A ≥ 1 and A ⪰ 0.

The problem is the paper's and the solver is ours. Where the similar pairs' scatter is white, and with
A = L Lᵀ, it asks for the L of unit norm with the largest spread Σ_D ‖zᵀL‖, and needs no projections.
"""

from typing import Annotated, Literal

import numpy as np

from likewise.learning.constraints.groups import GroupingMethod, find_groups, implied_pairs
from likewise.learning.constraints.pairs import Pairs, stated_pairs
from likewise.learning.learners.base import Outcome, Progress, Task
from likewise.learning.learners.bed import pair_covariance, random_negatives
from likewise.learning.metric.linear import LinearMap
from likewise.learning.types import Between, Doubles, Floats, Parameters

# As a fraction of a column's variance. Where no similar pair varies, the paper's optimum is 0 and not unique.
RIDGE = 1e-9
LEAST_SPREAD = 1e-6  # A column that varies less, relative to the widest, holds only rounding error.
STEPS_PER_CHECK = 10


class XingParameters(Parameters):
    form: Literal["full", "diagonal"] = "full"
    max_iterations: Annotated[int, Between(1, 1_000_000)] = 2000
    tolerance: Annotated[float, Between(0, 1)] = 1e-4  # the objective's relative miss of its optimum
    shrinkage: Annotated[float, Between(0, 1)] = 0.3  # of the similar pairs' scatter; 0 in the paper
    max_pairs: Annotated[int, Between(1, 100_000)] = 3000  # of each kind
    random_negatives: Annotated[int, Between(0, 100_000)] = 3000
    grouping: GroupingMethod = "robust"


def learn_xing(task: Task, parameters: XingParameters) -> Outcome:
    groups = find_groups(task.evidence, parameters.grouping)
    limit = parameters.max_pairs
    pairs = implied_pairs(groups, stated_pairs(task.evidence), limit, limit, task.rng)
    # Marked negatives lie near their query, if there are any. Random pairs keep the library spread out.
    negatives = random_negatives(groups, task.evidence.library_rows, parameters.random_negatives, task.rng)
    stage = fit_xing(task.points(), pairs + negatives, parameters, task.progress)
    if stage is None:
        note = "Xing's method needs different images that belong together, and others that do not."
        return task.unlearned(note)
    note = f"Xing's method learned from {pairs.summary()}, marked or inferred."
    return task.learned("xing", note, stage)


def fit_xing(
    points: Floats, pairs: Pairs, parameters: XingParameters, progress: Progress = lambda _: None
) -> LinearMap | None:
    """Learn a square map, scaled so that the dissimilar pairs' mean distance is 1.

    A pair of grade y counts y as similar and 1 − y as dissimilar. None if no pair of one kind differs.
    """
    differences = points[pairs.ends[:, 0]].astype(np.float64) - points[pairs.ends[:, 1]]
    spreads = np.sqrt(np.square(differences).sum(axis=0) / max(len(pairs), 1))
    varying = np.flatnonzero(spreads > LEAST_SPREAD * spreads.max(initial=0))
    differences, spreads, grades = differences[:, varying], spreads[varying], pairs.similarity
    similar, dissimilar = (kind & differences.any(axis=1) for kind in (grades > 0, grades < 1))
    if not similar.any() or not dissimilar.any():
        return None

    scatter = pair_covariance(differences[similar], grades[similar], parameters.shrinkage)
    scatter /= np.outer(spreads, spreads)  # so that the ridge does not depend on the columns' units
    if parameters.form == "diagonal":
        whitening = np.diag(1 / np.sqrt(scatter.diagonal() + RIDGE) / spreads)
    else:
        variances, axes = np.linalg.eigh(scatter)
        whitening = axes / np.sqrt(np.maximum(variances, 0) + RIDGE) / spreads[:, None]
    apart = differences[dissimilar] * (1 - grades[dissimilar, None])
    factor = whitening @ _widest(apart @ whitening, parameters, progress)
    factor *= (1 - grades).sum() / np.linalg.norm(apart @ factor, axis=1).sum()
    matrix = np.zeros((points.shape[1], points.shape[1]), np.float32)
    matrix[np.ix_(varying, varying)] = np.where(np.abs(factor) > 1e-15 * np.abs(factor).max(), factor, 0)
    return LinearMap(points.mean(axis=0, dtype=np.float64).astype(np.float32), matrix)


def _widest(apart: Doubles, parameters: XingParameters, progress: Progress) -> Doubles:
    """The L of unit norm that maximises Σ ‖zᵀL‖ over the rows z of `apart`, by a power iteration.

    The spread is convex in L, so replacing L by its normalised gradient M L, with M = Σ z zᵀ / ‖zᵀL‖, never
    lowers it. Momentum speeds that up, and is dropped whenever it does harm.
    """
    diagonal, width = parameters.form == "diagonal", apart.shape[1]
    squares = np.square(apart)
    floor = 1e-24 * squares.sum(axis=1) + 1e-300

    def measure(factor: Doubles) -> tuple[Doubles, Doubles]:
        """The pairs' lengths, and the gradient of their sum. A diagonal L is held as a vector."""
        if diagonal:
            lengths = np.sqrt(squares @ np.square(factor) + floor)
            return lengths, factor * (1 / lengths @ squares)
        mapped = apart @ factor
        lengths = np.sqrt(np.einsum("ij,ij->i", mapped, mapped) + floor)
        mapped /= lengths[:, None]
        return lengths, apart.T @ mapped

    def gap(lengths: Doubles) -> float:
        """Bound the miss of the optimum.

        By Cauchy and Schwarz, no L has a squared spread above this spread × M's largest eigenvalue.
        """
        values = 1 / lengths @ squares if diagonal else np.linalg.eigvalsh((apart.T / lengths) @ apart)
        return float(values.max() / lengths.sum() - 1)

    factor = previous = (np.ones(width) if diagonal else np.eye(width)) / width**0.5
    lengths, gradient = measure(factor)
    streak = 0
    for step in range(parameters.max_iterations):
        if step % STEPS_PER_CHECK == 0:
            progress(step / parameters.max_iterations)
            if gap(lengths) <= parameters.tolerance:
                break
        plain = gradient / np.linalg.norm(gradient)
        factor = plain + streak / (streak + 3) * (plain - previous)
        factor /= np.linalg.norm(factor)
        new_lengths, gradient = measure(factor)
        streak += 1
        if new_lengths.sum() < lengths.sum():
            factor, streak = plain, 0
            new_lengths, gradient = measure(factor)
        lengths, previous = new_lengths, plain
    return np.diag(np.abs(factor)) if diagonal else factor
