from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

from tests.browser.steps import choose, drop, results, settle
from tests.pictures import picture, write_pictures
from tests.servers import serving

MARKUP = "<img src=x onerror=alert(1)>"


def test_a_first_visit_to_the_demo_leads_to_a_search(open_page):
    with serving("--demo") as server:
        page = open_page(server)
        expect(page.get_by_text("300 pictures")).to_be_visible()
        page.locator(".virtual .picture").first.click()
        assert len(set(results(page))) == 20
        expect(page.get_by_alt_text("Picture of the query")).to_be_in_viewport()
        expect(page.locator(".closeness").first).to_contain_text("%")
        page.goto("about:blank")


def test_an_empty_library_says_what_to_do_and_uploads_are_accounted_for(open_page, empty, tmp_path):
    page = open_page(empty)
    expect(page.get_by_text("Add your first pictures")).to_be_visible()
    choose(page, "Choose files", {"a.png": picture(1), "again.png": picture(1), "notes.png": b"words"})
    report = page.get_by_label("Adding pictures")
    for words in ("Added 1 picture.", "1 already in the library", "notes.png Not an image"):
        expect(report).to_contain_text(words)
    drop(page, "Add to the library", "dropped.png", picture(2))
    expect(page.locator(".virtual img")).to_have_count(2)
    page.get_by_role("button", name="Add pictures").click()
    choose(page, "Choose a folder", write_pictures(tmp_path / "trip", {"day/b.png": 3, ".DS_Store": 4}))
    expect(page.locator(".virtual img")).to_have_count(3)
    assert empty.get("/images")["items"][0]["folder"] == "trip/day"


def test_markup_in_names_and_tags_is_shown_as_text_under_a_strict_policy(open_page, empty):
    empty.upload({MARKUP: picture(1)})
    policy = empty.http.get("/").headers["Content-Security-Policy"]
    assert "default-src 'self'" in policy and "unsafe" not in policy
    page = open_page(empty)
    page.get_by_label(f"Select {MARKUP}").check()
    page.get_by_role("button", name="Tag", exact=True).click()
    page.get_by_label("Tags to add").fill(MARKUP)
    page.get_by_role("button", name="Save tags").click()
    expect(page.locator("#filter-tag")).to_contain_text(MARKUP)
    page.get_by_label(f"Enlarge {MARKUP}").click()
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
    expect(page.get_by_role("dialog").get_by_role("link", name=MARKUP)).to_be_visible()
    expect(page.locator("img[src=x]")).to_have_count(0)


def test_sorting_filtering_the_large_view_and_deleting(open_page, empty):
    empty.upload({"x/b.png": picture(1), "x/a.png": picture(2), "y/c.png": picture(3)})
    page = open_page(empty)
    page.get_by_label("Sort").select_option("name")
    settle(page)
    page.get_by_role("button", name="Filters").click()
    page.locator("#filter-folder").select_option("x")
    expect(page.get_by_text("2 pictures")).to_be_visible()
    page.get_by_label("Enlarge a.png").click()
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("heading", name="b.png")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert (download.value.suggested_filename, download.value.path().read_bytes()) == ("b.png", picture(1))
    page.keyboard.press("Escape")
    page.get_by_label("Select a.png").check()
    page.get_by_label("Select b.png").click(modifiers=["Shift"])
    expect(page.get_by_text("2 selected")).to_be_visible()
    for answer, left in (("Cancel", 3), ("Delete", 1)):
        page.get_by_label("Selection", exact=True).get_by_role("button", name="Delete").click()
        page.get_by_role("dialog").get_by_role("button", name=answer).click()
        expect(page.get_by_role("dialog")).to_have_count(0)
        assert empty.get("/images")["total"] == left


def test_a_huge_library_keeps_few_tiles_and_reaches_its_end(open_page, empty):
    [image] = empty.upload([picture(1)])
    sample, total = empty.get(f"/images/{image}"), 1_000_000

    def many(route):
        start = int(parse_qs(urlsplit(route.request.url).query)["offset"][0])
        items = [sample | {"name": f"picture {n}"} for n in range(start, min(start + 200, total))]
        route.fulfill(json={"items": items, "total": total, "next_cursor": None})

    page = open_page(empty, "#/duplicates")
    page.route("**/api/v1/images?*", many)
    page.get_by_role("link", name="Library").click()
    page.get_by_role("link", name="picture 0", exact=True).press("End")
    expect(page.get_by_role("link", name="picture 999999")).to_be_focused()
    expect(page.get_by_role("link", name="picture 999999")).to_be_in_viewport()
    assert page.locator(".virtual li").count() < 120
