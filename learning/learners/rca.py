"""Relevant component analysis: whitens the variation within groups, which the user does not care about.

A. Bar-Hillel, T. Hertz, N. Shental and D. Weinshall, "Learning Distance Functions Using Equivalence
Relations", ICML 2003.
"""

from typing import Annotated

import numpy as np

from likewise.learning.constraints.groups import GroupingMethod, find_groups, within_group_deviations
from likewise.learning.learners.base import Outcome, Task
from likewise.learning.metric.linear import LinearMap
from likewise.learning.types import Between, Floats, Parameters, Rows


class RcaParameters(Parameters):
    # Ours; 0 in the paper. Without it, directions that no group has yet varied in would count without bound.
    shrinkage: Annotated[float, Between(0, 1)] = 0.3
    grouping: GroupingMethod = "robust"


def fit_rca(points: Floats, groups: Rows, shrinkage: float) -> LinearMap | None:
    """The inverse square root of the covariance within groups. None if no group varies."""
    deviations = within_group_deviations(points, groups).astype(np.float64)
    if not deviations.any():
        return None
    variances, axes = np.linalg.eigh(deviations.T @ deviations / len(deviations))
    variances = np.maximum((1 - shrinkage) * variances + shrinkage * variances.mean(), 1e-9 * variances.max())
    return LinearMap(points.mean(axis=0), (axes / np.sqrt(variances)).astype(np.float32))


def learn_rca(task: Task, parameters: RcaParameters) -> Outcome:
    groups = find_groups(task.evidence, parameters.grouping)
    whitening = fit_rca(task.points(), groups, parameters.shrinkage)
    if whitening is None:
        return task.unlearned("RCA needs different images that belong together.")
    note = f"RCA learned from {(np.bincount(groups) > 1).sum():,} groups of images."
    return task.learned("rca", note, whitening)
