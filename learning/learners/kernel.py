"""The `kernel` learner: directions along which groups and neighbours stay together, and the rest spreads."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from likewise.learning.constraints.groups import GroupingMethod, find_groups, within_group_deviations
from likewise.learning.constraints.pairs import Marks, similar_links
from likewise.learning.learners.base import Outcome, Task
from likewise.learning.metric.kernel import KernelMap, Part, similarities
from likewise.learning.types import Between, Doubles, Floats, Parameters, Rows, squared_distances

_MOST_IN_GRAPH = 4000
_MOST_GROUPED = 8000
_JITTER = 1e-4
_PAIR_WEIGHT = 0.6
_MUTUAL_WEIGHT = 3.0  # Images that are each other's neighbours are more often of one kind.
_EMPHASIS = 0.2  # on the smoothest directions
RIDGE = 0.05
NOTHING_GROUPED = "The feedback does not yet say of any different images that they belong together."


class KernelSpaceParameters(Parameters):
    landmarks: Annotated[int, Between(2, 4000)] = 1000
    gamma: Annotated[float, Between(0.01, 100)] = 0.8  # times 1 / the mean squared distance
    neighbours: Annotated[int, Between(1, 50)] = 5
    smoothness: Annotated[float, Between(0, 100)] = 0.05  # how much an image's neighbours count beside marks
    dimensions: Annotated[int, Between(1, 200)] = 20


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
    within: Floats  # the scatter within groups, and between the ends of similar pairs
    roughness: Floats  # the scatter between neighbours, times `smoothness`

    def penalty(self, ridge: float) -> Floats:
        """`roughness` plus `ridge` times the features' mean variance."""
        floor = ridge * max(float(self.library.var(axis=0).mean()), 1e-6)
        return self.roughness + floor * np.eye(len(self.roughness), dtype=np.float32)

    def stage(self, directions: Floats, offset: Floats, carried: float, *parts: Part) -> KernelMap:
        """Without `parts`, all the directions form one of length 1."""
        pieces = list(parts) or [Part(columns=len(offset), length=1.0, sharpness=1.0)]
        return KernelMap(self.landmarks, self.gamma, self.whitening @ directions, offset, pieces, carried)


def learn_kernel(task: Task, parameters: KernelParameters) -> Outcome:
    evidence, rng = task.evidence, task.rng
    groups = find_groups(evidence, parameters.grouping)
    rows, links = evidence.library_rows, similar_links(evidence, rng)
    space = kernel_space(task.points(), rows, groups, links, parameters, rng) if len(links.ends) else None
    if space is None:
        return task.unlearned(NOTHING_GROUPED)
    task.progress(0.5)
    directions, offset = smooth_directions(space, space.within, parameters.dimensions, parameters.ridge)
    stage = space.stage(directions, offset, carried=0.0)
    note = f"A kernel map was fitted to {len(links.ends):,} similar pairs."
    return task.learned("kernel", note, stage)


def kernel_space(
    points: Floats,
    library_rows: Rows,
    groups: Rows,
    links: Marks,
    parameters: KernelSpaceParameters,
    rng: np.random.Generator,
) -> KernelSpace | None:
    """Build the features. None unless the library's points differ."""
    from scipy.linalg import solve_triangular

    grouped_rows = np.flatnonzero(np.bincount(groups)[groups] > 1)
    sample = points[rng.permutation(library_rows)[:_MOST_IN_GRAPH]]
    if len(sample) < 3 or (spread := float(sample.var(axis=0).sum())) < 1e-9:
        return None
    grouped_rows = np.sort(rng.permutation(grouped_rows)[:_MOST_GROUPED])
    landmarks, gamma = sample[: parameters.landmarks], parameters.gamma / (2 * spread)
    precise = landmarks.astype(np.float64)
    identity = np.eye(len(landmarks))
    factor = np.linalg.cholesky(similarities(precise, precise, gamma) + _JITTER * identity)
    whitening = np.ascontiguousarray(solve_triangular(factor, identity, lower=True).T, np.float32)
    library, grouped = (similarities(p, landmarks, gamma) @ whitening for p in (sample, points[grouped_rows]))
    roughness = parameters.smoothness * _neighbour_scatter(sample, library, parameters.neighbours)
    deviations = within_group_deviations(grouped, groups[grouped_rows])
    within = deviations.T @ deviations / max(len(deviations), 1)
    # Pairs need no groups, which clicks and sparse marks do not give.
    if len(links.ends):
        linked, ends = np.unique(links.ends, return_inverse=True)
        features = similarities(points[linked], landmarks, gamma) @ whitening
        within += _PAIR_WEIGHT * _scatter(features, ends.reshape(-1, 2), links.weight)
    return KernelSpace(landmarks, gamma, whitening, library, grouped_rows, grouped, within, roughness)


def smooth_directions(
    space: KernelSpace, within: Floats, dimensions: int, ridge: float
) -> tuple[Floats, Floats]:
    """The leading solutions of total scatter v = λ (`within` + penalty) v, and their mean."""
    from scipy.linalg import eigh

    mean = space.library.mean(axis=0)
    centred = space.library - mean
    size = len(mean)
    # In a small library the later directions tell single images apart, and would drown the first.
    kept = max(1, min(dimensions, size - 1, len(centred) // 8 + 1))
    total = centred.T @ centred / len(centred)
    ratios, directions = eigh(total, within + space.penalty(ridge), subset_by_index=[size - kept, size - 1])
    directions *= (np.maximum(ratios, 0) / max(ratios[-1], 1e-12)) ** _EMPHASIS
    return directions, mean @ directions


def _neighbour_scatter(points: Floats, features: Floats, neighbours: int) -> Floats:
    """The mean of (f − g)(f − g)ᵀ over each point's features f and its neighbours' g."""
    count, k = len(points), min(neighbours, len(points) - 1)
    nearest = np.empty((count, k), np.int64)
    for start in range(0, count, 512):
        squared = squared_distances(points[start : start + 512], points)
        np.fill_diagonal(squared[:, start:], np.inf)
        nearest[start : start + 512] = np.argpartition(squared, k - 1, axis=1)[:, :k]
    ends = np.column_stack([np.arange(count).repeat(k), nearest.ravel()])
    is_mutual = (nearest[ends[:, 1]] == ends[:, :1]).any(axis=1)
    return _scatter(features, ends, np.where(is_mutual, _MUTUAL_WEIGHT, 1.0))


def _scatter(features: Floats, ends: Rows, weights: Doubles) -> Floats:
    """Computes the weighted mean of (f − g)(f − g)ᵀ over the features at the ends of pairs."""
    from scipy.sparse import csr_array

    links = csr_array(
        ((weights / weights.sum()).astype(np.float32), tuple(ends.T)), shape=(len(features),) * 2
    )
    links += links.T
    centred = features - features.mean(axis=0)
    scatter: Floats = centred.T @ (links.sum(axis=1)[:, None] * centred - links @ centred)
    return scatter
