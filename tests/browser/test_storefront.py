"""A shop's page on another origin, made as the guide says."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import serving_pages
from tests.client import wait_for
from tests.pictures import picture
from tests.servers import run_likewise
from tests.shop import serving_files

GUIDE = (Path(__file__).parents[2] / "docs/guide/shop.md").read_text()


@pytest.fixture(scope="module")
def shop(browser, tmp_path_factory):
    data = tmp_path_factory.mktemp("shop")
    with serving_files() as site:
        site.files |= {f"/{n}.png": picture(n, size=(240, 240)) for n in range(12)}
        rows = [f"p{n},<b>Mug {n}</b>,{10 * n}.00,{site.url}/{n}.png\n" for n in range(12)]
        (data / "feed.csv").write_text("".join(["Handle,Title,Variant Price,Image Src\n", *rows]))
        assert run_likewise("sync", data / "feed.csv", "--data", data).returncode == 0
        flags = ["--public-key", "shop-front", "--allow-origin", site.url, "--public-field", "title,price"]
        with serving_pages(browser, "--data", data, *flags) as server:
            [snippet] = re.findall(r"```html\n(.*?)```", GUIDE, re.S)
            html = snippet.replace("https://search.example.com", server.url).replace("ocean-blue-shirt", "p0")
            site.files["/index.html"] = (
                f'<!doctype html><html lang="en"><link rel="icon" href="data:,">{html}'.encode()
            )
            yield server, site


def test_similar_products_a_search_by_photo_and_a_click(browser, shop, open_page):
    server, site = shop
    page = browser.new_page()
    page.goto(f"{site.url}/index.html")
    similar = page.locator("likewise-similar")
    expect(similar.locator("li")).to_have_count(7)
    assert sorted(similar.locator("[part=price]").all_inner_texts()) == [f"${n}0.00" for n in range(2, 9)]
    wait_for(
        lambda: all(similar.locator("img").evaluate_all("all => all.map((one) => one.naturalWidth)")), 30
    )

    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Search by photo").click()
    chooser.value.set_files(
        {"name": "a.png", "mimeType": "image/png", "buffer": picture(9, size=(1500, 1500))}
    )
    first = page.locator("likewise-photo-search a").first
    expect(first).to_contain_text("<b>Mug 9</b>")
    first.click()
    page.wait_for_url(f"{site.url}/products/p9")
    [record] = wait_for(lambda: server.get("/feedback", kind="clicks")["items"], 30)
    assert (record["clicked"], len(record["shown"])) == ([10], 8) and record["query_id"]

    page.goto(f"{site.url}/index.html")
    page.evaluate("likewise.chosen('p9')")
    assert server.get(f"/feedback/{record['id']}")["chosen"] == [10]

    learning = open_page(server, "#/lens")
    expect(learning.locator(".traffic")).to_contain_text("Searches in 30 days")
    server.put_lens("default", learner="rca", adapt_after=None)
    server.post("/pairs", pairs=[{"a": n, "b": n + 6, "similarity": 1.0} for n in range(1, 7)])
    server.post("/lenses/default/adapt")
    learning.get_by_role("button", name="Compare with no learning").click()
    expect(learning.locator(".traffic")).to_contain_text(
        "no clear preference between version 1 and no learning"
    )
    learning.get_by_role("button", name="Stop comparing").click()
    expect(learning.locator(".traffic")).to_contain_text("It ended")


def test_a_page_of_another_origin_gets_nothing(browser, shop):
    server, site = shop
    before = server.get("/lenses/default/traffic")["searches"]
    with serving_files() as other:
        other.files = site.files
        page = browser.new_page()
        page.goto(f"{other.url}/index.html")
        expect(page.locator("likewise-similar")).to_have_attribute("empty", "")
        page.close()
    assert server.get("/lenses/default/traffic")["searches"] == before
