import logging
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import watchfiles

from likewise.app.common.schemas import Paging
from likewise.app.images.schemas import Listing
from likewise.app.ingest.folders import watch
from likewise.app.ingest.folders.scan import FoundFile
from likewise.app.ingest.folders.sync import FolderImport
from likewise.app.jobs import queue
from likewise.storage.errors import StorageError
from tests.client import wait_for
from tests.metadata import xmp
from tests.pictures import picture, write_pictures

in_both_modes = pytest.mark.parametrize("polling", ["false", "true"])
polling_is_slow = pytest.mark.parametrize("polling", ["false", pytest.param("true", marks=pytest.mark.slow)])


@pytest.fixture
def polling():
    return "false"


@pytest.fixture
def rescan_seconds():
    return 300


@pytest.fixture
def folder(tmp_path):
    folder = write_pictures(tmp_path / "photos", {"one/a.png": 1, "one/b.png": 2, "two/c.png": 3})
    for path in [folder, *folder.rglob("*")]:
        os.utime(path, (0, 0))
    return folder


@pytest.fixture
def becomes(library, folder, polling, rescan_seconds, monkeypatch):
    """Watches the folder. No whole scan comes to the rescue of a change that was overlooked."""
    monkeypatch.setenv("WATCHFILES_FORCE_POLLING", polling)
    monkeypatch.setattr(watch, "_PAUSE_FACTOR", 10)
    monkeypatch.setattr(watch, "_TICK_MILLISECONDS", 50)
    monkeypatch.setattr(watch, "_POLLED_RESCAN_SECONDS", rescan_seconds)

    def present():
        items = library.images.page(Listing(missing=False)).items
        return {item.id: f"{item.folder}/{item.name}"[len("photos/") :] for item in items}

    def wait(expected):
        wait_for(lambda: present() == expected and library.watch.progress is None, 30)

    library.watch.follow(folder, ["drafts/"])
    library.jobs.start_task("watch")
    wait({1: "one/a.png", 2: "one/b.png", 3: "two/c.png"})
    return wait


@in_both_modes
def test_a_change_costs_no_look_at_the_rest(becomes, folder, monkeypatch, polling):
    seen, at = set(), FoundFile.at
    monkeypatch.setattr(FoundFile, "at", lambda path: seen.add(path.name) or at(path))
    write_pictures(folder, {"drafts/x.png": 8, "@Recycle/y.png": 9, "one/new.png": 4})
    becomes({1: "one/a.png", 2: "one/b.png", 3: "two/c.png", 4: "one/new.png"})
    assert seen == ({"new.png", "a.png", "b.png"} if polling == "true" else {"new.png"})


@in_both_modes
def test_moves_keep_ids_and_markers_are_heeded(becomes, folder):
    (folder / "one" / "a.png").rename(folder / "two" / "a.png")
    becomes({1: "two/a.png", 2: "one/b.png", 3: "two/c.png"})
    (folder / "two").rename(folder / "one" / "clips.mp4")
    (folder / "private").mkdir()
    (folder / "private" / ".nomedia").touch()
    write_pictures(folder, {"private/deep/d.png": 4})
    becomes({1: "one/clips.mp4/a.png", 2: "one/b.png", 3: "one/clips.mp4/c.png"})
    (folder / "private" / ".nomedia").unlink()
    shutil.rmtree(folder / "one")
    becomes({4: "private/deep/d.png"})


@pytest.mark.parametrize("name", [b"caf\xe9.png", b"caf\xe9/x.png"])
def test_a_name_that_is_not_utf8_does_not_suspend_the_watch(becomes, folder, name):
    write_pictures(folder, {os.fsdecode(name): 4})
    so_far = {1: "one/a.png", 2: "one/b.png", 3: "two/c.png", 4: name.decode(errors="replace")}
    becomes(so_far)
    write_pictures(folder, {"two/next.png": 5})
    becomes(so_far | {5: "two/next.png"})


@pytest.mark.parametrize(("polling", "rescan_seconds"), [("true", 0)])
def test_polling_finds_a_file_rewritten_in_place_by_a_whole_scan(becomes, folder):
    (folder / "two" / "c.png").write_bytes(picture(9))
    becomes({1: "one/a.png", 2: "one/b.png", 4: "two/c.png"})


@polling_is_slow
def test_a_folder_that_goes_offline_is_picked_up_again(becomes, folder):
    folder.rename(folder.with_name("away"))
    becomes({})
    folder.with_name("away").rename(folder)
    becomes({1: "one/a.png", 2: "one/b.png", 3: "two/c.png"})


