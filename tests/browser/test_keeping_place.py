"""The page keeps the user's place, and its keys work wherever it names them."""

from playwright.sync_api import expect

from tests.browser.steps import glance, mark, marks, results, saved
from tests.pictures import pictures

POSITION = "plane => ['--scale', '--left', '--top'].map((name) => plane.style.getPropertyValue(name))"


def test_keys_work_on_the_map_at_once_and_back_keeps_its_zoom(open_page, empty):
    empty.upload(pictures(25))
    empty.wait_ready()
    page = open_page(empty, "#/map")
    expect(page.locator(".plane a")).to_have_count(25)
    for key in "++n":
        page.keyboard.press(key)
    expect(page.locator(".plane a").first).to_be_focused()
    position = page.locator(".plane").evaluate(POSITION)
    assert float(position[0]) > 2
    page.keyboard.press("Enter")
    results(page)
    page.go_back()
    expect(page.locator(".plane a")).to_have_count(25)
    assert page.locator(".plane").evaluate(POSITION) == position


def test_more_results_survives_a_deleted_result_and_a_reload_and_so_does_its_end(open_page, empty):
    ids = empty.upload(pictures(30))
    empty.wait_ready()
    page = open_page(empty, f"#/search?image={ids[0]}")
    results(page)
    empty.post("/trash", ids=empty.search(image_id=ids[0])[:1])
    glance(page)
    results(page, 19)
    mark(page, 0, "Right")
    page.reload()
    page.get_by_role("button", name="More results").click()
    results(page, 28)
    page.reload()
    results(page, 28)
    expect(page.get_by_role("button", name="More results")).to_be_hidden()


def test_y_and_n_mark_in_the_viewer_and_lead_on(open_page, demo):
    page = open_page(demo, "#/search?image=1")
    names = results(page)
    page.keyboard.press("v")
    for name, key in zip(names, "yn", strict=False):
        expect(page.locator(".details h2")).to_have_text(name)
        page.keyboard.press(key)
    saved(demo, [(1, 1)])
    page.keyboard.press("Escape")
    expect(page.locator(".results .picture").nth(2)).to_be_focused()
    assert marks(page) == [f"Right: {names[0]}", f"Wrong: {names[1]}"]

    page.keyboard.press("b")
    page.get_by_role("link", name="Back to the search").click()
    assert results(page) == names
    page.get_by_label(f"Enlarge {names[3]}").click()
    page.get_by_role("link", name="Add as an example").click()
    expect(page.locator(".examples li")).to_have_count(2)
