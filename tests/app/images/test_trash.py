import random
from datetime import timedelta

import pytest

from likewise.app.common.errors import Conflict
from likewise.app.common.settings import Settings
from likewise.app.library import open_library
from likewise.app.maintenance.backup import back_up, restore
from likewise.app.maintenance.check import sweep
from likewise.app.maintenance.move import move
from likewise.storage.blobs.base import content_hash
from likewise.storage.db import turns
from likewise.storage.records import trash
from tests.cluster import settings_in
from tests.pictures import picture, pictures, write_pictures

both = pytest.mark.on_both_stores


@pytest.fixture
def stocked(api):
    """Eight images with tags, fields, marks on each other, a query of two examples, and pairs."""
    ids = api.upload(pictures(8))
    api.put_lens("default", adapt_after=None)
    for n in ids:
        api.post("/images/tag", ids=[n], add=[f"tag {n}", "all"])
        others = [(n + step - 1) % 8 + 1 for step in (1, 2, 3, 4)]
        api.post(
            "/feedback", image_id=n, key=f"s{n}", relevant=others[:2], irrelevant=others[2:3], shown=others
        )
        api.call("PATCH", f"/images/{n}", json={"metadata": {f"key {n}": n, "shared": [n]}})
    api.call("PATCH", "/images/2", json={"external_id": "SKU-2", "group": "mug"})
    joint = api.post("/search", examples=[{"image_id": 2}, {"image_id": 5}])["query_id"]
    api.post("/feedback", query_id=joint, relevant=[1, 3], irrelevant=[7])
    api.post(
        "/pairs", pairs=[{"a": a, "b": b, "similarity": 0.5} for a, b in ((1, 2), (2, 3), (2, 6), (1, 6))]
    )
    return ids


def everything(api):
    feedback = api.get("/feedback")["items"]
    queries = [api.get(f"/queries/{entry['query_id']}") for entry in feedback if entry["query_id"]]
    return api.get("/images"), api.get("/tags"), feedback, queries, api.get("/pairs")["items"]


@both
def test_an_image_in_the_trash_is_nowhere_else_and_comes_back_whole_also_by_an_upload(api, stocked):
    before, hits = everything(api), api.search(image_id=1)
    api.post("/trash", ids=[2])
    assert 2 not in api.search(image_id=1) and api.search(image_id=1, filter={"tag": ["tag 2"]}) == []
    assert api.refusal("GET", "/images/2")[0] == api.refusal("DELETE", "/images/2")[0] == 404
    assert all(2 not in (e["image_id"], *e["shown"]) for e in api.get("/feedback")["items"])
    [entry] = api.get("/trash")["items"]
    assert (entry["id"], entry["name"], entry["merged_into"]) == (2, "1.png", None)
    assert api.http.get(f"/{entry['thumbnail']}").headers["content-type"] == "image/jpeg"
    api.post("/trash/restore", ids=[2])
    assert (everything(api), api.search(image_id=1), api.get("/trash")["total"]) == (before, hits, 0)
    assert api.search(image_id=1, filter={"metadata": ["shared=2"]}) == [2]
    api.post("/trash", ids=[2])
    assert api.upload([picture(1)]) == [2] and everything(api) == before
    api.call("DELETE", "/images/2")
    assert api.get("/trash")["total"] == 0


@both
@pytest.mark.slow
def test_any_order_of_deleting_and_restoring_loses_nothing(api, stocked):
    before, chance = everything(api), random.Random(0)
    for _ in range(3):
        doomed = chance.sample(stocked, 6)
        for some in (doomed[:1], doomed[1:4], doomed[4:]):
            api.post("/trash", ids=some)
        chance.shuffle(doomed)
        for some in (doomed[:2], doomed[2:3], doomed[3:]):
            api.post("/trash/restore", ids=some)
        assert everything(api) == before


@both
def test_the_kept_image_takes_over_tags_fields_and_marks_until_that_is_undone(api, stocked):
    before = everything(api)
    kept = api.post("/duplicates/merge", keep=1, remove=[2])
    assert (kept["tags"], kept["external_id"], kept["group"]) == (["all", "tag 1", "tag 2"], "SKU-2", "mug")
    assert kept["metadata"] == {"key 1": 1, "key 2": 2, "shared": [1]}
    feedback = {entry["key"]: entry for entry in api.get("/feedback")["items"]}
    assert (feedback["s2"]["image_id"], feedback["s2"]["relevant"]) == (1, [3, 4])
    assert (feedback["s1"]["relevant"], feedback["s8"]["relevant"]) == ([3], [1])
    assert feedback["s7"]["relevant"] == [8, 1] and feedback["s7"]["irrelevant"] == []  # Its own mark holds.
    assert feedback[None]["relevant"] == [3]  # It is now an example of that query.
    assert {(p["a"], p["b"]) for p in api.get("/pairs")["items"]} == {(1, 3), (1, 6)}
    assert [(e["id"], e["merged_into"]) for e in api.get("/trash")["items"]] == [(2, 1)]
    api.post("/trash/restore", ids=[2])
    assert everything(api) == before
    kept = api.post("/duplicates/merge", keep=1, remove=[2])
    api.call("DELETE", "/trash")
    assert api.get("/images/1") == kept and api.get("/feedback")["total"] == 9


