"""How often a lens orders pictures as real people did, before and after it learns from other pictures.

A folder has pictures/ and one of these tables:

    ratings.csv   a, b, similarity         how alike people rated two pictures
    choices.csv   anchor, closer, farther  which of two they found more like a third

Every fourth picture stays outside the library, and gets no feedback. The score is the share of pairs of
library pictures that a search by such a picture orders as people did. Guessing scores 0.5.

Feedback is made from the answers about the library. With ratings, three of a search's first 20 results are
marked: right if people put them in the query's most similar tenth, and else wrong. With choices, a search
shows the two pictures, and the closer is marked right and the farther wrong.

Cells are means over seeds. The worst change is from the start, in any seed after any number of searches.

    python -m benchmarks.people FOLDER [FOLDER ...] [--searches 20 90]
"""

import argparse
import csv
import math
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.descriptions import raw_vectors
from benchmarks.labelled_set import LabelledSet
from benchmarks.tables import print_header, print_row
from likewise.app.evaluation.run import projected
from likewise.features.descriptors.registry import DESCRIPTORS, OBJECTS_LENS
from likewise.learning.evidence import Judgement
from likewise.learning.learners.registry import LEARNERS, learn
from likewise.learning.metric.metric import Metric
from likewise.learning.simulation import PAGE, Flags, ranking, unlearned_metric
from likewise.learning.types import Doubles, Rows

QUERY_EVERY = 4
MARKS = 3
RIGHT_SHARE = 10  # One in so many of the library's pictures is right for a query.
CLEAR_GAP = 0.5  # Two ratings are scored if they are more than so many standard deviations apart.


@dataclass(frozen=True)
class Ratings:
    """Each picture's similarity to each library picture, or NaN where nobody rated the pair."""

    of_library: Doubles
    of_queries: Doubles

    def scored_pairs(self) -> list[Rows]:
        """Gives for each query the pairs of library rows that people ordered, the closer one first."""
        gap = CLEAR_GAP * np.nanstd(np.vstack([self.of_library, self.of_queries]))
        return [np.argwhere(row[:, None] - row > gap) for row in self.of_queries]

    def searches(self) -> list[tuple[int, ...]]:
        return [(query,) for query, row in enumerate(self.of_library) if not np.isnan(row).all()]

    def judge(self, search: tuple[int, ...], results: Rows, chance: random.Random) -> Judgement:
        ratings, shown = self.of_library[search[0]], results[:PAGE].tolist()
        known = np.sort(ratings[~np.isnan(ratings)])
        bound = known[-math.ceil(len(known) / RIGHT_SHARE)]
        rated = [row for row in shown if not np.isnan(ratings[row])]
        marked = chance.sample(rated, min(MARKS, len(rated)))
        right = tuple(row for row in marked if ratings[row] >= bound)
        return Judgement(search[0], right, tuple(row for row in marked if row not in right), tuple(shown))


@dataclass(frozen=True)
class Choices:
    """For each picture, the pairs of library rows that people chose between, the closer one first."""

    of_library: list[Rows]
    of_queries: list[Rows]

    def scored_pairs(self) -> list[Rows]:
        return self.of_queries

    def searches(self) -> list[tuple[int, ...]]:
        return [(query, *pair) for query, pairs in enumerate(self.of_library) for pair in pairs.tolist()]

    def judge(self, search: tuple[int, ...], results: Rows, chance: random.Random) -> Judgement:
        query, closer, farther = search
        return Judgement(query, (closer,), (farther,), tuple(chance.sample([closer, farther], 2)))


@dataclass(frozen=True)
class Study:
    data: LabelledSet  # whose labels are the file names
    answers: Ratings | Choices

    def agreement(self, metric: Metric) -> float:
        vectors, agreed = metric.embed(self.data.points), []
        for query, pairs in zip(metric.embed(self.data.queries), self.answers.scored_pairs(), strict=True):
            places = np.argsort(ranking(metric.distances(query, vectors)))
            agreed.append(places[pairs[:, 0]] < places[pairs[:, 1]])
        return float(np.concatenate(agreed).mean())

    def agreements(self, totals: Sequence[int], seed: int, learner: str = "auto") -> list[float]:
        """Scores the lens at first, and then after adapting at each of the `totals` of searches."""
        chance, searches = random.Random(seed), self.answers.searches()
        chance.shuffle(searches)
        metric, judgements = unlearned_metric(self.data), []
        scores = [self.agreement(metric)]
        for done, total in pairwise([0, *totals]):
            vectors = metric.embed(self.data.points)
            for search in searches[done:total]:
                results = ranking(metric.distances(vectors[search[0]], vectors))
                judgement = self.answers.judge(search, results[results != search[0]], chance)
                if judgement.relevant or judgement.irrelevant:
                    judgements.append(judgement)
            metric = learn(learner, self.data.evidence(judgements)).metric
            scores.append(self.agreement(metric))
        return scores


