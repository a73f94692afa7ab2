import os
from datetime import datetime
from itertools import count
from pathlib import Path

import pytest
from PIL.ExifTags import Base

from likewise.storage.db import tables
from likewise.storage.records.photos import UNREAD
from tests.metadata import exif, takeout, with_iptc, xmp
from tests.pictures import picture

at = datetime.fromisoformat
TAKEN = exif({Base.Make: "Leica", Base.Model: "M6"}, {Base.DateTimeOriginal: "2002:02:02 02:02:02"})
FILE_DATE = at("2020-10-10T10:10:10")
NOTHING = dict.fromkeys(["caption", "rating", "camera", "lens", "latitude", "longitude"])


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "photos").mkdir()
    return tmp_path / "photos"


@pytest.fixture
def sync(library, folder):
    """Writes files, or for None removes them, and imports the folder. Each call has a later file date."""
    seconds = count(int(FILE_DATE.timestamp()))

    def run(files=(), **options):
        modified = next(seconds)
        for name, content in dict(files).items():
            if content is None:
                (folder / name).unlink()
            else:
                (folder / name).parent.mkdir(exist_ok=True)
                (folder / name).write_bytes(content)
                os.utime(folder / name, (modified, modified))
        return library.folders.run(folder, **options)

    return run


def dated(api, image_id=1):
    image = api.get(f"/images/{image_id}")
    return image["date_source"], image["date"]


def tags(api, image_id=1):
    return api.get(f"/images/{image_id}")["tags"]


def photo(api, image_id=1):
    return {
        name: value for name, value in api.get(f"/images/{image_id}")["photo"].items() if value is not None
    }


def test_an_upload_brings_its_facts_and_the_date_in_its_name(api):
    packet = xmp("sea", dc_description="Dawn", xmp_Rating=4, exif_GPSLatitude="1,30S", exif_GPSLongitude="2E")
    files = {"IMG-20140607-WA0003.jpg": picture(1, "JPEG", xmp=packet), "2014-06-08.png": picture(2)}
    api.upload(files | {"plain.png": picture(3)})
    assert photo(api) == {"caption": "Dawn", "rating": 4, "latitude": -1.5, "longitude": 2}
    assert [image["id"] for image in api.get("/images", tag="sea", date_to="2014-06-07")["items"]] == [1]
    assert dated(api, 2) == ("name", "2014-06-08T00:00:00")
    assert (api.get("/images/3")["photo"], dated(api, 3)[0]) == (NOTHING, "added")


@pytest.mark.on_both_stores
def test_each_source_of_the_date_gives_way_to_the_next_when_it_goes(api, sync):
    name = "IMG_20040404_040404.jpg"
    sidecars = {f"{name}.xmp": xmp(exif_DateTimeOriginal="2001-01-01T01:01:01")}
    sidecars[f"{name}.json"] = takeout(at("2003-03-03T03:03:03"))
    sync({name: picture(1, "JPEG", exif=TAKEN)} | sidecars)
    assert dated(api) == ("sidecar", "2001-01-01T01:01:01")
    assert api.get("/images/1")["taken_at"] == "2002-02-02T02:02:02"
    sync({f"{name}.xmp": None})
    assert dated(api) == ("taken", "2002-02-02T02:02:02")
    assert sync({name: picture(1, "JPEG")}).updated == 1
    assert (dated(api), photo(api)) == (("takeout", "2003-03-03T03:03:03"), {})
    sync({f"{name}.json": None})
    assert dated(api) == ("name", "2004-04-04T04:04:04")


def test_the_file_date_returns_and_a_date_in_the_name_outlasts_it(api, sync, folder):
    sync({"a.png": picture(1), "a.XMP": xmp(xmp_CreateDate="1999")})
    assert dated(api) == ("sidecar", "1999-01-01T00:00:00")
    sync({"a.XMP": None})
    assert dated(api) == ("file", FILE_DATE.isoformat())
    for old, new in (("a.png", "2014-06-07.png"), ("2014-06-07.png", "beach.png")):
        (folder / old).rename(folder / new)
        sync()
        assert dated(api) == ("name", "2014-06-07T00:00:00")


@pytest.mark.parametrize("said", [{"exif_DateTimeOriginal": "2002-02-02"}, {"xmp_CreateDate": "2019-01-01"}])
def test_a_sidecar_that_knows_no_better_leaves_the_cameras_time(api, sync, said):
    sync({"a.jpg": picture(1, "JPEG", exif=TAKEN), "a.xmp": xmp(**said)})
    assert dated(api) == ("taken", "2002-02-02T02:02:02")