@both
@pytest.mark.slow
def test_restoring_the_copies_undoes_a_merge(api, stocked):
    before, chance = everything(api), random.Random(1)
    for trashes_the_keeper in (False, True) * 2:
        keep, *remove = chance.sample(stocked, 4)
        api.post("/duplicates/merge", keep=keep, remove=remove)
        if trashes_the_keeper:
            api.post("/trash", ids=[keep])
        api.post("/trash/restore", ids=remove + [keep] * trashes_the_keeper)
        assert everything(api) == before


def test_undoing_a_merge_spares_what_was_changed_since(api):
    api.upload(pictures(2))
    api.call("PATCH", "/images/2", json={"group": "mug"})
    api.post("/duplicates/merge", keep=1, remove=[2])
    api.call("PATCH", "/images/1", json={"group": "cup"})
    api.post("/trash/restore", ids=[2])
    assert [api.get(f"/images/{n}")["group"] for n in (1, 2)] == ["cup", "mug"]


def test_a_refused_merge_or_deletion_changes_nothing(api):
    api.upload(pictures(4))
    api.post("/images/tag", ids=[4], add=["hat"])
    api.post("/feedback", image_id=4, relevant=[2])
    api.call("PATCH", "/images/2", json={"external_id": "SKU-2"})
    api.call("PATCH", "/images/3", json={"external_id": "SKU-3"})
    before = everything(api)
    for status, keep, remove in ((404, 99, [1]), (404, 1, [4, 99]), (422, 1, [1, 4]), (409, 1, [2, 3])):
        assert api.refusal("POST", "/duplicates/merge", json={"keep": keep, "remove": remove})[0] == status
    assert api.refusal("POST", "/trash", json={"ids": [1, 99]})[0] == 404
    assert everything(api) == before


@both
def test_a_conflict_is_told_by_name_and_blocks_no_other_image(api):
    api.upload(pictures(8))
    api.post("/images/tag", ids=[6], add=["tag 6"])
    api.call("PATCH", "/images/2", json={"external_id": "SKU-2"})
    api.post("/duplicates/merge", keep=5, remove=[6])
    api.post("/trash", ids=[2, 4])
    api.upload({"again.png": picture(5)})
    api.call("PATCH", "/images/1", json={"external_id": "SKU-2"})
    taken = "Image 2, “1.png”, stays in the trash, because image 1, “0.png”, has its external id 'SKU-2'."
    twin = "Image 6, “5.png”, stays in the trash, because image 9, “again.png”, has the same bytes."
    assert api.refusal("POST", "/trash/restore", json={"ids": [2, 4]}) == (409, f"Restored 1 image. {taken}")
    api.post("/trash", ids=[3, 7])
    assert api.refusal("POST", "/trash/restore-all") == (409, f"Restored 2 images. {taken} {twin}")
    assert [entry["id"] for entry in api.get("/trash")["items"]] == [2, 6]
    assert "tag 6" in api.get("/images/5")["tags"]
    api.post("/images/delete", ids=[1, 9])
    assert api.post("/trash/restore-all") == {"restored": 2, "images": 2}


@both
def test_many_images_change_in_short_transactions_with_a_pause_between(api, library, monkeypatch):
    ids, counts = api.upload(pictures(9)), []

    def note_what_others_see(_seconds):
        with library.stores.database.writing() as tx:
            counts.append(trash.page(tx, 1, None)[1])

    monkeypatch.setattr(turns, "STEP", 3)
    monkeypatch.setattr(turns, "sleep", note_what_others_see)
    for change, seen in (
        (lambda: api.post("/trash", ids=ids), [3, 6]),
        (lambda: api.post("/trash/restore", ids=ids), [6, 3]),
        (lambda: api.post("/duplicates/merge", keep=1, remove=ids[1:]), [3, 6]),
        (lambda: api.call("DELETE", "/trash"), [5, 2, 0, 0]),  # the rows, and then the files
    ):
        counts.clear()
        change()
        assert counts == seen


@both
def test_withdrawn_feedback_does_not_return_with_an_image(api, stocked):
    api.post("/trash", ids=[2])
    api.post("/feedback", image_id=1, key="s1")
    api.post("/feedback", image_id=5, key="s8", relevant=[6])
    api.post("/feedback", image_id=6, key="s2", relevant=[7])
    api.post("/trash/restore", ids=[2])
    feedback = api.get("/feedback")["items"]
    assert [e["relevant"] for e in feedback if e["key"] in ("s1", "s8")] == [[6]]
    assert [e["relevant"] for e in feedback if e["image_id"] == 2] == [[3, 4]]
    api.post("/trash", ids=[2, 3])
    api.post("/lenses/default/reset")
    api.post("/trash/restore", ids=[2, 3])
    assert api.get("/feedback")["total"] == api.get("/pairs")["total"] == 0


