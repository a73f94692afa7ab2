from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

from tests.browser.gestures import PHONE
from tests.browser.library_steps import hold, many_pictures, tile, tile_names
from tests.browser.steps import choose, drop, glance, names_in, settle
from tests.pictures import picture, pictures, write_pictures

MARKUP = "<img src=x onerror=alert(1)>"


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
        start = int(parse_qs(urlsplit(route.request.url).query).get("offset", [0])[0])
        items = [sample | {"id": n, "name": f"picture {n}"} for n in range(start, min(start + 200, total))]
        route.fulfill(json={"items": items, "total": total, "next_cursor": None})

    page = open_page(empty, "#/duplicates")
    page.route("**/api/v1/images?*", many)
    page.get_by_role("link", name="Library").click()
    page.get_by_role("link", name="picture 0", exact=True).press("End")
    expect(page.get_by_role("link", name="picture 999999")).to_be_focused()
    expect(page.get_by_role("link", name="picture 999999")).to_be_in_viewport()
    assert page.locator(".virtual li").count() < 120


def test_uploaded_names_keep_their_quotes_and_sort_by_their_numbers(open_page, empty):
    names = ["IMG_1.png", "IMG_2.png", "IMG_10.png", "IMG_100.png", 'the "best" of Ann\'s.png']
    page = open_page(empty, "#/library?sort=name")
    choose(page, "Choose files", {names[n]: picture(n) for n in (2, 4, 1, 3, 0)})
    expect(page.locator(".virtual img")).to_have_count(5)
    assert tile_names(page) == names


def test_a_folder_of_copies_can_be_browsed_and_identical_files_are_listed(open_page, empty, tmp_path):
    folder = write_pictures(tmp_path / "photos", {"a/one.png": 1, "a/two.png": 2, "backup/one.png": 1})
    empty.library.folders.import_folder(folder)
    page = open_page(empty, viewport={"width": 1440, "height": 800})
    for label, count in (("photos/backup (1)", 1), ("photos/a (2)", 2)):
        page.locator("#filter-folder").select_option(label=label)
        expect(page.locator(".virtual img")).to_have_count(count)
        assert "one.png" in tile_names(page)
    page.get_by_role("link", name="Show identical files").click()
    expect(page.locator(".places li li")).to_contain_text(["a/one.png", "backup/one.png"])


def test_arrow_keys_work_at_once_but_a_field_keeps_the_focus(open_page, empty):
    empty.upload(pictures(3))
    page = open_page(empty)
    expect(tile(page, "2.png")).to_be_focused()
    page.keyboard.press("ArrowRight")
    expect(tile(page, "1.png")).to_be_focused()

    page.get_by_role("link", name="Trash").click()
    expect(page.get_by_text("The trash is empty")).to_be_visible()
    listing = hold(page, "/images?*", "GET")
    page.get_by_role("link", name="Library").click()
    box = page.locator(".search-box input[type=search]")
    box.press_sequentially("red")
    listing.release()
    settle(page)
    empty.upload({"new.png": picture(9)})
    glance(page)
    expect(tile(page, "new.png")).to_be_visible()
    expect(box).to_be_focused()


def test_select_all_takes_what_matches_the_filter_beyond_the_loaded_page(open_page, empty):
    ids = many_pictures(empty, 212)
    empty.post("/images/tag", ids=ids[2:], add=["old"])
    page = open_page(empty, "#/library?tag=old")
    page.get_by_role("button", name="Select all").click()
    expect(page.get_by_text("210 selected")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_text("210 selected")).to_be_hidden()
    page.keyboard.press("Control+a")
    expect(page.get_by_text("210 selected")).to_be_visible()
    page.get_by_label("Select 211.png").uncheck()
    expect(page.get_by_text("209 selected")).to_be_visible()
    page.get_by_label("Selection", exact=True).get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("1 picture. Choose")).to_be_visible()
    expect(tile(page, "211.png")).to_be_focused()
    assert names_in(empty, "/images") == ["0.png", "1.png", "211.png"]


def test_a_selection_outlives_an_upload_and_a_picture_deleted_elsewhere(open_page, empty):
    ids = empty.upload(pictures(4))
    page = open_page(empty, tolerate=["404"])
    for name in ("0.png", "1.png", "2.png"):
        page.get_by_label(f"Select {name}").check()
    drop(page, "Add to the library", "dropped.png", picture(9))
    expect(tile(page, "dropped.png")).to_be_visible()
    expect(page.locator(".select:checked")).to_have_count(3)
    empty.post("/images/delete", ids=ids[:1])
    glance(page)
    expect(page.get_by_text("2 selected")).to_be_visible()

    page.get_by_label("Selection", exact=True).get_by_role("button", name="Delete").click()
    empty.post("/images/delete", ids=ids[1:2])
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Moved 1 picture to the trash")).to_be_visible()
    assert names_in(empty, "/trash") == ["2.png"]


def test_sending_failed_uploads_again_keeps_the_report(open_page, empty):
    page, batches = open_page(empty, tolerate=["503"]), []

    def fail_the_second(route):
        batches.append(route.request)
        if len(batches) == 2:
            route.fulfill(status=503, json={"detail": "The server is busy."})
        else:
            route.fallback()

    page.route("**/api/v1/images", fail_the_second)
    files = {"notes.png": b"words", "again.png": picture(0)} | {f"{n}.png": picture(n) for n in range(24)}
    choose(page, "Choose files", files)
    report = page.get_by_label("Adding pictures")
    for words in ("Added 22 pictures.", "1 already in the library", "1 refused", "2 not sent"):
        expect(report).to_contain_text(words)
    report.get_by_role("button", name="Send them again").dblclick()
    for words in ("Added 24 pictures.", "1 already in the library", "notes.png Not an image"):
        expect(report).to_contain_text(words)
    expect(report).not_to_contain_text("not sent")
    assert len(batches) == 3


def test_a_refused_tag_and_a_bad_address_give_no_validation_text(open_page, empty):
    empty.upload(pictures(1))
    page = open_page(empty, "#/library?date_from=yesterday&missing=perhaps")
    page.get_by_label("Select 0.png").dblclick()
    page.get_by_role("button", name="Tag", exact=True).dblclick()
    for typed, sentence in (
        (" , ", "Type a tag to add, or choose one to remove."),
        ("x" * 101, "A tag can have at most 100 characters."),
    ):
        page.get_by_label("Tags to add").fill(typed)
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog").get_by_role("alert")).to_have_text(sentence)


def test_a_small_phone_shows_everything_with_targets_for_a_finger(open_page, empty):
    empty.upload({f"{'a-long-name' * 9}-{n}.png": picture(1, size=(96 * n, 64 * n)) for n in (1, 2)})
    empty.post("/trash", ids=empty.upload(pictures(2, start=5)))
    page = open_page(empty, **PHONE)
    for view in ("library", "trash", "duplicates"):
        page.goto(f"{empty.url}/#/{view}")
        expect(page.locator(f".view.{view} img")).to_have_count(2)
        if view != "duplicates":
            page.get_by_role("button", name="Select all").tap()
            expect(page.get_by_text("2 selected")).to_be_visible()
        faults = page.locator("#view :is(a, button, select, .select, .choice):visible").evaluate_all(
            """controls => controls.filter((control) => {
                const { left, right, width, height } = control.getBoundingClientRect();
                return left < 0 || right > 320 || Math.round(Math.min(width, height)) < 44;
            }).map((control) => control.outerHTML)"""
        )
        assert (faults, page.evaluate("document.documentElement.scrollWidth")) == ([], 320), view
