import pytest

from tests.pictures import picture, pictures
from tests.stocking import stocked


@stocked
def eight_images(api, library):
    api.upload(pictures(8))


def change(api, query, **changes):
    answer = api.call("PATCH", "/marks", params=query, json=changes)
    assert answer == api.get("/marks", **query)
    return sorted(answer["relevant"]), sorted(answer["irrelevant"])


def judgements(api):
    return [(e["relevant"], e["irrelevant"], e["shown"]) for e in api.get("/feedback")["items"][::-1]]


@pytest.mark.on_both_stores
def test_single_changes_make_one_judgement_which_goes_with_its_last_mark(api):
    query = {"image_id": 1}
    assert change(api, query, relevant=[3], shown=[2, 3, 99]) == ([3], [])
    assert change(api, query, irrelevant=[5], shown=[3, 5, 4]) == ([3], [5])
    assert change(api, query, irrelevant=[3]) == ([], [3, 5])
    assert judgements(api) == [([], [3, 5], [2, 3, 5, 4])]
    assert change(api, query, unmarked=[3, 5, 99]) == ([], [])
    assert change(api, query, relevant=[7], shown=[7]) == ([7], [])
    assert judgements(api) == [([7], [], [7])]


@pytest.mark.on_both_stores
def test_a_change_reaches_every_judgement_of_that_query_and_lens_and_no_other(api):
    api.put_lens("other")
    api.post("/feedback", image_id=1, relevant=[2, 3], shown=[2, 3], clicked=[2])
    api.post("/feedback", image_id=1, relevant=[2], irrelevant=[3])
    api.post("/feedback", image_id=4, relevant=[2], irrelevant=[5])
    api.post("/feedback", image_id=1, relevant=[2], irrelevant=[6], lens="other")
    assert api.get("/marks", image_id=1) == {"relevant": [2], "irrelevant": [3]}
    assert change(api, {"image_id": 1}, irrelevant=[2], unmarked=[3]) == ([], [2])
    assert [said[:2] for said in judgements(api)] == [([], [2]), ([], [2]), ([2], [5]), ([2], [6])]
    assert api.get("/lenses/default")["clicks"] == 1


@pytest.mark.on_both_stores
def test_queries_that_ask_the_same_share_their_marks(api):
    first, again, other = (api.search_by(picture(n))["query_id"] for n in (50, 50, 51))
    change(api, {"query_id": first}, relevant=[2])
    change(api, {"image_id": [1, 4], "query_id": first}, relevant=[3])
    change(api, {"text": "A  Cat"}, relevant=[5])
    joined = api.post("/search", examples=[{"query_id": again}, {"image_id": 4}, {"image_id": 1}])["query_id"]
    assert change(api, {"query_id": again}, irrelevant=[6]) == ([2], [6])
    assert change(api, {"query_id": joined}, irrelevant=[7]) == ([3], [7])
    assert change(api, {"text": "a cat"}, irrelevant=[8]) == ([5], [8])
    assert len(judgements(api)) == 3
    for query in ({"query_id": other}, {"image_id": [1, 4]}, {"image_id": 1}, {"text": "a dog"}):
        assert change(api, query) == ([], [])


def test_taking_back_a_learned_mark_is_learned_and_a_repeated_one_is_no_news(api, adapt):
    change(api, {"image_id": 1}, relevant=[2, 3], irrelevant=[4])
    adapt()
    change(api, {"image_id": 1}, relevant=[2], shown=[5, 2])
    assert not api.get("/lenses/default")["stale"]
    change(api, {"image_id": 1}, unmarked=[2])
    assert api.get("/lenses/default")["status"] == "adapting"


@pytest.mark.on_both_stores
def test_a_mark_leaves_an_image_in_the_trash_its_place_on_the_page(api):
    change(api, {"image_id": 1}, relevant=[2], shown=[2, 6, 5, 4, 3])
    api.post("/trash", ids=[6, 5])
    change(api, {"image_id": 1}, irrelevant=[7], shown=[7])
    api.post("/trash/restore", ids=[6, 5])
    assert judgements(api) == [([2], [7], [2, 6, 5, 4, 3, 7])]


def test_a_bad_change_is_refused_whole(api):
    for query, changes, status, cause in [
        ({}, {"relevant": [2]}, 422, "either text"),
        ({"image_id": 1, "text": "a"}, {"relevant": [2]}, 422, "either text"),
        ({"image_id": 1}, {"relevant": [2], "unmarked": [2]}, 422, "both marked and unmarked"),
        ({"image_id": 1}, {"irrelevant": [1]}, 422, "is the query"),
        ({"image_id": 1}, {"relevant": [2, 99]}, 404, "99"),
        ({"image_id": 99}, {"relevant": [2]}, 404, "99"),
        ({"query_id": "gone"}, {"relevant": [2]}, 404, "expired"),
    ]:
        refused, detail = api.refusal("PATCH", "/marks", params=query, json=changes)
        assert (refused, cause in detail) == (status, True), detail
    assert judgements(api) == []
