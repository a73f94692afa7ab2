"""Each shop's format is read as that shop means it."""

# ruff: noqa: E501

import bz2
import gzip
import io
import time
import zipfile
from datetime import datetime

import pytest

from likewise.app.common.errors import InvalidRequest, TooLarge
from likewise.app.shop.feeds import feed as feed_module
from likewise.app.shop.feeds.addresses import pictures_in
from likewise.app.shop.feeds.feed import read_feed
from likewise.app.shop.feeds.formats import unpacked
from likewise.app.shop.schemas import TableOptions
from likewise.storage.records import variants

WOO = "ID,Type,SKU,Name,Published,Visibility in catalog,Parent,Images\n"
WOO_SALE = "ID,Type,Name,Images,Regular price,Sale price,Date sale price starts,Date sale price ends\n"
TEXT = (
    "id\ttitle\tlink\tprice\timage_link\tadditional_image_link\tshipping\tAdditional image link\tshipping\n"
    "1\tTee & Café\thttps://s.example/1?a=1&b=2\t9.90 EUR\ta.jpg\tb.jpg\tDE:4.00 EUR\tc.jpg\tAT:6.00 EUR\n"
)
ATTRIBUTES = """<g:id>1</g:id><g:price> 9.90 EUR </g:price><g:image_link>a.jpg</g:image_link>
  <g:additional_image_link>b.jpg</g:additional_image_link><g:additional_image_link>c.jpg</g:additional_image_link>
  <g:shipping><g:country>DE</g:country><g:price>4.00 EUR</g:price></g:shipping>
  <g:shipping> <g:country>AT</g:country> <g:price>6.00 EUR</g:price> </g:shipping>"""
RSS = f"""<?xml version="1.0"?>
<rss xmlns:g="http://base.google.com/ns/1.0" version="2.0"><channel><title>Shop</title><link>https://s.example</link>
<item><title><![CDATA[Tee & Café]]></title><link>https://s.example/1?a=1&amp;b=2</link><description>Long</description>
{ATTRIBUTES}</item></channel></rss>"""
ATOM = f"""<feed xmlns="http://www.w3.org/2005/Atom" xmlns:g="http://base.google.com/ns/1.0"><title>Shop</title>
<entry>{ATTRIBUTES}<id>tag:s.example,1</id><title>Tee &amp; Caf&#233;</title><updated>2024-01-01</updated>
<link rel="self" href="https://s.example/x"/><link href="https://s.example/1?a=1&amp;b=2"/></entry></feed>"""


def read(content):
    """Gives the variants that each picture shows, and the problems."""
    content = unpacked(io.BytesIO(content.encode() if isinstance(content, str) else content), 10**6, "")
    with read_feed(content, TableOptions()) as feed:
        shown = {}
        for image_id, picture in enumerate(feed.mentions, 1):
            feed.settle(picture, image_id)
            first, names, metadata, own, _ = feed.entry(image_id)
            shown[picture] = variants.whole(first.group, next(iter(names), None), metadata, own)
        return shown, list(map(str, sorted(feed.problems)))


def zipped(text):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("feed.xml", text)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        f"{WOO}1,simple,,A,1,search,,a.jpg\n2,simple,,B,2,,,b.jpg\n3,simple,,C,'-1,,,c.jpg\n4,simple,,D,1,Hidden,,d.jpg\n",
        f"{WOO}1,variable,,A,1,,,a.jpg\n2,variation,,A,1,,id:1,\n3,variation,,A,2,,id:1,b.jpg\n4,variation,,A,1,,,c.jpg\n",
        f"{WOO}1,simple,,A,1,,,a.jpg\n2,variable,B,B,2,,,\n3,variation,,B,1,,id:2,b.jpg\n4,variation,,B,1,,2,c.jpg\n",
        "Type,Name,Visibility in catalogue,Images\nsimple,A,catalog,a.jpg\nsimple,B,hidden,b.jpg\n",
        "Handle,Status,Published,Image Src\na,Active,TRUE,a.jpg\nb,unlisted,true,b.jpg\nb,,,c.jpg\nd,active,0,d.jpg\n",
        "id,item_group_id,pause,expiration_date,image_link\n1,g,all,2999-01-01,a.jpg\n2,g,,2020-01-01,b.jpg\n3,,,2020-01-01T10:00-0800,c.jpg\n",
        "ID,Type,Name,Parent,Images,Regular price\n1,variable,A,,a.jpg,\n2,variation,A,id:1,,\n3,variation,A,id:1,,5\n4,variation,A,id:1,b.jpg,\n",
    ],
)
def test_what_a_shop_hides_is_left_out(text):
    shown, problems = read(text)
    assert (list(shown), len(shown["a.jpg"]), problems) == (["a.jpg"], 1, [])


