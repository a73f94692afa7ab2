"""Picks the two versions of a lens that an experiment interleaves, and judges between them."""

from typing import Any

import sqlalchemy as sa

from likewise.app.common.errors import Conflict, InvalidRequest
from likewise.app.common.text import counted, sentence
from likewise.app.lenses.versions import pin
from likewise.app.lenses.views import learned_version
from likewise.app.shop.schemas import Experiment
from likewise.learning.ranking.interleaving import FIRST, SECOND, outcome, preference_interval, winner
from likewise.storage.records import lenses, traffic, versions
from likewise.storage.records.lenses import Lens

MOST_SEARCHES = 50_000  # Meanwhile the storefront gets none of what the lens goes on to learn.
_MOST_OF_A_VISITOR = MOST_SEARCHES // 100
# A vote that could swing for ever would give chance more tries at a verdict than the interval allows for.
_FINAL_MARGIN = 2


def count_searches(tx: sa.Connection, experiment_id: int, visitor: int, searches: int) -> None:
    """Counts a visitor's searches, but not so many that one visitor could use the experiment up."""
    if ballot := traffic.add_to_ballot(tx, experiment_id, visitor, searches=searches):
        room = max(_MOST_OF_A_VISITOR - (ballot.searches - searches), 0)
        _count(tx, experiment_id, searches=min(searches, room))


def vote(tx: sa.Connection, experiment_id: int, visitor: int | None, before: int, after: int) -> None:
    """Moves a search from one side to another.

    A visitor has one vote, for the side that won more of their searches, and final once that leads by two.
    Without a visitor, the search is a vote of its own.
    """
    if before == after:
        return
    if visitor is not None:
        ballot, change = traffic.add_to_ballot(tx, experiment_id, visitor), after - before
        if ballot is None or abs(ballot.margin) >= _FINAL_MARGIN:
            return
        traffic.add_to_ballot(tx, experiment_id, visitor, margin=change)
        before, after = outcome([ballot.margin]), outcome([ballot.margin, change])
    wins, losses = ((after == side) - (before == side) for side in (FIRST, SECOND))
    _count(tx, experiment_id, wins=wins, losses=losses)


def _count(tx: sa.Connection, experiment_id: int, searches: int = 0, wins: int = 0, losses: int = 0) -> None:
    """Adds to a running experiment, and ends it once it has a winner or has had its searches."""
    if (totals := traffic.tally(tx, experiment_id, searches, wins, losses)) is None:
        return
    lens_id, baseline, may_roll_back, searches, wins, losses = totals
    if (side := winner(wins, losses)) or searches >= MOST_SEARCHES:
        rolls_back = bool(may_roll_back) and side == SECOND
        traffic.end_experiment(tx, lens_id, rolled_back=rolls_back)
        if rolls_back and (lens := lenses.by_id(tx, lens_id)):
            pin(tx, lens, baseline)


def summary_of(experiment: sa.Row[Any]) -> Experiment:
    wins, losses = experiment.wins, experiment.losses
    names = [f"version {n}" if n else "no learning" for n in (experiment.challenger, experiment.baseline)]
    (low, high), side = preference_interval(wins, losses), winner(wins, losses)
    if side:
        better, worse = names[::side]
        verdict = f"Shoppers prefer {better} to {worse}"
        verdict += ", so the lens was rolled back" if experiment.rolled_back else ""
    elif experiment.ended_at:
        verdict = f"It ended with no clear preference between {' and '.join(names)}"
    else:
        verdict = f"There is no clear preference between {' and '.join(names)} yet"
    if decided := wins + losses:
        share = f"{wins / decided:.0%} ({low:.0%} to {high:.0%})"
        verdict += f". {names[0].capitalize()} won {share} of {counted(decided, 'vote')}"
    return Experiment(
        **experiment._asdict(),
        preference=round(wins / decided, 4) if decided else None,
        interval=(low, high),
        winner="challenger" if side == FIRST else "baseline" if side else None,
        summary=sentence(verdict),
    )


def contenders(
    tx: sa.Connection, lens: Lens, challenger: int | None, baseline: int | None
) -> tuple[int, int]:
    """Checks the versions. By default they are the one in use and the one before it."""
    challenger = lens.active_version if challenger is None else challenger
    current = set(lens.descriptors)
    if baseline is None:
        usable = (v for v in versions.of_lens(tx, lens.id) if not v.pruned and set(v.fingerprints) == current)
        baseline = max((version.version for version in usable if version.version < challenger), default=0)
    if challenger == baseline == 0:
        raise Conflict(f"The lens {lens.name!r} searches without learning, so there is nothing to compare.")
    if challenger == baseline:
        raise InvalidRequest("An experiment needs two different versions.")
    for number in filter(None, (challenger, baseline)):
        if set(learned_version(tx, lens, number).fingerprints) != current:
            raise Conflict(f"Metric version {number} has other descriptors than the lens has now.")
    return challenger, baseline
