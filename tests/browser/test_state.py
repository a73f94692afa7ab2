"""The page shows what the server and the address say, in every tab."""

import random
import re

import pytest
from playwright.sync_api import expect

from tests.browser.steps import (
    after_search,
    glance,
    hold,
    mark,
    marks,
    results,
    saved,
    second_tab,
    settle,
    teach_tints,
)
from tests.client import wait_for

SEARCH = "#/search?image=1"
ON_THE_PAGE = """() => [...document.querySelectorAll(".marking [aria-pressed=true]")]
    .map((button) => [Number(button.closest("li").dataset.id), button.matches(".right")])"""


def press(page, name):
    page.get_by_role("button", name=name).click()


def switch_lens(page, name):
    page.get_by_label("Lens", exact=True).select_option(name)
    expect(page).to_have_url(re.compile(f"lens={name}"))
    settle(page)


def test_a_search_has_the_same_marks_in_a_new_tab_and_from_the_history(open_page, demo):
    page = open_page(demo, SEARCH)
    names = results(page)
    mark(page, 0, "Right")
    mark(page, 1, "Wrong")
    saved(demo, [(1, 1)])

    other = second_tab(page)
    assert (results(other), marks(other)) == (names, [f"Right: {names[0]}", f"Wrong: {names[1]}"])
    mark(other, 0, "Wrong")
    saved(demo, [(0, 2)])
    expect(page.locator(".tally")).to_contain_text("0 right, 2 wrong")

    other.get_by_role("link", name="Learning", exact=True).click()
    other.get_by_alt_text("Search with this query again").click()
    assert (results(other), marks(other)) == (names, [f"Wrong: {names[0]}", f"Wrong: {names[1]}"])
    mark(other, 1, "Right")
    saved(demo, [(1, 1)])


def test_marks_removed_in_one_tab_are_gone_in_another(open_page, demo):
    page = open_page(demo, SEARCH)
    results(page)
    mark(page, 0, "Right")
    mark(page, 1, "Wrong")
    saved(demo, [(1, 1)])
    other = second_tab(page, "#/lens")
    other.get_by_label("Remove these marks").click()
    other.get_by_role("button", name="Remove", exact=True).click()
    expect(other.get_by_text("No search has been marked yet.")).to_be_visible()
    expect(page.locator(".tally")).to_have_text("Mark results right or wrong.")
    page.reload()
    results(page)
    assert marks(page) == []
    mark(page, 2, "Right")
    saved(demo, [(1, 0)])


def test_reload_and_back_show_the_same_list_and_every_mark(open_page, demo):
    page = open_page(demo, SEARCH)
    first = results(page)
    mark(page, 0, "Right")
    mark(page, 1, "Wrong")
    after_search(page, lambda: press(page, "Refine"))
    mark(page, 5, "Wrong")
    press(page, "More results")
    listed = results(page, 40)
    closeness = page.locator(".closeness").all_inner_texts()
    teach_tints(demo)
    assert demo.wait_ready()["metric_version"]

    def is_as_before():
        assert (results(page, 40), marks(page)) == (listed, [f"Wrong: {listed[5]}"])
        assert page.locator(".closeness").all_inner_texts() == closeness
        expect(page.locator(".earlier [aria-pressed=true]")).to_have_count(2)

    page.reload()
    is_as_before()
    after_search(page, page.locator(".results .picture").nth(30).click)
    page.go_back()
    is_as_before()
    page.locator(".earlier").get_by_label(f"Right: {first[1]}").click()
    expect(page.locator(".tally")).to_have_text("2 right, 1 wrong · Saved")
    assert len(demo.get("/marks", image_id=1)["relevant"]) == 2
    after_search(page, lambda: press(page, "Search again"))
    expect(page.get_by_role("button", name="Search again")).to_be_hidden()


def test_marks_stay_with_their_query_when_an_example_is_added_cropped_or_removed(open_page, demo):
    def crop():
        page.get_by_label("Crop example 1").click()
        press(page, "Search with this part")

    page = open_page(demo, SEARCH)
    names = results(page)
    for change in (
        lambda: page.get_by_label(f"Add {names[7]} as an example").click(),
        crop,
        lambda: page.get_by_label("Remove example 1").click(),
    ):
        mark(page, 0, "Right")
        mark(page, 1, "Wrong")
        before = sorted(page.evaluate(ON_THE_PAGE))
        after_search(page, change)
        assert page.evaluate(ON_THE_PAGE) == []
    page.go_back()
    expect(page.locator(".tally")).to_have_text("1 right, 1 wrong · Saved")
    assert sorted(page.evaluate(ON_THE_PAGE)) == before
    saved(demo, [(1, 1)] * 3)


