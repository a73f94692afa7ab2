"""The one interface of background work. A capability's `tasks.py` implements it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import sqlalchemy as sa

from likewise.app.jobs.schemas import TaskState
from likewise.storage.records import lenses
from likewise.storage.records.jobs import Job


class Postponed(Exception):
    """Stops a job that must wait. It stays queued, and holds neither a thread nor a lease meanwhile."""


@dataclass(frozen=True)
class Run:
    """What the queue hands to a task. Both functions may raise, and the task lets that pass."""

    progress: Callable[[float], None]  # takes the fraction that is done; raises when the library closes
    give_way: Callable[[], None]  # raises `Postponed` during a pause, or while urgent work is under way
    job_id: int = 0  # 0 for a local task
    lens_id: int = 0  # 0 unless the job is a lens's


class Task(ABC):
    """One kind of background work. It commits piece by piece, so that a later run goes on from there.

    Its jobs are rows, which any process of the library may take. A `local` task has no rows: every process
    runs it for itself, as it must if the work needs that machine's folders.
    """

    kind: ClassVar[str]  # stored with its jobs
    title: ClassVar[str]  # shown beside its progress
    interval: ClassVar[float] = 0.3  # seconds between two calls of `is_due`
    local: ClassVar[bool] = False
    pausable: ClassVar[bool] = False  # whether `give_way` heeds the user's pause
    optional: ClassVar[bool] = False  # whether `Jobs.finish` leaves it, unless it is named

    @abstractmethod
    def run(self, run: Run) -> None: ...

    def is_due(self, tx: sa.Connection) -> bool:
        """Whether there is work. Writes that queue the job in their own transaction need no such poll."""
        return False

    def is_urgent(self) -> bool:
        """Whether other tasks must give way to it at the moment."""
        return False

    def follow_up(self, tx: sa.Connection, job: Job) -> None:  # noqa: B027
        """Queues what a job leaves to do, in the transaction that ends it."""

    def states(self, tx: sa.Connection, pending: Sequence[Job]) -> list[TaskState]:
        """Tells how far the work is. By default that is the progress of its `pending` jobs."""
        return [
            TaskState(
                kind=self.kind,
                title=self.title,
                lens=lens.name if (lens := lenses.by_id(tx, job.lens_id or 0)) else None,
                stage="running" if job.state == "running" else "queued",
                done=round(100 * job.progress),
                total=100,
                unit="percent",
            )
            for job in pending
        ]
