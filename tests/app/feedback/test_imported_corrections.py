"""An import never doubles a search, and never undoes a later correction."""

import json
from itertools import permutations

import numpy as np
import pytest

from tests.pictures import picture, pictures
from tests.stocking import stocked

FORMATS = pytest.mark.parametrize("file_format", ["json", "csv"])


@stocked
def two_lenses(api, library):
    api.upload(pictures(6))
    for lens in ("default", "there"):
        api.put_lens(lens, adapt_after=None)


def mark(api, query, lens="default", **changes):
    api.call("PATCH", "/marks", params={"lens": lens, "image_id": query}, json=changes)


def export(api, file_format="json", lens="default"):
    return api.request("GET", f"/lenses/{lens}/export", params={"format": file_format}).content


def send(api, content, lens="there"):
    return api.call("POST", f"/lenses/{lens}/import", files={"file": ("f", content)})


def entries(api, lens="there", kind="marks"):
    return api.get("/feedback", lens=lens, kind=kind)["items"][::-1]


def marks(api, lens="there"):
    return sorted(
        (e["image_id"] or 0, sorted(e["relevant"]), sorted(e["irrelevant"])) for e in entries(api, lens)
    )


def clicks(api, lens="there"):
    return sorted((e["image_id"], e["clicked"]) for e in entries(api, lens, "clicks"))


@FORMATS
@pytest.mark.slow
def test_exports_give_the_latest_state_in_any_order_and_any_number_of_times(api, file_format):
    mark(api, 1, relevant=[2, 3, 4], shown=[2, 3, 4])
    mark(api, 5, relevant=[6])
    mark(api, [1, 2], irrelevant=[6])
    api.post("/feedback", image_id=1, key="page", shown=[2, 3], clicked=[2])
    stray = api.post("/feedback", image_id=2, shown=[1, 3], clicked=[1])
    files = [export(api, file_format)]
    mark(api, 1, irrelevant=[3], unmarked=[4])
    mark(api, [1, 2], relevant=[6])
    api.post("/feedback", image_id=1, key="page", shown=[2, 3], clicked=[2, 3])
    files.append(export(api))
    mark(api, 1, relevant=[5])
    for entry in (stray, entries(api, "default")[1]):
        api.call("DELETE", f"/feedback/{entry['id']}")
    files.append(export(api, file_format))
    expected = [(0, [6], []), (1, [2, 5], [3])], [(1, [2, 3])]
    # Each format takes half of the orders.
    for order in list(permutations(files))[file_format == "csv" :: 2]:
        api.post("/lenses/there/reset")
        for file in (*order, order[0]):
            assert send(api, file)["problems"] == []
        assert (marks(api), clicks(api)) == expected
    for file in files:
        send(api, file, "default")
    assert (marks(api, "default"), clicks(api, "default")) == expected
    assert not api.get("/lenses/there")["error"]


@pytest.mark.on_both_stores
def test_what_was_corrected_or_withdrawn_after_an_import_stays_so_and_travels_back(api):
    api.post("/feedback", image_id=1, relevant=[2, 3, 4], shown=[2, 3, 4], clicked=[2])
    api.post("/feedback", query_id=api.search_by(picture(50))["query_id"], relevant=[2])
    api.post("/pairs", pairs=[{"a": 5, "b": 6, "similarity": 1}])
    send(api, file := export(api))
    mark(api, 1, "there", irrelevant=[3], unmarked=[4])
    for entry in (entries(api)[1], *entries(api, kind="clicks")):
        api.call("DELETE", f"/feedback/{entry['id']}")
    api.call("DELETE", f"/pairs/{api.get('/pairs', lens='there')['items'][0]['id']}")
    assert send(api, file)["differences"] == ["The lens keeps 5 later corrections of what the file says."]
    assert api.get("/pairs", lens="there")["total"] == 0
    back = export(api, lens="there")
    assert b"pictures" not in back
    send(api, back, "default")
    for lens in ("there", "default"):
        assert (marks(api, lens), clicks(api, lens)) == ([(1, [2], [3])], [])


def test_a_post_that_replaces_another_by_its_key_is_a_correction(api):
    api.post("/feedback", image_id=1, key="k", relevant=[2, 3, 4])
    file = export(api)
    api.post("/feedback", image_id=1, key="k", relevant=[2], irrelevant=[3])
    send(api, file, "default")
    assert marks(api, "default") == [(1, [2], [3])]
    api.post("/feedback", image_id=5, key="k", relevant=[2])
    send(api, file, "default")
    assert marks(api, "default") == [(5, [2], [])]


def test_changing_an_earlier_search_does_not_undo_a_later_one_of_its_query(api):
    api.post("/feedback", image_id=1, irrelevant=[2, 3])
    api.post("/feedback", image_id=1, relevant=[2])
    send(api, export(api))
    mark(api, 1, unmarked=[3])
    send(api, export(api))
    for lens in ("default", "there"):
        held = api.get("/marks", lens=lens, image_id=1)
        assert (held["relevant"], held["irrelevant"]) == ([2], [])


