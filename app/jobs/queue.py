"""Runs the tasks off the request path. It owns their leases, priority, pause, progress and retries."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial

from likewise.app.common.errors import NotFound, ServiceError
from likewise.app.common.statuses import REFUSALS
from likewise.app.common.text import sentence
from likewise.app.jobs.pace import Pace
from likewise.app.jobs.schemas import Job, TaskState
from likewise.app.jobs.task import Postponed, Run, Task
from likewise.storage.db.base import Database
from likewise.storage.errors import StorageError, Unavailable
from likewise.storage.records import jobs, settings

_log = logging.getLogger(__name__)
_POLL_SECONDS = 0.1
_RENEW_SECONDS = 0.5
_AFTER_A_FAULT_SECONDS = 2
_LONGEST_BACKOFF_SECONDS = 300  # A local task that fails may scan a whole folder at each try.
_POSTPONEMENT = timedelta(seconds=2)
_RETRY = timedelta(seconds=20)
_AT_ONCE = 2  # A lens that takes hours to describe the library must not hold up the others.


class _Interrupted(Exception):
    pass


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._tasks: dict[str, Task] = {}
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self._running: set[int] = set()
        self._paces: dict[tuple[str | None, ...], Pace] = {}
        self._pacing = threading.Lock()

    def add(self, *tasks: Task) -> None:
        self._tasks |= {task.kind: task for task in tasks}

    def get(self, job_id: int) -> Job:
        with self._database.reading() as tx:
            if job := jobs.get(tx, job_id):
                return Job.model_validate(job)
        raise NotFound(f"There is no job with id {job_id}. Finished jobs are kept for a week.")

    def states(self) -> list[TaskState]:
        """Tells how far all work is, that of other processes included. Every progress bar shows this."""
        with self._database.reading() as tx:
            pending = jobs.pending(tx)
            states = [
                state
                for kind, task in self._tasks.items()
                for state in task.states(tx, [job for job in pending if job.kind == kind])
            ]
        is_paused, must_wait = self.is_paused(), self._has_urgent_work()
        with self._pacing:
            earlier, self._paces = self._paces, {}
            for state in states:
                task = self._tasks[state.kind]
                # Only long work, which counts images or bytes, gives way.
                if state.stage == "queued" and state.unit != "percent":
                    state.stage = (
                        "paused" if is_paused and task.pausable else "waiting" if must_wait else "queued"
                    )
                if state.stage in ("running", "downloading"):
                    key = state.kind, state.lens, state.unit
                    pace = self._paces[key] = earlier.get(key, Pace())
                    state.seconds_left = pace.seconds_left(state.total - state.done, time.monotonic())
        return states

    def is_paused(self) -> bool:
        with self._database.reading() as tx:
            return settings.get(tx, "networks_paused") is not None

    def set_paused(self, paused: bool) -> None:
        with self._database.writing() as tx:
            settings.put(tx, "networks_paused", "yes") if paused else settings.delete(tx, "networks_paused")

    def start(self) -> None:
        """Works in the background, until the library closes."""
        for _ in range(_AT_ONCE):
            self._repeat("jobs", self.run_next, _POLL_SECONDS)
        for task in self._tasks.values():
            if type(task).is_due is not Task.is_due:
                self.start_task(task.kind)

    def start_task(self, kind: str) -> None:
        """Attends to one task in the background. A local one then runs, even where no job does."""
        task = self._tasks[kind]
        longest = _LONGEST_BACKOFF_SECONDS if task.local else 0
        self._repeat(kind, partial(self._attend_to, task), task.interval, longest)

    def stop(self) -> None:
        """Hands a running job back to the queue, or to its lease if another holds the write lock."""
        self._stopping.set()
        self._database.stop_waiting()
        for thread in self._threads:
            thread.join()

    def finish(self, *kinds: str) -> None:
        """Works, or waits for another process, until tasks of these kinds are done. It ignores a pause.

        Without a kind, it does all that are neither local nor optional.
        """
        kinds = kinds or tuple(
            kind for kind, task in self._tasks.items() if not (task.local or task.optional)
        )
        self._drain(kinds)
        for kind in kinds:
            self._attend_to(self._tasks[kind], awaited=True)
        self._drain(kinds)

    def run_next(self, kind: str | None = None, *, awaited: bool = False) -> bool:
        """Runs one job. False if none is due."""
        with self._database.reading() as tx:
            if not jobs.any_pending(tx) or not (jobs.next_due(tx, kind) or jobs.overlong_leases(tx)):
                return False
        with self._database.queueing() as tx:
            job = jobs.claim(tx, kind, self._running.copy())
        if job:
            self._running.add(job.id)
            try:
                self._run(job, awaited)
            finally:
                self._running.discard(job.id)
        return job is not None

    def _repeat(self, name: str, step: Callable[[], bool | None], seconds: float, longest: float = 0) -> None:
        """Repeats a step, at once if it returns true. While it fails, the pause doubles up to `longest`."""

        def loop() -> None:
            pause = 0.0
            while not self._stopping.wait(pause):
                pause = max(seconds, _AFTER_A_FAULT_SECONDS, min(2 * pause, longest))
                try:
                    pause = 0 if step() else seconds
                except (_Interrupted, Postponed):
                    pause = seconds
                except (ServiceError, StorageError) as error:
                    _log.warning("Background work (%s) must wait. %s", name, error)
                except Exception:
                    _log.exception("Background work (%s) failed", name)

        self._threads.append(threading.Thread(target=loop, name=name, daemon=True))
        self._threads[-1].start()

    def _drain(self, kinds: tuple[str, ...]) -> None:
        while True:
            with self._database.reading() as tx:
                pending = dict.fromkeys(job.kind for job in jobs.pending(tx) if job.kind in kinds)
            if not pending:
                return
            self._heed_stop()
            if not any(self.run_next(kind, awaited=True) for kind in pending):
                time.sleep(_POLL_SECONDS)

    def _attend_to(self, task: Task, *, awaited: bool = False) -> None:
        """Queues a task's job if it is due, or runs it here if it is local."""
        with self._database.reading() as tx:
            if not task.is_due(tx) or jobs.any_pending(tx, task.kind):
                return
        if task.local:
            task.run(Run(lambda _: self._heed_stop(), partial(self._give_way, task, awaited)))
            return
        with self._database.writing() as tx:
            # Another process may have started one meanwhile, and two must not run side by side.
            if not jobs.any_pending(tx, task.kind):
                must_wait = jobs.last_error(tx, None, task.kind) and not awaited
                jobs.enqueue(tx, task.kind, None, _RETRY if must_wait else timedelta())

    def _heed_stop(self) -> None:
        if self._stopping.is_set():
            raise _Interrupted

    def _has_urgent_work(self) -> bool:
        return any(task.is_urgent() for task in self._tasks.values())

    def _give_way(self, task: Task, awaited: bool) -> None:
        if self._has_urgent_work() or (task.pausable and not awaited and self.is_paused()):
            raise Postponed

    def _run(self, job: jobs.Job, awaited: bool) -> None:
        task, error = self._tasks[job.kind], None
        try:
            with self._leased(job) as progress:
                task.run(Run(progress, partial(self._give_way, task, awaited), job.id, job.lens_id or 0))
        except (Postponed, _Interrupted, KeyboardInterrupt, Unavailable) as cause:
            # If it cannot be handed back, it is taken over when its lease has run out.
            with suppress(Unavailable), self._database.queueing() as tx:
                jobs.release(tx, job, _POSTPONEMENT if isinstance(cause, Postponed) else timedelta())
            if isinstance(cause, Postponed | _Interrupted):
                return
            raise
        except REFUSALS as failure:
            error = sentence(failure)
        except Exception as failure:
            _log.exception("Job %d failed", job.id)
            error = sentence(f"{type(failure).__name__}: {failure}")
        _log.info("Job %d (%s) %s", job.id, job.kind, f"failed: {error}" if error else "is done")
        with self._database.writing() as tx:
            jobs.finish(tx, job, error)
            if not error:
                task.follow_up(tx, job)

    @contextmanager
    def _leased(self, job: jobs.Job) -> Iterator[Callable[[float], None]]:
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

        renewer = threading.Thread(target=renew, name="lease", daemon=True)
        renewer.start()
        try:
            yield progress
        finally:
            over.set()
            renewer.join()