def test_an_unknown_word_publishes_nothing_and_is_reported():
    assert read("Handle,Published,Image Src\na,FALSCH,a.jpg\n") == (
        {},
        ["Line 2: `published` is neither true nor false, but 'FALSCH'."],
    )


@pytest.fixture
def noon_in_tokyo(monkeypatch):
    monkeypatch.setattr(feed_module, "now", lambda: datetime.fromisoformat("2024-06-15T03:00"))
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="The time zone cannot be set.")
@pytest.mark.parametrize(
    ("sale", "price"),
    [
        ("49,,", "49"),
        ("0,,", "0"),
        ("120,,", "100"),
        ("49,2024-06-15 9:00:00,2024-06-15 12:30:00", "49"),
        ("49,,2024-06-15 11:59:59", "100"),
        ("49,2024-06-16,", "100"),
        ("49,,2024-06-15", "49"),
        ("49,01.06.2024 00:00,6/30/2024 23:59", "49"),
        ("49,0001-01-01,9999-12-31", "49"),
        ("2024-06-15T02:00Z/2024-06-15T04:00Z", "49"),
        ("2024-06-15T02:00/2024-06-15T04:00", "49"),
        ("2024-06-14T20:00-0800 / 2024-06-20T04:00-0800", "100"),
        ("2024-06-01/2024-06-14", "100"),
    ],
)
def test_a_sale_price_holds_only_between_its_dates(noon_in_tokyo, sale, price):
    google = f"id,image_link,price,sale_price,sale_price_effective_date\n1,a.jpg,100 USD,49 USD,{sale}\n"
    shown, problems = read(f"{WOO_SALE}1,simple,A,a.jpg,100,{sale}\n" if "," in sale else google)
    fields = shown["a.jpg"][0].metadata
    assert (fields["price"], "sale_price" in fields, problems) == (price, price != "100", [])


def test_a_sale_with_an_ambiguous_date_is_reported_and_left_out():
    shown, [problem] = read(f"{WOO_SALE}1,simple,A,a.jpg,100,49,01/02/2020,\n")
    assert shown["a.jpg"][0].metadata["price"] == "100" and "'01/02/2020' is no date" in problem


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        TEXT.replace("shipping", "shipping(country:price)"),
        RSS,
        ATOM,
        f"\ufeff\n{RSS}",
        RSS.replace("g:", "google:").replace(":g=", ":google="),
        RSS.encode("utf-16"),
        RSS.replace("?>", ' encoding="ISO-8859-1"?>').encode("latin-1"),
        gzip.compress(TEXT.encode()),
        bz2.compress(ATOM.encode()),
        zipped(RSS),
    ],
    ids=["text", "parts", "rss", "atom", "blank start", "prefix", "utf-16", "latin-1", "gz", "bz2", "zip"],
)
def test_every_form_of_a_google_feed_gives_the_same_product(content):
    fields = {"sku": "1", "title": "Tee & Café", "link": "https://s.example/1?a=1&b=2", "price": "9.90"}
    fields |= {"currency": "EUR", "shipping": ["DE:4.00 EUR", "AT:6.00 EUR"]}
    shown, problems = read(content)
    assert (list(shown), shown["a.jpg"], problems) == (["a.jpg", "b.jpg", "c.jpg"], [("1", "1", fields)], [])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (RSS[:-16], "malformed or cut off"),
        (gzip.compress(TEXT.encode())[:-4], "cut off or damaged"),
        (bz2.compress(TEXT.encode())[:-9], "cut off or damaged"),
        (zipped(RSS)[:-30], "cut off or damaged"),
        (gzip.compress(bytes(2 * 10**6)), "larger than 1 MB"),
        ("<html><body>Back soon</body></html>", "has no items"),
        ('<!DOCTYPE rss [<!ENTITY a "b">]><rss>&a;</rss>', "defines entities"),
        ("id,price,price,image_link\n1,2,3,a.jpg\n", "`price` is there twice"),
    ],
    ids=["xml", "gz", "bz2", "zip", "large", "page", "entity", "twice"],
)
def test_a_feed_that_is_not_whole_is_refused(content, words):
    with pytest.raises((InvalidRequest, TooLarge), match=words):
        read(content)


