"""The eight algorithms of section 3.1, and variants of RMA that lie closer to the paper's letter."""

import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from benchmarks.reproduction.rma_constraints import Constraints, PairPool
from benchmarks.reproduction.rma_scores import weighted_rand_index
from benchmarks.reproduction.rma_sets import ClusteringSet
from likewise.learning.constraints.pairs import Pairs
from likewise.learning.estimators.kmeans import constrained_kmeans
from likewise.learning.learners.rma import RmaParameters, fit_rma
from likewise.learning.learners.xing import XingParameters, fit_xing
from likewise.learning.types import Doubles, Floats, InvalidParameter

# Metric m gives the paper's algorithms 2m + 1 (k-means) and 2m + 2 (constrained k-means).
METRICS = (
    ("Euclidean", None),
    ("Xing diagonal", XingParameters(form="diagonal", tolerance=1e-6, shrinkage=0)),
    ("Xing full", XingParameters(form="full", tolerance=1e-6, shrinkage=0)),
    ("RMA", RmaParameters()),
)
NO_PAIRS = Pairs.all_graded(np.empty((0, 2), np.int64), 1)
VARIANTS = (
    ("ours", RmaParameters()),
    ("100 iterations", RmaParameters(max_iterations=100)),
    ("full Gaussian", RmaParameters(neighbourhood="full")),
    ("plain sum", RmaParameters(max_weight=None)),
    ("plain sum, η 0.01", RmaParameters(max_weight=None, learning_rate=0.01)),
)


@dataclass(frozen=True, eq=False)
class Clusterings:
    """A row for each constraint set: mean `scores` of 8 algorithms, CPU `seconds` of 4 metrics, |S| + |D|."""

    data: ClusteringSet
    scores: Doubles
    seconds: Doubles
    pairs: Doubles


def constraint_sets(data: ClusteringSet, count: int) -> Iterator[tuple[Constraints, int]]:
    """Each with a seed for its k-means starts. A larger count extends a smaller one's sets."""
    pool, rng = PairPool.of(data.labels), np.random.default_rng(zlib.crc32(data.name.encode()))
    for _ in range(count):
        yield pool.draw(data.similar, data.dissimilar, rng), int(rng.integers(2**32))


def adapted(points: Floats, pairs: Pairs, parameters: XingParameters | RmaParameters | None) -> Floats:
    """The points under the learned metric, or as they were if nothing could be learned."""
    if isinstance(parameters, XingParameters):
        linear = fit_xing(points, pairs, parameters)
        return points if linear is None else linear.apply(points)
    if parameters is None or (fit := fit_rma(points, pairs, parameters)) is None:
        return points
    # The fit has moved the anchors already; replaying them too would count their cost twice.
    others = np.setdiff1d(np.arange(len(points)), fit.anchors)
    moved = np.empty_like(points)
    moved[fit.anchors], moved[others] = fit.positions, fit.replay.apply(points[others])
    return moved


def mean_rand_index(data: ClusteringSet, points: Floats, pairs: Pairs, starts: int, seed: int) -> float:
    clusters, rng = int(data.labels.max()) + 1, np.random.default_rng(seed)
    runs = (constrained_kmeans(points, clusters, pairs, rng) for _ in range(starts))
    return float(np.mean([weighted_rand_index(data.labels, found) for found in runs]))


def eight_algorithms(data: ClusteringSet, sets: int, starts: int) -> Clusterings:
    scores, seconds, pairs = [], [], []
    for constraints, seed in tqdm(constraint_sets(data, sets), data.name, sets, leave=False, disable=None):
        pairs.append(len(constraints.closed))
        for _, parameters in METRICS:
            started = time.process_time()
            points = adapted(data.points, constraints.closed, parameters)
            seconds.append(time.process_time() - started)
            for enforced in NO_PAIRS, constraints.stated:  # Constrained k-means infers the rest itself.
                scores.append(mean_rand_index(data, points, enforced, starts, seed))
    return Clusterings(data, np.reshape(scores, (sets, -1)), np.reshape(seconds, (sets, -1)), np.array(pairs))


def variant_scores(data: ClusteringSet, sets: int, starts: int) -> dict[str, list[float | None]]:
    """Algorithm 7 under each of `VARIANTS`, for each constraint set. None where the points diverged."""
    scores: dict[str, list[float | None]] = {name: [] for name, _ in VARIANTS}
    title = f"{data.name}, variants"
    for constraints, seed in tqdm(constraint_sets(data, sets), title, sets, leave=False, disable=None):
        for name, parameters in VARIANTS:
            try:
                points = adapted(data.points, constraints.closed, parameters)
            except InvalidParameter:
                scores[name].append(None)
            else:
                scores[name].append(mean_rand_index(data, points, NO_PAIRS, starts, seed))
    return scores
