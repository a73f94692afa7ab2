"""Finding a thing inside pictures: a cat's face, pasted into some of a dozen scenes."""

import csv
import re
import shutil

import pytest
from playwright.sync_api import expect

from likewise import Library
from likewise.app.api.access import Access
from likewise.app.shop.public_key import PublicKey
from likewise.features.photos import bundled_photo
from tests.browser.gestures import PHONE, drag, middle, touch
from tests.browser.steps import choose, glance, mark, marks, results, second_tab, settle
from tests.browser.test_accessibility import SCREENS, faults_in
from tests.browser.test_signing_in import READ_TOKEN, TOKEN, sign_in
from tests.client import wait_for
from tests.models import require_model
from tests.photos import jpeg, scene
from tests.shop import serving_files

EDGES = ("left", "top", "right", "bottom")
SIZES = [(480, 320), (320, 480), (400, 400), (560, 280)]
CORNERS = [(30, 90), (120, 260), (200, 40), (350, 60)]
SIDE = 180
CATS = [f"cat-{n}.jpg" for n in range(4)]
OTHERS = 11
ON_THE_CAT = (30 / 480, 90 / 320, 210 / 480, 270 / 320)  # in cat-0.jpg

# The edges of a box as it is drawn, in shares of its picture as that is drawn.
DRAWN = """(shape) => {
    const picture = shape.closest(".stage, .crop-area, a, button, li").querySelector("img");
    const [frame, box] = [picture, shape].map((one) => one.getBoundingClientRect());
    const scale = Math.min(frame.width / picture.naturalWidth, frame.height / picture.naturalHeight);
    const [width, height] = [picture.naturalWidth * scale, picture.naturalHeight * scale];
    const [x, y] = [frame.x + (frame.width - width) / 2, frame.y + (frame.height - height) / 2];
    const shares = (across, down) => [(across - x) / width, (down - y) / height];
    return [...shares(box.left, box.top), ...shares(box.right, box.bottom)];
}"""


def face():
    return bundled_photo("chelsea.png", "RGB").crop((100, 20, 380, 300)).resize((SIDE, SIDE))


@pytest.fixture(scope="module")
def indexed(tmp_path_factory):
    require_model("dinov2-fast")
    folder, data = tmp_path_factory.mktemp("scenes"), tmp_path_factory.mktemp("indexed") / "library"
    for n in range(OTHERS + 1):
        picture = scene(n, SIZES[n % 4]).copy()
        if n < len(CATS):
            picture.paste(face(), CORNERS[n])
        (folder / (CATS[n] if n < len(CATS) else f"scene-{n}.jpg")).write_bytes(jpeg(picture))
    with Library(data) as library:
        library.add(sorted(folder.iterdir()))
        library.index_regions()
    return data


@pytest.fixture
def scenes_with(serve, indexed, tmp_path):
    def start(access=None):
        server = serve(shutil.copytree(indexed, tmp_path / "scenes"), access)
        if access:
            server.http.headers["Authorization"] = f"Bearer {TOKEN}"
        server.ids = {image["name"]: image["id"] for image in server.get("/images")["items"]}
        server.cat = f"#/search?image={server.ids[CATS[0]]}"
        server.inside = f"{server.cat}&inside={','.join(map(str, ON_THE_CAT))}"
        return server

    return start


@pytest.fixture
def scenes(scenes_with):
    return scenes_with()


def edges(box):
    return pytest.approx([box[edge] for edge in EDGES], abs=0.012)


def drawn(shape):
    expect(shape).to_be_visible()
    return shape.evaluate(DRAWN)


def tile(page, name):
    return page.locator(".marking .tile", has=page.get_by_alt_text(name, exact=True))


def outlines(page, count=OTHERS):
    return {name: drawn(tile(page, name).locator(".edge")) for name in results(page, count)}


def thing_of(page):
    page.wait_for_url("**thing=*")
    return re.search(r"thing=([^&]+)", page.url)[1]


def box_of_thing(page, server):
    return server.get(f"/queries/{thing_of(page)}")["examples"][0]["box"]


