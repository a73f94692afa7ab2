import base64
import io
import os
from datetime import datetime

import pytest
from PIL import Image

from tests.pictures import picture, pictures, write_pictures

both = pytest.mark.on_both_stores


def size_of(reply):
    with Image.open(io.BytesIO(reply.content)) as shown:
        assert shown.format == "JPEG"
        return shown.size


@both
def test_an_offset_jumps_into_the_filtered_list_and_a_cursor_goes_on(api, monkeypatch):
    monkeypatch.setattr("likewise.app.images.images._LANDMARK_EVERY", 2)
    api.upload({f"{'ab'[n % 2]}/{n * 7 % 12}.png": picture(n) for n in range(12)})
    for sort in ["added", "date", "name"]:
        whole = api.get("/images", sort=sort, folder="a")["items"]
        page = api.get("/images", sort=sort, folder="a", offset=2, limit=3)
        assert (page["items"], page["total"]) == (whole[2:5], 6)
        assert api.get("/images", sort=sort, folder="a", cursor=page["next_cursor"])["items"] == whole[5:]
        for offset in (1, 5):
            assert api.get("/images", sort=sort, folder="a", offset=offset)["items"] == whole[offset:]
        assert api.get("/images", sort=sort, offset=2**63 - 1)["items"] == []
        for bad in ({"offset": -1}, {"offset": 1, "cursor": page["next_cursor"]}):
            status, detail = api.refusal("GET", "/images", params={"sort": sort} | bad)
            assert status == 422 and "offset" in detail


def test_a_cursor_of_another_list_or_of_none_is_refused(api):
    api.upload(pictures(2))
    by_name = api.get("/images", sort="name", limit=1)["next_cursor"]
    too_large = base64.urlsafe_b64encode(b'["added", 1, %d]' % 2**63).decode()
    for path in ("/images", "/trash", "/duplicates", "/duplicates/identical", "/duplicates/edited"):
        for cursor in (by_name, too_large, "x", "é"):
            status, detail = api.refusal("GET", path, params={"cursor": cursor})
            assert status == 422 and "cursor" in detail
        assert api.get(path, cursor="") == api.get(path)


@both
def test_names_sort_naturally_whatever_their_case_across_pages(api, library, tmp_path):
    numbers = ["0", "2", "09", "10", "10_3", "10_20", "99999999", "100000000", "9" * 17, "1" + "0" * 18]
    names = ["7.png", "a.png", *(f"{('IMG', 'img')[n % 2]}_{number}.png" for n, number in enumerate(numbers))]
    # Folding the case takes this letter apart, which a cursor must survive.
    names += ["IMG_x.png", "\u01f0 1.png", "\u01f0 2.png", "k.png"]
    folder = write_pictures(tmp_path / "photos", {"z.png": 99})
    library.folders.run(folder)
    (folder / "z.png").rename(folder / names[5])
    library.folders.run(folder)
    api.upload({name: picture(n) for n, name in enumerate(sorted({*names} - {names[5]}))})
    for order, expected in (("asc", names), ("desc", names[::-1])):
        pages = [api.get("/images", sort="name", order=order, limit=1)]
        while cursor := pages[-1]["next_cursor"]:
            pages.append(api.get("/images", sort="name", order=order, limit=1, cursor=cursor))
            assert len(pages) <= len(names)
        assert [page["items"][0]["name"] for page in pages] == expected


def test_no_picture_is_kept_beyond_its_session(api):
    api.upload(pictures(2))
    api.post("/trash", ids=[2])
    query = api.search_by(picture(9))["query_id"]
    paths = ["images/1/thumbnail", "images/1/preview", "images/1/file", "trash/2/thumbnail"]
    paths += [f"queries/{query}/examples/0/thumbnail", api.get("/images/1")["thumbnail"][len("api/v1/") :]]
    for path in paths:
        first = api.request("GET", f"/{path}")
        again = api.request("GET", f"/{path}", headers={"If-None-Match": first.headers.get("ETag", "none")})
        for reply in (first, again):
            assert reply.headers["Vary"] == "Cookie" and reply.headers["Cache-Control"].startswith("private")


@both
@pytest.mark.slow
def test_a_folder_of_copies_can_be_browsed_while_they_lie_there(api, library, tmp_path, monkeypatch):
    def contents():
        """Gives each folder's images, after checking that the ways to ask agree."""
        found = {}
        for label in api.get("/folders")["items"]:
            page = api.get("/images", folder=label["name"], order="asc")
            found[label["name"]] = ids = [image["id"] for image in page["items"]]
            assert label["count"] == page["total"] == len(ids)
            if label["name"] != "p/b":  # the folder with most kinds of copies
                continue
            for long_one_in, wanted in ((0, {}), (50, {"missing": False})):
                monkeypatch.setattr("likewise.app.images.images._LONG_ONE_IN", long_one_in)
                assert api.get("/images", folder=label["name"], order="asc", **wanted) == page
                hits = api.search(query_id=query, filter={"folder": label["name"]} | wanted)
                assert sorted(hits) == ids
        return found

    folder = write_pictures(tmp_path / "p", {"a/1.png": 1, "a/2.png": 2, "a/3.png": 3})
    library.folders.run(folder)
    query, revision = api.search_by(picture(9))["query_id"], api.get("/library")["revision"]
    write_pictures(folder, {"b/x/1.png": 1, "b/y/1.png": 1, "b/y/again.png": 1, "b/y/2.png": 2})
    library.folders.run(folder)
    assert api.get("/library")["revision"] != revision
    everything = {"p": [1, 2, 3], "p/a": [1, 2, 3], "p/b": [1, 2], "p/b/x": [1], "p/b/y": [1, 2]}
    assert contents() == everything
    api.post("/trash", ids=[1])
    assert contents() == {"p": [2, 3], "p/a": [2, 3], "p/b": [2], "p/b/y": [2]}
    api.post("/trash/restore", ids=[1])
    assert contents() == everything
    (folder / "a" / "2.png").unlink()
    (folder / "b" / "x" / "1.png").unlink()
    library.folders.run(folder)
    assert contents() == {"p": [1, 2, 3], "p/a": [1, 3], "p/b": [1, 2], "p/b/y": [1, 2]}
    api.call("PUT", "/images/1/file", files={"file": ("new", picture(8))})
    assert contents() == {"p": [1, 2, 3], "p/a": [1, 3], "p/b": [2], "p/b/y": [2]}


