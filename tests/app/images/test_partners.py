"""A RAW file and its JPEG name each other, and a listing can show them as one."""

import json

import pytest

from likewise.app.common import limits
from tests.shots import jpeg, raw

YEAR_LATER = "2022:07:04 18:30:05"


def pairs(api):
    """The partners' names, by the RAW files' names. Both of a pair must agree."""
    images = {image["id"]: image for image in api.get("/images", limit=1000)["items"]}
    paired = [image for image in images.values() if image["partner"]]
    assert all(images[image["partner"]["id"]]["partner"]["id"] == image["id"] for image in paired)
    return {image["name"]: image["partner"]["name"] for image in paired if image["format"] == "RAW"}


def folded(api, **asked):
    page = api.get("/images", fold_raw=True, sort="name", **asked)
    return page["total"], [image["name"] for image in page["items"]]


@pytest.mark.on_both_stores
def test_files_of_one_shot_are_paired_and_others_are_not(api):
    api.upload({"Été_1.dng": raw(1), "b.cr2": raw(2), "c.dng": raw(3), "d.dng": raw(4), "e01.dng": raw(5)})
    api.upload({"ÉTÉ_1.JPG": jpeg(1), "b.cr2.jpg": jpeg(2, None), "other/c.jpg": jpeg(3), "e1.jpg": jpeg(5)})
    api.upload({"d.jpg": jpeg(4, YEAR_LATER), "d.jpeg": jpeg(6, None), "Été_1.png": jpeg(7, kind="PNG")})
    assert pairs(api) == {"Été_1.dng": "ÉTÉ_1.JPG", "b.cr2": "b.cr2.jpg"}
    [same_year] = api.upload({"d.jpg": jpeg(8)})
    assert api.get(f"/images/{same_year}")["partner"]["name"] == "d.dng"


@pytest.mark.on_both_stores
def test_a_folded_listing_counts_pages_and_filters_as_it_shows(api, library):
    files = {"a.dng": raw(1), "a.jpg": jpeg(1), "b.dng": raw(2), "b.jpg": jpeg(2), "c.dng": raw(3)}
    a_raw, a, b_raw, b, _ = api.upload(files)
    assert api.get("/images")["total"] == 5
    assert folded(api) == (3, ["a.jpg", "b.jpg", "c.dng"])
    assert folded(api, offset=1, limit=1) == (3, ["b.jpg"])
    cursor = api.get("/images", fold_raw=True, sort="name", limit=1)["next_cursor"]
    assert folded(api, cursor=cursor) == (3, ["b.jpg", "c.dng"])
    api.post("/images/tag", ids=[a_raw, b_raw, b], add=["kept"])
    assert folded(api, tag="kept") == (2, ["a.dng", "b.jpg"])
    assert folded(api, where='{"format": "RAW"}') == (3, ["a.dng", "b.dng", "c.dng"])
    deepest = {"tag": {"$in": ["kept", "sold"]}, "folder": {"$ne": "x"}}
    for n in range(limits.WHERE_DEPTH):
        deepest = {"$and" if n % 2 else "$or": [{"id": {"$gt": 0 if n % 2 else 99}}, deepest]}
    assert folded(api, where=json.dumps(deepest)) == (2, ["a.dng", "b.jpg"])

    library.jobs.finish()
    hits = {hit["id"]: hit["partner"] for hit in api.post("/search", image_id=b)["items"]}
    the_raw = {"id": a_raw, "name": "a.dng", "format": "RAW", "kind": "picture"}
    assert hits[a] == the_raw | {"byte_size": len(files["a.dng"])}


@pytest.mark.on_both_stores
def test_pairs_follow_the_trash(api):
    the_raw, first, _ = api.upload({"a.dng": raw(1), "a.jpg": jpeg(1), "a.png": jpeg(2, kind="PNG")})
    api.post("/trash", ids=[first])
    assert pairs(api) == {"a.dng": "a.png"}
    api.post("/trash", ids=[the_raw])
    api.post("/trash/restore", ids=[first])
    assert pairs(api) == {} and folded(api) == (2, ["a.jpg", "a.png"])
    api.post("/trash/restore", ids=[the_raw])
    assert pairs(api) == {"a.dng": "a.jpg"}


def test_pairs_follow_an_imported_folder(api, command, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    (folder / "a.dng").write_bytes(raw(1))
    (folder / "a.jpg").write_bytes(jpeg(1))
    steps = [("a.jpg", "a.jpg", 1), ("a.jpg", "b.jpg", 2), ("a.dng", "b.dng", 1), ("b.jpg", "../b.jpg", 2)]
    for old, new, tiles in [*steps, ("../b.jpg", "b.jpg", 1)]:
        (folder / old).rename(folder / new)
        command("import", folder)
        assert folded(api)[0] == tiles
