"""A shop's page on another origin and its server behind nginx, all made from the guide's own blocks."""

import shlex
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from likewise.app.common.settings import Settings
from likewise.app.library import open_library
from likewise.app.shop.schemas import SyncOptions
from tests.browser.conftest import serving_pages
from tests.client import wait_for
from tests.pictures import picture
from tests.proxy import behind_nginx, blocks_of
from tests.shop import serving_files

TOKEN = "the-owners-long-token"
# Takes from Chromium what the script might use, and Safari 16.0 lacks.
SAFARI_16 = """
    for (const name of ["canParse", "parse"]) delete URL[name];
    for (const owner of [Document, ShadowRoot]) delete owner.prototype.adoptedStyleSheets;
    for (const name of ["OffscreenCanvas", "requestIdleCallback", "Iterator"]) delete window[name];
    window.CSSStyleSheet = function () { throw new TypeError("Illegal constructor"); };
    delete Object.groupBy; delete Promise.withResolvers; delete AbortSignal.any;
"""


def feeds(site):
    """Gives a feed of each kind by its name. Two mugs have a second variant, on a picture of its own."""
    shopify = ["Handle,Title,Option1 Name,Option1 Value,Variant SKU,Variant Price,Image Src,Variant Image"]
    for n in range(12):
        handle = f"p{n}" if n else "ocean-blue-shirt"
        shopify.append(f"{handle},<b>Mug {n}</b>,Size,S,S-{n},{10 * n}.00,{site}/{n}.png,")
    shopify += [f"p9,,,L,L-9,1234.50,,{site}/12.png", f"p8,,,L,L-8,500,,{site}/15.png"]
    woo = ["ID,Type,SKU,Name,Published,Regular price,Images", f"71,simple,CAP,Cap,1,100,{site}/13.png"]
    google = ["id,item_group_id,title,link,price,image_link"]
    for size, price in (("L", 190), ("S", 110)):
        google.append(f"D-{size},dress,Dress {size},{site}/dr%C3%A9ss?size={size},{price} EUR,{site}/14.png")
    return {"shopify": shopify, "woo": woo, "google": google}


@pytest.fixture(scope="module")
def shop(browser, tmp_path_factory):
    data = tmp_path_factory.mktemp("shop")
    with serving_files() as site:
        site.files |= {f"/{n}.png": picture(n, size=(240, 240)) for n in range(16)}
        with open_library(Settings(data, decoders=1)) as library:
            for name, rows in feeds(site.url).items():
                (feed := data / f"{name}.csv").write_text("\n".join([*rows, ""]))
                library.feed_sync.run(str(feed), SyncOptions(name=name), lambda *_: None)
        [command] = [block for block in blocks_of("guide/shop.md", "sh") if "likewise serve" in block]
        flags = command.partition("likewise serve")[2].replace("\\\n", "")
        flags = shlex.split(flags.replace("https://shop.example.com", site.url))
        with (
            serving_pages(browser, "--data", data, *flags, LIKEWISE_TOKEN=TOKEN) as server,
            behind_nginx(server.url, tmp_path_factory.mktemp("nginx")) as proxy,
        ):
            server.http.headers["Authorization"] = f"Bearer {TOKEN}"
            [snippet] = blocks_of("guide/shop.md", "html")
            snippet = snippet.replace("https://search.example.com", proxy)
            yield SimpleNamespace(server=server, site=site, proxy=proxy, snippet=snippet)


@pytest.fixture
def visit(browser, shop):
    """Opens a page with the snippet. Its `searches` are the requests that it has made for one."""
    context, errors = browser.new_context(locale="en-GB"), []
    context.on("weberror", lambda failure: errors.append(failure.error))

    def open_with(html=shop.snippet, lang="en", script="", site=shop.site):
        site.files["/index.html"] = f'<!doctype html><html lang="{lang}">{html}'.encode()
        page = context.new_page()
        page.add_init_script(script)
        page.searches = []
        page.on("request", lambda request: "/v1/search" in request.url and page.searches.append(request))
        page.goto(f"{site.url}/index.html")
        return page

    yield open_with
    context.close()
    assert errors == []


def search_by(page, content, folder):
    (photo := folder / "a.png").write_bytes(content)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Search by photo").click()
    chooser.value.set_files(photo)
    return page.locator("likewise-photo-search a").first


