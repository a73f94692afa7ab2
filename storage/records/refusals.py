"""Stores which files of imported folders could not be read, and why."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

from likewise.storage.db.base import chunks
from likewise.storage.db.tables import refusals
from likewise.storage.records import revisions


class Refused(NamedTuple):
    path: Path
    label: str  # the folder and name to show
    error: str


def change(tx: sa.Connection, new: Sequence[Refused], lifted: Sequence[Path]) -> None:
    """Stores refusals in place of any at their paths, and forgets those at the `lifted` paths."""
    revisions.relabel(tx)
    rows = [refused._asdict() | {"path": os.fsencode(refused.path)} for refused in new]
    for some in chunks([*map(os.fsencode, lifted), *(row["path"] for row in rows)]):
        tx.execute(refusals.delete().where(refusals.c.path.in_(some)))
    if rows:
        tx.execute(refusals.insert(), rows)


def under(tx: sa.Connection, top: Path) -> list[Refused]:
    """Returns the refusals at this path and below it."""
    separator, column, path = os.sep.encode(), refusals.c.path, os.fsencode(top)
    stem = path.rstrip(separator)
    below = (column >= stem + separator) & (column < stem + bytes([separator[0] + 1]))
    return list(map(_refused, tx.execute(sa.select(refusals).where((column == path) | below))))


def page(tx: sa.Connection, limit: int, after: int) -> dict[int, Refused]:
    """Returns refusals by id, in the order in which they were found."""
    select = sa.select(refusals).where(refusals.c.id > after).order_by(refusals.c.id).limit(limit)
    return {row.id: _refused(row) for row in tx.execute(select)}


def count(tx: sa.Connection) -> int:
    return tx.execute(sa.select(sa.func.count()).select_from(refusals)).scalar_one()


def _refused(row: Any) -> Refused:
    return Refused(Path(os.fsdecode(row.path)), row.label, row.error)
