"""Keeps deleted images, with all the rows that went with them, until they are restored or expire.

To every other table such an image is deleted, so no query needs to know of the trash. The rows are found by
the schema's cascades and kept as JSON, so a migration that changes their tables must change them too.
"""

import base64
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from likewise.storage.db import tables
from likewise.storage.db.base import chunks, execute_among, now
from likewise.storage.db.tables import trash, trashed_rows
from likewise.storage.records import catalogue, claims, clicks, images, locations, revisions, sources

LIFETIME = timedelta(days=30)

_TABLES = tables.metadata.sorted_tables
_KEYED = (tables.feedback, tables.clicks)
_FOUND_AGAIN = (tables.local_features, tables.edits, tables.regions, tables.attributes)

Row = dict[str, Any]


@dataclass(frozen=True)
class Trashed:
    id: int
    sha256: str
    uploaded: bool
    trashed_at: datetime
    image: Row
    merged_into: int | None
    source_id: int | None

    @property
    def name(self) -> str:
        return str(self.image["name"])

    @property
    def within(self) -> dict[str, Any] | None:
        return self.image.get("within")

    @property
    def byte_size(self) -> int:
        return int(self.image["byte_size"])


def put(tx: sa.Connection, ids: Collection[int], merged_into: int | None = None) -> None:
    """Moves the images to the trash."""
    common = {"trashed_at": now(), "merged_into": merged_into}
    for some in chunks(sorted(set(ids)), 200):
        entries = [
            {name: row[name] for name in ("id", "sha256", "uploaded", "source_id")} | {"image": as_json(row)}
            for row in rows_where(tx, tables.images.c.id, some)
        ]
        tx.execute(trash.insert(), [entry | common for entry in entries])
        places = rows_where(tx, tables.locations.c.image_id, some)
        dependants = _dependants(tx, tables.images, {image_id: image_id for image_id in some})
        _hold(tx, [*dependants, *((tables.locations, row, row["image_id"]) for row in places)])
        images.delete(tx, images.by_ids(tx, some).values())


def restore(tx: sa.Connection, entries: Sequence[Trashed]) -> None:
    """Takes images out of the trash, with the rows that went with them."""
    ids, common = [entry.id for entry in entries], {"revision": revisions.advance(tx, added=len(entries))}
    _insert(tx, tables.images, [from_json(tables.images, entry.image) | common for entry in entries])
    execute_among(tx, tables.removals.delete(), tables.removals.c.image_id, ids)
    execute_among(tx, tables.unwanted.delete(), tables.unwanted.c.sha256, (entry.sha256 for entry in entries))
    held = defaultdict[str, list[Row]](list)
    for row in rows_where(tx, trashed_rows.c.trash_id, ids):
        held[row["table_name"]].append(row["content"])
    execute_among(tx, trash.delete(), trash.c.id, ids)
    for table in _TABLES:
        if table not in _FOUND_AGAIN:
            place(tx, table, [from_json(table, content) for content in held[table.name]])
    catalogue.put_many(tx, catalogue.fields_of(tx, (e.id for e in entries if e.image["metadata"])))


def place(tx: sa.Connection, table: sa.Table, rows: Sequence[Row]) -> None:
    """Inserts rows. One whose parent is in the trash waits there, and one that has none is dropped."""
    rows = _with_parents(tx, table, rows)
    if table is tables.locations:
        _restore_locations(tx, rows)
    elif table in _KEYED:
        for row in rows:
            tx.execute(table.insert(), row | ({"key": None} if _key_is_taken(tx, row) else {}))
        clicks.count_in(tx, (row["lens_id"] for row in rows if table is tables.clicks))
    else:
        _insert(tx, table, rows)


def held_rows(tx: sa.Connection, column: sa.Column[Any], image_ids: Collection[int]) -> dict[int, Row]:
    """Finds the rows in the trash whose `column` names one of these images, by their ids there."""
    table = column.table
    # These may have gone with another image.
    is_shared = table in (tables.marks, tables.pairs)
    image_id = trashed_rows.c.content[column.name].as_integer() if is_shared else trashed_rows.c.trash_id
    return {row["id"]: from_json(table, row["content"]) for row in _held(tx, table, image_id, image_ids)}


def take_out(tx: sa.Connection, table: sa.Table, held_ids: Sequence[int]) -> list[Row]:
    """Removes rows of `table` from the trash, and returns them."""
    delete = trashed_rows.delete().returning(trashed_rows.c.content)
    return [from_json(table, row.content) for row in execute_among(tx, delete, trashed_rows.c.id, held_ids)]


