import pytest
from playwright.sync_api import expect

from tests.browser.conftest import serving_pages
from tests.browser.steps import after_search, hold, mark, results, saved
from tests.pictures import pictures
from tests.servers import serving

SERVER_IS_DOWN = ["ERR_CONNECTION"]


@pytest.fixture
def stoppable(browser, demo_copy):
    with serving_pages(browser, "--data", demo_copy) as server:
        yield server


def stop(server):
    server.process.terminate()
    server.process.wait()
    return server.url.rpartition(":")[2]


def test_marks_survive_leaving_the_page_at_once(open_page, demo):
    page = open_page(demo, "#/search?image=1")
    results(page)
    page.keyboard.press("y")
    page.goto("about:blank")
    saved(demo, [(1, 0)])


def test_marks_made_while_the_server_is_down_are_announced_and_sent_later(open_page, stoppable, demo_copy):
    page = open_page(stoppable, "#/search?image=1", tolerate=SERVER_IS_DOWN)
    results(page)
    port = stop(stoppable)
    mark(page, 0, "Right")
    mark(page, 1, "Wrong")
    expect(page.locator("#problems")).to_contain_text("not saved yet. The server cannot be reached.")
    page.goto("about:blank")
    with serving("--data", demo_copy, "--port", port) as again:
        page.goto(again.url)
        saved(again, [(1, 1)])
        page.goto("about:blank")


def test_marks_never_reach_another_library_at_the_same_address(open_page, stoppable, tmp_path):
    page = open_page(stoppable, "#/search?image=1", tolerate=[*SERVER_IS_DOWN, "409"])
    results(page)
    with serving("--data", tmp_path / "other", "--port", stop(stoppable)) as other:
        other.upload(pictures(40))
        mark(page, 0, "Right")
        expect(page.locator("#problems")).to_contain_text("another library")
        page.reload()
        expect(page.locator(".tally")).to_have_text("Mark results right or wrong.")
        assert other.get("/feedback")["total"] == 0
        page.goto("about:blank")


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


def test_when_the_server_is_back_the_notice_goes_and_blank_tiles_load(open_page, stoppable, demo_copy):
    page = open_page(stoppable, tolerate=SERVER_IS_DOWN)
    blank = "() => [...document.querySelectorAll('main img')].some((i) => i.complete && !i.naturalWidth)"
    expect(page.locator(".virtual img").first).to_be_visible()
    port = stop(stoppable)
    page.mouse.wheel(0, 1500)
    page.wait_for_function(blank)
    expect(page.locator("#problems")).to_contain_text("The server cannot be reached.")
    with serving("--data", demo_copy, "--port", port):
        expect(page.locator("#problems")).to_be_empty()
        page.wait_for_function(f"() => !({blank})()")
        page.goto("about:blank")


def test_marks_that_the_first_release_left_unsent_are_delivered(open_page, demo):
    page = open_page(demo)
    judgement = {"image_id": 1, "lens": "default", "key": "k", "shown": [2, 3], "relevant": [2]}
    name = f"likewise/{demo.get('/library')['id']}/outbox/k"
    page.evaluate("([name, value]) => localStorage.setItem(name, JSON.stringify(value))", [name, judgement])
    page.reload()
    saved(demo, [(1, 0)])
    page.wait_for_function("() => !localStorage.length")
