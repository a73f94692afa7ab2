"""A video or a document in an imported folder is one file, whatever happens to it."""

import importlib.util
import json
import shutil
from functools import partial
from pathlib import Path

import pytest

from likewise.app.ingest.sources import reading
from likewise.features.sources import reading as decoding
from tests.photos import jpeg, scene
from tests.sources import document, page, pdf, tiff, video

FILES = {"clip.mp4": video, "book.pdf": pdf, "scan.tif": tiff}


@pytest.fixture
def folder(tmp_path):
    (made := tmp_path / "things").mkdir()
    return made


@pytest.fixture
def sync(library, folder):
    """Writes files, imports the folder, and gives the counts that are not zero."""

    def run(files=(), **options):
        for name, content in dict(files).items():
            (folder / name).write_bytes(content)
        summary = library.folders.run(folder, **options).model_dump()
        summary["refused"] = {Path(refusal["path"]).name: refusal["reason"] for refusal in summary["refused"]}
        return {name: count for name, count in summary.items() if count}

    return run


def listed(api, **params):
    """The images, in the order of their files and of their places there."""
    items = api.get("/images", limit=100, **params)["items"]
    return sorted(items, key=lambda i: (i["name"], (s := i["source"] or {}).get("start", s.get("page"))))


def ids(api):
    return [image["id"] for image in listed(api)]


def cached(library):
    return set(library.stores.thumbnails.stored_before(2**40))


@pytest.mark.on_both_stores
def test_shots_and_pages_are_images_with_a_source(api, library, sync):
    assert sync({"clip.mp4": video(1, 2), "book.pdf": pdf(3, 4), "a.jpg": jpeg(scene(5))}) == {"added": 5}
    photo, first, second, opening, closing = listed(api)
    assert (photo["kind"], photo["source"]) == ("picture", None)
    book = {"id": first["id"], "name": "book.pdf", "images": 2, "pages": 2, "box": None}
    assert (first["source"], second["source"]) == (book | {"page": 1}, book | {"page": 2})
    assert [(i["source"]["start"], i["source"]["end"]) for i in (opening, closing)] == [(0, 1), (1, 2)]
    assert listed(api, kind="video") == listed(api, source=opening["id"]) == [opening, closing]
    assert listed(api, where=json.dumps({"source": {"$ne": first["id"]}})) == [photo, opening, closing]
    assert cached(library) == {image["sha256"] for image in listed(api)}
    assert sync() == {"unchanged": 3}


@pytest.mark.on_both_stores
def test_a_file_moves_goes_missing_and_returns_as_a_whole(api, sync, folder):
    sync({"clip.mp4": video(1, 2, 3)})
    before = ids(api)
    (folder / "old").mkdir()
    moved = (folder / "clip.mp4").rename(folder / "old" / "film.mp4")
    assert sync() == {"moved": 1}
    assert {(i["folder"], i["name"], i["source"]["name"]) for i in listed(api)} == {
        ("things/old", "film.mp4", "film.mp4")
    }
    moved.unlink()
    assert sync() == {"missing": 1}
    assert len(listed(api, missing=True)) == 3
    sync({"back.mp4": video(1, 2, 3)})
    assert [image["id"] for image in listed(api, missing=False)] == before
    shutil.copy(folder / "back.mp4", folder / "old")
    sync()
    assert len(listed(api, folder="things/old")) == 3


@pytest.mark.parametrize("name", FILES)
def test_an_edit_keeps_the_tags_and_marks_of_what_remains(api, library, sync, name):
    sync({name: FILES[name](1, 2, 3)})
    one, two, three = ids(api)
    api.post("/images/tag", ids=[three], add=["kept"])
    api.post("/feedback", image_id=two, relevant=[three])
    assert sync({name: FILES[name](4, 3, 2, 5)}) == {"updated": 1, "cut_out": 1}
    now = listed(api)
    assert [image["id"] for image in now[1:3]] == [three, two]
    assert one not in ids(api) and now[1]["tags"] == ["kept"]
    assert {(image["source"]["id"], image["source"]["images"]) for image in now} == {(now[0]["id"], 4)}
    assert api.get("/marks", image_id=two)["relevant"] == [three]
    assert cached(library) == {image["sha256"] for image in now}
    assert sync({name: FILES[name](1, 2, 3)}) == {"updated": 1, "cut_out": 2}
    assert ids(api)[1:] == [two, three]


@pytest.mark.parametrize("takes_its_room", [False, True])
def test_a_video_that_is_half_copied_over_itself_loses_nothing(api, sync, takes_its_room):
    whole = video(*range(1, 41), container="mpegts")
    sync({"clip.mts": whole})
    before = ids(api)
    api.post("/images/tag", ids=before[-1:], add=["kept"])
    begun = whole[: 47 * 4096]  # in whole packets too
    assert len(begun) < 0.9 * len(whole)
    summary = sync({"clip.mts": begun.ljust(takes_its_room * len(whole), b"\0")})
    assert ("damaged" if takes_its_room else "unfinished copy") in summary["refused"]["clip.mts"]
    sync({"clip.mts": whole})
    assert [image["id"] for image in listed(api, missing=False)] == before
    assert listed(api)[-1]["tags"] == ["kept"]
    assert sync({"clip.mts": video(1, 2, container="mpegts")}) == {"updated": 1, "cut_out": len(before) - 2}
    assert ids(api) == before[:2]


