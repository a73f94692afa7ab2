"""Scores a recipe on feedback that it was not fitted to: of new searches, and of topics that nobody taught.

Images that nothing is known of are left out of the ranking, not counted as wrong. The marks cover only what
an earlier metric retrieved, so counting them would favour that metric over any better one.
"""

from collections.abc import Collection, Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np

from likewise.learning.constraints.groups import group_means
from likewise.learning.constraints.pairs import Case, Marks, cases_of, cases_of_clicks
from likewise.learning.evidence import Clicks, Evidence, Judgement
from likewise.learning.metric.metric import Metric
from likewise.learning.types import Doubles, Floats, Rows, squared_distances

FOLDS = 4
TOPIC_FOLDS = 3
_TOPICS = 12
_FEWEST_CASES_FOR_TOPICS = 12
_TOP = 10
_MOST_CASES = 600
_MOST_INFERRED = 60  # of each kind for one case
_RANDOM_NEGATIVES = 300
_MOST_COMPARED = 500
_FIRST_FRACTION = 0.05  # of the library: a relevant image behind so many counts half


@dataclass(frozen=True, eq=False)
class Scores:
    """Values from 0 to 1, one for each held-out case."""

    query: Doubles  # its row, which lines up the scores of the two kinds of fold
    marked: Doubles  # how often a result marked right comes before one marked wrong; NaN without the latter
    whole: Doubles  # the same, with the images that the groups add
    top: Doubles  # how right the first places are
    ahead_of_random: Doubles  # how often a relevant image comes before a random one
    reach: Doubles  # the same, where only the first few places count

    def __add__(self, other: "Scores") -> "Scores":
        return Scores(*map(np.concatenate, zip(astuple(self), astuple(other), strict=True)))

    @property
    def quality(self) -> Doubles:
        return (self.whole + self.top) / 2


@dataclass(frozen=True, eq=False)
class Fold:
    """Training feedback and held-out cases, each as it was marked, and as the groups extend it."""

    training: Evidence
    cases: list[tuple[Case, Case]]
    random_negatives: Rows

    def scores(self, metric: Metric) -> Scores:
        named = [rows for _, case in self.cases for rows in ([case.query], case.relevant, case.irrelevant)]
        rows = np.unique(np.concatenate([self.random_negatives, *named]))
        vectors = metric.embed(self.training.points[rows])
        distance = np.empty(len(self.training.points), np.float32)
        scores = []
        for marked, extended in self.cases:
            own = np.concatenate([extended.relevant, extended.irrelevant, self.random_negatives])
            query = vectors[np.searchsorted(rows, marked.query)]
            distance[own] = metric.distances(query, vectors[np.searchsorted(rows, own)])
            right, near, far = (
                distance[r] for r in (marked.relevant, extended.relevant, extended.irrelevant)
            )
            as_marked = _auc(right, distance[marked.irrelevant]) if len(marked.irrelevant) else np.nan
            whole = np.nanmean([_auc(near, far), as_marked])
            behind = (distance[self.random_negatives] < right[:, None]).mean(axis=1)
            reach = np.mean(1 / (1 + behind / _FIRST_FRACTION))
            scores.append((marked.query, as_marked, whole, _top(near, far), 1 - behind.mean(), reach))
        return Scores(*np.array(scores).T)


@dataclass(frozen=True, eq=False)
class Folds:
    """The same cases, held out in two ways."""

    taught: list[Fold]  # only their queries are new
    untaught: list[Fold]  # nothing of their topics was taught; empty if there are too few

    @property
    def cases(self) -> int:
        return sum(len(fold.cases) for fold in self.taught)


