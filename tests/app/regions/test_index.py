"""The index of regions follows the library, whatever happens to its images."""

import pytest

from likewise.app.common.settings import Settings
from likewise.app.jobs.task import Postponed, Run
from likewise.app.maintenance.backup import back_up, restore
from likewise.app.maintenance.move import move
from likewise.app.regions import held, index, things
from likewise.features.descriptors.neural.checkpoints import ModelMissing
from likewise.features.regions import segmentation
from tests.cluster import settings_in
from tests.metadata import xmp
from tests.photos import jpeg
from tests.scenes import CATS, box, is_at, opened, packshot, place, scene_with

pytestmark = pytest.mark.slow


def turn(api, enabled):
    return api.call("PUT", "/regions", json={"enabled": enabled})


def progress(api):
    state = api.get("/regions")
    return state["status"], state["done"], state["total"]


def replace_file(api, image_id, content):
    api.call("PUT", f"/images/{image_id}/file", files={"file": ("new.jpg", content)})


def test_off_it_says_how_to_turn_it_on_and_on_again_it_finds_the_same(cat, api, library, look):
    before, plain = look()["items"], api.search_by(packshot("cat"))["query_id"]
    assert turn(api, False) == {"enabled": False, "status": "off", "done": 0, "total": 12, "error": None}
    for method, path, options in [
        ("POST", "/search", {"json": {"image_id": 1, "inside": True}}),
        ("POST", "/search", {"json": {"query_id": cat}}),
        ("POST", "/search/upload", {"files": {"file": packshot("cat")}, "data": {"inside": True}}),
        ("POST", "/collections", {"json": {"name": "Cats", "inside": True}}),
        ("GET", "/images/1/regions", {}),
        ("GET", f"/queries/{plain}/regions", {}),
    ]:
        status, detail = api.refusal(method, path, **options)
        assert status == 409 and "likewise regions on" in detail and "PUT /regions" in detail, path
    assert turn(api, True)["status"] == "building"
    assert (look()["items"], look()["waiting"]) == ([], 12)
    assert api.get("/images/1/regions")["items"]
    library.jobs.finish("regions")
    assert progress(api) == ("ready", 12, 12) and look()["items"] == before


def test_an_empty_library_and_one_of_one_picture(api, library):
    assert turn(api, True)["status"] == "ready"
    assert api.search_by(packshot("cat"), inside=True)["items"] == []
    api.upload([scene_with("cat", 1)])
    library.jobs.finish("build", "regions")
    assert [hit["id"] for hit in api.search_by(packshot("cat"), inside=True)["items"]] == [1]
    assert api.search(image_id=1, inside=True) == []


def test_it_obeys_the_pause_and_resumes_where_it_stopped(scenes, api, library, look, passes, monkeypatch):
    monkeypatch.setattr(index, "_BATCH", 5)
    turn(api, False), turn(api, True), library.jobs.set_paused(True), passes.clear()
    assert library.jobs.run_next("regions") and not passes
    [task] = api.get("/library")["tasks"]
    assert (task["kind"], task["stage"], task["done"], task["total"]) == ("regions", "paused", 0, 12)

    def give_way():
        if passes:
            raise Postponed

    with pytest.raises(Postponed):
        library.regions.build(Run(lambda _: None, give_way))
    assert progress(api) == ("building", 5, 12) and len(passes) == 5
    assert (sorted((found := look())["hits"]), found["waiting"]) == ([8, 9, 10, 11, 12], 7)
    passes.clear(), library.regions.build(Run(lambda _: None, lambda: None))
    assert progress(api) == ("ready", 12, 12) and len(passes) == 7


@pytest.mark.on_both_stores
def test_it_follows_images_that_come_change_and_go(cat, api, library, look):
    def cats(count):
        library.jobs.finish("regions")
        found = look(query_id=cat, k=count)
        assert found["waiting"] == 0
        return sorted(found["hits"])

    api.upload([scene_with("cat", 13)])
    assert look(query_id=cat)["waiting"] == 1 and cats(5) == [2, 3, 4, 5, 13]
    replace_file(api, 2, scene_with("cup", 14)), replace_file(api, 6, scene_with("cat", 15))
    assert cats(5) == [3, 4, 5, 6, 13]
    api.post("/trash", ids=[3]), api.post("/duplicates/merge", keep=4, remove=[5])
    api.call("DELETE", "/images/13")
    assert cats(2) == [4, 6] and len(cats(20)) == 9
    api.post("/trash/restore", ids=[3, 5])
    assert cats(4) == [3, 4, 5, 6] and progress(api) == ("ready", 12, 12)


def test_boxes_are_of_the_picture_as_a_sidecar_turns_it(cat, api, library, look):
    lying = jpeg(opened(scene_with("cat", 13)).rotate(90, expand=True))
    api.upload({"lying.jpg": lying, "lying.xmp": xmp(tiff_Orientation=6)})
    library.jobs.finish("regions")
    assert is_at(look(query_id=cat)["hits"][13]["box"], place(13))
    assert sorted(look(13, k=5)["hits"]) == CATS


