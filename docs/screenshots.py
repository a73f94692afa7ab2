"""Takes the manual's screenshots by following the tutorial in the demo library.

The marks are simulated from the pictures' names, which begin with their subject. It needs the `dev`
extra, and Chromium on PATH.

    .venv/bin/python docs/screenshots.py
"""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

IMAGES = Path(__file__).with_name("images")
TIMEOUT_MS = 180_000


@contextmanager
def demo_server() -> Iterator[str]:
    """Runs `likewise serve --demo`, and gives its address."""
    command = [str(Path(sys.executable).with_name("likewise")), "serve", "--demo", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield next(found[0] for line in server.stdout if (found := re.search(r"http://\S+", line)))
        finally:
            server.terminate()


def shoot(page: Page, name: str) -> None:
    """Saves the top of the page, once its pictures have loaded."""
    page.evaluate("scrollTo(0, 0)")
    page.mouse.move(0, 0)
    page.wait_for_timeout(2_000)
    page.screenshot(path=IMAGES / f"{name}.jpg", quality=60)


def subject_of(name: str) -> str:
    return name.split("-")[0]


def subject_of_query(page: Page) -> str:
    [image_id] = re.findall(r"image=(\d+)", page.url)
    return subject_of(page.request.get(f"/api/v1/images/{image_id}").json()["name"])


def mark_right(page: Page, subject: str) -> None:
    """Marks every result that shows this subject."""
    expect(page.locator(".view:not([aria-busy]) .results .picture img")).to_have_count(20)
    for tile in page.locator(".results li").all():
        if subject_of(tile.locator("img").get_attribute("alt") or "") == subject:
            tile.get_by_role("button", name="Right:").click()


def teach_four_searches(page: Page) -> None:
    for number, link in enumerate(["Show me a search that goes wrong", *["Next search"] * 3], 1):
        page.get_by_role("link", name=link).click()
        expect(page.locator("#tour")).to_contain_text(f"{number} of 4")
        mark_right(page, subject_of_query(page))
        if number == 1:
            shoot(page, "marks")
            with page.expect_response("**/api/v1/search"):
                page.get_by_role("button", name="Refine").click()
    expect(page.locator(".gain figure + figure img")).to_have_count(3)
    page.get_by_role("link", name="See what it learned").click()
    expect(page.locator(".gain")).to_be_hidden()  # The notice would cover some results.
    expect(page.locator(".ranking img")).to_have_count(40)
    shoot(page, "before-and-after")


def teach_a_collection(page: Page) -> None:
    """Gathers the subject of the search in view, with two pages of marks."""
    subject = subject_of_query(page)
    page.goto(page.url.replace("#/compare", "#/search"))
    page.get_by_role("button", name="Make a collection").first.click()
    page.keyboard.type(subject.capitalize())
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name=subject.capitalize(), level=1)).to_be_visible()
    for _ in range(2):
        mark_right(page, subject)
        page.get_by_role("button", name="The rest are wrong").click(force=True)
        asked = page.url
        page.get_by_role("button", name="Next questions").click()
        expect(page).not_to_have_url(asked)
        expect(page.locator(".results [aria-pressed=true]")).to_have_count(0)
    expect(page.locator(".figures")).to_contain_text("are right")
    page.keyboard.press("m")
    shoot(page, "collection")


def main() -> None:
    expect.set_options(timeout=TIMEOUT_MS)
    chromium = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    with demo_server() as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        page = browser.new_page(base_url=address, viewport={"width": 1200, "height": 760})
        page.set_default_timeout(TIMEOUT_MS)
        page.goto("/")
        expect(page.locator(".virtual img").nth(11)).to_be_visible()
        shoot(page, "library")
        teach_four_searches(page)
        teach_a_collection(page)


if __name__ == "__main__":
    main()