def point(locator, x, y):
    box = locator.bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def press(page, name):
    page.get_by_role("button", name=name).last.click()


def move_box(page, name):
    """Draws the box 0.1, 0.2, 0.5, 0.7 on a picture."""
    tile(page, name).get_by_label("Move the box").click()
    expect(page.locator(".crop-area .dot").first).to_be_attached()
    expect(page.locator(".crop-area img")).not_to_have_js_property("naturalWidth", 0)
    drag(page, point(page.locator(".crop-area"), 0.1, 0.2), point(page.locator(".crop-area"), 0.5, 0.7))
    press(page, "Mark it right here")
    expect(page.locator("dialog")).to_have_count(0)
    return pytest.approx([0.1, 0.2, 0.5, 0.7], abs=0.012)


def test_one_click_turns_it_on_results_come_as_it_fills_and_turning_it_off_keeps_marks(scenes, open_page):
    scenes.call("PUT", "/regions", json={"enabled": False})
    scenes.library.jobs.set_paused(True)
    page = open_page(scenes, scenes.cat)
    page.get_by_label("Crop the query").click()
    expect(page.locator("dialog")).to_contain_text("downloads a model of 88 MB once")
    expect(page.locator(".crop-area img")).not_to_have_js_property("naturalWidth", 0)
    area = page.locator(".crop-area")
    drag(page, point(area, *ON_THE_CAT[:2]), point(area, *ON_THE_CAT[2:]))
    press(page, "Turn on and find it inside pictures")
    assert edges(box_of_thing(page, scenes)) == ON_THE_CAT
    expect(page.locator(".searching .index-line")).to_contain_text("Paused: the search sees inside 0 of 12")
    expect(page.get_by_text("Nothing more to show")).to_be_hidden()
    expect(page.get_by_role("button", name="The rest are wrong")).to_be_hidden()
    press(page, "Resume")
    assert sorted(results(page, OTHERS)[:3]) == CATS[1:]
    expect(page.locator(".index-line")).to_be_hidden()
    mark(page, 0, "Right")
    marked, address = marks(page), page.url

    page.get_by_role("link", name="Learning").click()
    press(page, "Turn it off")
    expect(page.locator("dialog")).to_contain_text("Your pictures, marks and collections stay")
    press(page, "Turn it off")
    expect(page.get_by_role("button", name="Search inside pictures")).to_be_visible()
    page.goto(address)
    press(page, "Turn it on and search")
    results(page, OTHERS)
    assert marks(page) == marked


def test_a_click_on_a_region_finds_it_and_the_outlines_are_exact_and_last(scenes, open_page):
    page = open_page(scenes, scenes.cat)
    page.get_by_label("Crop the query").click()
    expect(page.locator(".dot").first).to_be_attached()
    expect(page.locator(".crop-area img")).not_to_have_js_property("naturalWidth", 0)
    nose = point(page.locator(".crop-area"), 0.25, 0.56)
    page.mouse.move(*nose)
    lit = drawn(page.locator(".lit"))
    page.mouse.click(*nose)
    box = box_of_thing(page, scenes)
    assert lit == edges(box)
    assert {"box": box} in scenes.get(f"/images/{scenes.ids[CATS[0]]}/regions")["items"]
    assert drawn(page.locator(".examples .edge")) == edges(box)

    hits = scenes.post("/search", query_id=thing_of(page))["items"]
    expected = {hit["name"]: edges(hit["box"]) for hit in hits}
    assert outlines(page) == expected and sorted([*expected][:3]) == CATS[1:]
    expect(page.locator(".mix, .modifiers, a[href*=compare]")).to_have_count(0)
    with page.expect_download() as download:
        press(page, "List as CSV")
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert {row["path"].rpartition("/")[2]: [float(row[edge]) for edge in EDGES] for row in rows} == expected

    # After this mark a new search would find other boxes.
    mark(page, 5, "Right")
    expect(page.locator(".saving.saved")).to_be_visible()
    page.reload()
    assert outlines(page) == outlines(second_tab(page)) == expected
    first = thing_of(page)
    page.locator(".results .picture").first.click()
    page.wait_for_url(lambda url: "thing=" in url and first not in url)
    assert list(box_of_thing(page, scenes).values()) == edges(hits[0]["box"])
    page.go_back()
    page.wait_for_url(f"**{first}*")
    assert outlines(page) == expected
    assert scenes.get("/feedback", kind="clicks")["items"] == []

    page.locator("#closeness").select_option("40")
    close = [hit for hit in scenes.post("/search", query_id=first)["items"] if hit["closeness"] >= 0.395]
    assert outlines(page, len(close)) == {hit["name"]: edges(hit["box"]) for hit in close}
    page.locator("#sort").select_option("newest")
    expect(page.locator(".results time")).to_have_count(len(close))
    assert outlines(page, len(close)) == {hit["name"]: edges(hit["box"]) for hit in close}


