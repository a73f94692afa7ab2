"""The background work of lenses."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa

from likewise.app.common.cache import RevisionCache
from likewise.app.jobs.schemas import TaskState
from likewise.app.jobs.task import Run, Task
from likewise.app.lenses.adaptation import Adaptation
from likewise.app.lenses.model import words_descriptor
from likewise.app.lenses.scheduling import learned_is_stale, schedule_build, waiting_images, wanted_by
from likewise.app.lenses.trigger import schedule_adaptation
from likewise.features.descriptors.neural.siglip import TEXT_TOWERS
from likewise.features.descriptors.registry import MODELS
from likewise.learning.learners.base import part_of
from likewise.storage.records import jobs, lenses, revisions
from likewise.storage.records.jobs import Job

# Counting scans the library, so a count is kept for a second for each so many images.
_IMAGES_A_SECOND = 100_000


@dataclass
class _LensTask(Task):
    adaptation: Adaptation
    pausable = True

    def follow_up(self, tx: sa.Connection, job: Job) -> None:
        """Queues what arrived meanwhile, so that a lens is never `ready` with work due."""
        if lens := lenses.by_id(tx, job.lens_id or 0):
            schedule_build(tx, lens)
            schedule_adaptation(tx, lens)


class Adapt(_LensTask):
    kind, title = "adapt", "Learning"

    def run(self, run: Run) -> None:
        if lens := self.adaptation.prepare(run.lens_id, part_of(run.progress, 0, 0.05), run.give_way):
            self.adaptation.learn(lens, part_of(run.progress, 0.05, 1))


@dataclass
class Build(_LensTask):
    kind, title = "build", "Building"
    _counts: RevisionCache = field(default_factory=RevisionCache)

    def run(self, run: Run) -> None:
        """Syncs the lens with the library and with its own descriptors."""
        if not (lens := self.adaptation.prepare(run.lens_id, part_of(run.progress, 0, 0.8), run.give_way)):
            return
        with self.adaptation.stores.database.reading() as tx:
            must_relearn = learned_is_stale(tx, lens)
        if must_relearn:
            self.adaptation.learn(lens, part_of(run.progress, 0.8, 1))
        # Last, so that a text model that cannot load leaves searches by picture working.
        if reader := words_descriptor(lens.descriptors):
            TEXT_TOWERS[reader].get()

    def states(self, tx: sa.Connection, pending: Sequence[Job]) -> list[TaskState]:
        """Tells how far the networks are, or else the builds, and whether a text model is loading."""
        states = self._backlog(tx) or super().states(tx, pending)
        if any(tower.is_loading for tower in TEXT_TOWERS.values()):
            title = "Loading the text model"
            states += [
                TaskState(kind="build", title=title, stage="running", done=0, total=100, unit="percent")
            ]
        return states

    def _backlog(self, tx: sa.Connection) -> list[TaskState]:
        images = revisions.state(tx).image_count
        busy = tuple((job.lens_id, job.state) for job in jobs.pending(tx) if job.lens_id)
        period = time.monotonic() * _IMAGES_A_SECOND // max(images, 1)
        waiting, error = self._counts.get_or_compute(period, busy, lambda: _count_waiting(tx))
        if not waiting:
            return []
        state = TaskState(
            kind=self.kind,
            title="Describing images",
            stage="failed" if error else "running" if any("running" in job for job in busy) else "queued",
            done=images - waiting,
            total=images,
            unit="images",
            error=error,
        )
        if download := next(filter(None, (n.checkpoint.download.bytes for n in MODELS.values())), None):
            state.stage, state.unit, (state.done, state.total) = "downloading", "bytes", download
        return [state]


def _count_waiting(tx: sa.Connection) -> tuple[int, str | None]:
    """Counts the images that wait for a network, and finds why a lens has stopped describing them."""
    waiting, error, busy = set[int](), None, {job.lens_id for job in jobs.pending(tx)}
    for lens in lenses.every(tx):
        waiting |= (own := waiting_images(tx, lens, wanted_by(tx, lens)))
        if own and lens.id not in busy:
            error = jobs.last_error(tx, lens.id, "build")
    return len(waiting), error
