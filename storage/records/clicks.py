"""Stores click records. No write, and no read that has a limit, costs more because there are many."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from likewise.storage.db.base import chunks, fetch, fetch_among, now
from likewise.storage.db.tables import clicks, lenses, queries
from likewise.storage.records.feedback import HEADER_COLUMNS, Header, QueryIds
from likewise.storage.records.queries import LIFETIME

MOST_KEPT = 1_000_000  # for each lens
MOST_SHOWN = 1000

_PAGE = 200
_INSERT = clicks.insert()
_AS_STORED = """SELECT id, visitor, revision, image_id, query_id, CAST(clicked AS TEXT), CAST(chosen AS TEXT)
    FROM clicks WHERE lens_id = ? AND {} = ?"""
_NEVER = datetime.fromisoformat("9999-01-01")
_SELECT = sa.select(clicks, *HEADER_COLUMNS).select_from(clicks.join(lenses).outerjoin(queries))


@dataclass(frozen=True)
class Clicks:
    """`chosen` is among `clicked`, and that among `shown`. All are in the order shown."""

    shown: tuple[int, ...]
    clicked: tuple[int, ...]
    chosen: tuple[int, ...]

    @classmethod
    def of(cls, shown: Iterable[int], clicked: Iterable[int], chosen: Iterable[int]) -> "Clicks":
        """Drops repeats and what was not shown, and counts what was chosen as clicked."""
        page, taken = tuple(dict.fromkeys(shown)), set(chosen)
        opened = taken.union(clicked)
        return cls(page, tuple(i for i in page if i in opened), tuple(i for i in page if i in taken))

    def up_to(self, last_id: int) -> "Clicks":
        """Leaves out the images that the library got after this one."""
        return Clicks.of((i for i in self.shown if i <= last_id), self.clicked, self.chosen)


@dataclass(frozen=True)
class ClickRecord(Header):
    revision: int
    clicks: Clicks


class AsStored(NamedTuple):
    """Part of a record, in which deleted images are still named."""

    id: int
    visitor: int | None  # None unless the public key alone reported its clicks
    revision: int
    image_id: int | None
    query_id: int | None
    clicked: list[int]
    chosen: list[int]


def add(
    tx: sa.Connection,
    record_id: int,
    lens_id: int,
    key: str | None,
    query: QueryIds,
    new: Clicks,
    revision: int,
    visitor: int | None = None,
) -> None:
    """Adds a record, and drops the lens's oldest beyond `MOST_KEPT`."""
    owners = {"id": record_id, "lens_id": lens_id, "key": key, "image_id": query[0], "query_id": query[1]}
    facts = {"has_click": bool(new.clicked), "revision": revision, "visitor": visitor, "updated_at": now()}
    tx.execute(_INSERT, owners | vars(new) | facts)
    if query_id := query[1]:
        # Otherwise each new query would look at all of these to see whether they can go.
        tx.execute(queries.update().where(queries.c.id == query_id).values(expires_at=_NEVER))
    if (excess := _count(tx, lens_id, 1) - MOST_KEPT) > 0:
        oldest = sa.select(clicks.c.id).where(clicks.c.lens_id == lens_id).order_by(clicks.c.id)
        delete(tx, tx.scalars(oldest.limit(excess)).all())


def update(tx: sa.Connection, record_id: int, **values: Any) -> None:
    tx.execute(clicks.update().where(clicks.c.id == record_id), values)


def delete(tx: sa.Connection, ids: Sequence[int]) -> None:
    for some in chunks(ids):
        doomed = clicks.delete().where(clicks.c.id.in_(some))
        gone = tx.execute(doomed.returning(clicks.c.lens_id, clicks.c.query_id)).all()
        count_in(tx, (row.lens_id for row in gone), -1)
        if asked := {row.query_id for row in gone if row.query_id}:
            _let_expire(tx, queries.c.id.in_(asked), sa.true())


def delete_all(tx: sa.Connection, lens_id: int) -> None:
    ours = clicks.c.lens_id == lens_id
    _let_expire(tx, queries.c.id.in_(sa.select(clicks.c.query_id).where(ours)), ~ours)
    tx.execute(clicks.delete().where(ours))
    tx.execute(lenses.update().where(lenses.c.id == lens_id).values(clicks=0))


