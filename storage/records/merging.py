"""Lets one image take over a copy's tags, feedback and catalogue fields, in a way that can be undone."""

from dataclasses import dataclass, field
from typing import Any, cast

import sqlalchemy as sa

from likewise.storage.db import tables
from likewise.storage.db.tables import clicks, examples, feedback, marks, merged_copies, pairs, tags
from likewise.storage.records import catalogue, images, revisions, trash
from likewise.storage.records.trash import Row, as_json, from_json, rows_where


@dataclass
class _Journal:
    """Changes rows, and records each change as the table's name and the row before and after."""

    tx: sa.Connection
    entries: list[tuple[str, Row | None, Row | None]] = field(default_factory=list)

    def change(self, table: sa.Table, before: Row | None, after: Row | None) -> None:
        if before and after:
            self.tx.execute(table.update().where(_is(table, before)), after)
        elif before:
            self.tx.execute(table.delete().where(_is(table, before)))
        else:
            after = self.tx.execute(table.insert().returning(table), after).one()._asdict()
        self.entries.append((table.name, before and as_json(before), after and as_json(after)))


def merge(tx: sa.Connection, keep: int, copy: int) -> None:
    """Moves `copy` to the trash. Where both images say something, `keep`'s own word holds."""
    journal, found = _Journal(tx), images.by_ids(tx, [keep, copy])
    _take_tags(journal, keep, copy)
    _take_queries(journal, keep, copy)
    _take_marks(journal, keep, copy)
    _take_clicks(journal, keep, copy)
    _take_pairs(journal, keep, copy)
    _take_collection_marks(journal, keep, copy)
    own, theirs = _fields(found[keep]), _fields(found[copy])
    taken = {name: theirs[name] for name in ("external_id", "group") if theirs[name] and not own[name]}
    metadata = {key: value for key, value in theirs["metadata"].items() if key not in own["metadata"]}
    trash.put(tx, [copy], keep, {"rows": journal.entries, "fields": taken, "metadata": metadata})
    catalogue.put(
        tx, keep, cast("catalogue.CatalogueFields", taken | {"metadata": own["metadata"] | metadata})
    )


def take_back_fields(tx: sa.Connection, entry: trash.Trashed) -> None:
    """Removes the catalogue fields that the kept image took from this copy, unless changed since."""
    kept_id = entry.merged_into or 0
    if entry.merge and (kept := images.by_ids(tx, [kept_id]).get(kept_id)):
        own, given = _fields(kept), entry.merge["metadata"]
        cleared = {name: None for name, value in entry.merge["fields"].items() if own[name] == value}
        metadata = {key: value for key, value in own["metadata"].items() if (key, value) not in given.items()}
        catalogue.put(tx, kept.id, cast("catalogue.CatalogueFields", cleared | {"metadata": metadata}))


def take_back_rows(tx: sa.Connection, entry: trash.Trashed) -> None:
    """Undoes each change of the merge that was not changed since. The copy must be an image again."""
    for name, *states in reversed(entry.merge["rows"] if entry.merge else ()):
        table = tables.metadata.tables[name]
        before, after = (state and from_json(table, state) for state in states)
        present = tx.execute(sa.select(table).where(_is(table, after or before))).first()
        if after is None:
            if present is None and _has_parents(tx, table, before):
                tx.execute(table.insert(), before)
        elif present is None:
            continue
        elif before is None:
            if _says(present._asdict()) == _says(after):
                tx.execute(table.delete().where(_is(table, after)))
        elif reverted := {k: v for k, v in before.items() if v != after[k] == getattr(present, k)}:
            tx.execute(table.update().where(_is(table, after)), reverted)
    revisions.relabel(tx)


def _fields(image: images.Image) -> dict[str, Any]:
    return {"external_id": image.external_id, "group": image.group, "metadata": image.metadata or {}}


