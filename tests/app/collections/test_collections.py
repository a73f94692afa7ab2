import io
from datetime import timedelta

import numpy as np
import pytest
from PIL import Image

from likewise.app.collections import members as deciding
from likewise.app.common import limits
from likewise.storage.db import tables
from likewise.storage.db.base import now
from tests.client import wait_for
from tests.stocking import stocked

COLOURS = {"red": (200, 40, 40), "green": (40, 170, 60), "blue": (50, 60, 210)}


def tinted(colour, seed):
    noise = np.random.default_rng([seed, *COLOURS[colour]]).integers(-35, 35, (6, 8, 3))
    buffer = io.BytesIO()
    Image.fromarray((noise + COLOURS[colour]).astype(np.uint8)).resize((48, 32)).save(buffer, "PNG")
    return buffer.getvalue()


@stocked
def twelve_of_each_colour(api, library):
    api.upload({f"{colour}-{n}.png": tinted(colour, n) for colour in COLOURS for n in range(12)})
    library.jobs.finish()


@pytest.fixture
def ids():
    return {colour: list(range(12 * n + 1, 12 * n + 13)) for n, colour in enumerate(COLOURS)}


@pytest.fixture
def members(api, library):
    def sorted_members(collection):
        library.jobs.finish("collect")
        return listed(api, collection)

    return sorted_members


@pytest.fixture
def reds(api, ids):
    wrong = ids["green"][:8] + ids["blue"][:8]
    return api.post("/collections", name="Reds", relevant=ids["red"][:4], irrelevant=wrong)["id"]


def listed(api, collection):
    return sorted(image["id"] for image in api.get("/images", collection=collection)["items"])


def change(api, collection, **fields):
    return api.call("PATCH", f"/collections/{collection}", json=fields)


@pytest.mark.on_both_stores
def test_a_collection_asks_fills_itself_and_takes_in_later_images(api, library, ids, members):
    made = api.post("/collections", name="<b>Reds</b>", relevant=ids["red"][:1])
    path = f"/collections/{made['id']}"
    assert (made["name"], made["status"], made["count"]) == ("<b>Reds</b>", "sorting", 1)
    library.jobs.finish("collect")
    assert api.get(path)["estimate"]["note"] == "Mark 19 more to get an estimate."
    asked = set(ids["red"][:1])
    for _ in range(2):
        page = {image["id"] for image in api.get(f"{path}/questions", k=10)["items"]}
        assert (len(page), page & asked) == (10, set())
        asked |= page
        api.post(f"{path}/marks", relevant=[*page & {*ids["red"]}], irrelevant=[*page - {*ids["red"]}])
    assert members(made["id"]) == ids["red"]
    state = api.get(path)
    assert (state["status"], state["count"], state["new"]) == ("ready", 12, 0)
    low, high = state["estimate"]["precision_interval"]
    assert 0.8 < low <= state["estimate"]["precision"] <= high <= 1
    inside = api.search(image_id=ids["blue"][0], filter={"collection": made["id"]})
    assert sorted(inside) == ids["red"]

    late, _ = api.upload([tinted("red", 50), tinted("blue", 50)])
    assert api.get(path)["status"] == "sorting"
    library.jobs.start()
    state = wait_for(lambda: (read := api.get(path))["status"] == "ready" and read)
    assert (listed(api, made["id"]), state["new"]) == ([*ids["red"], late], 1)
    assert change(api, made["id"], seen_image_id=2**62)["new"] == 0
    api.upload([tinted("red", 51)])
    assert wait_for(lambda: api.get(path)["new"]) == 1


def test_marked_images_stay_where_they_were_put_at_any_threshold(api, ids, reds, members):
    red, blue = ids["red"][-1], ids["blue"][-1]
    assert red in members(reds)
    api.post(f"/collections/{reds}/marks", relevant=[blue], irrelevant=[red])
    assert {red, blue} & set(listed(api, reds)) == {blue}
    sizes = []
    for threshold in (0.05, 0.95):
        change(api, reds, threshold=threshold)
        found = members(reds)
        assert {red, blue} & set(found) == {blue}
        sizes.append(len(found))
    assert sizes[0] > sizes[1]
    change(api, reds, threshold=0.4)
    api.post(f"/collections/{reds}/marks", unmarked=[red, blue])
    assert members(reds) == ids["red"]


