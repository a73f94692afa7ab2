"""The library shows what has become of each file: damaged, half-copied, deleted, offline or back."""

import os

import pytest
from PIL import ImageOps

from tests.look_alikes import encoded
from tests.photos import scene
from tests.pictures import picture, write_pictures


@pytest.fixture
def folder(tmp_path, library, api):
    folder = write_pictures(tmp_path / "photos", {"a.png": 1, "deep/b.png": 2})
    library.folders.run(folder)
    api.post("/images/tag", ids=[1], add=["kept"])
    return folder


def present(api):
    return {i["name"]: (i["id"], *i["tags"]) for i in api.get("/images", missing=False)["items"]}


def passed_over(api):
    paths = [file["path"] for file in api.get("/library/deleted")["items"]]
    assert api.get("/library")["deleted_files"] == len(paths)
    return paths


BOTH = {"a.png": (1, "kept"), "b.png": (2,)}


def test_a_damaged_file_is_missing_until_it_is_mended(api, library, folder):
    for content in (b"", picture(1)[:300], bytes(len(picture(1)))):
        (folder / "a.png").write_bytes(content)
        assert library.folders.run(folder).missing == 1
        assert (api.get("/library")["refused"], present(api)) == (1, {"b.png": (2,)})
        write_pictures(folder, {"a.png": 1})
        library.folders.run(folder)
        assert (api.get("/library")["refused"], present(api)) == (0, BOTH)


