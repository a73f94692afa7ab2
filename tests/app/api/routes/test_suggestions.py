from likewise.app.search import explore
from tests.pictures import pictures


def suggested(api, **request):
    return [image["id"] for image in api.get("/lenses/default/suggestions", **request)["items"]]


def test_an_empty_library_has_no_suggestions(api):
    assert suggested(api) == []


def test_skipped_images_make_way_for_others(api):
    api.upload(pictures(12))
    first = suggested(api, k=4)
    assert len(set(first)) == 4
    assert suggested(api, k=4) == first
    later = suggested(api, k=4, exclude=first[:2])
    assert (len(later), set(later) & set(first[:2])) == (4, set())
    assert suggested(api, exclude=list(range(1, 13))) == []


def test_the_chooser_is_told_how_often_this_lens_judged_each_image(api, monkeypatch):
    api.upload(pictures(6))
    api.put_lens("other")
    api.post("/feedback", lens="other", image_id=6, relevant=[5])
    api.post("/feedback", image_id=1, relevant=[2], irrelevant=[3], shown=[2, 3, 5])
    query = api.post("/search", examples=[{"image_id": 2}, {"image_id": 4}])["query_id"]
    api.post("/feedback", query_id=query, relevant=[1])
    told = []
    monkeypatch.setattr(explore, "suggest", lambda metric, vectors, times, count: told.extend(times) or [5])
    assert api.get("/lenses/default/suggestions")["items"] == [
        {"id": 6, "name": "5.png", "width": 48, "height": 32, "thumbnail": api.get("/images/6")["thumbnail"]}
    ]
    assert told == [2, 2, 1, 1, 0, 0]
