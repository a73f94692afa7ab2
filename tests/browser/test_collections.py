import zipfile

from playwright.sync_api import expect

from tests.browser.steps import glance, mark, results
from tests.client import wait_for

TILES = ".collection .results li"


def is_cat(name):
    return name.startswith("cat-")


def start_from_search(page, name, press):
    results(page)
    press(page.get_by_role("button", name="Make a collection").first)
    page.keyboard.type(name)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name=name, level=1)).to_be_visible()


def next_questions(page, action):
    asked = page.url
    action()
    expect(page).not_to_have_url(asked)
    expect(page.locator(".results [aria-pressed=true]")).to_have_count(0)


def downloaded(page, action):
    with page.expect_download() as download:
        action()
    with zipfile.ZipFile(download.value.path()) as archive:
        return [name.rpartition("/")[2] for name in archive.namelist()]


def test_from_one_picture_to_a_downloaded_collection_that_a_later_upload_joins(open_page, demo, demo_folder):
    cats = demo.get("/images", folder="demo/cat")["items"]
    held_back = cats.pop()
    demo.post("/images/delete", ids=[held_back["id"]])
    page = open_page(demo, f"#/search?image={cats[0]['id']}")

    start_from_search(page, "<b>Cats</b>", lambda button: button.click())
    expect(page.get_by_text("Mark 19 more to get an estimate.")).to_be_visible()
    for _ in range(3):
        for place, name in enumerate(results(page)):
            if is_cat(name):
                mark(page, place, "Right")
        page.get_by_role("button", name="The rest are wrong").click(force=True)
        next_questions(page, page.get_by_role("button", name="Next questions").click)
    by_mouse = downloaded(page, page.get_by_role("button", name="Download").click)
    expect(page.locator(".figures")).to_contain_text("are right")

    page.goto(f"{demo.url}/#/search?image={cats[0]['id']}")
    start_from_search(page, "Cats again", lambda button: button.press("Enter"))
    for _ in range(3):
        for name in results(page):
            page.keyboard.press("y" if is_cat(name) else "n")
        next_questions(page, lambda: page.keyboard.press("r"))
    asked = results(page)
    page.keyboard.press("y")
    page.keyboard.press("u")
    page.get_by_role("button", name="Download").focus()
    by_keys = downloaded(page, lambda: page.keyboard.press("Enter"))
    assert sorted(by_mouse) == sorted(by_keys)
    assert len(set(by_keys) ^ {cat["name"] for cat in cats}) <= 2
    page.reload()
    assert results(page) == asked

    page.keyboard.press("m")
    expect(page.locator(TILES)).to_have_count(len(by_keys))
    demo.upload({"later.jpg": (demo_folder / "cat" / held_back["name"]).read_bytes()})
    glance(page)
    expect(page.locator(f"{TILES}:has(.badge.new) img")).to_have_attribute("alt", "later.jpg")
    page.get_by_role("button", name="Mark the new ones as seen").click()
    expect(page.locator(".badge.new")).to_have_count(0)

    with page.expect_response(lambda reply: reply.request.method == "PATCH"):
        page.get_by_role("slider").press("End")
    assert [one["threshold"] for one in demo.get("/collections")["items"]] == [0.4, 0.95]
    page.get_by_role("link", name="Collections").click()
    expect(page.locator(".collection-list li").first).to_contain_text("1 new")

    demo.post("/images/tag", ids=[cat["id"] for cat in cats[:3]], add=["pet"])
    page.get_by_role("button", name="New collection").click()
    page.get_by_label("Name", exact=True).fill("Pets")
    page.get_by_label("with a tag").select_option("pet")
    page.get_by_role("button", name="Create").click()
    expect(page.get_by_role("link", name="Right 3")).to_be_visible()

    page.get_by_role("link", name="Library").click()
    for box in page.locator(".virtual .select").first, page.locator(".virtual .select").nth(1):
        box.check()
    page.get_by_role("button", name="Make a collection").click()
    page.keyboard.type("Two\n")
    expect(page.get_by_role("link", name="Right 2")).to_be_visible()


def test_after_marks_among_the_members_the_page_shows_what_a_download_holds(open_page, demo):
    def names_of(tiles):
        return page.locator(f"{tiles} img").evaluate_all("all => all.map((one) => one.alt)")

    cats = demo.get("/images", folder="demo/cat")["items"]
    others = [image for image in demo.get("/images", limit=200)["items"] if not is_cat(image["name"])]
    collection = demo.post("/collections", name="Cats", relevant=[cat["id"] for cat in cats[:8]])["id"]
    wait_for(lambda: demo.get(f"/collections/{collection}")["status"] == "ready")
    page = open_page(demo, f"#/collections?id={collection}&show=members")
    shown = results(page, demo.get(f"/collections/{collection}")["count"])
    mark(page, 0, "Wrong")
    expect(page.locator(TILES).first).to_contain_class("has-left")
    joining = [image for image in others if image["name"] not in shown][:2]
    demo.post(f"/collections/{collection}/marks", relevant=[image["id"] for image in joining])
    glance(page)
    expect(page.locator(f'{TILES} img[alt="{joining[0]["name"]}"]')).to_be_attached()
    assert names_of(TILES)[: len(shown)] == shown

    names = downloaded(page, page.get_by_role("button", name="Download").click)
    assert sorted(names) == sorted(names_of(TILES)) == sorted(names_of(f"{TILES}:not(.has-left)"))
    assert shown[0] not in names
