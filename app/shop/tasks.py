"""The background work of a shop."""

from dataclasses import dataclass

import sqlalchemy as sa

from likewise.app.jobs.task import Run, Task
from likewise.app.shop.feeds.sales import change_due_prices
from likewise.app.shop.visits import Visits
from likewise.storage.db.base import Database, now
from likewise.storage.records import price_changes


@dataclass
class ChangePrices(Task):
    database: Database
    kind, title = "prices", "Changing prices"
    local = True

    def is_due(self, tx: sa.Connection) -> bool:
        return price_changes.any_due(tx, now())

    def run(self, run: Run) -> None:
        change_due_prices(self.database)


@dataclass
class ExpireVisits(Task):
    visits: Visits
    kind, title = "visits", "Forgetting old searches"
    local, interval = True, 3600

    def is_due(self, tx: sa.Connection) -> bool:
        return True

    def run(self, run: Run) -> None:
        self.visits.expire()
