"""What the public key sees of a library with a feed: products alone, and one variant in each hit."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st

from likewise.app.shop.schemas import SyncOptions
from tests.pictures import picture

HEADINGS = "id,item_group_id,title,link,price,size,image_link,additional_image_link"
ROWS = [
    "D-L,dress,Dress L,/dress?l,90 USD,L,red.png,chart.png",
    "D-S,dress,Dress S,/dress?s,10 USD,S,red.png,chart.png",
    "D-B,dress,Dress blue,/dress?b,40 USD,S,blue.png,",
    "C-1,coat,Coat,/coat,200 USD,L,coat.png,chart.png",
    "H-1,hat,Hat,/hat,30 USD,S,hat.png,chart.png",
    "M-1,mug,Mug,/mug,5 USD,,plain.png,",
    "U-1,cup,Cup,/cup,7 USD,,plain.png,",
]
FIELDS = ("title", "link", "price", "size")
PICTURES = {name: picture(n) for n, name in enumerate(["red", "chart", "blue", "coat", "hat", "plain"])}
VARIANTS = {
    sku: (group, title, link, price.split()[0])
    for sku, group, title, link, price, *_ in (row.split(",") for row in ROWS)
}


def sync(library, rows=ROWS):
    with TemporaryDirectory() as folder:
        for name, content in PICTURES.items():
            Path(folder, f"{name}.png").write_bytes(content)
        (feed := Path(folder, "feed.csv")).write_text("\n".join([HEADINGS, *rows, ""]))
        return library.feed_sync.run(str(feed), SyncOptions(allow_drop=True), lambda *_: None)


def synced(_, library):
    sync(library)


@pytest.fixture
def fill():
    return synced


def skus(found):
    """Lists the hits' SKUs, once each hit is seen to be that row of the feed and nothing else."""
    named = []
    for hit in found["items"]:
        shown = (hit["group"], *(hit["metadata"][key] for key in FIELDS[:3]))
        [sku] = [sku for sku, variant in VARIANTS.items() if variant == shown]
        assert hit["external_id"] == sku
        named.append(sku)
    return named


@pytest.mark.on_both_stores
def test_a_tile_is_the_variant_that_passed_the_filter(visitor):

    def first(**form):
        return skus(visitor.search_by(PICTURES["red"], k=1, one_per_group=True, **form))

    assert first() == first(where='{"metadata.price": {"$gte": 50}}') == ["D-L"]
    assert first(where='{"metadata.price": {"$lte": 20}}') == first(metadata="size=S") == ["D-S"]
    assert first(where='{"metadata.size": {"$ne": "L"}}') == first(external_id="D-S") == ["D-S"]
    assert first(where='{"metadata.size": "S", "metadata.price": {"$gt": 35}}') == ["D-B"]


@pytest.mark.on_both_stores
def test_products_that_share_a_picture_each_have_their_own_tile(visitor):
    assert skus(visitor.search_by(PICTURES["plain"], k=2, one_per_group=True)) == ["M-1", "U-1"]
    for form in ({"group": "cup"}, {"where": '{"group": {"$ne": "mug"}}'}, {"metadata": "title=Cup"}):
        assert skus(visitor.search_by(PICTURES["plain"], k=1, **form)) == ["U-1"]

    by_chart = visitor.search_by(PICTURES["chart"], one_per_group=True)
    chart = by_chart["items"][0]["id"]
    assert sorted(VARIANTS[sku][0] for sku in skus(by_chart)) == ["coat", "cup", "dress", "hat", "mug"]
    assert [hit["id"] for hit in by_chart["items"]].count(chart) == 1
    dear = {"id": [chart], "where": {"metadata.price": {"$gt": 100}}}
    assert skus(visitor.post("/search", external_id="hat", filter=dear)) == ["C-1"]

    for name, (group, *_) in [*VARIANTS.items(), ("hat", ["hat"])]:
        others = {"dress", "coat", "hat"} - {group} | (set() if group in ("mug", "cup") else {"mug", "cup"})
        found = skus(visitor.post("/search", external_id=name, one_per_group=True))
        assert sorted(VARIANTS[sku][0] for sku in found) == sorted(others)


