"""Saying what "similar" means: the buttons beside the results, a colour as the query, and the lens's mix."""

from playwright.sync_api import expect

from tests.browser.steps import (
    after_search,
    mark,
    marks,
    results,
    saved,
    second_tab,
    serious_violations,
    settle,
)
from tests.client import wait_for


def found(server, **body):
    return [hit["name"] for hit in server.post("/search", **body)["items"]]


def press(page, name, count=20):
    return after_search(page, page.get_by_role("button", name=name).click, count)


def pressed(page):
    return page.locator(".toggles [aria-pressed=true]")


def test_a_click_chooses_an_aspect_or_a_mix_which_lives_in_the_address(open_page, demo):
    query = {"image_id": 1, "filter": {"date_from": "2000-01-01"}}
    page = open_page(demo, "#/search?image=1&date_from=2000-01-01")
    own = results(page)
    by_shape = press(page, "Same shape")
    assert by_shape == found(demo, **query, aspects={"shape": 1}) != own
    expect(page.get_by_role("button", name="Same shape")).to_be_focused()
    assert press(page, "Same colour") == found(demo, **query, aspects={"colour": 1, "shape": 1})

    page.get_by_role("button", name="Weigh").click()
    for name in ("colour", "shape"):
        page.get_by_role("slider", name=name).fill("0")
    page.get_by_role("button", name="Search", exact=True).click()
    expect(page.locator("dialog .problem")).to_contain_text("at least one")
    page.get_by_role("slider", name="colour").fill("20")
    page.get_by_role("slider", name="shape").fill("60")
    mix = {"colour": 1, "shape": 3}
    weighed = after_search(page, page.get_by_role("button", name="Search", exact=True).click)
    assert page.url.endswith("date_from=2000-01-01&aspect=colour*20&aspect=shape*60")
    expect(pressed(page)).to_have_text(["Same colour25%", "Same shape75%"])
    page.get_by_role("button", name="More results").click()
    assert results(page, 40) == found(demo, **query, aspects=mix, k=40)

    mark(page, 0, "Right")
    saved(demo, [(1, 0)])
    tab = second_tab(page)
    assert results(tab, 40)[:20] == weighed
    [hit] = demo.post("/search", **query, aspects=mix, k=1)["items"]
    expect(tab.locator(".closest").first).to_contain_text(max(hit["aspects"], key=hit["aspects"].get))
    assert serious_violations(tab) == []
    tab.get_by_label("Enlarge").first.click()
    bars = tab.get_by_role("list", name="Closeness in each aspect").locator("li")
    expect(bars).to_have_text([f"{name}{hit['aspects'][name]:.0%}" for name in mix])
    tab.close()

    assert press(page, "Overall") == own
    expect(page.locator(".tally")).to_contain_text("1 right")
    page.go_back()
    assert results(page, 40)[:20] == weighed
    after_search(page, page.locator(".results .picture").last.click)
    expect(pressed(page)).to_have_count(2)
    assert demo.get("/feedback", kind="clicks")["items"] == []


def test_a_mix_is_kept_as_a_lens_whose_start_can_be_changed(open_page, demo):
    page = open_page(demo, "#/search?image=1&aspect=colour&aspect=shape*3")
    mixed = results(page)
    page.get_by_role("button", name="Keep as a lens").click()
    expect(page.get_by_label("Name")).to_have_value("shape and colour")
    page.keyboard.type("default\n")
    expect(page.locator("dialog .problem")).to_have_text("There is a lens of that name already.")
    page.get_by_label("Name").fill("cut")
    page.keyboard.press("Enter")
    expect(pressed(page)).to_have_text(["Overall"])
    assert page.url.endswith("image=1&lens=cut")
    assert len(set(results(page)) & set(mixed)) >= 18

    page.get_by_role("link", name="Learning", exact=True).click()
    shares = page.get_by_role("list", name="Shares in use").locator("li")
    expect(shares).to_have_text(["colour25%", "shape75%"])
    page.get_by_role("button", name="Set where it starts").click()
    page.get_by_role("slider", name="shape").fill("0")
    page.get_by_role("button", name="Save").click()
    expect(shares).to_have_text(["colour100%", "shape0%"])
    page.get_by_role("button", name="Use the usual start").click()
    usual = demo.get("/lenses/default")["aspects"]
    expect(shares).to_have_text([f"{name}{usual[name]:.0%}" for name in ("colour", "shape")])