def test_marks_carry_their_box_which_can_be_moved_undone_and_kept_offline(scenes, open_page):
    page = open_page(scenes, scenes.inside, tolerate=["ERR_FAILED"])
    thing, found = thing_of(page), outlines(page)
    first, second, *_, last = found

    def stored(name):
        return scenes.get("/marks", query_id=thing).get("boxes", {}).get(str(scenes.ids[name]))

    mark(page, 0, "Right")
    mark(page, OTHERS - 1, "Wrong")
    assert found[last] == edges(wait_for(lambda: stored(last)))
    as_found = stored(first)
    assert found[first] == edges(as_found)
    moved = move_box(page, first)
    assert drawn(tile(page, first).locator(".edge")) == moved
    wait_for(lambda: stored(first) != as_found)
    press(page, "Undo")
    wait_for(lambda: stored(first) == as_found)
    assert drawn(tile(page, first).locator(".edge")) == edges(as_found)

    page.route(
        "**/marks?*", lambda route: route.abort() if route.request.method == "PATCH" else route.fallback()
    )
    move_box(page, second)
    expect(page.locator(".saving.failing")).to_be_visible()
    page.reload()
    assert outlines(page)[second] == moved and f"Right: {second}" in marks(page) and not stored(second)
    page.unroute("**/marks?*")
    expect(page.locator(".saving.saved")).to_be_visible()
    assert list(stored(second).values()) == moved
    press(page, "Refine")
    results(page, OTHERS - 3)
    assert drawn(tile(page, second).locator(".edge")) == moved

    page.get_by_role("link", name="Learning").click()
    expect(page.locator(".figures").first).to_contain_text(
        "Searches marked0Right0Wrong0Click records0Things marked1"
    )
    assert drawn(page.locator(".thing-query .edge")) == pytest.approx(ON_THE_CAT, abs=0.02)
    page.locator(f"[id$='-{scenes.ids[second]}'].mark").click()
    assert drawn(page.locator(".found")) == moved
    page.keyboard.press("Escape")
    press(page, "Reset this lens")
    expect(page.locator("dialog")).to_contain_text("its marks on 1 thing inside pictures")
    press(page, "Cancel")
    page.get_by_role("link", name="A thing inside pictures").click()
    assert outlines(page, OTHERS - 1)[second] == moved