def test_a_mark_during_sorting_is_not_overwritten(api, library, ids, reds, members, monkeypatch):
    decide = deciding.decide

    def decide_and_mark(*given):
        decided = decide(*given)
        api.post(f"/collections/{reds}/marks", irrelevant=ids["red"][-1:])
        return decided

    with monkeypatch.context() as patch:
        patch.setattr(deciding, "decide", decide_and_mark)
        assert ids["red"][-1] not in members(reds)
    assert api.get(f"/collections/{reds}")["status"] == "sorting"


def test_a_large_library_scores_only_what_arrives(api, ids, reds, members, monkeypatch):
    members(reds)
    decide, scored = deciding.decide, []
    monkeypatch.setattr(deciding, "SMALL_LIBRARY", 0)
    monkeypatch.setattr(
        deciding, "decide", lambda *given: scored.append(given[1].ids.tolist()) or decide(*given)
    )
    late = api.upload([tinted("red", 50), tinted("green", 50)])
    api.call("PUT", f"/images/{ids['red'][-1]}/file", files={"file": tinted("blue", 60)})
    assert members(reds) == [*ids["red"][:-1], late[0]]
    assert scored == [[ids["red"][-1], *late]]


def test_it_starts_from_a_tag_from_a_search_or_from_nothing(api, library, ids):
    def asked(**start):
        made = api.post("/collections", name=str(start), **start)
        return made, lambda: [i["id"] for i in api.get(f"/collections/{made['id']}/questions", k=5)["items"]]

    api.post("/images/tag", ids=ids["green"][:3], add=["lawn"])
    assert listed(api, asked(tag="lawn", irrelevant=ids["green"][:1])[0]["id"]) == ids["green"][1:3]
    both = api.post("/search", examples=[{"image_id": i} for i in ids["red"][:2]])["query_id"]
    assert listed(api, asked(query_id=both)[0]["id"]) == ids["red"][:2]
    assert len(asked()[1]()) == 5
    made, questions = asked(query_id=api.search_by(tinted("blue", 70))["query_id"])
    with library.stores.database.writing() as tx:
        tx.execute(tables.queries.update().values(expires_at=now() - timedelta(days=1)))
    api.search_by(tinted("red", 70))  # which clears out the expired queries
    assert made["count"] == 0
    assert len(set(questions()) & set(ids["blue"])) == 5


@pytest.mark.on_both_stores
def test_marks_follow_their_images_through_the_trash_and_a_merge(api, ids, reds, members):
    def right():
        return api.get(f"/collections/{reds}/marks")["relevant"]

    first, kept = ids["red"][0], ids["blue"][-1]
    members(reds)
    api.post("/trash", ids=ids["red"][:4])
    assert (right(), members(reds)) == ([], [])
    api.post("/trash/restore", ids=ids["red"][:4])
    assert members(reds) == ids["red"]
    api.post("/duplicates/merge", keep=kept, remove=[first])
    assert right() == [*ids["red"][1:4], kept]
    assert kept in members(reds)
    api.post("/trash/restore", ids=[first])
    assert (right(), members(reds)) == (ids["red"][:4], ids["red"])
    api.post("/trash", ids=[first])
    api.call("DELETE", f"/collections/{reds}")
    api.post("/trash/restore", ids=[first])
    assert api.get("/collections")["items"] == []


def test_marks_survive_other_descriptors_and_the_end_of_their_lens(api, library, ids, reds, members):
    api.put_lens("colour", descriptors=["histogram"])
    change(api, reds, lens="colour")
    api.put_lens("colour", descriptors=["ccv"])
    library.jobs.finish("collect")
    assert api.get(f"/collections/{reds}")["status"] == "waiting"
    library.jobs.finish("build")
    assert api.get(f"/collections/{reds}")["status"] == "sorting"
    assert members(reds) == ids["red"]
    api.call("DELETE", "/lenses/colour")
    assert (members(reds), api.get(f"/collections/{reds}")["lens"]) == (ids["red"], "default")


def test_marks_are_exported_and_imported(api, ids, reds):
    table = api.request("GET", f"/collections/{reds}/export").content
    path = f"/collections/{api.post('/collections', name='Copy')['id']}"
    answer = api.call("POST", f"{path}/import", files={"file": table + b",gone.png,yes\r\n"})
    assert (answer["imported"], answer["skipped"], len(answer["problems"])) == (20, 1, 1)
    assert api.get(f"{path}/marks") == api.get(f"/collections/{reds}/marks")
    assert api.call("POST", f"{path}/import", files={"file": table})["already_present"] == 20
    for rows, words in {
        "red-9.png,perhaps": "Line 3",
        "red-9.png,": "must be yes or no",
        ",yes": "`path` is empty",
        "red-8.png,no": "both relevant and irrelevant",
    }.items():
        file = f"path,relevant\nred-8.png,yes\n{rows}\n".encode()
        status, detail = api.refusal("POST", f"{path}/import", files={"file": file})
        assert (status, words in detail) == (422, True), detail
    assert api.get(path)["relevant"] == 4


