"""Reads feedback as pairs, as a signed graph and as test cases."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from likewise.learning.evidence import Evidence, Judgement
from likewise.learning.types import Doubles, LearningError, Rows

# Skipping a result says less than marking it wrong.
PASSED_OVER_WEIGHT = 0.75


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


@dataclass(frozen=True, eq=False)
class Case:
    query: int
    relevant: Rows
    irrelevant: Rows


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


def signed_marks(evidence: Evidence) -> Marks:
    statements = [(pair.a, pair.b, 2 * pair.similarity - 1) for pair in evidence.pairs]
    for judgement in evidence.judgements:
        statements += [(judgement.query, row, 1.0) for row in judgement.relevant]
        statements += [(judgement.query, row, -1.0) for row in judgement.irrelevant]
        statements += [(judgement.query, row, -PASSED_OVER_WEIGHT) for row in passed_over(judgement)]
    table = np.array(statements, np.float64).reshape(-1, 3)
    table = table[(table[:, 0] != table[:, 1]) & (table[:, 2] != 0)]
    return Marks(table[:, :2].astype(np.int64), table[:, 2])


def cases_of(evidence: Evidence) -> list[Case]:
    """One case for each query, however often it was judged. A graded pair makes a query of both its ends."""
    verdicts: defaultdict[int, defaultdict[int, float]] = defaultdict(lambda: defaultdict(float))
    for judgement in evidence.judgements:
        skipped = passed_over(judgement)
        relevant = set(judgement.relevant)
        if skipped:
            # The last relevant mark lies behind every skipped result by definition, so it tests nothing.
            relevant.remove(next(row for row in reversed(judgement.shown) if row in relevant))
        for row in sorted(relevant):
            verdicts[judgement.query][row] += 1
        for row in judgement.irrelevant + skipped:
            verdicts[judgement.query][row] -= 1
    for pair in evidence.pairs:
        verdicts[pair.a][pair.b] += 2 * pair.similarity - 1
        verdicts[pair.b][pair.a] += 2 * pair.similarity - 1
    return [
        Case(
            query,
            np.array([row for row, net in nets.items() if net > 0 and row != query], np.int64),
            np.array([row for row, net in nets.items() if net < 0 and row != query], np.int64),
        )
        for query, nets in verdicts.items()
    ]


def pair_keys(ends: Rows) -> Rows:
    """One number for each pair (p, 2), whichever end comes first."""
    keys: Rows = ends.min(axis=1) << 32 | ends.max(axis=1)
    return keys


def passed_over(judgement: Judgement) -> tuple[int, ...]:
    """The unmarked results above the last relevant one, where the user marked nothing as irrelevant."""
    if judgement.irrelevant:
        return ()
    relevant = set(judgement.relevant)
    last = max((place for place, row in enumerate(judgement.shown) if row in relevant), default=0)
    return tuple(row for row in judgement.shown[:last] if row not in relevant)
