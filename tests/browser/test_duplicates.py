from playwright.sync_api import expect

from tests.browser.library_steps import hold
from tests.browser.steps import glance, names_in, settle, upload_copies


def group(page, number):
    return page.locator(".groups > li").filter(has_text=f"large-{number}.png")


def button(card, name):
    return card.get_by_role("button", name=name, exact=True)


def test_a_choice_survives_settling_another_group_and_both_can_be_undone(open_page, empty):
    ids = upload_copies(empty, 2)
    empty.post("/images/tag", ids=[ids["large-0.png"]], add=["<b>holiday</b>"])
    page = open_page(empty, "#/duplicates")
    first, second = group(page, 1), group(page, 0)
    expect(second.locator(".fate")).to_have_text(["Stays", "To the trash"])
    for words in ("192 × 128", "96 × 64", "<b>holiday</b>"):
        expect(second).to_contain_text(words)
    first.get_by_label("Keep small-1.png").check()
    second.get_by_label("Keep small-0.png").check()
    button(first, "Merge").click()
    expect(first.locator(".fate")).to_have_text(["In the trash", "Stays"])
    expect(second.locator(".fate")).to_have_text(["To the trash", "Stays"])
    button(second, "Merge").click()
    expect(page.get_by_text("All groups are settled")).to_be_visible()
    assert names_in(empty, "/images") == ["small-0.png", "small-1.png"]
    assert empty.get(f"/images/{ids['small-0.png']}")["tags"] == ["<b>holiday</b>"]

    button(second, "Undo").click()
    expect(page.get_by_text("1 group of copies")).to_be_visible()
    assert names_in(empty, "/trash") == ["large-1.png"]
    assert empty.get(f"/images/{ids['small-0.png']}")["tags"] == []
    button(second, "Not duplicates").click()
    expect(second).to_contain_text("will not be offered together again")
    assert empty.get("/duplicates")["total"] == 0
    button(second, "Undo").click()
    expect(button(second, "Merge")).to_be_enabled()
    assert empty.get("/duplicates")["total"] == 1
    button(second, "Not duplicates").click()
    expect(button(second, "Undo")).to_be_visible()
    page.reload()
    expect(page.get_by_text("No duplicates")).to_be_visible()


def test_one_copy_always_stays_and_another_can_be_left_out(open_page, empty):
    upload_copies(empty, 1, ("large", "medium", "small"))
    page = open_page(empty, "#/duplicates")
    for name in ("large", "small", "medium", "medium"):
        page.get_by_label(f"Keep {name}").click()
        expect(page.get_by_text("Stays", exact=True)).to_have_count(1)
    page.get_by_role("button", name="Enlarge small").click()
    expect(page.get_by_role("heading", name="small-0.png")).to_be_visible()
    page.keyboard.press("Escape")
    page.get_by_label("Leave as it is large").check()
    page.get_by_label("Leave as it is small").check()
    expect(button(page, "Merge")).to_be_disabled()
    page.get_by_label("Leave as it is small").uncheck()
    button(page, "Merge").click()
    expect(page.locator(".fate")).to_have_text(["Stays", "Stays", "In the trash"])
    assert names_in(empty, "/trash") == ["small-0.png"]


def test_a_group_whose_keeper_was_deleted_elsewhere_loses_nothing(open_page, empty):
    ids = upload_copies(empty, 2, ("large", "medium", "small"))
    page = open_page(empty, "#/duplicates", tolerate=["404"])
    expect(page.locator(".groups > li")).to_have_count(2)
    # The page does not hear of the change before Merge is pressed.
    hold(page, "/duplicates?*", "GET")
    empty.post("/images/delete", ids=[ids["large-0.png"], ids["large-1.png"], ids["small-1.png"]])
    for number in (0, 1):
        button(group(page, number), "Merge").dblclick(delay=100)
        expect(group(page, number).get_by_role("alert")).to_contain_text("deleted elsewhere, so nothing")
    expect(group(page, 0).locator(".fate")).to_have_text(["Deleted elsewhere", "Stays", "To the trash"])
    expect(button(group(page, 1), "Merge")).to_be_disabled()
    assert names_in(empty, "/images") == ["medium-0.png", "medium-1.png", "small-0.png"]


