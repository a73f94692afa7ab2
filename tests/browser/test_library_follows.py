"""The open library follows its folder and other tabs."""

import pytest
from playwright.sync_api import expect

from tests.browser.library_steps import many_pictures, tile, tile_names
from tests.browser.steps import glance, names_in
from tests.pictures import picture, write_pictures


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "photos").mkdir()
    return tmp_path / "photos"


@pytest.fixture
def watching(serve, folder):
    return serve(watched=folder)


def test_an_empty_library_says_that_its_folder_is_watched(open_page, watching, folder):
    page = open_page(watching)
    expect(page.get_by_text("The folder is being watched")).to_be_visible()
    expect(page.get_by_text("put in “photos” appear here")).to_be_visible()
    write_pictures(folder, {"first.png": 1})
    expect(tile(page, "first.png")).to_be_focused()
    expect(page.get_by_text("The folder is being watched")).to_be_hidden()


def test_removed_and_renamed_files_show_in_the_open_page(open_page, watching, folder):
    write_pictures(folder, {"a.png": 1, "b.png": 2, "c.png": 3, "d.png": 4})
    page = open_page(watching, "#/library?sort=name", viewport={"width": 1440, "height": 800})
    expect(page.get_by_text("4 pictures. Choose")).to_be_visible()
    page.get_by_label("Select a.png").check()
    (folder / "a.png").rename(folder / "z.png")
    (folder / "b.png").unlink()
    expect(page.get_by_label("Select z.png")).to_be_checked()
    expect(page.get_by_label("Select z.png")).to_be_focused()
    for _ in ("as it follows", "after a reload"):
        expect(page.get_by_text("3 pictures, and 1 missing.")).to_be_visible()
        expect(page.locator(".badge.missing")).to_have_count(1)
        expect(tile(page, "b.png").locator(".badge.missing")).to_be_visible()
        assert tile_names(page) == ["b.png", "c.png", "d.png", "z.png"]
        page.reload()

    page.locator("#filter-missing").select_option("Present")
    expect(page.get_by_text("3 pictures. Choose")).to_be_visible()
    page.get_by_role("button", name="Clear filters").click()
    page.get_by_role("button", name="Show missing").click()
    expect(page.get_by_text("1 missing picture.")).to_be_visible()
    assert tile_names(page) == ["b.png"]
    page.get_by_role("button", name="Remove missing").dblclick()
    expect(page.locator(".going li")).to_have_text(["b.png"])
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No picture matches")).to_be_visible()
    assert names_in(watching, "/trash") == ["b.png"]


def test_refused_files_are_listed_until_they_are_mended(open_page, watching, folder):
    page = open_page(watching)
    (folder / "<b>notes.png").write_bytes(b"words")
    page.get_by_text("1 file was refused").click()
    files = page.get_by_label("Refused files").get_by_role("listitem")
    expect(files).to_contain_text(["photos/<b>notes.png Not an image"])
    (folder / "cut.png").write_bytes(picture(1)[:200])
    expect(files).to_have_count(2)
    write_pictures(folder, {"<b>notes.png": 2, "cut.png": 1})
    expect(page.locator(".virtual img")).to_have_count(2)
    expect(page.locator(".refused")).to_be_hidden()


def test_deleted_files_are_counted_and_admitted_and_repeats_are_told(open_page, watching, folder):
    write_pictures(folder, {"a.png": 1, "<b>.png": 2, "c.png": 3, "d.png": 4, "again/d.png": 4})
    page = open_page(watching)
    expect(page.get_by_text("1 file repeats another.")).to_be_visible()
    expect(page.get_by_text("4 pictures. Choose")).to_be_visible()
    watching.post("/trash", ids=[i["id"] for i in watching.get("/images")["items"] if i["name"] != "d.png"])
    glance(page)
    page.get_by_text("3 deleted files are passed over").click()
    page.get_by_role("button", name="Admit photos/<b>.png").dblclick()
    expect(page.get_by_text("2 deleted files are passed over")).to_be_visible()
    page.get_by_role("button", name="Admit all").click()
    page.get_by_role("dialog").get_by_role("button", name="Admit").click()
    expect(page.get_by_text("4 pictures. Choose")).to_be_visible()
    expect(page.locator(".deleted_files")).to_be_hidden()


def test_changes_elsewhere_keep_the_place_the_focus_and_the_selection(open_page, empty):
    ids = many_pictures(empty, 120)
    page = open_page(empty)
    expect(tile(page, "119.png")).to_be_focused()
    columns = page.locator(".virtual li").evaluate_all("all => all.filter((li) => !li.offsetTop).length")
    for _ in range(9):
        page.keyboard.press("ArrowDown")
    name = f"{119 - 9 * columns}.png"
    expect(tile(page, name)).to_be_focused()
    page.keyboard.press("x")
    expect(page.get_by_text("1 selected")).to_be_visible()
    place = tile(page, name).locator("..").bounding_box()
    assert page.evaluate("scrollY") > 0

    empty.upload({f"new-{n}.png": picture(500 + n) for n in range(2 * columns)})
    glance(page)
    expect(page.get_by_text(f"{120 + 2 * columns} pictures")).to_be_attached()
    expect(tile(page, name)).to_be_focused()
    expect(page.get_by_label(f"Select {name}")).to_be_checked()
    assert tile(page, name).locator("..").bounding_box() == pytest.approx(place, abs=1)

    empty.post("/trash", ids=[ids[119 - 9 * columns]])
    glance(page)
    expect(tile(page, f"{118 - 9 * columns}.png")).to_be_focused()
    expect(page.get_by_label("Selection", exact=True)).to_be_hidden()


def test_a_second_tab_follows_tags_and_deletions(open_page, empty):
    empty.upload({"a.png": picture(1), "b.png": picture(2)})
    page = open_page(empty)
    other = page.context.new_page()
    other.goto(empty.url)
    expect(other.locator(".virtual img")).to_have_count(2)
    page.get_by_label("Select a.png").check()
    page.keyboard.press("t")
    page.get_by_label("Tags to add").fill("holiday")
    page.keyboard.press("Enter")
    expect(other.locator("#filter-tag")).to_contain_text("holiday (1)")
    page.get_by_label("Select b.png").check()
    page.keyboard.press("Delete")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(other.locator(".virtual img")).to_have_count(1)
    assert tile_names(other) == ["a.png"]
