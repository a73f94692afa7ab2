from datetime import datetime

import pytest
from PIL.ExifTags import Base

from likewise.storage.records.photos import UNREAD
from tests.metadata import exif, takeout, xmp
from tests.pictures import picture

at = datetime.fromisoformat
FILE_DATE = at("2020-10-10T10:10:10")


def upload(api, files, **form):
    """Gives each file's status, id and error."""
    named = files.items() if isinstance(files, dict) else files
    reply = api.request("POST", "/images", files=[("files", file) for file in named], data=form)
    return [(item["status"], item["id"], item["error"]) for item in reply.json()["items"]]


def dated(api, image_id=1):
    image = api.get(f"/images/{image_id}")
    return image["date_source"], at(image["date"])


@pytest.mark.on_both_stores
def test_sidecars_are_used_and_outlast_the_trash_and_a_rereading(api, library):
    files = {
        "trip/a.XMP": xmp("heron", xmp_Rating=4),
        "trip/a.png": picture(1),
        "trip/b-edited.png": picture(2),
        "trip/b.png.supplemental-metadata.json": takeout(at("2011-01-02T03:04:05"), description="Dawn"),
        "other/a.png": picture(3),
    }
    items = upload(api, files, modified=str(FILE_DATE.timestamp()))
    assert [item[:2] for item in items] == [
        ("sidecar", 1),
        ("created", 1),
        ("created", 2),
        ("sidecar", 2),
        ("created", 3),
    ]
    before = api.get("/images", order="asc")["items"]
    assert [(image["tags"], image["photo"]["rating"], image["photo"]["caption"]) for image in before] == [
        (["heron"], 4, None),
        ([], None, "Dawn"),
        ([], None, None),
    ]
    assert [dated(api, 1), dated(api, 2)] == [("file", FILE_DATE), ("takeout", at("2011-01-02T03:04:05"))]
    api.post("/trash", ids=[1, 2])
    api.post("/trash/restore-all")
    with library.stores.database.writing() as tx:
        UNREAD.add(tx, [1, 2, 3])
    assert library.folders.rereader.run([UNREAD], lambda *_: None) == 3
    assert api.get("/images", order="asc")["items"] == before


def test_a_repeat_takes_a_sidecar_in_place_of_one_of_its_kind(api):
    upload(api, {"a.png": picture(1), "a.xmp": xmp("old"), "a.json": takeout(FILE_DATE, description="Dawn")})
    assert upload(api, {"b.png": picture(1), "b.xmp": xmp("new")}) == [
        ("duplicate", 1, None),
        ("sidecar", 1, None),
    ]
    image = api.get("/images/1")
    assert (image["tags"], image["photo"]["caption"]) == (["new"], "Dawn")
    replaced = api.call("PUT", "/images/1/file", files={"file": picture(2)}, data={"modified": "1e9"})
    assert (replaced["photo"]["caption"], replaced["date_source"]) == (None, "file")


def test_a_sidecar_turns_its_picture_at_once(api):
    upload(api, {"a.png": picture(1, size=(96, 64)), "a.xmp": xmp(tiff_Orientation=6)})
    image = api.get("/images/1")
    assert (image["width"], image["height"], image["turned"]) == (64, 96, True)


def test_each_sidecar_that_is_not_used_says_why(api):
    causes = [
        ("lost.xmp", xmp("a"), "found no picture"),
        ("elsewhere/a.xmp", xmp("a"), "found no picture"),
        ("a.xmp", xmp("a")[:-9], "cannot be read as XMP: unclosed token"),
        ("a.png.xmp", xmp(), "has no keywords"),
        ("a.json", b"{", "cannot be read as JSON"),
        ("deep.json", b"[" * 100_000, "cannot be read as JSON"),
        ("empty.xmp", b"", "cannot be read as XMP"),
        ("binary.xmp", bytes(range(256)), "cannot be read as XMP"),
        ("entities.xmp", b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "document type"),
        ("huge.json", b" " * 4_000_001, "larger than 4 MB"),
        ("metadata.json", b'{"title": "Album"}', "not a photo's sidecar"),
        ("cut.xmp", xmp("a"), "Its picture, cut.png, was refused"),
        ("twice.xmp", xmp("a"), "Several files have its name"),
    ]
    pictures = [
        ("a.png", picture(1)),
        ("cut.png", b"words"),
        ("twice.png", picture(2)),
        ("twice.png", picture(3)),
    ]
    items = upload(api, [*(cause[:2] for cause in causes), *pictures, ("misnamed.json", picture(4))])
    for (name, _, cause), (status, _, error) in zip(causes, items, strict=False):
        assert status == "rejected" and cause in error, name
    assert [image["tags"] for image in api.get("/images")["items"]] == [[]] * 4
    status, detail = api.refusal("POST", "/images", files={"files": ("a.xmp", xmp("a"))})
    assert status == 422 and "found no picture" in detail


def test_groups_keep_pictures_with_their_sidecars(api):
    names = ["a.jpg", "b.jpg", "a.nef", "c/a.jpg", "a.xmp", "b-edited.jpg", "b.jpg.json", "lost.xmp", ""]
    groups = api.post("/images/upload-groups", filenames=names)["groups"]
    assert groups == [[0, 2, 4], [1, 5, 6], [3], [7], [8]]


def test_the_files_date_ranks_below_every_other(api):
    taken = picture(2, "JPEG", exif=exif((), {Base.DateTimeOriginal: "2002:02:02 02:02:02"}))
    files = {"a.png": picture(1), "b.jpg": taken, "IMG_20140607_080910.png": picture(3), "d.png": picture(4)}
    upload(api, files | {"d.xmp": xmp(xmp_CreateDate="2003-03-03")}, modified=str(FILE_DATE.timestamp()))
    assert [dated(api, n)[0] for n in (1, 2, 3, 4)] == ["file", "taken", "name", "sidecar"]
    upload(api, {"d.png": picture(4), "d.xmp": xmp("undated")})
    assert dated(api, 4) == ("file", FILE_DATE)


def test_an_unknown_file_date_is_left_out_and_a_malformed_one_is_refused(api):
    unknown = ["", "0", "-5", "1e300", "inf"]
    upload(api, {f"{n}.png": picture(n) for n in range(5)}, modified=unknown)
    assert [image["date_source"] for image in api.get("/images")["items"]] == ["added"] * 5
    for text in ("yesterday", "nan"):
        status, detail = api.refusal("POST", "/images", files={"files": picture(9)}, data={"modified": text})
        assert 400 <= status < 500 and "seconds since 1970" in detail