def test_the_viewer_zooms_to_the_box_moves_it_and_finds_another_thing_by_keyboard(scenes, open_page):
    page = open_page(scenes, scenes.inside)
    thing, (name, box) = thing_of(page), next(iter(outlines(page).items()))
    page.keyboard.press("v")
    assert drawn(page.locator(".found")) == pytest.approx(box, abs=0.012)
    page.keyboard.press("z")
    expect(page.locator(".stage.zoomed")).to_be_visible()
    expect(page.locator(".found")).to_be_in_viewport(ratio=1)
    assert drawn(page.locator(".found")) == pytest.approx(box, abs=0.012)
    page.keyboard.press("o")
    page.locator(".crop-area .dot").first.press("Enter")
    expect(page.locator(".viewer .right")).to_have_attribute("aria-pressed", "true")
    [moved] = wait_for(lambda: scenes.get("/marks", query_id=thing).get("boxes")).values()
    assert drawn(page.locator(".found")) == edges(moved)

    page.keyboard.press("0")
    page.keyboard.press("f")
    page.locator(".dot").last.focus()
    lit = drawn(page.locator(".regions .lit"))
    page.keyboard.press("Enter")
    page.wait_for_url(lambda url: "thing=" in url and thing not in url)
    [example] = scenes.get(f"/queries/{thing_of(page)}")["examples"]
    assert example["image_id"] == scenes.ids[name] and lit == edges(example["box"])

    results(page, OTHERS)
    thing = thing_of(page)
    page.keyboard.press("v")
    expect(page.locator(".found")).to_be_visible()
    press(page, "Find a thing")
    expect(page.locator(".dot").first).to_be_attached()
    drag(page, point(page.locator(".things"), 0.3, 0.3), point(page.locator(".things"), 0.6, 0.8))
    page.wait_for_url(lambda url: "thing=" in url and thing not in url)
    assert edges(box_of_thing(page, scenes)) == [0.3, 0.3, 0.6, 0.8]


def test_fingers_still_swipe_and_zoom_while_a_tap_finds_a_thing(scenes, open_page):
    page = open_page(scenes, "#/library", **PHONE)
    page.get_by_label(f"Enlarge {CATS[3]}").tap()
    expect(page.locator(".details dl")).to_be_visible()
    page.get_by_role("button", name="Find a thing").tap()
    expect(page.locator(".dot").first).to_be_attached()
    x, y = middle(page.locator(".stage"))
    touch(page, ((x + 60, y), (x - 60, y)))
    expect(page.locator(".details")).to_contain_text(CATS[2])
    expect(page.locator(".thing-bar")).to_contain_text("Tap a thing")
    page.touchscreen.tap(x, y)
    page.touchscreen.tap(x, y)
    page.wait_for_timeout(600)  # longer than a single tap waits for a second
    expect(page.locator(".stage.zoomed")).to_be_visible()
    page.get_by_label("Show all of it").tap()
    name, dots = page.locator(".details h2").inner_text(), page.locator(".dot")
    spot = min((middle(dot) for dot in dots.all()), key=lambda at: abs(at[0] - x) + abs(at[1] - y))
    page.touchscreen.tap(*spot)
    assert scenes.get(f"/queries/{thing_of(page)}")["examples"][0]["image_id"] == scenes.ids[name]
    page.go_back()
    expect(page.locator(".virtual img").first).to_be_visible()


def test_a_packshot_is_one_click_and_sure_matches_say_so(scenes, open_page):
    scenes.call("PUT", "/originals", json={"enabled": True})
    wait_for(lambda: scenes.get("/originals")["status"] == "ready")
    page = open_page(scenes)
    choose(page, "Search by picture", {"print.jpg": jpeg(scene(6, SIZES[2]).crop((60, 60, 340, 340)))})
    page.get_by_role("link", name="Find inside pictures").click()
    hits = scenes.post("/search", query_id=(thing := thing_of(page)))["items"]
    assert results(page, OTHERS + 1)[0] == "scene-6.jpg"
    verified = [hit["name"] for hit in hits if hit["verified"]]
    page.get_by_label("Enlarge").first.click()
    expect(page.locator(".viewer")).to_contain_text("Verified.")
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_have_count(0)
    page.get_by_label("Change the box").click()
    page.get_by_label("left edge").fill("30")
    press(page, "Find it inside pictures")
    page.wait_for_url(lambda url: "thing=" in url and thing not in url)
    assert box_of_thing(page, scenes)["left"] == 0.3
    page.go_back()
    page.reload()
    results(page, OTHERS + 1)
    said = page.locator(".picture:has(.verified) img").evaluate_all("all => all.map((one) => one.alt)")
    assert said == verified


