"""Filters, sorts, pages and counts the images."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from typing import Any, Literal, NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from likewise.storage.arrays import Ids
from likewise.storage.db.base import fetch_ids
from likewise.storage.db.tables import IS_COMPANION, images
from likewise.storage.records import copy_folders, revisions
from likewise.storage.records.conditions import Condition, conditions_of
from likewise.storage.records.expressions import AllOf, Expression, OneOf, comparisons, operands
from likewise.storage.records.images import SELECT_IMAGES, Image, sort_name


@dataclass(frozen=True)
class ImageFilter:
    where: Expression | None = None

    @property
    def parts(self) -> list[Expression]:
        """What must all hold."""
        return list(operands(self.where, AllOf)) if self.where else []

    @property
    def is_empty(self) -> bool:
        return not self.parts

    @property
    def folders(self) -> frozenset[str]:
        """The folders that it asks for, and not those that it rules out."""
        asked = (one for part in self.parts for one, negations in comparisons(part) if negations % 2 == 0)
        named = (one for one in asked if isinstance(one, OneOf) and one.field == "folder")
        return frozenset(str(folder) for one in named for folder in one.values)

    @property
    def collection(self) -> int | None:
        """The collection that all who pass are in, if it names one."""
        named = (part for part in self.parts if isinstance(part, OneOf) and part.field == "collection")
        return next((int(str(one.values[0])) for one in named if len(one.values) == 1), None)

    def conditions(self, *, row_by_row: bool = False) -> list[sa.ColumnElement[bool]]:
        """Words it on `images`. `row_by_row` is faster where few rows are asked about, or most pass."""
        return [part.on_images(row_by_row=row_by_row) for part in conditions_of(self.parts)]


def matching(tx: sa.Connection, wanted: ImageFilter) -> Ids:
    """Fetches the ids that pass, ascending."""
    if not (parts := conditions_of(wanted.parts)):
        return fetch_ids(tx, sa.select(images.c.id))
    each = (_distinct_ids(tx, part.ids()) for part in parts)
    return reduce(lambda some, others: some[np.isin(some, others, assume_unique=True)], each)


def matching_if_few(tx: sa.Connection, wanted: ImageFilter, few: int) -> Ids | None:
    """Fetches the ids that pass, or None if each condition alone lets more than `few` pass."""
    parts = conditions_of(wanted.parts)
    for part in parts:
        if tx.execute(part.ids().offset(few).limit(1)).first() is None:
            return _passing(tx, [each for each in parts if each is not part], _distinct_ids(tx, part.ids()))
    return None


def passing(tx: sa.Connection, wanted: ImageFilter, ids: Ids) -> NDArray[np.bool_]:
    return np.isin(ids, _passing(tx, conditions_of(wanted.parts), ids))


def _passing(tx: sa.Connection, parts: list[Condition], ids: Ids) -> Ids:
    for part in parts:
        # Inside CASE, no condition can tempt the planner away from the ids.
        verdict = sa.select(sa.case((part.test, part.owner)).label("id")).select_from(part.owner.table)
        asked = verdict if part.owner.table is images or part.is_wide else part.ids()
        # The ids go into the statement after it is compiled, so that the compiled one is used again.
        among: Any = sa.bindparam("among", ids.tolist(), expanding=True, literal_execute=True)
        ids = _distinct_ids(tx, asked.where(part.owner.in_(among)))
    return ids


def _distinct_ids(tx: sa.Connection, select: sa.Select[Any]) -> Ids:
    ascending = fetch_ids(tx, select)
    return np.asarray(ascending[np.diff(ascending, prepend=-1) != 0])


Sort = Literal["added", "date", "name", "source"]
Position = tuple[int | datetime | str, int]  # an image's id, date, name or number in its file, and its id

_SORT_COLUMNS: Mapping[Sort, sa.Column[Any]] = {
    "added": images.c.id,
    "date": images.c.dated_at,
    "name": images.c.sort_name,
    "source": images.c.part,
}


class FoldedSources(NamedTuple):
    """What becomes of a list if it shows of each file only the first image that passes."""

    hidden: int = 0  # how many images it loses
    stand_ins: tuple[int, ...] = ()  # those that are shown for a file whose first image does not pass


@dataclass(frozen=True)
class Order:
    """One list of images."""

    wanted: ImageFilter
    sort: Sort
    descending: bool
    is_long: bool = False  # whether many images pass the filter
    folds_raw: bool = False  # whether a RAW file or a clip is left out where its partner passes too
    folded: FoldedSources = FoldedSources()  # noqa: RUF009 - It is a tuple.

    def position_of(self, image: Image) -> Position:
        return getattr(image, "name" if self.sort == "name" else _SORT_COLUMNS[self.sort].name), image.id


def page(tx: sa.Connection, order: Order, limit: int, after: Position | None, offset: int) -> list[Image]:
    """Reads a page. With `after`, the previous page's last position, a deep one costs no more."""
    key = list(dict.fromkeys([_SORT_COLUMNS[order.sort], images.c.id]))
    columns = [part.desc() if order.descending else part.asc() for part in key]
    conditions = order.wanted.conditions(row_by_row=order.is_long)
    if order.folds_raw:
        conditions.append(~_is_folded(order.wanted))
    if order.folded.hidden:
        shown: Any = sa.bindparam("shown", order.folded.stand_ins, expanding=True, literal_execute=True)
        conditions.append((sa.func.coalesce(images.c.part, 0) == 0) | images.c.id.in_(shown))
    if order.is_long and conditions and order.sort != "source":
        # Inside CASE, no condition can tempt the planner away from the sort order's index.
        conditions = [sa.case((sa.and_(*conditions), 1)) == 1]
    if after:
        after = (sort_name(after[0]), after[1]) if isinstance(after[0], str) else after
        own, bound = (images.c.id, after[1]) if order.sort == "added" else (sa.tuple_(*key), after)
        conditions.append(own < bound if order.descending else own > bound)
    # Ids alone are skipped along the sort order's index, without reading the rows.
    chosen = sa.select(images.c.id).where(*conditions).order_by(*columns).limit(limit).offset(offset)
    rows = tx.execute(SELECT_IMAGES.where(images.c.id.in_(chosen.correlate(None))).order_by(*columns))
    return [Image(*row) for row in rows]