def release_marks(tx: sa.Connection, feedback_ids: Collection[int]) -> None:
    """Puts back the marks of judgements that have left the trash without their image."""
    held = _held(tx, tables.marks, trashed_rows.c.row_id, feedback_ids)
    place(tx, tables.marks, take_out(tx, tables.marks, [row["id"] for row in held]))


def forget_marks(tx: sa.Connection, feedback_id: int) -> None:
    """Drops a judgement's marks on images in the trash, which a restore must not bring back."""
    of_marks = trashed_rows.c.table_name == tables.marks.name
    tx.execute(trashed_rows.delete().where(of_marks, trashed_rows.c.row_id == feedback_id))
    claims.forget_marks(tx, feedback_id)


def forget_feedback(tx: sa.Connection, lens_id: int, source: str | None = None) -> None:
    """Drops a lens's feedback from the trash; with a `source`, only the pairs made from it."""
    content = trashed_rows.c.content
    of_lens = trashed_rows.delete().where(
        trashed_rows.c.table_name.in_([table.name for table in (*_KEYED, tables.pairs)]),
        content["lens_id"].as_integer() == lens_id,
    )
    tx.execute(of_lens.where(content["source"].as_string() == source) if source else of_lens)
    claims.forget_pairs(tx, lens_id, source)


def erase(tx: sa.Connection, entries: Sequence[Trashed]) -> None:
    """Deletes images for good. The copies that were merged into one then count as merged into its keeper."""
    keepers, ids = keepers_of(tx, entries), [entry.id for entry in entries]
    for image_id in {copy.merged_into or 0 for copy in merged_into(tx, ids)}:
        set_keeper(tx, [image_id], by_ids(tx, [image_id])[0].merged_into)
    execute_among(tx, trash.delete(), trash.c.id, ids)
    claims.prune(tx, keepers)


def merged_into(tx: sa.Connection, keepers: Iterable[int]) -> list[Trashed]:
    return [Trashed(**row) for row in rows_where(tx, trash.c.merged_into, keepers)]


def set_keeper(tx: sa.Connection, former: Collection[int], keeper: int | None) -> None:
    """Lets the copies that were merged into the `former` keepers count as merged into another, or none."""
    tx.execute(trash.update().where(trash.c.merged_into.in_(former)).values(merged_into=keeper))


def keepers_of(tx: sa.Connection, entries: Iterable[Trashed]) -> set[int]:
    """Finds the images that these were merged into, those that they were merged into, and so on."""
    keepers = set[int]()
    while further := {entry.merged_into for entry in entries if entry.merged_into} - keepers:
        keepers |= further
        entries = by_ids(tx, further)
    return keepers


def by_ids(tx: sa.Connection, ids: Iterable[int]) -> list[Trashed]:
    return [Trashed(**row) for row in rows_where(tx, trash.c.id, set(ids))]


def by_hashes(tx: sa.Connection, hashes: Iterable[str]) -> list[Trashed]:
    return [Trashed(**row) for row in rows_where(tx, trash.c.sha256, set(hashes))]


def page(tx: sa.Connection, limit: int, before: tuple[datetime, int] | None) -> tuple[list[Trashed], int]:
    """Reads the first image of each file, the last deleted first, and counts the files."""
    is_a_file = sources.is_a_file(trash)
    total = tx.execute(sa.select(sa.func.count()).select_from(trash).where(is_a_file)).scalar_one()
    select = sa.select(trash).where(is_a_file).order_by(trash.c.trashed_at.desc(), trash.c.id.desc())
    select = select.limit(limit)
    if before:
        select = select.where(sa.tuple_(trash.c.trashed_at, trash.c.id) < before)
    return [Trashed(**row._asdict()) for row in tx.execute(select)], total


def keepers_by_id(
    tx: sa.Connection, among: Collection[int] | None, before: datetime | None = None
) -> dict[int, int | None]:
    """Tells of some images or all, the last deleted first, which image each was merged into."""
    select = sa.select(trash.c.trashed_at, trash.c.id, trash.c.merged_into)
    select = select.where(trash.c.trashed_at < before) if before else select
    rows = tx.execute(select) if among is None else execute_among(tx, select, trash.c.id, set(among))
    return {row.id: row.merged_into for row in sorted(rows, reverse=True)}


def locations_of(tx: sa.Connection, image_id: int) -> list[locations.Location]:
    return list(map(_location, held_rows(tx, tables.locations.c.image_id, [image_id]).values()))


def fingerprints_of(tx: sa.Connection, ids: Sequence[int]) -> list[set[str]]:
    """Returns the fingerprints of each restored image's vectors."""
    found = defaultdict[int, set[str]](set)
    select = sa.select(tables.vectors.c.image_id, tables.vectors.c.fingerprint)
    for image_id, fingerprint in execute_among(tx, select, tables.vectors.c.image_id, ids):
        found[image_id].add(fingerprint)
    return [found[image_id] for image_id in ids]


