"""Shots and pages are searched and taught like pictures, but are no spare copies and no products."""

import time

import pytest
from PIL import ImageOps

import likewise
from likewise.app.common import limits
from likewise.features.errors import MissingDecoder
from likewise.features.sources.reading import still
from tests.models import require_model
from tests.photos import jpeg, scene
from tests.sources import pdf, tiff, video
from tests.visitors import serving_a_shop

CROP = {"left": 0.1, "top": 0.1, "right": 0.9, "bottom": 0.9}


@pytest.mark.on_both_stores
def test_the_public_key_reaches_only_the_pages_that_were_named(api, library, parts):
    photo, other, book = api.upload({"a.jpg": jpeg(scene(1)), "b.jpg": jpeg(scene(9)), "c.pdf": pdf(1, 2, 3)})
    with serving_a_shop() as visit:
        visitor = visit(library)
        assert visitor.search(image_id=photo, k=1) == visitor.search(image_id=photo) == [other]
        assert visitor.refusal("POST", "/search", json={"image_id": book})[0] == 404
        api.call("PATCH", f"/images/{(named := parts(book)[1])}", json={"group": "G"})
        hits = {hit["id"]: hit for hit in visitor.post("/search", image_id=photo)["items"]}
        assert hits.keys() == {other, named} and "source" not in hits[named] and not hits[named]["name"]
        signed = hits[named]["thumbnail"].removeprefix("api/v1")
        assert visitor.request("GET", signed).status_code == 200
        for route in ("file", "preview"):
            assert visitor.request("GET", signed.replace("thumbnail", route)).status_code == 403
        for asked in (
            {"one_per_source": True},
            {"filter": {"kind": ["document"]}},
            {"filter": {"source": 3}},
        ):
            assert visitor.refusal("POST", "/search", json={"image_id": photo, **asked})[0] == 403


def test_a_whole_video_or_pdf_is_no_query_and_a_tiff_is_its_first_page(api):
    photo, _ = api.upload([jpeg(scene(1)), jpeg(scene(2))])
    for route in ("/search/upload", "/search/original", "/embed"):
        for content, words in ((video(1), "is a video (MP4)"), (pdf(1), "a picture of one page")):
            status, detail = api.refusal("POST", route, files={"file": content})
            assert status == 422 and words in detail
    assert api.search_by(tiff(1, 2))["items"][0]["id"] == photo


@pytest.mark.slow
@pytest.mark.on_both_stores
def test_a_page_is_an_original_but_neither_a_copy_nor_an_edit(api, library, parts):
    pictures = {
        "a.jpg": scene(1),
        "small.jpg": ImageOps.scale(scene(1), 0.8),
        "b.jpg": ImageOps.mirror(scene(2)),
    }
    photo, small, _ = api.upload({name: jpeg(picture) for name, picture in pictures.items()})
    book, _ = api.upload({"a.pdf": pdf(1, 2, 3), "b.pdf": pdf(3, 2)})
    assert [{i["id"] for i in group["images"]} for group in api.get("/duplicates")["items"]] == [
        {photo, small}
    ]
    api.call("PUT", "/originals", json={"enabled": True})
    library.originals.complete()
    assert api.get("/duplicates/edited")["total"] == 0
    found = api.call("POST", "/search/original", files={"file": jpeg(scene(3))})["items"]
    assert parts(book)[2] in [match["id"] for match in found]


