"""An export has a file once, and a table says which of its images it means."""

import csv
import io
import json
import zipfile

import pytest

from tests.photos import jpeg, scene
from tests.sources import document, page, pdf, video


def rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


@pytest.mark.slow
@pytest.mark.on_both_stores
def test_a_file_is_exported_once_and_tables_give_times_and_pages(api, parts, imported, command, tmp_path):
    book, photo = imported({"book.pdf": pdf(1, 2), "a.jpg": jpeg(scene(3))})
    [film] = api.upload({"film.html": video(4, 5)})
    ids = [parts(book)[1], photo, *parts(film)]
    archive = zipfile.ZipFile(io.BytesIO(api.request("POST", "/images/zip", json={"ids": ids}).content))
    files = {"book.pdf": pdf(1, 2), "a.jpg": jpeg(scene(3)), "film.html.mp4": video(4, 5)}
    assert [(name, archive.read(name)) for name in archive.namelist()] == list(files.items())
    table = rows(api.request("POST", "/images/csv", json={"ids": ids}).content)
    assert [(row["page"], row["end"]) for row in table] == [("2", ""), ("", ""), ("", "1.0"), ("", "2.0")]
    sheet = api.request("POST", "/images/html", json={"ids": ids}).text
    assert "book.pdf, page 2" in sheet and "film.html at 0:01" in sheet

    assert command("export", "copy", tmp_path / "out")["written"] == 3
    assert command("export", "copy", tmp_path / "out", "--ids", ids[0])["already_there"] == 1
    assert command("export", "link", tmp_path / "links", "--kind", "document")["linked"] == 1
    for image_id, tag in zip(ids[2:], ("early", "late"), strict=True):
        api.post("/images/tag", ids=[image_id], add=[tag])
    assert command("export", "xmp", tmp_path / "out")["written"] == 1
    assert {path.name for path in (tmp_path / "out").iterdir()} == {*files, "film.html.mp4.xmp"}
    assert (tmp_path / "out/film.html.mp4.xmp").read_text().count("<rdf:li>") == 2


@pytest.mark.slow
def test_commands_show_times_and_pages_and_what_a_deletion_takes(imported, parts, command, folder, tmp_path):
    book, *_ = imported({"book.pdf": pdf(1, 2), "film.mp4": video(3, 4), "a.jpg": jpeg(scene(4))})
    shown = command("search", folder / "a.jpg", "--kind", "video,document", "--one-per-source", json=False)
    assert "film.mp4 at 0:01" in shown.stdout and shown.stdout.count(str(folder)) == 2
    assert command("search", folder / "a.jpg", "--kind", "film", json=False).exit_code == 2
    pairs = rows(command("neighbours", "--kind", "document", json=False).stdout_bytes)
    assert [(row["page"], row["neighbour_page"]) for row in pairs] == [("1", "2"), ("2", "1")]
    command("vectors", tmp_path / "v.npy", "--kind", "video")
    assert [row["end"] for row in rows((tmp_path / "v.rows.csv").read_bytes())] == ["1.0", "2.0"]
    assert command("tag", "--add", "read", "--ids", book, "--with-sources")["changed"] == 2
    assert "1 video and 1 document" in command("status", json=False).stdout
    said = command("trash", "add", parts(book)[1], json=False).stdout
    assert said == "All of book.pdf went, with its 2 images.\nMoved 2 images to the trash.\n"
    assert "book.pdf (whole, 2 images)" in command("trash", "list", json=False).stdout
    assert command("trash", "restore", book, json=False).stdout == "Restored 2 images.\n"


@pytest.mark.slow
@pytest.mark.on_both_stores
@pytest.mark.parametrize("form", ["json", "csv"])
def test_marks_on_shots_and_pages_find_their_images_again(api, parts, form):
    files = {"book.pdf": document([page(1, 2), page(3)]), "film.mp4": video(4, 5)}
    book, film = api.upload(files)

    def places():
        [marks] = api.get("/feedback")["items"]
        named = [marks["image_id"], *marks["relevant"], *marks["irrelevant"]]
        return [api.get(f"/images/{i}")["source"] | {"id": 0} for i in named]

    api.post("/feedback", image_id=parts(film)[1], relevant=[parts(book)[2]], irrelevant=[parts(book)[3]])
    before = places()
    exported = api.request("GET", "/lenses/default/export", params={"format": form}).content
    assert b"book.pdf#page=1&box=" in exported and b"film.mp4#t=1." in exported
    api.post("/images/delete", ids=[book, film])
    film, book = api.upload(dict(reversed(files.items())))
    api.call("POST", "/lenses/default/import", files={"file": exported})
    assert places() == before
    # In another version, those places may show anything.
    api.post("/images/delete", ids=[book, film])
    api.upload({name: files[name] + b"\0\0\0\x08free" for name in files})
    answer = api.call("POST", "/lenses/default/import", files={"file": exported})
    assert "another version" in json.dumps(answer) and not api.get("/feedback")["items"]


@pytest.mark.slow
def test_a_path_alone_names_no_page_but_a_catalogues_row_describes_the_whole_file(api, parts):
    book, film, leaf = api.upload({"book.pdf": pdf(1, 2), "film.mp4": video(3, 4), "leaf.pdf": pdf(5)})
    named = ["book.pdf", "book.pdf#page=3", "film.mp4#t=9", "book.pdf#t=1", "book.pdf#page=2", "film.mp4#t=1"]
    table = "\n".join(["path,relevant", *(f"{path},yes" for path in [*named, "leaf.pdf"]), ""])
    at = f"/collections/{api.post('/collections', name='c')['id']}"
    answer = api.call("POST", f"{at}/import", files={"file": table})
    assert (answer["imported"], answer["skipped"]) == (3, 4) and "such as #t=" in json.dumps(answer)
    assert sorted(api.get(f"{at}/marks")["relevant"]) == [parts(book)[1], parts(film)[1], leaf]

    api.call("POST", "/catalogue", files={"file": "file,external_id,season\nbook.pdf,B,spring\n"})
    described = api.get("/images", metadata="season=spring", order="asc")["items"]
    assert [(i["id"], i["external_id"]) for i in described] == [(book, "B"), (parts(book)[1], None)]