@both
def test_a_filter_by_id_passes_over_unknown_and_trashed_ones(api):
    api.upload(pictures(5))
    api.post("/trash", ids=[3])
    wanted = [2, 3, 4, 2**63 - 1]
    page = api.get("/images", id=wanted)
    assert ([image["id"] for image in page["items"]], page["total"]) == ([4, 2], 2)
    assert sorted(api.search(image_id=1, filter={"id": wanted})) == [2, 4]
    assert [hit["id"] for hit in api.search_by(picture(9), id=[3, 5])["items"]] == [5]
    assert api.search(image_id=1, filter={"id": [99]}) == []
    assert api.refusal("GET", "/images", params={"id": list(range(401))})[0] == 422


@both
def test_an_image_tells_the_date_that_filters_use_and_its_source(api, library, tmp_path):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2011:02:03 04:05:06"
    folder = write_pictures(tmp_path / "photos", {"a.png": 1})
    os.utime(folder / "a.png", (datetime.fromisoformat("2015-06-07T08:00").timestamp(),) * 2)
    library.folders.run(folder)
    api.upload([picture(1), picture(2, "JPEG", exif=exif), picture(3)])
    images = api.get("/images", order="asc")["items"]
    assert [image["date_source"] for image in images] == ["file", "taken", "added"]
    assert [image["date"] for image in images[:2]] == ["2015-06-07T08:00:00", "2011-02-03T04:05:06"]
    for image in images:
        assert api.get("/images", date_from=image["date"][:10], date_to=image["date"][:10])["items"] == [
            image
        ]


def test_a_thumbnail_is_immutable_only_under_the_path_that_names_its_content(api):
    api.upload(pictures(2))
    image = api.get("/images/2")
    path = image["thumbnail"]
    assert path == f"api/v1/images/2/thumbnail?v={image['sha256'][:12]}"
    assert api.post("/search", image_id=1)["items"][0]["thumbnail"] == path
    assert path in [item["thumbnail"] for item in api.get("/lenses/default/suggestions")["items"]]
    assert api.http.get(path).headers["Cache-Control"] == "private, max-age=31536000, immutable"
    assert "must-revalidate" in api.http.get(path.replace("/2/", "/1/")).headers["Cache-Control"]


@both
def test_tags_and_folders_are_counted(api, monkeypatch):
    names = ["a/b/c/1.png", "a/b/c/2.png", "a/d/3.png", "a b/4.png", "Z/5.png", "6.png"]
    api.upload(dict(zip(names, pictures(6), strict=True)))
    api.post("/images/tag", ids=[1, 2], add=["Sea"])
    api.post("/images/tag", ids=[2], add=["boat"])

    def counts(path):
        return [(item["name"], item["count"]) for item in api.get(path)["items"]]

    assert counts("/tags") == [("boat", 1), ("Sea", 2)]
    assert counts("/folders") == [("a", 3), ("a/b", 2), ("a/b/c", 2), ("a/d", 1), ("a b", 1), ("Z", 1)]
    monkeypatch.setattr("likewise.app.images.images._MOST_LABELS", 2)
    assert counts("/folders") == [("a", 3), ("a/b", 2)]


@both
def test_several_images_are_deleted_all_or_none(api):
    api.upload(pictures(4))
    assert api.refusal("POST", "/images/delete", json={"ids": [1, 9]}) == (
        404,
        "There is no image with id 9.",
    )
    assert api.refusal("POST", "/images/delete", json={"ids": []})[0] == 422
    api.post("/images/delete", ids=[2, 3, 3])
    assert api.search(image_id=1) == [4]
    assert api.get("/images")["total"] == 2


def test_a_preview_is_large_upright_and_cacheable(api):
    exif = Image.Exif()
    exif[0x0112] = 6
    api.upload([picture(1, "JPEG", (2000, 1000), exif=exif)])
    reply = api.request("GET", "/images/1/preview")
    assert size_of(reply) == (800, 1600)
    cached = {"If-None-Match": reply.headers["ETag"]}
    assert api.request("GET", "/images/1/preview", headers=cached).status_code == 304
    assert api.refusal("GET", "/images/2/preview")[0] == 404


def test_the_thumbnail_stands_in_while_the_original_is_offline(api, library, tmp_path):
    folder = write_pictures(tmp_path / "photos", {"a.png": 1})
    (folder / "a.png").write_bytes(picture(1, size=(600, 300)))
    library.folders.run(folder)
    away = folder.rename(tmp_path / "away")
    reply = api.request("GET", "/images/1/preview")
    assert size_of(reply) == (256, 128)
    assert api.search(image_id=1, crop={"left": 0, "top": 0, "right": 0.5, "bottom": 1}) == [1]
    away.rename(folder)
    cached = {"If-None-Match": reply.headers["ETag"]}
    assert size_of(api.request("GET", "/images/1/preview", headers=cached)) == (600, 300)
