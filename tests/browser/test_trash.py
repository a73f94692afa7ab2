from playwright.sync_api import expect

from tests.browser import steps
from tests.browser.library_steps import hold
from tests.browser.steps import glance, names_in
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


def test_emptying_can_be_asked_for_again_while_the_list_is_slow_to_come(open_page, empty):
    empty.post("/trash", ids=empty.upload(pictures(2)))
    page = open_page(empty, "#/trash")
    page.get_by_role("button", name="Empty the trash").click()
    expect(page.locator(".going li")).to_have_count(2)
    steps.hold(page, "**/api/v1/trash?*")
    with page.expect_request("**/api/v1/trash?*"):
        page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.get_by_role("button", name="Empty the trash").click()
    expect(page.locator(".going li")).to_have_count(2)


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


def test_a_slow_delete_cannot_be_cancelled_and_happens_once(open_page, empty):
    empty.upload(pictures(2))
    page = open_page(empty, "#/duplicates")
    page.get_by_role("link", name="Library").click()
    deleting, question = hold(page, "/trash"), page.get_by_role("dialog")
    page.get_by_label("Select 0.png").check()
    page.keyboard.press("Delete")
    question.get_by_role("button", name="Delete").dblclick()
    expect(question.get_by_role("status")).to_have_text("Deleting… This can no longer be cancelled.")
    expect(question.get_by_role("button", name="Cancel")).to_be_disabled()
    # Chromium closes a dialog at the second Escape, even if its `cancel` event is refused.
    for key in ("Escape", "Escape", "Escape", "Enter"):
        page.keyboard.press(key)
    page.mouse.click(5, 400)
    expect(question).to_be_visible()
    page.go_back()
    expect(page.get_by_text("No duplicates")).to_be_visible()
    expect(question).to_contain_text("Deleting…")
    deleting.release()
    expect(page.get_by_text("Moved 1 picture to the trash")).to_be_visible()
    expect(question).to_have_count(0)
    assert (names_in(empty, "/trash"), len(deleting.routes)) == (["0.png"], 1)


def test_a_delete_that_failed_says_why_and_can_be_cancelled(open_page, empty):
    empty.upload(pictures(1))
    page = open_page(empty, tolerate=["503"])
    page.route("**/api/v1/trash", lambda route: route.fulfill(status=503, json={"detail": "It is busy."}))
    page.get_by_label("Select 0.png").check()
    page.keyboard.press("Delete")
    question = page.get_by_role("dialog")
    question.get_by_role("button", name="Delete").click()
    expect(question.get_by_role("alert")).to_have_text("It is busy.")
    expect(question.get_by_role("button", name="Cancel")).to_be_enabled()
    page.keyboard.press("Escape")
    expect(question).to_have_count(0)
    expect(page.get_by_text("1 selected")).to_be_visible()


def test_the_open_trash_follows_and_a_slow_restore_is_shown(open_page, empty):
    ids = empty.upload(pictures(4))
    empty.post("/trash", ids=ids[:3])
    page = open_page(empty, "#/trash", tolerate=["404"])
    page.get_by_role("button", name="Select all").click()
    expect(page.get_by_text("3 selected")).to_be_visible()
    page.get_by_label("Restore 1.png").focus()
    empty.post("/trash/restore", ids=ids[:1])
    empty.post("/trash", ids=ids[3:])
    glance(page)
    expect(page.locator(".trashed b")).to_have_text(["3.png", "2.png", "1.png"])
    expect(page.get_by_text("2 selected")).to_be_visible()
    expect(page.get_by_label("Restore 1.png")).to_be_focused()

    restoring = hold(page, "/trash/restore")
    page.get_by_label("Selection", exact=True).get_by_role("button", name="Restore").click()
    expect(page.get_by_text("Restoring…")).to_be_visible()
    empty.post("/trash/delete", ids=ids[1:2])
    restoring.release()
    expect(page.get_by_text("Restored 1 picture. 1 was no longer in the trash.")).to_be_visible()
    expect(page.get_by_text("Restoring…")).to_have_count(0)
    assert names_in(empty, "/images") == ["0.png", "2.png"]


def test_restoring_all_names_the_picture_that_must_stay(open_page, empty):
    ids = empty.upload({"old hat.png": picture(1), "scarf.png": picture(2), "new hat.png": picture(3)})
    empty.call("PATCH", f"/images/{ids[0]}", json={"external_id": "HAT"})
    empty.post("/trash", ids=ids[:2])
    empty.call("PATCH", f"/images/{ids[2]}", json={"external_id": "HAT"})
    page = open_page(empty, "#/trash", tolerate=["409"])
    page.get_by_role("button", name="Restore all").click()
    expect(page.locator("#problems")).to_contain_text("“old hat.png”, stays in the trash")
    expect(page.locator(".trashed li b")).to_have_text(["old hat.png"])
    assert sorted(names_in(empty, "/images")) == ["new hat.png", "scarf.png"]
