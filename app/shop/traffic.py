"""Counts a storefront's searches and clicks, reports them, and starts and stops its experiments."""

import logging
import threading
from collections import Counter
from datetime import timedelta
from typing import NamedTuple

from likewise.app.common.lookups import lens_named
from likewise.app.lenses.trigger import schedule_adaptation
from likewise.app.lenses.views import Views
from likewise.app.shop import experiments, schemas
from likewise.storage.db.base import Database, now
from likewise.storage.errors import StorageError
from likewise.storage.records import lenses, traffic

_log = logging.getLogger(__name__)

_FLUSH_SECONDS = 1.0


class Searcher(NamedTuple):
    lens_id: int
    experiment_id: int | None
    visitor: int  # 0 outside an experiment


class Traffic:
    """Counts in memory, and stores once a second. A crash loses that second's counts, but no click record."""

    def __init__(self, database: Database, views: Views) -> None:
        self._database, self._views = database, views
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
            experiment=experiments.summary_of(latest) if latest else None,
        )

    def start_experiment(self, name: str, new: schemas.NewExperiment) -> schemas.Traffic:
        """Starts one in place of the lens's last."""
        with self._database.reading() as tx:
            pair = experiments.contenders(tx, lens_named(tx, name), new.challenger, new.baseline)
        for number in pair:  # Whoever asks waits for their indexes, and no shopper does.
            self._views.current(name, number).snapshot()
        with self._database.writing() as tx:
            lens = lens_named(tx, name)
            traffic.start_experiment(tx, lens.id, *experiments.contenders(tx, lens, *pair), new.roll_back)
        return self.read(name)

    def stop_experiment(self, name: str) -> schemas.Traffic:
        with self._database.writing() as tx:
            traffic.end_experiment(tx, lens_named(tx, name).id)
        return self.read(name)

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
                        experiments.count_searches(tx, experiment_id, visitor, count)
