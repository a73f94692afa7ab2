import io
import shutil
from urllib.parse import unquote

from PIL import Image

from likewise.app.ingest import uploads
from likewise.storage.errors import DiskFull
from tests.pictures import picture, pictures


def dated(seed, day):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = f"2020:03:{day:02} 23:30:00"
    return picture(seed, "JPEG", exif=exif)


def test_each_file_gets_its_own_outcome_in_order(api):
    [known] = api.upload([picture(1)])
    sent = {"new.png": picture(2), "text.png": b"words", "known.png": picture(1), "twin.png": picture(2)}
    items = api.call("POST", "/images", files=[("files", file) for file in sent.items()])["items"]
    assert [(item["filename"], item["status"], item["id"]) for item in items] == [
        ("new.png", "created", known + 1),
        ("text.png", "rejected", None),
        ("known.png", "duplicate", known),
        ("twin.png", "duplicate", known + 1),
    ]
    assert "not an image" in items[1]["error"].lower()


def test_an_upload_with_nothing_acceptable_is_refused_with_the_cause(api):
    status, detail = api.refusal("POST", "/images", files=[("files", ("empty.jpg", b""))])
    assert status == 422
    assert "empty.jpg" in detail
    assert api.get("/images")["total"] == 0


def test_an_image_is_described_and_served_and_its_lost_thumbnail_is_made_again(api, tmp_path):
    content = picture(1, "JPEG", size=(600, 300))
    [image] = api.upload({'the "best"/é.jpg': content})
    facts = api.get(f"/images/{image}")
    assert [facts[key] for key in ("folder", "name", "format", "width", "height")] == [
        'the "best"',
        "é.jpg",
        "JPEG",
        600,
        300,
    ]
    for query, disposition in (("", "inline"), ("?download=true", "attachment")):
        reply = api.request("GET", f"/images/{image}/file{query}")
        assert reply.content == content
        assert reply.headers["Content-Disposition"] == f"{disposition}; filename*=UTF-8''%C3%A9.jpg"
    thumbnail = api.request("GET", f"/images/{image}/thumbnail")
    assert Image.open(io.BytesIO(thumbnail.content)).size == (256, 128)
    again = api.request(
        "GET", f"/images/{image}/thumbnail", headers={"If-None-Match": thumbnail.headers["ETag"]}
    )
    assert again.status_code == 304
    shutil.rmtree(tmp_path / "library" / "thumbnails")
    assert api.request("GET", f"/images/{image}/thumbnail").content == thumbnail.content


def test_a_name_stays_text(api):
    for n, (sent, kept) in enumerate(
        [
            ("../../etc/passwd", "passwd"),
            (
                "<img src=x onerror=alert(1)>'; DROP TABLE images;--",
                "<img src=x onerror=alert(1)>'; DROP TABLE images;--",
            ),
            ("cafe\u0301 🙂.png", "café 🙂.png"),
            ("..", "unnamed"),
            ('12" 50%20.png', '12" 50%20.png'),  # As browsers do, httpx sends a quote as %22.
        ]
    ):
        [image] = api.upload({sent: picture(n)})
        assert api.get(f"/images/{image}")["name"] == kept
        disposition = api.request("GET", f"/images/{image}/file").headers["Content-Disposition"]
        assert unquote(disposition.removeprefix("inline; filename*=UTF-8''")) == kept


def test_a_deleted_image_is_gone_with_its_marks_and_bytes_and_its_id_is_not_reused(api, tmp_path):
    query, kept, doomed = api.upload(pictures(3))
    entry = api.post("/feedback", image_id=query, relevant=[kept, doomed])["id"]
    assert doomed in api.search(image_id=query)
    api.call("DELETE", f"/images/{doomed}")
    assert api.search(image_id=query) == [kept]
    assert api.get(f"/feedback/{entry}")["relevant"] == [kept]
    assert api.refusal("GET", f"/images/{doomed}/file")[0] == 404
    assert len(list((tmp_path / "library").glob("originals/*/*"))) == 2
    assert api.upload([picture(2)]) == [doomed + 1]


def test_pages_follow_the_sort_order_without_gaps(api):
    api.upload({"b": dated(1, 9), "C": dated(2, 5), "a": dated(3, 5), "d": picture(4)})
    for order, expected in [
        ({}, "daCb"),
        ({"sort": "name"}, "abCd"),
        ({"sort": "name", "order": "desc"}, "dCba"),
        ({"sort": "date"}, "dbaC"),
    ]:
        first = api.get("/images", limit=3, **order)
        rest = api.get("/images", limit=3, cursor=first["next_cursor"], **order)
        assert "".join(item["name"] for item in first["items"] + rest["items"]) == expected
        assert (rest["total"], rest["next_cursor"]) == (4, None)


def test_filters(api):
    a, b, c = api.upload({"x/a": dated(1, 1), "x/y/b": dated(2, 2), "x y/c": dated(3, 3)})
    api.post("/images/tag", ids=[a, b, c], add=["red", "big"])
    api.post("/images/tag", ids=[a], remove=["big"])
    api.post("/images/tag", ids=[c], remove=["red"])
    for wanted, expected in [
        ({"tag": ["red"]}, "ab"),
        ({"tag": ["red", "big"]}, "b"),
        ({"folder": "x"}, "ab"),
        ({"folder": "x/y"}, "b"),
        ({"folder": "%"}, ""),
        ({"date_from": "2020-03-02", "date_to": "2020-03-02"}, "b"),
    ]:
        page = api.get("/images", sort="name", **wanted)
        assert ("".join(item["name"] for item in page["items"]), page["total"]) == (expected, len(expected))


def test_an_upload_that_fails_leaves_no_bytes_behind(api, tmp_path, monkeypatch):
    def full(*_):
        raise DiskFull

    monkeypatch.setattr(uploads, "schedule_builds", full)
    assert api.refusal("POST", "/images", files=[("files", content) for content in pictures(3)])[0] == 507
    assert list((tmp_path / "library").glob("originals/*/*")) == []
