"""Tagging, zipping and listing a set, and cutting a search off."""

import csv
import io
import json
import struct
import tracemalloc
import zipfile
import zlib

import httpx
import pytest

from likewise.app.common import limits
from likewise.app.images.schemas import ExportedSet
from likewise.storage.errors import Unavailable
from tests.pictures import picture, pictures, write_pictures


def unzipped(reply):
    assert reply.status_code == 200, reply.text
    with zipfile.ZipFile(io.BytesIO(reply.content)) as archive:
        assert len(set(archive.namelist())) == len(archive.namelist())
        return {name: archive.read(name) for name in archive.namelist()}


def rows_of(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


@pytest.mark.on_both_stores
def test_a_set_is_tagged_zipped_and_listed_by_ids_or_by_a_filter(api, library, tmp_path):
    folder = write_pictures(tmp_path / "photos", {"x/a.png": 0, "x/b.png": 1, "y/a.png": 2})
    library.folders.run(folder)
    api.upload({"=up.png": picture(3)})
    a, b, other_a, up = (
        image["id"]
        for image in sorted(
            api.get("/images")["items"], key=lambda i: (not i["folder"], i["folder"], i["name"])
        )
    )
    api.post("/images/tag", filter={"folder": "photos/x"}, add=["old", "=1+1"])
    api.post("/images/tag", filter={"tag": ["old"]}, add=["red, dark"], remove=["old"])

    by_filter = api.request("POST", "/images/zip", json={"filter": {"where": {"tag": "red, dark"}}})
    assert unzipped(by_filter) == {"a.png": picture(0), "b.png": picture(1)}
    assert by_filter.headers["Content-Disposition"] == 'attachment; filename="likewise.zip"'
    assert unzipped(api.request("POST", "/images/zip", json={"ids": [other_a, up, a, up]})) == {
        "a.png": picture(2),
        "=up.png": picture(3),
        f"a ({a}).png": picture(0),
    }
    assert len(unzipped(api.request("POST", "/images/zip", json={"filter": {}}))) == 4
    assert unzipped(api.request("POST", "/images/zip", json={"filter": {"tag": ["old"]}})) == {}

    assert rows_of(api.request("POST", "/images/csv", json={"ids": [up, b]}).content) == [
        {"id": str(up), "path": "'=up.png", "tags": "", "external_id": "", "missing": "no"},
        {
            "id": str(b),
            "path": "photos/x/b.png",
            "tags": '\'=1+1,"red, dark"',
            "external_id": "",
            "missing": "no",
        },
    ]


def test_a_browsers_form_downloads_what_json_does(api):
    first, _ = api.upload(pictures(2))
    api.post("/images/tag", ids=[first], add=["a+b & é"])
    form = {"set": json.dumps({"filter": {"tag": ["a+b & é"]}}, ensure_ascii=False)}
    assert unzipped(api.request("POST", "/images/zip", data=form)) == {"0.png": picture(0)}
    form = {"set": json.dumps({"ids": [first] * 10_000})}
    assert len(rows_of(api.request("POST", "/images/csv", data=form).content)) == 1
    for text in ("{", "[" * 100_000):
        assert "valid JSON" in api.refusal("POST", "/images/zip", data={"set": text})[1]


def test_names_in_a_zip_are_safe_on_any_system(api):
    expected = {
        "..\\..\\up.png": "_.._up.png",
        "C:stream?.png": "C_stream_.png",
        "NUL.tar.png": "_NUL.tar.png",
        ".nomedia": "nomedia.png",
        "run.bat. ": "run.bat.png",
        "MISSING.csv": "MISSING.csv.png",
        "a\u202egnp.png": "a_gnp.png",
        f"{'語' * 200}.png": f"{'語' * 66}.png",
        "Same.png": "Same.png",
        "same (11).png": "same (11).png",
        "SAME.PNG": "SAME (11-2).PNG",
    }
    ids = api.upload({name: picture(n) for n, name in enumerate(expected)})
    assert list(unzipped(api.request("POST", "/images/zip", json={"ids": ids}))) == list(expected.values())


def test_a_zip_names_the_files_that_it_lacks(api, library, tmp_path):
    folder = write_pictures(tmp_path / "photos", {"gone.png": 0, "changed.png": 1, "kept.png": 2})
    library.folders.run(folder)
    [lost] = api.upload({"lost.png": picture(3)})
    library.stores.originals.delete(api.get(f"/images/{lost}")["sha256"])
    (folder / "gone.png").unlink()
    (folder / "changed.png").write_bytes(picture(4))
    files = unzipped(api.request("POST", "/images/zip", json={"filter": {}}))
    assert list(files) == ["kept.png", "MISSING.csv"]
    reasons = {row["path"]: row["reason"] for row in rows_of(files["MISSING.csv"])}
    assert reasons.keys() == {"photos/gone.png", "photos/changed.png", "lost.png"}
    assert "is lost" in reasons["lost.png"] and str(tmp_path) not in str(reasons)


def test_an_image_that_is_deleted_during_a_download_is_named_too(api, library):
    ids = api.upload(pictures(2))
    pieces = library.export(ExportedSet(ids=ids)).as_zip()
    api.post("/trash", ids=ids[1:])
    with zipfile.ZipFile(io.BytesIO(b"".join(pieces))) as archive:
        assert [row["id"] for row in rows_of(archive.read("MISSING.csv"))] == [str(ids[1])]


def test_an_outage_never_passes_for_a_missing_file(api, library, monkeypatch):
    large, small = api.upload([picture(0) + bytes(1_000_000), picture(1)])
    store, down = type(library.stores.originals), api.get(f"/images/{small}")["sha256"]
    working = store.open

    def failing(self, key):
        if key == down:
            raise Unavailable("The object store cannot be reached.")
        return working(self, key)

    monkeypatch.setattr(store, "open", failing)
    assert api.refusal("POST", "/images/zip", json={"ids": [small, large]})[0] == 503
    with pytest.raises(httpx.TransportError):
        api.request("POST", "/images/zip", json={"ids": [large, small]})


def test_a_zip_is_made_in_less_memory_than_one_of_its_files(api, library):
    ids = api.upload([content + bytes(6_000_000) for content in pictures(2)])
    tracemalloc.start()
    try:
        size = sum(map(len, library.export(ExportedSet(ids=ids)).as_zip()))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 3_000_000 < 12_000_000 < size


def test_a_set_that_is_not_clear_or_too_large_is_refused(api, monkeypatch):
    api.upload(pictures(3))
    monkeypatch.setattr(limits, "ZIP_IMAGES", 2)
    assert api.refusal("POST", "/images/zip", json={"filter": {}})[0] == 413
    assert len(unzipped(api.request("POST", "/images/zip", json={"ids": [1, 2]}))) == 2
    for path in ["/images/tag", "/images/zip", "/images/csv"]:
        for body, status, words in (
            ({}, 422, "exactly one of ids and filter"),
            ({"ids": [1], "filter": {}}, 422, "exactly one of ids and filter"),
            ({"ids": []}, 422, "`ids` must not be empty"),
            ({"ids": [1] * 10_001}, 422, "at most 10,000"),
            ({"ids": [1, 99]}, 404, "no image with id 99"),
            ({"filter": {"tags": ["a"]}}, 422, "no field `filter.tags`"),
            ({"filter": {"metadata": ["price<=5"]}}, 422, "not understood"),
        ):
            answer = api.refusal("POST", path, json=body)
            assert (answer[0], words in answer[1]) == (status, True), answer


def test_a_search_is_cut_off_by_closeness(api):
    api.upload(pictures(12))
    hits = api.post("/search", image_id=1)["items"]
    least = hits[2]["closeness"]
    assert least > hits[3]["closeness"]
    assert api.post("/search", image_id=1, min_closeness=least)["items"] == hits[:3]
    assert api.post("/search", image_id=1, min_closeness=least, k=2)["items"] == hits[:2]
    assert [hit["id"] for hit in api.search_by(picture(0), min_closeness=0.99)["items"]] == [1]
    refusal = api.refusal("POST", "/search", json={"image_id": 1, "min_closeness": 60})
    assert refusal == (422, "`min_closeness` must be at most 1.")


def entries_of_a_stream(content):
    """Reads a zip from its front, as Java's ZipInputStream does: by each entry's own header alone."""
    stream, found = io.BytesIO(content), {}
    while stream.read(4) == b"PK\x03\x04":
        flags, method, checksum, size, name_bytes, extra = struct.unpack("<2xHH4xII4xHH", stream.read(26))
        assert (flags & 8, method) == (0, zipfile.ZIP_STORED)
        name = stream.read(name_bytes + extra)[:name_bytes].decode()
        found[name] = stream.read(size)
        assert zlib.crc32(found[name]) == checksum
    return found


def test_a_zip_can_be_read_as_a_stream(api):
    files = {"é.png": picture(0), "large.png": picture(1) + bytes(2_000_000), "last.png": picture(2)}
    reply = api.request("POST", "/images/zip", json={"ids": api.upload(files)})
    assert entries_of_a_stream(reply.content) == unzipped(reply) == files


@pytest.mark.on_both_stores
def test_the_export_of_a_folder_has_the_paths_in_that_folder(api, library, tmp_path):
    folder = write_pictures(tmp_path / "p", {"test/a.png": 0, "train/b.png": 0, "train/x/c.png": 0})
    library.folders.run(folder)
    for wanted, path in (
        ({"folder": "p/test/"}, "p/test/a.png"),
        ({"folder": "p/train/x"}, "p/train/x/c.png"),
        ({"folder": "p/train", "where": {"folder": "p/train/x"}}, "p/train/x/c.png"),
        ({"where": {"$or": [{"folder": "p/train/x"}, {"$not": {"folder": "p/test"}}]}}, "p/train/x/c.png"),
    ):
        [row] = rows_of(api.request("POST", "/images/csv", json={"filter": wanted}).content)
        assert row["path"] == path
        assert list(unzipped(api.request("POST", "/images/zip", json={"filter": wanted}))) == [path[-5:]]
