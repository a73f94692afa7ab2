"""Results by date, and those that are two files."""

from playwright.sync_api import expect

from tests.browser.steps import after_search, hold, mark, results, visit
from tests.client import wait_for
from tests.pictures import picture
from tests.shots import jpeg, raw


def test_the_results_in_view_are_put_in_order_of_date(open_page, empty):
    ids = empty.upload({f"IMG_{2000 + n * 7 % 24}0607_080910.png": picture(n) for n in range(24)})
    empty.wait_ready()
    page = open_page(empty, f"#/search?image={ids[0]}&closeness=1")
    close = [hit["name"] for hit in empty.post("/search", image_id=ids[0], min_closeness=0.005)["items"]]
    assert results(page, len(close)) == close != sorted(close, reverse=True)
    newest = after_search(page, lambda: page.get_by_label("Sort").select_option("Newest first"), len(close))
    assert newest == sorted(close, reverse=True)
    expect(page.locator(".results time").first).to_contain_text(newest[0][4:8])
    mark(page, 0, "Right")
    page.reload()
    assert results(page, len(close)) == newest
    expect(page.locator(".caption")).to_contain_text("Newest first, among all at 1% or more.")

    page.get_by_label("Closeness").select_option("Any")
    results(page)
    expect(page.get_by_label("Sort")).to_have_value("")
    page.locator(".results .select").first.check()
    page.get_by_label("Sort").select_option("Oldest first")
    assert results(page, len(close)) == sorted(close)
    expect(page.locator(".results .select:checked")).to_have_accessible_name(f"Select {close[0]}")
    page.get_by_label("Sort").select_option("Closest first")
    results(page)


def test_a_selection_does_not_follow_one_who_leaves_before_the_new_order_is_there(open_page, demo):
    page = open_page(demo, "#/search?image=1")
    results(page)
    page.locator(".results .select").first.check()
    hold(page, "**/api/v1/search")
    with page.expect_request("**/api/v1/search"):
        page.get_by_label("Sort").select_option("Oldest first")
    visit(page, "#/library")
    expect(page.get_by_role("group", name="Selection")).to_be_hidden()


def test_a_raw_file_and_its_jpeg_are_one_result_and_one_member_with_two_downloads(open_page, empty):
    files = {f"{n}.{kind}": make(n) for n in range(3) for kind, make in (("jpg", jpeg), ("dng", raw))}
    ids = dict(zip(files, empty.upload(files), strict=True))
    empty.wait_ready()
    page = open_page(empty, f"#/search?image={ids['0.jpg']}")
    assert sorted(results(page, 2)) == ["1.jpg", "2.jpg"]
    expect(page.locator(".results .badge.raw")).to_have_count(2)
    page.get_by_label("Enlarge 1.jpg").click()
    for label, name in (("Download JPEG", "1.jpg"), ("Download RAW", "1.dng")):
        with page.expect_download() as download:
            page.get_by_role("link", name=label).click()
        assert download.value.path().read_bytes() == files[name]

    page.goto(f"{empty.url}/#/map")
    expect(page.locator(".plane a")).to_have_count(3)

    empty.post("/collections", name="All", relevant=list(ids.values()))
    wait_for(lambda: empty.get("/collections/1")["status"] == "ready")
    page.goto(f"{empty.url}/#/collections?id=1&show=members")
    first = results(page, 3)[0]
    mark(page, 0, "Wrong")
    both = {ids[first], ids[first.replace("jpg", "dng")]}
    wait_for(lambda: set(empty.get("/collections/1/marks")["irrelevant"]) == both)
