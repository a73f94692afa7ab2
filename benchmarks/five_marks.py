"""Precision of an unseen query's next page, after five simulated marks on its first page of 20.

The marks fall at random places, on the first five, or on up to five right results. They refine the search
under the lens alone, or find the mix as well, as the service does. The last column sets their gain against
that of naming the aspect.

    python -m benchmarks.five_marks --objects PATH:COLUMN=ASPECT [PATH=ASPECT ...]
"""

import argparse
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from benchmarks.labelled_set import ARGUMENT_HELP, LabelledSet, load_set
from benchmarks.refinement import BACKGROUND
from benchmarks.simulation import simulate
from benchmarks.tables import print_header, print_row
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS, OBJECTS_LENS, aspects_among
from likewise.learning.evidence import Block
from likewise.learning.learners.registry import learn
from likewise.learning.metric.aspects import AspectBlocks
from likewise.learning.metric.linear import UnitBlocks
from likewise.learning.metric.metric import Metric
from likewise.learning.ranking.marked_mix import Marked, mix_of_marks
from likewise.learning.ranking.refinement import refine
from likewise.learning.simulation import PAGE, ranking, unlearned_metric
from likewise.learning.types import Doubles, Floats, Rows

MARKS = 5
PLACES = "at random", "first five", "right ones"


@dataclass(frozen=True, eq=False)
class Aspects:
    """A set as the index of its aspects holds it."""

    blocks: AspectBlocks
    weighted: list[Block]
    points: Floats
    queries: Floats

    @classmethod
    def of(cls, data: LabelledSet) -> Self:
        by_name = {block.name: block for block in data.blocks}
        columns = AspectBlocks({name: block.size for name, block in by_name.items()}).columns
        best = {aspect: by_name[name] for aspect, name in aspects_among(by_name).items()}

        def embed(points: Floats) -> Floats:
            parts = [UnitBlocks([one.size]).apply(points[:, columns[one.name]]) for one in best.values()]
            return np.hstack([points[:, :0], *parts])

        blocks = AspectBlocks({aspect: block.size for aspect, block in best.items()})
        return cls(blocks, list(best.values()), embed(data.points), embed(data.queries))


def next_pages(data: LabelledSet, metric: Metric, aspect: str, searches: int, places: str) -> Doubles:
    """Gives the mean precision without marks, with the aspect named, refined, and refined with the mix."""
    rng, aspects, scores = np.random.default_rng(0), Aspects.of(data), []
    points, queries, named = (
        metric.embed(data.points),
        metric.embed(data.queries),
        aspects.blocks.metric({aspect: 1}),
    )
    background = rng.permutation(len(points))[:BACKGROUND]

    def in_both_spaces(rows: Rows) -> tuple[Floats, Floats]:
        return points[rows], aspects.points[rows]

    for query in np.resize(rng.permutation(len(queries)), searches):
        plain, is_right = metric.distances(queries[query], points), data.labels == data.query_labels[query]
        page = ranking(plain)[:PAGE]
        open_to_marks = page[is_right[page]] if places == "right ones" else page
        marked = (page if places == "first five" else rng.permutation(open_to_marks))[:MARKS]
        rows = marked[is_right[marked]], marked[~is_right[marked]], background
        in_lens = Marked(queries[query, None], *(points[some] for some in rows))
        in_aspects = Marked(aspects.queries[query, None], *(aspects.points[some] for some in rows))
        mixed = refined = refine(metric, *in_lens)(points)
        unmarked = partial(in_both_spaces, np.setdiff1d(page, marked))
        if len(marked) and (found := mix_of_marks(metric, in_lens, aspects.blocks, in_aspects, unmarked)):
            mixed = found.blend(
                refined, refine(aspects.blocks.metric(found.mix), *in_aspects)(aspects.points)
            )
        orders = map(
            ranking, (plain, named.distances(aspects.queries[query], aspects.points), refined, mixed)
        )
        scores.append([is_right[order[~np.isin(order, page)][:PAGE]].mean() for order in orders])
    means: Doubles = np.mean(scores, axis=0)
    return means


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tasks", nargs="+", metavar="PATH[:COLUMN]=ASPECT", help=ARGUMENT_HELP)
    parser.add_argument("--objects", action="store_true", help="use the objects lens")
    parser.add_argument("--searches", type=int, default=500, help="how many are scored")
    parser.add_argument("--taught", type=int, default=0, help="adapt to so many simulated searches first")
    arguments = parser.parse_args()
    descriptors = OBJECTS_LENS if arguments.objects else DEFAULT_DESCRIPTORS
    tasks, own = [task.rpartition("=") for task in arguments.tasks], aspects_among(descriptors)
    if any(not folder or aspect not in own for folder, _, aspect in tasks):
        parser.error(f"End each task with = and one of the lens's aspects: {', '.join(own)}.")
    print_header(
        "set", "aspect", "marks", "no marks", "aspect named", "refined", "with the mix", "of naming's gain"
    )
    for folder, _, aspect in tasks:
        data = load_set(folder, descriptors)
        if arguments.taught:
            metric = simulate(data, partial(learn, "auto"), arguments.taught)[-1].outcome.metric
        else:
            metric = unlearned_metric(data)
        for places in PLACES:
            scores = plain, named, _, mixed = next_pages(data, metric, aspect, arguments.searches, places)
            part = f"{(mixed - plain) / (named - plain):.0%}" if named > plain + 0.05 else "–"
            print_row(data.name, aspect, places, *(f"{score:.3f}" for score in scores), part)


if __name__ == "__main__":
    main()