def test_a_table_without_times_can_be_corrected_but_undoes_nothing(api):
    first = "query,image,relevant\n0.png,1.png,yes\n0.png,2.png,yes\n0.png,3.png,yes\n"
    second = first.replace("2.png,yes", "2.png,no") + "0.png,4.png,no\n"
    send(api, first)
    mark(api, 1, "there", unmarked=[4])
    for file in (second, first):
        send(api, file)
        assert marks(api) == [(1, [2], [3, 5])]


def test_a_verdict_that_is_edited_in_an_export_holds(api):
    mark(api, 1, relevant=[2])
    original = export(api, "csv")
    for file in (original.replace(b",yes,", b",no,"), original):
        send(api, file, "default")
        assert marks(api, "default") == [(1, [], [2])]


def test_a_correction_beats_a_file_from_a_clock_that_is_ahead(api):
    file = "query,image,relevant,marked_at\n0.png,1.png,yes,2999-01-01T00:00+02:00\n0.png,2.png,no,soon\n"
    assert send(api, file)["problems"] == ["What is no ISO 8601 time in the column `marked_at` was ignored."]
    mark(api, 1, "there", irrelevant=[2])
    send(api, file)
    assert marks(api) == [(1, [], [2, 3])]


def test_a_search_waits_for_all_its_examples(api):
    file = "judgement,query,image,relevant\n1,0.png,1.png,yes\n1,late.png,1.png,yes\n"
    assert send(api, file)["judgements"]["skipped"] == 1
    api.upload({"late.png": picture(9)})
    send(api, file)
    assert marks(api) == [(0, [2], [])]


def test_marks_on_searches_by_vectors_travel_with_their_vectors(api, library):
    rows = np.random.default_rng(0).normal(1000, 0.1, (7, 200)).tolist()

    def define():
        api.call("PUT", "/descriptors/mine", json={"size": 200})
        api.call("PUT", "/descriptors/mine/vectors", json={"ids": [1, 2, 3, 4, 5, 6], "vectors": rows[:6]})
        api.put_lens("own", descriptors=["mine"], adapt_after=None)
        library.jobs.finish()
        given = {"mine": rows[6]}
        alone = api.post("/search", lens="own", vectors=given)
        return alone, api.search_by(picture(50), lens="own", vectors=json.dumps(given))

    for found in define():
        api.post("/feedback", lens="own", query_id=found["query_id"], relevant=[2], shown=[2], clicked=[2])
    file = export(api, lens="own")
    api.call("DELETE", "/lenses/own")
    api.call("DELETE", "/descriptors/mine")
    assert "unknown descriptor 'mine'" in send(api, file)["problems"][0].lower()
    again = define()
    for imported in (2, 0):
        answer = send(api, file, "own")
        assert (answer["judgements"]["imported"], answer["clicks"]["imported"]) == (imported, imported)
    for entry, found in zip(entries(api, "own"), again, strict=True):
        assert api.post("/search", lens="own", query_id=entry["query_id"])["items"] == found["items"]
        assert api.get("/marks", lens="own", query_id=found["query_id"])["relevant"] == [2]


def test_a_verdict_that_is_written_into_an_export_replaces_its_withdrawal(api):
    mark(api, 1, relevant=[2, 3], shown=[2, 3])
    mark(api, 1, unmarked=[3])
    original = export(api, "csv")
    for file in (original.replace(b"2.png,,2,", b"2.png,no,2,"), original):
        send(api, file, "default")
        assert marks(api, "default") == [(1, [2], [3])]


def test_an_import_does_not_undo_what_a_corrected_collection_taught(api):
    collection = api.post("/collections", name="Hats", relevant=[1, 2, 3, 4], irrelevant=[5])["id"]
    api.post(f"/collections/{collection}/teach")
    file = export(api)
    api.post(f"/collections/{collection}/marks", irrelevant=[2])
    api.post(f"/collections/{collection}/teach")
    corrected = marks(api, "default")
    send(api, file, "default")
    assert marks(api, "default") == corrected


def test_an_import_does_not_bring_back_pairs_from_corrected_labels(api):
    def made():
        return api.get("/pairs", lens="default", source="tags")["items"]

    api.post("/images/tag", ids=[1, 2, 3], add=["hat"])
    api.post("/images/tag", ids=[4, 5, 6], add=["shoe"])
    api.post("/lenses/default/pairs-from", source="tags")
    file = export(api)
    api.post("/images/tag", ids=[3], remove=["hat"])
    for method, part in (("POST", "json"), ("DELETE", "params")):
        api.call(method, "/lenses/default/pairs-from", **{part: {"source": "tags"}})
        corrected = made()
        send(api, file, "default")
        assert made() == corrected
    assert send(api, export(api))["problems"] == []
    assert send(api, file)["pairs"]["imported"] > 0
