"""A disk that is really full: a small tmpfs."""

import shutil
import subprocess
from contextlib import contextmanager, suppress
from uuid import uuid4

import pytest

from likewise.app.common.settings import Settings
from likewise.app.library import open_library
from likewise.storage.errors import DiskFull
from tests.pictures import picture, pictures
from tests.robustness.steps import assert_holds, finished, stocked
from tests.servers import run_likewise, serving

FULL = "The disk that holds the library is full. Free some space and try again."


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("this user may not mount a tmpfs")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk):
    with (disk / "ballast").open("wb", buffering=0) as ballast, suppress(OSError):
        while True:
            ballast.write(bytes(1 << 20))
    assert shutil.disk_usage(disk).free == 0
    yield
    (disk / "ballast").unlink()


def judge_until_refused(api, judgements):
    """The database's log may have room for a few more."""
    for _ in range(500):
        reply = api.request("POST", "/feedback", json={"image_id": 1, "irrelevant": [2]})
        if reply.is_error:
            return reply.status_code, reply.json()["detail"]
        judgements.append(reply.json())
    return None


def test_a_full_disk_refuses_writes_serves_reads_and_recovers(disk):
    new = picture(100)
    with serving("--data", disk / "library") as api:
        contents, judgements = stocked(api)
        api.wait_ready()
        shutil.rmtree(disk / "library" / "thumbnails")
        with filled(disk):
            assert api.refusal("POST", "/images", files={"files": ("new.png", new)}) == (507, FULL)
            assert judge_until_refused(api, judgements) == (507, FULL)
            assert api.request("GET", "/images/1/thumbnail").status_code == 200
            assert_holds(api, contents, judgements)
        contents[api.upload([new])[0]] = new
        assert finished(api, api.post("/lenses/default/adapt")["job_id"])["state"] == "done"
        with filled(disk):
            api.process.terminate()
            assert api.process.wait(120) == 0

    with serving("--data", disk / "library") as api:
        assert_holds(api, contents, judgements)


def test_searches_go_on_while_a_build_is_due_that_cannot_be_stored(disk, opened):
    with opened(disk / "library") as api:
        contents, judgements = stocked(api)
        api.library.jobs.finish()
        more = pictures(4, start=100)
        contents |= zip(api.upload(more), more, strict=True)
        with filled(disk):
            assert judge_until_refused(api, judgements) == (507, FULL)
            assert_holds(api, contents, judgements)


def stock_the_trash(api, count):
    ids = api.upload(pictures(count))
    api.post("/images/tag", ids=ids, add=["old"])
    api.post("/duplicates/merge", keep=ids[0], remove=ids[1:3])
    api.post("/trash", ids=ids[3:])
    return ids[0]


def test_the_trash_can_be_emptied_on_a_full_disk_again_and_again(disk, opened):
    with opened(disk / "library") as api:
        kept = stock_the_trash(api, 40)
        for erase in (lambda: api.post("/trash/delete", ids=[40]), lambda: api.call("DELETE", "/trash")):
            with filled(disk):
                while (reply := api.request("PUT", f"/lenses/{uuid4().hex}", json={})).is_success:
                    pass  # The log may have room for a few more.
                assert reply.status_code == 507
                erase()
        assert (api.get("/trash")["total"], api.get("/images")["total"]) == (0, 1)
        assert len(list((disk / "library" / "originals").glob("*/*"))) == 1
        with filled(disk):
            api.call("DELETE", f"/images/{kept}")
        assert api.library.check.run().faults == []


def test_the_command_empties_the_trash_on_a_full_disk_with_no_server_running(disk, opened):
    with opened(disk / "library") as api:
        stock_the_trash(api, 5)
    with filled(disk):
        assert (
            "Deleted 4 images." in run_likewise("trash", "empty", "--yes", "--data", disk / "library").stdout
        )


def test_a_start_without_room_for_the_log_says_that_the_disk_is_full(disk):
    settings = Settings(disk / "library", decoders=1)
    with open_library(settings):
        pass
    (disk / "library" / "likewise.reserve").unlink()
    with filled(disk), pytest.raises(DiskFull), open_library(settings):
        pass