@pytest.mark.on_both_stores
def test_it_teaches_its_lens_only_on_request_and_not_twice(api, library, ids, reds):
    def pairs():
        lens = api.get("/lenses/default")
        return lens["similar_pairs"], lens["dissimilar_pairs"]

    assert pairs() == (0, 0)
    api.put_lens("default", learner="weights")
    job = api.post(f"/collections/{reds}/teach")["job_id"]
    library.jobs.finish()
    assert (api.get(f"/jobs/{job}")["state"], pairs()) == ("done", (3, 16))
    assert api.get("/lenses/default")["metric_version"] == 1
    api.post(f"/collections/{reds}/marks", unmarked=ids["red"][:2])
    api.post(f"/collections/{reds}/teach")
    assert pairs() == (1, 16)
    api.post(f"/collections/{reds}/marks", unmarked=ids["red"][:3])
    assert api.refusal("POST", f"/collections/{reds}/teach")[0] == 409


def test_bad_requests_are_refused_and_change_nothing(api, reds, monkeypatch):
    monkeypatch.setattr(limits, "COLLECTION_MARKS", 21)
    path, before = f"/collections/{reds}", api.get("/collections")
    for method, address, body, status, words in [
        ("POST", "/collections", {"name": "Reds"}, 409, "already"),
        ("POST", "/collections", {"name": " "}, 422, "must not be empty"),
        ("POST", "/collections", {"name": "a", "relevant": [999]}, 404, "no image with id 999"),
        ("POST", "/collections", {"name": "a", "lens": "b"}, 404, "no lens"),
        ("POST", "/collections", {"name": "a", "tag": "b"}, 404, "No image has the tag"),
        ("POST", "/collections", {"name": "a", "text": "a dog"}, 409, "siglip"),
        ("POST", "/collections", {"name": "a", "text": ""}, 422, "no words"),
        ("POST", "/collections", {"name": "a", "query_id": "b"}, 404, "expired"),
        ("POST", f"{path}/marks", {"relevant": [5], "irrelevant": [5]}, 422, "both relevant and"),
        ("POST", f"{path}/marks", {"relevant": [5], "unmarked": [5]}, 422, "both marked and"),
        ("POST", f"{path}/marks", {"relevant": [5, 6]}, 422, "at most 21 marks"),
        ("PATCH", path, {"threshold": 1}, 422, "at most 0.95"),
        ("PATCH", path, {"name": "b", "lens": "b"}, 404, "no lens"),
        ("GET", f"{path}/questions?k=0", None, 422, "at least 1"),
        ("GET", "/collections/99/questions", None, 404, "no collection with id 99"),
        ("GET", "/images?collection=99", None, 404, "no collection with id 99"),
    ]:
        found, detail = api.refusal(method, address, json=body)
        assert (found, words in detail) == (status, True), detail
    assert api.get("/collections") == before


def test_commands_teach_a_collection_without_a_server(api, command, ids, tmp_path):
    def run(*arguments):
        return command("collection", *arguments, json=False).output

    made = command("collection", "create", "Reds", "--right", ids["red"][0])
    asked = [image["id"] for image in command("collection", "questions", "Reds")]
    marks = [word for i in asked for word in ("--right" if i in ids["red"] else "--wrong", i)]
    assert "ready" in run("mark", made["id"], *marks)
    assert listed(api, made["id"]) == ids["red"]
    assert "must be at most 0.95" in run("set", "Reds", "--threshold", 2)
    run("set", "Reds", "--rename", "Warm")
    run("export", "Warm", tmp_path / "marks.csv")
    assert "Imported 0 marks; 21 already present" in run("import", "Warm", tmp_path / "marks.csv")
    api.put_lens("default", learner="weights")
    assert run("teach", "Warm").strip() == api.get("/lenses/default")["summary"]
    assert command("collection", "list") == api.get("/collections")["items"]
    run("delete", "Warm", "--yes")
    assert api.get("/collections")["items"] == []
