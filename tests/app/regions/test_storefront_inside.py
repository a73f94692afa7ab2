"""A shopper's photo finds its thing inside the products, leaves no pixels, and teaches nothing."""

import pytest
import sqlalchemy as sa

from likewise.storage.db import tables
from likewise.storage.records.queries import NO_PICTURE
from tests.scenes import CATS, box, is_at, place, scene_with
from tests.visitors import serving_a_shop

pytestmark = pytest.mark.slow


@pytest.fixture
def visitor(scenes, library):
    with serving_a_shop() as visit:
        yield visit(library)


def test_a_photo_finds_its_thing_page_by_page(visitor, api, library):
    first = visitor.search_by(scene_with("cat", 13), inside=True, crop=",".join(map(str, place(13))), k=3)
    seen = [tile["id"] for tile in first["items"]]
    tiles = first["items"] + visitor.post("/search", query_id=first["query_id"], exclude=seen, k=2)["items"]
    assert sorted(tile["id"] for tile in tiles) == CATS
    assert all(is_at(tile["box"], place(tile["id"])) and not tile["name"] for tile in tiles)
    with library.stores.database.reading() as tx:
        assert [one[: len(NO_PICTURE)] for one in tx.scalars(sa.select(tables.examples.c.picture))] == [
            NO_PICTURE
        ]
    assert api.refusal("GET", f"/queries/{first['query_id']}/regions")[0] == 422
    visitor.post("/events", search_id=first["search_id"], clicked=seen[:1], chosen=seen[1:2])
    lens = api.get("/lenses/default")
    assert (lens["clicks"], lens["stale"]) == (0, False)


def test_the_public_key_reaches_nothing_else(visitor):
    thing = visitor.search_by(scene_with("cat", 13), inside=True)["query_id"]
    for method, path, body in [
        ("GET", "/regions", None),
        ("PUT", "/regions", {"enabled": False}),
        ("GET", "/images/1/regions", None),
        ("GET", f"/queries/{thing}/regions", None),
        ("GET", "/collections/1/boxes?id=1", None),
        ("POST", "/search", {"image_id": 1, "inside": True}),
        ("POST", "/search", {"query_id": thing, "inside": True, "crop": box(place(1))}),
        ("POST", "/search", {"query_id": thing, "relevant": [2], "boxes": {2: box(place(2))}}),
        ("POST", "/search", {"examples": [{"image_id": 1}, {"image_id": 2}], "inside": True}),
    ]:
        assert visitor.refusal(method, path, json=body)[0] == 403, (path, body)
