"""Reads and writes all that a merge can give, alike for images in the library and in the trash."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from likewise.storage.db import tables
from likewise.storage.db.base import execute_among
from likewise.storage.records import catalogue, revisions, trash
from likewise.storage.records.claims import Slot, key_of
from likewise.storage.records.trash import Row, as_json, from_json


class Kind(NamedTuple):
    key: tuple[str, ...]  # the columns that name a slot, with the images
    answer: tuple[str, ...] = ()  # the columns that change when the user answers anew
    images: tuple[str, ...] = ("image_id",)


FIELDS = "fields"
SEARCHES = ("feedback", "clicks")
KINDS = {
    FIELDS: Kind(("field", "key"), ("value",)),
    "tags": Kind(("tag",), ("is_keyword",)),
    "feedback": Kind(("id",)),
    "clicks": Kind(("id",)),
    "examples": Kind(("query_id",)),
    "marks": Kind(("feedback_id",), ("relevant", "revision", "box")),
    "pairs": Kind(("lens_id",), ("similarity", "revision"), ("a", "b")),
    "collection_marks": Kind(("collection_id",), ("relevant", "box")),
    "merged_copies": Kind(("copy_id",)),
}
"""Each is named after its table, but for the catalogue fields, which lie in the image's own row."""


class Found(NamedTuple):
    row: Row  # as JSON
    held_id: int | None = None  # set if the row lies in the trash


def slot_of(kind: str, row: Row) -> Slot:
    ids = [row[name] for name in KINDS[kind].images]
    return Slot(kind, key_of(*(row[name] for name in KINDS[kind].key)), min(ids), max(ids))


def row_in(slot: Slot, row: Row) -> Row:
    """Lets the row speak of the slot's images."""
    return row | dict(zip(KINDS[slot.kind].images, (slot.image_id, slot.other_id), strict=False))


def read(tx: sa.Connection, image_ids: Collection[int], kinds: Collection[str]) -> dict[Slot, Found]:
    return {slot_of(kind, found.row): found for kind in kinds for found in _read(tx, kind, list(image_ids))}


def keywords(tx: sa.Connection, image_ids: Collection[int]) -> list[Row]:
    """Lists the keywords that the images' own files have offered, as rows of tags."""
    column = tables.photo_facts.c.image_id
    rows = [*trash.rows_where(tx, column, image_ids), *trash.held_rows(tx, column, image_ids).values()]
    return [
        {"image_id": row["image_id"], "tag": tag} for row in rows for tag in row["offered_keywords"] or ()
    ]


def write(tx: sa.Connection, before: Mapping[Slot, Found], after: Mapping[Slot, Row]) -> None:
    """Writes the difference between what `read` found and what the slots are to hold."""
    gone, new = defaultdict[str, list[Found]](list), defaultdict[str, list[Row]](list)
    for slot in before.keys() | after.keys():
        found, row = before.get(slot), after.get(slot)
        if key_of(found and found.row) != key_of(row):
            gone[slot.kind] += [found] if found else []
            new[slot.kind] += [row] if row else []
    changed = {row["image_id"] for row in (*new[FIELDS], *(found.row for found in gone[FIELDS]))}
    _write_fields(tx, changed, [row for slot, row in after.items() if slot.kind == FIELDS])
    for kind in sorted(KINDS.keys() - {FIELDS, *SEARCHES}):
        _replace(tx, tables.metadata.tables[kind], gone[kind], new[kind])
    for kind in SEARCHES:
        _move_searches(tx, tables.metadata.tables[kind], gone[kind], new[kind])
    revisions.relabel(tx)


def answer_of(slot: Slot, row: Row | None) -> str | None:
    """Returns a value that is equal for rows that say the same. As JSON, 1 is not `true`."""
    return None if row is None else key_of(*(row[name] for name in KINDS[slot.kind].answer))


def _read(tx: sa.Connection, kind: str, ids: Sequence[int]) -> Iterator[Found]:
    if kind == FIELDS:
        fields: dict[int, Mapping[str, Any]] = {e.id: e.image for e in trash.by_ids(tx, ids)}
        for image_id, own in {**fields, **catalogue.fields_of(tx, ids)}.items():
            values = [(name, None, own[name]) for name in ("external_id", "group") if own[name]]
            values += [("metadata", key, value) for key, value in (own["metadata"] or {}).items()]
            for field, key, value in values:
                yield Found({"image_id": image_id, "field": field, "key": key, "value": value})
        return
    table = tables.metadata.tables[kind]
    # A search is only ever moved, so the rest of its row need not be known.
    names = ("id", "image_id") if kind in SEARCHES else table.c.keys()
    for column in (table.c[name] for name in KINDS[kind].images):
        for stored in execute_among(tx, sa.select(*(table.c[name] for name in names)), column, ids):
            yield Found(as_json(stored._asdict()))
        for held_id, row in trash.held_rows(tx, column, ids).items():
            yield Found(as_json({name: row[name] for name in names if name in row}), held_id)


def _write_fields(tx: sa.Connection, image_ids: Collection[int], rows: Sequence[Row]) -> None:
    fields: dict[int, Any] = {i: {"external_id": None, "group": None, "metadata": {}} for i in image_ids}
    for row in rows:
        if own := fields.get(row["image_id"]):
            if row["key"] is None:
                own[row["field"]] = row["value"]
            else:
                own["metadata"][row["key"]] = row["value"]
    for entry in trash.by_ids(tx, image_ids):
        this = tables.trash.update().where(tables.trash.c.id == entry.id)
        tx.execute(this.values(image=entry.image | fields.pop(entry.id)))
    catalogue.move_external_ids(tx, dict.fromkeys(fields))
    catalogue.put_many(tx, {i: fields[i] for i in catalogue.fields_of(tx, fields)})


def _replace(tx: sa.Connection, table: sa.Table, gone: Sequence[Found], new: Sequence[Row]) -> None:
    trash.take_out(tx, table, [found.held_id for found in gone if found.held_id])
    if keys := [{c.name: row[c.name] for c in table.primary_key} for row, held_id in gone if not held_id]:
        tx.execute(table.delete().where(*(c == sa.bindparam(c.name) for c in table.primary_key)), keys)
    trash.place(tx, table, [from_json(table, row) for row in new])


def _move_searches(tx: sa.Connection, table: sa.Table, gone: Sequence[Found], new: Sequence[Row]) -> None:
    """Gives searches another image. One that went to the trash with its former image comes out."""
    images = {row["id"]: row["image_id"] for row in new}
    if moves := [
        {"search": row["id"], "image_id": images[row["id"]]} for row, held_id in gone if not held_id
    ]:
        tx.execute(table.update().where(table.c.id == sa.bindparam("search")), moves)
    held = trash.take_out(tx, table, [found.held_id for found in gone if found.held_id])
    trash.place(tx, table, [row | {"image_id": images[row["id"]]} for row in held])
    trash.release_marks(tx, [row["id"] for row in held])
