import shutil

import pytest
from playwright.sync_api import expect

from tests.browser.steps import after_search, mark, marks, results, saved, serious_violations, settle
from tests.client import wait_for
from tests.models import require_model
from tests.pictures import pictures
from tests.servers import serving

SUBJECTS, EACH = ("cat", "coffee", "rocket", "astronaut"), 3
ALL = len(SUBJECTS) * EACH


@pytest.fixture(scope="module")
def dozen(demo_folder, tmp_path_factory):
    """One server for all the tests, since loading the model takes longer than they do."""
    require_model("siglip")
    root = tmp_path_factory.mktemp("words")
    for subject in SUBJECTS:
        (root / "pictures" / subject).mkdir(parents=True)
        for picture in sorted((demo_folder / subject).glob("*-1.jpg"))[:EACH]:
            shutil.copy(picture, root / "pictures" / subject)
    with serving(root / "pictures", "--data", root / "library") as server:
        wait_for(lambda: server.get("/library")["images"] == ALL)
        yield server


@pytest.fixture
def wordy(dozen):
    """Its default lens searches by words, and has no marks."""
    dozen.put_lens("default", descriptors=["siglip", "ccv"])
    dozen.wait_ready()
    for entry in dozen.get("/feedback")["items"]:
        dozen.request("DELETE", f"/feedback/{entry['id']}")
    return dozen


def search_for(page, words):
    settle(page)
    page.keyboard.press("/")
    page.keyboard.type(words)
    page.keyboard.press("Enter")


def subjects(names):
    return {name.split("-")[0] for name in names}


def test_a_lens_without_words_is_given_them_and_then_answers(open_page, dozen):
    dozen.put_lens("plain", descriptors=["ccv"])
    dozen.wait_ready("plain")
    phone = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}
    page = open_page(dozen, "#/library?lens=plain", **phone)
    search_for(page, "a rocket")
    expect(page.get_by_role("heading", name="cannot search by words yet")).to_be_visible()
    expect(page.get_by_text("800 MB")).to_be_visible()
    page.get_by_role("button", name="Add words to this lens").click()
    expect(page.get_by_role("progressbar", name="Reading the pictures")).to_be_visible()
    expect(page.locator(".results")).to_be_visible(timeout=300_000)  # two models load
    assert subjects(results(page, ALL)[:EACH]) == {"rocket"}
    assert dozen.get("/lenses/plain")["descriptors"] == ["ccv", "siglip"]
    assert serious_violations(page) == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_words_are_marked_refined_compared_and_remembered(open_page, wordy):
    page = open_page(wordy)
    search_for(page, "A Cat")
    expect(page.get_by_label("Your query")).to_contain_text("A Cat")
    first = results(page, ALL)
    assert subjects(first[:EACH]) == {"cat"}
    assert page.url.endswith("#/search?text=A+Cat&lens=default")
    expect(page.get_by_role("button", name="example")).to_have_count(0)
    page.keyboard.press("n")
    mark(page, ALL - 1, "Right")
    saved(wordy, [(1, 1)])
    assert set(after_search(page, lambda: page.keyboard.press("r"), ALL - 2)) == set(first[1:-1])
    page.keyboard.press("u")
    assert results(page, ALL) == first
    page.reload()
    assert results(page, ALL) == first
    page.goto(page.url.partition("&list=")[0])
    expect(page.locator(".results img").first).not_to_have_attribute("alt", first[0])
    assert set(marks(page)) == {f"Wrong: {first[0]}", f"Right: {first[-1]}"}

    page.keyboard.press("b")
    expect(page.get_by_text("Your marks on these words changed the order")).to_be_visible()
    assert page.locator(".ranking").first.locator("img").evaluate_all("all => all.map((i) => i.alt)") == first

    page.get_by_role("link", name="Learning", exact=True).click()
    page.locator(".history").get_by_role("link", name="a cat").click()
    results(page, ALL)
    expect(page.locator(".tally")).to_contain_text("1 right, 1 wrong")
    page.get_by_role("button", name="Filters").click()
    page.locator("#filter-folder").select_option(label=page.locator("option", has_text="coffee").inner_text())
    assert subjects(results(page, EACH)) == {"coffee"}


