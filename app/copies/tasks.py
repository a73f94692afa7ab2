"""The background work of the index of originals."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from likewise.app.copies.originals import Originals
from likewise.app.jobs.schemas import TaskState
from likewise.app.jobs.task import Run, Task
from likewise.storage.records.jobs import Job


@dataclass
class IndexOriginals(Task):
    originals: Originals
    kind, title = "originals", "Indexing originals"
    optional = True  # It can take hours, and nothing else needs it.

    def is_due(self, tx: sa.Connection) -> bool:
        return self.originals.lacks_images(tx)

    def run(self, run: Run) -> None:
        self.originals.index().build(run)

    def states(self, tx: sa.Connection, pending: Sequence[Job]) -> list[TaskState]:
        if not pending:
            return []
        [state, *_], index = super().states(tx, pending), self.originals.state()
        state.done, state.total, state.unit = index.done, index.total, "images"
        if index.error:
            state.stage, state.error = "failed", index.error
        return [state]
