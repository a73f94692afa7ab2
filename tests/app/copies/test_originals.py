import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from likewise.app.copies import originals_index
from likewise.app.jobs.task import Postponed, Run
from likewise.features.originals.vocabulary import Vocabulary
from likewise.storage.records import originals
from tests.photos import captioned, collage, jpeg, scene, screenshot

WHOLE, MIDDLE = (0, 0, 1, 1), (0.25, 0.25, 0.75, 0.75)


@pytest.fixture(scope="module")
def vocabulary():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("likewise.features.originals.vocabulary.PHOTOS", ["astronaut.png", "camera.png"])
        return Vocabulary.fit([])


@pytest.fixture
def fitted_once(vocabulary, monkeypatch):
    """Shares one small vocabulary, since fitting one takes longer than most tests."""
    monkeypatch.setattr(Vocabulary, "fit", lambda _: vocabulary)


def indexed(api, library):
    api.call("PUT", "/originals", json={"enabled": True})
    library.jobs.finish("originals")
    assert api.get("/originals")["status"] == "ready"


def matches(api, picture):
    return api.call("POST", "/search/original", files={"file": ("copy", jpeg(picture))})["items"]


def found(api, picture):
    return [match["id"] for match in matches(api, picture)]


def edits(api):
    return {
        (e["original"]["id"], e["edit"]["id"], *e["changes"]) for e in api.get("/duplicates/edited")["items"]
    }


@pytest.mark.slow
def test_every_kind_of_altered_copy_finds_its_original_and_says_which_part_is_which(api, library):
    ids = api.upload([jpeg(scene(n)) for n in range(6)])
    indexed(api, library)
    picture = scene(2)
    crop, on_a_photo = picture.crop((96, 72, 288, 216)), scene(97, (480, 360))
    on_a_photo.paste(crop, (120, 90))
    for copy, query_box, image_box, mirrored, rotation in (
        (picture.reduce(2), WHOLE, WHOLE, False, 0),
        (ImageOps.mirror(picture), WHOLE, WHOLE, True, 0),
        (picture.rotate(-90, expand=True), WHOLE, WHOLE, False, 90),
        (ImageOps.mirror(picture).rotate(-90, expand=True), WHOLE, WHOLE, True, 90),
        (picture.rotate(15, Image.Resampling.BICUBIC, expand=True), WHOLE, WHOLE, False, 345),
        (ImageOps.colorize(picture.convert("L"), "navy", "gold"), WHOLE, WHOLE, False, 0),
        (captioned(picture), WHOLE, WHOLE, False, 0),
        (picture.resize((1536, 1152)), WHOLE, WHOLE, False, 0),
        (picture.crop((96, 0, 288, 144)), WHOLE, (0.25, 0, 0.75, 0.5), False, 0),
        (ImageOps.expand(picture, (96, 72)), (1 / 6, 1 / 6, 5 / 6, 5 / 6), WHOLE, False, 0),
        (screenshot(picture), (0.1, 0.25, 0.9, 0.55), WHOLE, False, 0),
        (ImageOps.expand(crop, (64, 48), "white"), (0.2, 0.2, 0.8, 0.8), MIDDLE, False, 0),
        (ImageOps.mirror(ImageOps.expand(crop, (64, 48))), (0.2, 0.2, 0.8, 0.8), MIDDLE, True, 0),
        (screenshot(crop), (0.1, 0.25, 0.9, 0.55), MIDDLE, False, 0),
        (on_a_photo, (0.25, 0.25, 0.65, 0.65), MIDDLE, False, 0),
    ):
        [match] = matches(api, copy)
        assert (match["id"], match["mirrored"], match["rotation"]) == (ids[2], mirrored, rotation)
        assert 0.9 <= match["confidence"] <= 1
        boxes = [*match["query_box"].values(), *match["image_box"].values()]
        assert boxes == pytest.approx([*query_box, *image_box], abs=0.02)
    assert sorted(found(api, collage(scene(1), scene(99), scene(4)))) == [ids[1], ids[4]]
    assert found(api, scene(99)) == found(api, screenshot(scene(98))) == []
    assert found(api, Image.new("RGB", (1, 1))) == found(api, Image.new("RGB", (3000, 2))) == []
    query_id = api.search_by(jpeg(ImageOps.mirror(picture)))["query_id"]
    by_query = api.call("POST", "/search/original", files={"query_id": (None, query_id)})
    assert [match["id"] for match in by_query["items"]] == [ids[2]]