TIFF = encoded(scene(0, (96, 72)), "TIFF")
HALVES = {
    "an eighth": TIFF[: len(TIFF) // 8].ljust(len(TIFF), b"\0"),
    "several streams": TIFF[:1000] + bytes(9000) + TIFF[10_000:11_000] + bytes(8000) + TIFF[19_000:],
}


def copy_in_steps(library, path, *contents):
    for step, content in enumerate(contents):
        path.write_bytes(content)
        os.utime(path, (step, step))
        library.folders.run(path.parent)


@pytest.mark.parametrize("half", HALVES)
def test_a_finished_copy_takes_the_place_of_its_beginning(api, library, folder, half):
    copy_in_steps(library, folder / "scan.tif", HALVES[half], TIFF)
    assert (api.get("/library")["images"], library.files.original(3)) == (3, TIFF)


def test_a_finished_copy_of_a_known_picture_leaves_no_half_behind(api, library, folder):
    copy_in_steps(library, folder / "a.tif", TIFF)
    copy_in_steps(library, folder / "copy.tif", HALVES["an eighth"], TIFF)
    assert [api.get("/library")[fact] for fact in ("images", "missing", "repeats")] == [3, 0, 1]
    assert passed_over(api) == []


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_picture_keeps_its_id_though_caught_half_overwritten(api, library, folder, is_edited):
    new = encoded(ImageOps.mirror(scene(0, (96, 72))), "TIFF") if is_edited else TIFF
    copy_in_steps(library, folder / "a.tif", TIFF, new[:2000].ljust(len(new), b"\0"), new)
    assert (api.get("/library")["images"], library.files.original(3)) == (3, new)


def test_another_picture_does_not_finish_a_copy(api, library, folder):
    copy_in_steps(library, folder / "scan.tif", HALVES["an eighth"], encoded(scene(1, (96, 72)), "TIFF"))
    assert present(api)["scan.tif"] == (4,)


@pytest.mark.on_both_stores
@pytest.mark.parametrize("is_emptied", [False, True])
def test_what_was_removed_as_missing_comes_back_with_its_drive(api, library, folder, is_emptied):
    api.post("/trash", ids=[2])
    folder.rename(folder.with_name("away"))
    library.folders.run(folder)
    api.post("/trash", ids=[1])
    assert passed_over(api) == []
    if is_emptied:
        api.call("DELETE", "/trash")
    folder.with_name("away").rename(folder)
    summary = library.folders.run(folder)
    assert (summary.added, summary.deleted_earlier, passed_over(api)) == (1, 1, ["photos/deep/b.png"])
    assert present(api) == {"a.png": (3,) if is_emptied else (1, "kept")}


def test_a_missing_copy_that_was_merged_stays_out(api, library, folder):
    (folder / "a.png").unlink()
    library.folders.run(folder)
    api.post("/duplicates/merge", keep=2, remove=[1])
    write_pictures(folder, {"a.png": 1})
    assert (library.folders.run(folder).added, passed_over(api)) == (0, ["photos/a.png"])


CHANGES = {
    "removed": (lambda path: path.unlink(), None),
    "emptied": (lambda path: path.write_bytes(b""), None),
    "touched": (lambda path: os.utime(path, (5, 5)), "a.png"),
    "moved": (lambda path: path.rename(path.with_name("moved.png")), "moved.png"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_restored_image_shows_what_became_of_its_file(api, library, folder, change):
    act, name = CHANGES[change]
    api.post("/trash", ids=[1])
    act(folder / "a.png")
    if change != "touched":
        library.folders.run(folder)
    api.post("/trash/restore", ids=[1])
    assert present(api) == {"b.png": (2,)} | ({name: (1, "kept")} if name else {})
    assert passed_over(api) == []


def test_an_image_that_went_as_missing_is_restored_whole_if_its_file_is_back(api, library, folder):
    (folder / "a.png").rename(folder.with_name("away.png"))
    library.folders.run(folder)
    api.post("/trash", ids=[1])
    folder.with_name("away.png").rename(folder / "a.png")
    api.post("/trash/restore", ids=[1])
    assert present(api) == BOTH


@pytest.mark.on_both_stores
def test_deleted_files_are_counted_and_admitted(api, library, folder):
    write_pictures(folder, {"gone.png": 3, "deep/twin.png": 2})
    library.folders.run(folder)
    api.post("/trash", ids=[1, 3])
    api.call("DELETE", "/images/2")
    assert passed_over(api) == [f"photos/{name}.png" for name in ("a", "deep/b", "deep/twin", "gone")]
    cursor = api.get("/library/deleted", limit=3)["next_cursor"]
    assert api.get("/library/deleted", cursor=cursor)["items"] == [{"path": "photos/gone.png"}]
    write_pictures(folder, {"unknown.png": 4})
    for path in ("photos/unknown.png", str(folder / "a.png"), "\0"):
        assert api.refusal("POST", "/library/deleted/admit", json={"paths": [path]})[0] == 404
    assert api.post("/library/deleted/admit", paths=[]) == {"added": 0, "failed": []}
    assert api.post("/library/deleted/admit", paths=["photos/deep/b.png"]) == {"added": 1, "failed": []}
    assert passed_over(api) == ["photos/a.png", "photos/gone.png"]
    (folder / "gone.png").unlink()
    assert api.post("/library/deleted/admit") == {"added": 1, "failed": ["photos/gone.png"]}
    assert (present(api), passed_over(api)) == ({"a.png": (1, "kept"), "b.png": (4,)}, [])


def test_the_command_line_imports_and_lists_and_admits_deleted_files(api, folder, command):
    def run(*arguments):
        return command(*arguments, json=False).output

    api.post("/trash", ids=[1, 2])
    assert command("deleted", "list") == ["photos/a.png", "photos/deep/b.png"]
    assert run("deleted", "admit", "photos/a.png") == "Added 1 image.\n"
    write_pictures(folder, {"again.png": 1})
    told = run("import", str(folder))
    assert "1 file repeats another" in told and "1 skipped as deleted" in told
    assert run("deleted", "list") == "photos/deep/b.png\n"
    assert run("deleted", "admit") == "Added 1 image.\n"
    assert present(api) == BOTH
    (folder / "cut.png").write_bytes(picture(3)[:100])
    refusal = {"path": str(folder / "cut.png"), "reason": "Truncated or damaged PNG file."}
    assert command("import", folder).items() >= {"unchanged": 3, "refused": [refusal]}.items()