def test_a_double_click_or_a_second_enter_settles_one_group_once(open_page, empty):
    upload_copies(empty, 4)
    page, sent = open_page(empty, "#/duplicates", viewport={"width": 600, "height": 800}), []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url.split("/")[-1]))
    for number, name in ((3, "Not duplicates"), (2, "Merge")):
        button(group(page, number), name).click()
        expect(button(group(page, number), "Undo")).to_be_visible()
        # The second click comes after the answer, with another group's button under the pointer.
        button(group(page, 0), name).hover()
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
    button(group(page, 1), "Merge").press("Enter")
    page.keyboard.press("Enter")
    expect(button(group(page, 1), "Undo")).to_be_visible()
    page.keyboard.press("Enter")
    button(group(page, 1), "Undo").dblclick()
    expect(page.get_by_text("2 groups of copies")).to_be_visible()
    assert sent == ["dismiss", "merge", "merge", "restore"]


def test_every_group_past_the_first_thirty_is_reached(open_page, empty):
    upload_copies(empty, 33)
    page = open_page(empty, "#/duplicates")
    cards = page.locator(".groups > li")
    expect(
        page.get_by_text("33 groups of copies. Choose the one to keep in each.", exact=True)
    ).to_be_visible()
    expect(cards).to_have_count(30)
    button(cards.first, "Merge").click()
    expect(button(cards.first, "Undo")).to_be_visible()
    cards.nth(1).get_by_label("Keep small").check()
    button(page, "More groups").click()
    expect(cards).to_have_count(33)
    expect(button(page, "More groups")).to_be_hidden()
    expect(cards.nth(1).get_by_label("Keep small")).to_be_checked()
    assert len(set(page.locator(".copies b").all_inner_texts())) == 66


def test_groups_that_are_verified_later_join_without_resetting_a_choice(open_page, empty):
    upload_copies(empty, 2)
    whole = empty.get("/duplicates")
    answer = whole | {"total": 1, "pending": 5, "items": whole["items"][1:]}
    page = open_page(empty, "#/trash")
    page.route("**/api/v1/duplicates?*", lambda route: route.fulfill(json=answer))
    page.get_by_role("link", name="Duplicates").click()
    expect(page.get_by_text("Still checking 5 candidates")).to_be_visible()
    page.get_by_label("Keep small-0.png").check()
    answer = whole
    glance(page)
    expect(page.locator(".groups > li")).to_have_count(2)
    expect(page.get_by_text("Still checking")).to_have_count(0)
    expect(page.get_by_label("Keep small-0.png")).to_be_checked()


def test_a_slow_merge_is_shown_and_its_choice_is_fixed(open_page, empty):
    upload_copies(empty, 1)
    page = open_page(empty, "#/duplicates")
    merging = hold(page, "/duplicates/merge")
    button(page, "Merge").click()
    expect(group(page, 0).get_by_role("status")).to_have_text("Merging…")
    expect(page.get_by_label("Keep small")).to_be_disabled()
    expect(button(page, "Not duplicates")).to_be_disabled()
    merging.release()
    expect(page.locator(".fate")).to_have_text(["Stays", "In the trash"])


def test_the_open_groups_follow_what_is_done_elsewhere(open_page, empty):
    ids = upload_copies(empty, 3)
    page = open_page(empty, "#/duplicates")
    button(group(page, 0), "Merge").click()
    expect(group(page, 0).locator(".fate")).to_have_text(["Stays", "In the trash"])
    empty.post("/trash/restore", ids=[ids["small-0.png"]])
    empty.post("/duplicates/dismiss", ids=[ids["large-1.png"], ids["small-1.png"]])
    empty.post("/trash", ids=[ids["large-2.png"]])
    glance(page)
    expect(group(page, 0).locator(".fate")).to_have_text(["Stays", "To the trash"])
    expect(group(page, 1)).to_contain_text("no longer offered as copies")
    expect(group(page, 2).locator(".fate")).to_have_text(["Deleted elsewhere", "Stays"])
    expect(page.get_by_text("1 group of copies")).to_be_visible()


