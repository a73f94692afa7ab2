import math
from datetime import timedelta

import pytest

from likewise.learning.learners.registry import LEARNERS
from likewise.storage.records import queries
from tests.pictures import picture, pictures

pytestmark = pytest.mark.on_both_stores


def test_results_are_nearest_first_without_the_query_or_the_excluded(api):
    assert api.search_by(picture(2))["items"] == []
    query, *others = api.upload(pictures(12))
    hits = api.post("/search", image_id=query)["items"]
    ranked = [hit["id"] for hit in hits]
    assert sorted(ranked) == others
    assert [hit["distance"] for hit in hits] == sorted(hit["distance"] for hit in hits)
    assert api.search(image_id=query, k=3, exclude=ranked[:2]) == ranked[2:5]


def test_an_outside_picture_gets_a_reusable_id_stays_outside_and_finds_the_latest_upload(api):
    api.upload(pictures(8))
    answer = api.search_by(picture(99, "JPEG"))
    assert api.post("/search", query_id=answer["query_id"]) == answer
    assert api.get("/images")["total"] == 8
    assert api.upload([picture(99)]) == api.search(query_id=answer["query_id"], k=1)


def test_a_query_expires_unless_it_has_feedback(api, monkeypatch):
    [image] = api.upload([picture(1)])
    idle, judged = (api.search_by(picture(seed))["query_id"] for seed in (2, 3))
    api.post("/feedback", query_id=judged, relevant=[image])
    later = queries.now() + queries.LIFETIME + timedelta(seconds=1)
    monkeypatch.setattr(queries, "now", lambda: later)
    api.search_by(picture(4))
    assert "expired" in api.refusal("POST", "/search", json={"query_id": idle})[1]
    assert api.search(query_id=judged) == [image]


def test_one_mark_refines_the_search_and_teaches_nothing(api):
    api.upload(pictures(30))
    far = api.search(image_id=1, k=30)[-1]
    [twin] = api.upload([picture(far - 1, "JPEG")])
    assert twin not in api.search(image_id=1, k=10, exclude=[far])
    assert twin in api.search(image_id=1, k=10, exclude=[far], relevant=[far])
    assert api.get("/lenses/default")["judgements"] == 0


@pytest.mark.slow
@pytest.mark.parametrize("size", [0, 1, 2])
def test_a_library_of_hardly_any_identical_images_gives_sound_results(api, adapt, size):
    api.put_lens("default", adapt_after=None)
    ids = [api.upload([picture(1, kind)])[0] for kind in ("PNG", "BMP")[:size]]
    if size == 2:
        api.post("/feedback", image_id=ids[0], relevant=ids[1:])
        api.post("/feedback", image_id=ids[1], irrelevant=ids[:1])
    query_id = api.search_by(picture(2))["query_id"]
    for learner in LEARNERS:
        api.put_lens("default", learner=learner)
        adapt()
        hits = api.post("/search", query_id=query_id)["items"]
        assert [hit["id"] for hit in hits] == ids, learner
        assert all(math.isfinite(hit["distance"]) for hit in hits), learner
