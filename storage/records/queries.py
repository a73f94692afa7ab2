"""Queries that are not one library image. They expire, unless feedback or a collection refers to them."""

import json
import re
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from hashlib import sha256
from typing import Any, NamedTuple

import sqlalchemy as sa

from likewise.storage.db.base import execute_among, fetch, now, run
from likewise.storage.db.tables import clicks, collections, examples, feedback, queries
from likewise.storage.records import settings
from likewise.storage.records.vectors import VectorRow

LIFETIME = timedelta(hours=24)
MOST_KEPT = 50_000  # about 1 GB
NO_PICTURE = b"vectors:"
"""With a digest of its vectors, it takes the place of the picture of an example that has only those."""

Edges = tuple[float, float, float, float]
"""A box: its left, top, right and bottom, in fractions of a picture."""

UNSTORED = 0
"""The id of a query that is wholly told by its public_id, and of its example. It has no rows until `kept`."""

_THING = re.compile(r"([1-9][0-9]{0,17})((?:-(?:0|[1-9][0-9]{0,3}|10000)){4})")
_NARROWEST = 0.06  # No region is narrower.
_LONGEST_GAP = 100  # between ids, which failed transactions use up
_USERS = (feedback, clicks, collections)
_UNUSED = sa.and_(*(~sa.exists().where(table.c.query_id == queries.c.id) for table in _USERS))
_BY_PUBLIC_ID = """SELECT q.id, e.id, e.image_id, CAST(e.box AS TEXT), v.fingerprint, v.data, q.colour,
    q.text, q.but, q.without FROM queries q LEFT JOIN examples e ON e.query_id = q.id
    LEFT JOIN example_vectors v ON v.example_id = e.id AND v.fingerprint IN ({}) WHERE q.public_id = ?
    AND (q.expires_at >= ? OR EXISTS (SELECT 1 FROM feedback f WHERE f.query_id = q.id)
        OR EXISTS (SELECT 1 FROM collections c WHERE c.query_id = q.id))
    ORDER BY e.id"""


class Words(NamedTuple):
    """A query's words. It has either a `text` or examples, and `but` only beside examples."""

    text: str | None = None
    but: str | None = None  # how the results should differ from the examples
    without: str | None = None  # what they should not show


NO_WORDS = Words()
WORD_COLUMNS = tuple(queries.c[name] for name in Words._fields)


class Example(NamedTuple):
    id: int
    image_id: int | None  # None for a picture from outside
    box: Edges | None = None  # of the thing that is looked for


@dataclass(frozen=True)
class Query:
    id: int
    public_id: str
    words: Words
    examples: tuple[Example, ...]
    vectors: tuple[VectorRow, ...] = ()  # of outside pictures and of things, as far as they were asked for
    colour: str | None = None  # of which its only example is a swatch

    @property
    def is_inside(self) -> bool:
        """Whether it looks for a thing inside pictures."""
        return any(example.box for example in self.examples)

    @property
    def image_ids(self) -> list[int]:
        return [example.image_id for example in self.examples if example.image_id]

    @property
    def outside_ids(self) -> list[int]:
        return [example.id for example in self.examples if not example.image_id]


@dataclass(frozen=True)
class Content:
    """What a query asks with. It is equal for queries that ask the same."""

    words: Words
    image_ids: frozenset[int] = frozenset()
    pictures: frozenset[bytes] = frozenset()
    boxes: frozenset[Edges] = frozenset()


def edges_of(stored: Sequence[float] | str | None) -> Edges | None:
    """Reads a column of boxes, which plain SQL gives as text."""
    if stored is None:
        return None
    left, top, right, bottom = map(float, json.loads(stored) if isinstance(stored, str) else stored)
    return left, top, right, bottom


def is_of_a_thing(query_id: sa.ColumnElement[Any]) -> sa.Exists:
    thing = queries.alias()
    return sa.exists().where(thing.c.id == query_id, thing.c.inside)


def create(tx: sa.Connection, words: Words = NO_WORDS, colour: str | None = None) -> tuple[int, str]:
    """Creates a query, and returns its id and public_id. Expired queries make way for it."""
    public_id = secrets.token_hex(16)
    insert = queries.insert().values(public_id=public_id, expires_at=now() + LIFETIME, **words._asdict())
    query_id: int = tx.execute(insert.values(colour=colour).returning(queries.c.id)).scalar_one()
    too_old = query_id - MOST_KEPT
    tx.execute(queries.delete().where(queries.c.id.between(too_old - _LONGEST_GAP, too_old), _UNUSED))
    delete_expired(tx)
    return query_id, public_id


def name_of_thing(image_id: int, box: Edges) -> str:
    """Gives a public_id for a box in a library image, which spares its search a write, and never expires."""
    return "-".join(map(str, [image_id, *(round(10_000 * edge) for edge in box)]))


def image_named_by(public_id: str) -> int | None:
    """Reads the image's id out of a `name_of_thing`."""
    return int(name[1]) if (name := _THING.fullmatch(public_id)) else None


def kept(tx: sa.Connection, query: Query) -> int:
    """Gives the id by which other rows can refer to a query, and stores one that is `UNSTORED`."""
    if query.id != UNSTORED:
        return query.id
    delete_expired(tx)
    if (query_id := tx.scalar(sa.select(queries.c.id).where(queries.c.public_id == query.public_id))) is None:
        query_id = create(tx)[0]
        tx.execute(queries.update().where(queries.c.id == query_id).values(public_id=query.public_id))
    for _, image_id, box in query.examples:
        add_example(tx, query_id, image_id or 0, box)
    return int(query_id)