def test_a_picture_takes_words_which_live_in_the_address_and_the_history(open_page, wordy):
    [cat] = wordy.search(text="a cat", k=1)
    page = open_page(wordy, f"#/search?image={cat}", viewport={"width": 320, "height": 640}, has_touch=True)
    assert subjects(results(page, ALL - 1)[:1]) == {"cat"}
    page.get_by_label("But", exact=True).fill("A rocket")
    page.get_by_label("Without", exact=True).fill("a cat")
    first = after_search(page, lambda: page.keyboard.press("Enter"), ALL - 1)
    assert subjects(first[:EACH]) == {"rocket"}
    assert page.url.endswith(f"image={cat}&lens=default&but=A+rocket&without=a+cat")
    assert serious_violations(page) == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    mark(page, 0, "Wrong")
    saved(wordy, [(0, 1)])
    page.locator(".results .picture").last.click()
    (record,) = wait_for(lambda: wordy.get("/feedback", kind="clicks")["items"], 30)
    assert (record["but"], record["without"]) == ("a rocket", "a cat")
    wordy.call("DELETE", f"/feedback/{record['id']}")

    page.goto(page.url.partition("#")[0] + "#/lens")
    page.locator(".history").get_by_role("link", name="but “a rocket”, without “a cat”").click()
    assert results(page, ALL - 1)[0] != first[0]
    assert marks(page) == [f"Wrong: {first[0]}"]
    page.get_by_role("link", name="Before and after").click()
    expect(page.get_by_text("Your marks on this search changed the order")).to_be_visible()
    page.get_by_role("link", name="Back to the search").click()
    for label in ("But", "Without"):
        page.get_by_label(label, exact=True).fill("")
    page.get_by_role("button", name="Search with these words").click()
    expect(page.get_by_role("heading", name="Similar pictures", exact=True)).to_be_visible()
    assert subjects(results(page, ALL - 1)[:1]) == {"cat"}
    assert marks(page) == []


def test_typing_sets_off_no_shortcut_and_words_stay_text(open_page, wordy):
    page = open_page(wordy, "#/search?text=coffee")
    assert subjects(results(page, ALL)[:EACH]) == {"coffee"}
    search_for(page, "?!")
    expect(page.locator(".search-box input:invalid")).to_be_focused()
    assert page.url.endswith("text=coffee")
    page.keyboard.press("Escape")
    words = "<b>very brown</b> mug & y/n #1"
    search_for(page, words)
    expect(page.locator(".words")).to_have_text(words)
    results(page, ALL)
    page.go_back()
    expect(page.get_by_label("Search by words")).to_have_value("coffee")
    results(page, ALL)
    assert marks(page) == []
    assert wordy.get("/feedback")["items"] == []


def test_a_list_from_the_address_takes_marks_and_reports_clicks(open_page, wordy):
    first, second = wordy.search(text="rocket", k=2)
    page = open_page(wordy, f"#/search?text=Rocket&list=v0.{second}-50.{first}-40")
    results(page, 2)
    mark(page, 0, "Right")
    expect(page.locator(".saving.saved")).to_be_visible()
    assert [(e["text"], e["relevant"]) for e in wordy.get("/feedback")["items"]] == [("rocket", [second])]
    page.locator(".results .picture").last.click()
    (record,) = wait_for(lambda: wordy.get("/feedback", kind="clicks")["items"], 30)
    assert (record["text"], record["shown"], record["clicked"]) == ("rocket", [second, first], [first])


def test_a_model_that_cannot_be_had_is_reported(open_page, tmp_path):
    require_model("siglip")
    without_model = {"HF_HUB_CACHE": str(tmp_path / "no-models"), "HF_HUB_OFFLINE": "1"}
    with serving("--data", tmp_path / "library", **without_model) as server:
        server.upload(pictures(2))
        page = open_page(server, "#/search?text=a+cat")
        page.get_by_role("button", name="Add words to this lens").click()
        expect(page.get_by_role("heading", name="Adding words failed")).to_be_visible()
        expect(page.get_by_text("cannot be downloaded")).to_contain_text("Preparing for words has stopped.")
        page.get_by_role("button", name="Do without words").click()
        expect(page.get_by_role("button", name="Add words to this lens")).to_be_visible()
        assert "siglip" not in server.get("/lenses/default")["descriptors"]
        page.goto("about:blank")
