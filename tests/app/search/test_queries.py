import pytest

from tests.pictures import picture

pytestmark = pytest.mark.usefixtures("twenty_images")


def test_several_examples_are_one_query_that_finds_the_like_of_each(api):
    twins = api.upload([picture(0, "JPEG"), picture(77, "JPEG")])
    outside = api.search_by(picture(77))["query_id"]
    answer = api.post("/search", examples=[{"image_id": 1}, {"query_id": outside}], k=30)
    found = [hit["id"] for hit in answer["items"]]
    assert (sorted(found[:2]), 1 in found) == (twins, False)
    assert api.post("/search", query_id=answer["query_id"], k=30) == answer


def test_a_query_shows_its_examples_once_each(api):
    outside = api.search_by(picture(77))["query_id"]
    inner = api.post("/search", examples=[{"image_id": 3}, {"query_id": outside}])["query_id"]
    query = api.post("/search", examples=[{"query_id": part} for part in (inner, outside)])["query_id"]
    assert api.get(f"/queries/{query}")["examples"] == [{"image_id": 3}, {"image_id": None}]
    sources = ["/images/3/thumbnail", f"/queries/{outside}/examples/0/thumbnail"]
    for n, source in enumerate(sources):
        shown = api.request("GET", f"/queries/{query}/examples/{n}/thumbnail")
        assert (shown.headers["content-type"], shown.content) == (
            "image/jpeg",
            api.request("GET", source).content,
        )
    assert api.refusal("GET", f"/queries/{query}/examples/2/thumbnail")[0] == 404


def test_an_example_is_not_a_mark_of_its_own_query(api):
    query = api.post("/search", examples=[{"image_id": 1}, {"image_id": 2}])["query_id"]
    assert api.post("/feedback", query_id=query, relevant=[2, 3])["relevant"] == [3]
    assert api.refusal("POST", "/feedback", json={"query_id": query, "irrelevant": [2]})[0] == 422


def test_unusable_examples_are_refused(api):
    for body, status, cause in [
        ({"examples": []}, 422, "must not be empty"),
        ({"examples": [{"image_id": 1}] * 51}, 422, "at most 50"),
        ({"examples": [{}]}, 422, "exactly one"),
        ({"examples": [{"image_id": 1}], "image_id": 2}, 422, "exactly one"),
        ({"examples": [{"image_id": 99}]}, 404, "id 99"),
        ({"examples": [{"query_id": "gone"}]}, 404, "'gone'"),
    ]:
        refused, detail = api.refusal("POST", "/search", json=body)
        assert (refused, cause in detail) == (status, True), body