def test_an_edited_sidecar_is_read_without_the_picture_and_an_unchanged_one_not_at_all(
    api, sync, monkeypatch
):
    sync({"a.jpg": picture(1, "JPEG", xmp=xmp("inner", xmp_Rating=3)), "a.jpg.xmp": xmp("old", xmp_Rating=5)})
    assert (tags(api), photo(api)) == (["inner", "old"], {"rating": 5})
    opened, real_open = [], Path.open
    monkeypatch.setattr(
        Path, "open", lambda path, *a, **k: opened.append(path.name) or real_open(path, *a, **k)
    )
    revision = api.get("/library")["revision"]
    assert (sync().from_sidecars, opened, api.get("/library")["revision"]) == (0, [], revision)
    assert sync({"a.jpg.xmp": xmp("new", xmp_Rating=0)}).from_sidecars == 1
    assert (tags(api), photo(api), set(opened)) == (["inner", "new"], {}, {"a.jpg.xmp"})
    assert [tag["name"] for tag in api.get("/tags")["items"]] == ["inner", "new"]


@pytest.mark.on_both_stores
def test_the_users_tags_stay_and_a_keyword_that_they_removed_does_not_return(api, sync):
    sync({"a.png": picture(1)})
    api.post("/images/tag", ids=[1], add=["mine", "mine first"])
    packet = xmp("mine first", "mine later", "theirs", "unwanted")
    sync({"a.xmp": packet})
    api.post("/images/tag", ids=[1], add=["mine later"], remove=["unwanted"])
    sync({"a.xmp": None})
    assert tags(api) == ["mine", "mine first", "mine later"]
    sync({"a.xmp": packet})
    assert tags(api) == ["mine", "mine first", "mine later", "theirs"]


def test_a_sidecar_is_followed_through_touches_moves_and_absence(api, sync):
    sync({"a.png": picture(1), "a.xmp": xmp("sea")})
    sync({"a.png": picture(1)})
    assert tags(api) == ["sea"]
    assert sync({"a.png": None, "a.xmp": None, "new/a.png": picture(1), "new/a.xmp": xmp("sea")}).moved == 1
    assert tags(api) == ["sea"]
    assert (
        sync({"new/a.png": None, "new/a.xmp": None, "new/b.png": picture(2), "new/b.xmp": xmp()}).missing == 1
    )
    assert tags(api) == ["sea"]
    sync({"alone.png": picture(1)})
    assert tags(api) == []


def test_takeouts_names_are_matched(api, sync):
    long = "a_long_name_as_some_apps_give_0123456789_0123456789.jpg"
    sidecars = {
        "a.jpg": "a.jpg.supplemental-metadata.json",
        "a-edited.jpg": "a.jpg.supplemental-metadata.json",
        "a(1).jpg": "a.jpg.supplemental-metadata(1).json",
        "a-bewerkt.jpg": "a.jpg.supplemental-metadata.json",
        "a-編集済み.jpg": "a.jpg.supplemental-metadata.json",
        "a-संपादित.jpg": "a.jpg.supplemental-metadata.json",
        "a-ha editado(1).jpg": "a.jpg.supplemental-metadata(1).json",
        "a(1)-edytowane.jpg": "a.jpg.supplemental-metadata(1).json",
        "by-the-sea-muokattu.jpg": "by-the-sea.HEIC.json",
        "a-ship.jpg": "a-ship.jpg.json",
        f"{'n' * 45}-b.jpg": f"{'n' * 45}..json",
        "b(1).jpg": "b(1).jpg.json",
        "IMG_0123456789_0123456789.jpg": "IMG_0123456789_0123456789.jpg.supplemental-met.json",
        long: f"{long[:46]}.json",
    }
    files = {name: takeout(FILE_DATE, description=name) for name in sidecars.values()}
    without = dict.fromkeys(["a(2).jpg", "a-2.jpg", "a-b.jpg", "a-v2.jpg", "a-beach.jpg"])
    sync(files | {name: picture(n) for n, name in enumerate(sidecars | without)})
    found = {image["name"]: image["photo"]["caption"] for image in api.get("/images")["items"]}
    assert found == sidecars | without


