"""Fisherfaces: principal components, then the directions that best tell the groups apart.

P. N. Belhumeur, J. P. Hespanha and D. J. Kriegman, "Eigenfaces vs. Fisherfaces: Recognition Using Class
Specific Linear Projection", IEEE Transactions on Pattern Analysis and Machine Intelligence 19(7), 1997.
"""

from typing import Annotated

import numpy as np

from likewise.learning.constraints.groups import GroupingMethod, find_groups, group_means
from likewise.learning.learners.base import Outcome, Task
from likewise.learning.metric.linear import LinearMap
from likewise.learning.types import Between, Doubles, Floats, Parameters, Rows

# As a fraction of the largest variance: anything smaller is the rounding error of single precision.
NEGLIGIBLE = 1e-12


class FisherfacesParameters(Parameters):
    components: Annotated[int | None, Between(1, 100_000)] = None  # of the PCA; never more than n − c
    dimensions: Annotated[int | None, Between(1, 100_000)] = None  # of the result; never more than c − 1
    # Ours; 0 in the original, which trusts directions that the groups have only by chance not varied in.
    shrinkage: Annotated[float, Between(0, 1)] = 0.3
    grouping: GroupingMethod = "robust"


def fit_fisherfaces(points: Floats, groups: Rows, parameters: FisherfacesParameters) -> LinearMap | None:
    """Learn from the n points in the c groups of two or more. None unless two of those groups differ.

    The directions come best first, scaled so that the shrunk covariance within groups is the identity.
    """
    _, labels, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    labelled = sizes[labels] > 1
    labels, sizes = labels[labelled], sizes[sizes > 1]
    if len(sizes) < 2 or not points.size:
        return None
    centre = points[labelled].mean(axis=0, dtype=np.float64)
    centred = points[labelled] - centre

    # The scatter within groups has a rank of at most n − c.
    _, principal = _leading_axes(centred)
    principal = principal[:, : len(labels) - len(sizes)][:, : parameters.components]
    if not principal.size:
        return None
    reduced = centred @ principal
    means = group_means(reduced, labels)

    # S_B w = λ S_W w: once S_W is whitened, its solutions are the principal axes of the groups' means.
    deviations = reduced - means
    variances, axes = np.linalg.eigh(deviations.T @ deviations / len(labels))
    variances = (1 - parameters.shrinkage) * variances + parameters.shrinkage * variances.mean()
    # The PCA leaves S_W singular where a direction varies between the groups and within none.
    whitening = axes / np.sqrt(np.maximum(variances, NEGLIGIBLE * reduced[:, 0].var()))
    ratios, directions = _leading_axes(means @ whitening)
    directions = directions[:, ratios > NEGLIGIBLE][:, : len(sizes) - 1][:, : parameters.dimensions]
    if not directions.size:
        return None
    return LinearMap(centre.astype(np.float32), (principal @ whitening @ directions).astype(np.float32))


def _leading_axes(centred: Doubles) -> tuple[Doubles, Doubles]:
    """The variances that are not negligible, largest first, and their axes as columns."""
    _, lengths, axes = np.linalg.svd(centred, full_matrices=False)
    variances = lengths**2 / len(centred)
    kept = variances > NEGLIGIBLE * variances[0]
    return variances[kept], axes[kept].T


def learn_fisherfaces(task: Task, parameters: FisherfacesParameters) -> Outcome:
    groups = find_groups(task.evidence, parameters.grouping)
    projection = fit_fisherfaces(task.points(), groups, parameters)
    if projection is None:
        return task.unlearned("Fisherfaces needs two groups of images that differ.")
    note = f"Fisherfaces learned from {(np.bincount(groups) > 1).sum():,} groups of images."
    return task.learned("fisherfaces", note, projection)
