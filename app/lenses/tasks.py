"""The background work of lenses."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from likewise.app.jobs.schemas import TaskState
from likewise.app.jobs.task import Run, Task
from likewise.app.lenses.adaptation import Adaptation
from likewise.app.lenses.scheduling import schedule_build
from likewise.app.lenses.trigger import schedule_adaptation
from likewise.storage.records import lenses
from likewise.storage.records.jobs import Job


@dataclass
class _LensTask(Task):
    adaptation: Adaptation
    pausable = True

    def follow_up(self, tx: sa.Connection, job: Job) -> None:
        """Queues what arrived meanwhile, so that a lens is never `ready` with work due."""
        if lens := lenses.by_id(tx, job.lens_id or 0):
            schedule_build(tx, lens)
            schedule_adaptation(tx, lens)


class Build(_LensTask):
    kind, title = "build", "Building"

    def run(self, run: Run) -> None:
        self.adaptation.build(run.lens_id, run.progress, run.give_way)

    def states(self, tx: sa.Connection, pending: Sequence[Job]) -> list[TaskState]:
        backlog = self.adaptation.describing.state()
        return [backlog] if backlog else super().states(tx, pending)


class Adapt(_LensTask):
    kind, title = "adapt", "Learning"

    def run(self, run: Run) -> None:
        self.adaptation.adapt(run.lens_id, run.progress, run.give_way)
