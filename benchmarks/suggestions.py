"""mAP of unseen queries after simulated marks on Teach's pages, and on random searches.

The peer is random searches of 20 marks each. Teach gets a third fewer marks, and random searches are also
run with that many. The lens adapts after each round.

With --finds, it shows instead what share the marks give to that aspect after each of the first pages. Random
searches get as many marks, anywhere on their first 20 results.

    python -m benchmarks.suggestions PATH [PATH:COLUMN ...]
    python -m benchmarks.suggestions --objects --finds colour PATH:COLUMN
"""

import argparse
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.five_marks import Aspects
from benchmarks.labelled_set import ARGUMENT_HELP, LabelledSet, load_set
from benchmarks.simulation import quality
from benchmarks.tables import print_header, print_row
from likewise.features.descriptors.registry import ASPECTS, DEFAULT_DESCRIPTORS, OBJECTS_LENS
from likewise.learning.constraints.pairs import Marks
from likewise.learning.evidence import Judgement
from likewise.learning.learners.registry import LEARNERS, learn
from likewise.learning.metric.metric import Metric
from likewise.learning.ranking import suggestions
from likewise.learning.ranking.suggestions import (
    MARKS_FOR_THE_MIX,
    Doubt,
    Taught,
    suggest_queries,
    suggest_results,
)
from likewise.learning.simulation import PAGE, Fit, User, ranking, unlearned_metric
from likewise.learning.types import Floats, Rows

FIRST_PAGES = 1, 2, 3, 5

Ask = Callable[[Metric, Floats, Aspects, list[Judgement]], tuple[int, Rows]]
"""Gives the next query and the results to mark, from the metric, its vectors, the aspects and the marks."""


def random_search(
    metric: Metric, vectors: Floats, _: Aspects, judgements: list[Judgement]
) -> tuple[int, Rows]:
    query = len(judgements) % len(vectors)  # The library is shuffled.
    results = ranking(metric.distances(vectors[query], vectors))
    return query, results[results != query][:PAGE]


def teach_page(
    metric: Metric,
    vectors: Floats,
    aspects: Aspects,
    judgements: list[Judgement],
    *,
    settles_mix: bool = True,
) -> tuple[int, Rows]:
    ids, taught = np.arange(len(vectors)), Taught.by(marks_of(judgements))
    known = metric, ids, vectors, taught
    query = next(suggest_queries(*known, skipped=[j.query for j in judgements][1 - len(vectors) :]))
    disputed = None
    if settles_mix and len(aspects.weighted) > 1:
        doubt = doubt_after(judgements, aspects)
        disputed = doubt.disputed(ids, aspects.points, taught, query, suggestions.PAGE)
    return query, suggest_results(*known, query, disputed=disputed)


def marks_of(judgements: list[Judgement], newest: int | None = None) -> Marks:
    said = [
        (j.query, row, sign)
        for j in reversed(judgements)
        for sign, rows in ((1, j.relevant), (-1, j.irrelevant))
        for row in rows
    ]
    table = np.array(said[:newest], np.int64).reshape(-1, 3)
    return Marks(table[:, :2], table[:, 2].astype(np.float64))


def doubt_after(judgements: list[Judgement], aspects: Aspects) -> Doubt:
    marks = marks_of(judgements, MARKS_FOR_THE_MIX)
    return Doubt.after(marks, aspects.weighted, np.arange(len(aspects.points)), aspects.points)


def shuffled(data: LabelledSet, rng: np.random.Generator) -> LabelledSet:
    order = rng.permutation(len(data.points))
    return replace(data, points=data.points[order], labels=data.labels[order])


def shares_found(data: LabelledSet, metric: Metric, ask: Ask, aspect: str, seed: int) -> list[float]:
    """Gives the aspect's expected share after each of the `FIRST_PAGES`. The lens does not adapt."""
    data = shuffled(data, rng := np.random.default_rng(seed))
    vectors, aspects, judgements = metric.embed(data.points), Aspects.of(data), list[Judgement]()
    for _ in range(max(FIRST_PAGES)):
        judgement = User(marks=suggestions.PAGE).judge(data, *ask(metric, vectors, aspects, judgements), rng)
        if not isinstance(judgement, Judgement):
            raise SystemExit(f"{data.name} has too few images for {max(FIRST_PAGES)} pages.")
        judgements.append(judgement)
    place = list(aspects.blocks.sizes).index(aspect)
    return [float(doubt_after(judgements[:pages], aspects).mixes.mean[place]) for pages in FIRST_PAGES]


