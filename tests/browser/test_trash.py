from playwright.sync_api import expect

from tests.browser.steps import names_in
from tests.pictures import picture, pictures


def delete_in_the_library(page, name):
    page.get_by_label(f"Select {name}").check()
    page.keyboard.press("Delete")
    expect(page.locator(".going li")).to_have_text([name])
    page.get_by_role("dialog").get_by_role("button", name="Delete").dblclick()
    expect(page.get_by_text("1 picture. Choose")).to_be_visible()


def test_a_deleted_picture_comes_back_by_undo_or_from_the_trash(open_page, empty):
    wanted, _ = empty.upload({"wanted.png": picture(1), "other.png": picture(2)})
    empty.post("/images/tag", ids=[wanted], add=["holiday"])
    page = open_page(empty)
    delete_in_the_library(page, "wanted.png")
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("2 pictures. Choose")).to_be_visible()
    delete_in_the_library(page, "wanted.png")
    page.get_by_role("link", name="Trash").click()
    expect(page.locator(".trashed li")).to_contain_text("Here until")
    expect(page.locator(".trashed img")).to_have_js_property("naturalWidth", 48)
    page.get_by_label("Restore wanted.png").click()
    expect(page.get_by_text("The trash is empty")).to_be_visible()
    assert empty.get(f"/images/{wanted}")["tags"] == ["holiday"]


def test_deleting_for_good_takes_only_what_it_showed(open_page, empty):
    ids = empty.upload(pictures(4))
    empty.post("/trash", ids=ids[:3])
    page = open_page(empty, "#/trash")
    question = page.get_by_role("dialog")
    page.get_by_label("Select 1.png").check()
    page.get_by_label("Selection", exact=True).get_by_role("button", name="Delete for good").click()
    expect(page.locator(".going li")).to_have_text(["1.png"])
    expect(question).to_contain_text("Files in imported folders stay on disk")
    question.get_by_role("button", name="Delete for good").click()
    expect(page.locator(".trashed li")).to_have_count(2)

    page.get_by_role("button", name="Empty the trash").click()
    expect(page.locator(".going li")).to_have_count(2)
    empty.post("/trash", ids=ids[3:])
    question.get_by_role("button", name="Delete for good").click()
    expect(question).to_contain_text("The trash has changed meanwhile")
    question.get_by_role("button", name="Cancel").click()
    expect(page.locator(".trashed li")).to_have_count(3)
    assert names_in(empty, "/trash") == ["0.png", "2.png", "3.png"]
    page.get_by_role("button", name="Empty the trash").click()
    question.get_by_role("button", name="Delete for good").click()
    expect(page.get_by_text("The trash is empty")).to_be_visible()
    assert names_in(empty, "/trash") == names_in(empty, "/images") == []


def test_a_long_trash_is_paged_and_restored_whole(open_page, empty):
    empty.post("/trash", ids=empty.upload(pictures(52)) + empty.upload(pictures(52, start=52)))
    page = open_page(empty, "#/trash")
    page.get_by_role("button", name="More pictures").click()
    expect(page.locator(".trashed li")).to_have_count(104)
    page.get_by_role("button", name="Restore").nth(1).click()
    expect(page.locator(".trashed li")).to_have_count(103)
    # The second half of a double click, on the picture that has taken the place.
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.get_by_role("button", name="Restore all").click()
    expect(page.get_by_text("Restored 103 pictures")).to_be_visible()
    assert empty.get("/images")["total"] == 104
