"""Status lines agree with each other, and an error names its cause once."""

import json

from playwright.sync_api import expect

from likewise.features.descriptors.neural import checkpoints
from likewise.features.descriptors.neural.descriptor import NeuralDescriptor
from likewise.features.descriptors.registry import NEURAL
from tests.browser.steps import choose, glance, mark, results, saved, settle
from tests.client import wait_for
from tests.pictures import picture, pictures


def test_the_summary_has_one_target_which_a_click_leaves_alone(open_page, demo):
    page = open_page(demo, "#/search?image=1")
    results(page)
    mark(page, 0, "Right")
    saved(demo, [(1, 0)])
    target = "Nothing learned yet: it learns after marks in 3 more searches."
    expect(page.locator("#summary")).to_have_text(target)
    with page.expect_response("**/api/v1/feedback"):
        page.get_by_label("Enlarge").first.click()
    page.reload()
    expect(page.locator("#summary")).to_have_text(target)


def test_the_words_above_a_test_say_what_its_table_shows(open_page, empty):
    estimate = {"before": 0.68, "after": 0.66, "untaught_before": None, "untaught_after": None}
    (version,) = empty.get("/lenses/default/versions")["items"]
    learned = version | {"metric_version": 1, "estimate": estimate, "created_at": "2026-01-01T00:00:00Z"}
    page = open_page(empty)
    page.route("**/versions", lambda route: route.fulfill(body=json.dumps({"items": [learned]})))
    page.get_by_role("link", name="Learning").click()
    expect(page.locator(".in-use")).to_contain_text("learning did worse on taught topics")
    expect(page.locator(".estimate")).to_contain_text("68%66%")


def test_a_model_has_one_bar_and_its_failure_is_told_once_in_plain_words(
    open_page, empty, monkeypatch, tmp_path
):
    monkeypatch.setenv(checkpoints.FOLDER_VARIABLE, str(tmp_path / "no models"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr(NeuralDescriptor, "describe", lambda *_: NEURAL["dinov2-fast"].checkpoint.folder())
    empty.upload(pictures(6))
    empty.wait_ready()
    empty.call("PATCH", "/library", json={"paused": True})
    empty.put_lens("default", descriptors=["dinov2-fast", "dinov2-subject", "ccv"])
    page = open_page(empty, "#/lens", tolerate=["409"])
    settle(page)
    expect(page.locator("progress")).to_have_count(1)
    expect(page.get_by_role("heading", name="What it goes by")).to_be_hidden()
    page.get_by_role("button", name="Resume").click()
    wait_for(lambda: empty.get("/lenses/default")["error"])
    for view in ("lens", "library", "search?image=1&aspect=subject"):
        page.goto(f"{empty.url}/#/{view}")
        expect(page.locator(f".view.{view.partition('?')[0]}:not([aria-busy])")).to_be_visible()
        expect(page.locator("#objects")).to_contain_text(
            "because the server has no connection to Hugging Face"
        )
        expect(page.get_by_text("cannot be downloaded")).to_have_count(1)
        expect(page.locator("body")).not_to_contain_text("Error")
    page.get_by_role("button", name="Do without objects").click()
    expect(page.get_by_text("cannot be downloaded")).to_have_count(0)


def test_a_bad_query_is_named_and_its_message_goes_with_the_next_query(open_page, demo):
    page = open_page(demo, "#/search?image=1", tolerate=["422"], viewport={"width": 390, "height": 844})
    results(page)
    problems = page.locator("#problems .notice")
    for name, content in (("empty.png", b""), ("notes.png", b"no picture")):
        choose(page, "Search by picture", {name: content})
        expect(problems).to_have_count(1)
        expect(problems).to_contain_text(f"“{name}” cannot be searched with.")
    page.evaluate("scrollTo(0, 1e6)")
    last = page.locator(".whole-set").bounding_box()
    assert last["y"] + last["height"] <= problems.bounding_box()["y"]
    choose(page, "Search by picture", {"good.png": picture(1)})
    expect(problems).to_have_count(0)


def test_an_address_without_a_query_or_with_a_mistyped_one_gets_a_sentence(open_page, empty):
    page = open_page(empty, "#/compare", tolerate=["ERR_INTERNET_DISCONNECTED"])
    expect(page.get_by_role("heading", name="No search to compare")).to_be_visible()
    for view in ("search", "compare", "teach"):
        page.goto(f"{empty.url}/#/{view}?image=cat")
        expect(page.locator(f".view.{view}")).to_contain_text("“cat”, but a picture’s id is a number.")
    page.context.set_offline(True)
    page.get_by_role("link", name="Collections").click()
    glance(page)
    expect(page.locator("#problems .outage")).to_be_attached()
    expect(page.get_by_text("cannot be reached").locator("visible=true")).to_have_count(1)
    page.context.set_offline(False)
    glance(page)
    expect(page.get_by_text("cannot be reached")).to_have_count(0)
