import pytest

from tests.pictures import picture

pytestmark = pytest.mark.on_both_stores


@pytest.fixture
def query(api):
    ids = api.upload({f"IMG_{1990 + n * 7 % 30}0607_080910.png": picture(100 + n) for n in range(30)})
    return {"image_id": ids[0]}


def test_pages_by_date_hold_all_that_is_close_enough_in_order(api, query):
    close = api.post("/search", **query, k=1000, min_closeness=0.01)["items"]
    dates = {hit["id"]: api.get(f"/images/{hit['id']}")["date"] for hit in close}
    assert len(close) > 8 and close[0]["date"] is None
    for order in ("desc", "asc"):
        found, asked = [], query | {"sort": "date", "order": order, "min_closeness": 0.01, "k": 4}
        while (page := api.post("/search", **asked, exclude=[hit["id"] for hit in found]))["items"]:
            assert page["total"] == len(close)
            found += page["items"]
        assert {hit["id"]: hit["date"] for hit in found} == dates
        assert [hit["date"] for hit in found] == sorted(dates.values(), reverse=order == "desc")


def test_without_a_cut_off_the_nearest_are_ordered_and_an_upload_is_too(api, query):
    form = {"files": {"file": picture(100)}, "data": {"k": 5}}
    nearest = api.call("POST", "/search/upload", **form)["items"]
    by_date = api.call("POST", "/search/upload", **form | {"data": {"k": 5, "sort": "date"}})["items"]
    assert {hit["id"] for hit in by_date} == {hit["id"] for hit in nearest}
    assert [hit["date"] for hit in by_date] == sorted((hit["date"] for hit in by_date), reverse=True)
    for refusal in (
        api.http.post("/api/v1/search", json=query | {"order": "asc"}),
        api.http.post("/api/v1/search/upload", **form | {"data": {"order": "asc"}}),
    ):
        assert refusal.status_code == 422 and "`sort` by `date`" in refusal.text
