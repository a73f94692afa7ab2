"""How soon an experiment names the learned version, and how often it names one of two equal ones.

    python -m benchmarks.interleaving SET

A simulated shopper first teaches the lens with 800 searches. The equal versions are the learned one twice,
each with its own random noise on the distances. The verdict is asked for after every search.
"""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.labelled_set import ARGUMENT_HELP, load_set
from benchmarks.simulation import simulate
from likewise.learning.learners.registry import learn
from likewise.learning.metric.metric import Metric
from likewise.learning.ranking.interleaving import FIRST, SECOND, outcome, team_draft, winner
from likewise.learning.simulation import PAGE, LabelledSet, Shopper, ranking, unlearned_metric

Ranker = Callable[[int, np.random.Generator], list[int]]


def ranker(data: LabelledSet, metric: Metric, noise: float = 0) -> Ranker:
    """Ranks under the metric, with each of the nearest moved by about `noise` places."""
    vectors = metric.embed(data.points)
    nearest = [ranking(metric.distances(vector, vectors))[: 2 * PAGE + 1].copy() for vector in vectors]

    def rank(query: int, rng: np.random.Generator) -> list[int]:
        rows = nearest[query][nearest[query] != query]
        page: list[int] = rows[np.argsort(rng.normal(np.arange(len(rows)), noise))][:PAGE].tolist()
        return page

    return rank


def experiment(data: LabelledSet, first: Ranker, second: Ranker, searches: int, seed: int) -> tuple[int, int]:
    """Gives the winner, if any, and after how many searches."""
    rng, wins, losses = np.random.default_rng(seed), 0, 0
    for number, query in enumerate(rng.integers(len(data.points), size=searches).tolist(), 1):
        sides = dict(team_draft(first(query, rng), second(query, rng), PAGE, lambda: rng.random() < 0.5))
        side = outcome(sides[row] for row in Shopper().judge(data, query, np.array(list(sides)), rng).clicked)
        wins, losses = wins + (side == FIRST), losses + (side == SECOND)
        if named := winner(wins, losses):
            return named, number
    return 0, searches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", help=ARGUMENT_HELP)
    parser.add_argument("--runs", type=int, default=20)
    arguments = parser.parse_args()
    data, seeds = load_set(arguments.set), range(arguments.runs)
    learned = simulate(data, partial(learn, "auto"), 800, user=Shopper())[-1].outcome.metric
    rivals, noisy = (ranker(data, learned), ranker(data, unlearned_metric(data))), ranker(data, learned, 5)
    results = [experiment(data, *rivals, 10_000, seed) for seed in seeds]
    needed = [count for side, count in results if side == FIRST]
    print(
        f"{data.name}: the learned version wins {len(needed)} of {len(seeds)} runs, "
        f"{sum(count <= 1000 for count in needed)} within 1,000 searches; median {np.median(needed):.0f}"
    )
    named = sum(bool(experiment(data, noisy, noisy, 10_000, seed)[0]) for seed in seeds)
    print(f"equal versions: a winner in {named} of {len(seeds)} runs of 10,000 searches")


if __name__ == "__main__":
    main()
