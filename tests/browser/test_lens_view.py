import pytest
from playwright.sync_api import expect

from tests.browser.gestures import PHONE, too_small_for_a_finger
from tests.browser.steps import choose, settle
from tests.client import wait_for
from tests.pictures import pictures

COLOUR = ["ccv", "histogram"]


@pytest.fixture
def small(empty):
    empty.upload(pictures(30))
    return empty


def learn(server, searches):
    """Teaches the default lens, and returns the version that it makes of that."""
    server.put_lens("default", adapt_after=None, learner="rma")
    for n in range(1, searches + 1):
        server.post("/feedback", image_id=n, relevant=[n + 1, n + 2], irrelevant=[n + 10, n + 11])
    server.post("/lenses/default/adapt")
    server.wait_ready()
    return server.get("/lenses/default/versions")["items"][-1]


def descriptors(page):
    return page.locator(".in-use .descriptors").first.locator(".quiet")


def test_an_import_of_mostly_unknown_pictures_tells_what_was_skipped(open_page, empty):
    empty.upload(pictures(3))
    rows = ["query,image,relevant", "0.png,1.png,yes", *(f"0.png,<b>{n}.png,no" for n in range(9))]
    page = open_page(empty, "#/lens")
    choose(page, "Import marks", {"marks.csv": "\n".join(rows).encode()})
    report = page.locator(".imported")
    expect(report.get_by_role("heading")).to_have_text("Imported only a part of “marks.csv”")
    expect(report).to_contain_text("Imported 1 search.")
    expect(report).to_contain_text("Skipped 9 marks.")
    expect(report).to_contain_text("The file names 9 pictures that could not be found")
    report.get_by_text("What could not be used").click()
    expect(report.get_by_text("<b>8.png")).to_be_visible()
    expect(page.locator(".figures div", has_text="Right").locator("dd")).to_have_text("1")

    choose(page, "Import marks", {"again.csv": "\n".join(rows[:2]).encode()})
    expect(report.get_by_role("heading")).to_have_text("Nothing was imported from “again.csv”")
    expect(report.get_by_role("listitem")).to_have_text(["The lens had 1 search already."])


def test_an_import_from_a_lens_with_other_descriptors_is_shown_at_work_and_says_so(open_page, empty):
    empty.upload(pictures(3))
    empty.put_lens("colour", descriptors=COLOUR)
    empty.post("/feedback", lens="colour", image_id=1, relevant=[2], irrelevant=[3])
    page, held = open_page(empty, "#/lens"), []
    page.route("**/import", lambda route: held.append(route))
    with page.expect_request("**/import"):
        choose(page, "Import marks", {"colour.json": empty.request("GET", "/lenses/colour/export").content})
    expect(page.get_by_role("progressbar", name="Importing marks")).to_be_visible()
    held[0].continue_()
    expect(page.locator(".imported")).to_contain_text("a lens with other descriptors: ccv, histogram.")
    assert empty.get("/lenses/default")["judgements"] == 1


def test_the_version_in_use_is_described_also_after_a_rollback_in_another_tab(open_page, small):
    first = learn(small, 6)
    small.put_lens("default", descriptors=COLOUR)
    small.wait_ready()
    newest = learn(small, 12)
    page = open_page(small, "#/lens")
    in_use = page.locator(".in-use")

    def expect_described(version):
        expect(in_use).to_contain_text(f"Searches use version {version['metric_version']},")
        expect(in_use).to_contain_text(f"from {version['pairs']} marks in {version['judgements']} searches")
        expect(in_use.locator("details p")).to_have_text(f"Recipe: {version['recipe']}. {version['note']}")
        expect(descriptors(page)).to_have_text(version["descriptors"])

    assert (len(first["descriptors"]), newest["descriptors"]) == (6, COLOUR)
    expect_described(newest)
    other = page.context.new_page()
    other.goto(page.url)
    other.get_by_label(f"Roll back to version {first['metric_version']}").click()
    expect_described(first)
    expect(in_use).to_contain_text("The lens is now set to:")
    other.get_by_label("Roll back to no learning").click()
    expect(in_use).to_contain_text("Searches use no learning.")
    expect(in_use.locator(".estimate, details")).to_have_count(0)


