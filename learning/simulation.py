"""Simulates feedback from labels, and scores the metrics that are learned from it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from likewise.learning.evidence import Block, Clicks, Evidence, Judgement
from likewise.learning.learners.base import Outcome
from likewise.learning.learners.registry import learn
from likewise.learning.metric.metric import Metric
from likewise.learning.scores import average_precision, neighbour_purity, precision_by_recall
from likewise.learning.types import Doubles, Floats, LearningError, Rows

FOLDS = 5
PAGE = 20
Flags = NDArray[np.bool_]
Fit = Callable[[Evidence], Outcome]
RECALLS = tuple(step / 20 for step in range(1, 21))
MOST_NEIGHBOURS = 50
CHANCE_DRAWS = 8


@dataclass(frozen=True, eq=False)
class LabelledSet:
    """A labelled library of `points`, with test queries.

    `queries` never enter it, and each has a class that the library has too.
    """

    name: str
    blocks: tuple[Block, ...]
    points: Floats
    labels: NDArray[np.str_]
    queries: Floats
    query_labels: NDArray[np.str_]

    def evidence(self, feedback: Sequence[Judgement | Clicks] = ()) -> Evidence:
        count = len(self.points)
        everything = np.ones(count, np.bool_)
        judgements = tuple(entry for entry in feedback if isinstance(entry, Judgement))
        clicks = tuple(entry for entry in feedback if isinstance(entry, Clicks))
        return Evidence(self.points, self.blocks, everything, count, judgements, (), clicks)


@dataclass(frozen=True)
class User:
    """Marks `marks` results of a page, anywhere on it, or else all of them."""

    wrong: float = 0.0  # the fraction of verdicts that are flipped
    marks_negatives: bool = True
    marks: int | None = None

    def judge(
        self, data: LabelledSet, query: int, page: Rows, rng: np.random.Generator
    ) -> Judgement | Clicks | None:
        """Gives feedback on a page of results. None if the user finds nothing to mark."""
        liked, marked = self._likes(data, query, page, rng), np.ones(len(page), np.bool_)
        if self.marks is not None:
            marked[rng.permutation(len(page))[self.marks :]] = False
        relevant, irrelevant = page[marked & liked], page[marked & ~liked & self.marks_negatives]
        if not len(relevant) and not len(irrelevant):
            return None
        return Judgement(query, *(tuple(rows.tolist()) for rows in (relevant, irrelevant, page)))

    def _likes(self, data: LabelledSet, query: int, page: Rows, rng: np.random.Generator) -> Flags:
        is_flipped = rng.random(len(page)) < self.wrong
        liked: Flags = (data.labels[page] == data.labels[query]) != is_flipped
        return liked


@dataclass(frozen=True)
class Shopper(User):
    """Marks nothing. Looks at place r with chance r^−0.6, and clicks 60% of what fits and 4% of the rest."""

    def judge(self, data: LabelledSet, query: int, page: Rows, rng: np.random.Generator) -> Clicks:
        if_seen = np.where(self._likes(data, query, page, rng), 0.6, 0.04)
        chances = np.arange(1, len(page) + 1) ** -0.6 * if_seen
        return Clicks(query, tuple(page.tolist()), tuple(page[rng.random(len(page)) < chances].tolist()))


CAREFUL_USER = User()
USERS: Mapping[str, User] = {
    "careful": CAREFUL_USER,
    "hurried": User(marks=3),
    "right-only": User(marks_negatives=False),
    "shopper": Shopper(),
}


@dataclass(frozen=True, eq=False)
class QueryScores:
    """One row for each query, from its ranking of the whole library.

    `by_chance` is that ranking's average precision if the query's label were drawn at random. A metric that
    draws the library's classes together raises it, even if it cannot tell where a new image belongs.
    """

    average_precision: Doubles
    by_chance: Doubles
    precision_at_20: Doubles
    precision_by_recall: Doubles
    neighbour_purity: Doubles
    first_page: Rows


def adaptations(
    data: LabelledSet, fit: Fit, searches: int, *, rounds: int = 1, user: User = CAREFUL_USER, seed: int = 0
) -> Iterator[tuple[Evidence, Outcome]]:
    """Search, mark and fit in rounds. `fit` is, for example, `partial(learn, "rma")`."""
    # Two streams, so that careful and careless users make the same searches.
    choosing, marking = np.random.default_rng(seed).spawn(2)
    metric = unlearned_metric(data)
    judgements: list[Judgement | Clicks] = []
    for batch in np.array_split(np.arange(searches), rounds):
        vectors = metric.embed(data.points)
        # Images without feedback come first, as long as there are any.
        rows = choosing.permutation(len(vectors))
        judged = np.isin(rows, [judgement.query for judgement in judgements])
        for query in np.resize(np.concatenate([rows[~judged], rows[judged]]), len(batch)).tolist():
            results = ranking(metric.distances(vectors[query], vectors))
            if judgement := user.judge(data, query, results[results != query][:PAGE], marking):
                judgements.append(judgement)
        evidence = data.evidence(judgements)
        outcome = fit(evidence)
        metric = outcome.metric
        yield evidence, outcome


def held_out(labels: NDArray[np.str_], repeat: int, seed: int) -> Flags:
    """Pick a fifth of each class, and never all of one. Five repeats in a row share no query."""
    shuffled = np.random.default_rng([seed, repeat // FOLDS]).permutation(len(labels))
    _, firsts, classes, sizes = np.unique(
        labels[shuffled], return_index=True, return_inverse=True, return_counts=True
    )
    # Classes follow each other as they were drawn, so that their names decide nothing.
    by_class = np.argsort(firsts[classes], kind="stable")
    with_classmates = shuffled[by_class[sizes[classes[by_class]] > 1]]
    return np.isin(np.arange(len(labels)), with_classmates[repeat % FOLDS :: FOLDS])


def unlearned_metric(data: LabelledSet) -> Metric:
    return learn("euclidean", data.evidence()).metric


def score_queries(data: LabelledSet, metric: Metric, neighbours: int = MOST_NEIGHBOURS) -> QueryScores:
    vectors, recalls, rows = metric.embed(data.points), np.array(RECALLS), []
    names, classes = np.unique(data.labels, return_inverse=True)
    own = np.searchsorted(names, data.query_labels)
    drawn = np.random.default_rng(0).choice(own, (len(own), CHANCE_DRAWS))
    for query, label, random_labels in zip(metric.embed(data.queries), own, drawn, strict=True):
        if not np.isfinite(distances := metric.distances(query, vectors)).all():
            raise LearningError("The learned distances hold NaN or infinity.")
        results = ranking(distances)
        found = classes[results]
        hits, page = found == label, results[:PAGE].copy()
        by_chance = sum(average_precision(found == other) for other in random_labels) / CHANCE_DRAWS
        curves = precision_by_recall(hits, recalls), neighbour_purity(hits, neighbours)
        rows.append((average_precision(hits), by_chance, neighbour_purity(hits, PAGE)[-1], *curves, page))
    return QueryScores(*map(np.array, zip(*rows, strict=True)))


def margin(differences: Sequence[Doubles], queries: Sequence[Rows]) -> float:
    """Half the width of a 95% interval for the mean of paired differences, given by repeat and query.

    Queries show the luck of the test images, and only repeats show the luck of the feedback. So this is
    the wider of Student's intervals over each. An image that was a query twice counts once.
    """
    from scipy.special import stdtrit  # slow to import

    _, images = np.unique(np.concatenate(queries), return_inverse=True)
    by_image = np.bincount(images, np.concatenate(differences)) / np.bincount(images)
    by_repeat = np.array([some.mean() for some in differences])
    samples = [sample for sample in (by_image, by_repeat) if len(sample) > 1]
    widths = [float(stdtrit(len(s) - 1, 0.975) * s.std(ddof=1) / np.sqrt(len(s))) for s in samples]
    return min(max(widths, default=1.0), 1.0)


def ranking(distances: Floats) -> Rows:
    """A stable argsort, several times faster: non-negative floats order as their bits do."""
    keys = distances.view(np.int32).astype(np.int64) << 32 | np.arange(len(distances))
    return np.sort(keys) & 0xFFFFFFFF
