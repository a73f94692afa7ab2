"""Stores what a catalogue says of an image: the user's own id, its group, and free metadata."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, TypedDict

import sqlalchemy as sa

from likewise.storage.blobs.base import content_hash
from likewise.storage.db.base import chunks, execute_among, replace_rows
from likewise.storage.db.tables import attributes, images, locations
from likewise.storage.numbers import as_number
from likewise.storage.records import revisions, sources, variants

_LONGEST_INDEXED = 500
_UPDATE = images.update().where(images.c.id == sa.bindparam("image"))


class CatalogueFields(TypedDict, total=False):
    """An image's fields. One that is left out keeps its value."""

    external_id: str | None
    group: str | None
    metadata: dict[str, Any]


def put(tx: sa.Connection, image_id: int, fields: CatalogueFields) -> None:
    put_many(tx, {image_id: fields} if fields else {})


def put_for_file(tx: sa.Connection, first_id: int, fields: CatalogueFields) -> None:
    """Sets the fields of a file's first image, and gives its other images all but the external id."""
    put(tx, first_id, fields)
    shared = fields.copy()
    shared.pop("external_id", None)
    if shared:
        put_many(tx, dict.fromkeys(sources.with_parts(tx, [first_id]) - {first_id}, shared))


def put_many(tx: sa.Connection, described: Mapping[int, CatalogueFields]) -> None:
    """Sets the images' fields, which must be the same ones for each, and indexes their metadata."""
    if described:
        revisions.relabel(tx)
        tx.execute(_UPDATE, [{"image": image_id, **fields} for image_id, fields in described.items()])
        _index(tx, {i: fields["metadata"] for i, fields in described.items() if "metadata" in fields})


def move_external_ids(tx: sa.Connection, wanted: Mapping[int, str | None]) -> None:
    """Sets external ids. It frees all of them first, since an id is unique at every moment."""
    put_many(tx, {image_id: {"external_id": None} for image_id in wanted})
    put_many(tx, {image_id: {"external_id": name} for image_id, name in wanted.items()})


def fields_of(tx: sa.Connection, ids: Iterable[int]) -> dict[int, CatalogueFields]:
    select = sa.select(images.c.id, images.c.external_id, images.c.group, images.c.metadata)
    return {
        image_id: CatalogueFields(external_id=external_id, group=group, metadata=metadata or {})
        for image_id, external_id, group, metadata in execute_among(tx, select, images.c.id, ids)
    }


def has_attribute(tx: sa.Connection, key: str, start: str, value: str) -> bool:
    """Tells whether any image has, under this key, that value or one that begins with `start`."""
    alike = sa.func.substr(attributes.c.value, 1, len(start)) == start
    test = (attributes.c.key == indexable(key)) & (alike | (attributes.c.value == indexable(value)))
    return bool(tx.scalar(sa.select(sa.exists().where(test))))


def places_named(tx: sa.Connection, names: Collection[str]) -> Iterator[tuple[int, str, str]]:
    """Yields the id, folder and name of each file with one of these names, at most one chunk."""
    select = sa.select(images.c.id, images.c.folder, images.c.name).where(images.c.name.in_(names))
    yield from ((i, folder, name) for i, folder, name in tx.execute(select.where(sources.is_a_file())))


def paths_of_copies(tx: sa.Connection) -> Iterator[tuple[int, str]]:
    """Yields each path of an image beside the one that it is shown under, with the image's id."""
    shown = images.c.folder + "/" + images.c.name
    select = sa.select(images.c.id, locations.c.label).join_from(images, locations)
    yield from ((image_id, label) for image_id, label in tx.execute(select.where(locations.c.label != shown)))


def indexable(text: str) -> str:
    """Hashes long text and text with NUL, which PostgreSQL cannot index. Equal texts stay equal."""
    content = text.encode(errors="surrogatepass")
    return text if len(content) <= _LONGEST_INDEXED and "\0" not in text else f"\x01{content_hash(content)}"


def ids_by_external_id(tx: sa.Connection, external_ids: Iterable[str]) -> dict[str, int]:
    select = sa.select(images.c.external_id, images.c.id)
    return dict(execute_among(tx, select, images.c.external_id, external_ids))


def group_mates(tx: sa.Connection, ids: Iterable[int]) -> set[int]:
    """Finds every image that shares a group with one of these."""
    found: set[int] = set()
    for some in chunks(list(ids)):
        groups = sa.select(images.c.group).where(images.c.id.in_(some)).correlate(None)
        found.update(tx.scalars(sa.select(images.c.id).where(images.c.group.in_(groups))))
    return found


def _index(tx: sa.Connection, by_image: Mapping[int, Mapping[str, Any]]) -> None:
    rows, variants_of = [], variants.of_images(tx, by_image)
    for image_id, metadata in by_image.items():
        # A value that no variant has, such as one that was changed by hand, holds for all of them.
        holders = defaultdict[tuple[str, str], str](lambda: ",")
        for number, variant in enumerate(variants_of[image_id]):
            for attribute in _searchable(variant):
                holders[attribute] += f"{number},"
        rows += [
            {"image_id": image_id, "key": key, "value": value}
            | {"number": as_number(key, value), "variants": holders.get((key, value))}
            for key, value in _searchable(metadata)
        ]
    replace_rows(tx, attributes.c.image_id, by_image, rows)


def _searchable(metadata: Mapping[str, Any]) -> set[tuple[str, str]]:
    return {(indexable(key), indexable(text)) for key, value in metadata.items() for text in texts_of(value)}


def texts_of(value: object) -> list[str]:
    """Gives a plain value, or each plain item of a list, as the text that a filter looks up."""
    items = value if isinstance(value, list) else [value]
    return [v if isinstance(v, str) else json.dumps(v) for v in items if not isinstance(v, dict | list)]
