import zipfile

from playwright.sync_api import expect

from likewise.app.api.access import Access
from tests.browser.steps import mark, results, visit
from tests.pictures import picture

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

    visit(page, "#/library?tag=kept")
    table = downloaded(page, "All that match", "List as CSV").read_text()
    assert [name for name in close if name in table] == close[1:3]
    page.get_by_role("button", name="Tag", exact=True).click()
    page.get_by_label("Tags to add").fill("done")
    page.get_by_role("group", name="Tags to remove").get_by_label("kept").check()
    page.keyboard.press("Enter")
    expect(page.get_by_text("No picture matches")).to_be_visible()
    assert server.get("/tags")["items"] == [{"name": "done", "count": 2}]


def test_tagging_offers_a_filtered_sets_own_tags_and_says_what_changed(open_page, empty):
    ids = empty.upload({f"a/{n}.png": picture(n) for n in range(3)} | {"b.png": picture(3)})
    empty.post("/images/tag", ids=ids[:2], add=["Red, dark"])
    empty.post("/images/tag", ids=ids[3:], add=["elsewhere"])
    empty.post("/images/tag", ids=ids, add=["sea"])
    page = open_page(empty, "#/library?folder=a")
    page.get_by_role("button", name="Tag", exact=True).click()
    expect(page.get_by_role("group", name="Tags to remove").locator("label")).to_have_text(
        ["Red, dark", "sea"]
    )
    page.get_by_label("Red, dark", exact=True).check()
    page.get_by_role("button", name="Save tags").click()
    expect(page.get_by_text("Changed the tags of 2 of 3 pictures.")).to_be_visible()
    page.get_by_role("button", name="Tag", exact=True).click()
    page.get_by_label("Tags to add").fill("sea")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing changed. All have “sea” already.")).to_be_visible()


def test_a_filtered_set_becomes_a_contact_sheet_that_needs_no_server(open_page, empty, tmp_path):
    empty.upload({f"trip/{n}.png": picture(n) for n in range(3)})
    page = open_page(empty, "#/library?folder=trip")
    downloaded(page, "All that match", "Download")
    with page.expect_download() as download:
        page.get_by_role("button", name="Again, with folders").click()
    assert names_in(download.value.path())[0] == "trip/0.png"
    with page.expect_download() as download:
        page.get_by_role("button", name="Contact sheet").click()
    assert download.value.suggested_filename == "trip.html"
    download.value.save_as(sheet := tmp_path / "trip.html")
    page.goto(sheet.as_uri())
    expect(page.get_by_role("heading")).to_have_text("trip")
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth)") == [48] * 3
