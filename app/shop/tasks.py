"""The background work of a shop."""

import time
from dataclasses import dataclass

import sqlalchemy as sa

from likewise.app.jobs.task import Run, Task
from likewise.app.shop.feeds.sales import change_due_prices
from likewise.storage.db.base import Database, now
from likewise.storage.records import feeds, queries, traffic


@dataclass
class ChangePrices(Task):
    """Begins and ends sales on time."""

    database: Database
    kind, title = "prices", "Changing prices"
    local = True

    def is_due(self, tx: sa.Connection) -> bool:
        return feeds.has_price_change(tx, now())

    def run(self, run: Run) -> None:
        while change_due_prices(self.database):
            run.progress(0)  # which ends it when the library closes


@dataclass
class ExpireVisits(Task):
    """Deletes what was kept of the searches that take no more events."""

    database: Database
    kind, title = "visits", "Forgetting old searches"
    local, interval = True, 3600

    def is_due(self, tx: sa.Connection) -> bool:
        return True

    def run(self, run: Run) -> None:
        with self.database.writing() as tx:
            traffic.delete_visits(tx, int(time.time()))
            queries.delete_expired(tx)
