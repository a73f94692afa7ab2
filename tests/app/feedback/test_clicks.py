import json

import pytest

from likewise.app.feedback.export import _BYTES_A_RESULT
from likewise.app.lenses import training_data
from likewise.storage.records import clicks
from tests.pictures import picture, pictures
from tests.stocking import stocked


@stocked
def eight_images(api, library):
    api.upload(pictures(8))
    api.put_lens("default", learner="rma", descriptors=["histogram"], adapt_after=None)


def click(api, image_id=1, shown=(2, 3, 4), clicked=(3,), **more):
    return api.post("/feedback", image_id=image_id, shown=shown, clicked=clicked, **more)


def listed(api, lens="default"):
    """The click records, oldest first. The counts must agree with them."""
    page = api.get("/feedback", kind="clicks", lens=lens)
    assert page["total"] == api.get(f"/lenses/{lens}")["clicks"] == len(page["items"])
    return [(one["image_id"], one["shown"], one["clicked"], one["chosen"]) for one in page["items"][::-1]]


@pytest.mark.on_both_stores
def test_clicks_are_read_listed_and_withdrawn_apart_from_marks(api):
    first = click(api, clicked=[3], chosen=[2])
    marked, second = api.post("/feedback", image_id=1, relevant=[2]), click(api, 5, clicked=[])
    assert (first["clicked"], first["chosen"], first["relevant"]) == ([2, 3], [2], [])
    assert [first["id"], marked["id"], second["id"]] == [1, 2, 3]
    assert (api.get("/feedback/1"), api.get("/feedback")["items"]) == (first, [marked])
    page = api.get("/feedback", kind="clicks", limit=1)
    rest = api.get("/feedback", kind="clicks", cursor=page["next_cursor"])
    assert page["items"] + rest["items"] == [second, first]
    lens = api.get("/lenses/default")
    assert [lens[n] for n in ("clicks", "judgements", "similar_pairs", "new_pairs")] == [2, 1, 1, 1]
    api.call("DELETE", "/feedback/1")
    assert listed(api) == [(5, [2, 3, 4], [], [])]
    click(api)
    api.post("/trash", ids=[1])  # A reset also forgets the clicks in the trash.
    api.post("/lenses/default/reset")
    api.post("/trash/restore", ids=[1])
    assert listed(api) == []


@pytest.mark.on_both_stores
def test_a_key_replaces_the_whole_post_whatever_its_kind(api):
    first = click(api, key="k")
    assert click(api, key="k") == first
    both = click(api, clicked=[3, 4], irrelevant=[4], key="k")
    assert api.get("/feedback")["items"] == api.get("/feedback", kind="clicks")["items"] == [both]
    assert (both["id"], both["clicked"], both["irrelevant"]) == (first["id"], [3, 4], [4])
    assert click(api, key="k")["id"] == first["id"]
    assert (api.get("/feedback")["total"], len(listed(api))) == (0, 1)
    assert api.post("/feedback", image_id=1, key="k")["id"] == first["id"]
    assert listed(api) == []


def test_a_post_that_contradicts_itself_is_refused(api):
    for body, cause in [
        ({"shown": [2], "clicked": [3]}, "not in `shown`"),
        ({"shown": [2], "chosen": [3]}, "not in `shown`"),
        ({"shown": [2], "chosen": [2], "irrelevant": [2]}, "both chosen and marked irrelevant"),
        ({"clicked": []}, "need `shown`"),
        ({"shown": [2]}, "Mark at least one"),
        ({"shown": list(range(1001)), "clicked": []}, "at most 1,000"),
    ]:
        status, detail = api.refusal("POST", "/feedback", json={"image_id": 1} | body)
        assert (status, cause in detail) == (422, True), detail
    assert listed(api) == []


@pytest.mark.on_both_stores
def test_clicks_follow_images_through_the_trash_and_merges(api):
    click(api, 1, [2, 3, 4], [3], chosen=[3])
    click(api, 3, [5, 6], [6])
    before = listed(api)
    api.post("/trash", ids=[3])
    assert listed(api) == [(1, [2, 4], [], [])]
    api.post("/trash/restore", ids=[3])
    assert listed(api) == before
    api.post("/duplicates/merge", keep=5, remove=[3])
    assert listed(api) == [(1, [2, 5, 4], [5], [5]), (5, [6], [6], [])]
    api.post("/trash/restore", ids=[3])
    assert listed(api) == before
    api.post("/duplicates/merge", keep=7, remove=[3])
    api.post("/duplicates/merge", keep=8, remove=[7])
    api.call("DELETE", "/trash")
    assert listed(api) == [(1, [2, 8, 4], [8], [8]), (8, [5, 6], [6], [])]


