"""RMA against its equations in dense numpy: `python -m benchmarks.rma_speed FOLDER...`."""

import argparse
import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import pdist
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from benchmarks.descriptions import pictures_in_class_folders, raw_vectors
from likewise.app.evaluation.run import projected
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS
from likewise.learning.constraints.pairs import Pairs
from likewise.learning.learners.registry import learn
from likewise.learning.learners.rma import WITNESSES, RmaParameters, fit_rma
from likewise.learning.metric.metric import Metric
from likewise.learning.metric.rma import LOWEST_EXPONENT, SHORTEST
from likewise.learning.types import Floats, Rows

NEIGHBOURS = 20
SETTINGS = RmaParameters(stop_ratio=0)  # so that both sides run every iteration


def described(folders: Sequence[Path], count: int, rng: np.random.Generator) -> tuple[Floats, Rows]:
    """`count` points as a default lens has them, and their classes. Mixtures make up for too few pictures."""
    sets = [pictures_in_class_folders(folder) for folder in folders]
    if not all(sets):
        raise SystemExit(f"{folders[sets.index([])]} holds no class folders with images.")
    raw = {name: np.vstack([raw_vectors(paths, name) for paths in sets]) for name in DEFAULT_DESCRIPTORS}
    labels = np.array([str(path.parent) for paths in sets for path in paths])
    everything = np.ones(len(labels), np.bool_)
    evidence = projected("", raw, labels, everything, everything).evidence()
    points = learn("euclidean", evidence).metric.embed(evidence.points)
    classes = np.unique(labels, return_inverse=True)[1]
    first = rng.integers(len(points), size=max(count - len(points), 0))
    second = np.array([rng.choice(np.flatnonzero(classes == classes[row])) for row in first], np.int64)
    fraction = rng.uniform(0.2, 0.8, (len(first), 1)).astype(np.float32)
    points = np.vstack([points, fraction * points[first] + (1 - fraction) * points[second]])
    kept = rng.permutation(len(points))[:count]
    return points[kept], np.hstack([classes, classes[first]])[kept]


