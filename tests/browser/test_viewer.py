import os
import re
from datetime import datetime

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.browser.gestures import PHONE, drag, middle, pinch_open, too_small_for_a_finger, touch
from tests.browser.steps import after_leaving, glance, settle
from tests.client import wait_for
from tests.metadata import xmp
from tests.pictures import picture, write_pictures

BY_NAME = "#/library?sort=name"


@pytest.fixture
def three(empty):
    empty.upload({f"{name}.jpg": picture(n, "JPEG", (800, 600)) for n, name in enumerate("abc")})
    return empty


def enlarge(page, name):
    page.get_by_label(f"Enlarge {name}").click()
    viewer = page.get_by_role("dialog", name="Picture")
    expect(viewer.get_by_role("link", name="Download")).to_be_visible()
    return viewer


def box(page):
    """Where the picture lies. It is looked up and measured at once, as a sharper copy may replace it."""
    return page.evaluate("document.querySelector('.stage img').getBoundingClientRect().toJSON()")


def pixels_across(page):
    return page.evaluate("document.querySelector('.stage img').naturalWidth")


def entries_before(page):
    return page.evaluate("navigation.currentEntry.index")


def test_failing_details_after_next_show_an_error_and_nothing_of_the_previous_picture(open_page, three):
    page = open_page(three, BY_NAME, tolerate=["500"])
    viewer = enlarge(page, "a.jpg")
    page.route(
        "**/api/v1/images/2", lambda route: route.fulfill(status=500, json={"detail": "The disk is full."})
    )
    viewer.get_by_label("Next picture").click()
    expect(viewer.get_by_role("alert").first).to_have_text("The details cannot be shown. The disk is full.")
    expect(viewer).not_to_contain_text("a.jpg")
    expect(viewer.get_by_role("link")).to_have_count(0)
    expect(viewer.locator(".stage img")).to_have_attribute("alt", "b.jpg")

    page.unroute("**/api/v1/images/2")
    viewer.get_by_role("button", name="Try again").click()
    with page.expect_download() as download:
        viewer.get_by_role("link", name="Download").click()
    assert download.value.suggested_filename == "b.jpg"
    expect(viewer).not_to_contain_text("The disk is full.")


def test_the_viewer_tells_when_its_picture_is_deleted_elsewhere(open_page, three):
    page = open_page(three, BY_NAME, tolerate=["404"])
    viewer = enlarge(page, "b.jpg")
    three.call("DELETE", "/images/2")
    glance(page)
    expect(viewer.get_by_role("alert").first).to_contain_text("There is no image with id 2.")
    expect(viewer.get_by_role("link")).to_have_count(0)


def test_buttons_keys_the_wheel_and_a_double_click_zoom_and_a_drag_pans(open_page, empty):
    empty.upload({f"{name}.jpg": picture(n, "JPEG", (2400, 1800)) for n, name in enumerate("ab")})
    page = open_page(empty, BY_NAME)
    viewer = enlarge(page, "a.jpg")
    whole = box(page)
    wait_for(lambda: pixels_across(page) == 1600)
    viewer.get_by_label("Zoom in").dblclick()
    assert box(page)["width"] == pytest.approx(whole["width"] * 1.6**2, abs=1)
    wait_for(lambda: pixels_across(page) == 2400)
    page.keyboard.press("-")
    zoomed = box(page)
    assert zoomed["width"] == pytest.approx(whole["width"] * 1.6, abs=1)
    drag(page, (400, 400), (500, 450))
    assert (box(page)["x"], box(page)["y"]) == pytest.approx((zoomed["x"] + 100, zoomed["y"] + 50), abs=1)
    for _ in range(3):
        page.keyboard.press("Shift+ArrowLeft")
    assert box(page)["x"] == pytest.approx(0, abs=1)
    page.keyboard.press("0")
    assert box(page) == whole

    def share_at_pointer():
        return (300 - box(page)["x"]) / box(page)["width"]

    before = share_at_pointer()
    page.mouse.move(300, 400)
    page.mouse.wheel(0, -250)
    wait_for(lambda: box(page)["width"] > 1.5 * whole["width"])
    assert share_at_pointer() == pytest.approx(before, abs=0.01)
    viewer.get_by_label("Show all of it").click()
    page.mouse.dblclick(300, 400)
    assert box(page)["width"] > 2 * whole["width"]
    page.keyboard.press("ArrowRight")
    expect(viewer.get_by_role("heading")).to_have_text("b.jpg")
    assert box(page) == whole


def test_a_finger_swipes_between_pictures_and_pans_one_that_is_pinched_open(open_page, three):
    page = open_page(three, BY_NAME, **PHONE)
    viewer = enlarge(page, "a.jpg")
    assert too_small_for_a_finger(viewer) == []
    x, y = middle(viewer.locator(".stage"))
    leftwards = (x + 50, y - 60), (x - 50, y - 60)
    for finger, name in ((leftwards, "b.jpg"), (leftwards, "c.jpg"), (leftwards[::-1], "b.jpg")):
        touch(page, finger)
        expect(viewer.get_by_role("heading")).to_have_text(name)
    pinch_open(page, x, y)
    wait_for(lambda: box(page)["width"] == pytest.approx(3 * 320, abs=5))
    left = box(page)["x"]
    touch(page, leftwards)
    wait_for(lambda: box(page)["x"] == pytest.approx(left - 100, abs=2))
    expect(viewer.get_by_role("heading")).to_have_text("b.jpg")


