"""What a sync leaves when a feed or its pictures' server fails."""

import json
import time
from datetime import timedelta
from email.utils import formatdate

import pytest

from likewise.app.common.errors import Conflict, InvalidRequest
from likewise.app.shop import tasks
from likewise.app.shop.feeds import fetching, sales, sync
from likewise.app.shop.feeds.fetching import Fetcher, Unfetchable
from likewise.app.shop.schemas import SyncOptions
from likewise.storage.db.base import now
from tests.pictures import picture


def shopify(*rows, end="\n"):
    """Makes a feed of rows of a product, its picture and its price."""
    lines = (f"{name},{name.title()},{name}-sku,{path},{price}" for name, path, price in rows)
    return "\n".join(["Handle,Title,Variant SKU,Image Src,Variant Price", *lines]) + end


def rows(count, path="{}.png", price=25):
    return [(f"p{n}", path.format(n), price) for n in range(count)]


def shop(api):
    """Gives the id, picture, external id and price of each image that can be a result."""
    images = [image for image in api.get("/images")["items"] if not image["dropped"]]
    return sorted((i["id"], i["sha256"], i["external_id"], i["metadata"]["price"]) for i in images)


def at_price(images, price):
    return [(*image[:3], price) for image in images]


@pytest.mark.on_both_stores
def test_a_product_whose_pictures_fail_keeps_the_old_ones_and_gets_its_new_fields(api, sync_text):
    def feed(price, *paths):
        lines = (f'{name},"{cell}",{price}\n' for name, cell in zip("abcd", paths, strict=True))
        return "Type,Name,SKU,Images,Regular price\n" + "".join(f"simple,N,{line}" for line in lines)

    sync_text(feed(60, "0.png, 1.png", "2.png, 3.png", "4.png, 5.png", "4.png"))
    before = shop(api)
    for price, paths in (
        (33, ("gone.png", "gone.png, 3.png", "4.png, lost.png", "gone.png")),
        (34, ("", "2.png, 3.png", "", "")),
    ):
        assert not sync_text(feed(price, *paths)).is_complete
        assert shop(api) == at_price(before, str(price))
        assert [variant["group"] for variant in api.get("/images/5")["variants"]] == ["c", "d"]
    summary = sync_text(feed(34, "", "2.png, 3.png", "4.png, 5.png", "4.png"), force=True)
    assert (summary.dropped, summary.is_complete) == (2, True)


def test_a_placeholder_replaces_no_picture(api, site, sync_text, monkeypatch):
    monkeypatch.setattr(sync, "_BATCH", 1)
    sync_text(shopify(*rows(5)))
    before, good = shop(api), dict(site.files)
    site.files |= {f"/new{n}.png": picture(7) for n in range(5)}
    nights = [
        ({}, rows(5, "7.png", 1)),
        ({}, rows(5, "new{}.png", 2)),
        ({f"/{n}.png?v=2": picture(6) for n in (0, 4)}, rows(5, "{}.png?v=2", 3)),
        ({f"/{n}.png": picture(5) for n in range(5)}, rows(5, price=4)),
        ({"/2.png": picture(5)}, rows(5, price=5)),  # It is known by now.
    ]
    for files, feed in nights:
        site.files |= files
        summary = sync_text(shopify(*feed), allow_drop=True)
        assert not summary.is_complete and all("placeholder" in problem for problem in summary.problems)
        assert shop(api) == at_price(before, str(feed[0][2])) and summary.added == 0
        site.files |= good
    assert sync_text(shopify(*rows(5))).is_complete and shop(api) == before
    assert sync_text(shopify(*rows(5, "new{}.png")), force=True).dropped == 5


@pytest.mark.slow
def test_a_placeholder_is_known_in_any_size_and_encoding(api, site, sync_text):
    def placeholder(n):
        return picture(7, ("JPEG", "WEBP")[n % 2], size=(200 + n, 200))

    sync_text(shopify(*rows(4)))
    before, good = shop(api), dict(site.files)
    for numbers, count in (((0, 1, 3), 4), ((2, 4), 5)):  # and then for one old and one new product
        site.files |= {f"/{n}.png": placeholder(n) for n in numbers}
        assert len(sync_text(shopify(*rows(count))).problems) == len(numbers) and shop(api) == before
        site.files |= good
    assert sync_text(shopify(*rows(5))).is_complete and shop(api)[:4] == before


@pytest.mark.slow
def test_a_server_that_gives_many_placeholders_is_not_trusted_with_other_pictures(api, site, sync_text):
    sync_text(feed := shopify(*rows(6)))
    before = shop(api)
    site.files |= {f"/{n}.png": picture(7 if n else 6) for n in range(6)}
    assert len(sync_text(feed).problems) == 6 and shop(api) == before
    assert sync_text(feed).replaced == 1  # A lasting placeholder does not hold up real changes.


