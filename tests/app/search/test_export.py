"""The command that searches, and the exports of neighbours and vectors."""

import csv
import io

import numpy as np
import pytest

from likewise.app.common.errors import Conflict, InvalidRequest
from likewise.app.search import export
from likewise.features.descriptors.registry import DESCRIPTORS
from tests.pictures import picture, pictures, write_pictures


def records(api, descriptor):
    return np.load(io.BytesIO(api.request("GET", f"/descriptors/{descriptor}/vectors").content))


def test_the_commands_rank_as_the_route_does_and_show_where_a_file_lies(api, command, tmp_path):
    folder = write_pictures(tmp_path / "photos", {f"{'ab'[n % 2]}/{n}.png": n for n in range(8)})
    command("import", folder)
    hits = api.search_by(picture(3), k=3)["items"]
    assert (hits[0]["folder"].split("/")[-1], hits[0]["name"]) == ("b", "3.png")
    listed = command("search", folder / "b/3.png", "-k", 3)
    assert [hit["id"] for hit in listed] == [hit["id"] for hit in hits]
    assert listed[0]["path"] == str(folder / "b/3.png")
    assert f"100%   {folder / 'b/3.png'}" in command("search", folder / "b/3.png", json=False).stdout

    with pytest.raises(Conflict, match="Words need the descriptor"):
        command("search", "--text", "a cat")

    table = command("neighbours", "-k", 2, "--where", '{"id": {"$lte": 4}}', json=False).stdout
    rows = csv.DictReader(io.StringIO(table.removeprefix("\ufeff")))
    expected = [
        (n, hit) for n in range(1, 5) for hit in api.search(image_id=n, k=2, filter={"id": [1, 2, 3, 4]})
    ]
    assert [(int(row["id"]), int(row["neighbour_id"])) for row in rows] == expected


@pytest.mark.on_both_stores
def test_raw_vectors_are_exported_even_if_no_lens_has_them(api, command, tmp_path, decoders):
    ids = api.upload(pictures(6))
    expected = DESCRIPTORS["facet"].describe([decoders.decode(content).pixels for content in pictures(6)])
    found = records(api, "facet")
    assert found["id"].tolist() == ids
    np.testing.assert_array_equal(found["vector"], expected)
    summary = command("vectors", tmp_path / "raw.npy", "--raw", "facet")
    np.testing.assert_array_equal(np.load(tmp_path / "raw.npy"), expected)
    assert (summary["rows"], summary["columns"]) == (6, 24)


def test_a_request_for_raw_vectors_starts_no_long_work_and_no_download(api, command, tmp_path, monkeypatch):
    api.upload(pictures(3))
    assert api.refusal("GET", "/descriptors/siglip2/vectors")[0] == 409
    assert "unknown descriptor 'absent'" in api.refusal("GET", "/descriptors/absent/vectors")[1].lower()
    monkeypatch.setattr(export, "_MOST_DESCRIBED", 2)
    status, detail = api.refusal("GET", "/descriptors/facet/vectors")
    assert status == 409 and "3 of the images lack a vector of facet" in detail
    command("vectors", tmp_path / "raw.npy", "--raw", "facet")
    assert len(records(api, "facet")) == 3


def test_vectors_under_a_lens_lie_as_far_apart_as_a_search_says(api, command, tmp_path):
    api.upload({f"={n}.png": content for n, content in enumerate(pictures(12))})
    api.call("DELETE", "/images/2")
    summary = command("vectors", tmp_path / "v.npy")
    rows = [line.split(",") for line in (tmp_path / "v.rows.csv").read_text("utf-8-sig").splitlines()[1:]]
    vectors = dict(zip((int(row[0]) for row in rows), np.load(tmp_path / "v.npy"), strict=True))
    assert summary["euclidean"] and rows[1][:3] == ["3", "", "'=2.png"]
    for hit in api.post("/search", image_id=1)["items"]:
        assert np.linalg.norm(vectors[hit["id"]] - vectors[1]) == pytest.approx(hit["distance"], rel=1e-5)
    command("onnx", tmp_path / "lens.onnx", json=False)
    assert (tmp_path / "lens.onnx").read_bytes() == api.request("GET", "/lenses/default/onnx").content


def test_an_empty_library_exports_no_rows_and_a_wrong_name_is_refused(api, command, tmp_path):
    command("vectors", tmp_path / "raw.npy", "--raw", "hog")
    assert np.load(tmp_path / "raw.npy").shape == records(api, "hog")["vector"].shape == (0, 900)
    with pytest.raises(InvalidRequest, match=r"ends in \.npy"):
        command("vectors", tmp_path / "raw.csv")
