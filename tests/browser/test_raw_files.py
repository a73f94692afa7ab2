from playwright.sync_api import expect

from tests.browser.library_steps import tile, tile_names
from tests.browser.steps import after_leaving, visit
from tests.browser.test_sets import downloaded, names_in
from tests.shots import jpeg, raw


def test_a_raw_file_and_its_jpeg_take_one_tile_that_stands_for_both(open_page, empty):
    empty.upload({"a.dng": raw(1), "A.JPG": jpeg(1), "b.jpg": jpeg(2)})
    page = open_page(empty)
    expect(tile(page, "A.JPG")).to_have_text("+RAW")
    expect(page.get_by_text("2 pictures (3 files).")).to_be_visible()
    assert tile_names(page) == ["b.jpg", "A.JPG"]

    page.get_by_label("Select A.JPG").check()
    expect(page.get_by_text("1 selected, 2 files")).to_be_visible()
    assert names_in(downloaded(page, "Selection", "Download")) == ["A.JPG", "a.dng"]
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("list", name="What goes").get_by_role("listitem")).to_have_text(
        ["A.JPG", "a.dng"]
    )
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("1 picture.")).to_be_visible()
    page.get_by_role("button", name="Undo").click()
    expect(tile(page, "A.JPG")).to_have_text("+RAW")


def test_sorting_keeps_the_selection_and_leaving_does_not(open_page, empty):
    empty.upload({"a.jpg": jpeg(1), "b.jpg": jpeg(2), "c.jpg": jpeg(3)})
    page = open_page(empty)
    page.get_by_label("Select a.jpg").check()
    page.get_by_label("Sort").select_option("name")
    expect(page.locator(".virtual input").first).to_be_checked()
    page.get_by_label("Select b.jpg").check()
    page.go_back()
    expect(page.locator(".virtual input").first).to_have_accessible_name("Select c.jpg")
    expect(page.get_by_text("2 selected")).to_be_visible()
    visit(page, "#/trash")
    after_leaving(page, page.go_back)
    expect(page.get_by_label("Select a.jpg")).not_to_be_checked()
