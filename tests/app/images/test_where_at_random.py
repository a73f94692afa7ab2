"""Random filters give what a plain reading in Python does, by every way in which a filter is run."""

import json
import math
import operator
import random
from datetime import datetime

import numpy as np
import pytest

from likewise.app.images.filters import parse_filter
from likewise.app.images.schemas import Filter
from likewise.app.search import search
from likewise.storage.db import tables
from likewise.storage.db.base import now
from likewise.storage.records import catalogue, images, listing, tags
from tests.pictures import pictures

TEXTS = ["Été 1.jpg", "été_10%.JPG", "ΟΔΟΣ.png", "οδος [2]*.png", "it's \\ a?.png", "Straße ^b-c.png"]
PARTS = ["ÉTÉ", "1", "_", "%", "οσ", "[", "]*", "?", "\\", "'", ".jpg", "ẞ", "^b-", "e.", ""]  # noqa: RUF001
FOLDERS = ["", "a", "a/b", "a/b/c", "a b", "a0", "%"]
MOMENTS = ["2023-12-31T23:59:59", "2024-01-01T00:00:00", "2024-02-29T23:59:59", "2024-03-01T12:00:00"]
PERIODS = [*MOMENTS, "2023", "2024", "2024-02", "2024-01-01", "2024-02-29"]
SIZES = [1, 50, 600, 60_000]
PLACES = [(48.86, 2.35), (51.51, -0.13), (-17.0, 179.9), (-17.0, -179.9), (89.9, 0.0), (89.9, 180.0)]
PLAIN = ["9.90", 9.9, "100", 100, "-3", " 1e2", "9,90", "nan", "1_00", "M", True, "true", "", "x" * 600]
METADATA = [*PLAIN, None, [], ["M", 5, "100"], [5, 9.9], {"a": 1}]
BOUNDS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}

# By field: the values to compare with, and whether they have an order.
FIELDS = {
    **dict.fromkeys(["name", "tag", "camera", "lens", "caption", "group", "external_id"], (TEXTS, False)),
    **dict.fromkeys(["date", "taken_at", "added_at"], (PERIODS, True)),
    **dict.fromkeys(["width", "height", "byte_size", "pixels"], ([*SIZES, 50.5, 3_600_000_000], True)),
    **dict.fromkeys(["latitude", "longitude"], ([-17, 0, 2.35, 51.51, 180], True)),
    **dict.fromkeys(["metadata.price", "metadata.it's.so"], (PLAIN, True)),
    "format": (["PNG", "JPEG"], False),
    "folder": ([*FOLDERS, "/a/"], False),
    "collection": ([1, 2, 3], False),
    "rating": ([-1, 1, 3, 3.5, 5], True),
    "id": ([1, 7, 20, 99], True),
    "missing": ([True, False], False),
    "place": ([], False),
}


