import pytest

from tests.pictures import pictures
from tests.stocking import stocked

pytestmark = pytest.mark.on_both_stores


@stocked
def eight_images(api, library):
    api.upload(pictures(8))


def counts(api):
    lens = api.get("/lenses/default")
    return lens["judgements"], lens["similar_pairs"], lens["dissimilar_pairs"], lens["new_pairs"]


def test_feedback_is_read_back_listed_and_withdrawn(api):
    api.call("DELETE", "/images/6")  # It was only shown, and must not cost the marks.
    first = api.post("/feedback", image_id=1, relevant=[4, 2], irrelevant=[3], shown=[4, 3, 6, 5, 2])
    second = api.post("/feedback", image_id=2, irrelevant=[3])
    assert (first["relevant"], first["irrelevant"], first["shown"]) == ([4, 2], [3], [4, 3, 5, 2])
    assert api.get(f"/feedback/{first['id']}") == first
    page = api.get("/feedback", limit=1)
    assert page["items"] + api.get("/feedback", cursor=page["next_cursor"])["items"] == [second, first]
    api.call("DELETE", f"/feedback/{second['id']}")
    assert counts(api) == (1, 2, 1, 3)
    assert api.post("/feedback", image_id=2, irrelevant=[3])["id"] > second["id"]


def test_posts_with_one_key_count_once_in_their_lens_and_can_undo(api):
    api.put_lens("colour")
    apart = api.post("/feedback", lens="colour", image_id=1, relevant=[4], key="k")
    first = api.post("/feedback", image_id=1, relevant=[2], key="k")
    assert api.post("/feedback", image_id=1, relevant=[3], irrelevant=[2], key="k")["id"] == first["id"]
    assert counts(api) == (1, 1, 1, 2)
    api.post("/feedback", image_id=1, key="k")
    assert (counts(api), api.get("/feedback")["items"]) == ((0, 0, 0, 0), [apart])


def test_only_marks_that_no_adaptation_has_seen_are_new(api, library):
    api.post("/feedback", image_id=1, relevant=[2, 3], key="k")
    api.post("/pairs", pairs=[{"a": 5, "b": 6, "similarity": 1}])
    api.post("/lenses/default/adapt")
    library.jobs.finish()
    api.post("/feedback", image_id=1, relevant=[2, 3, 4], key="k")
    api.post("/pairs", pairs=[{"a": 6, "b": 5, "similarity": 1}])
    assert counts(api) == (1, 4, 0, 1)
