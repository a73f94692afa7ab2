"""A file stays one thing when it is edited or copied, in a folder as by an upload."""

import sys
from dataclasses import replace

import pytest
from PIL import Image

from likewise.app.ingest.sources.reading import Reading
from tests.metadata import xmp
from tests.photos import jpeg, scene
from tests.sources import document, pdf, tiff, video


@pytest.fixture(params=["folder", "upload"])
def version(request, api, imported):
    """Makes the pages of these seeds the next version of one file. Gives its images in their order."""

    def put(*seeds):
        if request.param == "folder":
            imported({"book.pdf": pdf(*seeds)})
        elif earlier := api.get("/images")["items"]:
            api.call("PUT", f"/images/{earlier[0]['id']}/file", files={"file": pdf(*seeds)})
        else:
            api.upload({"book.pdf": pdf(*seeds)})
        return sorted(api.get("/images")["items"], key=lambda image: image["source"]["page"])

    return put


def test_a_new_first_page_gets_what_was_said_of_the_file_and_none_goes_missing(api, version):
    one, two = (image["id"] for image in version(1, 2))
    for page, name in ((one, "B"), (two, None)):
        fields = {"external_id": name, "group": "G", "metadata": {"year": 2020}}
        api.call("PATCH", f"/images/{page}", json=fields)
    now = version(3, 1, 2)
    assert [image["id"] for image in now[1:]] == [one, two]
    assert [(i["external_id"], i["missing"]) for i in now] == [(None, False), ("B", False), (None, False)]
    assert api.get("/images", group="G", metadata="year=2020")["total"] == 3
    assert [image["external_id"] for image in version(3, 2)] == ["B", None]


def test_one_pages_fields_and_tags_go_to_no_other_page(api, version):
    one, two, _ = (image["id"] for image in version(1, 2, 3))
    api.call("PATCH", f"/images/{one}", json={"external_id": "A", "group": "G"})
    api.post("/images/tag", ids=[one], add=["cover"])
    assert [(i["external_id"], i["group"]) for i in version(4, 1, 2)] == [
        (None, None),
        ("A", "G"),
        (None, None),
    ]
    version(1, 2)
    now = version(5, 2)
    assert [(i["external_id"], i["group"], i["tags"]) for i in now] == [(None, None, [])] * 2
    assert now[0]["id"] != one and now[1]["id"] == two


def test_a_page_added_to_a_folders_leaflet_does_not_become_public(api, imported):
    [leaf] = imported({"book.pdf": pdf(1)})
    api.call("PATCH", f"/images/{leaf}", json={"group": "G"})
    imported({"book.pdf": pdf(1, 2)})
    assert [image["id"] for image in api.get("/images", group="G")["items"]] == [leaf]


def test_a_put_by_one_pages_external_id_leaves_the_other_pages_alone(api, parts):
    [book] = api.upload({"book.pdf": pdf(1, 2, 3)})
    for page, name in zip(parts(book), "ABC", strict=True):
        api.call("PATCH", f"/images/{page}", json={"external_id": name, "metadata": {"title": name}})
    form = {"external_id": "B", "metadata": '{"title": "new"}'}
    status, detail = api.refusal("PUT", "/images", files={"file": pdf(1, 3)}, data=form)
    assert status == 409 and "'B'" in detail
    api.call("PUT", "/images", files={"file": pdf(1, 2, 3, 4)}, data=form)
    now = api.get("/images", source=book, sort="source")["items"]
    assert [(i["external_id"], i["metadata"].get("title")) for i in now] == [
        ("A", "A"),
        ("B", "new"),
        ("C", "C"),
        (None, None),
    ]


