"""The `blend` learner: predicted groups, smooth directions and the unlearned position, side by side.

Which of the user's groups it seems to belong to is the strongest, but needs groups that cover the library.
The `kernel` directions gain from the first search on. Its unlearned position bears any noise, and keeps
near-copies next to each other. Without feedback, a neural lens has the last two.
"""

from typing import Annotated, Any

import numpy as np

from likewise.learning.constraints.groups import NOISE_PER_ERROR, Grouping, robust_groups
from likewise.learning.constraints.pairs import Marks, signed_marks, similar_links
from likewise.learning.evidence import Evidence
from likewise.learning.learners.base import Outcome, Task
from likewise.learning.learners.kernel import (
    NOTHING_GROUPED,
    RIDGE,
    KernelSpace,
    KernelSpaceParameters,
    kernel_space,
    smooth_directions,
)
from likewise.learning.metric.kernel import Part
from likewise.learning.metric.linear import Sphere, principal_projection
from likewise.learning.metric.metric import Metric
from likewise.learning.types import Between, Floats, unit_rows

_FEWEST_IMAGES = 100  # Among fewer, an image's neighbours are seldom of its kind.
_NEURAL_DIMENSIONS = 32
_NEURAL_RIDGE = 0.01
_NEURAL_CAUTION = 0.5  # the length of the plain position beside the clusters'. It decides the first hits.
_MOST_FOR_PCA = 4000
_RIDGE = 0.3
_MOST_GROUPS = 256
_ROUNDS = 6
_TRUST_IN_FEATURES = 5.0  # the log odds that a clear prediction is worth
_MOST_TRUST_IN_A_MARK = 6.0
_LEAST_GROUP = 5  # Smaller ones are fragments, and predicting them adds nothing to the smooth directions.
_COMPONENTS = 64
# Corners of piecewise linear rules. The fraction is that of the groups in the learned parts' squared length.
_FRACTION_BY_COVERAGE = [0, 0.1, 0.3, 0.6], [0, 0.25, 0.55, 0.75]
# A network's clusters are better than what a few small groups predict.
_NEURAL_FRACTION_BY_COVERAGE = [0.15, 0.3, 0.6], [0, 0.55, 0.75]
# Sharp memberships fill a page with images that are grouped already, and marks on those teach little.
_SHARPNESS_BY_COVERAGE = [0.65, 0.85], [1, 1.5]
_FRACTION_BY_NOISE = [0.5, 0.9], [1, 0.4]
_HEED_BY_NOISE = [0.1, 0.4, 0.9], [1, 0.3, 0.05]
_CAUTION_BY_NOISE = [0, 0.4, 0.6, 0.9], [0.24, 0.45, 0.7, 1.1]
_NEURAL_CAUTION_BY_COVERAGE = [0, 0.6], [_NEURAL_CAUTION, 0.2]


class BlendParameters(KernelSpaceParameters):
    # The length of the unlearned position beside the learned parts. None sets it by the noise in the marks.
    caution: Annotated[float | None, Between(0, 100)] = None


def learn_blend(task: Task, parameters: BlendParameters) -> Outcome:
    evidence, rng, points = task.evidence, task.rng, task.points()
    sphere, links = Sphere.around(points[evidence.in_library]), similar_links(evidence, rng)
    points, marks = sphere.apply(points), signed_marks(evidence)
    if not len(links.ends):
        return task.unlearned(NOTHING_GROUPED)
    grouping = robust_groups(len(points), marks)
    space = kernel_space(points, evidence.library_rows, grouping.groups, links, parameters, rng)
    if space is None:
        return task.unlearned(NOTHING_GROUPED)
    task.progress(0.4)
    # Wrong members bend the smooth directions most, so those listen less to noisy groups.
    heed = np.float32(np.interp(grouping.noise, *_HEED_BY_NOISE))
    # With few marks, a neural lens must come out as it is without any.
    dimensions, ridge = parameters.dimensions, RIDGE
    if evidence.is_neural:
        dimensions, ridge = max(dimensions, _NEURAL_DIMENSIONS), _NEURAL_RIDGE
    directions, offset = smooth_directions(space, heed * space.within, dimensions, ridge)
    task.progress(0.7)

    coverage = coverage_of(grouping, evidence)
    by_coverage = _NEURAL_FRACTION_BY_COVERAGE if evidence.is_neural else _FRACTION_BY_COVERAGE
    fraction = float(np.interp(coverage, *by_coverage))
    fraction *= float(np.interp(grouping.noise, *_FRACTION_BY_NOISE))
    parts = [Part(columns=len(offset), length=(1 - fraction) ** 0.5, sharpness=1.0)]
    if fraction:
        belonging = membership_directions(space, grouping, marks)
        directions, offset = np.hstack([directions, belonging]), np.pad(offset, (0, belonging.shape[1]))
        sharpness = float(np.interp(coverage, *_SHARPNESS_BY_COVERAGE))
        parts.append(Part(columns=belonging.shape[1], length=fraction**0.5, sharpness=sharpness))
    caution = parameters.caution
    if caution is None:
        caution = float(np.interp(grouping.noise, *_CAUTION_BY_NOISE))
        if evidence.is_neural:
            caution = max(caution, float(np.interp(coverage, *_NEURAL_CAUTION_BY_COVERAGE)))
    sample = points[rng.permutation(evidence.library_rows)[:_MOST_FOR_PCA]]
    stage = space.stage(directions, offset, caution / float(sample.var(axis=0).sum()) ** 0.5, *parts)
    components = points.shape[1] if evidence.is_neural and not fraction else _COMPONENTS
    shortening = principal_projection(stage.apply(sample), components)
    groups = (np.bincount(grouping.groups) > 1).sum()
    note = f"The feedback has {len(links.ends):,} similar pairs, and its marks form {groups:,} groups."
    return task.learned("blend", note, sphere, stage, shortening)


