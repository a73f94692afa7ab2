"""The `kernel` learner: directions that keep neighbours and linked images together, and spread the rest."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from likewise.learning.constraints.groups import GroupingMethod, find_groups, within_group_deviations
from likewise.learning.constraints.pairs import Marks
from likewise.learning.constraints.statements import statements_of
from likewise.learning.learners.base import Outcome, Task
from likewise.learning.metric.kernel import KernelMap, Part, similarities
from likewise.learning.types import Between, Doubles, Floats, Parameters, Rows, squared_distances, unit_rows

MOST_IN_GRAPH = 4000
_MOST_GROUPED = 8000
_MOST_GROUPS = 256
_GROUP_RIDGE = 1.3  # the weight of roughness, beside the mean squared error of the memberships
_UNGROUPED_WEIGHT = 0.1  # An image in no group is only probably outside each.
_JITTER = 1e-4
_MUTUAL_WEIGHT = 3.0  # Images that are each other's neighbours are more often of one kind.
_LINK_WEIGHT = 0.45  # what links, and what groups, come to count beside the `smoothness` of neighbours
_HALF_WEIGHT_LINKS = 200  # So many of them count half of that.
_EMPHASIS = 0.2  # on the smoothest directions
RIDGE = 0.05
NOTHING_GROUPED = "The feedback does not yet say of any different images that they belong together."


class KernelSpaceParameters(Parameters):
    landmarks: Annotated[int, Between(2, 4000)] = 1000
    gamma: Annotated[float, Between(0.01, 100)] = 0.8  # times 1 / the mean squared distance
    neighbours: Annotated[int, Between(1, 50)] = 9
    smoothness: Annotated[float, Between(0, 100)] = 0.15  # how much an image's neighbours count
    dimensions: Annotated[int, Between(1, 200)] = 20


class KernelParameters(KernelSpaceParameters):
    ridge: Annotated[float, Between(0.001, 100)] = RIDGE
    grouping: GroupingMethod = "robust"


@dataclass(frozen=True, eq=False)
class KernelSpace:
    """The functions of an image that are smoothest over the library, as sums of similarities to landmarks.

    They are uncorrelated and equally rough, so a combination's roughness is its coefficients' squared length.
    """

    landmarks: Floats
    gamma: float
    basis: Floats
    library: Floats  # their values on a sample of the library

    def features(self, points: Floats) -> Floats:
        return similarities(points, self.landmarks, self.gamma) @ self.basis

    def scatter_within(self, points: Floats, links: Marks, groups: Rows) -> Floats:
        """Measures how the functions differ across links and within groups. It grows with their number."""
        grouped = _grouped_rows(groups)
        deviations = within_group_deviations(self.features(points[grouped]), groups[grouped])
        linked, ends = np.unique(links.ends, return_inverse=True)
        across = _scatter(self.features(points[linked]), ends.reshape(-1, 2), links.weight)
        within = deviations.T @ deviations / (len(deviations) + _HALF_WEIGHT_LINKS)
        scatter: Floats = within + across / np.float32(links.weight.sum() + _HALF_WEIGHT_LINKS)
        return np.float32(_LINK_WEIGHT) * scatter

    def smooth_directions(self, within: Floats | float, dimensions: int) -> Floats:
        """Finds the leading solutions of variance × v = λ (roughness + `within`) v."""
        from scipy.linalg import eigh

        count, size = self.library.shape
        # In a small library the later directions tell single images apart, and would drown the first.
        kept = [size - min(dimensions, size, count // 8 + 1), size - 1]
        variance, roughness = np.diag(self.library.var(axis=0)), np.eye(size, dtype=np.float32)
        ratios, directions = eigh(variance, roughness + within, subset_by_index=kept)
        stressed: Floats = directions * (np.maximum(ratios, 0) / max(ratios[-1], 1e-12)) ** _EMPHASIS
        return stressed

    def memberships(self, points: Floats, groups: Rows, apart: Rows) -> Floats:
        """Finds a direction for each of the largest groups, by ridge regression on who belongs to it.

        Groups that are predicted for the same images may be parts of one class. Their directions are mixed,
        unless a pair (p, 2) of their members is said to belong `apart`.
        """
        sizes, grouped = np.bincount(groups), _grouped_rows(groups)
        largest = np.argsort(-sizes, kind="stable")[: min(_MOST_GROUPS, (sizes > 1).sum())]
        features, library = self.features(points[grouped]), self.library
        scatter = (1 - _UNGROUPED_WEIGHT) * features.T @ features + _UNGROUPED_WEIGHT * library.T @ library
        scatter += _GROUP_RIDGE * max(len(grouped), 1) * np.eye(len(scatter), dtype=np.float32)
        directions = np.linalg.solve(scatter, features.T @ (groups[grouped, None] == largest))
        profiles = unit_rows(np.maximum(library @ directions, 0).T)
        kinship, places = profiles @ profiles.T, np.full(len(sizes), -1)
        places[largest] = np.arange(len(largest))
        first, second = (sides := places[groups[apart]])[(sides >= 0).all(axis=1)].T
        kinship[first, second] = kinship[second, first] = 0
        np.fill_diagonal(kinship, 1)
        return np.asarray(directions @ unit_rows(kinship), np.float32)


def learn_kernel(task: Task, parameters: KernelParameters) -> Outcome:
    evidence, points, links = task.evidence, task.points(), statements_of(task.evidence).links()
    space = kernel_space(points[evidence.in_library], parameters, task.rng, parameters.ridge)
    if space is None or not len(links.ends):
        return task.unlearned(NOTHING_GROUPED)
    task.progress(0.5)
    within = space.scatter_within(points, links, find_groups(evidence, parameters.grouping))
    directions = space.smooth_directions(within, parameters.dimensions)
    offset, part = (
        space.library.mean(axis=0) @ directions,
        Part(columns=directions.shape[1], length=1, sharpness=1),
    )
    stage = KernelMap(space.landmarks, space.gamma, space.basis @ directions, offset, [part], carried=0.0)
    return task.learned("kernel", f"A kernel map was fitted to {len(links.ends):,} similar pairs.", stage)


def kernel_space(
    library: Floats, parameters: KernelSpaceParameters, rng: np.random.Generator, ridge: float = RIDGE
) -> KernelSpace | None:
    """Builds the space from Nyström features. None unless the library's points differ.

    A function is rough as far as it differs between nearest neighbours, and by `ridge` times its kernel norm.
    """
    from scipy.linalg import eigh, solve_triangular

    sample = library[rng.permutation(len(library))[:MOST_IN_GRAPH]]
    if len(sample) < 3 or (spread := float(sample.var(axis=0).sum())) < 1e-9:
        return None
    landmarks, gamma = sample[: parameters.landmarks], parameters.gamma / (2 * spread)
    precise: Any = landmarks.astype(np.float64)
    identity = np.eye(len(landmarks), dtype=np.float32)
    factor = np.linalg.cholesky(similarities(precise, precise, gamma) + _JITTER * identity)
    whitening = np.ascontiguousarray(solve_triangular(factor, identity, lower=True).T, np.float32)
    features = similarities(sample, landmarks, gamma) @ whitening
    centred, (ends, weights) = features - features.mean(axis=0), _neighbours(sample, parameters.neighbours)
    roughness = parameters.smoothness * _scatter(centred, ends, weights / weights.sum())
    roughness += ridge * max(float(np.square(centred).mean()), 1e-6) * identity
    # The rougher half adds next to nothing, but for a small library, where time does not matter.
    basis = eigh(centred.T @ centred, roughness)[1][:, -max(len(landmarks) // 2, 200) :]
    return KernelSpace(landmarks, gamma, whitening @ basis, features @ basis)


def _grouped_rows(groups: Rows) -> Rows:
    return np.random.default_rng(0).permutation(np.flatnonzero(np.bincount(groups)[groups] > 1))[
        :_MOST_GROUPED
    ]


def _neighbours(points: Floats, neighbours: int) -> tuple[Rows, Doubles]:
    """Pairs each point with its nearest, and weighs the pairs."""
    count, k = len(points), min(neighbours, len(points) - 1)
    nearest = np.empty((count, k), np.int64)
    for start in range(0, count, 512):
        squared = squared_distances(points[start : start + 512], points)
        np.fill_diagonal(squared[:, start:], np.inf)
        nearest[start : start + 512] = np.argpartition(squared, k - 1, axis=1)[:, :k]
    ends = np.column_stack([np.arange(count).repeat(k), nearest.ravel()])
    return ends, np.where((nearest[ends[:, 1]] == ends[:, :1]).any(axis=1), _MUTUAL_WEIGHT, 1.0)


def _scatter(features: Floats, ends: Rows, weights: Doubles) -> Floats:
    """Computes the weighted sum of (f − g)(f − g)ᵀ over the features at the ends of pairs."""
    from scipy.sparse import csr_array

    links = csr_array((weights.astype(np.float32), tuple(ends.T)), shape=(len(features),) * 2)
    links += links.T
    centred = features - features[:1]
    scatter: Floats = centred.T @ (links.sum(axis=1)[:, None] * centred - links @ centred)
    return scatter