@pytest.mark.parametrize(("script", "n"), [("", 8), (SAFARI_16, 9)], ids=["chromium", "safari_16"])
def test_similar_products_a_search_by_photo_a_click_and_a_purchase(shop, visit, tmp_path, script, n):
    page = visit(script=script)
    similar = page.locator("likewise-similar")
    expect(similar.locator("li")).to_have_count(7)
    assert sorted(similar.locator("[part=price]").all_inner_texts()) == [f"${i}0.00" for i in range(2, 9)]
    expect(similar.locator("ul")).to_have_css("display", "grid")
    wait_for(lambda: all(similar.locator("img").evaluate_all("all => all.map((one) => one.naturalWidth)")))

    def latest():
        return shop.server.get("/feedback", kind="clicks")["items"][:1]

    before = latest()
    first = search_by(page, picture(n, size=(1500, 1500)), tmp_path)
    expect(first).to_contain_text(f"<b>Mug {n}</b>")
    first.click()
    page.wait_for_url(f"{shop.site.url}/products/p{n}")
    [record] = wait_for(lambda: latest() != before and latest())
    mug = shop.server.get("/images", external_id=f"S-{n}")["items"][0]["id"]
    assert (record["clicked"], len(record["shown"])) == ([mug], 8) and record["query_id"]

    page.goto(f"{shop.site.url}/index.html")
    for name, reports in (("S-7", 0), (f"L-{n}", 1), (f"S-{n}", 1), (f"p{n}", 1)):
        count = (
            "performance.getEntriesByType('resource').filter((one) => one.name.endsWith('/events')).length"
        )
        page.evaluate("performance.clearResourceTimings()")
        page.evaluate("(name) => likewise.chosen(name)", name)
        page.wait_for_function(f"{count} === {reports}")
        assert shop.server.get(f"/feedback/{record['id']}")["chosen"] == [mug] * reports


def test_a_view_is_one_search_however_the_element_is_made_or_moved(shop, visit):
    script, _, elements = shop.snippet.partition("\n")
    for html in (shop.snippet, elements + script, shop.snippet + script):
        page = visit(html)
        expect(page.locator("likewise-similar li")).to_have_count(7)
        assert len(page.searches) == 1
    page.evaluate("""async () => {
        const similar = document.querySelector("likewise-similar");
        similar.cloneNode();
        document.body.append(similar);
        similar.setAttribute("min-price", similar.getAttribute("min-price"));
        await new Promise((resolve) => setTimeout(resolve));
        similar.setAttribute("min-price", "70");
        await null;
        similar.setAttribute("max-price", "90");
    }""")
    expect(page.locator("likewise-similar li")).to_have_count(3)
    assert len(page.searches) == 2


def test_each_kind_of_feed_has_a_link_and_it_goes_with_the_title_and_the_price(shop, visit):
    def tiles(attributes):
        page = visit(shop.snippet.replace('min-price="20" max-price="80"', attributes))
        expect(page.locator("likewise-similar li").first).to_be_visible()
        links = page.locator("likewise-similar a").evaluate_all(
            "all => all.map((a) => [a.innerText, a.href])"
        )
        return {text: href.removeprefix(shop.site.url) for text, href in links}

    assert tiles('min-price="100" max-price="120"') == {
        "<b>Mug 10</b>\n$100.00": "/products/p10",
        "<b>Mug 11</b>\n$110.00": "/products/p11",
        "Cap\n$100.00": "/?p=71",
        "Dress S\n€110.00": "/dr%C3%A9ss?size=S",
    }
    assert tiles('min-price="999" link="/de{link}"') == {"<b>Mug 9</b>\n$1,234.50": "/de/products/p9"}
    for link in ("javascript:{group}", "/{nothing}", "http://["):
        assert list(tiles(f'min-price="999" link="{link}"').values()) == [""]


def test_the_shop_or_the_shopper_chooses_the_aspects_and_a_colour_is_a_query(shop, visit, tmp_path):
    page = visit(
        shop.snippet.partition("\n")[0]
        + '<likewise-similar product="p1" aspects="colour = 2, shape" choices shape-label="Gleiche Form">'
        + '</likewise-similar><likewise-photo-search aspects="shape"></likewise-photo-search>'
        + "<likewise-colour-search></likewise-colour-search>"
    )

    def shows(element, **query):
        body = {"k": 8, "one_per_group": True, **query}
        hits = shop.server.call("POST", "/search", json=body, headers={"Authorization": "Bearer shop-front"})
        titles = [hit["metadata"]["title"] for hit in hits["items"]]
        expect(page.locator(f"likewise-{element} [part=title]")).to_have_text(titles)
        return tuple(titles)

    rankings = {shows("similar", external_id="p1", aspects={"colour": 2, "shape": 1})}
    expect(page.locator("[part~=choice]")).to_have_text(["Same colour", "Gleiche Form"])
    for button, aspects in (("Same colour", {"shape": 1}), ("Gleiche Form", None)):
        page.get_by_role("button", name=button, pressed=True).click()
        rankings.add(shows("similar", external_id="p1", aspects=aspects))
    assert len(rankings) == 3

    with page.expect_response("**/search/upload") as upload:
        search_by(page, picture(1), tmp_path)
    assert upload.value.json()["aspects"]["shape"] == 1

    typed = page.locator("[part=hex]")
    typed.fill("red")
    typed.press("Enter")
    expect(page.locator("likewise-colour-search").get_by_role("status")).to_contain_text("3 or 6 hex digits")
    typed.fill(" A31 ")
    typed.press("Enter")
    red = shows("colour-search", colour="#aa3311")
    page.locator("[part=picker]").fill("#2244cc")
    assert shows("colour-search", colour="#2244cc") != red


