from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from likewise.app.jobs.queue import Jobs
from likewise.app.jobs.task import Task
from likewise.storage.db.base import now
from likewise.storage.records import jobs, lenses
from tests.client import wait_for

pytestmark = pytest.mark.on_both_stores


@pytest.fixture
def tx(database):
    with database.writing() as transaction:
        for name in ("first", "second"):
            lenses.create(transaction, name, descriptors=[], learner="", parameters={})
        yield transaction


@pytest.fixture
def outlast_the_lease(monkeypatch):
    def advance():
        later = jobs.now() + jobs.LEASE + timedelta(seconds=1)
        monkeypatch.setattr(jobs, "now", lambda: later)

    return advance


def test_the_same_job_is_queued_once_until_it_starts(tx):
    first = jobs.enqueue(tx, "adapt", 1)
    assert jobs.enqueue(tx, "adapt", 1) == first
    jobs.claim(tx)
    assert jobs.enqueue(tx, "adapt", 1) != first


def test_a_lens_runs_one_job_at_a_time_and_holds_up_no_other(tx):
    build, adapt, other = (
        jobs.enqueue(tx, "build", 1),
        jobs.enqueue(tx, "adapt", 1),
        jobs.enqueue(tx, "adapt", 2),
    )
    running = jobs.claim(tx)
    assert (running.id, jobs.claim(tx).id, jobs.claim(tx)) == (build, other, None)
    jobs.finish(tx, running)
    assert jobs.claim(tx).id == adapt


def test_a_steady_stream_of_writes_cannot_put_a_job_off_for_ever(tx):
    jobs.enqueue(tx, "build", 1)
    job_id = jobs.enqueue(tx, "build", 1, timedelta(hours=1))
    assert jobs.claim(tx) is None
    assert jobs.get(tx, job_id).due_at < now() + timedelta(minutes=1)


def test_a_job_whose_lease_ran_out_is_taken_from_its_first_owner(tx, outlast_the_lease):
    jobs.enqueue(tx, "adapt", 1)
    first = jobs.claim(tx)
    outlast_the_lease()
    second = jobs.claim(tx)
    assert second.id == first.id
    assert not jobs.renew(tx, first, 0.5)
    assert jobs.renew(tx, second, 0.5)


def test_waiting_for_builds_takes_over_a_dead_adaptation_in_their_way(tx, outlast_the_lease):
    dead = jobs.enqueue(tx, "adapt", 1)
    jobs.claim(tx)
    jobs.enqueue(tx, "build", 1)
    assert jobs.claim(tx, "build") is None
    outlast_the_lease()
    assert jobs.claim(tx, "build").id == dead


def test_a_job_that_keeps_dying_fails_visibly(tx, outlast_the_lease):
    job_id = jobs.enqueue(tx, "adapt", 1)
    for _ in range(jobs.MAX_ATTEMPTS):
        assert jobs.claim(tx)
        outlast_the_lease()
    assert jobs.claim(tx) is None
    assert jobs.get(tx, job_id).state == "failed"
    assert "interrupted" in jobs.last_error(tx, 1)


def test_many_claimers_take_each_job_once_and_one_job_of_a_lens(database, open_again):
    with database.writing() as tx:
        lens = lenses.create(tx, "busy", descriptors=[], learner="", parameters={})
        first, _ = (jobs.enqueue(tx, kind, lens.id) for kind in ("build", "adapt"))
        shares = [jobs.enqueue_batch(tx, {}) for _ in range(20)]
    claimed = []

    def work(opened):
        while len(claimed) < 21:
            with opened.queueing() as tx:
                job = jobs.claim(tx)
            claimed.extend([job.id] if job else [])

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, [database, open_again()] * 2))
    assert sorted(claimed) == [first, *shares]


def step_clock(monkeypatch, step):
    moment = jobs.now() + step
    monkeypatch.setattr(jobs, "now", lambda: moment)


@pytest.mark.parametrize("step", [timedelta(seconds=-15), timedelta(hours=-1), timedelta(days=30)])
def test_a_step_of_the_clock_strands_no_queued_job(tx, monkeypatch, step):
    queued = [jobs.enqueue(tx, "build", 1, timedelta(seconds=1)), jobs.enqueue_batch(tx, {})]
    step_clock(monkeypatch, step)
    assert [jobs.claim(tx).id, jobs.claim(tx).id] == queued


def test_after_the_clock_steps_back_a_dead_job_is_taken_over_and_a_live_one_is_not(
    tx, monkeypatch, outlast_the_lease
):
    dead, _ = jobs.enqueue(tx, "adapt", 1), jobs.enqueue(tx, "adapt", 2)
    _, live = jobs.claim(tx), jobs.claim(tx)
    step_clock(monkeypatch, timedelta(hours=-1))
    assert jobs.claim(tx) is None
    outlast_the_lease()
    assert jobs.renew(tx, live, 0.5)
    assert (jobs.claim(tx).id, jobs.claim(tx)) == (dead, None)


def test_a_worker_takes_over_a_lease_from_the_future_and_never_its_own(database, monkeypatch):
    monkeypatch.setattr(jobs, "LEASE", timedelta(seconds=0.1))
    with database.writing() as tx:
        job_id = jobs.enqueue_batch(tx, {})
        jobs.claim(tx)
    claimed_again = []

    class Work(Task):
        kind = "import"

        def run(self, run):
            monkeypatch.setattr(jobs, "now", lambda: now() + timedelta(hours=1))
            claimed_again.append(worker.run_next())

    worker = Jobs(database)
    worker.add(Work())
    monkeypatch.setattr(jobs, "now", lambda: now() - timedelta(hours=1))
    wait_for(worker.run_next, 30)
    assert (worker.get(job_id).state, claimed_again) == ("done", [False])


def test_a_leap_of_the_clock_drops_old_jobs_but_no_result_that_an_import_waits_for(tx, monkeypatch):
    build, share = jobs.enqueue(tx, "build", 1), jobs.enqueue_batch(tx, {})
    for _ in range(2):
        jobs.finish(tx, jobs.claim(tx))
    step_clock(monkeypatch, timedelta(days=30))
    jobs.enqueue(tx, "build", 2)
    assert (jobs.get(tx, build), jobs.get(tx, share).state) == (None, "done")
