"""Searches for a thing inside pictures: the ways to ask, what is refused, and what the hits tell."""

import csv
import io
import json
import re

import pytest
from PIL import Image

import likewise
from likewise.app.common.errors import InvalidRequest
from tests.photos import jpeg, scene
from tests.scenes import CATS, CUPS, EDGES, box, is_at, opened, packshot, pasted, place, scene_with, thing
from tests.visitors import serving_a_shop

pytestmark = pytest.mark.slow

BAD_BOXES = {
    (0.5, 0.5, 0.51, 0.9): "too small",
    (0.5, 0.5, 0.521, 0.521): "8 pixels",
    (0.5, 0.5, 0.5, 0.5): "empty or reversed",
    (0.9, 0.1, 0.1, 0.9): "empty or reversed",
    (-0.1, 0, 0.5, 0.5): "from 0 to 1",
    (0, 0, 1e308, 1): "from 0 to 1",
    (0, 0, float("inf"), 1): "from 0 to 1|finite",
    (float("nan"), 0, 1, 1): "from 0 to 1|finite",
}


def as_text(edges):
    return ",".join(map(str, edges))


def ids_of(found):
    return [hit["id"] for hit in found["items"]]


def encoded(picture, kind="PNG", **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def test_a_box_finds_its_thing_and_tells_where(scenes, api, look):
    for image_id, others in ((1, CATS[1:]), (6, CUPS[1:])):
        found = look(image_id, k=len(others))
        assert sorted(found["hits"]) == others and found["waiting"] == 0
        for hit in found["items"]:
            assert is_at(hit["box"], place(hit["id"])) and (hit["verified"], hit["aspects"]) == (False, {})
        [example] = api.get(f"/queries/{found['query_id']}")["examples"]
        assert example == {"image_id": image_id, "box": box(place(image_id))}
    assert api.post("/search", image_id=1)["items"][0]["box"] is None


def test_every_kind_of_query_can_look_inside(cat, api, look):
    api.call("PATCH", "/images/1", json={"external_id": "first"})
    items, crop = look()["items"], box(place(1))
    assert look(query_id=cat)["items"] == look(query_id=cat, inside=True)["items"] == items
    assert api.post("/search", external_id="first", crop=crop, inside=True)["items"] == items
    upload = api.search_by(scene_with("cat", 13), crop=as_text(place(13)), inside=True, k=5)
    whole, shot = (api.search_by(one)["query_id"] for one in (scene_with("cat", 13), packshot("cat")))
    for found in (
        upload,
        api.search_by(packshot("cat"), inside=True, k=5),
        look(query_id=shot, inside=True, k=5),
        look(query_id=whole, crop=box(place(13)), inside=True, k=5),
        look(examples=[{"query_id": upload["query_id"]}, {"query_id": shot}], inside=True, k=5),
    ):
        assert sorted(ids_of(found)) == CATS
    both = look(examples=[{"query_id": cat}, {"query_id": look(2)["query_id"]}], k=3)
    assert sorted(both["hits"]) == CATS[2:] and all(hit["box"] for hit in both["items"])
    assert look(query_id=cat, crop=crop)["items"][0]["box"] is None  # an ordinary crop


def test_an_offered_region_takes_no_network(scenes, api, look, passes):
    offered = [one["box"] for one in api.get("/images/1/regions")["items"]]
    areas = [(one["right"] - one["left"]) * (one["bottom"] - one["top"]) for one in offered]
    passes.clear()
    found = [sorted(look(crop=one, k=4)["hits"]) for one in offered]
    assert areas == sorted(areas) and CATS[1:] in found and not passes


def test_what_is_no_part_of_a_search_inside_is_refused(cat, api, look):
    other = look(crop=box((0.5, 0, 1, 0.5)))["query_id"]
    for body, cause in [
        ({"text": "a cat", "inside": True}, "no `text`"),
        ({"colour": "#aa3311", "inside": True}, "no `colour`"),
        ({"image_id": 1, "but": "red", "inside": True}, "no `but`"),
        ({"query_id": cat, "without": "dogs"}, "words"),
        ({"query_id": cat, "aspects": {"colour": 1}}, "no `aspects`"),
        ({"examples": [{"query_id": cat}, {"image_id": 2}]}, "whole pictures"),
        ({"examples": [{"image_id": 1}, {"query_id": cat}]}, "whole pictures"),
        ({"examples": [{"query_id": cat}, {"query_id": other}]}, "one thing of each picture"),
        ({"query_id": cat, "boxes": {2: box(place(2))}}, "not marked"),
        ({"image_id": 1, "relevant": [2], "boxes": {2: box(place(2))}}, "whole pictures"),
    ]:
        status, detail = api.refusal("POST", "/search", json=body)
        assert status == 422 and cause in detail, body
    assert api.refusal("POST", "/search", json={"image_id": 99, "inside": True})[0] == 404
    assert api.refusal("GET", "/images/99/regions")[0] == api.refusal("GET", "/queries/a/regions")[0] == 404


def test_a_bad_box_is_refused_with_its_cause_on_every_way_in(cat, api, command, tmp_path):
    (path := tmp_path / "cat.jpg").write_bytes(content := scene_with("cat", 1))
    as_json = {"Content-Type": "application/json"}
    for edges, cause in BAD_BOXES.items():
        body = json.dumps({"image_id": 1, "crop": box(edges), "inside": True})
        form = {"crop": as_text(edges), "inside": True}
        refusals = [
            api.refusal("POST", "/search", content=body, headers=as_json),
            api.refusal("POST", "/search/upload", files={"file": content}, data=form),
        ]
        if cause != "8 pixels":  # A mark's box is never cut out.
            body = json.dumps({"relevant": [2], "boxes": {2: box(edges)}})
            refusals.append(api.refusal("PATCH", f"/marks?query_id={cat}", content=body, headers=as_json))
        assert all(status == 422 and re.search(cause, detail) for status, detail in refusals), refusals
        with pytest.raises(InvalidRequest, match=cause):
            command("search", path, "--inside", f"--crop={as_text(edges)}")
        with likewise.Library("unused") as python:
            for query in (1, path):
                with pytest.raises(likewise.InvalidRequest, match=cause):
                    python.search(query, crop=edges, inside=True)


def test_odd_pictures_are_queries_and_results_and_every_box_given_is_taken_back(scenes, api, library, look):
    (exif := Image.Exif())[0x0112] = 6
    (clear := Image.new("RGBA", (200, 200))).paste(thing("cat").resize((120, 120)), (40, 40))
    odd = [
        encoded(opened(scene_with("cat", 13)).rotate(90, expand=True), "JPEG", exif=exif),
        encoded(opened(scene_with("cat", 14)).convert("L")),
        encoded(clear),
        encoded(thing("cup").resize((3_000, 3))),
        encoded(Image.new("RGB", (1, 1), "red")),
        encoded(Image.new("RGB", (64, 64), "white")),
        encoded(Image.new("RGBA", (64, 64))),
    ]
    ids = api.upload(odd)
    library.jobs.finish("regions")
    found = look()
    assert is_at(found["hits"][13]["box"], place(13)) and {13, 14, 15} <= set(ids_of(found)[:8])
    assert set(ids_of(api.search_by(odd[0], crop=as_text(place(13)), inside=True, k=5))) <= {
        *CATS,
        13,
        14,
        15,
    }
    for image_id, content in zip(ids[2:], odd[2:], strict=True):
        upload = api.search_by(content, inside=True)
        assert len(upload["items"]) == 19 and all(0 <= hit["closeness"] <= 1 for hit in upload["items"])
        query = f"/queries/{upload['query_id']}"
        for given in (api.get(query)["examples"][0], api.get(f"{query}/regions")["items"][0]):
            assert look(query_id=upload["query_id"], crop=given["box"], inside=True)["items"]
        assert api.search(image_id=image_id, crop=found["hits"][image_id]["box"], inside=True)
    boxes = {hit["id"]: hit["box"] for hit in found["items"]}
    assert look(query_id=found["query_id"], relevant=list(boxes), boxes=boxes)["items"]


def test_filters_pages_groups_and_dates(cat, api, look):
    every, seen = look()["items"], []
    while page := look(query_id=cat, k=3, exclude=[hit["id"] for hit in seen])["items"]:
        seen += page
    assert seen == every == look(query_id=cat, exact=True)["items"] and len(every) == 11
    api.post("/images/tag", ids=[3, 7], add=["chosen"])
    assert ids_of(look(query_id=cat, filter={"tag": ["chosen"]})) == [3, 7]
    assert look(query_id=cat, filter={"tag": ["absent"]})["items"] == []
    least = every[3]["closeness"]
    assert look(query_id=cat, min_closeness=least)["items"] == every[:4]
    dated = look(query_id=cat, min_closeness=least, sort="date", order="asc")
    assert (sorted(dated["hits"]), dated["total"]) == (CATS[1:], 4)
    assert all(hit["box"] and hit["date"] for hit in dated["items"])
    for image_id in (2, 3, 4):
        api.call("PATCH", f"/images/{image_id}", json={"group": "one cat"})
    assert len(look(query_id=cat, one_per_group=True)["hits"].keys() & {2, 3, 4}) == 1


def test_print_is_verified_while_the_index_of_originals_is_on(scenes, api, library, look):
    poster, other = scene(1, (300, 300)), scene(2, (300, 300))
    for number, picture in ((13, poster), (14, other)):
        (ground := pasted(None, number)).paste(picture.resize((220, 220)), (20, 40))
        api.upload([jpeg(ground)])
    api.call("PUT", "/originals", json={"enabled": True}), library.jobs.finish("originals", "regions")
    asked = {"inside": True, "crop": "0,0,1,1"}
    first, *others = (found := api.search_by(jpeg(poster), **asked))["items"]
    assert (first["id"], first["verified"]) == (13, True) and not any(hit["verified"] for hit in others)
    assert list(first["box"].values()) == pytest.approx([20 / 384, 40 / 288, 240 / 384, 260 / 288], abs=0.03)
    with serving_a_shop() as visit:  # No picture is kept of a shopper's, and it is verified all the same.
        [tile] = visit(library).search_by(jpeg(poster), **asked, k=1)["items"]
    assert (tile["id"], tile["box"]) == (13, first["box"])
    api.call("PUT", "/originals", json={"enabled": False})
    assert not any(hit["verified"] for hit in look(query_id=found["query_id"])["items"])


def test_the_command_and_exports_tell_the_boxes(scenes, api, command, tmp_path):
    (path := tmp_path / "cat.jpg").write_bytes(scene_with("cat", 13))
    asked = ("search", path, "--inside", "--crop", as_text(place(13)), "-k", 5)
    boxes = {hit["id"]: hit["box"] for hit in command(*asked)}
    assert sorted(boxes) == CATS and "box" in command(*asked, json=False).stdout
    command(*asked, "--export", table := tmp_path / "cats.csv")
    rows = csv.DictReader(table.read_text("utf-8-sig").splitlines())
    assert {int(row["id"]): {name: float(row[name]) for name in EDGES} for row in rows} == boxes
    chosen = {"ids": [1, 2], "boxes": {1: box((0.1, 0.2, 0.4, 0.8))}}
    sheet = api.request("POST", "/images/html", json=chosen).text
    assert sheet.count("<rect") == 1 and 'x="10.0%" y="20.0%" width="30.0%" height="60.0%"' in sheet
    assert "left" not in api.request("POST", "/images/csv", json={"ids": [1]}).text


def test_a_region_is_searched_without_a_write_and_its_name_outlasts_the_trash(
    scenes, api, library, look, mark
):
    def stored():
        with library.stores.database.reading() as tx:
            return tx.exec_driver_sql("SELECT public_id FROM queries").scalars().all()

    offered = api.get("/images/1/regions")["items"][-1]["box"]
    name = look(crop=offered)["query_id"]
    assert not stored() and api.get(f"/queries/{name}")["examples"] == [{"image_id": 1, "box": offered}]
    mark(name, irrelevant=[2])
    assert api.post("/feedback", query_id=name, relevant=[9])["query_id"] == name and stored() == [name]
    assert 2 not in (hits := look(crop=offered)["hits"]) and next(iter(hits)) == 9

    api.post("/trash", ids=[1])
    assert api.refusal("GET", f"/queries/{name}") == (404, "There is no image with id 1.")
    api.post("/trash/restore", ids=[1])
    assert api.get("/marks", query_id=name) == {"relevant": [9], "irrelevant": [2]}
    for mistyped in ("1-5000-0-2500-10000", "1-0-0-1-1", "1-0-0-10001-10000", "01-0-0-5000-5000"):
        assert api.refusal("POST", "/search", json={"query_id": mistyped})[0] == 404