def test_a_shopper_is_told_of_a_search_that_fails_and_can_try_again(shop, visit):
    elements = '<likewise-similar product="p1" choices></likewise-similar><likewise-colour-search>'
    page = visit(shop.snippet.partition("\n")[0] + elements)
    choice, typed = page.get_by_role("button", name="Same colour"), page.locator("[part=hex]")
    width, failures = choice.bounding_box()["width"], page.get_by_text("The search is not available")
    page.route("**/v1/search", lambda route: route.abort())
    choice.click()
    typed.fill("#aa3311")
    typed.press("Enter")
    expect(failures).to_have_count(2)
    assert choice.bounding_box()["width"] == width
    page.unroute_all()
    typed.press("Enter")
    choice.click()
    expect(page.locator("li")).to_have_count(16)
    expect(failures).to_have_count(0)
    page.locator("likewise-colour-search").evaluate("(search) => search.removeAttribute('colour')")
    expect(typed).to_have_value("")


def test_prices_follow_any_spelling_of_the_language(shop, visit):
    american, german, browsers = "$1,234.50", "1.234,50\xa0$", "US$1,234.50"
    expected = {"en_US": american, "de_DE.UTF-8": german, " de-DE-x ": german, "de_DE@euro": german}
    expected |= {"": browsers, "x": browsers, "{{ shop.locale }}": browsers}
    script = shop.snippet.partition("\n")[0]
    similar = '<likewise-similar product="p1" min-price="999" currency="USD"></likewise-similar>'
    page = visit(
        script + similar + "".join(f'<div lang="{lang}">{similar}</div>' for lang in expected), "en_US"
    )
    prices = page.locator("[part=price]")
    expect(prices).to_have_count(1 + len(expected))
    assert prices.all_text_contents() == [american, *expected.values()]


def test_the_photo_is_blamed_only_where_it_is_the_cause(shop, visit, tmp_path):
    unreadable, unavailable = "This photo cannot be read", "The search is not available"
    for attribute, content, words in (
        ("", b"no picture", unreadable),
        ("", bytes(10_000_001), unreadable),
        ('k="0"', picture(1), unavailable),
        ("""where='{"price": 1}'""", picture(1), unavailable),
    ):
        page = visit(shop.snippet.replace("<likewise-photo-search", f"<likewise-photo-search {attribute}"))
        search_by(page, content, tmp_path)
        expect(page.locator("likewise-photo-search").get_by_role("status")).to_contain_text(words)


def test_each_visitor_has_a_limit_of_their_own_which_no_header_evades(shop):
    def statuses(address, count):
        transport = httpx.HTTPTransport(local_address=address)
        with httpx.Client(transport=transport, headers={"Authorization": "Bearer shop-front"}) as http:
            for n in range(count):
                claim = {"X-Forwarded-For": f"203.0.113.{n}"} if count > 1 else {}
                yield http.post(f"{shop.proxy}/api/v1/search/upload", headers=claim).status_code

    assert 429 in statuses("127.0.0.2", 250)
    assert list(statuses("127.0.0.3", 1)) == [422]


def test_a_page_of_another_origin_gets_nothing(visit):
    with serving_files() as other:
        page = visit(site=other)
        expect(page.locator("likewise-similar")).to_have_attribute("empty", "")
        assert [request.response() for request in page.searches] == [None]


def test_the_owner_runs_an_experiment_through_the_proxy(shop, open_page):
    server = shop.server
    server.call("POST", "/search", json={"image_id": 1}, headers={"Authorization": "Bearer shop-front"})
    owner = {"Authorization": f"Bearer {TOKEN}"}
    learning = open_page(SimpleNamespace(url=shop.proxy), "#/lens", extra_http_headers=owner)
    expect(learning.locator(".traffic")).to_contain_text("Searches in 30 days")
    server.put_lens("default", learner="rca", adapt_after=None)
    server.post("/pairs", pairs=[{"a": n, "b": n + 6, "similarity": 1.0} for n in range(1, 7)])
    server.post("/lenses/default/adapt")
    learning.get_by_role("button", name="Compare with no learning").click()
    expect(learning.locator(".traffic")).to_contain_text("between version 1 and no learning")
    learning.get_by_role("button", name="Stop comparing").click()
    expect(learning.locator(".traffic")).to_contain_text("It ended")
