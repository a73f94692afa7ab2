import pytest

from likewise.app.search import explore
from tests.pictures import pictures

pytestmark = pytest.mark.on_both_stores


def suggested(api, **request):
    return [image["id"] for image in api.get("/lenses/default/suggestions", **request)["items"]]


def asked(api, image_id, results):
    (item,) = api.get("/lenses/default/suggestions", image_id=image_id, results=results)["items"]
    return [image["id"] for image in item["results"]]


def test_skipped_images_make_way_for_others(api):
    api.upload(pictures(12))
    first = suggested(api, k=4)
    assert len(set(first)) == 4
    assert suggested(api, k=4) == first
    later = suggested(api, k=4, exclude=first[:2])
    assert (len(later), set(later) & set(first[:2])) == (4, set())
    assert suggested(api, exclude=list(range(1, 13))) == []


def test_a_query_comes_with_the_same_results_when_it_is_named(api):
    api.upload(pictures(30))
    for item in api.get("/lenses/default/suggestions", k=3, results=5)["items"]:
        ids = [image["id"] for image in item["results"]]
        assert ids == asked(api, item["id"], 5) and len({item["id"], *ids}) == 6
    assert api.get("/lenses/default/suggestions", k=1)["items"][0]["results"] == []
    assert api.request("GET", "/lenses/default/suggestions", params={"image_id": 99}).status_code == 404


def test_an_empty_library_has_no_suggestions_and_a_lone_image_no_results(api):
    assert suggested(api) == []
    api.upload(pictures(1))
    assert (suggested(api, results=12), asked(api, 1, 12)) == ([1], [])


def test_every_kind_of_feedback_to_this_lens_counts_before_it_is_learned(api):
    api.upload(pictures(10))
    api.put_lens("default", adapt_after=None)
    api.put_lens("other")
    api.post("/feedback", lens="other", image_id=9, relevant=[10])
    api.post("/feedback", image_id=1, relevant=[2], irrelevant=[9], shown=[2, 9, 10])
    query = api.post("/search", examples=[{"image_id": 3}, {"image_id": 4}])["query_id"]
    api.post("/feedback", query_id=query, relevant=[5], irrelevant=[10])
    api.post("/pairs", pairs=[{"a": 6, "b": 7, "similarity": 1}, {"a": 7, "b": 8, "similarity": 0.9}])
    assert set(suggested(api, k=2)) == {9, 10}
    assert len({3, 4, 5} & set(page := asked(api, 2, 3))) == len({6, 7, 8} & set(page)) == 1
    assert 10 in page


def test_neighbours_and_groups_outside_the_sample_are_asked_about(api, monkeypatch):
    api.upload(pictures(30))
    api.put_lens("default", adapt_after=None)
    nearest, *_, far, farthest = (hit["id"] for hit in api.post("/search", image_id=1, k=29)["items"])
    api.post("/feedback", image_id=far, relevant=[farthest])
    monkeypatch.setattr(explore, "_SAMPLE_SIZE", 1)
    page = asked(api, 1, 3)
    assert (page[0], page[-1]) == (nearest, far)
