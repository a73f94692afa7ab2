"""The background work of images."""

from dataclasses import dataclass

import sqlalchemy as sa

from likewise.app.images.trash import Trash
from likewise.app.jobs.task import Run, Task
from likewise.storage.db.base import now
from likewise.storage.records import trash


@dataclass
class ExpireTrash(Task):
    trash: Trash
    kind, title = "trash", "Emptying the trash"
    local, interval = True, 3600

    def is_due(self, tx: sa.Connection) -> bool:
        return True

    def run(self, run: Run) -> None:
        self.trash.delete(before=now() - trash.LIFETIME)
