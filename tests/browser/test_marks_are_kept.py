from playwright.sync_api import expect

from tests.browser.steps import after_search, glance, hold, mark, marks, results, saved, second_tab
from tests.client import wait_for
from tests.pictures import pictures

OFFLINE = ["ERR_INTERNET_DISCONNECTED"]


def test_marks_survive_leaving_the_page_at_once(open_page, demo):
    page = open_page(demo, "#/search?image=1")
    results(page)
    page.keyboard.press("y")
    page.goto("about:blank")
    saved(demo, [(1, 0)])


def test_marks_made_without_a_connection_are_announced_and_sent_later(open_page, demo):
    page = open_page(demo, "#/search?image=1", tolerate=OFFLINE)
    results(page)
    page.context.set_offline(True)
    mark(page, 0, "Right")
    mark(page, 1, "Wrong")
    expect(page.locator("#problems")).to_contain_text("Your latest marks are not saved yet.")
    glance(page)
    expect(page.get_by_text("The server cannot be reached.")).to_have_count(1)
    page.goto("about:blank")
    page.context.set_offline(False)
    assert demo.get("/feedback")["total"] == 0
    page.goto(demo.url)
    saved(demo, [(1, 1)])


def test_failing_marks_hold_up_no_others_and_another_tab_sends_them(open_page, demo):
    page = open_page(demo, "#/search?image=1", tolerate=["500"])
    results(page)
    page.route("**/marks?*image_id=1", lambda route: route.fulfill(status=500, json={"detail": "Broken."}))
    mark(page, 0, "Right")
    page.goto(f"{demo.url}/#/search?image=2")
    expect(page.locator(".examples img[src*='/2/']")).to_be_visible()
    mark(page, 0, "Wrong")
    saved(demo, [(0, 1)], routed=page)

    tab = second_tab(page, "#/trash")
    saved(demo, [(0, 1), (1, 0)], routed=page)
    page.close()
    # What a tab leaves that is closed before its mark is acknowledged.
    tab.evaluate(
        """(id) => localStorage.setItem(`likewise/${id}/unsent/write/1`,
            JSON.stringify({ query: "?image_id=3", verdicts: [[4, true], [5, true]], shown: [] }))""",
        demo.get("/library")["id"],
    )
    saved(demo, [(0, 1), (1, 0), (2, 0)])


def test_a_collections_marks_outlast_a_lost_connection_and_a_reload(open_page, demo):
    path = f"/collections/{demo.post('/collections', name='Cats', relevant=[1])['id']}/marks"
    page = open_page(demo, "#/collections?id=1", tolerate=["ERR_FAILED"])
    names = results(page)
    right, wrong = (int(page.locator(".results li").nth(n).get_attribute("data-id")) for n in (0, 1))
    page.route(f"**{path}", lambda route: route.abort() if route.request.post_data else route.fallback())
    for key in "ynyu":
        page.keyboard.press(key)
    for _ in ("at once", "after a reload"):
        expect(page.locator(".state")).to_have_text("Not saved yet.")
        assert (results(page), marks(page)) == (names, [f"Right: {names[0]}", f"Wrong: {names[1]}"])
        page.reload()
    assert demo.get(path) == {"relevant": [1], "irrelevant": []}

    page.unroute(f"**{path}")
    wait_for(lambda: page.title() and demo.get(path)["irrelevant"] == [wrong])
    assert sorted(demo.get(path)["relevant"]) == [1, right]
    expect(page.locator("#problems")).to_be_empty()
    expect(page.get_by_role("link", name="Right 2")).to_be_visible()


def test_marks_never_reach_another_library_at_the_same_address(open_page, demo, serve):
    page = open_page(demo, "#/search?image=1", tolerate=["409", "404"])
    results(page)
    other = serve()
    other.upload(pictures(2))
    mark(page, 0, "Right")
    expect(page.locator("#problems")).to_contain_text("another library")
    page.goto("about:blank")
    page.goto(f"{other.url}/#/search?image=1")
    expect(page.locator(".tally")).to_have_text("Mark results right or wrong.")
    assert other.get("/feedback")["total"] == 0


def test_a_picture_deleted_meanwhile_does_not_cost_the_other_marks(open_page, demo):
    page = open_page(demo, "#/search?image=1", tolerate=["404"])
    results(page)
    release = hold(page, "**/api/v1/marks?*")
    page.get_by_role("button", name="The rest are wrong").click()
    expect(page.locator(".tally")).to_have_text("0 right, 20 wrong · Saving…")
    demo.call("DELETE", f"/images/{demo.search(image_id=1)[0]}")
    release()
    expect(page.locator(".saving.saved")).to_be_visible()
    saved(demo, [(0, 19)])
    after_search(page, page.get_by_role("button", name="Refine").click)
    expect(page.locator(".tally")).to_contain_text("0 right, 19 wrong")


def test_when_the_server_is_back_the_notice_goes_and_blank_tiles_load(open_page, demo):
    page = open_page(demo, tolerate=OFFLINE)
    blank = "() => [...document.querySelectorAll('main img')].some((i) => i.complete && !i.naturalWidth)"
    expect(page.locator(".virtual img").first).to_be_visible()
    page.context.set_offline(True)
    page.mouse.wheel(0, 1500)
    page.wait_for_function(blank)
    glance(page)
    expect(page.locator("#problems")).to_contain_text("The server cannot be reached.")
    page.context.set_offline(False)
    expect(page.locator("#problems")).to_be_empty()
    page.wait_for_function(f"() => !({blank})()")


def test_marks_that_the_last_release_left_unsent_are_delivered(open_page, demo):
    page = open_page(demo, "#/trash")
    change = {"query": "?lens=default&image_id=1", "verdicts": [[2, True], [3, False]], "shown": [2, 3]}
    name = f"likewise/{demo.get('/library')['id']}/unsent/write/1700000000000-1-2-3-4"
    page.evaluate("([name, value]) => localStorage.setItem(name, JSON.stringify(value))", [name, change])
    page.reload()
    saved(demo, [(1, 1)])
    page.wait_for_function("() => !localStorage.length")
