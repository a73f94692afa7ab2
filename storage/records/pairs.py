"""Stores the pairs of images that the user graded directly, or had made from labels."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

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


_HAS_ENDS = (pairs.c.a == sa.bindparam("x")) & (pairs.c.b == sa.bindparam("y"))
_FACTS = [pairs.c[name] for name in Pair._fields]
_SELECT = sa.select(pairs.c.id, lenses.c.name.label("lens"), *_FACTS).join_from(pairs, lenses)


def put(tx: sa.Connection, lens_id: int, graded: Iterable[Pair], revision: int) -> int:
    """Stores pairs, and returns how many changed. The last grade of two images, in either order, holds."""
    last = {pair.ends: pair for pair in graded}
    rows = [{"x": a, "y": b, "grade": p.similarity, "origin": p.source} for (a, b), p in last.items()]
    if not rows:
        return 0
    # A pair sent again with the same grade keeps its revision, so that a retry is not new feedback.
    regraded = pairs.c.similarity != sa.bindparam("grade")
    differs = regraded | pairs.c.source.is_distinct_from(sa.bindparam("origin"))
    tx.execute(pairs.delete().where(pairs.c.lens_id == lens_id, _HAS_ENDS, differs), rows)
    insert = f"""INSERT INTO pairs (lens_id, a, b, similarity, source, revision)
        VALUES ({lens_id:d}, :x, :y, :grade, :origin, {revision:d}) ON CONFLICT DO NOTHING"""
    return tx.execute(sa.text(insert), rows).rowcount


def of_lens(tx: sa.Connection, lens_id: int) -> list[Pair]:
    select = sa.select(*_FACTS).where(pairs.c.lens_id == lens_id)
    return [Pair(*row) for row in tx.execute(select.order_by(pairs.c.id))]


def get(tx: sa.Connection, pair_id: int) -> sa.Row[Any] | None:
    """Reads a pair, with its `id` and the name of its `lens`."""
    return tx.execute(_SELECT.where(pairs.c.id == pair_id)).first()


def newest_first(
    tx: sa.Connection, lens_id: int | None, source: Source | None, limit: int, before: int | None
) -> tuple[Sequence[sa.Row[Any]], int]:
    """Reads a page of the pairs from one source, and counts them all."""
    among = _SELECT.where(pairs.c.source.is_not_distinct_from(source))
    among = among if lens_id is None else among.where(pairs.c.lens_id == lens_id)
    page = among if before is None else among.where(pairs.c.id < before)
    total = tx.execute(among.with_only_columns(sa.func.count())).scalar_one()
    return tx.execute(page.order_by(pairs.c.id.desc()).limit(limit)).all(), total


def delete(tx: sa.Connection, lens_id: int, ends: Sequence[tuple[int, int]]) -> None:
    """Deletes one pair or more, each named by its two images."""
    rows = [{"x": a, "y": b} for a, b in ends]
    tx.execute(pairs.delete().where(pairs.c.lens_id == lens_id, _HAS_ENDS), rows)