@pytest.mark.slow
def test_products_that_look_alike_may_get_new_pictures_that_do_too(site, sync_text):
    for seed in (0, 1):
        site.files |= {f"/{n}.png": picture(seed, size=(48 + n, 32)) for n in range(3)}
        summary = sync_text(shopify(*rows(3)))
    assert (summary.replaced, summary.problems) == (3, [])


@pytest.mark.slow
def test_a_placeholder_for_one_picture_is_noticed_at_the_second_and_goes_again(api, site, sync_text):
    sync_text(feed := shopify(*rows(3)))
    before, good, site.has_etags = shop(api), dict(site.files), False
    for n in (0, 1):
        site.files[f"/{n}.png"] = picture(7)
        assert sync_text(feed).is_complete == (n == 0) and shop(api)[1:] == before[1:]
    site.files, site.has_etags = good, True
    assert sync_text(feed).is_complete and shop(api) == before


@pytest.mark.slow
def test_most_products_may_share_a_photo_once_that_force(site, sync_text):
    site.files |= {f"/{n}.png": picture(7) for n in range(5)}
    nights = [sync_text(shopify(*rows(5)), force=force) for force in (False, True, False)]
    assert [night.is_complete for night in nights] == [False, True, True]


@pytest.mark.slow
def test_a_first_sync_that_got_only_a_placeholder_is_mended_by_the_next(api, site, sync_text):
    site.has_etags, good = False, dict(site.files)
    site.files |= {f"/{n}.png": picture(7) for n in range(5)}
    assert not sync_text(shopify(*rows(5))).is_complete
    site.files |= good
    assert sync_text(shopify(*rows(5))).is_complete
    assert [image[2] for image in shop(api)] == [f"p{n}-sku" for n in range(5)]


@pytest.mark.slow
def test_a_size_chart_is_no_placeholder(api, site, sync_text):
    def feed(host, *names):
        cells = (", ".join(f"{host}/{n}{name}.png" for name in names) for n in range(3))
        return "Type,Name,Images\n" + "".join(f'simple,p{n},"{cell}"\n' for n, cell in enumerate(cells))

    for host, chart in (("a", 6), ("b", 6), ("c", 7)):
        for n in range(3):
            pictures = {"front": picture(n), "chart": picture(chart), "back": picture(n + 3)}
            site.files |= {f"/{host}/{n}{name}.png": content for name, content in pictures.items()}
    sync_text(feed("a", "front", "back"))
    for host in "bac":
        assert sync_text(feed(host, "front", "chart", "back")).problems == []


@pytest.mark.parametrize("end", ["\n", ""], ids=["line break", "none"])
def test_a_feed_that_is_cut_in_a_last_cell_changes_nothing(api, sync_text, end):
    sync_text(whole := shopify(*rows(4), end=end))
    before = shop(api)
    for cut in range(whole.index("2.png,") + 6, whole.index("2.png,") + 8):
        with pytest.raises(Conflict, match="cut off"):
            sync_text(whole[:cut], allow_drop=True)
    with pytest.raises(Conflict, match="cut off"):
        sync_text(whole.rstrip()[:-1])
    assert shop(api) == before
    assert sync_text(shopify(*rows(4)[1:], end="")).dropped == 1
    assert sync_text(shopify(*rows(3)[1:], end="")).dropped == 1
    assert sync_text(shopify(*rows(3, price=2)[1:], end="")).updated == 2


@pytest.mark.slow
def test_with_no_earlier_ending_a_last_cell_is_whole_if_other_rows_have_it(library, sync_text):
    sync_text(shopify(*rows(4)))
    with library.stores.database.writing() as tx:
        tx.exec_driver_sql("UPDATE feeds SET ending = NULL")
    with pytest.raises(Conflict, match="cut off"):
        sync_text(shopify(*rows(3))[:-2])
    assert sync_text(shopify(*rows(3), end="")).dropped == 1


@pytest.fixture
def pauses(monkeypatch):
    """Notes how long each request waits for its server, in place of waiting."""
    noted = []

    def wait(server, until):
        noted.append(round(max(0, until - time.monotonic(), server.resume_at - time.monotonic()), -1))
        return not server.is_given_up.is_set()

    monkeypatch.setattr(fetching._Server, "wait", wait)
    return noted