def test_a_group_that_loses_a_picture_while_it_is_listed_gets_no_second_card(open_page, empty):
    ids = upload_copies(empty, 2)
    page = open_page(empty, "#/duplicates")
    expect(page.get_by_text("2 groups of copies")).to_be_visible()

    def delete_once_listed(route):
        listed = route.fetch()
        empty.post("/trash", ids=[ids["large-1.png"]])
        route.fulfill(response=listed)

    page.route("**/api/v1/duplicates?*", delete_once_listed, times=1)
    empty.post("/images/tag", ids=[ids["large-0.png"]], add=["kept"])  # so that the page lists them again
    glance(page)
    expect(page.get_by_text("1 group of copies")).to_be_visible()
    expect(group(page, 1).locator(".fate")).to_have_text(["Deleted elsewhere", "Stays"])


def test_what_is_left_as_it_is_stays_left_and_can_be_brought_back(open_page, empty):
    upload_copies(empty, 2, ("large", "medium", "small"))
    page = open_page(empty, "#/duplicates")
    for name in ("medium-0", "medium-1", "small-1"):
        page.get_by_label(f"Leave as it is {name}").check()
    for name in ("Merge", "Undo", "Merge"):
        button(group(page, 0), name).click()
    button(group(page, 1), "Leave all as they are").click()
    page.get_by_text("2 dismissed groups").click()
    button(page, "Bring back the group of large-0.png").click()
    expect(page.get_by_text("1 group of copies")).to_be_visible()
    expect(group(page, 0).last.locator(".fate")).to_have_text(["Stays", "To the trash"])
    page.locator("#notices").get_by_role("button", name="Undo").click()
    expect(page.get_by_text("2 dismissed groups")).to_be_visible()

    page.reload()
    expect(page.get_by_text("No duplicates")).to_be_visible()
    page.get_by_text("2 dismissed groups").click()
    button(page, "Bring back the group of large-1.png").click()
    expect(group(page, 1).locator(".fate")).to_have_count(3)
    expect(page.get_by_text("1 dismissed group")).to_be_visible()
    page.get_by_role("link", name="Trash").click()
    expect(page.locator(".trashed li")).to_contain_text("Merged into large-0.png")


def test_an_outage_is_told_once_and_goes_with_it(open_page, empty):
    upload_copies(empty, 1)
    page = open_page(empty, "#/duplicates", tolerate=["ERR_FAILED"])
    settle(page)
    page.route("**/api/v1/**", lambda route: route.abort())
    button(page, "Merge").click()
    expect(button(page, "Merge")).to_be_enabled()
    glance(page)
    expect(page.get_by_text("The server cannot be reached")).to_have_count(1)
    page.unroute_all()
    glance(page)
    expect(page.get_by_text("The server cannot be reached")).to_have_count(0)


def test_undoing_a_merge_leaves_one_open_card_for_its_group(open_page, empty):
    upload_copies(empty, 1, ("large", "medium", "small"))
    page = open_page(empty, "#/duplicates")
    page.get_by_label("Leave as it is medium").check()
    button(page, "Merge").click()
    page.get_by_text("1 dismissed group").click()
    button(page, "Bring back the group of large-0.png").click()
    expect(page.locator(".groups > li")).to_have_count(2)
    button(group(page, 0).first, "Undo").click()
    expect(page.locator(".groups > li:not(.settled) .fate")).to_have_count(3)
    expect(page.get_by_text("1 group of copies")).to_be_visible()