@pytest.fixture
def without_events(monkeypatch):
    """As on a network mount, or a drive that is mounted below the folder."""
    real = watchfiles.watch
    monkeypatch.setattr(watchfiles, "watch", lambda *a, **k: (set() for _ in real(*a, **k)))


def test_changes_that_send_no_event_are_found(without_events, becomes, folder):
    (folder / "one").rename(folder.with_name("away"))
    (folder / "one").mkdir()
    becomes({3: "two/c.png"})
    folder.with_name("away").replace(folder / "one")
    becomes({1: "one/a.png", 2: "one/b.png", 3: "two/c.png"})


@pytest.mark.slow
def test_the_watch_stops_while_a_video_is_being_copied(becomes, folder, library):
    with ThreadPoolExecutor(1) as thread, (folder / "film.mp4").open("wb", buffering=0) as film:

        def copy_while(goes_on):
            deadline = time.monotonic() + 30
            while goes_on() and time.monotonic() < deadline:
                film.write(b"frame")
                time.sleep(0.005)

        copy_while(lambda: film.tell() < 2_500)  # past the event of the new file
        stopped = thread.submit(library.jobs.stop)
        copy_while(lambda: not stopped.done())
        assert stopped.done()


def test_an_emptied_file_is_missing_and_a_link_is_reported(becomes, folder, library):
    (folder / "one" / "a.png").write_bytes(b"")
    (folder / "link").symlink_to("two")
    becomes({2: "one/b.png", 3: "two/c.png"})
    wait_for(lambda: library.known_files.counts()["refused"] == 2, 30)
    (folder / "link").unlink()
    write_pictures(folder, {"one/a.png": 1})
    becomes({1: "one/a.png", 2: "one/b.png", 3: "two/c.png"})
    wait_for(lambda: library.known_files.counts()["refused"] == 0, 30)


@polling_is_slow
def test_refused_files_come_and_go_without_touching_the_others(becomes, folder, library):
    def refused_are(*labels):
        wait_for(
            lambda: {file.path for file in library.known_files.refused(Paging()).items} == set(labels), 30
        )

    assert library.watch.names == ["photos"]
    for name in ("top.png", "one/cut.png", "two/cut.png"):
        (folder / name).write_bytes(picture(7)[:100])
    refused_are("photos/top.png", "photos/one/cut.png", "photos/two/cut.png")
    (folder / "top.png").rename(folder / "moved.png")
    refused_are("photos/moved.png", "photos/one/cut.png", "photos/two/cut.png")
    (folder / "moved.png").rename(folder / "top.png")
    shutil.rmtree(folder / "two")
    refused_are("photos/top.png", "photos/one/cut.png")
    write_pictures(folder, {"one/cut.png": 7})
    refused_are("photos/top.png")


def test_a_change_that_failed_is_imported_later_and_the_log_tells(becomes, folder, monkeypatch, caplog):
    run_on = FolderImport.run_on

    def fail_once(*arguments, **options):
        monkeypatch.setattr(FolderImport, "run_on", run_on)
        raise StorageError("The database is busy.")

    caplog.set_level(logging.INFO)
    monkeypatch.setattr(queue, "_AFTER_A_FAULT_SECONDS", 0)
    monkeypatch.setattr(FolderImport, "run_on", fail_once)
    Path(folder, "drawing.xcf").write_text("something else")
    write_pictures(folder, {"clip.mxf": 7, "d.png": 4})
    wait_for(lambda: "1 added, 1 video skipped" in caplog.text, 30)
    assert "is busy" in caplog.text and f"Refused {folder}/drawing.xcf" in caplog.text


@polling_is_slow
def test_sidecars_that_come_change_and_go_are_noticed(becomes, folder, library):
    def tags_are(*expected):
        wait_for(lambda: library.images.read(1).tags == list(expected), 30)

    sidecar = folder / "one" / "a.png.xmp"
    sidecar.write_bytes(xmp("sea"))
    tags_are("sea")
    sidecar.write_bytes(xmp("harbour"))
    if os.environ["WATCHFILES_FORCE_POLLING"] == "true":
        os.utime(sidecar.parent)  # Polling leaves a file that is rewritten in place to its next whole scan.
    tags_are("harbour")
    sidecar.unlink()
    tags_are()


def test_the_watch_is_a_task_that_counts_files_and_imports_one_change_a_run(library, folder):
    library.watch.follow(folder)
    [state] = library.jobs.states()
    assert (state.kind, state.stage, state.unit) == ("watch", "running", "files")
    library.jobs.finish("watch")
    assert library.status.read().images == 3
    assert "watch" not in [state.kind for state in library.jobs.states()]
    write_pictures(folder, {"d.png": 4})
    library.jobs.finish("watch")
    assert library.status.read().images == 4
