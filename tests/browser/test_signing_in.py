import re
import shutil

from playwright.sync_api import expect

from likewise.app.api.access import Access
from tests.browser.conftest import QUIET
from tests.browser.steps import (
    after_leaving,
    glance,
    mark,
    marks,
    results,
    saved,
    second_tab,
    settle,
    upload_copies,
)

TOKEN, READ_TOKEN = "a-token-that-writes", "a-token-that-only-reads"
LOADS = "(src) => Object.assign(new Image(), { src }).decode().then(() => true, () => false)"


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.get_by_role("button", name="Sign in").click()


def test_the_page_signs_in_and_says_when_marks_cannot_teach(open_page, serve, demo_copy):
    server = serve(demo_copy, Access(TOKEN, READ_TOKEN))
    page = open_page(server, "#/search?image=1", tolerate=["401"])
    sign_in(page, "not the token")
    expect(page.get_by_text("That is not this server's token.")).to_be_visible()
    sign_in(page, READ_TOKEN)
    results(page)
    expect(page.locator(".results img").first).to_have_js_property("naturalWidth", 256)
    mark(page, 0, "Right")
    expect(page.locator(".tally")).to_contain_text("Read-only")
    page.reload()
    first = results(page)[0]
    assert marks(page) == [f"Right: {first}"]
    # A report of this click would be refused, which the console would tell.
    page.get_by_label("Enlarge").first.click()
    expect(page.locator(".details h2")).to_be_visible()
    page.keyboard.press("Escape")
    after_leaving(page, page.get_by_role("link", name="Library").click)
    page.locator("input.select").first.check()
    expect(page.get_by_label("Selection", exact=True)).to_have_text(
        "1 selectedSearch with theseDownloadContact sheetList as CSV"
    )
    page.keyboard.press("t")
    page.keyboard.press("Delete")
    expect(page.locator("dialog")).to_have_count(0)
    expect(page.get_by_label("New lens")).to_have_count(0)
    server.http.headers["Authorization"] = f"Bearer {TOKEN}"
    upload_copies(server, 1)
    server.post("/trash", ids=[300])
    for view, sign in (("Duplicates", ".copies img"), ("Trash", ".trashed img")):
        page.get_by_role("link", name=view).click()
        expect(page.locator(sign).first).to_be_visible()
        expect(page.locator("main :is(input, button:not(.picture)):visible")).to_have_count(0)
    page.get_by_label("Search by words").fill("a cat")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Someone who may change this library can add that.")).to_be_visible()
    expect(page.get_by_role("button", name="Add words")).to_have_count(0)
    page.goto(f"{server.url}/#/search?image=1")
    page.get_by_label("Sign out").click()
    sign_in(page, TOKEN)
    results(page)
    mark(page, 1, "Wrong")
    expect(page.locator(".tally")).to_have_text("0 right, 1 wrong · Saved")
    saved(server, [(0, 1)])


def test_signing_out_closes_the_library_in_every_tab(open_page, serve, demo_copy):
    server = serve(demo_copy, Access(TOKEN))
    page = open_page(server, "#/search?image=1", tolerate=["401"])
    sign_in(page, TOKEN)
    results(page)
    other = second_tab(page)
    expect(other.locator(".results img").first).to_have_js_property("naturalWidth", 256)
    thumbnail = other.locator(".results img").first.get_attribute("src")
    page.get_by_label("Sign out").click()
    for tab in (page, other):
        expect(tab.get_by_label("Token")).to_be_visible()
        expect(tab.locator("img")).to_have_count(0)
    assert not other.evaluate(LOADS, thumbnail)
    sign_in(other, TOKEN)
    results(page)


def test_a_guest_is_not_invited_to_teach(open_page, serve, demo_copy):
    server = serve(demo_copy, Access(TOKEN, READ_TOKEN))
    server.http.headers["Authorization"] = f"Bearer {TOKEN}"
    server.post("/collections", name="Astronauts", relevant=[1, 2])
    page = open_page(server, tolerate=["401"])
    sign_in(page, READ_TOKEN)
    invitation = re.compile(r"\bTeach (it|the)|[Mm]ark (the|any|a)\b|more (mark|search)|[Yy]our marks")
    for view in ("library", "search?image=1", "compare?image=1", "lens", "collections?id=1", "teach"):
        page.goto(f"{server.url}/#/{view}")
        expect(page.locator(f".view.{view.partition('?')[0]}:not([aria-busy])")).to_be_visible()
        assert not invitation.search(page.locator("body").inner_text()), view
    expect(page.get_by_role("link", name="Teach")).to_have_count(0)

    page.goto(f"{server.url}/#/search?colour=aa3311")
    first = results(page)[0]
    mark(page, 0, "Right")
    page.reload()
    results(page)
    assert marks(page) == [f"Right: {first}"]


def test_a_sign_out_that_fails_says_that_the_user_is_still_signed_in(open_page, serve):
    page = open_page(serve(access=Access(TOKEN)), tolerate=["401", "ERR_FAILED"])
    sign_in(page, TOKEN)
    settle(page)
    page.route("**/session", lambda route: route.abort(), times=1)
    page.get_by_label("Sign out").click()
    expect(page.locator("#problems")).to_contain_text("You are still signed in.")
    with page.expect_response("**/api/v1/library"):
        glance(page)
    page.get_by_role("link", name="Trash").click()
    expect(page.locator(".view.trash")).to_be_visible()
    expect(page.locator("#problems")).to_contain_text("You are still signed in.")
    page.get_by_label("Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()


def test_back_shows_nothing_private_after_signing_out(playwright, serve, demo_copy):
    def go_back():
        """Playwright's own waits for a load, which a page from the cache does not have."""
        with page.expect_event("framenavigated"):
            page.evaluate("setTimeout(() => history.back())")

    server = serve(demo_copy, Access(TOKEN))
    caching = playwright.chromium.launch(
        executable_path=shutil.which("chromium-headless-shell") or shutil.which("chromium"),
        args=[*QUIET, "--enable-bfcache"],
        ignore_default_args=["--disable-back-forward-cache"],
    )
    with caching:
        control, page = caching.new_page(), caching.new_page()
        control.goto(f"{server.url}/static/js/main.js")
        control.evaluate("addEventListener('pageshow', () => console.log('from the cache'))")
        control.goto(f"{server.url}/healthz")
        with control.expect_console_message(lambda message: message.text == "from the cache"):
            control.evaluate("setTimeout(() => history.back())")

        page.goto(f"{server.url}/#/search?image=1")
        sign_in(page, TOKEN)
        results(page)
        addresses = ["images", "images/1/thumbnail", "images/1/file"]
        for address in addresses:
            assert page.goto(f"{server.url}/api/v1/{address}").ok
        page.goto(server.url)
        page.get_by_label("Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()
        for _ in addresses:
            go_back()
            expect(page.locator("body")).to_contain_text("Sign in, or send the token")
        go_back()
        expect(page.get_by_label("Token")).to_be_visible()
        expect(page.locator("img")).to_have_count(0)