def test_a_corrected_page_is_the_same_page_and_another_text_is_not(api, sync):
    texts = ("the first page has these words on it", "while a second one speaks of other things", "3")
    sync({"a.pdf": document([page(1, text=texts[0]), page(text=texts[1])])})
    first, picture, second = (image["id"] for image in sorted(listed(api), key=lambda i: i["id"]))
    sync({"a.pdf": document([page(text=texts[2] * 50), page(1, text=texts[0].replace("it", "us"))])})
    assert {first, picture} < set(ids(api)) and second not in ids(api)


def test_another_file_at_the_path_takes_over_nothing(api, sync):
    sync({"clip.mp4": video(1, 2)})
    before = ids(api)
    assert sync({"clip.mp4": video(3, 4)}) == {"added": 2, "missing": 1}
    assert [image["id"] for image in listed(api, missing=True)] == before


def test_a_tiff_gains_and_loses_pages(api, sync):
    sync({"scan.tif": tiff(1)})
    [only] = ids(api)
    assert sync({"scan.tif": tiff(1, 2)}) == {"updated": 1}
    assert ids(api)[0] == only and len(ids(api)) == 2
    assert sync({"scan.tif": tiff(1)}) == {"updated": 1}
    assert [(image["id"], image["kind"], image["source"]) for image in listed(api)] == [
        (only, "picture", None)
    ]


@pytest.mark.on_both_stores
def test_a_file_is_trashed_restored_and_deleted_as_a_whole(api, library, sync):
    sync({"book.pdf": pdf(1, 2, 3)})
    before = listed(api)
    api.post("/trash", ids=[before[1]["id"]])
    assert sync() == {"deleted_earlier": 1} and not ids(api)
    library.stores.thumbnails.delete(*cached(library))
    assert library.trash.thumbnail(before[2]["id"]).content
    api.post("/trash/restore", ids=[before[2]["id"]])
    assert listed(api) == before
    api.post("/trash", ids=[before[1]["id"]])
    assert sync(with_deleted=True) == {"added": 3} and listed(api) == before
    api.post("/images/delete", ids=[before[2]["id"]])
    assert not ids(api) and not cached(library)
    assert sync(with_deleted=True) == {"added": 3}


def test_a_bad_file_is_refused_by_name_and_the_rest_goes_on(api, library, sync):
    film = video(1, 2, container="matroska")
    summary = sync({"a.mkv": film[:-500], "b.pdf": pdf(1, 2)[:9_000], "c.mp4": b"words", "d.mkv": film})
    assert summary.pop("refused") == {
        "a.mkv": "The MKV file is cut short.",
        "b.pdf": "Truncated or damaged PDF file.",
        "c.mp4": "Not a video or a document in a supported format, or a damaged one.",
    }
    assert summary == {"added": 2} and len(cached(library)) == 2


def test_without_pyav_videos_are_counted_until_the_next_import(api, sync, monkeypatch):
    find = importlib.util.find_spec
    with monkeypatch.context() as patch:
        patch.setattr(importlib.util, "find_spec", lambda name: None if name == "av" else find(name))
        assert sync({"clip.mp4": video(1, 2), "book.pdf": pdf(3)}) == {"added": 1, "waiting_videos": 1}
    facts = api.get("/library")
    assert (facts["waiting_videos"], facts["refused"], api.get("/library/refused")["items"]) == (1, 0, [])
    assert sync() == {"added": 2, "unchanged": 1}
    assert api.get("/library")["waiting_videos"] == 0


def test_pictures_come_first_and_an_interrupted_video_resumes(api, library, sync, folder, monkeypatch):
    monkeypatch.setattr(reading, "read_stretch", partial(decoding.read_stretch, seconds=1e-6))
    positions, decode = [], library.analyser.decoders.decode

    def noting(content, **options):
        positions.extend([options["bookmark"].position] if "bookmark" in options else [])
        return decode(content, **options)

    def stop_midway(done, total):
        if positions and positions[-1] > 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(library.analyser.decoders, "decode", noting)
    with pytest.raises(KeyboardInterrupt):
        sync({"a.mp4": video(1, 2, 3, 4, 5, 6), "z.jpg": jpeg(scene(7))}, progress=stop_midway)
    assert [image["name"] for image in listed(api)] == ["z.jpg"]
    positions.clear()
    assert sync() == {"added": 6, "unchanged": 1}
    assert positions[0] >= 2
    assert [image["source"]["start"] for image in listed(api, kind="video")] == [0, 1, 2, 3, 4, 5]
