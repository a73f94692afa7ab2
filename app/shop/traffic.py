"""Counts a storefront's searches and clicks, and judges by them between an experiment's two versions."""

import logging
import threading
from collections import Counter
from datetime import timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from likewise.app.common.errors import Conflict, InvalidRequest
from likewise.app.common.lookups import lens_named
from likewise.app.common.text import counted, sentence
from likewise.app.lenses.lenses import pin
from likewise.app.lenses.trigger import schedule_adaptation
from likewise.app.lenses.views import Views, learned_version
from likewise.app.shop import schemas
from likewise.learning.ranking.interleaving import FIRST, SECOND, outcome, preference_interval, winner
from likewise.storage.db.base import Database, now
from likewise.storage.errors import StorageError
from likewise.storage.records import lenses, traffic, versions
from likewise.storage.records.lenses import Lens

_log = logging.getLogger(__name__)

_FLUSH_SECONDS = 1.0
MOST_SEARCHES = 50_000  # Meanwhile the storefront gets none of what the lens goes on to learn.
_MOST_OF_A_VISITOR = MOST_SEARCHES // 100
# A vote that could swing for ever would give chance more tries at a verdict than the interval allows for.
_FINAL_MARGIN = 2


class Counted(NamedTuple):
    """A search, or its first click."""

    lens_id: int
    experiment_id: int | None = None
    visitor: int = 0  # only within an experiment
    is_click: bool = False


class Traffic:
    """Counts in memory, and stores once a second. A crash loses that second's counts, but no click record."""

    def __init__(self, database: Database, views: Views) -> None:
        self._database, self._views = database, views
        self._counts = Counter[Counted]()
        self._lock, self._flushing = threading.Lock(), threading.Lock()
        self._timer: threading.Timer | None = None

    def count(self, one: Counted) -> None:
        with self._lock:
            self._counts[one] += 1
            if self._timer is None:
                self._timer = threading.Timer(_FLUSH_SECONDS, self.flush)
                self._timer.daemon = True
                self._timer.start()

    def read(self, name: str) -> schemas.Traffic:
        self.flush()
        with self._database.reading() as tx:
            lens = lens_named(tx, name)
            days = traffic.days_since(tx, lens.id, now().date() - timedelta(schemas.DAYS - 1))
            latest = traffic.experiment_of(tx, lens.id)
        searches, clicked = sum(day.searches for day in days), sum(day.clicked for day in days)
        return schemas.Traffic(
            searches=searches,
            clicked=clicked,
            click_rate=round(min(clicked / searches, 1), 4) if searches else None,
            days=[schemas.TrafficOfADay(**day._asdict()) for day in days],
            experiment=_summary_of(latest) if latest else None,
        )

    def start_experiment(self, name: str, new: schemas.NewExperiment) -> schemas.Traffic:
        """Starts one in place of the lens's last."""
        with self._database.reading() as tx:
            pair = _contenders(tx, lens_named(tx, name), new.challenger, new.baseline)
        for number in pair:  # Whoever asks waits for their indexes, and no shopper does.
            self._views.current(name, number).snapshot()
        with self._database.writing() as tx:
            lens = lens_named(tx, name)
            traffic.start_experiment(tx, lens.id, *_contenders(tx, lens, *pair), new.roll_back)
        return self.read(name)

    def stop_experiment(self, name: str) -> schemas.Traffic:
        with self._database.writing() as tx:
            traffic.end_experiment(tx, lens_named(tx, name).id)
        return self.read(name)

    def flush(self) -> None:
        """Stores the counts, and queues the adaptations that the clicks have made due."""
        with self._flushing:
            with self._lock:
                counts, timer = self._counts, self._timer
                self._counts, self._timer = Counter(), None
            if timer:
                timer.cancel()
            try:
                if counts:
                    with self._database.writing() as tx:
                        _store(tx, counts)
            except StorageError as error:
                _log.warning("A storefront's counts wait for its next search. %s", error)
                with self._lock:
                    self._counts += counts


def _store(tx: sa.Connection, counts: Counter[Counted]) -> None:
    for lens in lenses.every(tx):
        if total := sum(count for one, count in counts.items() if one.lens_id == lens.id):
            clicked = counts[Counted(lens.id, is_click=True)]
            traffic.count(tx, lens.id, total - clicked, clicked)
            if clicked:
                schedule_adaptation(tx, lens)
    for (_, experiment_id, visitor, _), searches in counts.items():
        if experiment_id and (ballot := traffic.add_to_ballot(tx, experiment_id, visitor, searches=searches)):
            # One visitor must not use the experiment up.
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


def _summary_of(experiment: sa.Row[Any]) -> schemas.Experiment:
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
    return schemas.Experiment(
        **experiment._asdict(),
        preference=round(wins / decided, 4) if decided else None,
        interval=(low, high),
        winner="challenger" if side == FIRST else "baseline" if side else None,
        summary=sentence(verdict),
    )


def _contenders(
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