@pytest.mark.parametrize("is_date", [False, True])
def test_all_requests_wait_as_long_as_a_server_asks(site, pauses, is_date):
    def asking(seconds):
        site.headers = {"Retry-After": formatdate(time.time() + seconds, usegmt=True) if is_date else seconds}
        site.faults["/0.png"] = [429]

    fetcher = Fetcher(site.url)
    asking(120)
    assert fetcher.picture(f"{site.url}/0.png", None) and fetcher.picture(f"{site.url}/1.png", None)
    assert pauses == [0, 120, 120]
    asking(3600)
    for words in ("asks to wait for 3,", "was not asked for"):
        with pytest.raises(Unfetchable, match=words):
            fetcher.picture(f"{site.url}/0.png", None)
    fetcher.close()


def test_the_command_fails_if_a_picture_does(command, site):
    site.files["/feed"] = shopify(*rows(2), ("bare", "", 1), ("lost", "gone.png", 1)).encode()
    done = command("sync", f"{site.url}/feed", "--json", json=False)
    assert (done.exit_code, json.loads(done.stdout)["added"]) == (1, 2)


@pytest.mark.on_both_stores
def test_taking_a_picture_from_another_feeds_product_is_a_failure(sync_text):
    sync_text(shopify(*rows(2)))
    assert sync_text(shopify(*rows(2)), name="renamed").is_complete
    summary = sync_text(shopify(("twin", "1.png", 9)), name="second")
    assert not summary.is_complete and "of 'p1' in the feed 'renamed'" in summary.problems[0]


def test_a_product_that_never_had_a_picture_is_reported_and_no_failure(sync_text):
    summary = sync_text(shopify(*rows(1), ("bare", "", 1)))
    assert (summary.problems, summary.is_complete) == (["Line 3: the product 'bare' has no picture."], True)


@pytest.mark.on_both_stores
def test_a_sale_begins_and_ends_between_syncs(api, library, sync_text, monkeypatch):
    days = [now() + timedelta(days=n) for n in range(4)]
    dates = f"{days[1]:%FT%H:%MZ}/{days[3]:%FT%H:%MZ}"
    sync_text(
        "id,item_group_id,image_link,price,sale_price,sale_price_effective_date\n"
        f"s,mug,0.png,100,,\nm,mug,0.png,100,49,{dates}\ncup,,1.png,100,20,{dates}\n"
    )
    api.post("/trash", ids=[1])
    api.post("/trash/restore", ids=[1])
    before = api.get("/images")["items"]
    for day, prices, cheap in ((0, ["100", "100"], 0), (2, ["100", "49"], 2), (3, ["100", "100"], 0)):
        for module in (sales, tasks):
            monkeypatch.setattr(module, "now", lambda day=day: days[day])
        library.jobs.finish("prices")
        mug = api.get("/images/1")
        assert [variant.get("price", mug["metadata"]["price"]) for variant in mug["variants"]] == prices
        assert api.get("/images", where='{"metadata.price": {"$lt": 50}}')["total"] == cheap
    assert api.get("/images")["items"] == before


@pytest.mark.slow
def test_relative_addresses_are_escaped_once(api, library, site, tmp_path):
    paths = {"a%20b.png": "/f/a%20b.png", "c d%.png": "/f/c%20d%25.png", "/é.png?v=1": "/%C3%A9.png?v=1"}
    site.files |= {path: picture(n) for n, path in enumerate(paths.values())}
    site.files["/f/feed"] = shopify(*((f"p{n}", name, 1) for n, name in enumerate(paths))).encode()
    assert library.feed_sync.run(f"{site.url}/f/feed?k=/", SyncOptions(), lambda *_: None).added == 3
    (tmp_path / "x y.png").write_bytes(picture(9))
    (feed := tmp_path / "feed.csv").write_text(shopify(("p", "x%20y.png", 1), ("p1", "c%20d%25.png", 1)))
    assert library.feed_sync.run(str(feed), SyncOptions(name="local"), lambda *_: None).problems == []


def test_a_password_is_sent_and_neither_stored_nor_shown(library, library_settings, site):
    site.login, url = b"shop:s3cret@ x", site.url.replace("//", "//shop:s3cret@ x@")
    site.files["/feed"] = f"file,link\n0.png,\n{url}/1.png,{url}/page\n{url}/gone.png,\n".encode()
    summary = library.feed_sync.run(f"{url}/feed", SyncOptions(), lambda *_: None)
    assert (summary.added, summary.problems) == (2, [f"Line 4: '{site.url}/gone.png' answered 404."])
    assert library.feed_sync.run(f"{url}/feed", SyncOptions(), lambda *_: None).unchanged == 2
    assert not any(b"s3cret" in file.read_bytes() for file in library_settings.data_dir.glob("likewise.db*"))
    for address in (f"{url}/none", url.replace("http", "ftp"), url.replace("@ x", "#")):
        with pytest.raises(InvalidRequest) as refusal:
            library.feed_sync.run(address, SyncOptions(), lambda *_: None)
        assert "s3cret" not in str(refusal.value)
