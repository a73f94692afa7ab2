"""Reads what each mark, unmarked result and click says of whether two images belong together."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from likewise.learning.evidence import Evidence, Judgement
from likewise.learning.types import Doubles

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


class Statement(NamedTuple):
    """`weight` runs from −1 (apart) to 1 (together)."""

    query: int
    result: int
    weight: float


def statements_of_marks(evidence: Evidence) -> list[Statement]:
    """Lists the graded pairs, the marks, and the unmarked results that a thorough user passed over."""
    found = [Statement(pair.a, pair.b, 2 * pair.similarity - 1) for pair in evidence.pairs]
    for judgement, skipped in zip(evidence.judgements, passed_over(evidence.judgements), strict=True):
        found += [Statement(judgement.query, row, 1.0) for row in judgement.relevant]
        found += [Statement(judgement.query, row, -1.0) for row in judgement.irrelevant]
        weight = PASSED_OVER_WEIGHT if judgement.irrelevant else -PASSED_OVER_WEIGHT
        found += [Statement(judgement.query, row, weight) for row in skipped]
    return [statement for statement in found if statement.query != statement.result]


def statements_of_clicks(evidence: Evidence) -> list[Statement]:
    """Lists each clicked pair once, unless a mark speaks of it. Repeats come ever closer to a mark."""
    marked = {frozenset(statement[:2]) for statement in statements_of_marks(evidence)}
    doubts: dict[tuple[int, int], float] = {}
    for clicks in evidence.clicks:
        for row in clicks.clicked:
            if row != clicks.query and frozenset((clicks.query, row)) not in marked:
                weight = CHOSEN_WEIGHT if row in clicks.chosen else CLICK_WEIGHT
                doubts[clicks.query, row] = doubts.get((clicks.query, row), 1.0) * (1 - weight)
    return [Statement(*pair, min(1 - doubt, 0.9)) for pair, doubt in doubts.items()]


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


def click_rates(evidence: Evidence) -> Doubles:
    """Estimates how often each place is clicked, whatever it holds: a power law, fitted to the clicks."""
    depth = max((len(clicks.shown) for clicks in evidence.clicks), default=0)
    shown, clicked = np.zeros(depth), np.zeros(depth)
    for clicks in evidence.clicks:
        shown[: len(clicks.shown)] += 1
        clicked[[place for place, row in enumerate(clicks.shown) if row in clicks.clicked]] += 1
    logs = np.log(np.arange(1, depth + 1))
    if not clicked.any():
        return np.ones(depth)
    curves = np.exp(-np.linspace(0, 2, 41)[:, None] * logs)
    likelihoods = np.log(curves) @ clicked - clicked.sum() * np.log(curves @ shown)
    rates: Doubles = curves[likelihoods.argmax()]
    return rates