@pytest.mark.slow
def test_a_shared_caption_or_a_shared_part_is_no_copy(api, library, fitted_once):
    other = scene(1)
    other.paste(scene(0).crop((0, 0, 384, 110)))
    api.upload([jpeg(captioned(scene(0)))])
    indexed(api, library)
    assert found(api, captioned(scene(2))) == found(api, other) == []


@pytest.mark.slow
def test_another_shot_of_the_same_place_is_no_copy(api, library, fitted_once):
    def shot(place):
        """A fixed camera sees a round thing that moves."""
        picture, shape = scene(0), Image.new("L", (120, 120))
        ImageDraw.Draw(shape).ellipse((0, 0, 119, 119), 255)
        picture.paste(scene(1, shape.size), place, shape)
        return picture

    ids = api.upload([jpeg(shot((100, 100)))])
    indexed(api, library)
    assert found(api, captioned(shot((100, 100)))) == ids
    for place in (130, 90), (250, 150):
        assert found(api, shot(place)) == found(api, ImageOps.expand(shot(place), 50)) == []


def test_a_flat_picture_is_found_by_its_sketch(api, library, fitted_once):
    def ramp(*ends):
        return ImageOps.colorize(Image.linear_gradient("L").resize((300, 200)), *ends)

    red = Image.new("RGB", (300, 200), "red")
    ids = api.upload([jpeg(one) for one in (ramp("navy", "white"), ramp("darkgreen", "white"), red)])
    indexed(api, library)
    [match] = matches(api, ramp("navy", "white").rotate(90, expand=True).reduce(2))
    assert (match["id"], match["rotation"]) == (ids[0], 270)
    assert found(api, red.reduce(2)) == [ids[2]]
    assert found(api, Image.new("RGB", (300, 200), "blue")) == found(api, ramp("maroon", "gold")) == []


@pytest.mark.on_both_stores
@pytest.mark.slow
def test_the_index_follows_the_library_in_every_process(api, library, fitted_once, library_settings, opening):
    def follow():
        library.jobs.finish("originals")

    status, detail = api.refusal("POST", "/search/original", files={"file": ("copy", jpeg(scene(0)))})
    assert status == 409 and "is off" in detail
    indexed(api, library)
    assert found(api, scene(0)) == []
    first, second = api.upload([jpeg(scene(0)), jpeg(scene(1))])
    assert api.get("/originals") == {
        "enabled": True,
        "status": "building",
        "done": 0,
        "total": 2,
        "error": None,
    }
    assert api.call("POST", "/search/original", files={"file": jpeg(scene(0))}) == {"items": [], "pending": 2}
    follow()
    with opening(library_settings) as replica:

        def everywhere(picture):
            there = replica.originals.find(io.BytesIO(jpeg(picture))).items
            assert [match.id for match in there] == found(api, picture)
            return found(api, picture)

        assert everywhere(scene(0)) == [first]
        api.post("/trash", ids=[first])
        api.call("PUT", f"/images/{second}/file", files={"file": ("new.jpg", jpeg(scene(5)))})
        follow()
        assert [everywhere(scene(n)) for n in (0, 1, 5)] == [[], [], [second]]
        api.post("/trash/restore", ids=[first])
        follow()
        assert everywhere(scene(0)) == [first]
        assert api.call("PUT", "/originals", json={"enabled": False})["status"] == "off"
        with library.stores.database.reading() as tx:
            assert (originals.count(tx), originals.vocabulary_id(tx)) == (0, None)
        indexed(api, library)
        assert everywhere(scene(5)) == [second]


