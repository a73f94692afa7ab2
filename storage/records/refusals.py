"""Stores which files of imported folders could not be read, and why."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from likewise.storage.db.base import replace_rows
from likewise.storage.db.tables import refusals
from likewise.storage.records import revisions
from likewise.storage.records.locations import is_under

Refused = Mapping[Path, tuple[str, str]]
"""For each path, the label to show and the error."""


def change(tx: sa.Connection, new: Refused, lifted: Sequence[Path]) -> None:
    """Stores refusals in place of any at their paths, and forgets those at the `lifted` paths."""
    revisions.relabel(tx)
    rows = [{"path": os.fsencode(path), "label": label, "error": why} for path, (label, why) in new.items()]
    replace_rows(tx, refusals.c.path, map(os.fsencode, [*lifted, *new]), rows)


def under(tx: sa.Connection, tops: Iterable[Path]) -> Refused:
    """Returns the refusals at these paths and below them."""
    selects = (refusals.select().where(is_under(top, refusals.c.path)) for top in tops)
    rows = (row for select in selects for row in tx.execute(select))
    return {Path(os.fsdecode(row.path)): (row.label, row.error) for row in rows}


def page(tx: sa.Connection, limit: int, after: int, but: str) -> Sequence[sa.Row[Any]]:
    """Returns rows in the order in which they were found, but for those with one error."""
    select = refusals.select().where(refusals.c.id > after, refusals.c.error != but).order_by(refusals.c.id)
    return tx.execute(select.limit(limit)).all()


def count(tx: sa.Connection, error: str | None = None) -> int:
    """Counts all, or those with this error."""
    select = sa.select(sa.func.count()).select_from(refusals)
    return tx.execute(select.where(refusals.c.error == error) if error else select).scalar_one()
