"""Reads marks, unmarked results and clicks as pairs and as a signed graph."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from likewise.learning.evidence import Evidence, Judgement
from likewise.learning.types import Doubles, LearningError, Rows

Edge = tuple[int, int, float]  # a query, a result and a weight

# An explicit mark has the weight 1.
PASSED_OVER_WEIGHT = 0.75
CHOSEN_WEIGHT = 0.7
CLICK_WEIGHT = 0.5

_PAGE = 20
_STOP_CHANCE = 0.4  # that a casual user stops after a mark
# The habits: all the right results, all the wrong ones, some right ones, some wrong ones, some of either.
_HABIT_PRIOR = np.array([0.3, 0.1, 0.2, 0.1, 0.3])
_PRIOR_SEARCHES = 4.0
_ROUNDS = 20


@dataclass(frozen=True, eq=False)
class Pairs:
    """Graded pairs of points.

    `ends` (p, 2) are rows of some points; `similarity` (p,) runs from 0 (dissimilar) to 1 (similar).
    """

    ends: Rows
    similarity: Doubles

    @classmethod
    def all_graded(cls, ends: Rows, similarity: float) -> Self:
        return cls(ends, np.full(len(ends), similarity, np.float64))

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, which: Rows | NDArray[np.bool_]) -> "Pairs":
        return Pairs(self.ends[which], self.similarity[which])

    def __add__(self, other: "Pairs") -> "Pairs":
        return Pairs(np.vstack([self.ends, other.ends]), np.hstack([self.similarity, other.similarity]))

    @property
    def graded(self) -> "Pairs":
        """Those that are neither plainly similar nor plainly dissimilar."""
        return self[(self.similarity > 0) & (self.similarity < 1)]

    def sample(self, limit: int, rng: np.random.Generator) -> "Pairs":
        return self if len(self) <= limit else self[rng.choice(len(self), limit, replace=False)]

    def summary(self) -> str:
        similar, dissimilar = (self.similarity > 0.5).sum(), (self.similarity < 0.5).sum()
        return f"{similar:,} similar and {dissimilar:,} dissimilar pairs"


@dataclass(frozen=True, eq=False)
class Marks:
    """A signed graph of the marks.

    `ends` (m, 2) are rows, and may repeat; `weight` (m,) runs from −1 (apart) to 1 (together).
    """

    ends: Rows
    weight: Doubles

    @classmethod
    def of(cls, edges: Sequence[Edge]) -> Self:
        table = np.array([edge for edge in edges if edge[2]], np.float64).reshape(-1, 3)
        return cls(table[:, :2].astype(np.int64), table[:, 2])


def stated_pairs(evidence: Evidence) -> Pairs:
    """Each pair that the feedback names, once, lower row first, with the mean of what was said about it.

    So a pair marked both ways becomes a graded one. An image paired with itself is left out.
    """
    statements = [(pair.a, pair.b, pair.similarity) for pair in evidence.pairs]
    for judgement in evidence.judgements:
        statements += [(judgement.query, row, 1.0) for row in judgement.relevant]
        statements += [(judgement.query, row, 0.0) for row in judgement.irrelevant]
    table = np.array(statements, np.float64).reshape(-1, 3)
    ends, similarity = np.sort(table[:, :2].astype(np.int64), axis=1), table[:, 2]
    count = len(evidence.points)
    if ((ends < 0) | (ends >= count)).any():
        raise LearningError(f"The feedback names a row outside the {count} points.")
    if not ((similarity >= 0) & (similarity <= 1)).all():
        raise LearningError("A pair's similarity must lie between 0 and 1.")
    distinct = ends[:, 0] != ends[:, 1]
    _, first, which = np.unique(pair_keys(ends[distinct]), return_index=True, return_inverse=True)
    return Pairs(ends[distinct][first], np.bincount(which, similarity[distinct]) / np.bincount(which))


def read_pairs(evidence: Evidence) -> Pairs:
    """Adds to the stated pairs those that clicks and passed-over results imply, graded by their weight."""
    stated = stated_pairs(evidence)
    implied = Marks.of(_marked_and_clicked(evidence))
    keys, first = np.unique(pair_keys(implied.ends), return_index=True)
    new = first[~np.isin(keys, pair_keys(stated.ends))]
    return stated + Pairs(np.sort(implied.ends[new], axis=1), (1 + implied.weight[new]) / 2)


def signed_marks(evidence: Evidence) -> Marks:
    """Builds the graph that groups are found in. It has no clicks: a few stray ones would fuse the groups."""
    return Marks.of(_marked(evidence))


def _marked(evidence: Evidence) -> list[Edge]:
    """Lists the graded pairs, the marks, and the unmarked results that a thorough user passed over."""
    found = [(pair.a, pair.b, 2 * pair.similarity - 1) for pair in evidence.pairs]
    for judgement, skipped in zip(evidence.judgements, passed_over(evidence.judgements), strict=True):
        found += [(judgement.query, row, 1.0) for row in judgement.relevant]
        found += [(judgement.query, row, -1.0) for row in judgement.irrelevant]
        weight = PASSED_OVER_WEIGHT if judgement.irrelevant else -PASSED_OVER_WEIGHT
        found += [(judgement.query, row, weight) for row in skipped]
    return [(query, row, weight) for query, row, weight in found if query != row]


def _marked_and_clicked(evidence: Evidence) -> list[Edge]:
    """Adds each clicked pair once, unless a mark speaks of it. Repeats come ever closer to a mark."""
    marks, doubts = _marked(evidence), dict[tuple[int, int], float]()
    marked = {frozenset(edge[:2]) for edge in marks}
    for clicks in evidence.clicks:
        for row in clicks.clicked:
            if row != clicks.query and frozenset((clicks.query, row)) not in marked:
                weight = CHOSEN_WEIGHT if row in clicks.chosen else CLICK_WEIGHT
                doubts[clicks.query, row] = doubts.get((clicks.query, row), 1.0) * (1 - weight)
    return marks + [(*pair, min(1 - doubt, 0.9)) for pair, doubt in doubts.items()]


def passed_over(judgements: Sequence[Judgement]) -> Iterator[tuple[int, ...]]:
    """Yields each search's unmarked results above its last mark, if they were probably left out on purpose.

    That is so where the user marked every result of one kind. They are then of the other kind.
    """
    for judgement, chance in zip(judgements, thoroughness(judgements), strict=True):
        marked = {*judgement.relevant, *judgement.irrelevant}
        last = max((place for place, row in enumerate(judgement.shown) if row in marked), default=0)
        yield tuple(row for row in judgement.shown[:last] if row not in marked) if chance > 0.5 else ()


def thoroughness(judgements: Sequence[Judgement]) -> Doubles:
    """Estimates for each search the chance that all its right results, or all its wrong ones, were marked.

    Searches are a mixture of habits, which differ in how many marks of each kind they give: any number for a
    thorough user, few for a casual one. The mixture is fitted to the lens's own searches, by EM.
    """
    counts = np.array([(len(j.relevant), len(j.irrelevant)) for j in judgements], np.int64).reshape(-1, 2)
    (right, wrong), total = counts.T, counts.sum(axis=1).clip(1, _PAGE)
    # A page that is marked whole has nothing unmarked, and shows no habit of leaving results out.
    is_partial = np.array([len(j.shown) != len(j.relevant) + len(j.irrelevant) for j in judgements], np.bool_)
    few = _STOP_CHANCE * (1 - _STOP_CHANCE) ** (np.arange(_PAGE + 1) - 1.0) * (np.arange(_PAGE + 1) > 0)
    one_kind = np.column_stack([wrong == 0, right == 0])
    habits, usual_total = _HABIT_PRIOR, few
    for _ in range(_ROUNDS):
        either = usual_total[total] / (total + 1)
        chances = habits * np.column_stack([one_kind / _PAGE, one_kind * few[total, None], either])
        chances /= chances.sum(axis=1, keepdims=True)
        seen = chances * is_partial[:, None]
        habits = seen.sum(axis=0) + _PRIOR_SEARCHES * _HABIT_PRIOR
        usual_total = np.bincount(total, seen[:, -1], _PAGE + 1) + _PRIOR_SEARCHES * few
        usual_total /= usual_total.sum()
    thorough: Doubles = chances[:, :2].sum(axis=1)
    return thorough


def pair_keys(ends: Rows) -> Rows:
    """One number for each pair (p, 2), whichever end comes first."""
    keys: Rows = ends.min(axis=1) << 32 | ends.max(axis=1)
    return keys
