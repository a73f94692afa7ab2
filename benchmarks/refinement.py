"""The share of an unseen query's class found in four pages of 20, when simulated marks refine each page.

The peer is Rocchio's formula.

    python -m benchmarks.refinement PATH [PATH:COLUMN ...]
"""

import argparse
from collections.abc import Callable
from functools import partial
from statistics import fmean

import numpy as np

from benchmarks.labelled_set import ARGUMENT_HELP, LabelledSet, load_set
from benchmarks.simulation import simulate
from likewise.learning.learners.registry import LEARNERS, learn
from likewise.learning.metric.metric import Metric
from likewise.learning.ranking.refinement import refine
from likewise.learning.simulation import PAGE, ranking, unlearned_metric
from likewise.learning.types import Floats

PAGES = 4
BACKGROUND = 256
ROCCHIO_PULL = 0.75
ROCCHIO_PUSH = 2.0  # about the best on Corel-1k and Flowers-17, and far above the textbook value

Distances = Callable[[Floats], Floats]
Refine = Callable[[Metric, Floats, Floats, Floats, Floats], Distances]


def unmarked(metric: Metric, examples: Floats, *_: Floats) -> Distances:
    return partial(metric.distances, examples[0])


def rocchio(metric: Metric, examples: Floats, relevant: Floats, irrelevant: Floats, _: Floats) -> Distances:
    """With coefficients that add up to one, because the origin of an embedding means nothing."""
    target = examples[0]
    if len(relevant):
        target = target + ROCCHIO_PULL * (relevant.mean(axis=0) - target)
    if len(irrelevant):
        target = target + ROCCHIO_PUSH * (target - irrelevant.mean(axis=0))
    return partial(metric.distances, target)


def share_found(data: LabelledSet, metric: Metric, method: Refine, wrong: float = 0.0) -> float:
    rng, vectors, shares = np.random.default_rng(0), metric.embed(data.points), []
    for query, label in zip(metric.embed(data.queries), data.query_labels, strict=True):
        in_class = data.labels == label
        liked = in_class != (rng.random(len(vectors)) < wrong)
        background = vectors[rng.permutation(len(vectors))[:BACKGROUND]]
        seen = ranking(metric.distances(query, vectors))[:PAGE]
        for _ in range(PAGES - 1):
            relevant, irrelevant = vectors[seen[liked[seen]]], vectors[seen[~liked[seen]]]
            results = ranking(method(metric, query[None], relevant, irrelevant, background)(vectors))
            seen = np.concatenate([seen, results[~np.isin(results, seen)][:PAGE]])
        shares.append(in_class[seen].sum() / in_class.sum())
    return fmean(shares)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="+", metavar="PATH[:COLUMN]", help=ARGUMENT_HELP)
    parser.add_argument("--wrong", type=float, default=0.0, help="the share of marks that are flipped")
    parser.add_argument("--learner", choices=list(LEARNERS), help="adapt to 100 simulated searches first")
    arguments = parser.parse_args()
    print("| set | unmarked | Rocchio | likewise | ratio to Rocchio |\n| --- | --- | --- | --- | --- |")
    for data in map(load_set, arguments.sets):
        if arguments.learner:
            metric = simulate(data, partial(learn, arguments.learner), 100)[-1].outcome.metric
        else:
            metric = unlearned_metric(data)
        methods: list[Refine] = [unmarked, rocchio, refine]
        plain, peer, ours = (share_found(data, metric, method, arguments.wrong) for method in methods)
        print(f"| {data.name} | {plain:.3f} | {peer:.3f} | {ours:.3f} | {ours / peer:.2f}× |", flush=True)


if __name__ == "__main__":
    main()