def labelled_pairs(
    points: Floats, classes: Rows, count: int, anchors: int, rng: np.random.Generator
) -> Pairs:
    """Random pairs among the first `anchors` points, three similar to one dissimilar as in a lens."""
    ends = np.unique(np.sort(rng.integers(min(anchors, len(points)), size=(200 * count, 2))), axis=0)
    ends = rng.permutation(ends)
    ends = ends[points[ends[:, 0], 0] != points[ends[:, 1], 0]]
    pairs = Pairs(ends, (classes[ends[:, 0]] == classes[ends[:, 1]]).astype(np.float64))
    similar = pairs[pairs.similarity == 1].sample(count * 3 // 4, rng)
    return similar + pairs[pairs.similarity == 0].sample(count - len(similar), rng)


def dense(points: Floats, pairs: Pairs, precision: type[np.floating[Any]]) -> NDArray[Any]:
    """The peer: three matrix products an iteration, and points × pairs matrices updated in place."""
    x = (points - points.mean(axis=0)).astype(precision)
    scale = float(pdist(x[np.linspace(0, len(x) - 1, min(len(x), WITNESSES)).astype(int)]).mean())
    similar = pairs.similarity > 0.5
    sign = np.where(similar, 1, -1).astype(precision)
    for iteration in range(SETTINGS.max_iterations):
        annealing = SETTINGS.decay**iteration
        first, second = x[pairs.ends[:, 0]], x[pairs.ends[:, 1]]
        lengths = np.linalg.norm(first - second, axis=1)
        push = SETTINGS.alpha * scale / np.maximum(lengths / scale, SHORTEST) ** 3
        steps = SETTINGS.learning_rate * annealing * np.where(similar, lengths, np.minimum(push, lengths))
        to_first, to_second = _squared_distances(x, first), _squared_distances(x, second)
        weights = np.minimum(to_first, to_second)
        weights *= -0.5 / ((SETTINGS.sigma * scale) ** 2 * annealing)
        np.exp(np.clip(weights, LOWEST_EXPONENT, 0, out=weights), out=weights)  # no slow subnormal numbers
        reach = np.add(to_first, to_second, out=to_first)
        reach *= 0.5
        reach -= lengths**2 / 4
        np.sqrt(np.maximum(reach, np.maximum(lengths / 2, SHORTEST * scale) ** 2, out=reach), out=reach)
        weights *= steps
        weights /= reach
        change = weights @ (sign[:, None] * (first + second) / 2) - (weights @ sign)[:, None] * x
        x = x + change / np.maximum(weights.sum(axis=1, keepdims=True) / SETTINGS.max_weight, 1)
    moved: NDArray[Any] = x + points.mean(axis=0)
    return moved


def _squared_distances(points: NDArray[Any], others: NDArray[Any]) -> NDArray[Any]:
    squared: NDArray[Any] = points @ (-2 * others.T)
    squared += np.square(points).sum(axis=1, keepdims=True)
    squared += np.square(others).sum(axis=1)
    return squared


def ours(points: Floats, pairs: Pairs) -> Floats:
    fit = fit_rma(points, pairs, SETTINGS)
    assert fit
    return Metric((fit.replay,)).embed(points)


def compare(points: Floats, pairs: Pairs, clock: Callable[[], float], repeats: int) -> None:
    """The contenders take turns, so that a busy spell of the machine slows them alike."""
    peers = {f"dense {kind.__name__}": partial(dense, precision=kind) for kind in (np.float32, np.float64)}
    contenders: dict[str, Callable[[Floats, Pairs], NDArray[Any]]] = {"ours": ours, **peers}
    seconds, moved = dict.fromkeys(contenders, np.inf), {}
    for _ in range(repeats):
        for name, run in contenders.items():
            started = clock()
            moved[name] = run(points, pairs)
            seconds[name] = min(seconds[name], clock() - started)
    print(f"  ours: {seconds['ours']:.2f} s")
    for name in peers:
        print(
            f"  {name}: {seconds[name]:.2f} s, {seconds[name] / seconds['ours']:.1f} times ours; "
            f"{overlap(moved['ours'], moved[name]):.3%} of the {NEIGHBOURS} nearest neighbours are the same"
        )
    print(f"  rounding alone: the two dense results share {overlap(*(moved[name] for name in peers)):.3%}")


def overlap(one: NDArray[Any], other: NDArray[Any]) -> float:
    """The mean fraction of a point's nearest neighbours that both have."""
    search = NearestNeighbors(n_neighbors=NEIGHBOURS)
    a, b = (search.fit(x.astype(np.float64)).kneighbors(return_distance=False) for x in (one, other))
    return float((a[:, :, None] == b[:, None, :]).any(axis=2).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="folders of class folders")
    parser.add_argument("--points", type=int, default=10_000)
    parser.add_argument("--pairs", type=int, default=3000)
    limit = RmaParameters().max_anchors
    parser.add_argument("--anchors", type=int, default=limit, help="most points in pairs; a lens's limit")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--threads", type=int, default=1, help="of BLAS; more than 1 takes wall time")
    given, rng = parser.parse_args(), np.random.default_rng(0)
    if min(given.points, given.anchors) <= NEIGHBOURS or min(given.pairs, given.repeats, given.threads) < 1:
        parser.error(f"It takes over {NEIGHBOURS} points and anchors, a pair, a repeat and a thread.")
    points, classes = described(given.folders, given.points, rng)
    pairs = labelled_pairs(points, classes, given.pairs, given.anchors, rng)
    print(f"{len(points):,} points in {points.shape[1]} dimensions, {SETTINGS.max_iterations} iterations")
    print(f"{pairs.summary()} among {len(np.unique(pairs.ends)):,} points")
    started = time.process_time()
    import_module("likewise.learning.metric.rma_loop")
    print(f"Loading numba, once in a process and not counted below: {time.process_time() - started:.2f} s")
    clock, kind = (time.process_time, "CPU") if given.threads == 1 else (time.perf_counter, "Wall")
    print(f"{kind} time with --threads {given.threads}, least of {given.repeats}:")
    with threadpool_limits(given.threads):
        compare(points, pairs, clock, given.repeats)


if __name__ == "__main__":
    main()
