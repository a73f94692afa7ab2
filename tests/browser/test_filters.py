from playwright.sync_api import expect

from tests.browser.gestures import PHONE, too_small_for_a_finger
from tests.browser.steps import results, settle
from tests.metadata import bag, xmp
from tests.pictures import picture
from tests.shots import jpeg


def shown(page, names):
    expect(page.locator(".virtual .picture img")).to_have_count(len(names))
    for name in names:
        expect(page.get_by_role("img", name=name, exact=True)).to_be_visible()


def condition(page, n, field, test):
    row = page.get_by_role("group", name="Condition").nth(n)
    row.get_by_label("Field", exact=True).select_option(label=field)
    row.get_by_label("Test").select_option(label=test)
    return row


def test_conditions_are_put_together_without_json_and_last_into_a_search(open_page, empty):
    names = ["Beach.png", "beach hut.png", "city.png", "dog.png"]
    ids = empty.upload({name: picture(n) for n, name in enumerate(names)})
    for image_id, price in zip(ids, ["9.90", "100", "20", "300"], strict=True):
        empty.call("PATCH", f"/images/{image_id}", json={"metadata": {"price": price}})
    empty.post("/images/tag", ids=ids[:1], add=["<b>, sale"])
    empty.post("/images/tag", ids=ids[2:3], add=["new"])
    page = open_page(empty, viewport={"width": 1440, "height": 900}, tolerate=["422"])
    more, apply = (page.get_by_role("button", name=name) for name in ("More filters", "Apply"))

    more.click()
    page.get_by_label("Value 1").fill("b" * 1001)
    apply.click()
    expect(page.get_by_role("dialog")).to_contain_text("at most 1,000 characters")
    page.get_by_label("Value 1").fill("BEACH")
    page.get_by_role("button", name="Add a condition").click()
    price = condition(page, 1, "Catalogue field", "is between")
    price.get_by_label("Name of the catalogue field").fill("price")
    price.get_by_label("Value 1").fill("0")
    price.get_by_label("Value 2").fill("50")
    page.keyboard.press("Enter")
    shown(page, ["Beach.png"])
    expect(more).to_be_focused()

    page.reload()
    more.click()
    expect(price.get_by_label("Value 2")).to_have_value("50")
    page.get_by_label("Show pictures that meet").select_option("any")
    apply.click()
    shown(page, names[:3])
    page.get_by_role("link", name="city.png").click()
    assert sorted(results(page, 2)) == names[:2]
    page.get_by_role("button", name="Remove the filter Name contains BEACH").click()
    assert results(page, 1) == ["Beach.png"]

    # A part that no control can show is kept.
    page = open_page(empty, '#/library?where={"id":{"$ne":2}}', **PHONE)
    page.get_by_role("button", name="Filters 1").tap()
    page.get_by_role("button", name="More filters").tap()
    page.get_by_role("button", name="Add a condition").tap()
    tag = condition(page, 1, "Tag", "is not")
    tag.get_by_label("Value 1").fill("<b>, sale")
    tag.get_by_role("button", name="Add a value").tap()
    page.keyboard.type("new")
    assert too_small_for_a_finger(page.get_by_role("dialog")) == []
    assert page.get_by_role("dialog").evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth")
    page.get_by_role("button", name="Apply").tap()
    shown(page, ["dog.png"])
    expect(page.get_by_text("Tag is not <b>, sale nor new")).to_be_visible()
    page.get_by_role("button", name="More filters").tap()
    condition(page, 1, "Tag", "is none (untagged)")
    page.get_by_role("button", name="Remove this condition").first.tap()
    page.get_by_role("button", name="Apply").tap()
    settle(page)
    shown(page, ["beach hut.png", "dog.png"])
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_filters_offer_their_values_and_forgive_case_reversed_dates_and_no_stars(open_page, empty):
    heron = picture(
        3, "JPEG", xmp=xmp(body=bag("lr:hierarchicalSubject", "Animals|Birds|Heron"), xmp_Rating=4)
    )
    old, new = (jpeg(n, f"202{n}:06:15 12:00:00", camera=f"Nikon D{n}") for n in (1, 2))
    empty.post(
        "/images/tag", ids=empty.upload({"old.jpg": old, "new.jpg": new, "heron.jpg": heron})[:1], add=["Été"]
    )
    page = open_page(empty, "#/library?tag=éTÉ", viewport={"width": 1440, "height": 900})
    shown(page, ["old.jpg"])
    tag = page.locator("#filter-tag")
    expect(tag).to_have_value("Été")
    tag.select_option(label="Animals › Birds (1)")  # noqa: RUF001
    shown(page, ["heron.jpg"])
    page.get_by_role("button", name="Clear filters").click()
    page.get_by_label("Camera").select_option(label="Nikon D2 (1)")
    shown(page, ["new.jpg"])

    page.goto(f"{empty.url}/#/library?date_from=2021-12-31&date_to=2021-01-01")
    shown(page, ["old.jpg"])
    expect(page.locator("#filter-date_from")).to_have_value("2021-01-01")
    page.get_by_role("button", name="Clear filters").click()
    shown(page, ["old.jpg", "new.jpg", "heron.jpg"])
    page.get_by_role("button", name="More filters").click()
    condition(page, 0, "Rating", "is at least").get_by_label("Value 1").fill("0")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Rating is at least 0")).to_be_visible()
    shown(page, ["old.jpg", "new.jpg", "heron.jpg"])


def test_on_a_phone_the_filters_leave_the_pictures_in_sight(open_page, empty):
    empty.post(
        "/images/tag", ids=empty.upload({f"a/{n}.jpg": jpeg(n, camera="X1") for n in range(2)}), add=["sea"]
    )
    page = open_page(empty, "#/library?tag=sea&folder=a", **PHONE)
    panel, first = page.get_by_role("group", name="Filters"), page.locator(".virtual .picture").first
    expect(first).to_be_in_viewport(ratio=1)
    expect(panel).to_be_hidden()
    page.get_by_role("button", name="Filters 2").tap()
    page.get_by_label("Camera").select_option("X1")
    expect(page.get_by_role("button", name="Filters 3")).to_have_attribute("aria-expanded", "true")
    expect(first).to_be_in_viewport(ratio=1)
    assert panel.bounding_box()["height"] < 90
    first.tap()
    results(page, 1)
    expect(panel).to_be_hidden()