def stocked(api, library, chance):
    """Gives images random values, and returns them: for each image and field, a list."""

    def some(values, most):
        return chance.sample(values, chance.randint(0, most))

    facts = {}
    ids = api.upload(pictures(30))
    with library.stores.database.writing() as tx:
        for name in ("one", "two"):
            counters = dict.fromkeys(["seen_image_id", "revision", "sorted_revision"], 0)
            rest = {"sorted_library_revision": 0, "sorted_model_id": "", "threshold": 0.5, "lens_id": 1}
            tx.execute(tables.collections.insert(), {"name": name, "created_at": now(), **counters, **rest})
        tx.execute(tables.photo_facts.delete())
        for image_id in ids:
            own = {name: chance.choice(SIZES) for name in ("width", "height", "byte_size")}
            own |= {"name": chance.choice(TEXTS), "format": chance.choice(["PNG", "JPEG"])}
            own |= {"folder": chance.choice(FOLDERS), "missing": chance.random() < 0.3}
            own |= {"group": chance.choice([None, *TEXTS[:2]])}
            own |= {"external_id": TEXTS[image_id] if image_id < len(TEXTS) else None}
            times = {name: chance.choice(MOMENTS) for name in ("dated_at", "added_at")}
            times |= {"taken_at": chance.choice([None, *MOMENTS])}
            images.update(
                tx, image_id, **own, **{n: t and datetime.fromisoformat(t) for n, t in times.items()}
            )
            photo = {name: chance.choice([None, *TEXTS]) for name in ("camera", "lens", "caption")}
            photo |= {"rating": chance.choice([None, -1, 1, 3, 4, 5])}
            place = chance.choice([None, *PLACES])
            photo |= dict(zip(["latitude", "longitude"], place or (None, None), strict=True))
            if chance.random() < 0.2:
                photo, place = dict.fromkeys(photo), None
            else:
                tx.execute(tables.photo_facts.insert(), {"image_id": image_id, **photo})
            single = own | times | photo | {"id": image_id, "date": times["dated_at"], "place": place}
            single["pixels"] = own["width"] * own["height"]
            its = facts[image_id] = {name: [] if v is None else [v] for name, v in single.items()}
            its["tag"], its["collection"] = some(TEXTS, 2), some([1, 2], 2)
            tags.change(tx, [image_id], its["tag"], [])
            for number in its["collection"]:
                tx.execute(
                    tables.collection_members.insert(), {"image_id": image_id, "collection_id": number}
                )
            for folder in set(some(FOLDERS[1:], 1)) - {own["folder"]}:
                tx.execute(tables.copy_folders.insert(), {"image_id": image_id, "folder": folder})
                its["folder"].append(folder)
            metadata = {key: chance.choice(METADATA) for key in ("price", "it's.so") if chance.random() < 0.8}
            catalogue.put(tx, image_id, {"metadata": metadata})
            for key in ("price", "it's.so"):
                value = metadata.get(key, [])
                its[f"metadata.{key}"] = value if isinstance(value, list) else [value] * (value != {"a": 1})
    library.jobs.finish("build")  # Sorting would replace the collections' members.
    return facts


def random_filter(chance, depth=0):
    if depth < 3 and chance.random() < 0.5:
        name = chance.choice(["$and", "$or", "$or", "$not", "beside"])
        parts = [random_filter(chance, depth + 1) for _ in range(chance.choice([1, 2, 2, 3]))]
        return parts[0] | parts[-1] if name == "beside" else {name: parts[0] if name == "$not" else parts}
    field = chance.choice([*FIELDS, *["metadata.price", "folder", "tag", "name", "place"] * 3])
    test = random_test(chance, field)
    return {field: {"$not": test} if chance.random() < 0.1 else test}


def random_test(chance, field):
    values, is_ordered = FIELDS[field]
    if chance.random() < 0.15:
        return {"$exists": chance.random() < 0.5}
    if field == "place":
        (latitude, longitude), km = chance.choice(PLACES), chance.choice([0.01, 25, 340, 350, 16_000])
        return {"$near": {"latitude": latitude, "longitude": longitude, "km": km}}
    if is_ordered and chance.random() < 0.6:
        ends = [-3, 5, 9.9, 50, 100] if values is PLAIN else values
        return {bound: chance.choice(ends) for bound in chance.sample(list(BOUNDS), chance.randint(1, 2))}
    if values is TEXTS and chance.random() < 0.6:
        return {"$contains": chance.choice(PARTS)}
    if field != "missing" and chance.random() < 0.5:
        return {chance.choice(["$in", "$nin"]): chance.choices(values, k=chance.randint(0, 3))}
    value = chance.choice(values)
    return chance.choice([value, {"$eq": value}, {"$ne": value}])


def passes(where, image):
    def holds(name, given):
        if name in ("$and", "$or"):
            return (all if name == "$and" else any)(passes(part, image) for part in given)
        return not passes(given, image) if name == "$not" else field_passes(name, given, image[name])

    return all(holds(*entry) for entry in where.items())


