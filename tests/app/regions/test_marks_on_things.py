"""Marks on a thing have boxes, are remembered and exported, and never reach a lens."""

import json

import pytest

from likewise.app.lenses.training_data import read_feedback
from likewise.storage.records import feedback
from tests.metadata import xmp
from tests.photos import jpeg
from tests.scenes import box, opened, packshot, place, scene_with, twelve_scenes

pytestmark = pytest.mark.slow

HERE, THERE = box((0.1, 0.2, 0.4, 0.8)), box((0.5, 0.5, 0.9, 0.9))


def marks_of(api, query_id, **asked):
    return api.get("/marks", query_id=query_id, **asked)


def export(api, lens="default"):
    return api.request("GET", f"/lenses/{lens}/export").content


def import_into(api, content, lens="default"):
    return api.call("POST", f"/lenses/{lens}/import", files={"file": content})


def assert_untaught(api, library, name="default"):
    lens = api.get(f"/lenses/{name}")
    counts = [lens[key] for key in ("judgements", "clicks", "similar_pairs", "dissimilar_pairs", "new_pairs")]
    assert not any(counts) and not lens["stale"] and api.get("/pairs", lens=name)["items"] == []
    assert all(task["kind"] != "adapt" for task in api.get("/library")["tasks"])
    with library.stores.database.reading() as tx:
        lens_id = library.search.views.current(name).lens.id
        assert not feedback.newest_edges(tx, lens_id, 100)  # what suggestions go by
        assert not any(vars(read_feedback(tx, lens_id)).values())


@pytest.mark.on_both_stores
def test_marks_are_stored_moved_applied_and_withdrawn(cat, api, look, mark):
    before, activity = look(query_id=cat)["items"], api.get("/library")["activity"]
    said = {"relevant": [10], "irrelevant": [2], "boxes": {"10": HERE}}
    assert mark(cat, **said) == marks_of(api, cat) == said and api.get("/library")["activity"] != activity
    assert (found := look(query_id=cat))["items"] == look(query_id=cat, metric_version=0, **said)["items"]
    assert (found["items"][0]["id"], found["items"][0]["box"]) == (10, HERE) and 2 not in found["hits"]
    assert mark(cat, relevant=[10], boxes={10: THERE})["boxes"] == mark(cat, relevant=[10])["boxes"]
    assert look(query_id=cat)["hits"][10]["box"] == THERE
    [listed] = api.get("/feedback")["items"]
    assert (listed["inside"], listed["boxes"]) == (True, {"10": THERE})
    assert mark(cat, unmarked=[10, 2]) == {"relevant": [], "irrelevant": []}
    assert look(query_id=cat)["items"] == before


def test_a_mark_refines_by_its_box(cat, look):
    def rank_of_cups(edges):
        marks = {"relevant": [6, 7], "boxes": {i: box(edges(i)) for i in (6, 7)}}
        return sum(look(query_id=cat, **marks)["hits"][i]["distance"] for i in (8, 9))

    assert rank_of_cups(place) < rank_of_cups(lambda _: (0, 0, 0.2, 0.2)) - 0.1


def test_they_return_for_nearly_the_same_box_and_the_same_file(cat, api, look, mark):
    mark(cat, irrelevant=[2])
    assert 2 not in look(crop=box([edge + 0.01 for edge in place(1)]))["hits"]
    assert 2 in look(crop=box((0.5, 0, 1, 0.7)))["hits"]
    photo, shot = scene_with("cat", 13), packshot("cat")
    first = api.search_by(photo, inside=True, crop="0.6,0.05,0.95,0.5")["query_id"]
    marks = mark(first, relevant=[3], boxes={3: HERE})
    assert marks_of(api, api.search_by(photo, inside=True, crop="0.61,0.06,0.95,0.5")["query_id"]) == marks
    marks = mark(api.search_by(shot, inside=True)["query_id"], irrelevant=[4])
    assert marks_of(api, api.search_by(shot, inside=True)["query_id"]) == marks
    assert marks_of(api, look(query_id=api.search_by(shot)["query_id"], inside=True)["query_id"]) == marks


def test_an_ordinary_search_with_the_same_picture_has_marks_of_its_own(cat, api, look, mark):
    none, shot = {"relevant": [], "irrelevant": []}, packshot("cat")
    things = [cat, api.search_by(shot, inside=True)["query_id"]]
    plain = [api.post("/search", image_id=1, crop=box(place(1)))["query_id"], api.search_by(shot)["query_id"]]
    for query_id in things:
        mark(query_id, irrelevant=[2])
    assert api.get("/marks", image_id=1) == marks_of(api, plain[0]) == marks_of(api, plain[1]) == none
    api.post("/feedback", image_id=1, irrelevant=[3])
    for query_id in plain:
        mark(query_id, irrelevant=[3])
    for query_id in things:
        assert marks_of(api, query_id)["irrelevant"] == [2] and 3 in look(query_id=query_id)["hits"]