def count(tx: sa.Connection, wanted: ImageFilter) -> int:
    if not (parts := conditions_of(wanted.parts)):
        return revisions.state(tx).image_count
    select = sa.select(sa.func.count()).select_from(images)
    # Only one condition is split: the cases of several would multiply.
    split = next((part for part in parts if part.cases), parts[0])
    select = select.where(*(part.on_images(row_by_row=False) for part in parts if part is not split))
    cases = split.cases or [split.on_images(row_by_row=False)]
    return sum(tx.execute(select.where(case)).scalar_one() for case in cases)


def count_folded(tx: sa.Connection, wanted: ImageFilter, *, is_long: bool) -> int:
    """Counts the RAW files and clips that pass together with their partners."""
    select = sa.select(sa.func.count()).select_from(images).where(_is_folded(wanted))
    return tx.execute(select.where(*wanted.conditions(row_by_row=is_long))).scalar_one()


def fold_sources(tx: sa.Connection, wanted: ImageFilter, *, is_long: bool) -> FoldedSources:
    """Takes one pass over the parts. Asking of each whether an earlier one passes takes quadratic time."""
    passing = sa.select(
        images.c.source_id, sa.func.min(images.c.part).label("part"), sa.func.count().label("n")
    )
    passing = passing.where(images.c.source_id.is_not(None), *wanted.conditions(row_by_row=is_long))
    files = passing.group_by(images.c.source_id).subquery()
    first = images.alias()
    is_first = (first.c.source_id == files.c.source_id) & (first.c.part == files.c.part)
    stand_in = sa.case((files.c.part > 0, sa.select(first.c.id).where(is_first).scalar_subquery()))
    hidden, ids = tx.execute(
        sa.select(sa.func.sum(files.c.n - 1), sa.func.aggregate_strings(sa.cast(stand_in, sa.Text), " "))
    ).one()
    return FoldedSources(int(hidden or 0), tuple(map(int, (ids or "").split())))


def _is_folded(wanted: ImageFilter) -> sa.ColumnElement[bool]:
    is_paired = sa.and_(IS_COMPANION, images.c.partner_id.is_not(None))
    if wanted.is_empty:
        return is_paired
    # Conditions speak of `images`. Inside, that name stands for the partner, so the RAW file needs another.
    raw = images.alias()
    partner = sa.exists().where(images.c.id == raw.c.partner_id, *wanted.conditions(row_by_row=True))
    return is_paired & sa.exists().where(raw.c.id == images.c.id, partner.correlate(raw))


def folder_counts(tx: sa.Connection) -> Counter[str]:
    """Counts the images in and below each folder, also one that holds only copies or other folders."""
    counts = copy_folders.counts(tx)
    for folder, size in tx.execute(sa.select(images.c.folder, sa.func.count()).group_by(images.c.folder)):
        counts.update(dict.fromkeys(copy_folders.with_ancestors(folder), size))
    return counts
