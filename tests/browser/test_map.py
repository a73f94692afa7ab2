import re

import pytest
from playwright.sync_api import expect

from tests.browser.gestures import PHONE, drag, middle, pinch_open, too_small_for_a_finger, touch
from tests.browser.steps import glance, teach_tints
from tests.client import wait_for
from tests.pictures import picture, pictures

IS_IN_REACH = """() => {
    const point = document.activeElement;
    const { left, top, width, height } = point.getBoundingClientRect();
    // A picture with the focus lies on top, so look at all that lies there.
    const under = document.elementsFromPoint(left + width / 2, top + height / 2);
    const links = under.filter((element) => element.matches("a, button"));
    return links.length === 1 && links[0] === point && point.offsetWidth >= 44;
}"""


@pytest.fixture
def crowded(empty):
    """Twelve of its pictures differ only after their last pixel, and so have one place on the map."""
    empty.upload([*pictures(20, start=1), *(picture(0) + bytes(n) for n in range(12))])
    empty.wait_ready()
    return empty


def open_map(open_page, server, **options):
    page = open_page(server, "#/map", **options)
    expect(page.locator(".plane a").first).to_be_visible()
    return page, page.locator(".plane"), page.locator(".sheet")


@pytest.mark.parametrize("screen", [{}, PHONE], ids=["desktop", "phone"])
def test_every_picture_can_be_reached_by_keys_and_lies_free_at_the_largest_scale(open_page, crowded, screen):
    page, plane, _ = open_map(open_page, crowded, **screen)
    plane.focus()
    for _ in range(12):
        page.keyboard.press("+")
    expect(page.get_by_label("Zoom in")).to_be_disabled()
    visited = []
    for _ in range(32):
        page.keyboard.press("n")
        assert page.evaluate(IS_IN_REACH)
        visited.append(page.evaluate("document.activeElement.title"))
    assert len(set(visited)) == 32
    page.keyboard.press("p")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile(rf"search.*image={int(visited[-2].removesuffix('.png')) + 1}\b"))


def test_the_wheel_zooms_and_a_drag_pans_without_opening_the_picture_under_it(open_page, crowded):
    page, plane, sheet = open_map(open_page, crowded)
    whole, address = sheet.bounding_box(), page.url
    point = plane.get_by_title("3.png", exact=True)
    x, y = middle(point)
    page.mouse.move(x, y)
    page.mouse.wheel(0, -250)
    wait_for(lambda: sheet.bounding_box()["width"] > 1.5 * whole["width"])
    plane.focus()
    page.keyboard.press("n")
    x, y = middle(plane.locator(":focus"))
    before = sheet.bounding_box()["x"]
    step = 40 if before < whole["x"] - 40 else -40
    drag(page, (x, y), (x + step, y))
    assert (sheet.bounding_box()["x"], page.url) == (pytest.approx(before + step, abs=1), address)
    page.keyboard.press("ArrowRight" if step > 0 else "ArrowLeft")
    assert (sheet.bounding_box()["x"] - before - step) * step < 0
    page.get_by_label("Show all of it").click()
    assert sheet.bounding_box() == whole
    point.click()
    expect(page).to_have_url(re.compile(r"search.*image=4\b"))


def test_the_button_zooms_towards_a_picture_and_not_into_the_void(open_page, empty):
    empty.upload(pictures(2))
    empty.wait_ready()
    page, plane, _ = open_map(open_page, empty)
    for _ in range(4):
        page.get_by_label("Zoom in").click()
    frame = plane.bounding_box()
    places = [middle(point) for point in plane.locator("a").all()]
    assert any(
        0 < x - frame["x"] < frame["width"] and 0 < y - frame["y"] < frame["height"] for x, y in places
    )


def test_fingers_zoom_and_pan_the_map(open_page, crowded):
    page, plane, sheet = open_map(open_page, crowded, **PHONE)
    assert too_small_for_a_finger(page.locator(".view")) == []
    whole, (x, y) = sheet.bounding_box(), middle(plane)
    pinch_open(page, x, y)
    wait_for(lambda: sheet.bounding_box()["width"] == pytest.approx(3 * whole["width"], abs=5))
    top = sheet.bounding_box()["y"]
    touch(page, ((x, y), (x, y + 80)))
    wait_for(lambda: sheet.bounding_box()["y"] == pytest.approx(top + 80, abs=2))


def test_the_map_follows_the_library_and_the_lens(open_page, demo):
    page, plane, _ = open_map(open_page, demo)
    slider = page.get_by_label("From before learning to after")
    expect(slider).to_be_hidden()
    count = plane.locator("a").count()
    demo.call("DELETE", f"/images/{demo.get('/lenses/default/map')['items'][0]['id']}")
    glance(page)
    expect(plane.locator("a")).to_have_count(count - 1)
    teach_tints(demo)
    expect(slider).to_be_visible()
    expect(slider).to_have_value("100")


def test_a_reload_in_the_middle_of_a_glide_finds_the_map_at_its_end(open_page, demo):
    teach_tints(demo)
    demo.wait_ready()
    page, _, _ = open_map(open_page, demo)
    slider = page.get_by_label("From before learning to after")
    expect(slider).to_have_value("100")
    # The second click has the view recorded, as a hand that comes to rest does.
    page.get_by_role("button", name="Before").evaluate("button => [button.click(), document.body.click()]")
    page.reload()
    expect(slider).to_be_visible()
    expect(slider).to_have_value("0")