def field_passes(field, tests, values):
    tests = tests if isinstance(tests, dict) else {"$eq": tests}

    def holds(name, given):
        match name:
            case "$not":
                return not field_passes(field, given, values)
            case "$exists":
                return (any(values) if field == "folder" else bool(values)) == given
            case "$contains":
                return any(folded(given) in folded(value) for value in values)
            case "$near":
                return any(
                    km_between(v, (given["latitude"], given["longitude"])) <= given["km"] for v in values
                )
            case "$eq" | "$ne" | "$in" | "$nin":
                wanted = given if isinstance(given, list) else [given]
                return any(equals(field, v, w) for v in values for w in wanted) == (name in ("$eq", "$in"))
        ends = [(BOUNDS[bound], end) for bound, end in unreversed(field, tests).items()]
        return any(all(compare(read(field, v, end), end) for compare, end in ends) for v in values)

    return all(holds(*test) for test in tests.items())


def unreversed(field, tests):
    if FIELDS[field][0] is not PERIODS or sorted(bound[:3] for bound in tests) != ["$gt", "$lt"]:
        return tests
    (lower, start), (upper, end) = sorted(tests.items())
    return {lower: end, upper: start} if start[: len(end)] > end[: len(start)] else tests


def equals(field, value, wanted):
    if field in ("tag", "camera", "lens"):
        return value.casefold() == wanted.casefold()
    if field == "folder":
        return not wanted or f"{value}/".startswith(f"{wanted.strip('/')}/")
    if field.startswith("metadata.") and isinstance(wanted, str | bool):
        return as_text(value) == as_text(wanted)
    return read(field, value, wanted) == wanted


def read(field, value, other):
    """Gives the value in the form in which it is compared with `other`."""
    if FIELDS[field][0] is PERIODS:
        return value[: len(other)]
    if field.startswith("metadata."):
        numbers = {"9.90": 9.9, "9.9": 9.9, "100": 100, " 1e2": 100, "-3": -3, "5": 5}
        numbers |= {"9,90": 9.9} if field == "metadata.price" else {}
        return numbers.get(as_text(value), math.nan)
    return value


def as_text(value):
    return value if isinstance(value, str) else json.dumps(value)


def folded(text):
    return "".join(f"|{character.casefold()}|" for character in text)


def km_between(*places):
    angles = (map(math.radians, place) for place in places)
    ends = [(math.cos(up) * math.cos(on), math.cos(up) * math.sin(on), math.sin(up)) for up, on in angles]
    return 2 * 6371 * math.asin(min(math.dist(*ends) / 2, 1))


@pytest.mark.on_both_stores
@pytest.mark.slow
def test_random_filters_agree_with_a_plain_reading(api, library, monkeypatch):
    chance = random.Random(0)
    facts = stocked(api, library, chance)
    ids, ranking, telling = np.array(list(facts)), api.search(image_id=1, k=100), 0
    for number in range(200):
        where = random_filter(chance)
        expected = [image_id for image_id, image in facts.items() if passes(where, image)]
        telling += 0 < len(expected) < len(facts)
        wanted = parse_filter(Filter(where=where))
        with library.stores.database.reading() as tx:
            order = listing.Order(wanted, "added", False, is_long=number % 2 == 0)
            assert [image.id for image in listing.page(tx, order, 100, None, 0)] == expected, where
            assert listing.count(tx, wanted) == len(expected), where
            assert listing.matching(tx, wanted).tolist() == expected, where
            assert ids[listing.passing(tx, wanted, ids)].tolist() == expected, where
        if number % 3 == 0:
            monkeypatch.setattr(search, "_FEW", chance.choice([0, 0, 8, 5_000]))
            k = chance.choice([1, 5, 40])
            found = api.search(image_id=1, k=k, filter={"where": where})
            assert found == [image_id for image_id in ranking if image_id in expected][:k], where
    assert telling > 120
