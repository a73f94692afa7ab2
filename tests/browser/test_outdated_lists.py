"""A list that is out of date says so above itself, or renews itself."""

from playwright.sync_api import expect

from tests.browser.steps import after_search, glance, mark, results, second_tab, teach_tints
from tests.client import wait_for


def says_above_the_list(page, words):
    caption = page.locator(".caption")
    expect(caption).to_contain_text(f"Out of date. This list is from before {words}.")
    expect(caption).to_be_in_viewport()
    assert caption.bounding_box()["y"] < page.locator(".results").bounding_box()["y"]


def test_a_rollback_renews_an_untouched_list_and_is_told_above_a_marked_one_and_in_other_views(
    open_page, demo
):
    demo.put_lens("default", adapt_after=None)
    teach_tints(demo, 6)
    demo.post("/lenses/default/adapt")
    assert demo.wait_ready()["metric_version"] == 1
    marked = open_page(demo, "#/search?image=6")
    untouched = second_tab(marked, "#/search?image=5")
    listed, learned = results(marked), results(untouched)
    mark(marked, 0, "Right")
    place = marked.locator(".results").bounding_box()

    demo.call("PUT", "/lenses/default/pin", json={"metric_version": 0})
    unlearned = [hit["name"] for hit in demo.post("/search", image_id=5)["items"]]
    assert unlearned != learned
    glance(untouched)
    wait_for(lambda: results(untouched) == unlearned)
    expect(untouched.locator(".caption")).to_have_text("Closest first.", use_inner_text=True)
    glance(marked)
    says_above_the_list(marked, "the rollback")
    assert (results(marked), marked.locator(".results").bounding_box()) == (listed, place)
    expect(marked.locator("#summary")).to_contain_text("until you use the latest again")

    marked.get_by_role("link", name="Before and after").click()
    expect(marked.locator(".compare")).to_contain_text("Version 1 would bring")
    expect(marked.get_by_role("heading", name="After learning (not in use)")).to_be_visible()
    marked.get_by_role("link", name="Map").click()
    expect(marked.locator(".map .banner")).to_contain_text("Rolled back to no learning")
    expect(marked.locator(".map")).to_contain_text("similar ones lie close together")
    expect(marked.locator(".map")).not_to_contain_text("Teach the lens")
    marked.get_by_role("button", name="Use the latest again").click()
    expect(marked.locator(".map .banner")).to_have_count(0)


def test_new_descriptors_and_new_pictures_are_told_even_after_a_reload(open_page, demo):
    page = open_page(demo, "#/search?image=1")
    results(page)
    mark(page, 0, "Right")
    demo.put_lens("default", descriptors=["hog"])
    demo.wait_ready()
    page.reload()
    says_above_the_list(page, "the lens had read the pictures anew")
    after_search(page, page.get_by_role("button", name="Search again").click)
    expect(page.locator(".caption.outdated")).to_have_count(0)
    demo.post("/images/tag", ids=[1], add=["no matter"])
    with page.expect_response("**/api/v1/search"):
        glance(page)
    expect(page.locator(".caption.outdated")).to_have_count(0)
    demo.upload({"twin.jpg": demo.library.files.original(1) + b"another file"})
    glance(page)
    says_above_the_list(page, "the library changed")


def test_a_filtered_list_follows_the_tags(open_page, demo):
    demo.post("/images/tag", ids=[2], add=["pet"])
    page = open_page(demo, "#/search?image=1&tag=pet")
    results(page, 1)
    demo.post("/images/tag", ids=[2], remove=["pet"])
    demo.post("/images/tag", ids=[3, 4], add=["pet"])
    glance(page)
    assert set(results(page, 2)) == {demo.get(f"/images/{n}")["name"] for n in (3, 4)}


def test_a_collection_says_so_after_a_mark_and_has_its_facts_first_on_a_phone(open_page, demo):
    demo.post("/collections", name="Astronauts", relevant=[*range(1, 9)])
    wait_for(lambda: demo.get("/collections/1")["status"] == "ready")
    phone = {"viewport": {"width": 390, "height": 844}, "has_touch": True}
    page = open_page(demo, "#/collections?id=1&show=members", **phone)
    first = results(page, demo.get("/collections/1")["count"])[0]
    top = page.locator(".results").bounding_box()["y"]
    for part in (page.get_by_label("Estimate"), page.get_by_role("slider"), page.get_by_text("Download")):
        assert part.bounding_box()["y"] < top
    mark(page, 0, "Wrong")
    says_above_the_list(page, "your latest marks")
    expect(page.locator(".results li").first).to_contain_class("has-left")
    assert page.locator(".results").evaluate("list => list.getBoundingClientRect().top + scrollY") == top
    page.get_by_role("button", name="Update the list").click()
    expect(page.get_by_alt_text(first)).to_have_count(0)
    expect(page.locator(".caption.outdated")).to_have_count(0)
