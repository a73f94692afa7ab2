"""Queues long work. A running job holds a lease, so that a dead process's job is taken over."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa

from likewise.storage.db.base import fetch, now
from likewise.storage.db.tables import jobs

State = Literal["queued", "running", "done", "failed"]

LEASE = timedelta(seconds=10)
MAX_ATTEMPTS = 5
_LONGEST_WAIT = timedelta(seconds=20)
_KEEP_FINISHED = timedelta(days=7)
_BATCHES_KEPT = 1_000
_PENDING = jobs.c.state.in_(("queued", "running"))


@dataclass(frozen=True)
class Job:
    id: int
    kind: str
    lens_id: int | None  # None unless it builds or adapts a lens
    state: State
    progress: float
    error: str | None
    attempts: int
    created_at: datetime
    due_at: datetime


_SELECT = sa.select(*(jobs.c[field.name] for field in fields(Job)))


def enqueue(tx: sa.Connection, kind: str, lens_id: int | None, delay: timedelta = timedelta()) -> int:
    """Queues a job, or joins the same one if that waits. A `delay` lets a burst of writes end first."""
    same = sa.select(jobs).where(jobs.c.kind == kind, jobs.c.lens_id == lens_id, jobs.c.state == "queued")
    if waiting := tx.execute(same.with_for_update()).first():
        due_at = min(now() + delay, waiting.created_at + _LONGEST_WAIT)
        tx.execute(jobs.update().where(jobs.c.id == waiting.id).values(due_at=due_at))
        return int(waiting.id)
    return _insert(tx, kind=kind, lens_id=lens_id, due_at=now() + min(delay, _LONGEST_WAIT))


def enqueue_batch(tx: sa.Connection, task: Mapping[str, Any]) -> int:
    return _insert(tx, kind="import", task=task, due_at=now())


def any_pending(tx: sa.Connection, kind: str | None = None) -> bool:
    rows = fetch(tx, "SELECT DISTINCT kind FROM jobs WHERE state IN ('queued', 'running')")
    return any(kind in (None, row[0]) for row in rows)


def next_due(tx: sa.Connection, kind: str | None = None, among: Collection[int] | None = None) -> Job | None:
    """Finds the oldest job that may start or whose lease ran out, a lens's before an import's batch.

    A lens has one job running at a time, and none of them starts unless all are `among` these.
    """
    waiting = [(job.lens_id or -job.id, job) for job in sorted(pending(tx), key=lambda job: not job.lens_id)]
    running = {owner: job.id for owner, job in waiting if job.state == "running"}
    barred = {owner for owner, job in waiting if among is not None and job.id not in among}
    due = (
        job
        for owner, job in waiting
        if _is_due(job) and running.get(owner, job.id) == job.id and owner not in barred
    )
    # A dead process's job of another kind would block its lens for ever.
    return next(
        (job for job in due if kind in (None, job.kind) or (job.lens_id and job.state == "running")), None
    )


def overlong_leases(tx: sa.Connection) -> list[Job]:
    """Finds the running jobs whose lease was given before the clock was set back."""
    # Twice, to allow for machines whose clocks differ a little.
    overlong = _SELECT.where(jobs.c.state == "running", jobs.c.due_at > now() + 2 * LEASE)
    return [Job(*row) for row in tx.execute(overlong)]


def claim(tx: sa.Connection, kind: str | None = None, alive: Collection[int] = ()) -> Job | None:
    """Starts the next due job, passing over those that another transaction holds.

    It also passes over those that the caller knows to be `alive`, whatever became of their lease.
    """
    ours = set(tx.scalars(sa.select(jobs.c.id).where(_PENDING).with_for_update(skip_locked=True)))
    ours.difference_update(alive)
    for overlong in overlong_leases(tx):
        # Not taken over at once: its owner may be alive, and about to renew it.
        if overlong.id in ours:
            _update(tx, overlong, due_at=now() + LEASE)
    while job := next_due(tx, kind, ours):
        if job.attempts < MAX_ATTEMPTS:
            _update(tx, job, state="running", attempts=job.attempts + 1, due_at=now() + LEASE)
            return get(tx, job.id)
        finish(tx, job, f"The job was interrupted {MAX_ATTEMPTS} times, perhaps for lack of memory.")
    return None


def renew(tx: sa.Connection, job: Job, progress: float) -> bool:
    """Extends the lease. False once the job is no longer this attempt's to run."""
    return _update(tx, job, progress=progress, due_at=now() + LEASE)


