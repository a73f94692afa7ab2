"""The background work of imported folders."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from likewise.app.ingest.folders.sync import FolderImport
from likewise.app.ingest.folders.watch import FolderWatch
from likewise.app.jobs.schemas import TaskState
from likewise.app.jobs.task import Run, Task
from likewise.storage.records.jobs import Job


@dataclass
class ImportBatch(Task):
    folders: FolderImport
    kind, title = "import", "Importing"

    def run(self, run: Run) -> None:
        self.folders.take_batch(run.job_id, run.progress)

    def states(self, tx: sa.Connection, pending: Sequence[Job]) -> list[TaskState]:
        return []  # The import that queued the batches counts their files.


@dataclass
class Watch(Task):
    watch: FolderWatch
    kind, title = "watch", "Importing"
    local = True

    def run(self, run: Run) -> None:
        raise NotImplementedError

    def is_urgent(self) -> bool:
        return self.watch.progress is not None

    def states(self, tx: sa.Connection, pending: Sequence[Job]) -> list[TaskState]:
        if (progress := self.watch.progress) is None:
            return []
        done, total = progress
        return [
            TaskState(kind=self.kind, title=self.title, stage="running", done=done, total=total, unit="files")
        ]