def test_a_lost_or_damaged_thumbnail_hides_no_image(cat, api, library, look):
    lost, damaged = (library.files.thumbnail(image_id)[0].sha256 for image_id in (2, 3))
    library.stores.thumbnails.delete(lost, damaged), library.stores.thumbnails.put(damaged, b"no picture")
    turn(api, False), turn(api, True)
    assert api.get("/images/3/regions")["items"]
    library.jobs.finish("regions")
    assert sorted(look(query_id=cat, k=4)["hits"]) == CATS[1:]


@pytest.mark.on_both_stores
def test_an_unreadable_image_holds_nothing_up_and_a_check_tries_it_again(cat, api, library, look):
    sha256, stores = library.files.thumbnail(2)[0].sha256, library.stores
    stores.thumbnails.delete(sha256), stores.originals.delete(sha256)
    turn(api, False), turn(api, True), library.jobs.finish("regions")
    assert progress(api) == ("ready", 12, 12) and 2 not in look(query_id=cat)["hits"]
    # Its row has no regions, and must not be taken for the row that this removes.
    replace_file(api, 3, scene_with("cup", 14)), library.jobs.finish("regions")
    assert list(look(query_id=cat)["hits"]).count(3) == 1 and sorted(look(k=2)["hits"]) == [4, 5]
    stores.originals.put(sha256, scene_with("cat", 2))
    assert library.check.run().faults == []
    library.jobs.finish("regions")
    assert sorted(look(query_id=cat, k=3)["hits"]) == [2, 4, 5]


def test_a_search_sees_what_another_process_has_done(cat, api, library_settings, opening, look):
    before = look(query_id=cat)["items"]
    with opening(library_settings) as other:
        other.regions.set_enabled(False)
        assert api.refusal("POST", "/search", json={"query_id": cat})[0] == 409
        other.regions.set_enabled(True), other.regions.complete()
    assert look(query_id=cat)["items"] == before


def test_a_model_that_cannot_load_is_told_and_tried_again(scenes, api, library, command, monkeypatch):
    def refuse(*_):
        raise ModelMissing("the model cannot be downloaded")

    turn(api, False), turn(api, True)
    with monkeypatch.context() as patch:
        patch.setattr(segmentation, "tokens_of", refuse), patch.setattr(things, "thing_in", refuse)
        library.jobs.finish("regions")
        assert "cannot be downloaded" in api.get("/regions")["error"]
        asked = {"image_id": 1, "crop": box(place(1)), "inside": True}
        status, detail = api.refusal("POST", "/search", json=asked)
        assert status != 500 and "cannot be downloaded" in detail
    assert command("regions", "on") == command("regions") == api.get("/regions")
    assert progress(api) == ("ready", 12, 12) and api.get("/regions")["error"] is None
    assert command("regions", "off", json=False).stdout == "The index of regions is off.\n"


def test_regions_and_things_of_another_fingerprint_are_computed_again(cat, api, library, look, monkeypatch):
    for module in (held, index, things):
        monkeypatch.setattr(module, "FINGERPRINT", "regions-of-a-later-release")
    library.regions.__init__(library.files, library.jobs)  # as after the restart that an upgrade takes
    assert progress(api) == ("building", 0, 12) and look(query_id=cat)["items"] == []
    library.jobs.finish("regions")
    assert sorted(look(query_id=cat, k=4)["hits"]) == CATS[1:]


@pytest.mark.parametrize("way", ["backup", "move"])
def test_it_goes_wherever_the_library_goes(
    way, cat, api, library, library_settings, look, mark, opening, server, tmp_path, request
):
    marks = mark(cat, relevant=[6], irrelevant=[2], boxes={6: box(place(6))})
    before = look(query_id=cat)["items"]
    if way == "backup":
        back_up(library.stores, tmp_path / "backup.tar", lambda *_: None)
        restore(tmp_path / "backup.tar", there := Settings(tmp_path / "restored", decoders=1))
    else:
        there = settings_in(library_settings.data_dir, request.getfixturevalue("cluster").new_library())
        move(there, lambda *_: None)
    with opening(there) as server[0].state.library:
        assert progress(api) == ("ready", 12, 12) and look(query_id=cat)["items"] == before
        assert api.get("/marks", query_id=cat) == marks and api.get("/lenses/default")["things"] == 1
        api.upload([scene_with("cat", 13)]), server[0].state.library.jobs.finish("regions")
        assert 13 in look(query_id=cat, k=5)["hits"]


def test_open_pages_can_tell_that_it_was_turned_off(scenes, api):
    before = api.get("/library")["activity"]
    api.call("PUT", "/regions", json={"enabled": False})
    assert api.get("/library")["activity"] != before
