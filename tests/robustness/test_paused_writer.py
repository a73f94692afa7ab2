"""Another process holds the write lock, and is paused as by Ctrl-Z, or just takes long."""

import signal
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import timedelta
from pathlib import Path

import pytest

from likewise.app.cli import main
from likewise.app.common import limits
from likewise.app.common.stores import open_database
from likewise.storage.db import sqlite, write_lock
from likewise.storage.errors import Busy
from likewise.storage.records import jobs, revisions
from tests.client import wait_for
from tests.pictures import picture, pictures

HOLDER = """
import select, sys
from contextlib import closing
from pathlib import Path
from likewise.storage.db import sqlite
from likewise.storage.records import revisions
sqlite._HEARTBEAT_SECONDS = 0.05
if sys.argv[2]:
    from likewise.storage.db.postgres import PostgresDatabase
    database = PostgresDatabase(sys.argv[2])
else:
    database = sqlite.SqliteDatabase(Path(sys.argv[1], "likewise.db"))
with closing(database), database.writing() as tx:
    print(flush=True)
    while not select.select([sys.stdin], [], [], 0.05)[0]:
        revisions.state(tx)
"""


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(write_lock, "ATTEMPT_SECONDS", 0.05)
    monkeypatch.setattr(write_lock, "PAUSED_SECONDS", 0.3)
    monkeypatch.setattr(write_lock, "_CLOSING_SECONDS", 0.1)


@contextmanager
def holding_the_lock(settings, *, paused):
    command = [sys.executable, "-c", HOLDER, settings.data_dir, settings.database_url or ""]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], **pipes) as holder:
        assert holder.stdout.readline()
        try:
            if paused:
                holder.send_signal(signal.SIGSTOP)
            yield
        finally:
            holder.send_signal(signal.SIGCONT)
    assert holder.returncode == 0


def write(database):
    with database.writing() as tx:
        return revisions.advance(tx)


@pytest.mark.on_both_stores
def test_writes_and_commands_are_told_of_a_paused_holder_and_jobs_go_on_afterwards(
    api, library, library_settings, monkeypatch, caplog
):
    api.upload(pictures(3))
    monkeypatch.setattr(jobs, "LEASE", timedelta(seconds=2))
    monkeypatch.setattr(sys, "argv", ["likewise", "sweep", "--data", str(library_settings.data_dir)])
    monkeypatch.setenv("LIKEWISE_DATABASE_URL", library_settings.database_url or "")
    monkeypatch.setenv("LIKEWISE_STORAGE_URL", library_settings.storage_url or "")
    with holding_the_lock(library_settings, paused=True):
        library.jobs.start()
        for reply in (
            api.request("PUT", "/lenses/new", json={}),
            api.request("POST", "/images", files={"files": picture(9)}),
        ):
            assert (reply.status_code, reply.headers["Retry-After"]) == (503, "5")
            assert "write lock and seems to be paused" in reply.json()["detail"]
        with pytest.raises(SystemExit, match="seems to be paused"):
            main.main()
        wait_for(lambda: "(jobs) must wait" in caplog.text)
        monkeypatch.setattr(write_lock, "PAUSED_SECONDS", 60)
    assert api.wait_ready()["error"] is None
    assert api.upload([picture(9)]) == [4]


@pytest.mark.on_both_stores
def test_waiting_writers_leave_room_for_reads_and_then_succeed(api, library, library_settings, monkeypatch):
    api.upload(pictures(3))
    library.jobs.finish()
    count = 45  # more than the server has threads
    monkeypatch.setattr(write_lock, "PAUSED_SECONDS", 60)
    monkeypatch.setattr(limits, "REQUESTS_AT_ONCE", count)
    database, waiting = library.stores.database, threading.Semaphore(0)
    writing = database.writing
    monkeypatch.setattr(database, "writing", lambda: waiting.release() or writing())
    with ThreadPoolExecutor(count) as threads:
        with holding_the_lock(library_settings, paused=True):
            writes = [threads.submit(api.post, "/images/tag", ids=[1], add=[f"t{n}"]) for n in range(count)]
            assert all(waiting.acquire(timeout=20) for _ in writes)
            assert api.http.get("/readyz").status_code == 200
            assert api.get("/images")["total"] == 3
            assert sorted(api.search(image_id=1)) == [2, 3]
            assert not any(each.done() for each in writes)
        for each in writes:
            each.result()
    assert len(api.get("/images/1")["tags"]) == count


@pytest.mark.on_both_stores
def test_a_holder_that_works_is_waited_for_longer_but_not_for_ever(library_settings, monkeypatch):
    monkeypatch.setattr(write_lock, "PAUSED_SECONDS", 1)
    monkeypatch.setattr(write_lock, "WORKING_SECONDS", 1.5)
    with closing(open_database(library_settings)) as database:
        with holding_the_lock(library_settings, paused=False), pytest.raises(Busy, match="A long write"):
            write(database)
        assert write(database) == 1


@pytest.mark.on_both_stores
def test_a_shutdown_does_not_wait_for_a_paused_holder(library, library_settings, monkeypatch):
    monkeypatch.setattr(write_lock, "PAUSED_SECONDS", 600)
    monkeypatch.setattr(write_lock, "WORKING_SECONDS", 600)
    library.lenses.adapt("default")
    database = library.stores.database
    with ThreadPoolExecutor(2) as threads, holding_the_lock(library_settings, paused=True):
        library.jobs.start()
        waiting = threads.submit(write, database)
        threads.submit(lambda: (library.jobs.stop(), database.close())).result(30)
        assert isinstance(waiting.exception(30), Busy)


def test_another_program_that_holds_the_database_is_not_waited_for_either(tmp_path):
    with closing(sqlite.SqliteDatabase(tmp_path / "likewise.db")) as database:
        with closing(sqlite3.connect(tmp_path / "likewise.db")) as shell:
            shell.execute("BEGIN IMMEDIATE")
            with pytest.raises(Busy, match="Another process"):
                write(database)
        assert write(database) == 1


def test_writers_that_take_turns_are_not_refused_however_long_their_queue(tmp_path, monkeypatch):
    monkeypatch.setattr(write_lock, "WORKING_SECONDS", 1)

    def slow_write(_):
        with database.writing() as tx:
            time.sleep(0.1)
            return revisions.advance(tx)

    with (
        closing(sqlite.SqliteDatabase(tmp_path / "likewise.db")) as database,
        ThreadPoolExecutor(13) as threads,
    ):
        assert sorted(threads.map(slow_write, range(13))) == list(range(1, 14))
