"""mAP of unseen queries after the same number of simulated marks, on suggested searches and on random ones.

Random searches are the peer. The lens adapts after each round.

    python -m benchmarks.suggestions PATH [PATH:COLUMN ...]
"""

import argparse
from functools import partial
from statistics import fmean

import numpy as np

from benchmarks.labelled_set import ARGUMENT_HELP, LabelledSet, load_set
from benchmarks.tables import print_header, print_row
from likewise.learning.evidence import Evidence
from likewise.learning.learners.registry import LEARNERS, learn
from likewise.learning.metric.metric import Metric
from likewise.learning.ranking.suggestions import suggest
from likewise.learning.simulation import ChooseQueries, random_queries, simulate


def suggested_queries(metric: Metric, evidence: Evidence, count: int, rng: np.random.Generator) -> list[int]:
    marked = [row for j in evidence.judgements for row in (j.query, *j.relevant, *j.irrelevant)]
    times_judged = np.bincount(np.array(marked, np.int64), minlength=len(evidence.points))
    # `suggest` takes no seed. Without another order of the library, all seeds would be one run.
    order = rng.permutation(len(evidence.points))
    chosen = suggest(metric, metric.embed(evidence.points[order]), times_judged[order], count)
    return [int(row) for row in order[chosen]]


def final_scores(data: LabelledSet, choose: ChooseQueries, arguments: argparse.Namespace) -> list[float]:
    fit = partial(learn, arguments.learner)
    run = partial(simulate, data, fit, arguments.searches, rounds=arguments.rounds)
    last_rounds = (run(choose_queries=choose, seed=seed)[-1] for seed in range(arguments.seeds))
    return [last.quality.mean_average_precision for last in last_rounds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="+", metavar="PATH[:COLUMN]", help=ARGUMENT_HELP)
    parser.add_argument("--learner", choices=list(LEARNERS), default="auto")
    parser.add_argument("--searches", type=int, default=60)
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--seeds", type=int, default=3, help="how many")
    arguments = parser.parse_args()
    print_header("set", "random (range)", "suggested (range)", "ratio")
    for data in map(load_set, arguments.sets):
        peer, ours = (final_scores(data, choose, arguments) for choose in (random_queries, suggested_queries))
        cells = (f"{fmean(scores):.3f} ({min(scores):.3f}–{max(scores):.3f})" for scores in (peer, ours))
        print_row(data.name, *cells, f"{fmean(ours) / fmean(peer):.2f}×")


if __name__ == "__main__":
    main()
