import re

from playwright.sync_api import expect

from tests.browser.steps import (
    after_leaving,
    after_search,
    mark,
    marks,
    next_to_teach,
    results,
    saved,
    settle,
    teach_tints,
    tint,
)
from tests.client import wait_for


def tab_to(page, locator):
    for _ in range(40):
        if locator.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError("Tab never reaches it")


def test_the_whole_loop_works_by_keyboard_alone(open_page, demo):
    page = open_page(demo)
    tab_to(page, page.locator(".virtual .picture").first)
    page.keyboard.press("ArrowDown")
    expect(page.locator(".virtual .picture").nth(6)).to_be_focused()
    page.keyboard.press("Enter")
    first = results(page)
    for key in ("y", "y", "u", "Shift+N"):
        page.keyboard.press(key)
    saved(demo, [(1, 19)])
    assert not set(first) & set(after_search(page, lambda: page.keyboard.press("r")))
    page.keyboard.press("u")
    page.keyboard.press("u")
    saved(demo, [(1, 0)])

    tab_to(page, page.get_by_role("link", name="Teach"))
    next_to_teach(page, lambda: page.keyboard.press("Enter"))
    for _ in range(6):
        query = demo.get(f"/images/{re.search(r'image=([0-9]+)', page.url)[1]}")
        for name in results(page, 12):
            page.keyboard.press("y" if tint(name) == tint(query["name"]) else "n")
        next_to_teach(page, lambda: page.keyboard.press("p"))
    wait_for(lambda: demo.get("/lenses/default")["metric_version"])
    tab_to(page, page.get_by_role("link", name="Learning", exact=True))
    page.keyboard.press("Enter")
    expect(page.get_by_role("img", name="Estimated quality by version")).to_be_visible()


def test_teach_shows_the_suggested_results_keeps_them_and_reports_no_clicks(open_page, demo):
    (offered,) = demo.get("/lenses/default/suggestions", k=1, results=12)["items"]
    page = open_page(demo, "#/teach", viewport={"width": 320, "height": 640})
    names = results(page, 12)
    assert names == [image["name"] for image in offered["results"]]
    untaught = demo.get("/lenses/default")["summary"]
    expect(page.locator("#summary")).to_have_text(untaught)
    expect(page.locator("#summary")).to_be_in_viewport()
    page.get_by_label(f"Enlarge {names[0]}").click()
    page.keyboard.press("Escape")
    mark(page, 1, "Right")
    mark(page, 2, "Wrong")
    saved(demo, [(1, 1)])
    expect(page.locator("#summary")).not_to_have_text(untaught)
    page.reload()
    assert (results(page, 12), marks(page)) == (names, [f"Right: {names[1]}", f"Wrong: {names[2]}"])
    page.get_by_role("link", name="Before and after").click()
    page.get_by_role("link", name="Back to Teach").click()
    assert (results(page, 12), marks(page)) == (names, [f"Right: {names[1]}", f"Wrong: {names[2]}"])
    assert demo.get("/feedback")["items"][0]["shown"] == [image["id"] for image in offered["results"]]
    assert demo.get("/lenses/default")["clicks"] == 0


def test_opened_and_downloaded_results_make_one_click_record_beside_the_marks(open_page, demo):
    def reported():
        return [
            (e["shown"], e["clicked"], e["chosen"]) for e in demo.get("/feedback", kind="clicks")["items"]
        ]

    ids = [hit["id"] for hit in demo.post("/search", image_id=1)["items"]]
    page = open_page(demo, "#/search?image=1", tolerate=["ERR_FAILED"])
    names = results(page)
    mark(page, 9, "Right")
    saved(demo, [(1, 0)])
    page.get_by_label(f"Enlarge {names[1]}").click()
    for name in names[2:4]:
        page.keyboard.press("ArrowRight")
        expect(page.get_by_role("heading", name=name)).to_be_visible()
    with page.expect_download():
        page.get_by_role("link", name="Download").click()
    wait_for(lambda: reported() == [(ids, [ids[1], ids[3]], [ids[3]])], 30)
    page.reload()
    results(page)
    after_search(page, page.locator(".results .picture").nth(5).click)
    wait_for(lambda: reported() == [(ids, [ids[1], ids[3], ids[5]], [ids[3]])], 30)
    saved(demo, [(1, 0)])

    page.route("**/api/v1/feedback", lambda route: route.abort())
    with page.expect_event("requestfailed"):
        after_search(page, page.locator(".results .picture").first.click)
    page.get_by_role("link", name="Learning", exact=True).click()
    expect(page.locator(".figures div", has_text="Click records").locator("dd")).to_have_text("1")
    expect(page.locator("#problems")).to_be_empty()


def test_adaptation_shows_in_the_comparison_the_map_and_the_versions(open_page, demo):
    demo.put_lens("default", adapt_after=None)
    teach_tints(demo)
    page = open_page(demo, "#/compare?image=5")
    expect(page.get_by_text("This lens has not learned yet")).to_be_visible()
    page.get_by_role("link", name="Learning", exact=True).click()
    page.get_by_role("button", name="Learn now").click()
    expect(page.locator(".estimate")).to_be_visible()
    estimate = demo.get("/lenses/default")["estimate"]
    shown = page.locator(".estimate td").all_inner_texts()
    for cell, name in zip(shown, ("before", "after", "untaught_before", "untaught_after"), strict=True):
        assert cell == "–" if estimate[name] is None else abs(int(cell[:-1]) - 100 * estimate[name]) <= 0.5

    after_leaving(page, page.go_back)
    expect(page.locator(".ranking img")).to_have_count(40)
    tints = [tint(name) for name in page.locator(".ranking img").evaluate_all("all => all.map((i) => i.alt)")]
    wanted = tint(demo.get("/images/5")["name"])
    assert tints[20:].count(wanted) > tints[:20].count(wanted)

    after_leaving(page, page.get_by_role("link", name="Map").click)
    slider, point = page.get_by_label("From before learning to after"), page.locator(".plane a").first
    expect(slider).to_have_value("100")
    after = point.bounding_box()
    slider.fill("0")
    assert point.bounding_box() != after

    page.get_by_role("link", name="Learning", exact=True).click()
    page.get_by_label("Roll back to no learning").click()
    expect(page.locator(".banner")).to_contain_text("Rolled back to no learning")
    assert demo.post("/search", image_id=5)["metric_version"] == 0
    page.get_by_role("button", name="Use the latest again").click()
    expect(page.get_by_text("Rolled back to no learning")).to_have_count(0)
    assert demo.post("/search", image_id=5)["metric_version"] == 1


def test_a_new_lens_takes_the_marks_and_its_history_can_be_edited(open_page, demo):
    page = open_page(demo, "#/search?image=1&lens=default")
    results(page)
    page.get_by_label("New lens").click()
    page.get_by_label("Name").fill("same colour")
    page.get_by_label("Colour only").check()
    after_search(page, page.get_by_role("button", name="Create").click)
    page.locator(".results .right").first.click()
    saved(demo, [(1, 0)])
    assert demo.get("/lenses/same colour")["judgements"] == 1
    page.get_by_role("link", name="Learning", exact=True).click()
    expect(page.locator(".history li img")).to_have_count(2)
    page.get_by_label("Remove these marks").click()
    page.get_by_role("button", name="Remove", exact=True).click()
    saved(demo, [])
    page.get_by_label("Lens", exact=True).select_option("default")
    settle(page)
    expect(page.get_by_role("heading", level=1)).to_contain_text("default")