def test_a_collection_of_a_thing_has_boxes_teaches_no_lens_and_says_why_it_waits(scenes, open_page):
    page = open_page(scenes, scenes.inside)
    thing_of(page)
    first = results(page, OTHERS)[0]
    moved = move_box(page, first)
    press(page, "Make a collection")
    page.get_by_label("Name").fill("Cat")
    press(page, "Create")
    expect(page.locator(".collection")).to_be_visible()

    def stored(name):
        return scenes.get("/collections/1/marks")["boxes"].get(str(scenes.ids[name]))

    assert list(stored(first).values()) == moved
    asked = outlines(page, OTHERS - 1)
    one, other, *_ = asked
    mark(page, 0, "Wrong")
    assert asked[one] == edges(wait_for(lambda: stored(one)))
    move_box(page, other)
    assert list(wait_for(lambda: stored(other)).values()) == moved
    page.reload()
    assert outlines(page, OTHERS - 1)[other] == moved
    page.get_by_role("link", name="Members").click()
    page.wait_for_url("**members*")
    assert drawn(tile(page, first).locator(".edge")) == moved
    page.get_by_text("More", exact=True).click()
    expect(page.get_by_role("button", name="Rename")).to_be_visible()
    expect(page.get_by_role("button", name="Teach the lens")).to_have_count(0)

    scenes.call("PUT", "/regions", json={"enabled": False})
    page.get_by_role("link", name="Questions").click()
    expect(page.locator(".state")).to_contain_text("Waiting for the search inside pictures")
    press(page, "Turn it on")
    expect(page.locator(".results .edge").first).to_be_visible()


def test_a_guest_refines_by_boxes_and_is_told_who_can_turn_it_on(scenes_with, open_page):
    scenes = scenes_with(Access(TOKEN, READ_TOKEN))
    page = open_page(scenes, scenes.inside, tolerate=["401"])
    sign_in(page, READ_TOKEN)
    thing_of(page)
    first = results(page, OTHERS)[0]
    moved = move_box(page, first)
    with page.expect_request("**/search") as sent:
        press(page, "Refine")
    assert list(sent.value.post_data_json["boxes"][str(scenes.ids[first])].values()) == moved
    results(page, OTHERS - 1)

    scenes.call("PUT", "/regions", json={"enabled": False})
    page.reload()
    expect(page.locator(".empty")).to_contain_text("The owner of this library can turn it on")
    page.goto(f"{scenes.url}/{scenes.cat}")
    page.get_by_label("Crop the query").click()
    expect(page.locator("dialog")).to_contain_text("The owner of this library can turn it on")
    expect(page.get_by_role("button", name="Turn on")).to_have_count(0)


def test_a_new_picture_joins_an_untouched_list_filters_hold_and_odd_addresses_are_explained(
    scenes, open_page
):
    thing = scenes.post("/search", image_id=scenes.ids[CATS[0]], inside=True)["query_id"]
    page = open_page(scenes, f"#/search?query={thing}", tolerate=["404"])
    assert thing_of(page) == thing
    results(page, OTHERS)
    scenes.upload({"late.jpg": jpeg(scene(40))})
    glance(page)
    assert "late.jpg" in results(page, OTHERS + 1)
    scenes.post("/images/tag", ids=[scenes.ids[CATS[2]]], add=["kept"])
    page.goto(f"{scenes.url}/{scenes.inside}&tag=kept")
    thing_of(page)
    assert results(page, 1) == [CATS[2]]
    for address, words in {
        f"{scenes.cat}&inside=0.5,0,0.1,1": "A box is",
        "#/search?thing=gone": "was deleted",
    }.items():
        page.goto(f"{scenes.url}/{address}")
        expect(page.locator(".empty")).to_contain_text(words)