def test_an_imported_file_stays_out_until_it_is_restored_also_if_it_moved(api, library, tmp_path):
    folder = write_pictures(tmp_path / "photos", {"a.png": 1, "b.png": 2})
    library.folders.run(folder)
    api.post("/trash", ids=[1, 2])
    (folder / "b.png").rename(folder / "c.png")
    assert library.folders.run(folder).deleted_earlier == 2
    library.stores.thumbnails.delete(content_hash(picture(1)))
    assert api.request("GET", "/trash/1/thumbnail").status_code == 200
    api.post("/trash/restore", ids=[1, 2])
    assert api.request("GET", "/images/1/file").content == picture(1)
    library.folders.run(folder)
    assert [(i["id"], i["name"], i["missing"]) for i in api.get("/images")["items"]] == [
        (2, "c.png", False),
        (1, "a.png", False),
    ]


@both
def test_bytes_stay_until_the_image_expires(api, library, monkeypatch):
    api.upload(pictures(4))
    api.post("/trash", ids=[1, 2, 3])
    first = api.get("/trash", limit=2)
    assert [e["id"] for e in first["items"] + api.get("/trash", cursor=first["next_cursor"])["items"]] == [
        3,
        2,
        1,
    ]
    hashes = [content_hash(content) for content in pictures(3)]
    library.jobs.finish("trash")
    assert sweep(library.stores, 0) == 0 and library.stores.originals.absent(hashes) == set()
    api.post("/trash/delete", ids=[1])
    assert library.stores.originals.absent(hashes) == {hashes[0]}
    monkeypatch.setattr(trash, "LIFETIME", timedelta(0))
    library.jobs.finish("trash")
    assert library.stores.originals.absent(hashes) == set(hashes) and api.get("/trash")["total"] == 0


def test_a_backup_and_a_move_carry_the_trash(api, library, stocked, cluster, tmp_path):
    api.post("/duplicates/merge", keep=1, remove=[2])
    api.post("/trash", ids=[1])
    back_up(library.stores, tmp_path / "saved.tar", lambda *_: None)
    restore(tmp_path / "saved.tar", Settings(tmp_path / "again"))
    settings = settings_in(tmp_path / "again", cluster.new_library())
    move(settings, lambda *_: None)
    for place in (settings, Settings(tmp_path / "again", decoders=1)):
        with open_library(place) as again:
            again.trash.restore([2])
            assert again.files.original(2) == picture(1)
            assert again.judgements.get(2).relevant == [3, 4]


@both
@pytest.mark.slow
def test_a_dismissal_can_be_undone_and_one_in_the_trash_does_not_join_a_later_one(api):
    ids = api.upload([picture(seed, size=(width, width)) for seed in (1, 2) for width in (120, 100)])
    api.post("/duplicates/dismiss", ids=ids[:2])
    api.post("/trash", ids=ids[:2])
    api.post("/duplicates/dismiss", ids=ids[2:])
    api.post("/trash/restore", ids=ids[:2])
    assert api.get("/duplicates")["total"] == 0
    api.post("/duplicates/undismiss", ids=ids[2:])
    assert [[i["id"] for i in group["images"]] for group in api.get("/duplicates")["items"]] == [ids[2:]]


def test_a_merge_does_not_pass_the_limit_of_metadata(api):
    for n in api.upload(pictures(2)):
        api.call("PATCH", f"/images/{n}", json={"metadata": {f"key {n}": "x" * 10_000}})
    assert api.refusal("POST", "/duplicates/merge", json={"keep": 1, "remove": [2]})[0] == 409
    assert [list(api.get(f"/images/{n}")["metadata"]) for n in (1, 2)] == [["key 1"], ["key 2"]]


def test_the_commands_fill_list_restore_and_empty_the_trash(api, command):
    def run(*arguments, **options):
        return command("trash", *arguments, json=False, **options).stdout

    api.upload(pictures(5))
    api.call("PATCH", "/images/1", json={"external_id": "HAT"})
    assert run("add", 1, 2, 3, 4, 4) == "Moved 4 images to the trash.\n"
    assert [entry["id"] for entry in command("trash", "list")] == [4, 3, 2, 1]
    assert run("restore", 4, 4) == "Restored 1 image.\n"
    api.call("PATCH", "/images/5", json={"external_id": "HAT"})
    with pytest.raises(Conflict, match=r"Restored 2 images. Image 1, “0.png”, stays in the trash"):
        run("restore", "--all")
    assert "0.png" in run("empty", input="n") and "0.png" in run("list")
    assert run("empty", "--yes") == "Deleted 1 image.\n"
    assert (command("trash", "list"), api.get("/images")["total"]) == ([], 4)
