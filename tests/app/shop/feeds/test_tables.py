"""Shops' exports describe images that the library has."""

# ruff: noqa: E501

import json

import pytest

from likewise.app.shop.feeds.addresses import pictures_in
from likewise.storage.records import variants
from tests.pictures import picture

SHOPIFY = """Handle,Title,Body (HTML),Tags,Option1 Name,Option1 Value,Variant SKU,Variant Price,Image Src,Variant Image
mug,Mug,<p>Long</p>,"Blue, Tea",Size,S,'00123,9.90,https://cdn.example/s/a.jpg?v=17,
mug,,,,,M,'00124,30.00,https://cdn.example/s/b.jpg?v=17,
mug,,,,,L,'00125,12.00,,https://cdn.example/s/c.jpg?v=17
"""
WOOCOMMERCE = """ID,Type,SKU,Name,Published,Sale price,Regular price,Tags,Images,Parent,Attribute 1 name,Attribute 1 value(s)
8,variation,00123,Mug - S,1,"9,90",20,,,id:7,Size,S
7,variable,mug,Mug,1,,,"Blue, Tea","https://shop.example/a.jpg, https://shop.example/b.jpg",,Size,"S, M, L"
9,variation,00124,Mug - M,1,,"30,00",,,mug,Size,M
10,variation,00125,Mug - L,1,,"12,00",,https://shop.example/c.jpg,id:7,Size,L
11,variation,00126,Mug - XL,0,,1,,,id:7,Size,XL
"""
GOOGLE = """id\titem_group_id\ttitle\tsize\tprice\tsale_price\timage link\tadditional_image_link
00123\tmug\tMug\tS\t20.00 EUR\t9.90 EUR\thttps://shop.example/a.jpg\thttps://shop.example/b.jpg
00124\tmug\tMug\tM\t30.00 EUR\t\thttps://shop.example/a.jpg\t
00125\tmug\tMug\tL\t12.00 EUR\t\thttps://shop.example/c.jpg\t
"""
OTHER = """Artikel;Modell;Title;Size;Preis;Foto
00123;mug;Mug;S;9,90 €;"a.jpg, b.jpg"
00124;mug;;M;30,00 €;
00125;mug;;L;12,00 €;c.jpg
"""
COLUMNS = ["external_id=Artikel", "group=Modell", "price=Preis", "file=Foto"]


def four_pictures(api, _):
    api.upload({f"{name}.jpg": picture(n) for n, name in enumerate("abcd")})


@pytest.fixture
def fill():
    return four_pictures


@pytest.fixture
def table(api):
    return lambda text, **form: api.request(
        "POST", "/catalogue", files={"file": text.encode()}, data=form
    ).json()


def passing(api, where, **plain):
    return sorted(image["id"] for image in api.get("/images", where=json.dumps(where), **plain)["items"])


@pytest.mark.parametrize(
    ("text", "columns"),
    [(SHOPIFY, []), (WOOCOMMERCE, []), (GOOGLE, []), (OTHER, COLUMNS)],
    ids=["shopify", "woocommerce", "google", "other"],
)
def test_every_layout_gives_the_same_product(api, table, text, columns):
    assert table(text, column=columns) == {"updated": 3, "skipped": 0, "problems": []}
    first, third = api.get("/images/1"), api.get("/images/3")
    assert (first["external_id"], first["group"], third["external_id"]) == ("00123", "mug", "00125")
    assert {"title": "Mug", "size": ["S", "M"], "price": ["9.90", "30.00"]}.items() <= first[
        "metadata"
    ].items()
    assert {"title": "Mug", "size": "L", "price": "12.00"}.items() <= third["metadata"].items()
    assert [(v["size"], v["price"]) for v in first["variants"]] == [("S", "9.90"), ("M", "30.00")]
    for name, image_id in (("00123", 1), ("00124", 1), ("mug", 1), ("00125", 3)):
        assert [image["id"] for image in api.get("/images", external_id=name)["items"]] == [image_id]
        assert api.search(external_id=name) == api.search(image_id=image_id)