@pytest.mark.slow
def test_a_build_gives_way_to_arrivals_and_resumes(api, library, fitted_once, monkeypatch):
    monkeypatch.setattr(originals_index, "_BATCH", 2)
    ids = api.upload([jpeg(scene(n)) for n in range(3)])
    api.call("PUT", "/originals", json={"enabled": True})
    library.jobs.finish()  # as a command does that waits for a lens
    assert api.get("/originals")["done"] == 0
    with pytest.raises(Postponed):
        library.originals.index().build(Run(lambda _: ids.extend(api.upload([jpeg(scene(5))])), lambda: None))
    assert api.get("/originals")["done"] == 2
    library.jobs.finish("originals")
    assert [found(api, scene(n)) for n in (0, 5)] == [ids[:1], ids[3:]]


@pytest.mark.on_both_stores
@pytest.mark.slow
def test_edited_versions_are_listed_apart_from_copies_until_they_are_dismissed(api, library, fitted_once):
    crop, framed = api.upload([jpeg(scene(0).crop((50, 40, 300, 250))), jpeg(ImageOps.expand(scene(1), 40))])
    [early] = api.upload([jpeg(ImageOps.expand(scene(5).crop((60, 40, 320, 240)), 40, "white"))])
    indexed(api, library)
    ids = api.upload([jpeg(scene(n)) for n in range(7)])
    [late] = api.upload([jpeg(ImageOps.expand(scene(6).crop((60, 40, 320, 240)), 40))])
    turned, mirrored, _ = api.upload(
        map(jpeg, (scene(2).rotate(90, expand=True), ImageOps.mirror(scene(3)), scene(4).reduce(2)))
    )
    indexed(api, library)
    expected = {(ids[0], crop, "cropped"), (ids[1], framed, "framed")}
    expected |= {(ids[5], early, "cropped", "framed"), (ids[6], late, "cropped", "framed")}
    assert edits(api) == expected | {(ids[2], turned, "turned"), (ids[3], mirrored, "mirrored")}
    offered = {image["id"] for group in api.get("/duplicates")["items"] for image in group["images"]}
    assert offered.isdisjoint([crop, framed, turned, mirrored])
    page = api.get("/duplicates/edited", limit=5)
    assert (page["total"], len(api.get("/duplicates/edited", cursor=page["next_cursor"])["items"])) == (6, 1)
    api.post("/duplicates/dismiss", ids=[ids[2], turned])
    api.post("/trash", ids=[mirrored])
    assert edits(api) == expected


def test_a_crop_is_found_bad_input_is_named_and_a_lost_thumbnail_holds_nothing_up(api, library, fitted_once):
    noise = io.BytesIO()
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (2, 900), np.uint8)).save(noise, "PNG")
    ids = api.upload([jpeg(scene(0)), jpeg(scene(1)), noise.getvalue()])
    library.stores.thumbnails.put(api.get(f"/images/{ids[0]}")["sha256"], b"damaged")
    indexed(api, library)
    [match] = matches(api, scene(1).crop((96, 72, 288, 216)))
    assert (match["id"], list(match["image_box"].values())) == (ids[1], pytest.approx(MIDDLE, abs=0.02))
    assert api.refusal("POST", "/search/original", files={"file": b"words"})[0] == 422
    assert (
        "exactly one"
        in api.refusal("POST", "/search/original", data={"query_id": "a"}, files={"file": b""})[1]
    )


def test_the_commands_build_the_index_and_find_an_imported_original(library, fitted_once, command, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    (folder / "a.jpg").write_bytes(jpeg(scene(0)))
    (copy := tmp_path / "copy.jpg").write_bytes(jpeg(ImageOps.mirror(scene(1))))
    library.folders.run(folder)
    assert command("originals", "on", json=False).stdout == "The index of originals holds 1 of 1 images.\n"
    assert command("original", copy, json=False).stdout == "No image of the library is its original.\n"
    (folder / "b.jpg").write_bytes(jpeg(scene(1)))
    library.folders.run(folder)
    [match] = command("original", copy)
    assert (match["path"], match["mirrored"]) == (str(folder / "b.jpg"), True)
    assert command("originals", "off")["status"] == command("originals")["status"] == "off"
