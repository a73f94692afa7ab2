"""Counts a storefront's searches in memory, and stores the counts once a second."""

import logging
import threading
from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from likewise.app.common.lookups import lens_named
from likewise.app.lenses.trigger import schedule_adaptation
from likewise.app.shop import experiments
from likewise.app.shop.experiments import ExperimentSummary
from likewise.storage.db.base import Database, now
from likewise.storage.errors import StorageError
from likewise.storage.records import lenses, traffic

_log = logging.getLogger(__name__)

DAYS = 30
_FLUSH_SECONDS = 1.0


class Searcher(NamedTuple):
    lens_id: int
    experiment_id: int | None
    visitor: int  # 0 outside an experiment


@dataclass(frozen=True)
class TrafficSummary:
    searches: int
    clicked: int
    click_rate: float | None
    days: list[traffic.Day]
    experiment: ExperimentSummary | None


class Traffic:
    """A crash loses the last second's counts, but no click: those are stored as they come."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._searches, self._clicked = Counter[Searcher](), Counter[int]()
        self._lock, self._flushing = threading.Lock(), threading.Lock()
        self._timer: threading.Timer | None = None

    def count_search(self, searcher: Searcher) -> None:
        with self._lock:
            self._searches[searcher] += 1
            self._flush_soon()

    def count_click(self, lens_id: int) -> None:
        """Counts a search's first click."""
        with self._lock:
            self._clicked[lens_id] += 1
            self._flush_soon()

    def of_lens(self, name: str) -> TrafficSummary:
        self.flush()
        with self._database.reading() as tx:
            lens = lens_named(tx, name)
            days = traffic.days_since(tx, lens.id, now().date() - timedelta(DAYS - 1))
            latest = traffic.experiment_of(tx, lens.id)
        searches, clicked = sum(day.searches for day in days), sum(day.clicked for day in days)
        rate = round(min(clicked / searches, 1), 4) if searches else None
        experiment = experiments.summary_of(latest) if latest else None
        return TrafficSummary(searches, clicked, rate, days, experiment)

    def flush(self) -> None:
        """Stores the counts, and queues the adaptations that the clicks have made due."""
        with self._flushing:
            with self._lock:
                searches, clicked, timer = self._searches, self._clicked, self._timer
                self._searches, self._clicked, self._timer = Counter(), Counter(), None
            if timer:
                timer.cancel()
            try:
                if searches or clicked:
                    self._store(searches, clicked)
            except StorageError as error:
                _log.warning("A storefront's counts wait for its next search. %s", error)
                with self._lock:
                    self._searches += searches
                    self._clicked += clicked

    def _flush_soon(self) -> None:
        if self._timer is None:
            self._timer = threading.Timer(_FLUSH_SECONDS, self.flush)
            self._timer.daemon = True
            self._timer.start()

    def _store(self, searches: Counter[Searcher], clicked: Counter[int]) -> None:
        with self._database.writing() as tx:
            for lens in lenses.every(tx):
                own = {searcher: count for searcher, count in searches.items() if searcher.lens_id == lens.id}
                if own or clicked[lens.id]:
                    traffic.count(tx, lens.id, sum(own.values()), clicked[lens.id])
                if clicked[lens.id]:
                    schedule_adaptation(tx, lens)
                for (_, experiment_id, visitor), count in own.items():
                    if experiment_id:
                        experiments.count_searches(tx, lens.id, experiment_id, visitor, count)