@pytest.mark.parametrize("fill", [None], ids=["empty"])
@pytest.mark.slow
def test_a_picture_of_more_variants_than_its_metadata_can_list(library, visitor):
    def rows(count, pictures):
        return [f"S{n},g{n},Shirt {n},/{'long' * 50}/{n},{n} USD,S,{pictures}" for n in range(1, count + 1)]

    assert sync(library, rows(100, "red.png,chart.png")).is_complete
    for name in ("red", "chart"):
        [hit] = visitor.search_by(PICTURES[name], k=1, where='{"metadata.price": 77}')["items"]
        assert hit["metadata"] == {
            "title": "Shirt 77",
            "link": f"/{'long' * 50}/77",
            "price": "77",
            "size": "S",
        }
        assert (hit["skus"], hit["closeness"]) == (["S77"], 1)
    sync(library, rows(251, "red.png,chart.png"))
    [hit] = visitor.search_by(PICTURES["chart"], k=1, metadata="price=251")["items"]
    assert hit["metadata"]["title"] == "Shirt 251" and hit["closeness"] < 1
    assert visitor.search(image_id=hit["id"]) == []


def test_an_experiment_keeps_the_tiles_of_a_shared_picture(api, adapt, visitor):
    api.put_lens("default", learner="rca", adapt_after=None)
    api.post("/pairs", pairs=[{"a": n, "b": n + 3, "similarity": 1.0} for n in (1, 2, 3)])
    adapt()
    api.call("PUT", "/lenses/default/experiment", json={"baseline": 0})
    for one_per_group in (True, False):
        found = visitor.search_by(PICTURES["plain"], k=2, one_per_group=one_per_group)
        assert skus(found) == ["M-1", "U-1"]
    visitor.post("/events", search_id=found["search_id"], clicked=["U-1"])
    [record] = api.get("/feedback", kind="clicks")["items"]
    assert record["shown"] == record["clicked"] == [found["items"][0]["id"]]


@pytest.mark.slow
def test_any_filter_shows_a_product_exactly_if_one_of_its_variants_passes(api, visitor):
    """The reference is the owner's filter, over an image for each variant."""
    twins = dict(zip(api.upload([picture(50 + n) for n in range(len(ROWS))]), ROWS, strict=True))
    for image_id, row in twins.items():
        _, _, title, _, price, size, *_ = row.split(",")
        metadata = {"title": title, "price": price.split()[0]} | ({"size": size} if size else {})
        api.call("PATCH", f"/images/{image_id}", json={"metadata": metadata})
    prices, sizes = st.sampled_from([5, 10, 40.0, 90]), st.sampled_from(["S", "L", "M"])
    on_price = st.dictionaries(
        st.sampled_from(["$gt", "$gte", "$lt", "$lte", "$eq", "$ne"]), prices, min_size=1
    )
    on_size = sizes | st.fixed_dictionaries({"$nin": st.lists(sizes)}) | st.just({"$exists": False})
    plain = st.fixed_dictionaries({"metadata.price": on_price}) | st.fixed_dictionaries(
        {"metadata.size": on_size}
    )
    filters = st.recursive(
        plain,
        lambda inner: (
            st.fixed_dictionaries({"$not": inner})
            | st.dictionaries(st.sampled_from(["$and", "$or"]), st.lists(inner, min_size=1), min_size=1)
        ),
        max_leaves=4,
    )
    query_id = visitor.search_by(picture(99))["query_id"]

    @given(filters)
    def check(where):
        listed = api.search(query_id=query_id, filter={"id": list(twins), "where": where})
        passing = {twins[image_id].split(",")[0] for image_id in listed}
        found = skus(visitor.post("/search", query_id=query_id, one_per_group=True, filter={"where": where}))
        assert set(found) <= passing
        assert sorted(VARIANTS[sku][0] for sku in found) == sorted({VARIANTS[sku][0] for sku in passing})

    check()


