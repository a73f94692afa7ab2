from playwright.sync_api import expect

from tests.browser.steps import TRANSFER, after_search, choose, drop, mark, marks, results, saved, settle


def test_an_outside_picture_can_be_picked_dropped_or_pasted(open_page, demo, demo_folder):
    picked, dropped, pasted = sorted(demo_folder.glob("*/*.jpg"))[::100]
    page = open_page(demo)
    choose(page, "Search by picture", picked)
    first = page.locator(".results img").first
    expect(first).to_have_attribute("alt", picked.name)
    drop(page, "Search with this picture", "q", dropped.read_bytes())
    expect(first).to_have_attribute("alt", dropped.name)
    page.evaluate(
        "(clipboardData) => dispatchEvent(new ClipboardEvent('paste', { clipboardData }))",
        page.evaluate_handle(TRANSFER, ["q", list(pasted.read_bytes())]),
    )
    expect(first).to_have_attribute("alt", pasted.name)
    page.reload()
    expect(first).to_have_attribute("alt", pasted.name)
    assert demo.get("/images")["total"] == 300


def test_a_crop_and_several_examples_make_new_queries(open_page, demo):
    page = open_page(demo, "#/search?image=1")
    whole = results(page)
    page.get_by_label("Crop the query").click()
    expect(page.get_by_alt_text("The picture to crop")).to_have_js_property("complete", True)
    area = page.locator(".crop-area").bounding_box()
    page.mouse.move(area["x"] + 5, area["y"] + 5)
    page.mouse.down()
    page.mouse.move(area["x"] + area["width"] / 3, area["y"] + area["height"] / 3)
    page.mouse.up()
    expect(page.get_by_label("right edge")).to_have_value("33")
    part = after_search(page, page.get_by_role("button", name="Search with this part").click)
    assert part != whole
    both = after_search(page, page.get_by_label(f"Add {part[5]} as an example").click)
    expect(page.locator(".examples li")).to_have_count(2)
    assert part[5] not in both
    mark(page, 0, "Right")
    saved(demo, [(1, 0)])


def test_marks_are_saved_refined_on_and_undone(open_page, demo):
    page = open_page(demo, "#/search?image=1")
    first = results(page)
    mark(page, 0, "Right")
    mark(page, 1, "Wrong")
    mark(page, 2, "Wrong")
    saved(demo, [(1, 2)])
    refined = after_search(page, page.get_by_role("button", name="Refine").click)
    assert not set(first[:3]) & set(refined)
    undo = page.get_by_role("button", name="Undo")
    undo.click()
    assert results(page) == first
    undo.click()
    assert marks(page) == [f"Right: {first[0]}", f"Wrong: {first[1]}"]
    saved(demo, [(1, 1)])
    page.get_by_role("button", name="More results").click()
    assert len(set(results(page, 40))) == 40
    undo.click()
    undo.click()
    saved(demo, [])


def test_back_and_reload_keep_the_search_its_marks_and_the_place_in_the_library(open_page, demo):
    page = open_page(demo)
    settle(page)
    page.mouse.wheel(0, 2000)
    tile = page.locator(".virtual li[aria-posinset='68'] a")
    expect(tile).to_be_in_viewport()
    page.wait_for_function("() => history.state?.scroll >= 2000")
    tile.click()
    first = results(page)
    mark(page, 3, "Right")
    assert after_search(page, page.locator(".results a").nth(10).click) != first
    page.go_back()
    expect(page.locator(".results img").first).to_have_attribute("alt", first[0])
    assert results(page) == first
    page.reload()
    assert (results(page), marks(page)) == (first, [f"Right: {first[3]}"])
    mark(page, 4, "Wrong")
    saved(demo, [(1, 1)])
    page.go_back()
    expect(tile).to_be_in_viewport()


def test_a_filter_applies_to_a_search_and_one_that_fails_shows_a_sentence(open_page, demo):
    folder = demo.get("/folders")["items"][-1]["name"]
    page = open_page(demo, f"#/search?image=1&folder={folder}", tolerate=["404", "422"])
    assert all(name.startswith(folder.split("/")[-1]) for name in results(page))
    page.goto(f"{demo.url}/#/search?image=9999")
    expect(page.get_by_text("There is no image with id 9999.")).to_be_visible()
    choose(page, "Search by picture", {"notes.png": b"words"})
    expect(page.locator("#problems")).to_contain_text("Not an image")