def test_iptcs_keywords_give_way_to_a_sidecars_while_that_has_any(api, sync):
    old = with_iptc(picture(1, "JPEG"), (25, b"Brucke"), (25, b"sea"))
    sync({"a.jpg": old, "a.xmp": xmp("Brücke", "sea")})
    assert tags(api) == ["Brücke", "sea"]
    sync({"a.xmp": xmp(xmp_Rating=1)})
    assert tags(api) == ["Brucke", "sea"]


def test_sidecars_as_editors_save_them_and_those_that_say_nothing(api, sync):
    text = xmp("Größe").decode()
    good = [f"\r\n{text}\r\n".encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")]
    bad = [b"", b"\0\1\2\xff", xmp("Größe")[:-9], xmp("Größe") + b" " * 4_000_000]
    files = {f"{n}.xmp": content for n, content in enumerate([*good, *bad])} | {"7.xmp": xmp("Größe")}
    summary = sync(files | {f"{n}.png": picture(n) for n in range(8)}, exclude=["7.xmp"])
    assert (summary.added, summary.refused) == (8, [])
    assert [i["name"] for i in api.get("/images", tag="Größe", sort="name")["items"]] == [
        "0.png",
        "1.png",
        "2.png",
    ]


def test_a_sidecar_that_cannot_be_opened_changes_nothing_and_is_tried_again(api, sync, monkeypatch):
    def refuse(path, mode, **options):
        if mode == "rb" and path.suffix == ".xmp":
            raise PermissionError
        return real_open(path, mode, **options)

    sync({"a.png": picture(1), "a.xmp": xmp("old")})
    real_open = Path.open
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", refuse)
        sync({"a.xmp": xmp("new")})
    assert tags(api) == ["old"]
    sync()
    assert tags(api) == ["new"]


@pytest.mark.on_both_stores
def test_the_trash_and_merges_carry_the_facts(api, sync):
    sidecar = xmp("sea", xmp_Rating=2, dc_description="Dawn", exif_DateTimeOriginal="2001-01-01T01:01:01")
    sync(
        {
            "a.png": picture(1),
            "a.xmp": xmp(xmp_Rating=5),
            "b.jpg": picture(1, "JPEG", exif=TAKEN),
            "b.xmp": sidecar,
        }
    )
    before = api.get("/images")["items"]
    api.post("/duplicates/merge", keep=1, remove=[2])
    assert (tags(api), photo(api)) == (["sea"], {"caption": "Dawn", "rating": 5, "camera": "Leica M6"})
    assert dated(api) == ("copy", "2001-01-01T01:01:01")
    api.post("/trash/restore", ids=[2])
    assert api.get("/images")["items"] == before
    sync({"b.xmp": None})
    assert (tags(api, 2), dated(api, 2)[0]) == ([], "taken")


def test_a_replaced_picture_has_new_facts_and_keeps_its_tags(api):
    api.upload({"a.jpg": picture(1, "JPEG", exif=TAKEN, xmp=xmp("old"))})
    api.call("PUT", "/images/1/file", files={"file": picture(2, "JPEG", xmp=xmp("new", xmp_Rating=1))})
    assert (tags(api), photo(api), dated(api)[0]) == (["new", "old"], {"rating": 1}, "added")


def as_upgraded(library, ids):
    """Leaves the images as the migration from a format without their facts does."""
    with library.stores.database.writing() as tx:
        tx.execute(tables.photo_facts.delete())
        tx.execute(tables.tags.delete())
        tx.execute(tables.images.update().values(taken_at=None, dated_at=FILE_DATE, dated_from=None))
        tx.execute(tables.locations.update().values(sidecar_stamp="", sidecar_facts=None))
        tx.execute(tables.unread_photos.insert(), [{"image_id": image_id} for image_id in ids])


@pytest.mark.on_both_stores
def test_earlier_images_are_read_in_the_background_and_offline_ones_later(api, library, sync, folder):
    sync({"away/a.jpg": picture(1, "JPEG", xmp=xmp("far")), "b.png": picture(2), "b.xmp": xmp("beside")})
    api.upload({"c.jpg": picture(3, "JPEG", xmp=xmp("inner", exif_DateTimeOriginal="2001-01-01T01:01:01"))})
    before = api.get("/images")["items"]
    as_upgraded(library, [1, 2, 3])
    (folder / "away").rename(folder.with_name("away"))
    library.jobs.finish("reread")
    assert [tag["name"] for tag in api.get("/tags")["items"]] == ["beside", "inner"]
    folder.with_name("away").rename(folder / "away")
    sync()
    assert api.get("/images")["items"] == before
    with library.stores.database.reading() as tx:
        assert UNREAD.ids(tx) == []
