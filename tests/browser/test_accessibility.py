from playwright.sync_api import expect

from tests.browser.steps import mark, serious_violations, teach_tints, upload_copies, visit

# Each view, and something that shows when it is complete.
VIEWS = {
    "library": ".virtual img",
    "collections": ".collection-list img",
    "collections?id=1": ".collection .results img",
    "teach": ".results img",
    "lens": ".chart",
    "map": ".plane img",
    "duplicates": ".copies img",
    "trash": ".trashed img",
    "compare?image=5": ".ranking img",
}
SCREENS = {
    "light desktop": {"color_scheme": "light"},
    "dark phone": {"color_scheme": "dark", "viewport": {"width": 320, "height": 640}, "has_touch": True},
}
# Links within a sentence are exempt, as in WCAG, and so are the map's pictures, which grow as it zooms.
SMALL_TARGETS = """() => [...document.querySelectorAll("button, .button, select, nav a, summary")]
    .filter((target) => target.checkVisibility() && !target.matches(".skip"))
    .filter((target) => Math.min(target.offsetWidth, target.offsetHeight) < 44)
    .map((target) => target.ariaLabel ?? target.textContent)"""
SMALL_TEXT = """() => [...document.body.querySelectorAll("*")]
    .filter((one) => one.checkVisibility() && [...one.childNodes].some((child) => child.data?.trim()))
    .filter((one) => parseFloat(getComputedStyle(one).fontSize) * (one.getScreenCTM?.().a ?? 1) < 11.95)
    .map((one) => one.textContent)"""
# Crosses, and the tools of one picture, are named for screen readers alone.
WORDLESS_BUTTONS = """() => [...document.querySelectorAll("button:not(.round), .button, nav a")]
    .filter((button) => button.checkVisibility({ visibilityProperty: true }) && button.querySelector(".icon"))
    .filter((button) => !/\\w/.test(button.innerText) || button.querySelector(".label")?.offsetWidth < 9)
    .map((button) => button.ariaLabel ?? button.textContent)"""
ON_A_RESULT = """() => [...document.querySelectorAll(".marking .tile")].flatMap((tile) => {
    const { bottom } = tile.querySelector("img").getBoundingClientRect();
    return [...tile.querySelectorAll("button, input, .scores > *")]
        .filter((part) => part.checkVisibility() && part.getBoundingClientRect().top < bottom - 1)
        .map((part) => part.outerHTML);
})"""
PHONE_FAULTS = {
    "too small": SMALL_TARGETS,
    "small text": SMALL_TEXT,
    "no words": WORDLESS_BUTTONS,
    "covers a result": ON_A_RESULT,
}
BROKEN_NUMBERS = """() => {
    const [texts, broken] = [document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), []];
    while (texts.nextNode()) {
        for (const found of texts.currentNode.data.matchAll(/\\d+([.,]\\d+)*%?/g)) {
            const range = new Range();
            range.setStart(texts.currentNode, found.index);
            range.setEnd(texts.currentNode, found.index + found[0].length);
            if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) broken.push(found[0]);
        }
    }
    return broken;
}"""


def test_no_view_has_a_serious_violation_overflows_or_asks_another_host(open_page, demo):
    teach_tints(demo)
    demo.wait_ready()
    demo.put_lens("default", adapt_after=None)
    upload_copies(demo, 2)
    demo.post("/trash", ids=[299, 300])
    demo.post("/collections", name="Astronauts", relevant=[*range(1, 11)], irrelevant=[*range(40, 290, 20)])
    demo.wait_ready()
    for image, (screen, options) in enumerate(SCREENS.items(), 9):
        page = open_page(demo, reduced_motion="reduce", **options)
        assert faults_of(page, demo.url, image, is_phone="phone" in screen) == [], screen
        page.context.close()


def faults_in(page, name, is_phone):
    """What is wrong with the page as it stands."""
    faults = [(name, *violation) for violation in serious_violations(page)]
    if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
        faults.append((name, "wider than the screen"))
    faults.extend((name, "broken", number) for number in page.evaluate(BROKEN_NUMBERS))
    for fault, script in PHONE_FAULTS.items() if is_phone else ():
        faults.extend((name, fault, found) for found in page.evaluate(script)[:3])
    return faults


def faults_of(page, url, image, is_phone):
    faults = []
    page.on("request", lambda sent: sent.url.removeprefix("blob:").startswith(url) or faults.append(sent.url))

    def inspect(name, sign):
        expect(page.locator(sign).first).to_be_visible()
        faults.extend(faults_in(page, name, is_phone))

    for view, sign in (VIEWS | {f"search?image=5&image={image}": ".examples li + li"}).items():
        visit(page, f"#/{view}")
        inspect(view, sign)
    mark(page, 0, "Right")
    mark(page, 1, "Wrong")
    inspect("marked results", ".saving.saved")
    page.locator(".results .select").first.check()
    inspect("a selection", ".selection")
    page.get_by_label("Clear the selection").click()
    for button, sign in {
        "Crop example 1": ".region",
        "Enlarge": ".details h2",
        "New lens": "fieldset",
    }.items():
        page.get_by_label(button).first.click()
        inspect(button, sign)
        page.keyboard.press("Escape")
    for view, button, sign in (("duplicates", "Merge", ".settled"), ("trash", "Empty the trash", ".going")):
        visit(page, f"#/{view}")
        page.get_by_role("button", name=button).first.click()
        inspect(button, sign)
    return faults