def report_shares(sets: Iterable[LabelledSet], aspect: str, seeds: int) -> None:
    arms: dict[str, Ask] = {
        "random searches": random_search,
        "Teach, groups only": partial(teach_page, settles_mix=False),
        "Teach": teach_page,
    }
    print_header("set", "pages", *(f"{pages * suggestions.PAGE} marks" for pages in FIRST_PAGES))
    for data in sets:
        if aspect not in Aspects.of(data).blocks.sizes:
            raise SystemExit(f"The default lens does not see {aspect}. Add --objects.")
        metric = unlearned_metric(data)
        for name, ask in arms.items():
            shares = np.mean([shares_found(data, metric, ask, aspect, seed) for seed in range(seeds)], axis=0)
            print_row(data.name, name, *(f"{share:.2f}" for share in shares))


def session(
    data: LabelledSet, fit: Fit, ask: Ask, marks: int, rounds: int, user: User, seed: int
) -> tuple[list[Judgement], float]:
    """Gives exactly `marks` marks, and returns them with the final mAP."""
    data = shuffled(data, rng := np.random.default_rng(seed))
    aspects = Aspects.of(data)
    metric, judgements, given = unlearned_metric(data), list[Judgement](), 0
    for done in range(1, rounds + 1):
        vectors = metric.embed(data.points)
        while given < marks * done / rounds:
            query, page = ask(metric, vectors, aspects, judgements)
            judgement = user.judge(data, query, page[: marks - given], rng)
            if not isinstance(judgement, Judgement):
                raise SystemExit(f"{data.name} has too few images for {marks} marks.")
            judgements.append(judgement)
            given += len(judgement.relevant) + len(judgement.irrelevant)
        metric = fit(data.evidence(judgements)).metric
    return judgements, quality(data, metric).mean_average_precision


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="+", metavar="PATH[:COLUMN]", help=ARGUMENT_HELP)
    parser.add_argument("--learner", choices=list(LEARNERS), default="auto")
    parser.add_argument("--searches", type=int, default=60, help="of the peer")
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--wrong", type=float, default=0, help="the fraction of marks that are flipped")
    parser.add_argument("--seeds", type=int, default=3, help="how many")
    parser.add_argument("--objects", action="store_true", help="use the objects lens")
    parser.add_argument("--finds", choices=list(ASPECTS), help="the aspect that the labels go by")
    arguments = parser.parse_args()
    descriptors = OBJECTS_LENS if arguments.objects else DEFAULT_DESCRIPTORS
    sets = (load_set(one, descriptors) for one in arguments.sets)
    if arguments.finds:
        report_shares(sets, arguments.finds, arguments.seeds)
        return
    fit, user, marks = partial(learn, arguments.learner), User(arguments.wrong), arguments.searches * PAGE
    fewer = marks * 2 // 3
    arms: list[tuple[Ask, int]] = [(random_search, marks), (random_search, fewer), (teach_page, fewer)]

    def report(name: str, scores: Floats) -> None:
        cells = (f"{arm.mean():.3f} ({arm.min():.3f}–{arm.max():.3f})" for arm in scores)
        print_row(name, *cells, f"{scores[2].mean() / scores[0].mean():.2f}×")

    print_header("set", f"random, {marks:,} marks", f"random, {fewer:,}", f"Teach, {fewer:,}", "Teach / peer")
    tables, seeds = [], range(arguments.seeds)
    for data in sets:
        runs = [[session(data, fit, *arm, arguments.rounds, user, seed)[1] for seed in seeds] for arm in arms]
        tables.append(np.array(runs, np.float32))
        report(data.name, tables[-1])
    report("mean", np.mean(tables, axis=0))


if __name__ == "__main__":
    main()
