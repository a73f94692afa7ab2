"""A backup, a move and a check take a video or a document as one file, and older TIFFs get their pages."""

import io
import os
import tarfile
import time
import tracemalloc
from dataclasses import replace

import pytest
from PIL import Image

from likewise.app.analysis import files
from likewise.app.common.settings import Settings
from likewise.app.ingest.uploads import Upload
from likewise.app.maintenance import backup
from likewise.app.maintenance.check import sweep
from likewise.app.maintenance.move import move
from likewise.storage.blobs.base import content_hash
from likewise.storage.db import tables
from likewise.storage.records import photos
from tests.cluster import settings_in
from tests.older_formats import copy_to_postgres, format_2_in
from tests.photos import jpeg, scene
from tests.sources import document, pdf, tiff, video

pytestmark = pytest.mark.slow


def judgements(library):
    with library.stores.database.reading() as tx:
        return tx.execute(tables.marks.select().where(tables.marks.c.image_id == 1)).all()


def quietly(*_):
    pass


def test_a_large_video_is_never_in_memory_and_is_kept_once(
    library, library_settings, opening, cluster, tmp_path
):
    padding = 40_000_000
    (path := tmp_path / "film.mp4").write_bytes(
        video(1, 2) + padding.to_bytes(4) + b"free".ljust(padding - 4)
    )
    target = settings_in(tmp_path / "restored", cluster.new_library())
    with opening(settings_in(tmp_path / "warm", cluster.new_library())), path.open("rb") as file:
        tracemalloc.start()
        try:
            [added] = library.uploads.add([Upload("film.mp4", file)])
            assert sweep(library.stores, 0) == 0
            backup.back_up(library.stores, tmp_path / "all.tar", quietly)
            backup.restore(tmp_path / "all.tar", Settings(target.data_dir))
            moved = move(target, quietly)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert peak < padding and moved == backup.BackupSummary(2, 1, [])
    with tarfile.open(tmp_path / "all.tar") as archive:
        assert sum(name.startswith("originals/") for name in archive.getnames()) == 1
    with opening(target) as there:
        found = there.check.run()
        assert (found.faults, found.thumbnails_rebuilt) == ([], 2)
        assert there.files.source_path(added.id + 1)[1].read_bytes() == path.read_bytes()


@pytest.mark.on_both_stores
def test_a_check_hashes_a_file_once_and_names_a_damaged_one_once(
    api, library, imported, folder, stored, monkeypatch
):
    imported({"book.pdf": pdf(1, 2, 3)})
    api.upload({"film.mp4": video(4, 5)})
    os.utime(folder / "book.pdf", (1, 1))
    library.stores.thumbnails.delete(*(thumbnails := stored()[1]))
    hashed, file_hash = [], files.file_hash

    def slowly(file):
        hashed.append(file)
        time.sleep(0.3)  # in which other pages ask for the hash
        return file_hash(file)

    monkeypatch.setattr(files, "file_hash", slowly)
    found = library.check.run()
    assert (found.faults, found.thumbnails_rebuilt, stored()[1]) == ([], 5, thumbnails)
    assert len(hashed) == 1
    library.stores.originals.put(content_hash(video(4, 5)), b"damaged")
    (folder / "book.pdf").unlink()
    found = library.check.run()
    assert (len(found.faults), found.offline) == (1, 3)
    api.upload({"film.mp4": video(4, 5)})
    assert library.check.run().faults == []


@pytest.mark.on_both_stores
def test_a_tiff_of_format_2_keeps_all_on_page_1_and_gets_its_other_pages(library_settings, opening, tmp_path):
    with format_2_in(data := library_settings.data_dir) as database:
        [(old,)] = database.execute("SELECT sha256 FROM images WHERE id = 1")
        content = document([Image.open(data / "originals" / old[:2] / old), scene(1), scene(2)], "TIFF")
        new = content_hash(content)
        change = "UPDATE images SET sha256 = ?, byte_size = ?, format = 'TIFF' WHERE id = 1"
        database.execute(change, [new, len(content)])
    if library_settings.database_url:
        copy_to_postgres(data, library_settings.database_url)
    with opening(replace(library_settings, storage_url=None)) as library:
        library.stores.originals.put(new, content)
        before, marks = library.images.read(1), judgements(library)
        library.jobs.finish("reread")
        after = library.images.read(1)
        assert (after.source.page, after.source.pages, after.kind) == (1, 3, "document")
        assert (after.tags, after.external_id, after.sha256) == (before.tags, "SKU-0", new)
        assert judgements(library) == marks != []
        assert library.images.census().images == 15


@pytest.mark.on_both_stores
def test_a_tiff_stored_as_a_picture_keeps_its_marks_vectors_and_merged_copies(api, library, parts):
    def as_a_picture(name, content):
        [added] = library.uploads.add([Upload(name, io.BytesIO(content), may_be_a_source=False)])
        with library.stores.database.writing() as tx:
            photos.UNREAD.add(tx, [added.id])
        return added.id

    kept, trashed, merged = (as_a_picture(f"{n}.tif", tiff(n, n + 10)) for n in (1, 2, 3))
    copy, photo = api.upload({"copy.jpg": jpeg(scene(1)), "photo.jpg": jpeg(scene(3))})
    api.post("/images/tag", ids=[copy, trashed], add=["old"])
    api.call("PUT", "/descriptors/own", json={"size": 2})
    api.call("PUT", "/descriptors/own/vectors", json={"ids": [kept], "vectors": [[1, 2]]})
    api.post("/feedback", image_id=photo, relevant=[kept], irrelevant=[trashed])
    api.post("/duplicates/merge", keep=kept, remove=[copy])
    api.post("/duplicates/merge", keep=photo, remove=[merged])
    api.post("/trash", ids=[trashed])
    library.jobs.finish("reread")
    assert len(parts(kept)) == 2 and api.get(f"/images/{kept}")["tags"] == ["old"]
    api.post("/trash/restore", ids=[copy, trashed, merged])
    library.jobs.finish("reread")
    assert [len(parts(first)) for first in (kept, trashed, merged)] == [2, 2, 2]
    assert {image["id"] for image in api.get("/images", tag="old")["items"]} == {copy, trashed}
    [marks] = api.get("/feedback")["items"]
    assert (marks["relevant"], marks["irrelevant"]) == ([kept], [trashed])
    assert api.get("/descriptors/own")["images"] == 1