@pytest.mark.parametrize("shared", ["a blank page", "an intro"])
def test_another_file_that_shares_a_little_is_no_edit(api, imported, shared):
    def made(*seeds):
        blank = Image.new("RGB", (300, 400), "white")
        return video(9, *seeds) if shared == "an intro" else document([scene(seeds[0]), blank])

    name = "a.mp4" if shared == "an intro" else "a.pdf"
    imported({name: made(1, 2)})
    before = [image["id"] for image in api.get("/images")["items"]]
    imported({name: made(3, 4)})
    assert [image["id"] for image in api.get("/images", missing=True)["items"]] == before


def test_pages_that_each_have_an_external_id_keep_theirs(api, version):
    for image, name in zip(version(1, 2), "AB", strict=True):
        api.call("PATCH", f"/images/{image['id']}", json={"external_id": name})
    assert [image["external_id"] for image in version(2, 1)] == ["B", "A"]


def test_a_sidecars_keywords_outlast_an_edit_and_one_that_was_taken_off_stays_off(api, imported, folder):
    (folder / "book.pdf.xmp").write_bytes(xmp("read"))
    [first] = imported({"book.pdf": pdf(1, 2)})
    api.post("/images/tag", ids=[first], remove=["read"])
    [first] = imported({"book.pdf": pdf(3, 1, 2)})
    pages = api.get("/images", source=first, sort="source")["items"]
    assert [page["tags"] for page in pages] == [["read"], [], ["read"]]


@pytest.mark.parametrize("kept", [1, 2])
def test_a_tiff_that_is_cut_down_to_one_page_is_that_page(api, imported, stored, kept):
    imported({"scan.tif": tiff(1, 2, 3)})
    assert imported({"scan.tif": tiff(kept)}) == [kept]
    [only] = api.get("/images")["items"]
    assert (only["source"], only["missing"], stored()[1]) == (None, False, {only["sha256"]})
    assert api.request("GET", f"/images/{kept}/file").content == tiff(kept)


@pytest.mark.parametrize("content", [jpeg(scene(1)), pdf(1)], ids=["picture", "document"])
def test_a_replacement_by_another_images_bytes_stores_nothing(api, imported, stored, content):
    _, other = imported({"twin": content, "other.jpg": jpeg(scene(2))})
    assert api.refusal("PUT", f"/images/{other}/file", files={"file": content})[0] == 409
    assert not stored()[0]


@pytest.fixture
def library_settings(library_settings):
    return replace(library_settings, decoders=2)


def test_identical_files_are_read_once(library, folder, stored, monkeypatch):
    read, steps = [], Reading.steps
    monkeypatch.setattr(Reading, "steps", lambda *given: read.append(given) or steps(*given))
    for name in "abc":
        (folder / f"{name}.pdf").write_bytes(pdf(1, 2))
        (folder / f"cut-{name}.pdf").write_bytes(pdf(1, 2)[:9_000])
    summary = library.folders.run(folder)
    assert (summary.added, summary.repeats, len(summary.refused), len(stored()[1])) == (2, 2, 3, 2)
    assert len(read) == 1 + 3


def test_a_file_that_another_process_stores_first_is_not_refused(api, library, folder, monkeypatch):
    (folder / "book.pdf").write_bytes(pdf(1, 2))
    steps = Reading.steps

    def overtaken(*given):
        yield from steps(*given)
        monkeypatch.setattr(Reading, "steps", steps)
        api.upload({"book.pdf": pdf(1, 2)})

    monkeypatch.setattr(Reading, "steps", overtaken)
    summary = library.folders.run(folder)
    assert (summary.refused, summary.duplicates, api.get("/images")["total"]) == ([], 1, 2)


def test_a_known_video_moves_without_its_decoder(api, library, imported, folder, monkeypatch):
    imported({"film.mp4": video(1, 2)})
    monkeypatch.setitem(sys.modules, "av", None)
    (folder / "film.mp4").rename(folder / "moved.mp4")
    summary = library.folders.run(folder)
    assert (summary.moved, summary.waiting_videos, api.get("/library")["missing"]) == (1, 0, 0)