def folds_of(
    evidence: Evidence, base: Metric, marks: Marks, groups: Rows | None, rng: np.random.Generator
) -> Folds:
    """Splits feedback into folds.

    Give no `groups` where they cannot be trusted: a recipe would score for reproducing their errors.
    """
    cases = []
    for kind in (cases_of(evidence), cases_of_clicks(evidence, rng)):
        candidates = [case for case in kind if len(case.relevant)]
        for case in (candidates[n] for n in rng.permutation(len(candidates))[:_MOST_CASES]):
            extended = case if groups is None else _extended(case, marks, groups, rng)
            if len(extended.irrelevant):
                cases.append((case, extended))
    random_negatives = rng.permutation(np.flatnonzero(evidence.in_library))[:_RANDOM_NEGATIVES]
    taught = [
        Fold(_without(evidence, {case.query for case, _ in held_out}), held_out, random_negatives)
        for held_out in (cases[n::FOLDS] for n in range(min(FOLDS, len(cases))))
    ]
    if len(cases) < _FEWEST_CASES_FOR_TOPICS:
        return Folds(taught, [])
    queries = np.array([case.query for case, _ in cases])
    fold_of = _topics(base.embed(evidence.points), queries, groups, rng) % TOPIC_FOLDS
    untaught = [
        Fold(
            _without(evidence, set(np.flatnonzero(fold_of == n).tolist()), but_wrong=True),
            held_out,
            random_negatives,
        )
        for n in range(TOPIC_FOLDS)
        if 0 < len(held_out := [pair for pair in cases if fold_of[pair[0].query] == n]) < len(cases)
    ]
    return Folds(taught, untaught)


def _topics(points: Floats, queries: Rows, groups: Rows | None, rng: np.random.Generator) -> Rows:
    """Numbers each point by the nearest of some queries, and keeps groups whole.

    A group alone would not do as a topic: with few marks it is a fragment of one.
    """
    if groups is not None:
        points = group_means(points, groups)
    centres = rng.permutation(np.unique(points[queries], axis=0))[:_TOPICS]
    nearest: Rows = squared_distances(points, centres).argmin(axis=1)
    return nearest


def _extended(case: Case, marks: Marks, groups: Rows, rng: np.random.Generator) -> Case:
    """Adds the rest of the query's group as relevant, and the groups that are opposed to it as irrelevant."""
    sides, own = groups[marks.ends], groups[case.query]
    touching = (sides == own).any(axis=1)
    net = np.bincount(sides[touching].sum(axis=1) - own, marks.weight[touching], minlength=len(groups))
    unmarked = np.ones(len(groups), bool)
    unmarked[[case.query, *case.relevant, *case.irrelevant]] = False
    relevant, irrelevant = (
        np.concatenate([marked, rng.permutation(np.flatnonzero(inferred & unmarked))[:_MOST_INFERRED]])
        for marked, inferred in (
            (case.relevant, groups == own),
            (case.irrelevant, (groups != own) & (net[groups] < 0)),
        )
    )
    return Case(case.query, relevant, irrelevant)


def _without(evidence: Evidence, held_out: Collection[int], *, but_wrong: bool = False) -> Evidence:
    """Removes the feedback that speaks of these rows. Wrong marks may stay: untaught images get them."""

    def kept(rows: Sequence[int]) -> tuple[int, ...]:
        return tuple(row for row in rows if row not in held_out)

    judgements = tuple(
        # Without its wrong marks, a search could pass for one whose right results were all marked.
        Judgement(
            j.query,
            kept(j.relevant),
            j.irrelevant if but_wrong else kept(j.irrelevant),
            () if j.relevant and j.irrelevant else kept(j.shown),
        )
        for j in evidence.judgements
        if j.query not in held_out
    )
    clicks = tuple(
        Clicks(c.query, kept(c.shown), kept(c.clicked), kept(c.chosen))
        for c in evidence.clicks
        if c.query not in held_out
    )
    pairs = tuple(pair for pair in evidence.pairs if pair.a not in held_out and pair.b not in held_out)
    return replace(evidence, judgements=judgements, pairs=pairs, clicks=clicks)


def _auc(near: Floats, far: Floats) -> float:
    return float((np.sign(far[:, None] - near[:_MOST_COMPARED]).mean() + 1) / 2) if len(far) else 0.5


def _top(near: Floats, far: Floats) -> float:
    """The discounted gain of the first places, as a fraction of the best possible. Ties go against it."""
    right = np.argsort(np.concatenate([far, near]), kind="stable")[:_TOP] >= len(far)
    worth = 1 / np.log2(np.arange(len(right)) + 2)
    return float(worth @ right / worth[: len(near)].sum())