def test_the_mix_that_marks_find_is_told_and_can_be_kept(open_page, demo):
    demo.put_lens("default", aspects={"colour": 1}, adapt_after=None)
    demo.wait_ready()
    subject = demo.get("/images/38")["name"].split("-")[0]
    page = open_page(demo, "#/search?image=38&aspect=shape")
    for place in [n for n, name in enumerate(results(page)) if name.startswith(subject)][:4]:
        mark(page, place, "Right")
    for place in [n for n, name in enumerate(press(page, "Overall")) if not name.startswith(subject)][:6]:
        mark(page, place, "Wrong")
    expect(page.locator(".found-mix")).to_be_empty()
    for action in (page.get_by_role("button", name="Refine").click, page.reload):
        action()
        expect(page.locator(".found-mix")).to_contain_text("Your marks here go by shape")
    page.get_by_role("button", name="Keep this as a lens").click()
    page.keyboard.type("cut\n")
    expect(page.get_by_label("Lens", exact=True)).to_have_value("cut")
    wait_for(lambda: demo.get("/lenses/cut")["aspects"]["shape"] > 0.5)


def test_an_aspect_that_is_lacking_or_makes_no_sense_is_explained(open_page, demo):
    demo.put_lens("plain", descriptors=["ccv"])
    demo.wait_ready("plain")
    page = open_page(demo, "#/search?image=1", tolerate=["409"])
    assert results(page) == press(page, "Same subject")
    expect(page.locator(".mix")).to_contain_text("This lens cannot search by subject yet.")
    for address, words in (("<b>size", "the same “<b>size”"), ("colour*-1", "the weight “-1”")):
        page.goto(f"{demo.url}/#/search?image=1&aspect={address}&aspect=shape")
        expect(page.locator(".mix [role=alert]")).to_contain_text(words)
        assert results(page) == found(demo, image_id=1, aspects={"shape": 1})

    page.goto(f"{demo.url}/#/search?image=1&lens=plain&aspect=shape")
    expect(page.get_by_role("link", name="Search with “default”")).to_be_visible()
    page.get_by_role("button", name="Add it to this lens").click()
    expect(page.get_by_role("button", name="Keep as a lens")).to_be_visible()
    assert results(page) == found(demo, image_id=1, lens="plain", aspects={"shape": 1})


def test_a_colour_is_typed_or_picked_and_takes_marks(open_page, demo):
    page = open_page(demo)
    settle(page)
    box = page.get_by_role("searchbox")
    box.fill("#12345")
    box.press("Enter")
    expect(box).to_have_js_property("validationMessage", "A colour is 3 or 6 hex digits, such as #aa3311.")
    box.fill(" 24C ")
    box.press("Enter")
    expect(page.get_by_role("heading", name="#2244cc")).to_be_visible()
    blue = results(page)
    assert blue == found(demo, colour="#2244cc")
    mark(page, 0, "Right")
    saved(demo, [(1, 0)])
    green = after_search(page, lambda: page.get_by_label("Change the colour").fill("#33aa44"))
    assert green == found(demo, colour="#33aa44") != blue
    assert after_search(page, lambda: page.get_by_label("Pick a colour").fill("#2244cc")) == blue
    assert marks(page) == [f"Right: {blue[0]}"]
    assert serious_violations(page) == []

    page.get_by_role("link", name="Learning", exact=True).click()
    page.get_by_role("link", name="Search with this query again").click()
    expect(page.get_by_label("Change the colour")).to_have_value("#2244cc")
    page.goto(f"{demo.url}/#/search?colour=bed")
    page.get_by_role("button", name="Search for the word “bed” instead").click()
    expect(page.get_by_role("heading", name="cannot search by words yet")).to_be_visible()
    page.goto(f"{demo.url}/#/search?colour=nonsense")
    expect(page.get_by_text("“nonsense” is no colour.")).to_be_visible()
