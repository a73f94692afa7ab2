"""Scores a recipe on feedback that it was not fitted to.

Images that nothing is known of are left out of the ranking, not counted as wrong. The marks cover only what
an earlier metric retrieved, so counting them would favour that metric over any better one.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np

from likewise.learning.constraints.pairs import Case, Marks, cases_of, passed_over
from likewise.learning.evidence import Evidence, Judgement
from likewise.learning.metric.metric import Metric
from likewise.learning.types import Doubles, Floats, Rows

FOLDS = 4
_TOP = 10
_MOST_CASES = 240
_MOST_INFERRED = 60  # of each kind for one case
_RANDOM_NEGATIVES = 300
_MOST_COMPARED = 500


@dataclass(frozen=True, eq=False)
class Scores:
    """One value from 0 to 1 for each held-out case."""

    whole: Doubles  # how often a relevant image comes before an irrelevant one
    top: Doubles  # how right the first places are
    ahead_of_random: Doubles  # how often a relevant image comes before a random one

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
            distance[rows] = metric.distances(vectors[np.searchsorted(rows, marked.query)], vectors)
            near, far = distance[extended.relevant], distance[extended.irrelevant]
            whole = _auc(near, far)
            if len(marked.irrelevant):
                whole = (whole + _auc(distance[marked.relevant], distance[marked.irrelevant])) / 2
            scores.append(
                (whole, _top(near, far), _auc(distance[marked.relevant], distance[self.random_negatives]))
            )
        return Scores(*np.array(scores).T)


def folds_of(evidence: Evidence, marks: Marks, groups: Rows | None, rng: np.random.Generator) -> list[Fold]:
    """Split feedback into folds whose queries are absent from their training marks, as new ones are.

    Give no `groups` where they cannot be trusted: a recipe would score for reproducing their errors.
    """
    candidates = [case for case in cases_of(evidence) if len(case.relevant)]
    cases = []
    for case in (candidates[n] for n in rng.permutation(len(candidates))[:_MOST_CASES]):
        extended = case if groups is None else _extended(case, marks, groups, rng)
        if len(extended.irrelevant):
            cases.append((case, extended))
    random_negatives = rng.permutation(np.flatnonzero(evidence.in_library))[:_RANDOM_NEGATIVES]
    return [
        Fold(_without(evidence, {case.query for case, _ in held_out}), held_out, random_negatives)
        for held_out in (cases[n::FOLDS] for n in range(min(FOLDS, len(cases))))
    ]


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


def _without(evidence: Evidence, held_out: set[int]) -> Evidence:
    def kept(rows: Sequence[int]) -> tuple[int, ...]:
        return tuple(row for row in rows if row not in held_out)

    judgements = tuple(
        Judgement(j.query, kept(j.relevant), kept(j.irrelevant), kept(j.shown) if passed_over(j) else ())
        for j in evidence.judgements
        if j.query not in held_out
    )
    pairs = tuple(pair for pair in evidence.pairs if pair.a not in held_out and pair.b not in held_out)
    return replace(evidence, judgements=judgements, pairs=pairs)


def _auc(near: Floats, far: Floats) -> float:
    return float((np.sign(far[:, None] - near[:_MOST_COMPARED]).mean() + 1) / 2) if len(far) else 0.5


def _top(near: Floats, far: Floats) -> float:
    """The discounted gain of the first places, as a fraction of the best possible. Ties go against it."""
    right = np.argsort(np.concatenate([far, near]), kind="stable")[:_TOP] >= len(far)
    worth = 1 / np.log2(np.arange(len(right)) + 2)
    return float(worth @ right / worth[: len(near)].sum())
