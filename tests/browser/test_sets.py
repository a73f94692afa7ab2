import zipfile

from playwright.sync_api import expect

from likewise.app.api.access import Access
from tests.browser.steps import mark, results, settle

TOKEN = "a-token-that-writes"


def downloaded(page, group, button):
    with page.expect_download() as download:
        page.get_by_role("group", name=group, exact=True).get_by_role("button", name=button).click()
    return download.value.path()


def names_in(path):
    with zipfile.ZipFile(path) as archive:
        return archive.namelist()


def test_results_a_selection_and_a_filter_are_tagged_and_downloaded(open_page, serve, demo_copy):
    server = serve(demo_copy, Access(TOKEN))
    server.http.headers["Authorization"] = f"Bearer {TOKEN}"
    hits = server.post("/search", image_id=1, k=100, min_closeness=0.295)["items"]
    close = [hit["name"] for hit in hits]
    assert 4 < len(close) < 100 and len(close) != 20
    page = open_page(server, "#/search?image=1", tolerate=["401"])
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    results(page)
    page.get_by_label("Closeness").select_option("30% or more")
    assert results(page, len(close)) == close

    mark(page, 0, "Wrong")
    assert names_in(downloaded(page, "All that was found", "Download")) == close[1:]

    page.get_by_label(f"Select {close[1]}").check()
    page.locator(".results .picture").nth(3).click(modifiers=["Shift"])
    page.keyboard.press("x")
    expect(page.get_by_text("2 selected")).to_be_visible()
    assert names_in(downloaded(page, "Selection", "Download")) == close[1:3]
    page.keyboard.press("t")
    page.get_by_label("Tags to add").fill("kept")
    page.keyboard.press("Enter")
    expect(page.get_by_role("group", name="Selection")).to_be_hidden()

    page.goto(f"{server.url}/#/library?tag=kept")
    settle(page)
    table = downloaded(page, "All that match", "List as CSV").read_text()
    assert [name for name in close if name in table] == close[1:3]
    page.get_by_role("button", name="Tag", exact=True).click()
    page.get_by_label("Tags to add").fill("done")
    page.get_by_label("Tags to remove").fill("kept")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No picture matches")).to_be_visible()
    assert server.get("/tags")["items"] == [{"name": "done", "count": 2}]
