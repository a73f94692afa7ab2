"""The `kernel` learner: directions along which groups and neighbours stay together, and the rest spreads."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from likewise.learning.constraints.groups import GroupingMethod, find_groups, within_group_deviations
from likewise.learning.evidence import Evidence
from likewise.learning.learners.base import NO_LEARNING, Outcome, Progress
from likewise.learning.metric.kernel import KernelMap, Part, similarities
from likewise.learning.metric.metric import Metric
from likewise.learning.types import Between, Floats, Parameters, Rows, squared_distances

_MOST_IN_GRAPH = 4000
_MOST_GROUPED = 8000
_JITTER = 1e-4
RIDGE = 0.1
NOTHING_GROUPED = "The feedback does not yet say of any different images that they belong together."


@dataclass(frozen=True)
class KernelSpaceParameters(Parameters):
    landmarks: Annotated[int, Between(2, 4000)] = 1000
    gamma: Annotated[float, Between(0.01, 100)] = 1.0  # times 1 / the mean squared distance
    neighbours: Annotated[int, Between(1, 50)] = 5
    smoothness: Annotated[float, Between(0, 100)] = 0.05  # how much an image's neighbours count beside marks
    dimensions: Annotated[int, Between(1, 200)] = 24


@dataclass(frozen=True)
class KernelParameters(KernelSpaceParameters):
    ridge: Annotated[float, Between(0.001, 100)] = RIDGE
    grouping: GroupingMethod = "robust"


@dataclass(frozen=True, eq=False)
class KernelSpace:
    """Whitened kernel features of landmarks.

    `library` and `grouped` hold the features of a library sample and of the points at `grouped_rows`.
    """

    landmarks: Floats
    gamma: float
    whitening: Floats
    library: Floats
    grouped_rows: Rows
    grouped: Floats
    roughness: Floats  # the scatter between neighbours, times `smoothness`

    def penalty(self, ridge: float) -> Floats:
        """`roughness` plus `ridge` times the features' mean variance."""
        floor = ridge * max(float(self.library.var(axis=0).mean()), 1e-6)
        return self.roughness + floor * np.eye(len(self.roughness), dtype=np.float32)

    def stage(self, directions: Floats, offset: Floats, parts: tuple[Part, ...], carried: float) -> KernelMap:
        return KernelMap(self.landmarks, self.gamma, self.whitening @ directions, offset, parts, carried)


class KernelLearner:
    parameters = KernelParameters

    def fit(
        self,
        base: Metric,
        evidence: Evidence,
        parameters: KernelParameters,
        rng: np.random.Generator,
        progress: Progress,
    ) -> Outcome:
        groups = find_groups(evidence, parameters.grouping)
        space = kernel_space(
            base.embed(evidence.points), np.flatnonzero(evidence.in_library), groups, parameters, rng
        )
        if space is None:
            return Outcome(base, NO_LEARNING, NOTHING_GROUPED)
        progress(0.5)
        deviations = within_group_deviations(space.grouped, groups[space.grouped_rows])
        directions, offset = smooth_directions(space, deviations, parameters.dimensions, parameters.ridge)
        stage = space.stage(directions, offset, (Part(len(offset), 1.0),), carried=0.0)
        note = f"A kernel map was fitted to {(np.bincount(groups) > 1).sum():,} groups of images."
        return Outcome(Metric((*base.stages, stage)), "kernel", note)


def kernel_space(
    points: Floats,
    library_rows: Rows,
    groups: Rows,
    parameters: KernelSpaceParameters,
    rng: np.random.Generator,
) -> KernelSpace | None:
    """Build the features. None unless the library's points differ and some group has several members."""
    from scipy.linalg import solve_triangular

    grouped_rows = np.flatnonzero(np.bincount(groups)[groups] > 1)
    sample = points[rng.permutation(library_rows)[:_MOST_IN_GRAPH]]
    if not len(grouped_rows) or len(sample) < 3 or (spread := float(sample.var(axis=0).sum())) < 1e-9:
        return None
    grouped_rows = np.sort(rng.permutation(grouped_rows)[:_MOST_GROUPED])
    landmarks, gamma = sample[: parameters.landmarks], parameters.gamma / (2 * spread)
    precise = landmarks.astype(np.float64)
    identity = np.eye(len(landmarks))
    factor = np.linalg.cholesky(similarities(precise, precise, gamma) + _JITTER * identity)
    whitening = np.ascontiguousarray(solve_triangular(factor, identity, lower=True).T, np.float32)
    library, grouped = (similarities(p, landmarks, gamma) @ whitening for p in (sample, points[grouped_rows]))
    roughness = parameters.smoothness * _neighbour_scatter(sample, library, parameters.neighbours)
    return KernelSpace(landmarks, gamma, whitening, library, grouped_rows, grouped, roughness)


def smooth_directions(
    space: KernelSpace, deviations: Floats, dimensions: int, ridge: float
) -> tuple[Floats, Floats]:
    """The leading solutions of total scatter v = λ (scatter of `deviations` + penalty) v, and their mean."""
    from scipy.linalg import eigh

    mean = space.library.mean(axis=0)
    centred = space.library - mean
    within = deviations.T @ deviations / max(len(deviations), 1)
    size = len(mean)
    # In a small library the later directions tell single images apart, and would drown the first.
    kept = max(1, min(dimensions, size - 1, len(centred) // 8 + 1))
    total = centred.T @ centred / len(centred)
    directions: Floats = eigh(total, within + space.penalty(ridge), subset_by_index=[size - kept, size - 1])[
        1
    ]
    return directions, mean @ directions


def _neighbour_scatter(points: Floats, features: Floats, neighbours: int) -> Floats:
    """The mean of (f − g)(f − g)ᵀ over each point's features f and its neighbours' g."""
    from scipy.sparse import csr_array

    count, k = len(points), min(neighbours, len(points) - 1)
    nearest = np.empty((count, k), np.int64)
    for start in range(0, count, 512):
        squared = squared_distances(points[start : start + 512], points)
        np.fill_diagonal(squared[:, start:], np.inf)
        nearest[start : start + 512] = np.argpartition(squared, k - 1, axis=1)[:, :k]
    ones = np.ones(nearest.size, np.float32)
    links = csr_array((ones, (np.arange(count).repeat(k), nearest.ravel())), shape=(count, count))
    links += links.T
    centred = features - features.mean(axis=0)
    scatter: Floats = centred.T @ (links.sum(axis=1)[:, None] * centred - links @ centred) / nearest.size
    return scatter
