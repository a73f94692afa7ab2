"""Searches, lists and the trash can show a file once, and a Live Photo's clip belongs to its photo."""

import pytest

from tests import shots
from tests.photos import jpeg, scene
from tests.sources import encoded, frame, pdf, timed, video


def listed(api, **asked):
    page = api.get("/images", **asked)
    assert page["total"] == len(page["items"])
    return [image["id"] for image in page["items"]]


@pytest.mark.on_both_stores
def test_a_file_is_one_result_one_entry_of_a_list_and_one_of_the_trash(api, parts, imported):
    book, film, photo = imported({"a.pdf": pdf(1, 2, 3), "b.mp4": video(4, 5), "c.jpg": jpeg(scene(6))})
    pages, takes = parts(book), parts(film)
    hits = api.search_by(jpeg(scene(2)), one_per_source=True, k=3)["items"]
    assert (hits[0]["id"], sorted(hit["name"] for hit in hits)) == (pages[1], ["a.pdf", "b.mp4", "c.jpg"])
    found = api.search(image_id=pages[0], one_per_source=True, exclude=[takes[1]])
    assert len(found) == 2 and set(found) - set(pages[1:]) == {photo}

    assert listed(api, fold_sources=True, sort="name") == [book, film, photo]
    api.post("/images/tag", ids=[*pages[1:], *takes], add=["seen"])
    assert listed(api, fold_sources=True, fold_raw=True, tag="seen", sort="name") == [pages[1], film]
    assert listed(api, kind=["video", "document"], fold_sources=True, sort="name") == [book, film]
    cursor = api.get("/images", source=book, sort="source", order="desc", limit=1)["next_cursor"]
    rest = api.get("/images", source=book, sort="source", order="desc", cursor=cursor)["items"]
    assert [image["source"]["page"] for image in rest] == [2, 1]
    assert api.request("GET", "/images?sort=source").status_code == 422

    assert api.post("/images/tag", ids=[pages[2], photo], add=["all"], with_sources=True)["images"] == 4
    suggested = api.get("/lenses/default/suggestions", image_id=pages[1], results=3)["items"]
    assert suggested[0]["source"]["page"] == 2

    api.post("/trash", ids=[pages[1], photo])
    trash = api.get("/trash")
    assert {(i["id"], i["kind"], i["images"]) for i in trash["items"]} == {
        (book, "document", 3),
        (photo, "picture", 1),
    }
    assert trash["total"] == 2


def clip(seed, time=None, seconds=1):
    dated = {"creation_time": time} if time else {}
    return encoded(timed([frame(seed)] * 20 * seconds), "mov", metadata=dated)


def partners(api):
    return {i["name"]: i["partner"]["name"] for i in api.get("/images")["items"] if i["partner"]}


@pytest.mark.on_both_stores
def test_a_live_photos_clip_belongs_to_its_photo(api, library):
    elsewhere = clip(1, "2021-07-05T01:30:05Z")
    [early] = api.upload({"IMG_1.MOV": elsewhere})
    photo, other = api.upload({"IMG_1.JPG": shots.jpeg(1), "IMG_2.JPG": shots.jpeg(2)})
    [late] = api.upload({"img_2.mov": clip(2)})
    assert partners(api).items() >= {"IMG_1.JPG": "IMG_1.MOV", "img_2.mov": "IMG_2.JPG"}.items()
    assert listed(api, fold_raw=True, sort="name") == [photo, other]
    assert listed(api, fold_raw=True, kind="video", sort="name") == [early, late]
    [hit] = api.post("/search", image_id=other)["items"]
    assert (hit["id"], hit["partner"]["id"], hit["partner"]["kind"]) == (photo, early, "video")
    assert api.post("/images/tag", ids=[photo], add=["both"], with_partners=True)["images"] == 2
    api.post("/trash", ids=[photo])
    assert api.search(image_id=other) == [early]
    api.post("/trash/restore", ids=[photo])
    assert api.search(image_id=other) == [photo]


@pytest.mark.slow
def test_other_videos_stay_apart_from_the_photos_that_they_are_named_like(api, imported):
    videos = {"a.mov": clip(1, seconds=5), "b.mp4": video(2, 3), "c.mov": clip(4, "2023-01-01T10:00:00Z")}
    photos = {f"{stem}.jpg": shots.jpeg(seed) for seed, stem in enumerate("abcde")}
    imported(videos | photos | {"d.pdf": pdf(5), "e.mov": clip(6)})
    assert partners(api) == {"e.jpg": "e.mov", "e.mov": "e.jpg"}
    imported({"e.mov": encoded(timed([frame(7)] * 20 + [frame(6)] * 20), "mov")})
    assert partners(api) == {}
