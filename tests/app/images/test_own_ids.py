"""The user's own ids, wherever ours go."""

import pytest

from tests.pictures import picture


@pytest.fixture
def upsert(api):
    def put(seed, **form):
        return api.request("PUT", "/images", files={"file": (f"{seed}.png", picture(seed))}, data=form)

    for n, name in enumerate(["a", "b/1", "007", "d"]):
        assert put(n, external_id=name, metadata='{"x": 1, "y": 2}').json()["id"] == n + 1
    return put


@pytest.mark.on_both_stores
def test_searches_and_feedback_take_them(api, upsert):
    assert sorted(api.search(examples=[{"external_id": "a"}, {"image_id": 4}], exclude=["007", "gone"])) == [
        2
    ]
    assert api.search(external_id="a", relevant=["d"]) == api.search(image_id=1, relevant=[4])
    said = api.post(
        "/feedback", external_id="a", irrelevant=["b/1"], shown=["b/1", "gone", 3], clicked=["007"]
    )
    assert (said["image_id"], said["irrelevant"], said["shown"], said["clicked"]) == (1, [2], [2, 3], [3])
    assert api.post("/pairs", pairs=[{"a": "a", "b": "d", "similarity": 1.0}])["stored"] == 1
    assert api.post("/collections", name="c", relevant=["a", "d"])["relevant"] == 2
    status, detail = api.refusal("POST", "/feedback", json={"external_id": "a", "relevant": ["2"]})
    assert (status, detail) == (404, "There is no image with the external id '2'.")


def test_deleting_takes_all_of_them_or_none(api, upsert):
    assert api.refusal("POST", "/images/delete", json={"ids": ["a", "gone"]})[0] == 404
    api.post("/images/delete", ids=["a"])
    api.post("/trash", ids=["007", 4])
    assert [image["id"] for image in api.get("/images")["items"]] == [2]


def test_tables_need_no_other_key(api, upsert):
    answer = api.call("POST", "/catalogue", files={"file": b"External ID,y\n'007,9\nnone,1\n"})
    assert (answer["updated"], answer["skipped"], api.get("/images/3")["metadata"]) == (
        1,
        1,
        {"x": 1, "y": "9"},
    )
    marks = b"query_external_id,image_external_id,relevant\na,007,yes\nd,b/1,yes\n"
    imported = [api.call("POST", "/lenses/default/import", files={"file": marks}) for _ in range(2)]
    assert [answer["judgements"]["imported"] for answer in imported] == [2, 0]
    assert [(e["image_id"], e["relevant"]) for e in api.get("/feedback")["items"]] == [(4, [2]), (1, [3])]


@pytest.mark.on_both_stores
def test_an_upsert_keeps_the_image_and_what_it_does_not_name(api, upsert):
    mark = api.post("/feedback", image_id=1, relevant=[2])
    image = upsert(50, external_id="a", group="g").json()
    assert (image["id"], image["group"], image["metadata"]) == (1, "g", {"x": 1, "y": 2})
    assert upsert(50, external_id="a", metadata="{}").json()["metadata"] == {}
    assert api.request("GET", "/images/1/file").content == picture(50)
    assert api.get(f"/feedback/{mark['id']}") == mark
    assert [upsert(1, external_id=name).status_code for name in ("a", "new")] == [409, 409]


def test_one_key_changes_and_the_others_stay(api, upsert):
    change = {"metadata_changes": {"x": None, "z": [1]}}
    assert api.call("PATCH", "/images?external_id=b/1", json=change)["metadata"] == {"y": 2, "z": [1]}
    assert api.get("/images", metadata="z=1")["total"] == 1
    assert api.refusal("PATCH", "/images/2", json={"metadata_changes": {"w": "x" * 16_000}})[0] == 422
