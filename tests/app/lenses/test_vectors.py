import io
import json
from dataclasses import replace

import numpy as np
import pytest

from likewise.app.lenses import adaptation
from likewise.app.lenses.schemas import VectorsBody
from tests.pictures import picture, pictures

ROWS = np.random.default_rng(0).normal(size=(14, 6)).astype(np.float32)


def supply(api, ids, rows):
    return api.call(
        "PUT", "/descriptors/mine/vectors", json={"ids": ids, "vectors": np.asarray(rows).tolist()}
    )


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def as_file(ids, content):
    return {"files": {"file": ("v.npy", content), "ids": ("ids.json", json.dumps(ids))}}


def nearest(ids, rows, query, k=5):
    return [ids[n] for n in np.argsort(np.linalg.norm(rows - query, axis=1))[:k]]


@pytest.fixture
def ids(api):
    api.call("PUT", "/descriptors/mine", json={"size": 6})
    api.put_lens("own", descriptors=["mine"], adapt_after=None)
    return api.upload(pictures(14))


@pytest.mark.on_both_stores
def test_a_lens_ranks_by_supplied_vectors_and_counts_the_images_without(api, library, ids, command):
    assert api.get("/lenses/own")["lacking"] == 14
    assert api.search(lens="own", vectors={"mine": ROWS[0].tolist()}) == []
    api.call("PATCH", "/images/1", json={"external_id": "7"})
    assert supply(api, ["7", *ids[1:9]], ROWS[:9]) == {"stored": 9}
    assert api.search(lens="own", image_id=1, k=4) == nearest(ids, ROWS[:9], ROWS[0])[1:]
    assert api.search(lens="own", vectors={"mine": ROWS[12].tolist()}, k=5) == nearest(
        ids, ROWS[:9], ROWS[12]
    )
    library.jobs.finish()
    lens = api.get("/lenses/own")
    assert (lens["lacking"], lens["status"], lens["error"]) == (5, "ready", None)
    status, detail = api.refusal("POST", "/search", json={"lens": "own", "image_id": 14})
    assert status == 409 and "Image 14 lacks a vector of mine" in detail
    assert len(command("neighbours", "--lens", "own", "--json", json=False).stdout.splitlines()) == 9

    by_column = np.asfortranarray(ROWS[::-1].astype(">f8"))
    api.call("PUT", "/descriptors/mine/vectors/file", **as_file(ids, npy(by_column)))
    assert api.search(lens="own", vectors={"mine": ROWS[3].tolist()}, k=5) == nearest(
        ids, ROWS[::-1], ROWS[3]
    )
    assert (api.get("/lenses/own")["lacking"], api.get("/descriptors/mine")["images"]) == (0, 14)


def test_a_bad_row_is_named_and_nothing_is_stored(api, ids):
    for named, row, cause in [
        (2, [1.0] * 5, "row 1 (2) has 5 numbers, and mine has 6"),
        (2, [float("nan")] * 6, "row 1 (2) holds NaN or infinity"),
        (2, [float("-inf")] * 6, "row 1 (2) holds NaN or infinity"),
        (2, [0, 0, 0, 0, 0, -1e39], "row 1 (2) has a value of size 1e+39"),
        (99, [1.0] * 6, "row 1 (99) names no image"),
        ("<b>", [1.0] * 6, "row 1 ('<b>') names no image"),
        (1, [1.0] * 6, "row 1 (1) names the same image"),
        (2, ["1"] * 6, "`vectors.1.0` must be a number"),
    ]:
        body = json.dumps({"ids": [1, named], "vectors": [[0.0] * 6, row]})
        headers = {"Content-Type": "application/json"}
        status, detail = api.refusal("PUT", "/descriptors/mine/vectors", content=body, headers=headers)
        assert status == 422 and cause in detail
    assert api.get("/descriptors/mine")["images"] == 0


def test_a_bad_file_is_named(api, ids):
    for named, content, cause in (
        (ids, b"1,2,3", "no .npy file"),
        (ids, npy(ROWS)[:-1], "cut short"),
        (ids, npy(ROWS.astype(object)), "plain numbers"),
        (ids, npy(ROWS[0]), "shape (6,)"),
        (ids, npy(ROWS[:, :5]), "Every row has 5 numbers"),
        (ids[1:], npy(ROWS), "13 ids for 14 vectors"),
        ([1.5], npy(ROWS[:1]), "JSON list"),
        ([2**70], npy(ROWS[:1]), "names no image"),
        (ids, npy(ROWS * np.nan), "; and more"),
    ):
        status, detail = api.refusal("PUT", "/descriptors/mine/vectors/file", **as_file(named, content))
        assert status == 422 and cause in detail