@pytest.mark.on_both_stores
def test_they_reach_no_lens_by_any_route(cat, api, library, look, mark):
    api.put_lens("default", adapt_after=1), api.put_lens("other", adapt_after=1), library.jobs.finish()
    mark(cat, relevant=[2, 3], irrelevant=[6], shown=[2, 3, 6, 7], boxes={2: HERE})
    for n in (2, 3, 4, 5):
        posted = api.post("/feedback", query_id=look(n)["query_id"], relevant=[1], key=f"search-{n}")
    api.post("/feedback", query_id=posted["query_id"], relevant=[1], boxes={1: HERE}, key="search-5")
    api.call("DELETE", f"/feedback/{posted['id']}")
    assert api.refusal("POST", "/feedback", json={"query_id": cat, "shown": [2], "clicked": [2]})[0] == 422
    collection = api.post("/collections", name="Cats", query_id=cat, relevant=[2], irrelevant=[6])
    assert api.refusal("POST", f"/collections/{collection['id']}/teach")[0] == 409
    assert import_into(api, export(api), "other")["judgements"]["imported"] == 4
    assert api.get("/lenses/default")["things"] == 4
    for path in ("/trash", "/trash/restore", "/images/delete"):  # The cat's query is left without an example.
        assert_untaught(api, library), assert_untaught(api, library, "other")
        api.post(path, ids=[1])
    assert_untaught(api, library), assert_untaught(api, library, "other")


def test_a_file_carries_them_and_the_later_box_holds(cat, api, mark):
    shot = api.search_by(packshot("cat"), inside=True)["query_id"]
    api.put_lens("other")
    for query_id in (cat, shot):
        mark(query_id, relevant=[2, 3], irrelevant=[6], boxes={2: HERE, 6: THERE})
    early = export(api)
    assert import_into(api, early, "other")["judgements"]["imported"] == 2
    assert import_into(api, early, "other")["judgements"]["already_present"] == 2
    assert marks_of(api, shot, lens="other") == marks_of(api, shot)
    mark(cat, "other", relevant=[2], boxes={2: THERE}), mark(cat, relevant=[3], boxes={3: HERE})
    mark(cat, unmarked=[6]), import_into(api, export(api), "other"), import_into(api, early, "other")
    import_into(api, export(api, "other"))
    latest = {"relevant": [2, 3], "irrelevant": [], "boxes": {"2": THERE, "3": HERE}}
    assert marks_of(api, cat) == marks_of(api, cat, lens="other") == latest


def test_an_imported_thing_is_searched_for_as_it_was(cat, api, new_library, server, look, mark, tmp_path):
    tiny = api.search_by(
        jpeg(opened(scene_with("cat", 13)).resize((1_536, 1_152))), inside=True, crop="0.7,0.2,0.72,0.22"
    )
    for query_id in (cat, tiny["query_id"]):
        mark(query_id, relevant=[2], irrelevant=[3], boxes={2: HERE})
    exported = export(api)
    assert b"cat-2" not in api.request("GET", "/lenses/default/export?format=csv").content
    with new_library(tmp_path / "other") as server[0].state.library:
        api.upload(dict(reversed(list(twelve_scenes().items())[:4])))  # Images 4 and 3 were 1 and 2.
        assert import_into(api, exported)["judgements"]["imported"] == 2
        api.call("PUT", "/regions", json={"enabled": True})
        server[0].state.library.jobs.finish("build", "regions")
        for judgement in api.get("/feedback")["items"]:
            hits = look(query_id=judgement["query_id"])["hits"]
            assert next(iter(hits)) == 3 and hits[3]["box"] == HERE and 2 not in hits
        (broken := json.loads(exported))["judgements"][0]["query_boxes"] = []
        status, detail = api.refusal("POST", "/lenses/default/import", files={"file": json.dumps(broken)})
        assert status == 422 and "query_boxes" in detail


@pytest.mark.on_both_stores
def test_boxes_outlast_the_trash_and_merges(cat, api, library, look, mark):
    marks = mark(cat, relevant=[2], shown=[2, 3], boxes={2: HERE})
    collection = f"/collections/{api.post('/collections', name='Cats', query_id=cat, **marks)['id']}/marks"
    api.post("/trash", ids=[1, 2]), api.post("/trash/restore", ids=[1, 2])
    assert marks_of(api, cat) == marks and api.get(collection)["boxes"]["2"] == HERE
    api.post("/duplicates/merge", keep=3, remove=[2])
    assert marks_of(api, cat)["boxes"] == {"3": HERE} and api.get(collection)["boxes"]["3"] == HERE
    # A box that is moved after the merge is the user's word on the kept image.
    mark(cat, relevant=[3], boxes={3: THERE}), api.post(collection, relevant=[3], boxes={3: THERE})
    api.post("/trash/restore", ids=[2])
    assert marks_of(api, cat)["boxes"] == {"2": HERE, "3": THERE}
    assert api.get(collection)["boxes"] == {"1": box(place(1)), "2": HERE, "3": THERE}
    api.post("/duplicates/merge", keep=4, remove=[1]), library.jobs.finish("regions")
    assert look(4, crop=box(place(1)))["hits"][2]["box"] == HERE


@pytest.mark.on_both_stores
def test_boxes_turn_with_their_picture_and_go_when_it_is_another(cat, api, library, mark):
    mark(cat, relevant=[2, 3, 4], boxes=dict.fromkeys([2, 3, 4], HERE))
    for name, number in (("cat-1", 1), ("cat-2", 2)):
        api.upload({f"{name}.jpg": scene_with("cat", number), f"{name}.xmp": xmp(tiff_Orientation=6)})
    library.jobs.finish("reread")
    assert api.get(f"/queries/{cat}")["examples"][0]["box"] == box((0.5, 0.625, 0.9375, 0.9375))
    for image_id, content in ((3, scene_with("cup", 14)), (4, scene_with("cat", 4) + b"a keyword")):
        api.call("PUT", f"/images/{image_id}/file", files={"file": ("new.jpg", content)})
    marks = marks_of(api, cat)
    assert marks["relevant"] == [2, 3, 4] and marks["boxes"] == {"2": box((0.2, 0.1, 0.8, 0.4)), "4": HERE}
