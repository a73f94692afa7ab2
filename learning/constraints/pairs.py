"""Reads feedback as pairs, as a signed graph and as test cases."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from likewise.learning.constraints.reading import (
    Statement,
    click_rates,
    passed_over,
    statements_of_clicks,
    statements_of_marks,
)
from likewise.learning.evidence import Evidence
from likewise.learning.types import Doubles, LearningError, Rows

_MOST_LINKS = 10_000
_FAIR_DEPTH = 20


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


def read_pairs(evidence: Evidence) -> Pairs:
    """Adds to the stated pairs those that clicks and passed-over results imply, graded by their weight."""
    stated = stated_pairs(evidence)
    implied = _graph([*statements_of_marks(evidence), *statements_of_clicks(evidence)])
    keys, first = np.unique(pair_keys(implied.ends), return_index=True)
    new = first[~np.isin(keys, pair_keys(stated.ends))]
    return stated + Pairs(np.sort(implied.ends[new], axis=1), (1 + implied.weight[new]) / 2)


def signed_marks(evidence: Evidence) -> Marks:
    """Builds the graph that groups are found in. It has no clicks: a few stray ones would fuse the groups."""
    return _graph(statements_of_marks(evidence))


def similar_links(evidence: Evidence, rng: np.random.Generator) -> Marks:
    """Samples the marks and clicks that speak for two points belonging together."""
    said = [s for s in (*statements_of_marks(evidence), *statements_of_clicks(evidence)) if s.weight > 0]
    return _graph([said[n] for n in np.sort(rng.permutation(len(said))[:_MOST_LINKS])])


def _graph(statements: Sequence[Statement]) -> Marks:
    table = np.array([statement for statement in statements if statement.weight], np.float64).reshape(-1, 3)
    return Marks(table[:, :2].astype(np.int64), table[:, 2])


def cases_of(evidence: Evidence) -> list[Case]:
    """One case for each query, however often it was judged. A graded pair makes a query of both its ends."""
    verdicts: defaultdict[int, defaultdict[int, float]] = defaultdict(lambda: defaultdict(float))
    for judgement, skipped in zip(evidence.judgements, passed_over(evidence.judgements), strict=True):
        said = dict.fromkeys(judgement.relevant, 1) | dict.fromkeys(judgement.irrelevant, -1)
        if skipped:
            # The last mark lies behind every skipped result by definition, so it tests nothing.
            last = said.pop(next(row for row in reversed(judgement.shown) if row in said))
            said |= dict.fromkeys(skipped, -last)
        for row, verdict in said.items():
            verdicts[judgement.query][row] += verdict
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


def cases_of_clicks(evidence: Evidence, rng: np.random.Generator) -> list[Case]:
    """One case for each search with a click, of the clicked results against the others.

    Clicks are thinned until the first places have no more than the later ones. Otherwise they would favour
    whichever metric chose the order, even if they were made at random.
    """
    rates, cases = click_rates(evidence), []
    for clicks in evidence.clicks:
        shown = np.array(clicks.shown, np.int64)
        if len(shown):
            is_clicked, own = np.isin(shown, clicks.clicked), rates[: len(shown)]
            is_kept = rng.random(len(shown)) * own < own[min(len(own), _FAIR_DEPTH) - 1]
            cases.append(Case(clicks.query, shown[is_clicked & is_kept], shown[~is_clicked]))
    return [case for case in cases if len(case.relevant)]


def pair_keys(ends: Rows) -> Rows:
    """One number for each pair (p, 2), whichever end comes first."""
    keys: Rows = ends.min(axis=1) << 32 | ends.max(axis=1)
    return keys
