"""Filters, sorts, pages and counts the images."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import reduce
from itertools import product
from typing import Any, Literal

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from likewise.storage.arrays import Ids
from likewise.storage.db.base import fetch_ids, listed
from likewise.storage.db.tables import attributes, copy_folders, images, tags
from likewise.storage.records import revisions
from likewise.storage.records.catalogue import indexable
from likewise.storage.records.copy_folders import counts as copy_counts
from likewise.storage.records.copy_folders import with_ancestors
from likewise.storage.records.images import SELECT_IMAGES, Image


@dataclass(frozen=True)
class _Condition:
    owner: sa.Column[int]  # the image's id, in the table that `test` speaks of
    test: sa.ColumnElement[bool]
    # Where no one index serves `test`: tests that each have one, and that pass the same images, each once.
    cases: tuple[sa.ColumnElement[bool], ...] = ()

    def ids(self) -> sa.Select[Any]:
        if self.cases:
            return sa.select(sa.union_all(*(sa.select(self.owner).where(c) for c in self.cases)).subquery())
        return sa.select(self.owner.label("id")).where(self.test).correlate(None)

    def on_images(self, *, row_by_row: bool) -> sa.ColumnElement[bool]:
        if self.owner.table is images and (row_by_row or not self.cases):
            return self.test
        return (
            sa.exists().where(self.owner == images.c.id, self.test)
            if row_by_row
            else images.c.id.in_(self.ids())
        )


@dataclass(frozen=True)
class ImageFilter:
    """Images with all these tags, in this folder or below it, dated within these days, and so on."""

    tags: tuple[str, ...] = ()
    folder: str | None = None
    date_from: date | None = None
    date_to: date | None = None
    external_ids: tuple[str, ...] = ()  # any of them
    groups: tuple[str, ...] = ()  # any of them
    metadata: tuple[tuple[str, str], ...] = ()  # all of them
    missing: bool | None = None
    ids: tuple[int, ...] = ()  # any of them

    @property
    def is_empty(self) -> bool:
        return not self._parts()

    def conditions(self, *, row_by_row: bool = False) -> list[sa.ColumnElement[bool]]:
        """Words it on `images`. `row_by_row` is faster where few rows are asked about, or most pass."""
        return [part.on_images(row_by_row=row_by_row) for part in self._parts()]

    def _parts(self) -> list[_Condition]:
        own: list[sa.ColumnElement[bool]] = []
        if self.ids:
            own.append(images.c.id.in_(self.ids))
        if self.date_from or self.date_to:
            first, last = self.date_from or date.min, self.date_to or date.max
            own.append(
                images.c.dated_at.between(datetime.combine(first, time.min), datetime.combine(last, time.max))
            )
        if self.external_ids:
            own.append(images.c.external_id.in_(self.external_ids))
        if self.groups:
            own.append(images.c.group.in_(self.groups))
        if self.missing is not None:
            own.append(images.c.missing == self.missing)
        described = [
            (attributes.c.key == indexable(key)) & (attributes.c.value == indexable(value))
            for key, value in self.metadata
        ]
        folder = (self.folder or "").strip("/")
        return [
            *(_Condition(images.c.id, test) for test in own),
            *([_in_folder(folder)] if folder else []),
            *(_Condition(tags.c.image_id, tags.c.tag == tag) for tag in self.tags),
            *(_Condition(attributes.c.image_id, test) for test in described),
        ]


def _in_folder(folder: str) -> _Condition:
    """Passes the images that are shown in or below the folder, and those with a copy there."""

    def is_within(column: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
        # A range, unlike LIKE, uses the index and gives % and _ no meaning. "0" follows "/".
        return (column >= folder) & (column < f"{folder}0") & ((column == folder) | (column >= f"{folder}/"))

    is_shown, is_copied = is_within(images.c.folder), is_within(copy_folders.c.folder)
    copies = sa.select(copy_folders.c.image_id).where(is_copied)
    # The first is evaluated once, and spares a folder without copies a look-up for each image.
    has_copy = copies.exists() & copies.where(copy_folders.c.image_id == images.c.id).exists()
    return _Condition(images.c.id, is_shown | has_copy, (is_shown, images.c.id.in_(copies) & ~is_shown))


def matching(tx: sa.Connection, wanted: ImageFilter) -> Ids:
    """Fetches the ids that pass, ascending. The filter must not be empty."""
    each = (fetch_ids(tx, part.ids()) for part in wanted._parts())
    return reduce(lambda some, others: some[np.isin(some, others, assume_unique=True)], each)


def matching_if_few(tx: sa.Connection, wanted: ImageFilter, few: int) -> Ids | None:
    """Fetches the ids that pass, or None if each condition alone lets more than `few` pass."""
    parts = wanted._parts()
    for part in parts:
        if tx.execute(part.ids().offset(few).limit(1)).first() is None:
            ids = fetch_ids(tx, part.ids())
            return ids[passing(tx, wanted, ids)] if len(parts) > 1 else ids
    return None


def passing(tx: sa.Connection, wanted: ImageFilter, ids: Ids) -> NDArray[np.bool_]:
    left = ids
    for part in wanted._parts():
        # Inside CASE, no condition can tempt the planner away from the ids.
        verdict = sa.select(sa.case((part.test, part.owner)).label("id")).select_from(part.owner.table)
        asked = verdict if part.owner.table is images else part.ids()
        left = fetch_ids(tx, asked.where(sa.text(f"{part.owner} IN {listed(left.tolist())}")))
    return np.isin(ids, left)


Sort = Literal["added", "date", "name"]
Position = tuple[int | datetime | str, int]  # an image's sort key and id

_SORT_COLUMNS: Mapping[Sort, sa.Column[Any]] = {
    "added": images.c.id,
    "date": images.c.dated_at,
    "name": images.c.sort_name,
}


@dataclass(frozen=True)
class Order:
    """One list of images."""

    wanted: ImageFilter
    sort: Sort
    descending: bool
    is_long: bool = False  # whether many images pass the filter

    def columns(self) -> list[sa.UnaryExpression[Any]]:
        return [part.desc() if self.descending else part.asc() for part in self._key()]

    def select(self, *columns: sa.ColumnElement[Any], after: Position | None) -> sa.Select[Any]:
        conditions = self.wanted.conditions(row_by_row=self.is_long)
        if self.is_long and conditions:
            # Inside CASE, no condition can tempt the planner away from the sort order's index.
            conditions = [sa.case((sa.and_(*conditions), 1)) == 1]
        if after:
            key, bound = (images.c.id, after[1]) if self.sort == "added" else (sa.tuple_(*self._key()), after)
            conditions.append(key < bound if self.descending else key > bound)
        return sa.select(*columns).where(*conditions).order_by(*self.columns())

    def _key(self) -> list[sa.Column[Any]]:
        return list(dict.fromkeys([_SORT_COLUMNS[self.sort], images.c.id]))


def page(
    tx: sa.Connection, order: Order, limit: int, after: Position | None = None, offset: int = 0
) -> list[Image]:
    """Reads a page. With `after`, the previous page's last position, a deep one costs no more."""
    # Ids alone are skipped along the sort order's index, without reading the rows.
    chosen = order.select(images.c.id, after=after).limit(limit).offset(offset).correlate(None)
    rows = tx.execute(SELECT_IMAGES.where(images.c.id.in_(chosen)).order_by(*order.columns()))
    return [Image(*row) for row in rows]


def position(tx: sa.Connection, order: Order, after: Position | None, steps: int) -> Position | None:
    """Finds the position of the image that lies so many `steps` further on."""
    select = order.select(_SORT_COLUMNS[order.sort].label("key"), images.c.id, after=after)
    row = tx.execute(select.limit(1).offset(steps - 1)).first()
    return (row.key, row.id) if row else None


def count(tx: sa.Connection, wanted: ImageFilter) -> int:
    if not (parts := wanted._parts()):
        return revisions.state(tx).image_count
    select = sa.select(sa.func.count()).select_from(images)
    cases = product(*(part.cases or [part.on_images(row_by_row=False)] for part in parts))
    return sum(tx.execute(select.where(*conditions)).scalar_one() for conditions in cases)


def folder_counts(tx: sa.Connection) -> Counter[str]:
    """Counts the images in and below each folder, also one that holds only copies or other folders."""
    counts = copy_counts(tx)
    for folder, size in tx.execute(sa.select(images.c.folder, sa.func.count()).group_by(images.c.folder)):
        counts.update(dict.fromkeys(with_ancestors(folder), size))
    return counts
