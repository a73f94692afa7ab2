import re
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.conftest import serving_pages
from tests.browser.steps import after_leaving, mark, results

README = Path(__file__).parents[2] / "README.md"


def subject(name):
    return name.split("-")[0]


def names(pictures):
    return pictures.evaluate_all("all => all.map((picture) => picture.alt)")


def test_the_readmes_demo_paragraph_leads_to_a_gain(browser, open_page):
    paragraph = next(part for part in README.read_text().split("\n\n") if part.startswith("The demo is"))
    start, right, following, outcome = re.findall(r"\*\*(.+?)\*\*", paragraph)
    assert "in four searches" in paragraph

    with serving_pages(browser, "--demo") as server:
        page = open_page(server)
        expect(page.locator(".virtual img").nth(11)).to_be_visible()
        expect(page.get_by_text("300 pictures")).to_be_visible()
        first_screen = names(page.locator(".virtual img"))[:12]
        assert len({subject(name) for name in first_screen}) == 10
        assert len({name.split("-")[1] for name in first_screen}) == 6

        marked = set()
        for number, button in enumerate([start, following, following, following], 1):
            after_leaving(page, page.get_by_role("link", name=button).click)
            expect(page.locator("#tour")).to_contain_text(f"{number} of 4")
            shown = results(page)
            expect(page.get_by_alt_text("Picture of the query")).to_be_in_viewport()
            expect(page.locator(".closeness").first).to_contain_text("%")
            wanted = subject(server.get(f"/images/{re.search(r'image=([0-9]+)', page.url)[1]}")["name"])
            places = [place for place, name in enumerate(shown) if subject(name) == wanted]
            assert 0 < len(places) < 10
            for place in places:
                mark(page, place, right)
            marked.add(wanted)

        # The gain shows by itself, beside the search in view.
        expect(page.locator(f".gain figure + figure img[alt^={wanted}]")).to_have_count(3, timeout=180_000)

        page.get_by_role("link", name=outcome).click()
        expect(page.locator(".ranking img")).to_have_count(40)
        unmarked = subject(server.get(f"/images/{re.search(r'image=([0-9]+)', page.url)[1]}")["name"])
        found = [subject(name) == unmarked for name in names(page.locator(".ranking img"))]
        assert unmarked not in marked
        assert sum(found[20:]) >= sum(found[:20]) + 10