@pytest.mark.parametrize("has_arrived", [True, False])
def test_undo_takes_back_a_slow_refinement_and_not_the_marks_made_meanwhile(open_page, demo, has_arrived):
    page = open_page(demo, SEARCH)
    first = results(page)
    mark(page, 0, "Right")
    release = hold(page, "**/api/v1/search")
    press(page, "Refine")
    expect(page.get_by_role("button", name="Refine")).to_have_attribute("aria-busy", "true")
    mark(page, 1, "Wrong")
    mark(page, 2, "Wrong")
    if has_arrived:
        assert after_search(page, release) != first
    press(page, "Undo")
    if not has_arrived:
        with page.expect_event("requestfinished", lambda request: request.url.endswith("/search")):
            release()
    saved(demo, [(1, 2)])
    assert (results(page), len(marks(page))) == (first, 3)


def test_header_view_and_marks_are_of_one_lens(open_page, demo):
    demo.put_lens("other")
    demo.wait_ready("other")
    page = open_page(demo, SEARCH)
    chooser = page.get_by_label("Lens", exact=True)
    results(page)
    switch_lens(page, "other")
    mark(page, 0, "Right")
    page.go_back()
    expect(chooser).to_have_value("default")
    results(page)
    assert marks(page) == []
    tab = second_tab(page, "#/lens")
    switch_lens(tab, "other")
    mark(page, 1, "Wrong")
    saved(demo, [(1, 0), (0, 1)])
    assert [entry["lens"] for entry in demo.get("/feedback")["items"]] == ["default", "other"]
    expect(chooser).to_have_value("default")

    for view in ("Library", "Learning"):
        tab.get_by_role("link", name=view, exact=True).click()
    expect(tab.get_by_role("heading", level=1)).to_contain_text("other")


def test_a_lens_that_is_deleted_elsewhere_gives_way_to_the_default(open_page, demo):
    demo.put_lens("other")
    demo.wait_ready("other")
    page = open_page(demo, f"{SEARCH}&lens=other", tolerate=["404"])
    results(page)
    demo.call("DELETE", "/lenses/other")
    glance(page)
    expect(page.get_by_text("There is no lens named “other”")).to_be_visible()
    expect(page.get_by_label("Lens", exact=True)).to_have_value("default")
    results(page)
    mark(page, 0, "Right")
    saved(demo, [(1, 0)])


def test_a_result_that_is_deleted_elsewhere_leaves_the_list(open_page, demo):
    page = open_page(demo, SEARCH)
    names = results(page)
    demo.post("/trash", ids=demo.search(image_id=1)[2:3])
    glance(page)
    assert results(page, 19) == names[:2] + names[3:]


def test_keys_work_at_once_and_a_double_click_acts_once(open_page, demo):
    page = open_page(demo, SEARCH)
    names = results(page)
    page.keyboard.press("ArrowRight")
    expect(page.locator(".results .picture").nth(1)).to_be_focused()
    page.get_by_label(f"Right: {names[0]}").dblclick()
    saved(demo, [(1, 0)])
    page.get_by_role("button", name="More results").dblclick()
    results(page, 40)
    after_search(page, page.get_by_role("button", name="Refine").dblclick)
    press(page, "Undo")
    assert results(page, 40)[:20] == names


def test_marks_in_the_history_are_seen_whole_enlarged_and_corrected(open_page, demo):
    demo.post("/feedback", image_id=1, relevant=list(range(2, 17)), irrelevant=[40])
    page = open_page(demo, "#/lens")
    page.get_by_label("Show all 15 right pictures").click()
    page.get_by_label("Enlarge right picture 15").click()
    name = page.locator(".details h2").inner_text()
    page.get_by_role("dialog").get_by_label(f"Wrong: {name}").click()
    saved(demo, [(14, 2)])
    assert name in {demo.get(f"/images/{i}")["name"] for i in demo.get("/marks", image_id=1)["irrelevant"]}
    page.get_by_role("dialog").get_by_label(f"Wrong: {name}").click()
    saved(demo, [(14, 1)])
    page.keyboard.press("Escape")
    expect(page.locator(".history .mark")).to_have_count(15)


