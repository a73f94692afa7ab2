"""Stores the pairs of images that the user graded directly, or had made from labels."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import sqlalchemy as sa

from likewise.storage.db.base import chunks
from likewise.storage.db.tables import lenses, pairs

Source = Literal["tags", "folders"]


class Pair(NamedTuple):
    a: int
    b: int
    similarity: float
    source: Source | None = None  # None if the user graded it

    @property
    def ends(self) -> tuple[int, int]:
        return min(self.a, self.b), max(self.a, self.b)


class StoredPair(NamedTuple):
    id: int
    lens_id: int
    lens: str
    pair: Pair


_FACTS = [pairs.c[name] for name in Pair._fields]
_SELECT = sa.select(pairs.c.id, pairs.c.lens_id, lenses.c.name, *_FACTS).join_from(pairs, lenses)


def put(tx: sa.Connection, lens_id: int, graded: Iterable[Pair], revision: int) -> int:
    """Stores pairs, and returns how many changed. The last grade of two images, in either order, holds."""
    last = {pair.ends: pair for pair in graded}
    rows = [{"x": a, "y": b, "grade": p.similarity, "origin": p.source} for (a, b), p in last.items()]
    if not rows:
        return 0
    same = (pairs.c.lens_id == lens_id) & (pairs.c.a == sa.bindparam("x")) & (pairs.c.b == sa.bindparam("y"))
    regraded = pairs.c.similarity != sa.bindparam("grade")
    tx.execute(
        pairs.delete().where(same, regraded | pairs.c.source.is_distinct_from(sa.bindparam("origin"))), rows
    )
    # A pair sent again with the same grade keeps its revision, so that a retry is not new feedback.
    fresh = sa.select(
        sa.literal(lens_id),
        sa.bindparam("x", type_=sa.BigInteger),
        sa.bindparam("y", type_=sa.BigInteger),
        sa.bindparam("grade", type_=sa.Float),
        sa.bindparam("origin", type_=sa.Text),
        sa.literal(revision),
    ).where(~sa.exists().where(same))
    insert = pairs.insert().from_select(["lens_id", *Pair._fields, "revision"], fresh)
    return tx.execute(insert.execution_options(preserve_rowcount=True), rows).rowcount


def of_lens(tx: sa.Connection, lens_id: int) -> list[Pair]:
    select = sa.select(*_FACTS).where(pairs.c.lens_id == lens_id)
    return [Pair(*row) for row in tx.execute(select.order_by(pairs.c.id))]


def get(tx: sa.Connection, pair_id: int) -> StoredPair | None:
    row = tx.execute(_SELECT.where(pairs.c.id == pair_id)).first()
    return StoredPair(row[0], row[1], row[2], Pair(*row[3:])) if row else None


def newest_first(
    tx: sa.Connection,
    lens_id: int | None,
    source: Source | None,
    limit: int | None = None,
    before: int | None = None,
) -> list[StoredPair]:
    select = _SELECT.where(*_among(lens_id, source)).order_by(pairs.c.id.desc()).limit(limit)
    rows = tx.execute(select if before is None else select.where(pairs.c.id < before))
    return [StoredPair(row[0], row[1], row[2], Pair(*row[3:])) for row in rows]


def count(tx: sa.Connection, lens_id: int | None, source: Source | None) -> int:
    select = sa.select(sa.func.count()).select_from(pairs).where(*_among(lens_id, source))
    return tx.execute(select).scalar_one()


def delete(tx: sa.Connection, ids: Sequence[int]) -> None:
    for some in chunks(ids):
        tx.execute(pairs.delete().where(pairs.c.id.in_(some)))


def delete_all(tx: sa.Connection, lens_id: int) -> None:
    tx.execute(pairs.delete().where(pairs.c.lens_id == lens_id))


def _among(lens_id: int | None, source: Source | None) -> list[sa.ColumnElement[bool]]:
    of_source = pairs.c.source.is_not_distinct_from(source)
    return [of_source] if lens_id is None else [of_source, pairs.c.lens_id == lens_id]
