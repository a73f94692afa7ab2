"""The networks' work in the background: how far it is, and when it must wait."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from likewise.app.core.jobs import Postponed
from likewise.app.core.waiting import networks_among, waiting_images, wanted_by
from likewise.app.images.backfill import Backfill
from likewise.features.descriptors.registry import NEURAL
from likewise.learning.learners.base import Progress
from likewise.storage.db.base import Database
from likewise.storage.records import jobs, lenses, revisions, settings

Stage = Literal["downloading", "describing", "importing", "paused", "failed"]

_PACE_SECONDS = 30
# Counting scans the library, so a large one's count is kept for a second for each so many images.
_IMAGES_A_SECOND = 100_000


@dataclass(frozen=True)
class DescribingState:
    stage: Stage
    done: int  # bytes while downloading, and otherwise images
    total: int
    seconds_left: int | None = None
    error: str | None = None


class Pace:
    """Estimates the time left from how fast what is left has lately shrunk."""

    def __init__(self) -> None:
        self._stage: Stage | None = None
        self._seen = deque[tuple[float, int]]()

    def seconds_left(self, stage: Stage, left: int, moment: float) -> int | None:
        seen = self._seen
        if stage != self._stage or (seen and left > seen[-1][1]):
            self._stage = stage
            seen.clear()
        if not seen or left < seen[-1][1]:
            seen.append((moment, left))
        while len(seen) > 3 and moment - seen[0][0] > _PACE_SECONDS:
            seen.popleft()
        # The first stretch may hold the loading of the model, so it is left out.
        if len(seen) < 3:
            return None
        return round(left * (seen[-1][0] - seen[1][0]) / (seen[1][1] - left))


class Describing:
    def __init__(self, database: Database, backfill: Backfill, is_importing: Callable[[], bool]) -> None:
        self._database, self._backfill, self._is_importing = database, backfill, is_importing
        self._pace, self._lock = Pace(), threading.Lock()
        self._backlog: tuple[int, int, str | None] = 0, 0, None
        self._recount_at = 0.0
        self._awaiting: set[int] = set()

    def is_paused(self) -> bool:
        with self._database.reading() as tx:
            return settings.get(tx, "networks_paused") is not None

    def set_paused(self, paused: bool) -> None:
        """Pauses, or goes on. Going on also tries again where a build has failed."""
        with self._database.writing() as tx:
            if paused:
                return settings.put(tx, "networks_paused", "yes")
            settings.delete(tx, "networks_paused")
            for lens in lenses.every(tx):
                if waiting_images(tx, lens, wanted_by(tx, lens)):
                    jobs.enqueue(tx, "build", lens.id)
        return None

    def complete(self, lens_id: int, progress: Progress) -> list[str]:
        """Backfills a lens's descriptors, and returns them. Raises `Postponed` when networks must wait."""
        wanted = self._wanted_by(lens_id)

        def give_way() -> None:
            must_rest = threading.get_ident() not in self._awaiting and self.is_paused()
            if must_rest or self._is_importing() or self._wanted_by(lens_id) != wanted:
                raise Postponed

        self._backfill.complete(wanted, progress, give_way)
        return wanted

    @contextmanager
    def despite_pause(self) -> Iterator[None]:
        """Lets the jobs that this thread runs ignore a pause, for a caller that waits for them."""
        self._awaiting.add(threading.get_ident())
        try:
            yield
        finally:
            self._awaiting.discard(threading.get_ident())

    def state(self) -> DescribingState | None:
        """Tells how far the networks are. None if no image waits for one."""
        with self._lock:
            waiting, images, error = self._counted()
            if not waiting:
                self._pace = Pace()
                return None
            stage: Stage = "importing" if self._is_importing() else "describing"
            done, total = images - waiting, images
            if download := next(filter(None, (n.checkpoint.download.bytes for n in NEURAL.values())), None):
                stage, (done, total) = "downloading", download
            elif error:
                stage = "failed"
            elif self.is_paused():
                stage = "paused"
            seconds = self._pace.seconds_left(stage, total - done, time.monotonic())
            is_moving = stage in ("downloading", "describing")
            return DescribingState(stage, done, total, seconds if is_moving else None, error)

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