def lenses_searched_by(tx: sa.Connection, image_ids: Sequence[int]) -> Iterable[int]:
    """Yields the lens of each record whose query is one of these images."""
    return tx.scalars(sa.select(clicks.c.lens_id).where(clicks.c.image_id.in_(image_ids)))


def count_in(tx: sa.Connection, lens_ids: Iterable[int], sign: int = 1) -> None:
    """Counts a record for each of `lens_ids`, or with a `sign` of -1 takes one off."""
    for lens_id, number in Counter(lens_ids).items():
        _count(tx, lens_id, sign * number)


def count(tx: sa.Connection, lens_id: int | None) -> int:
    select = sa.select(sa.func.sum(lenses.c.clicks))
    return int(tx.scalar(select if lens_id is None else select.where(lenses.c.id == lens_id)) or 0)


def by_ids(tx: sa.Connection, ids: Sequence[int]) -> dict[int, ClickRecord]:
    return {one.id: one for some in chunks(ids) for one in _read(tx, _SELECT.where(clicks.c.id.in_(some)))}


def by_key(tx: sa.Connection, lens_id: int, key: str) -> ClickRecord | None:
    return next(iter(_read(tx, _SELECT.where(clicks.c.lens_id == lens_id, clicks.c.key == key))), None)


def as_stored(tx: sa.Connection, lens_id: int, by: Literal["key", "visitor"], what: object) -> list[AsStored]:
    """Reads the record with a key, or a visitor's records, newest first."""
    rows = sorted(fetch(tx, _AS_STORED.format(by), lens_id, what), reverse=True)
    return [AsStored._make([*row[:-2], *map(json.loads, row[-2:])]) for row in rows]


def newest_first(
    tx: sa.Connection, lens_id: int | None, before: int | None = None, *, has_click: bool | None = None
) -> Iterator[ClickRecord]:
    """Yields the records, reading a few at a time."""
    select = _SELECT.order_by(clicks.c.id.desc()).limit(_PAGE)
    if lens_id is not None:
        select = select.where(clicks.c.lens_id == lens_id)
    if has_click is not None:
        select = select.where(clicks.c.has_click == has_click)
    while page := _read(tx, select if before is None else select.where(clicks.c.id < before)):
        yield from page
        before = page[-1].id


def _count(tx: sa.Connection, lens_id: int, more: int) -> int:
    change = "UPDATE lenses SET clicks = clicks + ? WHERE id = ? RETURNING clicks"
    return int(fetch(tx, change, more, lens_id)[0][0])


def _let_expire(tx: sa.Connection, among: sa.ColumnElement[bool], staying: sa.ColumnElement[bool]) -> None:
    """Lets queries expire, unless one of the `staying` records refers to them."""
    is_held = sa.exists().where(clicks.c.query_id == queries.c.id, staying)
    tx.execute(queries.update().where(among, ~is_held).values(expires_at=now() + LIFETIME))


def _read(tx: sa.Connection, select: sa.Select[Any]) -> list[ClickRecord]:
    rows = [row._asdict() for row in tx.execute(select)]
    present = _present_ids(tx, {image_id for row in rows for image_id in row["shown"]})
    for row in rows:
        lists = (map(present.get, row.pop(name)) for name in ("shown", "clicked", "chosen"))
        row["clicks"] = Clicks.of(*([i for i in ids if i and i != row["image_id"]] for ids in lists))
        del row["has_click"], row["visitor"]
    return [ClickRecord(**row) for row in rows]


def _present_ids(tx: sa.Connection, ids: Collection[int]) -> dict[int, int]:
    """Maps each id to itself or to the image that it was merged into, and leaves out deleted ones."""
    present = {row[0]: row[0] for row in fetch_among(tx, "SELECT id FROM images WHERE id", ids)}
    if gone := [image_id for image_id in ids if image_id not in present]:
        present.update(fetch_among(tx, "SELECT copy_id, image_id FROM merged_copies WHERE copy_id", gone))
    return present
