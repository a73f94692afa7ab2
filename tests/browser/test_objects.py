"""From a plain library, through one click, to a better result."""

import shutil

from playwright.sync_api import expect

from tests.browser.steps import results
from tests.client import wait_for
from tests.models import require_model


def test_one_click_finds_the_same_subject_and_can_be_paused_and_undone(
    serve, open_page, demo_folder, tmp_path
):
    require_model("dinov2-fast")
    folder = tmp_path / "photos"
    folder.mkdir()
    for path in demo_folder.glob("*/*-1.jpg"):
        shutil.copy(path, folder)
    server = serve(watched=folder)
    wait_for(lambda: server.get("/library")["images"] == 60)
    server.wait_ready()
    [cat] = [i["id"] for i in server.get("/images")["items"] if i["name"] == "cat-gold-1.jpg"]

    def cats_among_the_first():
        tab = open_page(server, f"#/search?image={cat}")
        found = sum(name.startswith("cat-") for name in results(tab)[:5])
        tab.context.close()
        return found

    before = cats_among_the_first()
    page = open_page(server)
    banner = page.locator("#objects")
    banner.get_by_role("button", name="Recognise objects (88 MB)").click()
    banner.get_by_role("button", name="Pause").click()
    expect(banner).to_contain_text("Paused: objects are recognised in")
    page.reload()
    banner.get_by_role("button", name="Resume").click()
    expect(banner).to_be_hidden()
    server.wait_ready()
    assert before < 4 <= cats_among_the_first()

    server.library.jobs.set_paused(True)
    shutil.copy(next(demo_folder.glob("*/cat-gold-2.jpg")), folder)
    wait_for(lambda: server.get("/library")["images"] == 61)
    late = max(image["id"] for image in server.get("/images")["items"])
    waiting = open_page(server, f"#/search?image={late}", tolerate=["409"])
    expect(waiting.locator(".waiting")).to_contain_text("once recognising objects is resumed")
    waiting.get_by_role("button", name="Resume").click()
    assert results(waiting)[0].startswith("cat-")
    waiting.context.close()
    server.call("DELETE", f"/images/{late}")

    page.get_by_role("link", name="Learning").click()
    page.get_by_role("button", name="Do without objects").click()
    expect(page.get_by_role("button", name="Recognise objects (88 MB)")).to_be_visible()
    server.wait_ready()
    assert cats_among_the_first() == before
    page.get_by_role("link", name="Library").click()
    expect(page.locator(".library")).to_be_visible()
    expect(banner).to_be_hidden()

    asking = open_page(server, f"#/search?image={cat}", tolerate=["409"])
    asking.get_by_role("button", name="Same subject").click()
    asking.get_by_role("button", name="Recognise objects (88 MB)").click()
    expect(asking.get_by_role("button", name="Keep as a lens")).to_be_visible()
    assert sum(name.startswith("cat-") for name in results(asking)[:5]) >= 4
