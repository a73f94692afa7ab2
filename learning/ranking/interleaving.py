"""Shows two rankings as one list, and tells from the clicks which of them people prefer."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

Item = TypeVar("Item")

FIRST, SECOND, BOTH = 1, -1, 0
LEVEL = 0.99
_PRIOR = 10  # as if each side had won so often: real preferences lie near a half


def team_draft(
    first: Sequence[Item],
    second: Sequence[Item],
    k: int,
    coin: Callable[[], bool],
    identity: Callable[[Item], Hashable] = lambda item: item,
) -> list[tuple[Item, int]]:
    """Lets the rankings pick in turn, in an order that `coin` draws for each round (Radlinski et al., 2008).

    Each item comes with the side that picked it. One that both would pick next says nothing about either.
    """
    waiting = {FIRST: list(first[::-1]), SECOND: list(second[::-1])}
    drafted, taken, lead = list[tuple[Item, int]](), set[Hashable](), 0
    while len(drafted) < k:
        for rest in waiting.values():
            while rest and identity(rest[-1]) in taken:
                rest.pop()
        if not (tops := {side: rest[-1] for side, rest in waiting.items() if rest}):
            break
        if len(tops) == 1 or (not lead and identity(tops[FIRST]) == identity(tops[SECOND])):
            item, side = next(iter(tops.values())), BOTH
        else:
            side = -lead or (FIRST if coin() else SECOND)
            item, lead = tops[side], lead + side
        drafted.append((item, side))
        taken.add(identity(item))
    return drafted


def outcome(sides: Iterable[int]) -> int:
    """Gives the side that got more of one search's clicks, or `BOTH`."""
    total = sum(sides)
    return FIRST if total > 0 else SECOND if total < 0 else BOTH


def winner(wins: int, losses: int) -> int:
    """Gives the side that people prefer, or `BOTH` while the interval holds a half."""
    return outcome([wins - losses]) if _is_ruled_out(0.5, wins, losses) else BOTH


def preference_interval(wins: int, losses: int) -> tuple[float, float]:
    """Bounds the share of decided searches that the first side wins.

    It is a confidence sequence (Robbins, 1970): with the chance `LEVEL` it holds at every look, not at one.
    """

    def edge(outside: float) -> float:
        inside = (wins + 0.5) / (wins + losses + 1)
        for _ in range(30):
            middle = (inside + outside) / 2
            inside, outside = (inside, middle) if _is_ruled_out(middle, wins, losses) else (middle, outside)
        return round(outside, 4)

    return edge(0.0), edge(1.0)


def _is_ruled_out(share: float, wins: int, losses: int) -> bool:
    """Applies Ville's inequality to the likelihood ratio of a mixture of all shares to this one."""
    mixture = _log_beta(_PRIOR + wins, _PRIOR + losses) - _log_beta(_PRIOR, _PRIOR)
    return mixture - wins * math.log(share) - losses * math.log1p(-share) > -math.log(1 - LEVEL)


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
