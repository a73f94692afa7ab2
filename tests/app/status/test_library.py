import os
from pathlib import Path

import pytest

from likewise.app.common.settings import Settings
from likewise.app.library import open_library
from likewise.app.maintenance.backup import back_up, restore
from tests.pictures import picture, write_pictures

pytestmark = pytest.mark.on_both_stores

CUT = picture(7)[:100]


@pytest.fixture
def folder(library, tmp_path):
    folder = write_pictures(tmp_path / "photos", {"a.png": 1, "b.png": 2, "deep/c.png": 3})
    library.folders.run(folder)
    return folder


def refused(api):
    items = api.get("/library/refused")["items"]
    assert api.get("/library")["refused"] == len(items)
    return {item["path"]: item["error"] for item in items}


def test_the_revision_changes_with_the_images_and_only_then(api, library, folder):
    changes = [
        lambda: api.upload([picture(4)]),
        lambda: api.post("/images/tag", ids=[1], add=["sea"]),
        lambda: api.call("PATCH", "/images/1", json={"group": "boats"}),
        lambda: (folder / "a.png").rename(folder / "renamed.png"),
        lambda: (folder / "deep").rename(folder / ".away"),
        lambda: (folder / "cut.png").write_bytes(CUT),
        lambda: (folder / ".away").rename(folder / "deep"),
        lambda: api.post("/trash", ids=[2]),
        lambda: api.post("/trash/restore", ids=[2]),
        lambda: api.call("DELETE", "/images/2"),
    ]
    seen = [api.get("/library")["revision"]]
    for number, change in enumerate(changes):
        change()
        library.folders.run(folder)
        revision = api.get("/library")["revision"]
        assert revision not in seen, number
        seen.append(revision)
        library.folders.run(folder)
        api.post("/feedback", image_id=1, relevant=[3])
        assert api.get("/library")["revision"] == revision, number


def test_missing_images_are_counted_flagged_filtered_and_removable(api, library, folder):
    def counts():
        facts = api.get("/library")
        return facts["images"], facts["missing"]

    assert counts() == (3, 0)
    (folder / "a.png").unlink()
    (folder / "b.png").unlink()
    library.folders.run(folder)
    assert counts() == (3, 2)
    listed = api.get("/images", missing=True)["items"]
    assert [(image["id"], image["missing"]) for image in listed] == [(2, True), (1, True)]
    hits = {hit["id"]: hit["missing"] for hit in api.post("/search", image_id=1)["items"]}
    assert hits[2] is True and hits[3] is False
    api.post("/trash", ids=[1])
    api.call("DELETE", "/images/2")
    library.folders.run(folder)
    assert counts() == (1, 0)


def test_refused_files_are_listed_until_mended_removed_or_excluded(api, library, folder, tmp_path):
    other = tmp_path / "photos 2"
    other.mkdir()
    for path in (folder / "a.png", folder / "cut.png", folder / "deep" / "cut.png", other / "cut.png"):
        path.write_bytes(CUT)
    library.folders.run(other)
    summary = library.folders.run(folder)
    errors = refused(api)
    assert list(errors) == ["photos 2/cut.png", "photos/a.png", "photos/cut.png", "photos/deep/cut.png"]
    assert set(errors.values()) == {refusal.reason for refusal in summary.refused}
    first = api.get("/library/refused", limit=3)
    rest = api.get("/library/refused", limit=1, cursor=first["next_cursor"])
    assert [item["path"] for item in first["items"] + rest["items"]] == list(errors)
    assert (first["total"], rest["next_cursor"]) == (4, None)
    write_pictures(folder, {"a.png": 1})
    (folder / "cut.png").unlink()
    library.folders.run(folder, exclude=["deep/"])
    assert list(refused(api)) == ["photos 2/cut.png"]


def test_refusals_outlive_the_process_that_found_them(api, library_settings, folder):
    (folder / os.fsdecode(b"caf\xe9.png")).write_bytes(CUT)
    assert refused(api) == {}
    with open_library(library_settings) as importer:
        importer.folders.run(folder)
    assert list(refused(api)) == ["photos/caf\ufffd.png"]


def test_a_folder_that_cannot_be_listed_is_refused_and_one_that_is_gone_is_not(
    api, library, folder, monkeypatch
):
    scandir = os.scandir

    def denying(path):
        if Path(path).name == "deep":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", denying)
        library.folders.run(folder)
    assert refused(api) == {"photos/deep": "Permission denied."}
    folder.rename(folder.with_name("away"))
    library.folders.run(folder)
    assert refused(api) == {}


@pytest.mark.slow
def test_a_backup_carries_refusals_and_the_folders_of_copies(tmp_path):
    folder = write_pictures(tmp_path / "photos", {"a.png": 1, "copies/a.png": 1})
    (folder / "cut.png").write_bytes(CUT)
    with open_library(Settings(tmp_path / "old", decoders=1)) as old:
        old.folders.run(folder)
        back_up(old.stores, tmp_path / "backup.tar", lambda done, total: None)
    restore(tmp_path / "backup.tar", settings := Settings(tmp_path / "new", decoders=1))
    with open_library(settings) as new:
        assert new.status.read().refused == 1
        assert [label.name for label in new.images.folders().items] == ["photos", "photos/copies"]


def test_a_watched_folder_is_named_without_its_place_on_the_server(api, library, folder):
    assert api.get("/library")["watching"] == []
    library.watch.follow(folder)
    assert api.get("/library")["watching"] == ["photos"]
