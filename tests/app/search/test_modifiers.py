"""Feedback on queries with `but` or `without`, none of which needs a model."""

import json

import pytest

from likewise.app.common.settings import Settings
from likewise.app.feedback.schemas import MarkedQuery
from likewise.app.maintenance.backup import back_up, restore
from tests.pictures import pictures

RED = {"image_id": [1], "but": "red"}
BEACH = {"text": "a beach", "without": "people"}


def mark(api, query, **changes):
    return api.call("PATCH", "/marks", params=query, json=changes)


@pytest.fixture
def judged(api):
    """Returns the id of the query `RED`."""
    api.upload(pictures(8))
    mark(api, RED | {"but": " RED"}, relevant=[2, 3], irrelevant=[4], shown=[5, 4, 2, 3])
    [entry] = api.get("/feedback")["items"]
    assert (entry["image_id"], entry["text"], entry["but"], entry["without"]) == (None, None, "red", None)
    mark(api, BEACH, relevant=[6], irrelevant=[7])
    api.post("/feedback", query_id=entry["query_id"], shown=[4, 5, 6], clicked=[6])
    return entry["query_id"]


@pytest.mark.on_both_stores
def test_marks_belong_to_the_examples_and_the_words_together(api, judged):
    for same in (RED, {"query_id": judged}, {"query_id": judged, "but": "red"}):
        assert api.get("/marks", **same) == {"relevant": [2, 3], "irrelevant": [4]}
    mark(api, {"image_id": 1}, relevant=[8])
    assert api.get("/marks", **RED)["relevant"] == [2, 3]
    assert api.get("/marks", image_id=1)["relevant"] == [8]
    others = [RED | {"image_id": 2}, RED | {"without": "spots"}, {"query_id": judged, "but": "blue"}]
    for other in (*others, {"text": "red"}, {"text": "a beach"}):
        assert api.get("/marks", **other) == {"relevant": [], "irrelevant": []}


def test_the_lens_learns_only_that_the_right_results_resemble_each_other(api, judged, adapt, around_learning):
    seen = []
    around_learning(lambda evidence, _: seen.append(evidence))
    adapt()
    [judgement] = seen[-1].judgements
    # Rows count from 0, and ids from 1.
    assert (judgement.query, judgement.relevant, judgement.irrelevant, judgement.shown) == (1, (2,), (), ())
    assert seen[-1].clicks == ()


def test_a_query_goes_with_its_example_and_leaves_no_search_by_words(api, judged):
    api.call("DELETE", "/images/1")
    assert api.refusal("GET", f"/queries/{judged}")[0] == 404
    assert api.get("/marks", text="red")["relevant"] == []


@pytest.mark.on_both_stores
def test_feedback_files_carry_the_words(api, judged):
    exported = api.request("GET", "/lenses/default/export").content
    assert api.request("GET", "/lenses/default/export?format=csv").headers["Likewise-Left-Out"] == "2"
    api.put_lens("other")
    for imported in (1, 0):
        answer = api.call("POST", "/lenses/other/import", files={"file": exported})
        assert (answer["judgements"]["imported"], answer["clicks"]["imported"]) == (2 * imported, imported)
    for query in (RED, BEACH, {"image_id": 1}):
        assert api.get("/marks", lens="other", **query) == api.get("/marks", **query)
    [clicked] = api.get("/feedback", lens="other", kind="clicks")["items"]
    assert clicked["but"] == "red"
    api.call("DELETE", f"/feedback/{clicked['id']}")
    assert json.loads(api.request("GET", "/lenses/other/export").content)["version"] == 3


def test_a_backup_carries_the_words(library, judged, tmp_path, opening):
    back_up(library.stores, tmp_path / "backup.tar", lambda *_: None)
    restore(tmp_path / "backup.tar", settings := Settings(tmp_path / "restored", decoders=1))
    with opening(settings) as restored:
        assert [restored.marks.read(MarkedQuery(**query)).relevant for query in (RED, BEACH)] == [[2, 3], [6]]