def test_they_mix_with_ours_and_a_query_must_bring_its_own(api, library, ids):
    supply(api, ids, ROWS)
    api.put_lens("mixed", descriptors=["mine", "histogram"])
    library.jobs.finish()
    upload = {"files": {"file": picture(4)}, "data": {"lens": "mixed"}}
    for route in ("/search/upload", "/embed"):
        assert "vectors of mine" in api.refusal("POST", route, **upload)[1]
    first = api.search_by(picture(4), lens="mixed", vectors=json.dumps({"mine": ROWS[4].tolist()}))["items"][
        0
    ]
    assert first["id"] == ids[4] and first["distance"] < 1e-3
    for vectors, cause in (
        ({"mine": [0] * 6}, "also needs vectors of histogram"),
        ({"mine": [0], "histogram": []}, "1 number"),
    ):
        assert cause in api.refusal("POST", "/search", json={"lens": "mixed", "vectors": vectors})[1]


def test_feedback_on_a_query_by_vectors_teaches(api, library, ids):
    supply(api, ids, ROWS)
    api.put_lens("own", learner="rma")
    query_id = api.post("/search", lens="own", vectors={"mine": [0.5] * 6})["query_id"]
    api.post("/feedback", lens="own", query_id=query_id, relevant=ids[:3], irrelevant=ids[3:6])
    api.post("/lenses/own/adapt")
    library.jobs.finish()
    assert api.get("/lenses/own")["recipe"] == "rma"
    assert api.request("GET", f"/queries/{query_id}/examples/0/thumbnail").content.startswith(b"\xff\xd8")
    assert api.refusal("POST", "/search", json={"query_id": query_id})[0] == 409


def test_supplied_vectors_outlast_a_new_picture_and_the_trash(api, library, ids):
    supply(api, ids, ROWS)
    before = api.search(lens="own", image_id=1)
    api.call("PUT", f"/images/{before[0]}/file", files={"file": picture(99)})
    api.post("/trash", ids=before[1:2])
    api.post("/trash/restore", ids=before[1:2])
    assert api.search(lens="own", image_id=1) == before


def test_vectors_that_arrive_during_a_fit_are_fitted_next(api, library, ids, monkeypatch):
    fit, seen = adaptation._fit, []

    def overtaken(*arguments):
        fitted = fit(*arguments)
        if not seen:
            rest = VectorsBody(ids=ids[2:], vectors=ROWS[2:].tolist())
            replace(library.descriptors, after_write=lambda: None).put_vectors("mine", rest)
        seen.append(fitted.version.image_count)
        return fitted

    monkeypatch.setattr(adaptation, "_fit", overtaken)
    supply(api, ids[:2], ROWS[:2])
    library.jobs.finish()
    assert seen == [2, 14]


@pytest.mark.on_both_stores
def test_a_descriptor_is_defined_once_and_deleted_only_when_no_lens_has_it(api, library, ids):
    supply(api, ids, ROWS)
    assert api.call("PUT", "/descriptors/mine", json={"size": 6})["images"] == 14
    assert "6 numbers" in api.refusal("PUT", "/descriptors/mine", json={"size": 7})[1]
    assert "built in" in api.refusal("PUT", "/descriptors/hog", json={"size": 7})[1]
    assert "'own' uses mine" in api.refusal("DELETE", "/descriptors/mine")[1]
    api.post("/pairs", lens="own", pairs=[{"a": 1, "b": 2, "similarity": 1.0}])
    api.put_lens("own", learner="rma")
    api.post("/lenses/own/adapt")
    library.jobs.finish()
    api.put_lens("own", descriptors=["histogram"])
    library.jobs.finish()
    api.call("DELETE", "/descriptors/mine")
    assert [version["usable"] for version in api.get("/lenses/own/versions")["items"]] == [True, False, True]
    assert api.refusal("PUT", "/lenses/own", json={"descriptors": ["mine"]})[0] == 422
    assert api.call("PUT", "/descriptors/mine", json={"size": 7})["images"] == 0


def test_the_commands_load_list_and_delete_vectors(api, command, tmp_path):
    ids = api.upload(pictures(3))
    np.save(tmp_path / "v.npy", ROWS[:3])
    (tmp_path / "v.rows.csv").write_text("".join(f"{cell}\n" for cell in ["id", *ids[::-1]]))
    assert command("descriptor", "load", "mine", tmp_path / "v.npy") == {"stored": 3}
    stored = np.load(io.BytesIO(api.request("GET", "/descriptors/mine/vectors").content))
    np.testing.assert_array_equal(stored["vector"], ROWS[:3][::-1])
    assert command("descriptor", "list")[-1] == api.get("/descriptors/mine")
    command("descriptor", "delete", "mine", "--yes", json=False)
    assert api.refusal("GET", "/descriptors/mine")[0] == 404
