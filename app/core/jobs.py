"""Runs the queued jobs, off the request path."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta

from likewise.app.core.scheduling import schedule_build
from likewise.app.core.trigger import schedule_adaptation
from likewise.app.errors import NotFound, ServiceError
from likewise.app.text import sentence
from likewise.features.errors import FeatureError
from likewise.learning.learners.base import Progress
from likewise.learning.types import LearningError
from likewise.storage.db.base import Database
from likewise.storage.errors import StorageError, Unavailable
from likewise.storage.records import jobs, lenses

Work = Callable[[int, Progress], None]
"""Takes the id of the job's lens, or its own if it has none."""

_log = logging.getLogger(__name__)
_POLL_SECONDS = 0.1
_IDLE_SECONDS = 0.3
_RENEW_SECONDS = 0.5
_POSTPONEMENT = timedelta(seconds=2)
_AT_ONCE = 2  # A lens that takes hours to describe the library must not hold up the others.


class _Interrupted(Exception):
    pass


class Postponed(Exception):
    """Stops a job that must wait. It stays queued, and holds neither a thread nor a lease meanwhile."""


class Jobs:
    def __init__(
        self,
        database: Database,
        work: Mapping[jobs.Kind, Work],
        hourly: Callable[[], None] = lambda: None,
        when_idle: Callable[[], None] = lambda: None,
    ) -> None:
        """`when_idle` may queue work that no write queues. It is called a few times a second."""
        self._when_idle, self._idle_due = when_idle, 0.0
        self._hourly = hourly
        self._database = database
        self._work = work
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self._running: set[int] = set()

    def get(self, job_id: int) -> jobs.Job:
        with self._database.reading() as tx:
            if job := jobs.get(tx, job_id):
                return job
        raise NotFound(f"There is no job with id {job_id}. Finished jobs are kept for a week.")

    def start(self) -> None:
        for _ in range(_AT_ONCE):
            self._threads.append(threading.Thread(target=self._keep_working, name="jobs", daemon=True))
            self._threads[-1].start()

    def stop(self) -> None:
        """Hands a running job back to the queue, or to its lease if another holds the write lock."""
        self._stopping.set()
        self._database.stop_waiting()
        for thread in self._threads:
            thread.join()

    def finish(self, kind: jobs.Kind | None = None, progress: Progress = lambda _: None) -> None:
        """Works, or waits for another process, until no job of this kind is pending.

        Without a kind it leaves the index of originals, which can take hours, and which nothing else needs.
        """
        while True:
            with self._database.reading() as tx:
                pending = dict.fromkeys(job.kind for job in jobs.pending(tx))
            if not (kinds := [one for one in pending if (one == kind if kind else one != "originals")]):
                return
            if not any(self.run_next(one, progress) for one in kinds):
                time.sleep(_POLL_SECONDS)

    def _keep_working(self) -> None:
        hourly_due = 0.0
        while not self._stopping.is_set():
            try:
                if time.monotonic() >= hourly_due:
                    hourly_due = time.monotonic() + 3600
                    self._hourly()
                if not self.run_next():
                    self._use_idle_time()
                    self._stopping.wait(_POLL_SECONDS)
            except StorageError as error:
                _log.warning("Jobs must wait. %s", error)
                self._stopping.wait(2)
            except Exception:
                _log.exception("The job queue cannot be used at the moment")
                self._stopping.wait(5)

    def _use_idle_time(self) -> None:
        if time.monotonic() >= self._idle_due:
            self._idle_due = time.monotonic() + _IDLE_SECONDS
            self._when_idle()

    def run_next(self, kind: jobs.Kind | None = None, observer: Progress = lambda _: None) -> bool:
        """Runs one job. False if none is due."""
        with self._database.reading() as tx:
            if not jobs.any_pending(tx) or not (jobs.next_due(tx, kind) or jobs.overlong_leases(tx)):
                return False
        with self._database.queueing() as tx:
            job = jobs.claim(tx, kind, self._running.copy())
        if job:
            self._running.add(job.id)
            try:
                self._run(job, observer)
            finally:
                self._running.discard(job.id)
        return job is not None

    def _run(self, job: jobs.Job, observer: Progress) -> None:
        error = None
        try:
            with self._leased(job, observer) as progress:
                self._work[job.kind](job.lens_id or job.id, progress)
        except Postponed:
            with self._database.queueing() as tx:
                jobs.release(tx, job, _POSTPONEMENT)
            return
        except (_Interrupted, KeyboardInterrupt, Unavailable) as interruption:
            # If it cannot be handed back, it is taken over when its lease has run out.
            with suppress(Unavailable), self._database.queueing() as tx:
                jobs.release(tx, job)
            if not isinstance(interruption, _Interrupted):
                raise
            return
        except (ServiceError, FeatureError, LearningError, StorageError) as failure:
            error = sentence(failure)
        except Exception as failure:
            _log.exception("Job %d failed", job.id)
            error = sentence(f"{type(failure).__name__}: {failure}")
        _log.info("Job %d (%s) %s", job.id, job.kind, f"failed: {error}" if error else "is done")
        with self._database.writing() as tx:
            jobs.finish(tx, job, error)
            # What arrived meanwhile is queued in the same step, so a lens is never `ready` with work due.
            if not error and job.lens_id and (lens := lenses.by_id(tx, job.lens_id)):
                schedule_build(tx, lens)
                schedule_adaptation(tx, lens)

    @contextmanager
    def _leased(self, job: jobs.Job, observer: Progress) -> Iterator[Progress]:
        """Renews the job's lease from a thread of its own, however long one step of the work takes."""
        over, lost = threading.Event(), threading.Event()
        fraction = 0.0

        def renew() -> None:
            while not over.wait(_RENEW_SECONDS):
                try:
                    with self._database.queueing() as tx:
                        if not jobs.renew(tx, job, fraction):
                            lost.set()
                except StorageError as error:
                    _log.warning("Job %d could not record its progress. %s", job.id, error)

        def progress(reached: float) -> None:
            nonlocal fraction
            if self._stopping.is_set() or lost.is_set():
                raise _Interrupted
            fraction = max(fraction, reached)
            observer(fraction)

        renewer = threading.Thread(target=renew, name="lease", daemon=True)
        renewer.start()
        try:
            yield progress
        finally:
            over.set()
            renewer.join()
