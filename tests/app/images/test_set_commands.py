"""`likewise export` and `likewise tag`."""

import csv
import errno
import io
import json
import shutil
import zipfile
from xml.etree import ElementTree

import pytest

from likewise.app.common.errors import Conflict, InvalidRequest
from likewise.app.images.schemas import ExportedSet
from likewise.app.images.sets.on_disk import save
from likewise.storage.errors import StorageError
from tests.pictures import picture, pictures, write_pictures


@pytest.fixture
def command(command):
    def run(*arguments, given=None, status=0):
        result = command(*arguments, json=False, input=given)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def photos(api, library, tmp_path):
    """An imported folder with the images 1 and 2, only in subfolders. Image 3 is an upload."""
    folder = tmp_path / "photos"
    for name, seed in (("x/deep/a.png", 0), ("y/b.png", 1)):
        library.folders.run(write_pictures(folder, {name: seed}))
    api.upload({"up.png": picture(2)})
    return folder


def files_in(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def keywords_in(sidecar):
    items = ElementTree.parse(sidecar).findall(".//{http://purl.org/dc/elements/1.1/}subject/{*}Bag/{*}li")
    return {item.text for item in items}


def test_copies_replace_nothing_and_a_repeat_adds_what_is_new(api, command, photos, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    (out / "a.png").write_bytes(b"mine")
    (out / "b.png").symlink_to(photos / "not-there-yet.png")
    before = files_in(photos)
    assert command("export", "copy", out, "--ids", "1,2").stdout == "Exported 2 images.\n"
    assert command("export", "copy", out).stdout == "Exported 1 image; 2 already there.\n"
    copies = {"a (1).png": picture(0), "b (2).png": picture(1), "up.png": picture(2)}
    assert files_in(out) == copies | {"a.png": b"mine", "b.png": False}
    assert files_in(photos) == before

    api.post("/images/tag", ids=[1], add=["<b> & ]]> é", "dog\uffff"])
    assert command("export", "xmp", out).stdout == "Exported 1 sidecar; 2 without tags.\n"
    assert "1 already there" in command("export", "xmp", out).stdout
    api.post("/images/tag", ids=[1], add=["later"])
    assert "Another a (1).png.xmp is there" in command("export", "xmp", out, status=1).stderr
    assert keywords_in(out / "a (1).png.xmp") == {"<b> & ]]> é", "dog\ufffd"}


def test_links_lead_to_imported_files_and_never_into_the_store(api, command, photos, tmp_path):
    out, before = tmp_path / "new" / "out", files_in(photos)
    assert command("export", "link", out).stdout == "Linked 2 images; 1 uploaded and so copied.\n"
    assert (out / "a.png").readlink() == photos / "x/deep/a.png"
    assert not (out / "up.png").is_symlink() and (out / "up.png").read_bytes() == picture(2)
    api.post("/images/tag", ids=[1, 2], add=["dog"])
    (out / "b.png.xmp").symlink_to(photos / "y/b.png.xmp")
    command("export", "xmp", out, status=1)
    assert keywords_in(out / "a.png.xmp") == {"dog"}
    assert files_in(photos) == before


@pytest.mark.on_both_stores
def test_nothing_is_written_into_an_imported_folder(library, command, photos, tmp_path):
    (tmp_path / "door").symlink_to(photos / "y")
    before = files_in(photos)
    for place in ("photos/new", "photos/x/new/newer", "door/new", "door/../new", "absent/../photos/new"):
        for kind in ("copy", "link", "xmp", "zip", "csv"):
            with pytest.raises(InvalidRequest, match="lies in the imported folder"):
                save(library.export(ExportedSet(ids=[1])), kind, tmp_path / place)
    with pytest.raises(InvalidRequest, match="lies in the imported folder"):
        command("export", "copy", photos)
    assert files_in(photos) == before
    command("export", "copy", tmp_path / "photos-2")

    photos.rename(tmp_path / "offline")
    with pytest.raises(InvalidRequest, match="lies in the imported folder"):
        command("export", "copy", photos / "new")


def test_a_zip_and_a_table_are_new_files_and_tell_what_is_missing(command, photos, tmp_path):
    (photos / "y/b.png").unlink()
    result = command("export", "zip", tmp_path / "all.zip", status=1)
    assert result.stdout == "Exported 2 images; 1 left out.\n" and "Left out photos/y/b.png" in result.stderr
    with pytest.raises(Conflict, match="is not overwritten"):
        command("export", "csv", tmp_path / "all.zip")
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        assert archive.namelist() == ["a.png", "up.png", "MISSING.csv"]
    summary = json.loads(command("export", "copy", tmp_path / "out", "--json", status=1).stdout)
    assert (summary["written"], [one["id"] for one in summary["left_out"]]) == (2, [2])

    command("export", "csv", tmp_path / "some.csv", "--ids", "3 1")
    printed = command("export", "csv", "--ids", "3,1").stdout_bytes
    assert printed == (tmp_path / "some.csv").read_bytes()
    rows = csv.DictReader(io.StringIO(printed.decode("utf-8-sig")))
    assert [row["file"] for row in rows] == ["", str(photos / "x/deep/a.png")]


def test_a_full_disk_leaves_no_half_copy(command, photos, tmp_path, monkeypatch):
    def fill_up(_, copy):
        copy.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(shutil, "copyfileobj", fill_up)
    with pytest.raises(StorageError, match="No space left"):
        command("export", "copy", tmp_path / "out")
    assert files_in(tmp_path / "out") == {}


def test_results_and_filters_are_tagged_and_no_results_are_not_everything(api, command, photos):
    found = command("search", photos / "y/b.png", "--min-closeness", 0.99, "--json").stdout
    assert command("tag", "--add", " two words ", "--ids", "-", given=found).stdout.endswith("1 image.\n")
    for nothing in ("[]", ""):
        command("tag", "--add", "never", "--ids", "-", given=nothing)
    command("tag", "--where", '{"tag": "two words"}', "--add", "a", "--add", "b", "--remove", "two words")
    assert {image["id"]: image["tags"] for image in api.get("/images")["items"]} == {
        1: [],
        2: ["a", "b"],
        3: [],
    }


def test_a_wrong_command_line_gets_a_sentence(command):
    for arguments, words in [
        (["tag", "--add", "a"], "Name the images"),
        (["tag", "--ids", "1"], "Give a tag"),
        (["tag", "--add", "a", "--where", ""], "--where is empty"),
        (["tag", "--add", "a\tb", "--ids", "1"], "`--add` has a character"),
        (["export", "copy"], "Name the folder"),
        (["export", "csv", "--ids", "1,two"], "--ids takes ids"),
        (["export", "csv", "--ids", "9" * 20], "--ids takes ids"),
        (["export", "csv", "--ids", '[{"id": "1"}]'], "--ids takes ids"),
        (["export", "csv", "--ids", "1", "--collection", "1"], "either --ids"),
        (["search", "--text", "a", "--min-closeness", "nan"], "from 0 to 1"),
    ]:
        assert words in command(*arguments, status=2).stderr


def test_files_links_and_vectors_of_a_folder_are_those_in_that_folder(library, command, photos, tmp_path):
    library.folders.run(write_pictures(photos, {"z/copy.png": 0}))
    in_z = "--where", '{"folder": "photos/z"}'
    [row] = csv.DictReader(io.StringIO(command("export", "csv", *in_z).stdout))
    assert (row["path"], row["file"]) == ("photos/z/copy.png", str(photos / "z/copy.png"))
    command("export", "link", tmp_path / "out", *in_z)
    assert (tmp_path / "out/copy.png").readlink() == photos / "z/copy.png"
    command("vectors", tmp_path / "z.npy", "--raw", "ccv", *in_z)
    assert ",photos/z,copy.png," in (tmp_path / "z.rows.csv").read_text()


def test_a_collection_is_named_by_its_name_or_its_id(api, command):
    [member] = api.upload(pictures(1))
    made = api.post("/collections", name="Horses", relevant=[member])
    for name in ("Horses", made["id"]):
        assert command("export", "csv", "--collection", name).stdout.splitlines()[1].startswith(f"{member},")