def delete_expired(tx: sa.Connection) -> None:
    tx.execute(queries.delete().where(queries.c.expires_at < now(), _UNUSED))


def delete_unsorted(tx: sa.Connection) -> None:
    """Deletes the unused queries from before format 3, whose photos may be shoppers'."""
    last = int(settings.get(tx, "last_unsorted_query") or 0)
    tx.execute(queries.delete().where(queries.c.id <= last, _UNUSED))


def add_example(tx: sa.Connection, query_id: int, source: int | bytes, box: Edges | None = None) -> int:
    """Adds a library image's id, or an encoded picture, to a query. A `box` makes that one of a thing."""
    if box:
        run(tx, "UPDATE queries SET inside = TRUE WHERE id = ?", query_id)
    column = "image_id" if isinstance(source, int) else "picture"
    insert = examples.insert().returning(examples.c.id)
    return int(tx.execute(insert, {"query_id": query_id, column: source, "box": box}).scalar_one())


def by_public_id(tx: sa.Connection, public_id: str, fingerprints: Collection[str] = ()) -> Query | None:
    """Reads a query, and in the same round trip its examples' vectors with these `fingerprints`."""
    select = _BY_PUBLIC_ID.format(",".join("?" * len(fingerprints)) or "NULL")
    rows = fetch(tx, select, *fingerprints, public_id, now().isoformat(" ", "microseconds"))
    parts = tuple(dict.fromkeys(Example(row[1], row[2], edges_of(row[3])) for row in rows if row[1]))
    vectors = tuple((row[1], row[4], row[5]) for row in rows if row[4])
    words = Words(*rows[0][7:]) if rows else NO_WORDS
    if parts or words.text:
        return Query(rows[0][0], public_id, words, parts, vectors, rows[0][6])
    return _named_thing(tx, public_id)


def _named_thing(tx: sa.Connection, public_id: str) -> Query | None:
    if not (name := _THING.fullmatch(public_id)):
        return None
    left, top, right, bottom = (int(edge) / 10_000 for edge in name[2].split("-")[1:])
    if min(right - left, bottom - top) < _NARROWEST or not fetch(
        tx, "SELECT 1 FROM images WHERE id = ?", int(name[1])
    ):
        return None
    return Query(
        UNSTORED, public_id, NO_WORDS, (Example(UNSTORED, int(name[1]), (left, top, right, bottom)),)
    )


def by_ids(tx: sa.Connection, ids: Iterable[int]) -> dict[int, Query]:
    """Leaves out a query whose examples were all deleted."""
    found = defaultdict[tuple[int, str, Words], list[Example]](list)
    facts = (
        queries.c.id,
        queries.c.public_id,
        examples.c.id,
        examples.c.image_id,
        examples.c.box,
        *WORD_COLUMNS,
    )
    select = sa.select(*facts).outerjoin_from(queries, examples).order_by(examples.c.id)
    rows = execute_among(tx, select, queries.c.id, sorted(set(ids)))
    for query_id, public_id, example_id, image_id, box, *texts in rows:
        if (words := Words(*texts)).text or example_id:
            found[query_id, public_id, words] += (
                [Example(example_id, image_id, edges_of(box))] if example_id else []
            )
    return {key[0]: Query(*key, tuple(parts)) for key, parts in found.items()}


def picture(tx: sa.Connection, example_id: int) -> bytes | None:
    encoded: bytes | None = tx.scalar(sa.select(examples.c.picture).where(examples.c.id == example_id))
    return encoded


def in_place_of_picture(tx: sa.Connection, example_id: int) -> bytes:
    """Makes what stands for an example of which only the stored vectors are kept."""
    rows = fetch(tx, "SELECT fingerprint, data FROM example_vectors WHERE example_id = ?", example_id)
    digest = sha256(b"".join(key.encode() + data for key, data in sorted(rows)))
    return NO_PICTURE + digest.hexdigest().encode()


def content_of(tx: sa.Connection, query: Query) -> Content:
    outside = (picture(tx, one.id) or b"" for one in query.examples if not one.image_id)
    boxes = frozenset(one.box for one in query.examples if one.box)
    return Content(query.words, frozenset(query.image_ids), frozenset(outside), boxes)


def marked_boxes(tx: sa.Connection, source: int | bytes) -> list[Edges]:
    """Lists the boxes of the things in a library image, or in an encoded picture, that have marks."""
    column = "image_id" if isinstance(source, int) else "picture"
    select = f"""SELECT CAST(e.box AS TEXT) FROM examples e WHERE e.{column} = ? AND e.box IS NOT NULL
        AND e.query_id IN (SELECT query_id FROM feedback) ORDER BY e.id"""
    return [box for row in fetch(tx, select, source) if (box := edges_of(row[0]))]


def judged_with(tx: sa.Connection, content: Content) -> list[int]:
    """Lists the ids of the queries that have feedback and this content."""
    # Most things have no marks, which plain SQL tells in a tenth of the time.
    if (
        content.boxes
        and content.image_ids
        and content.boxes.isdisjoint(marked_boxes(tx, min(content.image_ids)))
    ):
        return []
    same_words = (column == words for column, words in zip(WORD_COLUMNS, content.words, strict=True))
    judged = sa.select(feedback.c.query_id).distinct().join_from(feedback, queries).where(*same_words)
    if content.words.text is not None:
        return list(tx.scalars(judged))
    shares_an_example = (
        examples.c.image_id == min(content.image_ids)
        if content.image_ids
        else sa.func.length(examples.c.picture) == len(min(content.pictures))
    )
    candidates = judged.join_from(queries, examples).where(shares_an_example)
    return [one.id for one in by_ids(tx, tx.scalars(candidates)).values() if content_of(tx, one) == content]
