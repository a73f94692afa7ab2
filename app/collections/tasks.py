"""The background work of collections."""

from dataclasses import dataclass

import sqlalchemy as sa

from likewise.app.collections.sorting import Sorting, due
from likewise.app.jobs.task import Run, Task


@dataclass
class Collect(Task):
    sorting: Sorting
    kind, title = "collect", "Sorting collections"

    def is_due(self, tx: sa.Connection) -> bool:
        return bool(due(tx))

    def run(self, run: Run) -> None:
        self.sorting.catch_up(run.progress)