def coverage_of(grouping: Grouping, evidence: Evidence) -> float:
    """Computes the fraction of the library that lies in groups which are more than fragments."""
    is_covered = np.bincount(grouping.groups)[grouping.groups] >= _LEAST_GROUP
    return float((is_covered & evidence.in_library).sum() / max(evidence.library_size, 1))


def membership_directions(space: KernelSpace, grouping: Grouping, marks: Marks) -> Floats:
    """One direction for each of the largest groups: kernel ridge regression on who belongs to it."""
    from scipy.linalg import cho_factor, cho_solve
    from scipy.sparse import csr_array

    labels, features = grouping.groups[space.grouped_rows], space.grouped
    sizes = np.bincount(labels)
    largest = np.argsort(-sizes, kind="stable")[: min(_MOST_GROUPS, np.count_nonzero(sizes))]
    members = (labels[:, None] == largest).astype(np.float32)
    scatter = features.T @ features / len(features) + space.penalty(_RIDGE)
    solver: Floats = cho_solve(cho_factor(scatter), features.T / len(features))

    count = len(grouping.groups)
    graph = csr_array((marks.weight.astype(np.float32), tuple(marks.ends.T)), shape=(count, count))
    graph = (graph + graph.T)[space.grouped_rows][:, space.grouped_rows]
    error = grouping.noise / NOISE_PER_ERROR
    trust = min(_MOST_TRUST_IN_A_MARK, float(np.log((1 - error) / error)))
    if grouping.contradictions:
        members = _reconsidered(members, features, solver, graph, trust)
    directions: Floats = solver @ members
    if error < 0.02:
        directions = directions @ _kinship(space.library @ directions, members.T @ (graph @ members), trust)
    return directions


def _reconsidered(members: Floats, features: Floats, solver: Floats, graph: Any, trust: float) -> Floats:
    """Lets each image's marks, and what the other images predict for it, vote on its group (mean field)."""
    leverage = np.einsum("ij,ji->i", features, solver)[:, None]
    for _ in range(_ROUNDS):
        # The leave-one-out prediction, up to a factor for each row: a wrong member must not vouch for itself.
        predicted = features @ (solver @ members) - leverage * members
        votes = _TRUST_IN_FEATURES * unit_rows(np.maximum(predicted, 0)) + trust * (graph @ members)
        odds = np.exp(np.maximum(votes - votes.max(axis=1, keepdims=True), -30))
        members = (members + odds / odds.sum(axis=1, keepdims=True)) / 2
        members = members[:, members.sum(axis=0) > 0.5]
    return members


def _kinship(scores: Floats, net_marks: Floats, trust: float) -> Floats:
    """Mixes groups that the same images are predicted for and no mark separates: they may be one class."""
    profiles = unit_rows(np.maximum(scores, 0).T)
    kinship = (profiles @ profiles.T) ** 2 * np.exp(np.maximum(np.minimum(net_marks, 0) * trust / 2, -30))
    np.fill_diagonal(kinship, 1)
    return unit_rows(kinship)


def unlearned_metric(base: Metric, evidence: Evidence) -> Metric:
    """Gives the metric without feedback, in which the user's own vectors keep their neighbours."""
    return base if evidence.is_own else with_structure(base, evidence)


def with_structure(base: Metric, evidence: Evidence) -> Metric:
    """Adds the directions along which neighbours stay together and the rest spreads.

    The neighbours of classical descriptors are too often of another kind, and the first hits would get worse.
    """
    library = evidence.points[evidence.in_library]
    if len(library) < _FEWEST_IMAGES or not evidence.is_neural:
        return base
    rng = np.random.default_rng(0)
    points = base.embed(rng.permutation(library)[:_MOST_FOR_PCA])
    sphere, alone = Sphere.around(points), np.arange(len(points))
    points = sphere.apply(points)
    space = kernel_space(points, alone, alone, Marks.of([]), KernelSpaceParameters(), rng)
    if space is None:
        return base
    directions, offset = smooth_directions(space, space.within, _NEURAL_DIMENSIONS, _NEURAL_RIDGE)
    stage = space.stage(directions, offset, _NEURAL_CAUTION)
    return Metric((*base.stages, sphere, stage, principal_projection(stage.apply(points), points.shape[1])))