def _take_tags(journal: _Journal, keep: int, copy: int) -> None:
    """Gives them as the user's own, since the kept image's keywords would not hold them."""
    own, theirs = ({r["tag"]: r for r in rows_where(journal.tx, tags.c.image_id, [i])} for i in (keep, copy))
    for tag in sorted(theirs):
        if tag not in own:
            journal.change(tags, None, {"image_id": keep, "tag": tag})
        elif own[tag]["is_keyword"] and not theirs[tag]["is_keyword"]:
            journal.change(tags, own[tag], own[tag] | {"is_keyword": False})


def _take_queries(journal: _Journal, keep: int, copy: int) -> None:
    """Turns searches by the copy into searches by the kept image, which is then no result of them."""
    tx = journal.tx
    for row in rows_where(tx, feedback.c.image_id, [copy]):
        journal.change(feedback, row, row | {"image_id": keep})
    joined = {row["query_id"] for row in rows_where(tx, examples.c.image_id, [keep])}
    for row in rows_where(tx, examples.c.image_id, [copy]):
        if row["query_id"] not in joined:
            journal.change(examples, row, row | {"image_id": keep})
    for row in rows_where(tx, marks.c.image_id, [keep], marks.c.feedback_id.in_(_searches_by(keep))):
        journal.change(marks, row, None)


def _searches_by(image_id: int) -> sa.Select[int]:
    among_examples = sa.select(examples.c.query_id).where(examples.c.image_id == image_id)
    return sa.select(feedback.c.id).where(
        (feedback.c.image_id == image_id) | feedback.c.query_id.in_(among_examples)
    )


def _take_marks(journal: _Journal, keep: int, copy: int) -> None:
    own = {row["feedback_id"]: row for row in rows_where(journal.tx, marks.c.image_id, [keep])}
    for row in rows_where(
        journal.tx, marks.c.image_id, [copy], marks.c.feedback_id.not_in(_searches_by(keep))
    ):
        if (present := own.get(row["feedback_id"])) is None:
            journal.change(marks, None, row | {"image_id": keep})
        elif present["relevant"] is None and row["relevant"] is not None:
            journal.change(marks, present, present | {name: row[name] for name in ("relevant", "revision")})


def _take_clicks(journal: _Journal, keep: int, copy: int) -> None:
    for record_id in journal.tx.scalars(sa.select(clicks.c.id).where(clicks.c.image_id == copy)).all():
        journal.change(clicks, {"id": record_id, "image_id": copy}, {"id": record_id, "image_id": keep})
    own, theirs = (
        {row["copy_id"] for row in rows_where(journal.tx, merged_copies.c.image_id, [i])}
        for i in (keep, copy)
    )
    for copy_id in sorted({copy, *theirs} - own):
        journal.change(merged_copies, None, {"copy_id": copy_id, "image_id": keep})


def _take_pairs(journal: _Journal, keep: int, copy: int) -> None:
    def partners(image_id: int) -> dict[tuple[int, int], Row]:
        rows = [row for end in (pairs.c.a, pairs.c.b) for row in rows_where(journal.tx, end, [image_id])]
        return {(row["lens_id"], row["a"] + row["b"] - image_id): row for row in rows}

    own = partners(keep)
    for (lens_id, other), row in partners(copy).items():
        if other != keep and (lens_id, other) not in own:
            del row["id"]
            journal.change(pairs, None, row | {"a": min(keep, other), "b": max(keep, other)})


def _take_collection_marks(journal: _Journal, keep: int, copy: int) -> None:
    table = tables.collection_marks
    own = {row["collection_id"] for row in rows_where(journal.tx, table.c.image_id, [keep])}
    for row in rows_where(journal.tx, table.c.image_id, [copy]):
        if row["collection_id"] not in own:
            journal.change(table, None, row | {"image_id": keep})


def _says(row: Row) -> tuple[object, object]:
    return row.get("relevant"), row.get("similarity")


def _has_parents(tx: sa.Connection, table: sa.Table, row: Row) -> bool:
    return all(rows_where(tx, key.column, [row[key.parent.name]]) for key in table.foreign_keys)


def _is(table: sa.Table, row: Row) -> sa.ColumnElement[bool]:
    return sa.and_(*(column == row[column.name] for column in table.primary_key))
