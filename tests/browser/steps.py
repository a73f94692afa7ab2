"""What a user does on the page."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.client import wait_for
from tests.pictures import picture

TRANSFER = """([name, bytes]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([new Uint8Array(bytes)], name));
    return transfer;
}"""

_VIOLATIONS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .map(({ id, nodes }) => [id, nodes[0].html])"""


def serious_violations(page):
    """What axe finds. It is loaded once a page, which takes as long as a check."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    return page.evaluate(_VIOLATIONS)


def settle(page):
    expect(page.locator(".view:not([aria-busy])")).to_be_visible()


def after_leaving(page, action):
    """Waits for the view that an action leads to. `goto` and `go_back` return before the page hears of it."""
    earlier = page.locator(".view").element_handle()
    action()
    earlier.wait_for_element_state("hidden")
    settle(page)


def visit(page, path):
    after_leaving(page, lambda: page.goto(page.url.partition("#")[0] + path))


def results(page, count=20):
    """The names of the results, once there are so many."""
    settle(page)
    pictures = page.locator(".results .picture img")
    expect(pictures).to_have_count(count)
    return pictures.evaluate_all("pictures => pictures.map((picture) => picture.alt)")


def after_search(page, action, count=20):
    with page.expect_response("**/api/v1/search"):
        earlier = page.locator(".results li").first.element_handle()
        action()
    earlier.wait_for_element_state("hidden")
    return results(page, count)


def second_tab(page, path=None):
    """Opens the page's address, or another one, in the same browser."""
    tab = page.context.new_page()
    tab.goto(page.url if path is None else page.url.partition("#")[0] + path)
    settle(tab)
    return tab


def glance(page):
    """Comes back to the tab, which makes its poller ask at once."""
    page.evaluate("dispatchEvent(new Event('visibilitychange'))")


def hold(page, pattern):
    """Keeps the next such request waiting, as a slow server does. Returns what lets it go."""
    held = []
    page.route(pattern, lambda route: held.append(route), times=1)
    return lambda: held.pop().continue_()


def next_to_teach(page, action):
    with page.expect_response("**/suggestions?image_id=*"):
        action()
    return results(page, 12)


def mark(page, place, verdict):
    page.locator(".results li").nth(place).get_by_role("button", name=f"{verdict}:").click()


def marks(page):
    return page.locator(".results [aria-pressed=true]").evaluate_all("all => all.map((b) => b.ariaLabel)")


def choose(page, button, files):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).last.click()
    if isinstance(files, dict):
        files = [
            {"name": name, "mimeType": "image/png", "buffer": content} for name, content in files.items()
        ]
    chooser.value.set_files(files)


def drop(page, zone, name, content):
    carried = {"dataTransfer": page.evaluate_handle(TRANSFER, [name, list(content)])}
    page.dispatch_event("body", "dragenter", carried)
    page.get_by_text(zone, exact=True).dispatch_event("drop", carried)


def saved(server, expected, routed=None):
    """Waits until the judgements hold so many right and wrong marks, oldest first."""

    def counts():
        return [(len(e["relevant"]), len(e["irrelevant"])) for e in server.get("/feedback")["items"][::-1]]

    # Playwright answers a page's intercepted requests only during a call to it.
    wait_for(lambda: (not routed or routed.title()) and counts() == expected, 30)


def tint(name):
    return name.split("-")[-2]


def teach_tints(server, searches=12):
    """Simulated feedback through the API: the same tint is right."""
    for image in server.get("/images", limit=300)["items"][:: 300 // searches + 2]:
        hits = server.post("/search", image_id=image["id"], metric_version=0)["items"]
        relevant = [hit["id"] for hit in hits if tint(hit["name"]) == tint(image["name"])]
        irrelevant = [hit["id"] for hit in hits if hit["id"] not in relevant]
        server.post("/feedback", image_id=image["id"], relevant=relevant, irrelevant=irrelevant)


def upload_copies(server, groups, sizes=("large", "small")):
    """Groups of resized copies, named like `large-0.png`. Returns the ids by name."""
    pixels = {"large": (192, 128), "medium": (144, 96), "small": (96, 64)}
    files = {f"{size}-{n}.png": picture(n, size=pixels[size]) for n in range(groups) for size in sizes}
    return dict(zip(files, server.upload(files), strict=True))


def names_in(server, path):
    return sorted(item["name"] for item in server.get(path)["items"])