@pytest.mark.on_both_stores
def test_the_oldest_records_are_dropped(api, monkeypatch):
    monkeypatch.setattr(clicks, "MOST_KEPT", 2)
    for query in (5, 6, 7):
        click(api, query)
    assert [record[0] for record in listed(api)] == [6, 7]


@pytest.mark.on_both_stores
def test_the_learner_gets_a_bounded_part_of_the_newest(api, adapt, around_learning, monkeypatch):
    for name, most in (("_MOST_WITH_A_CLICK", 2), ("_MOST_WITHOUT_A_CLICK", 1), ("_PLACES", 2)):
        monkeypatch.setattr(training_data, name, most)
    for query, clicked in ((5, [2]), (6, []), (7, []), (8, [4])):
        click(api, query, [1, 2, 3, 4], clicked)
    api.post("/feedback", query_id=api.search_by(picture(70))["query_id"], shown=[3], chosen=[3])
    seen = []
    around_learning(lambda evidence, _: seen.extend(evidence.clicks))
    adapt()
    found = [(one.query, one.shown, one.clicked, one.chosen) for one in seen]
    assert found == [(6, (0, 1), (), ()), (7, (0, 1, 3), (3,), ()), (8, (2,), (2,), (2,))]


def send(api, content, lens="default"):
    return api.call("POST", f"/lenses/{lens}/import", files={"file": ("f", content)})


def export(api, file_format="json"):
    return api.request("GET", "/lenses/default/export", params={"format": file_format})


@pytest.mark.parametrize(("file_format", "held"), [("json", 5), ("csv", 4)])
@pytest.mark.on_both_stores
@pytest.mark.slow
def test_clicks_survive_a_round_trip_and_count_once(api, file_format, held):
    api.post("/feedback", image_id=1, relevant=[2], shown=[3, 2])
    assert b"click" not in export(api, file_format).content
    click(api, shown=[4, 2, 3], clicked=[3, 4], chosen=[4])
    click(api, 5, clicked=[])
    click(api, 5, clicked=[])
    both = api.post("/search", examples=[{"image_id": 4}, {"image_id": 1}])["query_id"]
    for query_id in (both, api.search_by(picture(70))["query_id"]):
        api.post("/feedback", query_id=query_id, shown=[2, 3], clicked=[3])
    file = export(api, file_format)
    assert file.headers["Likewise-Clicks-Left-Out"] == str(5 - held)
    api.put_lens("copy", adapt_after=None)
    first = send(api, file.content, "copy")
    assert (first["clicks"]["imported"], first["judgements"]["imported"], first["problems"]) == (held, 1, [])
    for lens in ("copy", "default"):
        assert send(api, file.content, lens)["clicks"] == {
            "imported": 0,
            "already_present": held,
            "skipped": 0,
        }
    assert listed(api, "copy") == listed(api)[:held]


def test_a_full_export_keeps_the_newest_records_with_a_click(api, monkeypatch):
    monkeypatch.setattr("likewise.app.feedback.export._BYTES_OF_CLICKS", 6 * _BYTES_A_RESULT)
    for query, clicked in ((5, [3]), (6, [3]), (7, [])):
        click(api, query, clicked=clicked)
    file = export(api)
    assert [record["query"][0]["path"] for record in file.json()["clicks"]] == ["5.png"]
    assert file.headers["Likewise-Clicks-Left-Out"] == "2"


def test_a_log_of_clicks_needs_few_columns_and_must_tell_searches_apart(api):
    log = "query,image,clicked\n0.png,2.png,no\n0.png,1.png,yes\n"
    assert [send(api, log)["clicks"]["imported"] for _ in range(2)] == [1, 0]
    assert listed(api) == [(1, [3, 2], [2], [])]
    status, detail = api.refusal("POST", "/lenses/default/import", files={"file": log + "0.png,1.png,no\n"})
    assert (status, detail.startswith("Line 4"), "`judgement`" in detail) == (422, True, True)


@pytest.mark.parametrize("by_this_release", [True, False])
def test_an_export_without_names_completes_its_records_and_doubles_none(api, by_this_release):
    """Those of version 2 have none, and the library may hold what they say under any key."""
    click(api, key=f"import-{'0' * 32}-1")
    known = {"query": [{"path": "0.png"}], "shown": [{"path": f"{n}.png"} for n in (1, 2, 3)]}
    waiting = {"query": [{"path": "4.png"}], "shown": [{"path": "late.png"}, {"path": "2.png"}]}
    records = [record | {"clicked": [{"path": "2.png"}]} for record in (known, waiting)]
    file = json.dumps({"format": "likewise-feedback", "version": 2, "clicks": records})
    send(api, file) if by_this_release else click(api, 5, shown=[3], key=f"import-{'1' * 32}-1")
    api.upload({"late.png": picture(9)})
    send(api, file)
    send(api, file)
    assert listed(api) == [(1, [2, 3, 4], [3], []), (5, [9, 3], [3], [])]