def load_study(folder: Path, descriptors: Sequence[str] = OBJECTS_LENS) -> Study:
    """Reads and describes a folder. Exits with a message if it holds nothing to score."""
    paths = sorted(path for path in folder.glob("pictures/*") if path.is_file())
    names, in_library = [path.name for path in paths], np.arange(len(paths)) % QUERY_EVERY != 0
    if (folder / "ratings.csv").exists():
        answers: Ratings | Choices = _read_ratings(folder / "ratings.csv", names, in_library)
    elif (folder / "choices.csv").exists():
        answers = _read_choices(folder / "choices.csv", names, in_library)
    else:
        raise SystemExit(f"{folder} has neither ratings.csv nor choices.csv.")
    if not (answers.searches() and any(map(len, answers.scored_pairs()))):
        raise SystemExit(f"{folder} has too few answers to both teach and score a lens.")
    raw = {name: raw_vectors(paths, name) for name in descriptors}
    return Study(projected(folder.resolve().name, raw, np.array(names), in_library, ~in_library), answers)


def _read_ratings(table: Path, names: list[str], in_library: Flags) -> Ratings:
    ratings = np.full((len(names), len(names)), np.nan)
    for (a, b), line in _lines(table, names, "a", "b"):
        try:
            ratings[a, b] = ratings[b, a] = float(line["similarity"])
        except (KeyError, ValueError):
            raise SystemExit(f"{table} has no number as the similarity of {names[a]}, {names[b]}.") from None
    np.fill_diagonal(ratings, np.nan)
    return Ratings(ratings[in_library][:, in_library], ratings[~in_library][:, in_library])


def _read_choices(table: Path, names: list[str], in_library: Flags) -> Choices:
    library_rows, by_anchor = np.cumsum(in_library) - 1, defaultdict(list)
    for (anchor, *pair), _ in _lines(table, names, "anchor", "closer", "farther"):
        if in_library[pair].all():
            by_anchor[anchor].append(library_rows[pair])

    def pairs_of(anchors: Flags) -> list[Rows]:
        return [np.array(by_anchor[n], np.intp).reshape(-1, 2) for n in np.flatnonzero(anchors).tolist()]

    return Choices(pairs_of(in_library), pairs_of(~in_library))


def _lines(table: Path, names: list[str], *columns: str) -> Iterator[tuple[list[int], dict[str, str]]]:
    """Yields each line, with the positions in `names` of the pictures in its `columns`."""
    positions = {name: position for position, name in enumerate(names)}
    with table.open(newline="", encoding="utf-8-sig") as file:
        for line in csv.DictReader(file, restval=""):
            try:
                yield [positions[line[column]] for column in columns], line
            except KeyError as missing:
                lack = "lacks the column" if missing.args[0] in columns else "names the unknown picture"
                raise SystemExit(f"{table} {lack} {missing}.") from None


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--searches", nargs="+", type=int, default=[20, 90], help="adapt after so many")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--descriptors", nargs="+", choices=DESCRIPTORS, default=OBJECTS_LENS, metavar="NAME")
    parser.add_argument("--learner", choices=LEARNERS, default="auto", metavar="NAME")
    arguments = parser.parse_args(argv)
    totals = sorted(set(arguments.searches))
    if min(totals[0], arguments.seeds) < 1:
        parser.error("--searches and --seeds must be 1 or more")
    studies = [load_study(folder, arguments.descriptors) for folder in arguments.folders]
    for study in studies:
        if (most := len(study.answers.searches())) < totals[-1]:
            parser.error(f"{study.data.name} has answers for only {most:,} searches")
    print_header("set", "at first", *(f"after {total:,} searches" for total in totals), "worst change")
    for study in studies:
        runs = np.array([study.agreements(totals, s, arguments.learner) for s in range(arguments.seeds)])
        worst = (runs[:, 1:] - runs[:, :1]).min()
        print_row(study.data.name, *(f"{mean:.3f}" for mean in runs.mean(axis=0)), f"{worst:+.3f}")


if __name__ == "__main__":
    main()