@pytest.mark.on_both_stores
def test_any_sku_of_a_product_names_its_tile_in_an_event(api, visitor):
    found = visitor.search_by(PICTURES["red"], k=1)
    assert found["items"][0]["skus"] == ["D-B", "D-L", "D-S"]
    event = {"search_id": found["search_id"]}
    assert visitor.refusal("POST", "/events", json=event | {"chosen": ["H-1"]})[0] == 422
    visitor.post("/events", **event, chosen=["D-B"])
    assert api.get("/feedback", kind="clicks")["items"][0]["chosen"] == [found["items"][0]["id"]]


@pytest.mark.on_both_stores
@pytest.mark.parametrize("fill", [None], ids=["empty"])
def test_with_a_feed_no_other_image_exists_for_the_key(api, library, visitor):
    private, *_ = uploads = api.upload([picture(50 + n) for n in range(5)])
    api.call("PATCH", f"/images/{private}", json={"external_id": "invoice", "group": "dress"})
    before = visitor.search_by(picture(50), k=1)
    [hit] = before["items"]
    assert hit["id"] == private and visitor.http.get(hit["thumbnail"]).is_success
    sync(library)

    for k in (1, 3, 100):
        assert len(skus(visitor.search_by(picture(50), k=k, one_per_group=True))) == min(k, 5)
    assert "invoice" not in str(visitor.post("/search", external_id="hat"))
    for wanted in ({"id": uploads}, {"external_id": ["invoice"]}, {"where": {"group": {"$exists": False}}}):
        assert visitor.search(external_id="hat", filter=wanted) == []
    assert visitor.http.get(hit["thumbnail"]).status_code == 404

    def told_apart(path, body, hidden, unknown):
        answers = [visitor.refusal("POST", path, json=body(name)) for name in (hidden, unknown)]
        return answers[0] != (answers[1][0], answers[1][1].replace(str(unknown), str(hidden)))

    for key, names in {"image_id": (private, 999), "external_id": ("invoice", "nothing")}.items():
        assert visitor.refusal("POST", "/search", json={key: names[0]})[0] == 404
        assert not told_apart("/search", lambda name, key=key: {key: name}, *names)
        assert not told_apart("/search", lambda name, key=key: {"examples": [{key: name}]}, *names)
        assert not told_apart("/events", lambda n: {"search_id": before["search_id"], "clicked": [n]}, *names)
    owners = api.post("/search", examples=[{"image_id": private}, {"external_id": "hat"}])["query_id"]
    assert visitor.refusal("POST", "/search", json={"query_id": owners})[0] == 404
    assert api.get("/feedback", kind="clicks")["items"] == []
    assert api.search_by(picture(50), k=1)["items"][0]["id"] == private


def test_a_dropped_product_is_a_query_and_has_no_thumbnail(library, visitor):
    [hit] = visitor.search_by(PICTURES["hat"], k=1)["items"]
    sync(library, [row for row in ROWS if "hat" not in row])
    assert visitor.http.get(hit["thumbnail"]).status_code == 404
    assert len(skus(visitor.post("/search", external_id="hat", one_per_group=True))) == 4


def test_only_a_picture_that_cannot_be_read_is_named_as_the_cause(visitor):
    def cause(content, **form):
        reply = visitor.request("POST", "/search/upload", files={"file": ("a.png", content)}, data=form)
        return reply.status_code, reply.json().get("cause")

    assert {cause(content) for content in (b"", b"<html>", picture(1)[:60])} == {(422, "picture")}
    assert cause(picture(1), where='{"price": 1}') == cause(picture(1), k="eight") == (422, None)
