import json
import random

import pytest

from tests.pictures import picture, pictures


def upload(api, seeds, **form):
    files = [("files", (f"{seed}.png", picture(seed))) for seed in seeds]
    return api.request("POST", "/images", files=files, data=form).json()


def fields(api, image_id):
    image = api.get(f"/images/{image_id}")
    return image["external_id"], image["group"], image["metadata"]


@pytest.fixture
def shop(api):
    """Products a, b and c with four pictures each, and two pictures of none."""
    metadata = [json.dumps({"sizes": ["S", "M"][: 1 + n % 2], "price": n}) for n in range(12)]
    upload(
        api, range(12), external_id=[f"sku-{n}" for n in range(12)], group=list("abc" * 4), metadata=metadata
    )
    upload(api, [12, 13])


@pytest.fixture
def two(api):
    upload(api, [0, 1], external_id=["sku-0", "sku-1"], group=["a", "b"], metadata=['{"price": 0}', "{}"])


def test_hits_carry_the_fields_and_searches_look_up_and_filter_by_them(api, shop):
    [hit] = api.post("/search", external_id="sku-0", filter={"external_id": ["sku-0", "sku-1"]})["items"]
    assert (hit["id"], hit["group"], hit["metadata"]) == (2, "b", {"sizes": ["S", "M"], "price": 1})
    assert sorted(api.search(image_id=1, filter={"group": ["b"], "metadata": ["sizes=M"]})) == [2, 8]
    assert [image["id"] for image in api.get("/images", metadata="price=5")["items"]] == [6]
    assert api.refusal("POST", "/search", json={"external_id": "nope"})[0] == 404
    assert "key=value" in api.refusal("GET", "/images?metadata=price")[1]


def test_one_hit_per_group_is_each_other_groups_nearest(api, shop):
    nearest = {}
    for hit in api.post("/search", image_id=1)["items"]:
        nearest.setdefault(hit["group"] or hit["id"], hit["id"])
    del nearest["a"]
    for k in (1, 3, 20):
        first = api.search(image_id=1, k=k, one_per_group=True)
        assert first + api.search(image_id=1, exclude=first, one_per_group=True) == list(nearest.values())
        assert len(first) == min(k, 4)


@pytest.mark.slow
def test_a_large_group_does_not_crowd_out_the_others(api):
    upload(api, range(12), group="many")
    api.upload(pictures(2, start=30))
    assert len(api.search_by(picture(3), k=3, one_per_group=True)["items"]) == 3


def test_an_external_id_is_never_taken_from_its_image(api, two, tmp_path):
    items = upload(api, [50, 0, 51], external_id=["sku-1", "other", ""])["items"]
    assert [item["status"] for item in items] == ["rejected", "rejected", "created"]
    assert "PUT /images/2/file" in items[0]["error"]
    assert len(list((tmp_path / "library").glob("originals/*/*"))) == 3
    assert api.refusal("PATCH", "/images/1", json={"external_id": "sku-1"})[0] == 409
    api.call("PATCH", "/images/1", json={"group": None, "metadata": {"new": True}})
    assert fields(api, 1) == ("sku-0", None, {"new": True})
    assert api.get("/images", metadata="price=0")["total"] == 0


def test_a_duplicate_fills_in_fields_and_overwrites_none(api):
    upload(api, [1], group="a")
    assert "another group" in upload(api, [1], group="b")["detail"]
    assert upload(api, [1], group="a", external_id="x")["items"][0]["status"] == "duplicate"
    assert fields(api, 1) == ("x", "a", {})


@pytest.mark.slow
def test_every_file_of_a_full_upload_can_carry_all_fields(api):
    form = {name: [""] * 1000 for name in ("external_id", "group", "metadata")}
    assert (
        len(api.request("POST", "/images", files=[("files", ("a", b""))] * 1000, data=form).json()["items"])
        == 1000
    )


def test_bad_fields_refuse_the_upload(api):
    for form, words in (
        ({"external_id": "one"}, "2 files, but 1 values"),
        ({"metadata": "[1]"}, "JSON object"),
        ({"metadata": '{"a": NaN}'}, "NaN"),
        ({"metadata": '{"a": "\\ud800"}'}, "not Unicode"),
        ({"metadata": json.dumps({"a": "x" * 20_000})}, "16,000 bytes"),
        ({"group": "x" * 201}, "200 characters"),
    ):
        assert words in upload(api, [1, 2], **form)["detail"]
    assert api.get("/images")["total"] == 0


def test_a_replaced_picture_keeps_everything_else(api, two, tmp_path):
    entry = api.post("/feedback", image_id=1, relevant=[2])
    before = api.get("/images/1")
    after = api.call("PUT", "/images/1/file", files={"file": ("x", picture(77, "JPEG"))})
    assert (after["name"], after["external_id"], after["format"]) == ("0.png", "sku-0", "JPEG")
    assert after["thumbnail"] != before["thumbnail"]
    assert api.search_by(picture(77), k=1)["items"][0]["id"] == 1
    assert api.get(f"/feedback/{entry['id']}") == entry
    assert not list((tmp_path / "library").glob(f"originals/*/{before['sha256']}"))
    for content, status in ((picture(1), 409), (b"words", 422)):
        assert api.refusal("PUT", "/images/1/file", files={"file": ("x", content)})[0] == status
    assert [api.request("GET", f"/images/{n}/file").content for n in (1, 2)] == [
        picture(77, "JPEG"),
        picture(1),
    ]


@pytest.mark.on_both_stores
@pytest.mark.slow
def test_text_that_no_index_takes_is_kept_and_filtered_by(api):
    rng = random.Random(0)
    noise = "".join(chr(rng.randrange(0x1F300, 0x1F600)) for _ in range(990))
    [image_id, _] = api.upload({f"{noise}/a.png": picture(1), "b.png": picture(2)})
    metadata = {"long": noise, "nul\0": "a\0b", noise: "key"}
    assert api.call("PATCH", f"/images/{image_id}", json={"metadata": metadata})["metadata"] == metadata
    for key, value in metadata.items():
        assert api.search(image_id=2, filter={"metadata": [f"{key}={value}"]}) == [image_id]


@pytest.mark.on_both_stores
def test_a_comparison_is_refused_unless_the_library_has_such_text(api):
    upload(api, [0, 1], metadata=json.dumps({"price": 5, "age<": "3", "size": "<5", "url": "a?b=c"}))
    operators = ["<=", ">=", "<", ">", "!=", "==", "=<", "=>", "~=", " = ", "[lte]=", "__gt=", "=lt:"]
    for condition in (f"price{operator}5" for operator in operators):
        picked = {"metadata": [condition]}
        for status, detail in (
            api.refusal("GET", "/images", params=picked),
            api.refusal("POST", "/search", json={"image_id": 1, "filter": picked}),
            api.refusal("POST", "/search/upload", files={"file": ("q", picture(0))}, data=picked),
        ):
            assert (status, "key=value" in detail) == (422, True), condition
    totals = {"age<=3": 2, "age<=4": 0, "size=<5": 2, "size=<6": 0, "url=a?b=c": 2, "price_$=1": 0, "no=1": 0}
    assert {condition: api.get("/images", metadata=condition)["total"] for condition in totals} == totals
