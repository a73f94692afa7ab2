"""mAP of unseen queries after simulated marks on Teach's pages, and on random searches.

The peer is random searches of 20 marks each. Teach gets a third fewer marks, and random searches are also
run with that many. The lens adapts after each round.

    python -m benchmarks.suggestions PATH [PATH:COLUMN ...]
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.labelled_set import ARGUMENT_HELP, LabelledSet, load_set
from benchmarks.simulation import quality
from benchmarks.tables import print_header, print_row
from likewise.learning.constraints.pairs import Marks
from likewise.learning.evidence import Judgement
from likewise.learning.learners.registry import LEARNERS, learn
from likewise.learning.metric.metric import Metric
from likewise.learning.ranking.suggestions import Taught, suggest_queries, suggest_results
from likewise.learning.simulation import PAGE, Fit, User, ranking, unlearned_metric
from likewise.learning.types import Floats, Rows

Ask = Callable[[Metric, Floats, list[Judgement]], tuple[int, Rows]]
"""Gives the next query and the results to mark, from the metric in use, its vectors and the marks so far."""


def random_search(metric: Metric, vectors: Floats, judgements: list[Judgement]) -> tuple[int, Rows]:
    query = len(judgements) % len(vectors)  # The library is shuffled.
    results = ranking(metric.distances(vectors[query], vectors))
    return query, results[results != query][:PAGE]


def teach_page(metric: Metric, vectors: Floats, judgements: list[Judgement]) -> tuple[int, Rows]:
    said = [(j.query, row, 1) for j in judgements for row in j.relevant]
    said += [(j.query, row, -1) for j in judgements for row in j.irrelevant]
    table = np.array(said, np.int64).reshape(-1, 3)
    taught = Taught.by(Marks(table[:, :2], table[:, 2].astype(np.float64)))
    known = metric, np.arange(len(vectors)), vectors, taught
    query = next(suggest_queries(*known, skipped=[j.query for j in judgements][1 - len(vectors) :]))
    return query, suggest_results(*known, query)


def session(
    data: LabelledSet, fit: Fit, ask: Ask, marks: int, rounds: int, user: User, seed: int
) -> tuple[list[Judgement], float]:
    """Gives exactly `marks` marks, and returns them with the final mAP."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(data.points))
    data = replace(data, points=data.points[order], labels=data.labels[order])
    metric, recipe, judgements, given = unlearned_metric(data), "euclidean", list[Judgement](), 0
    for done in range(1, rounds + 1):
        vectors = metric.embed(data.points)
        while given < marks * done / rounds:
            query, page = ask(metric, vectors, judgements)
            judgement = user.judge(data, query, page[: marks - given], rng)
            if not isinstance(judgement, Judgement):
                raise SystemExit(f"{data.name} has too few images for {marks} marks.")
            judgements.append(judgement)
            given += len(judgement.relevant) + len(judgement.irrelevant)
        outcome = fit(data.evidence(judgements, recipe))
        metric, recipe = outcome.metric, outcome.recipe
    return judgements, quality(data, metric).mean_average_precision


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="+", metavar="PATH[:COLUMN]", help=ARGUMENT_HELP)
    parser.add_argument("--learner", choices=list(LEARNERS), default="auto")
    parser.add_argument("--searches", type=int, default=60, help="of the peer")
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--wrong", type=float, default=0, help="the fraction of marks that are flipped")
    parser.add_argument("--seeds", type=int, default=3, help="how many")
    arguments = parser.parse_args()
    fit, user, marks = partial(learn, arguments.learner), User(arguments.wrong), arguments.searches * PAGE
    fewer = marks * 2 // 3
    arms = (random_search, marks), (random_search, fewer), (teach_page, fewer)

    def report(name: str, scores: Floats) -> None:
        cells = (f"{arm.mean():.3f} ({arm.min():.3f}–{arm.max():.3f})" for arm in scores)
        print_row(name, *cells, f"{scores[2].mean() / scores[0].mean():.2f}×")

    print_header("set", f"random, {marks:,} marks", f"random, {fewer:,}", f"Teach, {fewer:,}", "Teach / peer")
    tables, seeds = [], range(arguments.seeds)
    for data in map(load_set, arguments.sets):
        runs = [[session(data, fit, *arm, arguments.rounds, user, seed)[1] for seed in seeds] for arm in arms]
        tables.append(np.array(runs, np.float32))
        report(data.name, tables[-1])
    report("mean", np.mean(tables, axis=0))


if __name__ == "__main__":
    main()