def test_every_action_goes_to_the_lens_that_the_header_names(open_page, small):
    learn(small, 6)
    small.put_lens("colour", descriptors=COLOUR)
    small.post("/feedback", lens="colour", image_id=1, relevant=[2])
    # The history hears that marks have changed before it hears that their lens is deleted.
    page = open_page(small, "#/lens", tolerate=["404"])
    header = page.get_by_label("Lens", exact=True)
    settle(page)
    header.select_option("colour")
    expect(descriptors(page)).to_have_text(COLOUR)
    other = page.context.new_page()
    other.goto(page.url)
    page.go_back()
    expect(header).to_have_value("default")
    page.get_by_label("Roll back to no learning").click()
    expect(page.locator(".banner")).to_contain_text("Rolled back to no learning")
    assert [small.get(f"/lenses/{name}")["pinned"] for name in ("default", "colour")] == [True, False]

    other.get_by_role("button", name="Reset this lens").click()
    other.get_by_role("button", name="Reset", exact=True).click()
    expect(other.locator(".figures dd").first).to_have_text("0")
    other.get_by_role("button", name="Delete this lens").click()
    other.get_by_role("button", name="Delete", exact=True).click()
    expect(other.get_by_role("heading", level=1)).to_have_text("What “default” has learned")
    expect(other.get_by_label("Lens", exact=True)).to_have_value("default")
    expect(other.locator("#problems")).to_be_empty()
    (left,) = small.get("/lenses")["items"]
    assert (left["name"], left["judgements"] > 0) == ("default", True)


def test_clicks_are_listed_and_can_be_withdrawn(open_page, empty):
    empty.upload(pictures(4))
    kept = empty.post("/feedback", image_id=2, shown=[1, 3], clicked=[])
    empty.post("/feedback", image_id=1, shown=[2, 3, 4], clicked=[2, 3], chosen=[3])
    page = open_page(empty, "#/lens", **PHONE)
    entries = page.locator(".click-history li")
    expect(entries).to_contain_text(["2 of 3 clicked, 1 chosen", "No click among 2 results"])
    entries.first.get_by_label("Remove these clicks").click()
    expect(page.get_by_role("dialog")).to_contain_text("2 clicks.")
    page.get_by_role("button", name="Remove", exact=True).click()
    expect(entries).to_have_count(1)
    expect(page.locator(".figures div", has_text="Click records").locator("dd")).to_have_text("1")
    assert empty.get("/feedback", kind="clicks")["items"] == [kept]


def test_removed_clicks_are_not_sent_again_from_the_browsers_history(open_page, empty):
    def enlarge(n):
        page.get_by_label(f"Enlarge {n}.png").click()
        wait_for(lambda: empty.get("/feedback", kind="clicks")["total"], 30)
        page.keyboard.press("Escape")
        return [entry["clicked"] for entry in empty.get("/feedback", kind="clicks")["items"]]

    empty.upload(pictures(4))
    page = open_page(empty, "#/search?image=1")
    assert enlarge(1) == [[2]]
    page.get_by_role("link", name="Learning", exact=True).click()
    page.get_by_label("Remove these clicks").click()
    page.get_by_role("button", name="Remove", exact=True).click()
    expect(page.locator(".click-history li")).to_have_count(0)
    page.go_back()
    assert enlarge(2) == [[3]]


def test_a_button_shows_its_work_and_does_it_once(open_page, small):
    learn(small, 6)
    page, held = open_page(small, "#/lens"), []
    page.route(lambda url: url.endswith(("/adapt", "/pin")), lambda route: held.append(route))
    for name in ("Learn now", "Roll back to no learning"):
        button = page.get_by_role("button", name=name)
        button.dblclick()
        button.press("Enter")
        expect(button).to_have_attribute("aria-busy", "true")
    wait_for(lambda: page.title() and held[-1].request.url.endswith("/pin"))
    assert [route.request.method for route in held] == ["POST", "PUT"]
    for route in held:
        route.continue_()
    expect(page.locator(".banner")).to_contain_text("Rolled back to no learning")
    expect(page.locator("button[aria-busy]")).to_have_count(0)


def test_the_learning_view_fits_a_small_phone_and_a_finger(open_page, small):
    learn(small, 6)
    small.call("PUT", "/lenses/default/pin", json={"metric_version": 1})
    page = open_page(small, "#/lens", **PHONE)
    settle(page)
    assert too_small_for_a_finger(page.locator(".view")) == []
    assert page.locator(".card").evaluate_all("all => all.every((c) => c.scrollWidth <= c.clientWidth)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
