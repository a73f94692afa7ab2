"""A long video holds nothing up, and a kill in the middle of it loses and doubles nothing."""

import subprocess
import threading

import pytest

from benchmarks.sources.files import write_repeated
from likewise.app.images.schemas import Listing
from likewise.app.ingest.sources.reading import Reading
from tests.client import wait_for
from tests.photos import jpeg, scene
from tests.servers import LIKEWISE, clean_environment, run_likewise, serving
from tests.sources import video


def test_a_watched_folders_photos_do_not_wait_for_a_video(library, tmp_path, monkeypatch):
    is_reading, may_go_on, steps = threading.Event(), threading.Event(), Reading.steps

    def held(*arguments):
        is_reading.set()
        assert may_go_on.wait(60)
        yield from steps(*arguments)

    def names():
        return sorted(image.name for image in library.images.page(Listing()).items)

    monkeypatch.setattr(Reading, "steps", held)
    (folder := tmp_path / "things").mkdir()
    (folder / "a.mp4").write_bytes(video(1, 2))
    library.watch.follow(folder, [])
    for kind in ("watch", "sources"):
        library.jobs.start_task(kind)
    try:
        assert is_reading.wait(60)
        (folder / "b.jpg").write_bytes(jpeg(scene(3)))
        wait_for(lambda: names() == ["b.jpg"])
    finally:
        may_go_on.set()
    wait_for(lambda: names() == ["a.mp4", "a.mp4", "b.jpg"])


@pytest.mark.slow
def test_a_kill_in_the_middle_of_a_video_loses_and_doubles_nothing(tmp_path):
    folder, data, shots = tmp_path / "things", tmp_path / "library", 400
    folder.mkdir()
    (clip := tmp_path / "clip.mp4").write_bytes(video(1, 2, 3, 4))
    write_repeated(folder / "film.mp4", clip, shots // 4)
    (folder / "photo.jpg").write_bytes(jpeg(scene(5)))

    def cached():
        return sum(path.is_file() for path in (data / "thumbnails").rglob("*"))

    for thumbnails in (50, 150):
        with subprocess.Popen([LIKEWISE, "import", folder, "--data", data], env=clean_environment()) as run:
            wait_for(lambda least=thumbnails: cached() > least)
            run.kill()
        assert cached() < shots
    assert run_likewise("import", folder, "--data", data).returncode == 0
    assert run_likewise("check", "--data", data).returncode == 0
    assert cached() == shots + 1
    with serving("--data", data) as api:
        images = api.get("/images", kind="video", limit=1000)["items"]
    assert sorted(image["source"]["start"] for image in images) == list(range(shots))