def test_while_nothing_changes_a_tick_is_one_request(open_page, demo):
    demo.post("/collections", name="Cats", relevant=[1])
    wait_for(lambda: demo.get("/collections/1")["status"] == "ready" and not demo.get("/library")["tasks"])
    page, asked = open_page(demo), []
    page.on("request", lambda request: request.resource_type == "fetch" and asked.append(request.url))
    for view in ("lens", "collections?id=1", "search?image=1"):
        page.goto(f"{demo.url}/#/{view}")
        expect(page.locator(f".view.{view.partition('?')[0]}:not([aria-busy])")).to_be_visible()
        asked.clear()
        for _ in range(3):
            with page.expect_response("**/api/v1/library"):
                glance(page)
        assert set(asked) == {f"{demo.url}/api/v1/library"}, view


def test_a_random_walk_never_parts_the_page_from_the_server(open_page, demo):
    for lens in ("default", "other"):
        demo.put_lens(lens, adapt_after=None)
    demo.wait_ready("other")
    first = open_page(demo, SEARCH)
    tabs, chance = [first, second_tab(first)], random.Random(15)
    expected = {}

    def place_of(page):
        lens = re.search(r"lens=(\w+)", page.url)
        return lens[1] if lens else "default", int(re.search(r"image=(\d+)", page.url)[1])

    def listed(page):
        settle(page)
        expect(page.locator("button[aria-busy=true]")).to_have_count(0)
        return page.locator(".results li").evaluate_all("all => all.map((tile) => Number(tile.dataset.id))")

    def on_the_server(lens, image):
        found = demo.get("/marks", lens=lens, image_id=image)
        return dict.fromkeys(found["relevant"], True) | dict.fromkeys(found["irrelevant"], False)

    def navigate(page, action):
        drawn = page.locator(".view").element_handle()
        action()
        drawn.wait_for_element_state("hidden")

    def take(step, page):
        own, before, address = expected.setdefault(place_of(page), {}), listed(page), page.url
        if step == "mark":
            tile = chance.choice(page.locator(".marking li").all())
            image, verdict = int(tile.get_attribute("data-id")), chance.random() < 0.5
            tile.locator(".right" if verdict else ".wrong").click()
            if own.pop(image, None) != verdict:
                own[image] = verdict
            assert listed(page) == before
        elif step in ("r", "m", "u"):
            page.locator("#view").focus()
            page.keyboard.press(step)
            if step == "u":
                expect(page.locator(".saving.sending")).to_have_count(0)
                now = on_the_server(*place_of(page))
                assert len({image for image, _ in now.items() ^ own.items()}) <= 1
                expected[place_of(page)] = now
        elif step == "reload":
            page.reload()
            assert "list=" not in address or listed(page) == before
        elif step == "lens":
            name = "other" if place_of(page)[0] == "default" else "default"
            navigate(page, lambda: page.get_by_label("Lens", exact=True).select_option(name))
        elif step == "open":
            navigate(page, page.locator(".results .picture").nth(chance.randrange(3)).click)
            listed(page)
            navigate(page, page.go_back)
            assert listed(page) == before
        elif page.evaluate("navigation.canGoBack"):
            navigate(page, page.go_back)

    steps = (["mark"] * 4 + ["r", "m", "u", "reload", "lens", "open", "back"]) * 3
    for step in chance.sample(steps, len(steps)):
        take(step, chance.choice(tabs))
        for page in tabs:
            listed(page)
            lens, image = place_of(page)
            wanted = sorted(map(list, expected.get((lens, image), {}).items()))
            is_level = f"(wanted) => ({ON_THE_PAGE})().sort((a, b) => a[0] - b[0]).join() === wanted.join()"
            page.wait_for_function(is_level, arg=wanted)
            expect(page.locator(".saving.sending")).to_have_count(0)
            expect(page.get_by_label("Lens", exact=True)).to_have_value(lens)
            assert on_the_server(lens, image) == dict(wanted)
    assert demo.get("/feedback")["total"] == sum(map(bool, expected.values()))
