"""What the indexes share that the user turns on, and that a task then keeps level with the library."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import sqlalchemy as sa

from likewise.app.jobs.schemas import IndexState, TaskState
from likewise.app.jobs.task import Run, Task
from likewise.storage.records import jobs, revisions
from likewise.storage.records.jobs import Job


class OptionalIndex(Protocol):
    def state(self) -> IndexState: ...

    def lacks_images(self, tx: sa.Connection) -> bool: ...

    def build(self, run: Run) -> None: ...


@dataclass
class Indexing(Task):
    index: OptionalIndex
    optional = True  # It can take hours, and nothing else needs it.

    def is_due(self, tx: sa.Connection) -> bool:
        return self.index.lacks_images(tx)

    def run(self, run: Run) -> None:
        self.index.build(run)

    def states(self, tx: sa.Connection, pending: Sequence[Job]) -> list[TaskState]:
        if not pending:
            return []
        [state, *_], index = super().states(tx, pending), self.index.state()
        state.done, state.total, state.unit = index.done, index.total, "images"
        if index.error:
            state.stage, state.error = "failed", index.error
        return [state]


def index_state(tx: sa.Connection, kind: str, done: int | None) -> IndexState:
    """Tells how far the task of this `kind` is with an index that has `done` images, or None if it is off."""
    total = revisions.state(tx).image_count
    if done is None:
        return IndexState(enabled=False, status="off", done=0, total=total, error=None)
    if done >= total:
        return IndexState(enabled=True, status="ready", done=done, total=total, error=None)
    is_running = any((job.kind, job.state) == (kind, "running") for job in jobs.pending(tx))
    error = None if is_running else jobs.last_error(tx, None, kind)
    return IndexState(enabled=True, status="building", done=done, total=total, error=error)
