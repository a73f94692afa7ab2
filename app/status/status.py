"""Sums up the library as a whole."""

import hashlib
from dataclasses import dataclass

from likewise.app.images.images import Images
from likewise.app.ingest.folders.known_files import KnownFiles
from likewise.app.ingest.tasks import Watch
from likewise.app.jobs.queue import Jobs
from likewise.app.lenses.objects import Objects
from likewise.app.status import schemas
from likewise.storage.db.base import Database
from likewise.storage.records import collections, lenses, revisions, settings

_STAGES = {"queued": "describing", "running": "describing", "waiting": "importing"}


@dataclass
class Status:
    database: Database
    jobs: Jobs
    images: Images
    known_files: KnownFiles
    watch: Watch
    objects: Objects
    is_demo: bool = False

    def read(self) -> schemas.LibraryFacts:
        tasks = self.jobs.states()
        with self.database.reading() as tx:
            library_id = revisions.state(tx).library_id
            rows = lenses.every(tx), collections.every(tx), settings.choices(tx)
        stages = [(task.kind, task.lens, task.stage) for task in tasks]
        importing = next((task for task in tasks if task.kind in ("watch", "sources")), None)
        describing = None
        if build := next((task for task in tasks if task.kind == "build" and task.unit != "percent"), None):
            describing = vars(build) | {"stage": _STAGES.get(build.stage, build.stage)}
        return schemas.LibraryFacts(
            id=library_id,
            **vars(self.images.census()),
            activity=hashlib.sha256(repr((rows, stages)).encode()).hexdigest()[:16],
            **self.known_files.counts(),
            watching=self.watch.names,
            demo=self.is_demo,
            objects=self.objects.state(),
            tasks=tasks,
            importing=schemas.ImportProgress.model_validate(importing) if importing else None,
            describing=schemas.DescribingProgress(**describing) if describing else None,
        )

    def change(self, change: schemas.LibraryChange) -> schemas.LibraryFacts:
        if change.objects is not None:
            self.objects.turn_on() if change.objects else self.objects.turn_off()
        if change.paused is not None:
            self.jobs.set_paused(change.paused)
        if change.paused is False:
            self.objects.lenses.retry_builds()
        return self.read()