def test_a_search_says_in_plain_words_that_the_index_or_its_picture_has_gone(scenes, open_page):
    cat = scenes.ids[CATS[0]]
    box = scenes.get(f"/images/{cat}/regions")["items"][-1]["box"]
    address = f"{scenes.cat}&inside={','.join(str(box[edge]) for edge in EDGES)}"
    page = open_page(scenes, address, tolerate=["404", "409"])
    thing_of(page)
    mark(page, 0, "Right")
    expect(page.locator(".saving.saved")).to_be_visible()
    scenes.post("/trash", ids=[cat])
    glance(page)
    expect(page.locator(".tally")).to_contain_text("Marks are not saved")
    press(page, "Refine")
    expect(page.locator("#problems")).to_contain_text("restoring it brings this search back")
    scenes.post("/trash/restore", ids=[cat])
    glance(page)
    expect(page.locator(".tally")).to_have_text("1 right, 0 wrong · Saved")

    scenes.call("PUT", "/regions", json={"enabled": False})
    scenes.library.jobs.set_paused(True)
    press(page, "Refine")
    expect(page.locator("#problems p")).to_have_text("The search inside pictures was turned off.")
    press(page, "Turn it on")
    expect(page.locator("#problems p")).to_have_count(0)


def test_a_phone_has_one_toolbar_row_and_is_told_of_a_picture_without_things(scenes, open_page):
    page = open_page(scenes, scenes.inside, **PHONE | {"viewport": {"width": 390, "height": 664}})
    thing_of(page)
    results(page, OTHERS)
    filters, collect = (
        page.locator(".toolbar").get_by_role("button", name=n) for n in ("Filters", "ollection")
    )
    assert middle(collect)[1] == pytest.approx(middle(filters)[1], abs=4)
    page.route("**/images/*/regions", lambda route: route.fulfill(json={"items": []}))
    page.get_by_label("Change the box").click()
    expect(page.locator(".crop-area")).to_contain_text("No thing stands out")
    press(page, "Cancel")
    page.get_by_label("Enlarge").first.click()
    press(page, "Find a thing")
    expect(page.locator(".thing-bar")).to_contain_text("No thing stands out")


def test_a_shops_photo_search_looks_inside_only_if_it_is_told_to(scenes_with, open_page):
    with serving_files() as site:
        scenes = scenes_with(Access(TOKEN, public=PublicKey("pk", frozenset({site.url}))))
        site.files["/index.html"] = (
            f'<!doctype html><script src="{scenes.url}/static/storefront.js" data-key="pk"></script>'
            '<likewise-photo-search inside aspects="colour" k="4" link="/{id}"></likewise-photo-search>'
        ).encode()
        page = open_page(site, "index.html", tolerate=["404"])
        with page.expect_response("**/search/upload") as answer:
            choose(page, "Search by photo", {"face.jpg": jpeg(face())})
        hits = answer.value.json()["items"]
        assert {hit["id"] for hit in hits} == {scenes.ids[name] for name in CATS}
        for n, hit in enumerate(hits):
            assert drawn(page.locator("a").nth(n).locator("rect")) == edges(hit["box"])
        page.locator("likewise-photo-search").evaluate("(search) => search.removeAttribute('inside')")
        expect(page.locator("rect")).to_have_count(0)
        expect(page.locator("a")).to_have_count(4)


@pytest.mark.parametrize("screen", SCREENS)
def test_its_views_keep_the_rules_of_accessibility(scenes, open_page, screen):
    page, faults = open_page(scenes, scenes.inside, reduced_motion="reduce", **SCREENS[screen]), []

    def inspect(sign):
        expect(page.locator(sign).first).to_be_visible()
        faults.extend(faults_in(page, sign, is_phone="phone" in screen))

    thing_of(page)
    mark(page, 0, "Right")
    inspect(".saving.saved")
    page.get_by_label("Change the box").click()
    inspect(".cropper .dot")
    expect(page.locator(".cropper .primary")).to_be_in_viewport(ratio=1)
    page.keyboard.press("Escape")
    page.get_by_label("Enlarge").first.click()
    press(page, "Find a thing")
    inspect(".viewer .dot")
    page.keyboard.press("Escape")
    scenes.post("/collections", name="Cat", query_id=thing_of(page))
    page.goto(f"{scenes.url}/#/collections?id=1")
    inspect(".collection .results .edge")
    page.go_back()
    page.get_by_role("link", name="Learning").click()
    settle(page)
    page.locator(".history").scroll_into_view_if_needed()
    inspect(".thing-query .edge")
    scenes.call("PUT", "/regions", json={"enabled": False})
    page.go_back()
    inspect(".empty .primary")
    assert faults == []
