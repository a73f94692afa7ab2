import io
import sys
import threading
from datetime import timedelta

import pytest

from likewise.app.cli import console
from likewise.app.jobs.queue import _Interrupted
from likewise.app.jobs.schemas import TaskState
from likewise.app.jobs.task import Task
from likewise.storage.records import jobs
from tests.client import wait_for
from tests.pictures import pictures


class Count(Task):
    """Counts to `total`, one step a piece. It stands still halfway while `go_on` is not set."""

    kind, title, interval, pausable = "count", "Counting", 0.01, True

    def __init__(self):
        self.done, self.total, self.fault, self.go_on = 0, 4, None, threading.Event()
        self.go_on.set()

    def is_due(self, tx):
        return self.done < self.total

    def run(self, run):
        while self.done < self.total:
            run.give_way()
            if self.fault:
                raise self.fault
            self.done += 1
            if self.done == self.total // 2:
                self.go_on.wait(60)

    def states(self, tx, pending):
        common = {"kind": self.kind, "title": self.title, "unit": "images"}
        return [TaskState(**common, stage=job.state, done=self.done, total=self.total) for job in pending]


@pytest.fixture
def count(library):
    library.jobs.finish()
    library.jobs.add(task := Count())
    yield task
    task.go_on.set()


def shown(api):
    return [(task["title"], task["stage"], task["done"]) for task in api.get("/library")["tasks"]]


def test_the_page_and_the_terminal_show_the_progress_of_any_task(api, library, count, monkeypatch):
    monkeypatch.setattr(console, "_REFRESH_SECONDS", 0.01)
    monkeypatch.setattr(sys, "stderr", terminal := io.StringIO())
    terminal.isatty = lambda: True
    count.go_on.clear()
    before = api.get("/library")["activity"]
    with console.showing_tasks(library.jobs):
        library.jobs.start()
        wait_for(
            lambda: shown(api) == [("Counting", "running", 2)] and "Counting:  50%" in terminal.getvalue()
        )
    assert api.get("/library")["activity"] != before
    count.go_on.set()
    wait_for(lambda: shown(api) == [])
    assert count.done == 4


def test_a_pause_holds_a_task_until_a_caller_waits_for_it(api, library, count, monkeypatch):
    monkeypatch.setattr("likewise.app.jobs.queue._POSTPONEMENT", timedelta(seconds=0.05))
    api.call("PATCH", "/library", json={"paused": True})
    library.jobs.start()
    wait_for(lambda: shown(api) == [("Counting", "paused", 0)])
    library.jobs.finish("count")
    assert (count.done, shown(api)) == (4, [])


def test_waiting_for_a_task_that_fails_ends_and_the_next_wait_tries_again(library, count):
    count.fault = ValueError("no luck")
    library.jobs.finish()
    assert count.done == 0
    count.fault = None
    library.jobs.finish()
    assert count.done == 4


def test_activity_changes_with_feedback_and_collections_but_not_with_searches(api, library):
    first, second = api.upload(pictures(2))
    library.jobs.finish()
    seen = [api.get("/library")["activity"]]
    api.search(image_id=first)
    assert api.get("/library")["activity"] == seen[0]
    for path, body in (("/feedback", {"image_id": first}), ("/collections", {"name": "Mine"})):
        api.post(path, relevant=[second], **body)
        seen.append(api.get("/library")["activity"])
    assert len(set(seen)) == 3


def test_a_job_that_another_process_starts_meanwhile_gets_no_twin(library, count, monkeypatch):
    database, writing = library.stores.database, library.stores.database.writing

    def after_the_other():
        with writing() as tx:
            jobs.enqueue(tx, "count", None)
            jobs.claim(tx, "count")
        return writing()

    monkeypatch.setattr(database, "writing", after_the_other)
    library.jobs._attend_to(count)
    with database.reading() as tx:
        assert [job.state for job in jobs.pending(tx)] == ["running"]


def test_waiting_for_a_task_ends_when_the_library_closes(library, count):
    def close(run):
        library.jobs.stop()
        run.progress(0)

    count.run = close
    with pytest.raises(_Interrupted):
        library.jobs.finish("count")
