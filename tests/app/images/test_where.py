"""`where` at its edges. `test_where_at_random.py` holds its meaning."""

import json

import pytest
import sqlalchemy as sa

from likewise.app.common import limits
from likewise.app.images.filters import read_where
from likewise.storage.db.tables import images
from likewise.storage.records.listing import ImageFilter
from tests.pictures import picture, pictures


def listed(api, where, **others):
    return sorted(image["id"] for image in api.get("/images", where=json.dumps(where), **others)["items"])


def nested(depth, leaf):
    """The shape that takes the most of a parser's stack: each level is the last operand of both operators."""
    for _ in range(depth):
        leaf = {"width": {"$gt": 0}, "$or": [{"id": 0}, leaf]}
    return leaf


def test_prices_from_a_table_compare_as_numbers_on_every_route_and_after_the_trash(api, library):
    api.upload(pictures(4))
    table = b"file,price\n0.png,9.90\n1.png,100\n2.png,20\n3.png,on request\n"
    api.call("POST", "/catalogue", files={"file": ("prices.csv", table)})
    api.post("/images/tag", ids=[2, 3], add=["sale"])
    api.post("/trash", ids=[1])
    api.post("/trash/restore", ids=[1])
    library.jobs.finish()
    cheap = {"metadata.price": {"$lte": 50}}
    assert listed(api, cheap) == [1, 3]
    assert listed(api, cheap, tag="sale") == [3]
    assert listed(api, {"metadata.price": 9.9}) == [1]
    assert listed(api, {"metadata.price": "9.9"}) == []
    for where in (cheap, json.dumps(cheap)):
        assert sorted(api.search(image_id=2, filter={"where": where})) == [1, 3]
    assert [hit["id"] for hit in api.search_by(picture(0), where=json.dumps(cheap))["items"]] == [1, 3]
    assert len(api.search_by(picture(0), where="")["items"]) == 4
    assert "use `where`" in api.refusal("GET", "/images", params={"metadata": "price<=50"})[1]


@pytest.mark.on_both_stores
@pytest.mark.slow
def test_the_largest_filters_are_answered(api, library):
    ids = api.upload({f"a/{n}.png": picture(n) for n in range(3)})
    library.jobs.finish()
    everywhere = {"$near": {"latitude": 0, "longitude": 0, "km": 1e300}}
    leaves = [{"folder": {"$nin": ["b", "c"]}}, {"metadata.a": {"$nin": [1, "b", "c"]}}]
    for where in (
        *(nested(limits.WHERE_DEPTH, leaf) for leaf in leaves),
        nested(limits.WHERE_DEPTH - 1, {"place": {"$not": everywhere}}),
        {"$and": [{"folder": "a"}] * limits.WHERE_COMPARISONS},
        {"folder": {"$in": ["a", *map(str, range(limits.WHERE_COMPARISONS - 1))]}},
        {"id": {"$in": list(range(limits.WHERE_VALUES))}},
        {"name": {"$not": {"$contains": "é" * limits.WHERE_CHARACTERS}}},
        {"width": {"$gt": -1e300, "$lt": 2**63 - 1}, "rating": {"$nin": [2**62, 0.5, 10**30]}},
        {"date": {"$gte": "0001", "$lte": "9999"}, "metadata.\0": {"$ne": "\0"}},
    ):
        assert listed(api, where) == ids
        assert sorted(api.search(image_id=1, filter={"where": where})) == ids[1:]


REFUSALS = [
    ("price<=50", "`where` is not valid JSON"),
    ("[1]", "`where` must be a JSON object."),
    ("[" * 5000, "nested too deep"),
    ('{"tag": "a", "tag": "b"}', "has a name twice"),
    ('{"width": {"$lt": NaN}}', "`where.width.$lt` must be a finite number."),
    ('{"width": 1%s}' % ("0" * 400), "must be a finite number."),
    (
        {"price": 5},
        "has no field or operator `price`. It takes `$and`, `$or`, `$not` and the fields metadata.",
    ),
    ({"$nor": []}, "has no field or operator `$nor`"),
    ({"$or": []}, "`where.$or` must be a list of at least one filter."),
    ({"$not": [{}]}, "`where.$not` must be a JSON object."),
    ({"$and": [{}, {"tag": {"$gt": "a"}}]}, "`where.$and.1.tag` has no operator `$gt`"),
    ({"tag": {}}, "needs a value or an operator"),
    ({"tag": ["a"]}, 'write {"$in"'),
    ({"tag": {"$in": "a"}}, "`where.tag.$in` must be a list."),
    ({"tag": {"$in": [1]}}, "`where.tag.$in.0` must be text."),
    ({"tag": {"$exists": 0}}, "must be true or false"),
    ({"metadata.price": {"$lte": "50"}}, "must be a number, without quotes"),
    ({"metadata.price": None}, "`$exists` tests for no value"),
    ({"metadata.a": "\ud800"}, "valid Unicode"),
    ({"metadata.\ud800": 1}, "valid Unicode"),
    ({"rating": True}, "must be a number"),
    ({"collection": 1.5}, "must be an id"),
    ({"date": "2023-02-29"}, "must be a date that exists"),
    ({"date": 2024}, "must be a date that exists"),
    ({"date": {"$lt": "2024-01-01T00:00Z"}}, "takes no zone"),
    ({"added_at": {"$lt": "0001-01-01T00:00+02:00"}}, "must be a date that exists"),
    ({"place": "Paris"}, "has no operator `$eq`. It takes $near"),
    ({"place": {"$near": {"latitude": 1, "longitude": 1}}}, "`latitude`, `longitude` and `km`"),
    ({"place": {"$near": {"latitude": 91, "longitude": 1, "km": 1}}}, "a latitude from -90 to 90"),
    (nested(limits.WHERE_DEPTH + 1, {}), "at most 6 deep"),
    ({"$or": [{}] * 51}, "at most 50 comparisons"),
    ({"folder": {"$in": ["a"] * 51}}, "at most 50 comparisons"),
    ({"id": {"$in": [1] * 500, "$nin": [2] * 501}}, "at most 1,000 values"),
    ({"name": "a" * 1001}, "at most 1,000 characters"),
]


def test_a_bad_filter_is_refused_with_its_cause(api):
    faults = []
    for where, words in REFUSALS:
        text = where if isinstance(where, str) else json.dumps(where)
        status, detail = api.refusal("GET", "/images", params={"where": text})
        if status != 422 or words not in detail:
            faults.append((text[:100], status, detail))
    assert faults == []


def test_sqlite_lists_a_range_by_its_index_but_never_walks_that_for_one_image(library):
    wanted = ImageFilter(where=read_where({"metadata.price": {"$gte": 5, "$lte": 50}}))

    def plan(row_by_row):
        select = sa.select(images.c.id).where(*wanted.conditions(row_by_row=row_by_row))
        with library.stores.database.reading() as tx:
            sql = select.compile(tx, compile_kwargs={"literal_binds": True})
            return str(tx.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}").all())

    assert "ix_attributes_key_number_image_id (key=? AND number>? AND number<?)" in plan(False)
    assert "(image_id=?)" in plan(True)