def test_back_closes_the_viewer_and_no_way_out_leaves_an_entry_in_the_history(open_page, three):
    page = open_page(three, BY_NAME)
    settle(page)
    address, entries, view = page.url, entries_before(page), page.locator(".view").element_handle()
    for leave in (
        page.go_back,
        lambda: page.keyboard.press("Escape"),
        page.get_by_label("Close", exact=True).click,
    ):
        viewer = enlarge(page, "a.jpg")
        page.keyboard.press("ArrowRight")
        leave()
        expect(viewer).to_have_count(0)
        expect(page.locator(".virtual .picture").nth(1)).to_be_focused()
        assert (page.url, entries_before(page), view.is_visible()) == (address, entries, True)

    after_leaving(page, enlarge(page, "a.jpg").get_by_role("link", name="Find similar").click)
    expect(page).to_have_url(re.compile("search.*image=1"))
    assert entries_before(page) == entries + 1
    after_leaving(page, page.go_back)
    expect(page).to_have_url(address)

    enlarge(page, "a.jpg")
    page.reload()
    settle(page)
    wait_for(lambda: entries_before(page) == entries)


def test_the_date_is_the_one_that_filters_use_and_a_missing_file_is_not_downloaded(
    open_page, empty, tmp_path
):
    folder = write_pictures(tmp_path / "photos", {"scan.png": 1})
    os.utime(folder / "scan.png", (0, datetime(2011, 3, 4, 23, 30).timestamp()))  # noqa: DTZ001
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2019:07:08 00:15:00"
    (folder / "shot.jpg").write_bytes(picture(2, "JPEG", exif=exif))
    empty.library.folders.import_folder(folder)
    page = open_page(empty, BY_NAME, tolerate=["404"], locale="en-US", timezone_id="Pacific/Auckland")
    downloads = []
    page.on("download", lambda download: downloads.append(download.suggested_filename))
    viewer = enlarge(page, "scan.png")
    date = viewer.locator("dt:text-is('Date') + dd")
    expect(date).to_have_text(re.compile("Mar 4, 2011.*The file's date"))
    assert empty.get("/images", date_from="2011-03-04", date_to="2011-03-04")["total"] == 1

    (folder / "scan.png").unlink()
    viewer.get_by_role("link", name="Download").click()
    expect(viewer).to_contain_text("The file is missing, so it cannot be downloaded.")
    page.keyboard.press("ArrowRight")
    expect(date).to_have_text(re.compile("Jul 8, 2019.*When it was taken"))
    expect(viewer).not_to_contain_text("missing")
    with page.expect_download():
        viewer.get_by_role("link", name="Download").dblclick()
    page.keyboard.press("Escape")
    expect(viewer).to_have_count(0)
    assert downloads == ["shot.jpg"]


@pytest.mark.parametrize(
    ("size", "across", "along"), [((1080, 16000), "width", "y"), ((12000, 1500), "height", "x")]
)
def test_a_long_picture_opens_readably_at_its_start_and_scrolls(open_page, empty, size, across, along):
    empty.upload({"long.jpg": picture(1, "JPEG", size)})
    page = open_page(empty)
    viewer = enlarge(page, "long.jpg")
    wait_for(lambda: pixels_across(page) >= 800)
    assert (box(page)[across], box(page)[along]) == pytest.approx((800, 0), abs=1)
    page.mouse.move(400, 300)
    page.mouse.wheel(0, 500)
    wait_for(lambda: box(page)[along] < -400)
    assert box(page)[across] == pytest.approx(800, abs=1)
    viewer.get_by_label("Show all of it").click()
    assert box(page)[across] < 200


def test_the_viewer_shows_what_a_photo_says_as_text_and_where_its_date_is_from(open_page, empty):
    said = {
        "dc_description": "&lt;b>Dawn&lt;/b> " + "x" * 80,
        "xmp_Rating": 4,
        "tiff_Model": "M6",
        "aux_Lens": "50mm",
    }
    packet = xmp("harbour", exif_GPSLatitude="33,51.6S", exif_GPSLongitude="151,12E", **said)
    empty.upload({"IMG-20140607-WA0003.jpg": picture(1, "JPEG", xmp=packet)})
    page = open_page(empty, BY_NAME, viewport={"width": 320, "height": 640}, locale="en-US")
    viewer = enlarge(page, "IMG-20140607-WA0003.jpg")
    for text in ("<b>Dawn</b>", "Jun 7, 2014From the file's name", "33.86000° S, 151.20000° E", "M650mm"):
        expect(viewer).to_contain_text(text)
    expect(viewer.get_by_role("img", name="4 of 5 stars")).to_be_visible()
    expect(viewer.get_by_role("link", name="harbour")).to_be_visible()
    assert viewer.locator(".details").evaluate("side => side.scrollWidth <= side.clientWidth")


def test_zooming_in_takes_the_file_only_if_a_browser_shows_it_as_we_do(open_page, empty, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for seed, (name, down) in enumerate({"plain": 72, "stretched": 80, "turned": 72}.items()):
        (folder / f"{name}.jpg").write_bytes(picture(seed, "JPEG", (1800, 1400), dpi=(72, down)))
    (folder / "turned.xmp").write_bytes(xmp(tiff_Orientation=3))
    empty.library.folders.import_folder(folder)
    page = open_page(empty, BY_NAME)
    for name, shown in {"stretched": "preview", "turned": "preview", "plain": "file"}.items():
        large = enlarge(page, f"{name}.jpg").locator(".stage img")
        expect(large).to_have_attribute("src", re.compile("/preview$"))
        for _ in range(4):
            page.keyboard.press("+")
        expect(page.get_by_label("Loading the large picture")).to_be_hidden()
        expect(large).to_have_attribute("src", re.compile(f"/{shown}$"))
        page.keyboard.press("Escape")
