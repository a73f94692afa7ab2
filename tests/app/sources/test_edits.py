"""A file stays one thing when it is edited or copied, in a folder as by an upload."""

import sys
from dataclasses import replace

import pytest

from likewise.app.ingest.sources.reading import Reading
from tests.metadata import xmp
from tests.photos import jpeg, scene
from tests.sources import pdf, tiff, video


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
    assert [(i["external_id"], i["missing"]) for i in now] == [("B", False), (None, False), (None, False)]
    assert api.get("/images", group="G", metadata="year=2020")["total"] == 3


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
