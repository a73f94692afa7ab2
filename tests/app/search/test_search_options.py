import io

import numpy as np
import pytest
from PIL import Image, ImageOps

from likewise.app.search.schemas import Results
from tests.pictures import picture, pictures

CROP = {"left": 0.1, "top": 0.2, "right": 0.4, "bottom": 0.6}


def example_of(api, answer):
    reply = api.request("GET", f"/queries/{answer['query_id']}/examples/0/thumbnail")
    with Image.open(io.BytesIO(reply.content)) as shown:
        return np.asarray(shown, float)


def test_filters_apply_before_the_cut(api):
    api.upload({f"{'ab'[n % 2]}/{n}.png": picture(n) for n in range(14)})
    for tag, marks in {"plain": {}, "refined": {"relevant": [2], "irrelevant": [3]}}.items():
        far = api.search(image_id=1, **marks)[-8:]
        api.post("/images/tag", ids=far, add=[tag])
        assert api.search(image_id=1, k=3, filter={"tag": [tag]}, **marks) == far[:3]
        both = {"tag": [tag], "folder": "b", "date_from": "2000-01-01"}
        assert api.search(image_id=1, filter=both, **marks) == [i for i in far if i % 2 == 0]
        assert api.search(image_id=1, filter={"date_to": "2000-01-01"}, **marks) == []


def test_an_upload_is_filtered_by_form_fields(api):
    api.upload({f"{'ab'[n % 2]}/{n}.png": picture(n) for n in range(6)})
    api.post("/images/tag", ids=[3, 4], add=["x", "y"])
    api.post("/images/tag", ids=[2], add=["y"])
    assert [hit["id"] for hit in api.search_by(picture(1), k=1, tag=["x", "y"], folder="b")["items"]] == [4]
    assert api.search_by(picture(1), date_to="2000-01-01")["items"] == []


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
@pytest.mark.slow
def test_a_crop_is_cut_from_the_original_as_displayed(api, kind):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        content = picture(1, kind, (1200, 800), exif=exif)
        [image] = api.upload([content])
        found = example_of(api, api.post("/search", image_id=image, crop=CROP))
        with Image.open(io.BytesIO(content)) as original:
            upright = ImageOps.exif_transpose(original)
        expected = upright.crop(np.multiply(list(CROP.values()), upright.size * 2).round().tolist())
        expected.thumbnail((256, 256))
        assert found.shape[:2] == expected.size[::-1]
        assert np.abs(found - expected).mean() < 3


def test_every_way_to_crop_gives_a_new_query_that_can_find_its_source(api):
    content = picture(1, size=(200, 100))
    api.upload([content, picture(2)])
    queries = [api.search_by(content), api.post("/search", examples=[{"image_id": 1}])]
    answers = [api.post("/search", query_id=query["query_id"], crop=CROP) for query in queries]
    answers += [api.search_by(content, crop="0.1,0.2,0.4,0.6"), api.post("/search", image_id=1, crop=CROP)]
    assert len({answer["query_id"] for answer in queries + answers}) == 6
    for answer in answers:
        assert example_of(api, answer).shape == (40, 60, 3)
        assert {hit["id"] for hit in answer["items"]} == {1, 2}
    assert example_of(api, api.search_by(content, crop="0.9999,0,1,1e-300")).shape == (1, 1, 3)


def test_bad_crops_and_filters_are_refused_with_their_cause(api):
    api.upload(pictures(2))
    examples = [{"image_id": 1}, {"image_id": 2}]
    several = api.post("/search", examples=examples)["query_id"]
    for body, cause in [
        ({"image_id": 1, "crop": CROP | {"right": 0.1}}, "empty"),
        ({"image_id": 1, "crop": CROP | {"top": 0.9}}, "empty"),
        ({"image_id": 1, "crop": CROP | {"right": 40}}, "from 0 to 1"),
        ({"image_id": 1, "crop": {"left": 0}}, "crop.top"),
        ({"query_id": several, "crop": CROP}, "one example"),
        ({"examples": examples, "crop": CROP}, "not examples"),
        ({"image_id": 1, "filter": {"tags": ["a"]}}, "filter.tags"),
        ({"image_id": 1, "filter": {"date_to": "May"}}, "filter.date_to"),
    ]:
        status, detail = api.refusal("POST", "/search", json=body)
        assert status == 422 and cause in detail
    for crop, cause in [
        ("0,0,1", "four"),
        ("a,b,c,d", "four"),
        ("0,0,nan,1", "0 to 1"),
        ("1,0,0,1", "empty"),
    ]:
        status, detail = api.refusal(
            "POST", "/search/upload", files={"file": picture(1)}, data={"crop": crop}
        )
        assert status == 422 and cause in detail
    assert api.refusal("POST", "/search", json={"image_id": 9, "crop": CROP})[0] == 404


@pytest.mark.parametrize("learner", ["euclidean", "bed"])
def test_closeness_runs_from_a_twin_to_the_median_image_whatever_the_page(api, adapt, learner):
    api.put_lens("default", learner=learner)
    api.upload([*pictures(30), picture(0, "BMP")])
    ranked = api.search(image_id=1, k=30)
    api.post("/feedback", image_id=1, relevant=ranked[1:5], irrelevant=ranked[-8:])
    assert adapt()["metric_version"] == (learner == "bed")
    for marks in ({}, {"relevant": ranked[2:4], "irrelevant": ranked[4:6]}):
        answer = api.post("/search", image_id=1, k=30, **marks)
        assert Results.model_validate(answer).model_dump() == answer
        closeness = {hit["id"]: hit["closeness"] for hit in answer["items"]}
        values = list(closeness.values())
        assert values == sorted(values, reverse=True)
        assert closeness[31] == 1 and 0 < values[8] < 1 and values[15] == 0
        later = api.post("/search", image_id=1, k=4, exclude=list(closeness)[:5], **marks)
        assert later["items"] == answer["items"][5:9]
