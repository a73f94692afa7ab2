import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.steps import mark, teach_tints, upload_copies

# Each view, and something that shows when it is complete.
VIEWS = {
    "library": ".virtual img",
    "teach": ".results img",
    "lens": ".chart",
    "map": ".plane img",
    "duplicates": ".copies img",
    "trash": ".trashed img",
    "compare?image=5": ".ranking img",
    "search?image=5&image=9": ".examples li + li",
}
SCREENS = {
    "light desktop": {"color_scheme": "light"},
    "dark phone": {"color_scheme": "dark", "viewport": {"width": 390, "height": 800}, "has_touch": True},
}


@pytest.mark.parametrize("screen", SCREENS)
def test_no_view_has_a_serious_violation_or_overflows(open_page, demo, screen):
    teach_tints(demo)
    upload_copies(demo, 1)
    demo.post("/trash", ids=[299, 300])
    demo.wait_ready()
    page, faults = open_page(demo, reduced_motion="reduce", **SCREENS[screen]), []

    def inspect(name, sign):
        expect(page.locator(sign).first).to_be_visible()
        for violation in Axe().run(page).response["violations"]:
            if violation["impact"] in ("serious", "critical"):
                faults.append((name, violation["id"], violation["nodes"][0]["html"]))
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            faults.append((name, "wider than the screen"))

    for view, sign in VIEWS.items():
        page.goto(f"{demo.url}/#/{view}")
        inspect(view, sign)
    mark(page, 0, "Right")
    mark(page, 1, "Wrong")
    inspect("marked results", ".saving.saved")
    for button, sign in {
        "Crop example 1": ".region",
        "Enlarge": ".details h2",
        "New lens": "fieldset",
    }.items():
        page.get_by_label(button).first.click()
        inspect(button, sign)
        page.keyboard.press("Escape")
    for view, button, sign in (("duplicates", "Merge", ".settled"), ("trash", "Empty the trash", ".going")):
        page.goto(f"{demo.url}/#/{view}")
        page.get_by_role("button", name=button).first.click()
        inspect(button, sign)
    assert faults == []