def test_a_shopify_variant_takes_the_products_values_and_never_another_variants():
    shown, _ = read(
        "Title,URL handle,Vendor,SKU,Variant Barcodes,Price,Inventory quantity,Weight value (grams),Product image URL\n"
        "Mug,mug,Acme,S,4001,5,7,200,a.jpg\n,mug,,M,,6,,,\n"
    )
    small, medium = (variant.metadata for variant in shown["a.jpg"])
    assert (small["barcode"], small["inventory_qty"], small["inventory_quantity"]) == ("4001", "7", "7")
    assert medium == {"title": "Mug", "vendor": "Acme", "sku": "M", "price": "6", "link": "/products/mug"}


def test_a_woocommerce_sku_may_read_like_another_rows_id():
    shown, problems = read(
        f"{WOO}7,simple,12,Mug,1,,,a.jpg\n12,variable,,Cup,1,,,b.jpg\n13,variation,14,Cup,1,,id:12,\n14,simple,,Jug,1,,,c.jpg\n15,simple,,Pot,1,,,d.jpg\n"
    )
    found = [(one.group, one.metadata["title"], one.metadata["link"]) for [one] in shown.values()]
    assert problems == []
    assert found == [
        ("12", "Mug", "/?p=7"),
        ("id:12", "Cup", "/?p=12"),
        ("id:14", "Jug", "/?p=14"),
        ("15", "Pot", "/?p=15"),
    ]


def test_a_woocommerce_variation_links_to_its_choices_and_has_its_own_sale():
    shown, _ = read(
        "ID,Type,Name,Parent,Images,Regular price,Sale price,Attribute 1 name,Attribute 1 value(s),Attribute 1 global\n"
        "7,variable,Mug,,a.jpg,9,5,,,\n8,variation,,id:7,,20,,Colour,Sky Blue,1\n9,variation,,id:7,,,,Size,X L,0\n"
    )
    assert [(one.metadata["link"], one.metadata["price"]) for one in shown["a.jpg"]] == [
        ("/?p=7&attribute_pa_colour=sky-blue", "20"),
        ("/?p=7&attribute_size=X+L", "5"),
    ]


@pytest.mark.parametrize(
    ("pictures", "is_list"),
    [
        (["https://c.example/a.jpg,q_80/a.jpg", "https://c.example/b.jpg;w=1"], True),
        (["https://c.example/a.jpg?crop=1,2,3", "https://c.example/b.png,c.png"], True),
        (["/up/a.jpg,q_80/a.jpg", "/up/b.jpg"], True),
        (["a.jpg", "up/b.jpg"], True),
        (["up/a.jpg,q_80/a.jpg"], False),
        (["https://c.example/fetch/w_3,https://o.example/a.jpg"], False),
    ],
)
def test_a_comma_inside_an_address_separates_nothing(pictures, is_list):
    assert pictures_in(",".join(pictures), is_list=is_list) == pictures
    assert pictures_in(", ".join(one.replace(",", "\\,") for one in pictures)) == pictures
