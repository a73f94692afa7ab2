import os
from datetime import datetime

from playwright.sync_api import expect

from tests.browser.steps import choose, glance, serious_violations
from tests.metadata import takeout, xmp
from tests.pictures import picture, write_pictures

PHONE = {"viewport": {"width": 390, "height": 844}}


def report(page):
    return page.get_by_label("Adding pictures")


def test_sidecars_reach_their_pictures_across_batches_and_files_keep_their_dates(open_page, empty, tmp_path):
    folder = write_pictures(tmp_path / "trip", {f"{n}.png": n for n in range(14)})
    for n in range(12):
        (folder / f"{n}.xmp").write_bytes(xmp(f"word {n}"))
    others = {
        "12.png.json": takeout(datetime.fromisoformat("2011-01-02")),
        "13.xmp": b"<",
        "lost.xmp": xmp("a"),
    }
    for name, content in (others | {"13.aae": b"<plist/>"}).items():
        (folder / name).write_bytes(content)
    for path in folder.iterdir():
        os.utime(path, (1e9, 1e9))
    page, batches = open_page(empty), []
    page.on("request", lambda request: request.url.endswith("/images") and batches.append(request))
    choose(page, "Choose a folder", folder)
    for words in ("Added 14 pictures.", "13 sidecars used", "3 sidecars not used"):
        expect(report(page)).to_contain_text(words)
    for words in ("13.xmp It cannot be read as XMP", "lost.xmp It found no picture", "13.aae Only sidecars"):
        expect(report(page).get_by_text(words)).to_be_visible()
    images = {image["name"]: image for image in empty.get("/images")["items"]}
    assert len(batches) == 2
    assert [images[f"{n}.png"]["tags"] for n in range(12)] == [[f"word {n}"] for n in range(12)]
    assert (images["12.png"]["date_source"], images["13.png"]["date_source"]) == ("takeout", "file")
    assert datetime.fromisoformat(images["13.png"]["date"]).timestamp() == 1e9


def test_a_repeat_names_its_image_and_on_a_phone_the_report_covers_nothing(open_page, empty):
    empty.upload({"trip/<b>first.png": picture(1)})
    page = open_page(empty, **PHONE)
    page.get_by_role("button", name="Add pictures").click()
    choose(page, "Choose files", {"again.png": picture(1)})
    expect(report(page).get_by_text("again.png is the same file as trip/<b>first.png.")).to_be_visible()
    box = report(page).bounding_box()
    assert box["y"] + box["height"] <= page.locator("main").bounding_box()["y"]
    assert serious_violations(page) == []
    report(page).get_by_role("button", name="Enlarge").click()
    expect(page.get_by_role("heading", name="<b>first.png")).to_be_visible()


def test_an_upload_that_fails_names_the_cause_once_and_until_it_is_mended(open_page, empty):
    page = open_page(empty, tolerate=["ERR_FAILED", "503"])
    expect(page.get_by_text("Add your first pictures")).to_be_visible()
    page.route("**/api/v1/**", lambda route: route.abort())
    choose(page, "Choose files", {"a.png": picture(1), "b.png": picture(2)})
    expect(report(page)).to_contain_text("2 not sent")
    glance(page)
    expect(page.get_by_text("The server cannot be reached")).to_have_count(1)
    page.unroute_all()
    glance(page)
    expect(page.get_by_text("The server cannot be reached")).to_have_count(0)
    busy = {"status": 503, "json": {"detail": "The server is busy."}}
    page.route("**/api/v1/images", lambda route: route.fulfill(**busy), times=1)
    for words in ("a.png, b.png The server is busy.", "Added 2 pictures."):
        page.get_by_role("button", name="Send them again").click()
        expect(report(page)).to_contain_text(words)
    expect(page.get_by_text("The server is busy")).to_have_count(0)
