"""Images that a sidecar turns, and those that an earlier release misread."""

import io
import os
import shutil
import sqlite3
import zipfile
from contextlib import closing
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import Base

from likewise.app.analysis.files import ImageFiles
from likewise.app.common.settings import Settings
from likewise.app.ingest import throttle
from likewise.app.ingest.folders.exclusions import Exclusions
from likewise.app.ingest.folders.scan import Scope
from likewise.storage.blobs.base import content_hash
from likewise.storage.db import tables
from likewise.storage.errors import StorageError
from likewise.storage.records.photos import UNREAD
from tests.app.ingest.misread_library import ARCHIVE, MODIFIED
from tests.features.pictures import blotches, encoded, mean_error, quadrants
from tests.metadata import exif, xmp

UPRIGHT = blotches(1, 64, 96)
LYING = np.rot90(UPRIGHT)
TURN = xmp(tiff_Orientation=6)


@pytest.fixture
def sync(library, tmp_path):
    """Writes files, or for None removes them, and takes them in as a watch does."""
    (folder := tmp_path / "photos").mkdir()

    def run(files):
        for name, content in files.items():
            (folder / name).unlink() if content is None else (folder / name).write_bytes(content)
        return library.folders.run_on(Exclusions(folder), Scope([folder]))

    return run


def seen(api, path):
    return np.array(Image.open(io.BytesIO(api.request("GET", path).content)))


def vectors(library, image_id):
    with library.stores.database.reading() as tx:
        rows = tx.execute(tables.vectors.select().where(tables.vectors.c.image_id == image_id))
        return {row.fingerprint: row.data for row in rows}


def by_name(api):
    return {image["name"]: image for image in api.get("/images")["items"]}


