"""Turns the record of each merge in the trash into claims, and has the originals indexed again."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

from likewise.storage.db.migrations.format_3.common import ID, TRASHED_ROWS, index

Row = dict[str, Any]
Slot = tuple[str, str, int, int]

_KEYS = {
    "fields": ("field", "key"),
    "tags": ("tag",),
    "feedback": ("id",),
    "clicks": ("id",),
    "examples": ("query_id",),
    "marks": ("feedback_id",),
    "pairs": ("lens_id",),
    "collection_marks": ("collection_id",),
    "merged_copies": ("copy_id",),
}
_MOVED = ("feedback", "clicks", "examples")
_NO_FIELDS = {"external_id": None, "group": None, "metadata": None}

_trash = sa.table(
    "trash",
    *map(sa.column, ("id", "trashed_at", "merged_into")),
    sa.column("image", sa.JSON),
    sa.column("merge", sa.JSON),
)
_copies = sa.table("merged_copies", sa.column("copy_id"), sa.column("facts", sa.JSON))


def upgrade() -> None:
    claims = op.create_table(
        "claims",
        sa.Column("id", ID, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("image_id", ID, nullable=False),
        sa.Column("other_id", ID, nullable=False),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.Column("moves", sa.JSON(), nullable=False),
        sa.Column("overruled_at", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_claims")),
        sqlite_autoincrement=True,
    )
    for column in ("kind", "image_id", "other_id"):
        index("claims", column)
    op.add_column("merged_copies", sa.Column("depth", sa.BigInteger(), nullable=False, server_default="0"))
    op.bulk_insert(claims, _claims(op.get_bind()))
    op.drop_column("trash", "merge")
    index("trash", "merged_into")
    # The index of originals missed edits that are a framed crop, and listed second shots.
    op.execute("DELETE FROM edits")
    op.execute("DELETE FROM local_features")


def _claims(tx: sa.Connection) -> list[Row]:
    """Goes through the merges in their order. Their numbers stand for revisions, which are no smaller."""
    merged = sa.select(_trash).where(_trash.c.merged_into.is_not(None))
    by_image = defaultdict[int, dict[Slot, list[Row]]](dict)
    for number, entry in enumerate(tx.execute(merged.order_by(_trash.c.trashed_at, _trash.c.id)).all(), 1):
        said = {_slot(kind, row): row for kind, row in _taken_out(tx, entry)}
        given = {_slot(kind, after) for kind, _, after in _changes(entry) if after}
        for kind, before, after in _changes(entry):
            if after and not before:
                _overrule(_claims_on(by_image, _slot(kind, after)), number - 1)  # The slot was empty.
            elif before and kind not in _MOVED:  # the kept image's own row, which the merge changed or hid
                _claims_on(by_image, _slot(kind, before), {"content": before})
        for slot, row in said.items():
            own = _claims_on(by_image, slot, {"content": row})
            if not any(c["overruled_at"] is None and _says(c["content"]) == _says(row) for c in own):
                _overrule(own, number - 1)
                own.append({"content": row, "moves": [], "overruled_at": None})
        for slot, own in by_image.pop(entry.id, {}).items():
            ends = sorted(entry.merged_into if end == entry.id else end for end in slot[2:])
            target = (slot[0], slot[1], ends[0], ends[1])
            if slot not in said and (slot[0] != "marks" or all(claim["moves"] for claim in own)):
                _overrule(own, number - 1)  # unless it is the image's own mark, which a merge hid
            for end in slot[2:]:
                by_image[end].pop(slot, None)
            there = _claims_on(by_image, target)
            for claim in own:
                claim["moves"] = [*claim["moves"], (number, entry.id, entry.merged_into)]
            if target not in given and all(claim["overruled_at"] for claim in there):
                _overrule(own, number)  # by a row of the kept image, whose value then is not recorded
            there += own
    slots = {slot: own for of_image in by_image.values() for slot, own in of_image.items()}
    names = ("kind", "key", "image_id", "other_id")
    return [dict(zip(names, slot, strict=True)) | claim for slot, own in slots.items() for claim in own]


def _taken_out(tx: sa.Connection, entry: sa.Row[Any]) -> Iterator[tuple[str, Row]]:
    """Yields all that was said of a copy when it was merged, and takes that out of the trash."""
    held = TRASHED_ROWS
    yield from _fields(entry.id, entry.image, entry.image["metadata"] or {})
    tx.execute(_trash.update().where(_trash.c.id == entry.id).values(image=entry.image | _NO_FIELDS))
    taken = held.delete().where(held.c.trash_id == entry.id, held.c.table_name.in_(list(_KEYS)))
    for kind, row in tx.execute(taken.returning(held.c.table_name, held.c.content)).all():
        yield kind, row | ({"depth": 0} if kind == "merged_copies" else {})
    for kind, before, _ in _changes(entry):
        if before and kind in _MOVED:
            yield kind, before if kind == "examples" else {"id": before["id"], "image_id": entry.id}
    of_copy = (held.c.table_name == "merged_copies") & (held.c.row_id == entry.id)
    there = [row.get("facts") for row in tx.scalars(sa.select(held.c.content).where(of_copy))]
    facts = [*tx.scalars(sa.select(_copies.c.facts).where(_copies.c.copy_id == entry.id)), *there]
    said = next(filter(None, facts), None)
    yield "merged_copies", {"copy_id": entry.id, "image_id": entry.id, "facts": said, "depth": 0}


def _changes(entry: sa.Row[Any]) -> Iterator[tuple[str, Row | None, Row | None]]:
    """Yields each row that a merge changed, before and after."""
    yield from entry.merge["rows"]
    for kind, row in _fields(entry.merged_into, entry.merge["fields"], entry.merge["metadata"]):
        yield kind, None, row


def _fields(image_id: int, fields: Row, metadata: Row) -> Iterator[tuple[str, Row]]:
    values = [(name, None, fields[name]) for name in ("external_id", "group") if fields.get(name)]
    for field, key, value in [*values, *(("metadata", *item) for item in metadata.items())]:
        yield "fields", {"image_id": image_id, "field": field, "key": key, "value": value}


def _slot(kind: str, row: Row) -> Slot:
    ends = (row["a"], row["b"]) if kind == "pairs" else (row["image_id"],) * 2
    return kind, json.dumps([row[name] for name in _KEYS[kind]]), *ends


def _claims_on(by_image: dict[int, dict[Slot, list[Row]]], slot: Slot, first: Row | None = None) -> list[Row]:
    """Returns a slot's list of claims, which begins with `first` if it is new."""
    own = by_image[slot[2]].setdefault(slot, [first | {"moves": [], "overruled_at": None}] if first else [])
    by_image[slot[3]][slot] = own
    return own


def _says(row: Row) -> str:
    return json.dumps([row.get(name) for name in ("relevant", "similarity", "value")])


def _overrule(own: list[Row], revision: int) -> None:
    own[:] = [claim | {"overruled_at": claim["overruled_at"] or revision} for claim in own if claim["moves"]]