@pytest.mark.on_both_stores
def test_one_variant_must_meet_all_conditions(api, table):
    table(SHOPIFY)
    api.call("PATCH", "/images/4", json={"metadata": {"size": ["S", "M"], "price": 5}})
    api.post("/images/tag", ids=[1], add=["new"])
    api.post("/trash", ids=[1])
    api.post("/trash/restore", ids=[1])
    cheap = {"metadata.price": {"$lte": 10}}
    assert passing(api, cheap | {"metadata.size": "S", "metadata.tags": "Tea"}) == [1, 2]
    assert passing(api, cheap | {"metadata.size": "M"}) == passing(api, cheap, metadata="size=M") == [4]
    assert passing(api, {"metadata.size": {"$ne": "S"}}) == [1, 2, 3]
    assert passing(api, cheap | {"metadata.size": {"$ne": "S"}}) == []
    assert passing(api, cheap | {"$or": [{"metadata.size": "M"}, {"tag": "new"}]}) == [1, 4]
    assert api.search(image_id=3, filter={"where": cheap, "metadata": ["size=M"]}) == [4]
    api.call("PATCH", "/images/1", json={"metadata_changes": {"price": 1}})
    assert passing(api, cheap | {"metadata.size": "M"}) == [1, 4]


@pytest.mark.parametrize(
    "text",
    [
        "group,size,file\nmug,S,a.jpg\nmug,M,\nmug,L,b.jpg\n",
        'group,file\nmug,"a.jpg, b.jpg"\n',
        "file,group,size\na.jpg,mug,S\na.jpg,mug,M\nb.jpg,mug,S\n",
        "group,file\nmug,https://shop.example/up/a.jpg?v=1\nmug,https://shop.example/up/%62.jpg\n",
    ],
)
def test_a_plain_table_may_have_variants_lists_and_addresses(api, table, text):
    assert table(text)["updated"] == 2
    assert passing(api, {"group": "mug"}) == [1, 2]


def test_a_plain_table_keeps_a_price_as_written_and_filters_read_it(api, table):
    table('file,price\na.jpg,"9,90 €"\nb.jpg,$20\n')
    assert api.get("/images/1")["metadata"] == {"price": "9,90 €"}
    assert passing(api, {"metadata.price": {"$lt": 10}}) == [1]


def test_a_price_that_cannot_be_read_is_reported_and_left_out(api, table):
    text = "Foto;price\na.jpg;1.234\nb.jpg;ask us\nx.jpg;1\n"
    problems = table(text, column="file=Foto")["problems"]
    assert [problem[:6] for problem in problems] == [
        "Line 2",
        "Line 3",
        "Line 4",
    ] and "`decimal`" in problems[0]
    assert api.get("/images/1")["metadata"] == {}
    table(text, column="file=Foto", decimal=",")
    assert api.get("/images/1")["metadata"] == {"price": "1234"}


def test_a_table_that_cannot_be_read_names_the_cause(api, table):
    assert "Name its columns" in table(OTHER)["detail"]
    assert "as in `file=Photo URL`" in table(OTHER, column="Foto")["detail"]
    assert "no column `preis`" in table(SHOPIFY, column="price=Preis")["detail"]
    assert "ends in the middle" in table(SHOPIFY[:-50])["detail"]
    assert passing(api, {"group": {"$exists": True}}) == []


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("Smith, John.jpg; b.PNG|c.gif", ["Smith, John.jpg", "b.PNG", "c.gif"]),
        (
            "https://c.example/w_3,h_2/a,https://c.example/b?x=1,2",
            ["https://c.example/w_3,h_2/a", "https://c.example/b?x=1,2"],
        ),
        (
            "http://c.example/a.jpg?v=1 http://c.example/b.jpg,",
            ["http://c.example/a.jpg?v=1", "http://c.example/b.jpg"],
        ),
        ("//c.example/a.jpg", ["https://c.example/a.jpg"]),
    ],
)
def test_a_cell_is_split_only_between_pictures(cell, expected):
    assert pictures_in(cell) == expected


def whole_variants(api, image_id):
    image = api.get(f"/images/{image_id}")
    return variants.whole(image["group"], image["external_id"], image["metadata"], image["variants"])


def test_products_that_share_a_picture_each_keep_their_own_fields(api, table):
    rows = "mug,Mug,M1,10,12,a.jpg\nmug,,,,,c.jpg\ncup,Cup,C1,90,,b.jpg\ncup,,,,,c.jpg\n"
    table(f"Handle,Title,Variant SKU,Variant Price,Variant Compare At Price,Image Src\n{rows}")
    mug = {"title": "Mug", "sku": "M1", "price": "10", "compare_at_price": "12", "link": "/products/mug"}
    cup = {"title": "Cup", "sku": "C1", "price": "90", "link": "/products/cup"}
    assert whole_variants(api, 3) == [("mug", "M1", mug), ("cup", "C1", cup)]
    assert whole_variants(api, 2) == [("cup", "C1", cup)]
    api.call("PATCH", "/images/3", json={"metadata_changes": {"price": 1, "title": None}})
    assert whole_variants(api, 3)[1].metadata == {"sku": "C1", "price": 1, "link": "/products/cup"}