@pytest.mark.on_both_stores
def test_all_of_an_image_follows_its_sidecars_orientation(api, library, sync):
    def assert_shows(pixels, twin):
        image = api.get("/images/1")
        assert (image["height"], image["width"], image["turned"]) == (*pixels.shape[:2], pixels is UPRIGHT)
        for kind in ("thumbnail", "preview"):
            assert mean_error(seen(api, f"/images/1/{kind}"), pixels) < 8
        assert vectors(library, 1) == vectors(library, twin)
        crop = api.post("/search", image_id=1, crop={"left": 0, "top": 0, "right": 1, "bottom": 0.5})
        part = seen(api, f"/queries/{crop['query_id']}/examples/0/thumbnail")
        assert mean_error(part, pixels[: len(pixels) // 2]) < 8
        return image["thumbnail"], api.request("GET", "/images/1/preview").headers["ETag"]

    sync({"a.png": encoded(LYING, "PNG")})
    api.upload({"lying.bmp": encoded(LYING, "BMP"), "upright.bmp": encoded(UPRIGHT, "BMP")})
    before = assert_shows(LYING, 2)
    assert sync({"a.xmp": TURN}).from_sidecars == 1
    assert set(before).isdisjoint(assert_shows(UPRIGHT, 3))

    api.post("/trash", ids=[1])
    assert mean_error(seen(api, "/trash/1/thumbnail"), UPRIGHT) < 8
    api.post("/trash/restore", ids=[1])
    api.upload({"again.png": encoded(LYING, "PNG")})
    api.put_lens("default", descriptors=["facet"])
    library.jobs.finish()
    assert library.check.run().images_described_again == 0
    assert_shows(UPRIGHT, 3)

    sync({"a.xmp": None})
    assert_shows(LYING, 2)


def test_a_sidecar_takes_the_place_of_the_orientation_of_its_own_file_alone(api, sync):
    def jpeg(seed, orientation=1):
        return encoded(blotches(seed), "JPEG", exif=exif({Base.Orientation: orientation}))

    files = {"repeated.jpg": jpeg(1, 6), "repeated.xmp": TURN}
    files |= {"undone.jpg": jpeg(2, 6), "undone.xmp": xmp(tiff_Orientation=1)}
    files |= {"silent.jpg": jpeg(3, 6), "silent.xmp": xmp(tiff_Orientation=0)}
    files |= {
        "export.jpg": jpeg(4),
        "export.xmp": xmp(tiff_Orientation=6, photoshop_SidecarForExtension="NEF"),
    }
    files |= {"pair.jpg": jpeg(5), "pair.CR2": b"not read here", "pair.xmp": TURN}
    sync(files)
    found = {name[:-4]: (image["width"], image["turned"]) for name, image in by_name(api).items()}
    as_in_the_file = {
        "repeated": (64, False),
        "silent": (64, False),
        "export": (96, False),
        "pair": (96, False),
    }
    assert found == as_in_the_file | {"undone": (96, True)}


@pytest.fixture
def tried(api, library, sync, tmp_path, monkeypatch):
    """Leaves five imported images and two uploads unread, and lists those whose originals are asked for."""
    names = ["a.png", "b.png", "drive/c.png", "drive/d.png", "mount/e.png"]
    for directory in ("drive", "mount"):
        (tmp_path / "photos" / directory).mkdir()
    sync({name: encoded(blotches(seed), "PNG") for seed, name in enumerate(names)})
    api.upload({"f.png": encoded(blotches(5), "PNG"), "g.png": encoded(blotches(6), "PNG")})
    name_of = {image["id"]: name for name, image in by_name(api).items()}
    with library.stores.database.writing() as tx:
        UNREAD.add(tx, list(name_of))
    tried, open_original = [], ImageFiles.open_original
    monkeypatch.setattr(
        ImageFiles, "open_original", lambda files, i: tried.append(name_of[i]) or open_original(files, i)
    )
    return tried


@pytest.mark.on_both_stores
def test_no_file_that_is_away_is_tried_and_its_image_goes_on_waiting(api, library, tried, tmp_path):
    folder = tmp_path / "photos"
    shutil.rmtree(folder / "drive")
    for name in ("b.png", "mount/e.png"):
        (folder / name).unlink()
    library.stores.originals.delete(content_hash(encoded(blotches(6), "PNG")))
    library.jobs.finish("reread")
    assert tried == ["a.png", "f.png"]
    with library.stores.database.reading() as tx:
        assert len(UNREAD.ids(tx)) == 5


def test_a_store_that_is_down_is_asked_once_and_holds_up_no_folder(library, tried, monkeypatch):
    def fail(_, keys):
        tried.append("the store")
        raise StorageError("The store does not answer.")

    monkeypatch.setattr(type(library.stores.originals), "absent", fail)
    monkeypatch.setattr("likewise.app.ingest.rereading._BATCH", 1)
    library.jobs.finish("reread")
    assert sorted(tried) == ["a.png", "b.png", "c.png", "d.png", "e.png", "the store"]


@pytest.mark.parametrize(("others", "pause"), [(0, 0), (1, 19), (50, 38)])
def test_rereading_pauses_after_each_file_only_beside_other_work(library, tried, monkeypatch, others, pause):
    clocks = SimpleNamespace(
        thread_time=count(0, 2).__next__, process_time=count(0, 2 + others).__next__, sleep=tried.append
    )
    monkeypatch.setattr(throttle, "time", clocks)
    monkeypatch.setattr(throttle, "_LONGEST_PAUSE_SECONDS", 100)
    library.jobs.finish("reread")
    assert tried[-14:][1::2] == [pause] * 7


@pytest.fixture
def upgraded(api, server, opening, tmp_path):
    with zipfile.ZipFile(ARCHIVE) as archive:
        archive.extractall(old := tmp_path / "old")
    for path in (old / "photos").iterdir():
        os.utime(path, MODIFIED)
    with closing(sqlite3.connect(old / "library" / "likewise.db")) as database, database:
        database.execute("UPDATE locations SET directory = ?", [bytes(old / "photos")])
    with opening(Settings(old / "library", decoders=1)) as library:
        server[0].state.library = library
        yield library


def test_what_format_2_misread_is_read_again_by_itself_and_nothing_else_is_described(api, upgraded):
    before, feedback = by_name(api), api.get("/feedback")
    old_vectors = {name: vectors(upgraded, image["id"]) for name, image in before.items()}
    upgraded.jobs.finish("reread")
    assert by_name(api)["bridge.jpg"]["tags"] == ["Brücke"]

    after = by_name(api)
    ids = {name: image["id"] for name, image in before.items()}
    assert ({name: image["id"] for name, image in after.items()}, api.get("/feedback")) == (ids, feedback)
    misread = {"lying.jpg", "wide.jpg", "hdr.png", "fade.gif"}
    assert {name for name in ids if after[name]["thumbnail"] != before[name]["thumbnail"]} == misread
    assert {name for name in ids if vectors(upgraded, ids[name]) != old_vectors[name]} == misread
    sizes = [
        (after[name]["width"], after[name]["height"]) for name in ("lying.jpg", "upright.jpg", "wide.jpg")
    ]
    assert sizes == [(32, 48), (32, 48), (96, 32)]
    assert mean_error(seen(api, f"/images/{ids['hdr.png']}/thumbnail"), quadrants()) < 8
    assert mean_error(seen(api, f"/images/{ids['fade.gif']}/thumbnail"), np.fliplr(quadrants())) < 8
    # The user had added "mine" and "jpg", and removed "Coast".
    assert after["heron.jpg"]["tags"] == ["Animals", "Birds", "Heron", "jpg", "mine"]
    assert after["a-bewerkt.jpg"]["photo"]["caption"] == "Dawn"

    [fax] = api.get("/trash")["items"]
    api.post("/trash/restore", ids=[fax["id"]])
    upgraded.jobs.finish("reread")
    assert by_name(api)["fax.tif"]["height"] == 67