def finish(tx: sa.Connection, job: Job, error: str | None = None) -> None:
    _update(tx, job, **({"state": "failed", "error": error} if error else {"state": "done", "progress": 1.0}))


def release(tx: sa.Connection, job: Job, delay: timedelta = timedelta()) -> None:
    """Hands an unfinished job back, at shutdown or to wait, which does not count as an attempt."""
    _update(tx, job, state="queued", progress=0.0, attempts=job.attempts - 1, due_at=now() + delay)


def get(tx: sa.Connection, job_id: int) -> Job | None:
    row = tx.execute(_SELECT.where(jobs.c.id == job_id)).first()
    return Job(*row) if row else None


def pending(tx: sa.Connection) -> list[Job]:
    return [Job(*row) for row in tx.execute(_SELECT.where(_PENDING).order_by(jobs.c.id))]


def last_error(tx: sa.Connection, lens_id: int | None, kind: str | None = None) -> str | None:
    """Returns the error of the lens's last finished job, if that failed."""
    finished = sa.select(jobs.c.error).where(jobs.c.lens_id == lens_id, ~_PENDING)
    of_kind = finished.where(jobs.c.kind == kind) if kind else finished
    error: str | None = tx.scalar(of_kind.order_by(jobs.c.id.desc()).limit(1))
    return error


def task(tx: sa.Connection, job_id: int) -> dict[str, Any] | None:
    found: dict[str, Any] | None = tx.scalar(sa.select(jobs.c.task).where(jobs.c.id == job_id))
    return found


def leave_result(tx: sa.Connection, job_id: int, result: Mapping[str, Any]) -> None:
    tx.execute(jobs.update().where(jobs.c.id == job_id).values(result=result))


def results(tx: sa.Connection, ids: Collection[int]) -> dict[int, dict[str, Any] | None]:
    """Returns the results of the jobs that are over. One that failed has none."""
    over = jobs.c.id.in_(ids) & jobs.c.state.in_(("done", "failed"))
    return {row.id: row.result for row in tx.execute(sa.select(jobs.c.id, jobs.c.result).where(over))}


def forget(tx: sa.Connection, ids: Collection[int]) -> None:
    tx.execute(jobs.delete().where(jobs.c.id.in_(ids)))


def _insert(tx: sa.Connection, **values: Any) -> int:
    insert = jobs.insert().values(state="queued", progress=0, attempts=0, created_at=now(), **values)
    job_id = int(tx.execute(insert.returning(jobs.c.id)).scalar_one())
    # An import waits for the results of its batches, even if the clock has leapt by a week.
    is_unawaited = jobs.c.lens_id.is_not(None) | (jobs.c.id < job_id - _BATCHES_KEPT)
    tx.execute(jobs.delete().where(~_PENDING, is_unawaited, jobs.c.created_at < now() - _KEEP_FINISHED))
    return job_id


def _is_due(job: Job) -> bool:
    """Tells whether a job may start. One queued further ahead than any delay has seen the clock set back."""
    moment = now()
    is_ahead = job.created_at > moment or job.due_at > moment + _LONGEST_WAIT
    return job.due_at <= moment or (job.state == "queued" and is_ahead)


def _update(tx: sa.Connection, job: Job, **values: Any) -> bool:
    this_attempt = jobs.update().where(jobs.c.id == job.id, jobs.c.attempts == job.attempts, _PENDING)
    return tx.execute(this_attempt.values(values)).rowcount == 1