def rows_where(tx: sa.Connection, column: sa.Column[Any], values: Iterable[Any]) -> list[Row]:
    """Returns the whole rows whose `column` has one of the values."""
    return [row._asdict() for row in execute_among(tx, sa.select(column.table), column, values)]


def as_json(row: Row) -> Row:
    def plain(value: object) -> object:
        if isinstance(value, bytes):
            return base64.b64encode(value).decode()
        return value.isoformat() if isinstance(value, datetime) else value

    return {name: plain(value) for name, value in row.items()}


def from_json(table: sa.Table, content: Row) -> Row:
    def typed(kind: object, value: Any) -> object:
        if value is not None and isinstance(kind, sa.LargeBinary):
            return base64.b64decode(value)
        return datetime.fromisoformat(value) if value and isinstance(kind, sa.DateTime) else value

    return {name: typed(table.c[name].type, value) for name, value in content.items()}


def _held(tx: sa.Connection, table: sa.Table, by: sa.ColumnElement[Any], values: Iterable[int]) -> list[Row]:
    select = sa.select(trashed_rows).where(trashed_rows.c.table_name == table.name)
    return [row._asdict() for row in execute_among(tx, select, by, values)]


def _dependants(
    tx: sa.Connection, parent: sa.Table, owners: Mapping[int, int]
) -> Iterator[tuple[sa.Table, Row, int]]:
    """Yields the rows that deleting these rows of `parent` would take, each with its image."""
    for table in _TABLES:
        for key in table.foreign_keys:
            if key.column.table is parent and key.ondelete == "CASCADE" and table not in _FOUND_AGAIN:
                found = [(row, owners[row[key.parent.name]]) for row in rows_where(tx, key.parent, owners)]
                yield from ((table, row, owner) for row, owner in found)
                if found and "id" in table.c:
                    yield from _dependants(tx, table, {row["id"]: owner for row, owner in found})


def _hold(tx: sa.Connection, rows: Iterable[tuple[sa.Table, Row, int]]) -> None:
    """Keeps each row with an image in the trash, and once even if it belongs to two."""
    held = {}
    for table, row, owner in rows:
        key = tuple(row[column.name] for column in table.primary_key)
        ids = {"trash_id": owner, "row_id": key[0] if isinstance(key[0], int) else None}
        held[table.name, key] = ids | {"table_name": table.name, "content": as_json(row)}
    _insert(tx, trashed_rows, list(held.values()))


def _insert(tx: sa.Connection, table: sa.Table, rows: Sequence[Row]) -> None:
    # A row from before a migration lacks the columns that came with it.
    for _, alike in groupby(rows, dict.keys):
        tx.execute(table.insert(), list(alike))


def _with_parents(tx: sa.Connection, table: sa.Table, rows: Sequence[Row]) -> Sequence[Row]:
    for key in table.foreign_keys:
        name = key.parent.name
        wanted = {row.get(name) for row in rows} - {None}
        wanted -= {row[0] for row in execute_among(tx, sa.select(key.column), key.column, wanted)}
        holders = _holders(tx, key.column.table, wanted)
        _hold(tx, ((table, row, holders[row[name]]) for row in rows if row.get(name) in holders))
        rows = [row for row in rows if row.get(name) not in wanted]
    return rows


def _holders(tx: sa.Connection, table: sa.Table, ids: Collection[Any]) -> dict[int, int]:
    """Finds the image in the trash that each of these rows went with."""
    if table is tables.images:
        return {entry.id: entry.id for entry in by_ids(tx, ids)}
    return {row["row_id"]: row["trash_id"] for row in _held(tx, table, trashed_rows.c.row_id, ids)}


def _key_is_taken(tx: sa.Connection, row: Row) -> bool:
    holders = (
        sa.select(t.c.id).where(t.c.lens_id == row["lens_id"], t.c.key == row["key"], t.c.id != row["id"])
        for t in _KEYED
    )
    return row["key"] is not None and any(map(tx.scalar, holders))


def _location(row: Row) -> locations.Location:
    return locations.Location(*(row[name] for name in locations.Location._fields))


def _restore_locations(tx: sa.Connection, rows: Sequence[Row]) -> None:
    """Puts paths back. Where an import has seen the file since, what it saw holds."""
    locations.reattach(tx, {row["image_id"] for row in rows})
    for row in rows:
        if locations.image_at(tx, place := _location(row)) is None:
            locations.delete(tx, [place])
            tx.execute(tables.locations.insert(), row)
        elif not locations.of_image(tx, row["image_id"]):
            [image] = images.by_ids(tx, [row["image_id"]]).values()
            images.update(tx, image.id, missing=not image.uploaded)
