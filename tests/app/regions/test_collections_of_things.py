"""A collection of a thing gathers the pictures that show it, and follows the index of regions."""

import pytest

from likewise.app.collections import members
from likewise.app.jobs.task import Postponed, Run
from likewise.app.regions import index
from tests.scenes import CATS, box, is_at, packshot, place, scene_with

pytestmark = pytest.mark.slow

HERE = box((0.1, 0.2, 0.4, 0.8))


@pytest.fixture
def cats(cat, api):
    """The path of a collection of the cat in image 1."""
    marks = {"relevant": [2, 3], "irrelevant": [6, 10], "boxes": {i: box(place(i)) for i in (2, 3)}}
    return f"/collections/{api.post('/collections', name='Cats', query_id=cat, **marks)['id']}"


@pytest.fixture
def held(api, library):
    def ids(path, *work):
        library.jobs.finish(*work, "collect")
        return sorted(one["id"] for one in api.get("/images", collection=path.split("/")[-1])["items"])

    return ids


@pytest.mark.on_both_stores
def test_new_pictures_join_by_themselves_and_it_outlasts_its_query(cats, api, held):
    assert held(cats) == CATS and api.get(cats)["inside"] and api.get(cats)["status"] == "ready"
    api.upload([scene_with("cat", 13), scene_with("cup", 14)])
    assert (held(cats), api.get(cats)["status"]) == (CATS, "waiting")
    held(cats, "regions")
    assert held(cats) == [*CATS, 13]
    boxes = api.get(f"{cats}/boxes", id=[4, 13, 99])["items"]
    assert [one["id"] for one in boxes] == [4, 13] and all(is_at(o["box"], place(o["id"])) for o in boxes)
    api.call("DELETE", "/images/1")
    assert {2, 3} <= set(held(cats)) <= {*CATS, 13} and api.get(cats)["status"] == "ready"
    assert all(q["box"] for q in api.get(f"{cats}/questions")["items"])


def test_boxes_are_moved_exported_and_imported(cats, api, held):
    api.post(f"{cats}/marks", relevant=[3], boxes={3: HERE})
    assert api.get(cats)["status"] == "sorting"
    assert api.get(f"{cats}/boxes", id=3)["items"] == [{"id": 3, "box": HERE}]
    table = api.request("GET", f"{cats}/export").content
    copy, whole = (
        f"/collections/{api.post('/collections', name=name, inside=name == 'Copy')['id']}"
        for name in ("Copy", "Whole")
    )
    assert held(copy) == [] and api.get(f"{copy}/questions")["items"]
    assert api.call("POST", f"{copy}/import", files={"file": table})["imported"] == 5
    assert api.get(f"{copy}/marks") == api.get(f"{cats}/marks") and {1, 2, 3} <= set(held(copy))
    head = b"path,relevant,left,top,right,bottom\n"
    for path, content, cause in [
        (whole, table, "not of a thing"),
        (copy, head + b"cat-4.jpg,yes,0.1,0.1,,\n", "needs all"),
        (copy, head + b"cat-4.jpg,yes,0.5,0.1,0.1,0.5\n", "reversed"),
        (copy, head + b"cat-4.jpg,yes,nan,0.1,0.1,0.5\n", "left"),
    ]:
        status, detail = api.refusal("POST", f"{path}/import", files={"file": content})
        assert status == 422 and cause in detail
    assert api.refusal("POST", f"{whole}/marks", json={"relevant": [3], "boxes": {3: HERE}})[0] == 422
    assert api.get(f"{whole}/boxes", id=3)["items"] == []


@pytest.mark.parametrize("small_library", [0, members.SMALL_LIBRARY])
def test_it_keeps_its_members_while_the_index_is_built_again(
    small_library, cats, api, library, held, passes, monkeypatch
):
    monkeypatch.setattr(members, "SMALL_LIBRARY", small_library), monkeypatch.setattr(index, "_BATCH", 3)
    assert held(cats) == CATS
    api.call("PUT", "/regions", json={"enabled": False})
    assert api.get(cats)["status"] == "waiting" and "likewise regions on" in api.get(cats)["error"]
    assert held(cats) == CATS and api.refusal("GET", f"{cats}/questions")[0] == 409
    assert api.request("POST", "/images/csv", json={"filter": {"collection": 1}}).text.count("cat-") == 5
    api.call("PUT", "/regions", json={"enabled": True})

    def one_batch():
        if passes:
            raise Postponed

    for _ in range(3):  # The marked images are the oldest, and come last.
        passes.clear()
        with pytest.raises(Postponed):
            library.regions.build(Run(lambda _: None, one_batch))
        assert held(cats) == CATS and api.get(cats)["status"] == "waiting"
    library.jobs.finish("regions")
    assert held(cats) == CATS and api.get(cats)["status"] == "ready"


def test_the_command_starts_one_from_a_packshot(scenes, api, command, tmp_path):
    (path := tmp_path / "cat.jpg").write_bytes(packshot("cat"))
    assert command("collection", "create", "Cats", "--thing", path)["inside"]
    questions = api.get("/collections/1/questions", k=5)["items"]
    assert sorted(one["id"] for one in questions) == CATS
    assert all(is_at(one["box"], place(one["id"])) for one in questions)
    marks = ("--right", 1, "--right", 2, "--right", 3, "--wrong", 6, "--wrong", 10)
    assert command("collection", "mark", "Cats", *marks)["count"] == len(CATS)
