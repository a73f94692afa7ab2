import io
import shutil
import zipfile
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pytest

from likewise.app.common.errors import Conflict
from likewise.app.common.schemas import Paging
from likewise.app.common.settings import Settings
from likewise.app.images.photos import renew_facts
from likewise.app.ingest.uploads import Upload
from likewise.app.library import open_library
from likewise.app.maintenance import backup
from likewise.app.maintenance.check import sweep
from likewise.app.maintenance.move import move
from likewise.app.search.schemas import SearchBody
from likewise.storage import maintenance
from likewise.storage.blobs.base import content_hash
from likewise.storage.errors import StorageError
from tests.cluster import settings_in
from tests.fixtures.answers import answers
from tests.metadata import xmp
from tests.pictures import picture, pictures, write_pictures
from tests.servers import run_likewise, serving

FIXTURE = Path(__file__).parents[2] / "fixtures" / "format_1.zip"
DATE = datetime.fromisoformat("2020-06-07")


@pytest.fixture
def source(tmp_path):
    with zipfile.ZipFile(FIXTURE) as archive:
        archive.extractall(tmp_path / "source")
    return tmp_path / "source"


def test_a_moved_library_answers_as_before_and_reuses_no_id(source, cluster, tmp_path):
    environment = cluster.new_library()
    # A move leaves the cached indexes behind, and the release that made these rounded RMA otherwise.
    twin = shutil.copytree(source, tmp_path / "twin", ignore=shutil.ignore_patterns("indexes"))
    with serving("--data", twin) as api:
        before = answers(api)
    assert run_likewise("objects", "off", "--data", source).returncode == 0
    moved = run_likewise("move", "--data", source, **environment)
    assert moved.returncode == 0 and "Moved and verified" in moved.stdout, moved.stderr
    with serving("--data", tmp_path / "elsewhere", **environment) as api:
        assert answers(api) == before
        assert api.get("/library")["objects"] == "declined"
    with pytest.raises(Conflict, match="already"):
        move(settings_in(source, environment), lambda done, total: None)


@pytest.mark.parametrize("source_changes", [False, True])
def test_an_interrupted_move_opens_nowhere_and_resumes(source, cluster, monkeypatch, source_changes):
    settings = settings_in(source, cluster.new_library())
    monkeypatch.setattr(maintenance, "_ROWS", 7)

    def interrupt(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        move(settings, interrupt)
    with pytest.raises(StorageError, match="being moved"), open_library(settings):
        pass
    if source_changes:
        with open_library(Settings(source)) as library:
            library.images.delete([2])
    else:
        monkeypatch.delattr(maintenance, "clear")
    summary = move(settings, lambda done, total: None)
    with open_library(settings) as library:
        found = [hit.id for hit in library.search.run(SearchBody(image_id=1, k=1_000)).items]
        assert (len(found) + 1, 2 in found) == (summary.images, not source_changes)
        assert library.check.run().faults == []
    for other in (None, "s3://likewise/elsewhere"):
        with (
            pytest.raises(StorageError, match=f"URL to {settings.storage_url}"),
            open_library(replace(settings, storage_url=other)),
        ):
            pass


@pytest.mark.parametrize("library_settings", ["cluster"], indirect=True)
def test_a_move_never_overwrites_another_library(source, api, library_settings):
    with pytest.raises(Conflict, match="Stop the servers"):
        move(replace(library_settings, data_dir=source), lambda done, total: None)
    api.upload(pictures(1))
    with pytest.raises(Conflict, match="another library"):
        move(replace(library_settings, data_dir=source), lambda done, total: None)


@pytest.mark.on_both_stores
def test_a_sweep_takes_only_old_files_that_no_image_has(api, library):
    [kept], orphan = api.upload(pictures(1)), content_hash(b"orphan")
    library.stores.originals.put(orphan, b"orphan")
    assert (sweep(library.stores, hours=1), sweep(library.stores, hours=-1)) == (0, 1)
    assert library.stores.originals.absent([orphan]) == {orphan}
    assert library.files.original(kept) == picture(0)


@pytest.mark.on_both_stores
def test_an_upload_survives_a_sweep_between_its_bytes_and_its_row(api, library, monkeypatch):
    thumbnails, swept = library.stores.thumbnails, []
    monkeypatch.setattr(thumbnails, "put", lambda *_: swept.append(sweep(library.stores, hours=-1)))
    [image_id] = api.upload(pictures(1))
    assert swept == [1] and library.files.original(image_id) == picture(0)


def test_what_photos_say_survives_a_backup_and_a_move(cluster, tmp_path):
    folder = write_pictures(tmp_path / "photos", {"2014-06-07.png": 1})
    sidecar = folder / "2014-06-07.xmp"
    sidecar.write_bytes(xmp("sea", xmp_Rating=4, exif_GPSLatitude="33,51.7S", exif_GPSLongitude="0W"))
    with open_library(Settings(tmp_path / "first", decoders=1)) as library:
        library.folders.run(folder)
        files = {"a.png": picture(2), "a.xmp": xmp("sent")}
        library.uploads.add_with_sidecars([Upload(n, io.BytesIO(c), modified=DATE) for n, c in files.items()])
        library.duplicates.dismiss([1, 2])
        before = library.images.read(1)
        backup.back_up(library.stores, tmp_path / "backup.tar", lambda done, total: None)
    backup.restore(tmp_path / "backup.tar", Settings(tmp_path / "second"))
    settings = settings_in(tmp_path / "second", cluster.new_library())
    move(settings, lambda done, total: None)
    with open_library(settings) as library:
        assert library.images.read(1) == before and (before.tags, before.photo.rating) == (["sea"], 4)
        with library.stores.database.writing() as tx:
            renew_facts(tx, [2])
        [dismissed] = library.duplicates.dismissed(Paging()).items
        sent = max(dismissed.images, key=lambda image: image.id)
        assert (sent.tags, sent.date_source, sent.date.year) == (["sent"], "file", 2020)
        sidecar.unlink()
        library.folders.run(folder)
        assert library.images.read(1).tags == []
