"""Reads all feedback as statements of one form, and gives their likelihood.

A result is right for its query or it is wrong, and feedback is an unreliable report of that. The kinds of
feedback differ only in how likely a yes is in either case.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from likewise.learning.constraints.groups import NOISE_PER_ERROR, Grouping, robust_groups
from likewise.learning.constraints.pairs import Marks, passed_over, signed_marks
from likewise.learning.evidence import Evidence
from likewise.learning.types import Doubles, Rows

MARK_ERROR = 0.03  # how often even a careful user's mark is wrong
_IMPLIED_ERROR = 0.15  # the same for a result that was passed over, or chosen
_CLICK_LIFT = 2.0  # A right result is clicked this many times as often as is usual at its place,
_STRAY_LIFT = 0.15  # and a wrong one this many.
_MOST_STATEMENTS = 40_000
_MOST_LINKS = 10_000


@dataclass(frozen=True, eq=False)
class Statements:
    """What was said of pairs of rows. Each array has one entry for each statement."""

    query: Rows
    result: Rows
    said: Doubles  # 1 for yes and 0 for no, or a pair's grade
    if_wrong: Doubles  # the chance of a yes if the result is wrong
    if_right: Doubles
    # False for the mark that tells how far a user looked: it lies behind all that was passed over.
    is_a_test: NDArray[np.bool_]

    @classmethod
    def of_marks(cls, query: ArrayLike, result: ArrayLike, said: ArrayLike) -> Self:
        """Makes the statements of a careful user's marks."""
        columns = np.broadcast_arrays(query, result, said, MARK_ERROR, 1 - MARK_ERROR, True)
        return cls._of(np.column_stack(columns))

    @classmethod
    def _of(cls, table: ArrayLike) -> Self:
        query, result, said, if_wrong, if_right, tests = np.asarray(table, np.float64).reshape(-1, 6).T
        return cls(query.astype(np.int64), result.astype(np.int64), said, if_wrong, if_right, tests > 0)

    def __len__(self) -> int:
        return len(self.said)

    def __getitem__(self, which: NDArray[np.bool_]) -> "Statements":
        return Statements(*(getattr(self, field.name)[which] for field in fields(self)))

    @cached_property
    def search(self) -> Rows:
        """Numbers the statements' queries from 0."""
        numbers: Rows = np.unique(self.query, return_inverse=True)[1]
        return numbers

    def likelihood(self, log_odds: Doubles) -> tuple[float, Doubles, Doubles]:
        """Gives the log-likelihood of these odds that each result is right.

        Its derivative and its Fisher information for each statement follow.
        """
        right, span = (1 + np.tanh(log_odds / 2)) / 2, self.if_right - self.if_wrong
        yes, rise = self.if_wrong + span * right, span * right * (1 - right)
        value, variance = self.said @ np.log(yes) + (1 - self.said) @ np.log1p(-yes), yes * (1 - yes)
        return float(value), (self.said - yes) * rise / variance, rise**2 / variance

    def links(self) -> Marks:
        """Samples the pairs that seem to belong together, weighted by how far their report can be trusted."""
        weight = (2 * self.said - 1) * (self.if_right - self.if_wrong) / (self.if_right + self.if_wrong)
        kept = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(weight > 0))[:_MOST_LINKS])
        return Marks(np.column_stack([self.query, self.result])[kept], weight[kept])


@dataclass(frozen=True, eq=False)
class Reading:
    """Some feedback as groups, and as statements whose marks err as often as the groups suggest."""

    evidence: Evidence

    @cached_property
    def grouping(self) -> Grouping:
        return robust_groups(len(self.evidence.points), signed_marks(self.evidence))

    @cached_property
    def statements(self) -> Statements:
        return statements_of(self.evidence, self.grouping.noise / NOISE_PER_ERROR)


def statements_of(evidence: Evidence, error: float = MARK_ERROR) -> Statements:
    """Reads the feedback, of which this fraction of the marks is wrong.

    A mark overrules the clicks on the same pair. Past a limit, clicks and then the oldest marks are left out.
    """
    marked, implied = ((e, 1 - e) for e in (max(error, MARK_ERROR), max(error, _IMPLIED_ERROR)))
    marks = [(pair.a, pair.b, pair.similarity, *marked, True) for pair in evidence.pairs]
    for one, skipped in zip(evidence.judgements, passed_over(evidence.judgements), strict=True):
        said = dict.fromkeys(one.relevant, 1.0) | dict.fromkeys(one.irrelevant, 0.0)
        last = next(row for row in reversed(one.shown) if row in said) if skipped else None
        marks += [(one.query, row, verdict, *marked, row != last) for row, verdict in said.items()]
        marks += [(one.query, row, float(bool(one.irrelevant)), *implied, True) for row in skipped]
    known, clicks = {frozenset(mark[:2]) for mark in marks}, []
    rates = np.minimum(click_rates(evidence), 0.9 / _CLICK_LIFT).tolist()
    for page in evidence.clicks if rates else ():
        for row, rate in zip(page.shown, rates, strict=False):
            if frozenset((page.query, row)) not in known:
                chances = implied if row in page.chosen else (_STRAY_LIFT * rate, _CLICK_LIFT * rate)
                clicks.append((page.query, row, float(row in page.clicked), *chances, True))
    return Statements._of([row for row in clicks + marks if row[0] != row[1]][-_MOST_STATEMENTS:])


def click_rates(evidence: Evidence) -> Doubles:
    """Estimates how often each place is clicked, whatever it holds, by a power law. Empty without clicks."""
    depth = max((len(clicks.shown) for clicks in evidence.clicks), default=0)
    shown, clicked = np.zeros(depth), np.zeros(depth)
    for clicks in evidence.clicks:
        shown[: len(clicks.shown)] += 1
        clicked[[place for place, row in enumerate(clicks.shown) if row in clicks.clicked]] += 1
    if not clicked.any():
        return np.empty(0)
    curves = np.arange(1.0, depth + 1) ** -np.linspace(0, 2, 41)[:, None]
    curves *= (clicked.sum() / (curves @ shown))[:, None]
    rates: Doubles = curves[(np.log(curves) @ clicked).argmax()]
    return rates
