from PIL import ImageOps
from playwright.sync_api import expect

from tests.browser.steps import choose, results
from tests.photos import jpeg, scene, screenshot


def test_one_click_finds_the_original_of_a_screenshot_and_a_stranger_has_none(open_page, empty, tmp_path):
    empty.upload([jpeg(scene(n)) for n in range(4)])
    name = empty.get("/images/3")["name"]
    for file, picture in (("shot.jpg", screenshot(scene(2))), ("stranger.jpg", scene(9))):
        (tmp_path / file).write_bytes(jpeg(picture))
    page = open_page(empty, "#/search")
    choose(page, "Search by picture", tmp_path / "shot.jpg")
    results(page, 4)
    page.get_by_role("button", name="Find the original").click()
    card = page.locator(".original .card")
    expect(card).to_contain_text(f"{name}Your picture is this one, with more around it.")
    box = "shape => shape.getBoundingClientRect().toJSON()"  # without the outline's stroke
    whole, part = (card.locator(selector).first.evaluate(box) for selector in ("img", "polygon"))
    assert abs((part["y"] - whole["y"]) / whole["height"] - 0.25) < 0.03
    assert abs(part["width"] / whole["width"] - 0.8) < 0.08

    page.goto(f"{empty.url}/#/search")
    choose(page, "Search by picture", tmp_path / "stranger.jpg")
    expect(page.locator(".original")).to_have_text("No picture of the library is its original.")


def test_edited_versions_are_listed_apart_and_can_be_dismissed(open_page, empty):
    empty.upload([jpeg(picture) for picture in (scene(0), scene(1), ImageOps.mirror(scene(0)))])
    page = open_page(empty, "#/duplicates")
    page.get_by_role("button", name="Find edited versions").click()
    pairs = page.locator(".edited .card")
    expect(pairs).to_contain_text("mirrored")
    expect(page.get_by_role("button", name="Merge")).to_have_count(0)
    pairs.get_by_role("button", name="Keep both").click()
    expect(pairs).to_have_count(0)
    page.get_by_role("button", name="Undo").click()
    expect(pairs).to_have_count(1)
    page.get_by_role("button", name="Turn off").click()
    page.get_by_role("dialog").get_by_role("button", name="Turn off").click()
    expect(pairs).to_have_count(0)
    assert empty.get("/library")["images"] == 3
