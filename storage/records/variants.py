"""Stores the variants of a product that an image shows, and the SKUs and product ids that find it."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from likewise.storage.db.base import execute_among, fetch, fetch_among, replace_rows
from likewise.storage.db.tables import aliases, variants

Variant = dict[str, Any]
"""The keys of the metadata in which one variant differs from the others on its image, and its `IDS`."""

IDS = ("group", "external_id")
"""The keys for a variant's product and its SKU. A feed gives the metadata no such keys."""


class WholeVariant(NamedTuple):
    """One variant of one product, with no value of another."""

    group: str | None
    external_id: str | None
    metadata: dict[str, Any]


def put(tx: sa.Connection, by_image: Mapping[int, Sequence[Variant]]) -> None:
    """Replaces the images' variants. Their metadata must be stored afterwards, which indexes both."""
    rows = [
        {"image_id": image_id, "number": number, "fields": fields}
        for image_id, own in by_image.items()
        for number, fields in enumerate(own)
    ]
    replace_rows(tx, variants.c.image_id, by_image, rows)


def of_images(tx: sa.Connection, ids: Iterable[int]) -> dict[int, list[Variant]]:
    """Reads the variants of each image. An image without any gets an empty list."""
    select = "SELECT image_id, number, CAST(fields AS TEXT) FROM variants WHERE image_id"
    found = defaultdict[int, list[Variant]](list)
    for image_id, _, fields in sorted(fetch_among(tx, select, ids)):
        found[image_id].append(json.loads(fields))
    return found


def products_shown(tx: sa.Connection) -> list[tuple[str, int]]:
    """Pairs each image that has variants with each of their products."""
    product = sa.func.coalesce(*(variants.c.fields[key].as_string() for key in IDS))
    return [(name, i) for name, i in tx.execute(sa.select(product, variants.c.image_id).distinct()) if name]


def whole(
    group: str | None, external_id: str | None, metadata: Mapping[str, Any], stored: Sequence[Variant]
) -> list[WholeVariant]:
    """Gives each variant of an image with these fields, by number. An image without variants is one.

    A value that no variant has, such as one that was changed by hand, holds for all of them. An empty list
    stands for values that were too many to list.
    """
    differing = {key for own in stored for key in own if key not in IDS}
    shared = {k: v for k, v in metadata.items() if k not in differing or v not in ([], _merged(k, stored))}
    kept = differing.intersection(metadata)
    return [
        WholeVariant(
            own.get("group", group),
            own.get("external_id", external_id),
            {key: value for key, value in own.items() if key in kept} | shared,
        )
        for own in stored or [{}]
    ]


def split(each: Sequence[Variant]) -> tuple[dict[str, Any], list[Variant]]:
    """Gives the metadata of an image with these whole variants, and what is stored of each."""
    if len(each) == 1:
        return {key: value for key, value in each[0].items() if key not in IDS}, []
    metadata, differing = {}, set(IDS)
    for key in dict.fromkeys(key for fields in each for key in fields if key not in IDS):
        if all(key in fields and fields[key] == each[0][key] for fields in each):
            metadata[key] = each[0][key]
        else:
            differing.add(key)
            metadata[key] = _merged(key, each)
    own = [{key: value for key, value in fields.items() if key in differing} for fields in each]
    return metadata, own


def _merged(key: str, stored: Sequence[Variant]) -> Any:
    """Gives an image's value of a key in which its variants differ: a list, unless they have only one."""
    values = (own[key] for own in stored if own.get(key))
    each = (item for value in values for item in (value if isinstance(value, list) else [value]))
    items = list({repr(item): item for item in each}.values())
    return items[0] if len(items) == 1 else items


def are_in_use(tx: sa.Connection) -> bool:
    return bool(fetch(tx, "SELECT 1 FROM variants LIMIT 1"))


def put_aliases(tx: sa.Connection, by_image: Mapping[int, Sequence[str]]) -> None:
    """Replaces the images' aliases, and takes each name from any image that had it."""
    rows = [{"image_id": image_id, "name": name} for image_id, names in by_image.items() for name in names]
    replace_rows(tx, aliases.c.image_id, by_image, [])
    replace_rows(tx, aliases.c.name, (row["name"] for row in rows), rows)


def aliases_of(tx: sa.Connection, ids: Iterable[int]) -> dict[int, set[str]]:
    found = defaultdict[int, set[str]](set)
    for image_id, name in fetch_among(tx, "SELECT image_id, name FROM aliases WHERE image_id", ids):
        found[image_id].add(name)
    return found


def ids_by_alias(tx: sa.Connection, names: Iterable[str]) -> dict[str, int]:
    select = sa.select(aliases).order_by(aliases.c.image_id)
    return {row.name: row.image_id for row in execute_among(tx, select, aliases.c.name, names)}
