"""A video or a document is uploaded and replaced as one file."""

import importlib.util
import io
from concurrent.futures import ThreadPoolExecutor

import pytest

from likewise.app.common import limits
from likewise.app.ingest import uploads
from likewise.storage.blobs.base import content_hash
from likewise.storage.db import tables
from likewise.storage.errors import DiskFull
from tests import shots
from tests.metadata import xmp
from tests.photos import jpeg, scene
from tests.sources import pdf, tiff, video

_LOCK = b"/Encrypt << /Filter /Standard /V 1 /R 2 /P -1 /O (%s) /U (%s) >>" % (b"o" * 32, b"u" * 32)


def send(api, files, **form):
    reply = api.request("POST", "/images", files=[("files", file) for file in files.items()], data=form)
    return [(item["status"], item["id"] or item["error"]) for item in reply.json()["items"]]


def put(api, path, content, **form):
    return api.request("PUT", path, files={"file": ("new", content)}, data=form)


def fields(api, first):
    return [(i["external_id"], i["group"]) for i in api.get("/images", source=first, sort="source")["items"]]


@pytest.mark.on_both_stores
def test_a_file_is_stored_once_served_in_ranges_and_known_again(api, library, parts, stored, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 100)  # which is for pictures
    [(status, film)] = send(api, {"a/film.mp4": (content := video(1, 2))}, external_id="F", group="G")
    assert (status, fields(api, film)) == ("created", [("F", "G"), (None, "G")])
    assert stored() == [{content_hash(content)}, {i["sha256"] for i in api.get("/images")["items"]}]
    ids = parts(film)
    piece = api.request("GET", f"/images/{ids[1]}/file", headers={"Range": "bytes=10-19"})
    assert (piece.status_code, piece.content) == (206, content[10:20])
    policy = piece.headers["content-security-policy"]
    assert "media-src 'self'; sandbox" in policy and "script" not in policy
    kept = api.request("GET", f"/images/{ids[1]}/file", headers={"If-None-Match": piece.headers["etag"]})
    assert (kept.status_code, kept.content) == (304, b"")
    assert send(api, {"again.mp4": content}) == [("duplicate", film)]
    api.post("/trash", ids=[ids[1]])
    assert send(api, {"back.mp4": content}) == [("created", film)] and parts(film) == ids
    api.call("DELETE", f"/images/{ids[1]}")
    assert stored() == [set(), set()]
    with library.stores.database.reading() as tx:
        assert tx.scalars(tables.unwanted.select()).all() == [content_hash(content)]


def test_a_pdf_is_never_opened_at_our_address_whatever_its_name(api):
    [book] = api.upload({"book.jpg": pdf(1)})
    headers = api.request("GET", f"/images/{book}/file", params={"download": False}).headers
    assert headers["content-disposition"].startswith("attachment;")


@pytest.mark.slow
@pytest.mark.on_both_stores
def test_bad_files_are_refused_by_name_leave_nothing_and_stop_no_other(api, stored, monkeypatch):
    locked = pdf(1).replace(b"/Root", _LOCK + b" /Root")
    files = {
        "locked.pdf": locked,
        "cut.mp4": video(1, 2)[:9000],
        "a.jpg": jpeg(scene(3)),
        "b.tif": tiff(4, 5),
    }
    first, second, *others = send(api, files, external_id=["", "", "A", ""])
    assert "encrypted" in first[1] and second[0] == "rejected"
    assert [status for status, _ in others] == ["created"] * 2
    before = stored()
    assert list(map(len, before)) == [2, 3]
    assert "has the external id 'A'" in send(api, {"c.pdf": pdf(6)}, external_id="A")[0][1]

    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == "av" else find(name))
    assert "install video" in send(api, {"film.mp4": video(7)})[0][1]

    def full(*_):
        raise DiskFull

    monkeypatch.setattr(uploads, "_record_sidecars", full)
    assert api.refusal("POST", "/images", files={"files": ("d.pdf", pdf(8, 9))})[0] == 507
    assert stored() == before


@pytest.mark.slow
def test_two_uploads_of_one_file_at_once_give_one_file(api, library):
    def add(_):
        return library.uploads.add([uploads.Upload("a.mp4", io.BytesIO(content))])[0]

    content = video(1, 2, 3)
    with ThreadPoolExecutor(3) as pool:
        outcomes = list(pool.map(add, range(3)))
    assert sorted(one.status for one in outcomes) == ["created", "duplicate", "duplicate"]
    assert api.get("/images")["total"] == 3


@pytest.mark.slow
@pytest.mark.on_both_stores
def test_a_new_version_keeps_the_pages_that_remain_and_the_files_fields(api, parts, stored):
    book = put(api, "/images", pdf(1, 2, 3), external_id="B", group="G").json()["id"]
    one, two, three = parts(book)
    api.post("/images/tag", ids=[three], add=["kept"])
    new = put(api, "/images", pdf(3, 4, 1), external_id="B", group="H").json()
    assert (new["id"], new["source"]["page"], api.get(f"/images/{three}")["tags"]) == (one, 3, ["kept"])
    assert fields(api, three) == [(None, "H"), (None, "H"), ("B", "H")]
    assert api.refusal("GET", f"/images/{two}")[0] == 404
    assert put(api, f"/images/{one}/file", pdf(3, 4, 1)).json()["id"] == one
    assert put(api, f"/images/{one}/file", jpeg(scene(5))).status_code == 409
    assert put(api, f"/images/{one}/file", pdf(6)[:500]).status_code == 422
    assert put(api, f"/images/{one}/file", video(7, 8)).json()["id"] == three
    assert stored() == [{content_hash(video(7, 8))}, {i["sha256"] for i in api.get("/images")["items"]}]
    [photo] = api.upload({"a.jpg": jpeg(scene(9))})
    assert put(api, f"/images/{photo}/file", video(7, 8)).status_code == 409
    assert put(api, f"/images/{photo}/file", tiff(9, 10)).json()["source"]["id"] == photo
    assert put(api, f"/images/{photo}/file", jpeg(scene(11))).json()["source"] is None
    assert list(map(len, stored())) == [2, 3]


@pytest.mark.slow
def test_a_sidecar_describes_all_of_a_video_and_stays_its_photos_beside_a_clip(api):
    said = xmp(xmp_Rating=4)
    files = {"IMG.mp4": video(1), "IMG.xmp": said, "IMG.jpg": shots.jpeg(1)}
    _, used, (_, photo), *_ = send(api, files | {"film.mp4": video(2, 3), "film.mp4.xmp": said})
    assert used == ("sidecar", photo)
    assert [image["photo"]["rating"] for image in api.get("/images")["items"]] == [4] * 4
