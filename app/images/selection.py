"""Finds the images that a request names: by our ids, by the user's own, or by a filter."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, time

import sqlalchemy as sa

from likewise.app.common.errors import InvalidRequest, NotFound
from likewise.app.common.lookups import collection_with_id, ids_by_own_id, require_images
from likewise.app.common.text import listed, split_path
from likewise.app.images.schemas import Filter, ImageSet
from likewise.app.images.where import read_where
from likewise.storage.records import catalogue, images, listing, locations, variants
from likewise.storage.records.copy_folders import with_ancestors
from likewise.storage.records.expressions import (
    METADATA,
    AllOf,
    Expression,
    OneOf,
    OneVariant,
    Range,
    comparisons,
    operands,
)
from likewise.storage.records.listing import ImageFilter

_OPERATORS = "eq|ne|neq|gt|gte|ge|lt|lte|le|in|nin|not|like|contains"
_IN_KEY = re.compile(rf"[<>≤≥≠]|^$|^[\s!]|[\s!~^*?:|+\-/\]]$|\S\$$(?<!_\$)|(__|[.:$ ])({_OPERATORS})$")
_BEFORE_VALUE = re.compile(rf"[=<>≤≥≠~!\s]|\$?({_OPERATORS})[:.(]")


def ids_of(
    tx: sa.Connection, named: Sequence[int | str], *, if_known: bool = False, exactly: bool = False
) -> list[int]:
    """Turns the user's own ids among ours into ours. `exactly` takes no alias for an external id."""
    own = {name for name in named if isinstance(name, str)}
    found = (catalogue.ids_by_external_id if exactly else ids_by_own_id)(tx, own) if own else {}
    if (unknown := own - found.keys()) and not if_known:
        raise NotFound(f"There is no image with the external id {listed(map(repr, sorted(unknown)))}.")
    return [found[name] if isinstance(name, str) else name for name in named if name not in unknown]


def ids_in(tx: sa.Connection, chosen: ImageSet) -> tuple[list[int], frozenset[str]]:
    """Lists each image of a set once, and the folders that it asks for. Those of a filter ascend."""
    if chosen.ids is None:
        wanted = filter_of(tx, chosen.filter)
        return listing.matching(tx, wanted).tolist(), wanted.folders
    require_images(tx, ids := ids_of(tx, chosen.ids))
    return list(dict.fromkeys(ids)), frozenset()


def images_as_in(
    tx: sa.Connection, ids: Sequence[int], folders: frozenset[str]
) -> dict[int, tuple[images.Image, locations.Location | None]]:
    """Reads images, each with the folder, name and file of its path that lies in most of the `folders`."""
    places_of, found = locations.of_images(tx, ids), {}
    for image in images.by_ids(tx, ids).values():
        places = places_of.get(image.id, [])
        # An upload is shown under a path that is no file, and may have been imported as well.
        paths = {(image.folder, image.name): next(iter(places), None)}
        paths |= {split_path(place.label): place for place in reversed(places)}
        folder, name = max(paths, key=lambda path: len(folders.intersection(with_ancestors(path[0]))))
        found[image.id] = replace(image, folder=folder, name=name), paths[folder, name]
    return found


def parse_filter(given: Filter) -> ImageFilter:
    """Joins all of a filter's fields into one expression, without a look at the library."""
    lists: dict[str, Sequence[int | str]] = {"id": given.id, "group": given.group}
    lists["external_id"] = given.external_id
    parts: list[Expression] = [OneOf(field, tuple(values)) for field, values in lists.items() if values]
    if given.date_from or given.date_to:  # One range, since either bound alone may pass half the library.
        first = datetime.combine(given.date_from or date.min, time.min)
        last = datetime.combine(given.date_to or date.max, time.max)
        parts.append(Range("date", (("$gte", first), ("$lte", last))))
    equalities = [
        ("missing", given.missing),
        ("folder", (given.folder or "").strip("/") or None),
        *(("tag", tag) for tag in given.tag),
        *(f"{METADATA}{condition}".partition("=")[::2] for condition in given.metadata),
        ("collection", given.collection),
    ]
    parts += [OneOf(field, (value,)) for field, value in equalities if value is not None]
    parts += operands(read_where(given.where), AllOf)
    return ImageFilter(AllOf(tuple(parts)) if parts else None)


def filter_of(tx: sa.Connection, given: Filter | None) -> ImageFilter:
    """Reads a filter as it applies to this library, or refuses it."""
    if given is None:
        return ImageFilter()
    if given.collection is not None:
        collection_with_id(tx, given.collection)
    wanted = parse_filter(given)
    for condition in given.metadata:
        _refuse_operators(tx, *condition.split("=", 1))
    return _for_one_variant(tx, wanted)


def _refuse_operators(tx: sa.Connection, key: str, value: str) -> None:
    """Signs are plain text where the library has such a key, or under it a value that begins alike."""
    operator = _BEFORE_VALUE.match(value)
    if not operator and not _IN_KEY.search(key):
        return
    if not catalogue.has_attribute(tx, key, operator[0] if operator else "", value):
        raise InvalidRequest(
            f"The filter {f'{key}={value}'[:100]!r} is not understood. `metadata` tests only for "
            "equality: write it as `key=value`, with no other operator and no spaces around `=`. "
            'To compare, use `where`: {"metadata.price": {"$lte": 50}}.'
        )


def _for_one_variant(tx: sa.Connection, wanted: ImageFilter) -> ImageFilter:
    """Adds that one variant must meet all the conditions on metadata, where that could make a difference."""
    # For each part, how often each of its comparisons of metadata is negated.
    negations = {p: [n for one, n in comparisons(p) if one.field.startswith(METADATA)] for p in wanted.parts}
    every = [count for counts in negations.values() for count in counts]
    if not (len(every) > 1 or any(every)) or not variants.are_in_use(tx):
        return wanted
    joint = AllOf(tuple(part for part, counts in negations.items() if counts))
    # These hold of the image if they do of a variant, and have indexes.
    implied = (part for part, counts in negations.items() if not any(counts))
    return ImageFilter(AllOf((*implied, OneVariant(joint))))
