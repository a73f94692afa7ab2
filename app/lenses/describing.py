"""The networks' work in the background: how far it is, and when it must wait."""

import threading
import time
from collections.abc import Callable

from likewise.app.jobs.schemas import TaskState
from likewise.app.jobs.task import Postponed
from likewise.app.lenses.backfill import Backfill
from likewise.app.lenses.waiting import networks_among, waiting_images, wanted_by
from likewise.features.descriptors.registry import NEURAL
from likewise.learning.learners.base import Progress
from likewise.storage.db.base import Database
from likewise.storage.records import jobs, lenses, revisions

# Counting scans the library, so a large one's count is kept for a second for each so many images.
_IMAGES_A_SECOND = 100_000


class Describing:
    def __init__(self, database: Database, backfill: Backfill) -> None:
        self._database, self._backfill = database, backfill
        self._lock = threading.Lock()
        self._backlog: tuple[int, int, str | None] = 0, 0, None
        self._recount_at = 0.0

    def complete(self, lens_id: int, progress: Progress, give_way: Callable[[], None]) -> list[str]:
        """Backfills a lens's descriptors, and returns them. Raises `Postponed` when networks must wait."""
        wanted = self._wanted_by(lens_id)

        def unless_changed() -> None:
            give_way()
            if self._wanted_by(lens_id) != wanted:
                raise Postponed

        self._backfill.complete(wanted, progress, unless_changed)
        return wanted

    def state(self) -> TaskState | None:
        """Tells how far the networks are. None if no image waits for one."""
        with self._lock:
            waiting, images, error = self._counted()
        if not waiting:
            return None
        with self._database.reading() as tx:
            is_running = any(job.lens_id and job.state == "running" for job in jobs.pending(tx))
        state = TaskState(
            kind="build",
            title="Describing images",
            stage="failed" if error else "running" if is_running else "queued",
            done=images - waiting,
            total=images,
            unit="images",
            error=error,
        )
        if download := next(filter(None, (n.checkpoint.download.bytes for n in NEURAL.values())), None):
            state.stage, state.unit, (state.done, state.total) = "downloading", "bytes", download
        return state

    def _counted(self) -> tuple[int, int, str | None]:
        """Counts the images that wait and all images, and finds why a lens has stopped describing them."""
        if (began := time.monotonic()) >= self._recount_at:
            waiting, error = set[int](), None
            with self._database.reading() as tx:
                busy = {job.lens_id for job in jobs.pending(tx)}
                for lens in lenses.every(tx):
                    if networks_among(wanted := wanted_by(tx, lens)):
                        waiting |= (own := waiting_images(tx, lens, wanted))
                        if own and lens.id not in busy:
                            error = jobs.last_error(tx, lens.id, "build")
                images = revisions.state(tx).image_count
            self._backlog, self._recount_at = (
                (len(waiting), images, error),
                began + images // _IMAGES_A_SECOND,
            )
        return self._backlog

    def _wanted_by(self, lens_id: int) -> list[str]:
        with self._database.reading() as tx:
            return wanted_by(tx, lens) if (lens := lenses.by_id(tx, lens_id)) else []