@pytest.mark.slow
@pytest.mark.on_both_stores
def test_a_check_indexes_the_originals_that_could_not_be_read(api, library, imported, folder, parts):
    def found():
        library.originals.complete()
        crop = jpeg(ImageOps.crop(scene(3), 30))
        return [match["id"] for match in api.call("POST", "/search/original", files={"file": crop})["items"]]

    *_, book = imported({f"{n}.jpg": jpeg(scene(n)) for n in (4, 5, 6)} | {"a.pdf": pdf(2, 3)})
    library.stores.thumbnails.delete(api.get(f"/images/{parts(book)[1]}")["sha256"])
    away = (folder / "a.pdf").rename(folder.parent / "a.pdf")
    api.call("PUT", "/originals", json={"enabled": True})
    assert found() == []
    away.rename(folder / "a.pdf")
    library.check.run()
    assert found() == parts(book)[1:]


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["file", "decoder"])
def test_shots_stay_searchable_without_their_file_or_its_decoder(
    api, library, imported, folder, loss, monkeypatch
):
    film, _ = imported({"film.mp4": video(1, 2, 3), "a.jpg": jpeg(scene(4))})
    decode = library.files.analyser.decoders.decode

    def without_pyav(*arguments, **options):
        if options.get("work") is still:
            raise MissingDecoder("videos need an optional decoder")
        return decode(*arguments, **options)

    if loss == "file":
        (folder / "film.mp4").unlink()
    else:
        monkeypatch.setattr(library.files.analyser.decoders, "decode", without_pyav)
    api.put_lens("other", descriptors=["haralick"])
    collection = api.post("/collections", name="c")["id"]
    api.post(f"/collections/{collection}/marks", relevant=[film])
    library.jobs.finish()
    revision = api.get("/library")["revision"]
    library.jobs.finish()
    assert (api.get("/library")["tasks"], api.get("/library")["revision"]) == ([], revision)
    for asked in ({"lens": "other"}, {"aspects": {"colour": 1}}, {"crop": CROP}):
        assert len(api.search(image_id=film + 1, **asked)) >= 3
    assert api.request("GET", f"/images/{film}/preview").status_code == 200
    assert sum(bool(one["source"]) for one in api.get(f"/collections/{collection}/questions")["items"]) == 2
    assert library.check.run().faults == []


@pytest.mark.slow
def test_a_document_does_not_outweigh_the_pictures_of_its_folder(api, imported):
    photos = {f"{folder}/{seed}.jpg": jpeg(scene(seed)) for seed, folder in enumerate("aabb")}
    imported(photos | {"a/book.pdf": pdf(*range(10, 19))})
    assert api.post("/lenses/default/pairs-from", source="folders")["images"] == 4 + 3


@pytest.mark.slow
def test_python_returns_when_a_network_has_described_all_pages(tmp_path, folder, monkeypatch):
    require_model("dinov2-fast")
    (folder / "film.mp4").write_bytes(video(1, 2))
    (book := tmp_path / "book.pdf").write_bytes(pdf(3, 4))
    with likewise.Library(tmp_path / "library") as library, book.open("rb") as file:
        library.set_lens("default", descriptors=["dinov2-fast"])
        assert library.import_folder(folder).added == 2
        with monkeypatch.context() as patch:
            patch.setattr(limits, "FILE_BYTES", 100)
            [added] = library.add(file)
        hits = library.search(scene(4), one_per_source=True)
        assert (len(hits), hits.waiting, hits[0].source.page, hits[0].source.id) == (2, 0, 2, added.id)
        assert [hit.path for hit in library.search(scene(2), source=hits[1])] == [folder / "film.mp4"] * 2
        assert ", page 2" in hits._repr_html_()
        library.index_regions()
        assert library.search(hits[0], crop=(0.1, 0.1, 0.9, 0.9), inside=True, kind="video")[0].box


@pytest.mark.slow
def test_a_client_uploads_a_folders_videos_and_outwaits_their_reading(
    api, library, server, folder, monkeypatch
):
    (folder / "film.mp4").write_bytes(video(1, 2))
    (folder / "book.pdf").write_bytes(pdf(3, 4, 5))
    add = type(library.uploads).add
    monkeypatch.setattr(type(library.uploads), "add", lambda *given: time.sleep(2.5) or add(*given))
    library.jobs.start()
    with likewise.Client(server[1], timeout=2) as client:
        assert client.import_folder(folder).added == 5
        [book] = client.images(kind="document", fold_sources=True)
        assert [image.source.page for image in client.images(source=book, sort="source")] == [1, 2, 3]
        assert client.tag([book], add="read", with_sources=True).changed == 3
        client.delete([book])
        assert (client.trash()[0].source.pages, client.restore_all()) == (3, 1)
