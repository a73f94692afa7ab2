"""Stores a storefront's counts by day, and each lens's latest experiment."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple

import sqlalchemy as sa

from likewise.storage.db.base import fetch, now, run
from likewise.storage.db.tables import experiments, traffic

_COUNT = """INSERT INTO traffic (lens_id, day, searches, clicked) VALUES (?, ?, ?, ?)
    ON CONFLICT (lens_id, day) DO UPDATE
    SET searches = traffic.searches + excluded.searches, clicked = traffic.clicked + excluded.clicked"""
_SERVED = """SELECT l.id, e.id, e.challenger, e.baseline FROM lenses l
    LEFT JOIN experiments e ON e.lens_id = l.id AND e.ended_at IS NULL WHERE l.name = ?"""
_TALLY = """UPDATE experiments SET searches = searches + ?, wins = wins + ?, losses = losses + ?
    WHERE id = ? AND ended_at IS NULL RETURNING searches, wins, losses"""


class Day(NamedTuple):
    day: str
    searches: int
    clicked: int


class Served(NamedTuple):
    """What a storefront's search under one lens shows. Without a running experiment, the rest is None."""

    lens_id: int
    experiment_id: int | None
    challenger: int | None
    baseline: int | None


@dataclass(frozen=True)
class Experiment:
    id: int
    lens_id: int
    challenger: int
    baseline: int
    roll_back: bool
    rolled_back: bool
    searches: int
    wins: int
    losses: int
    started_at: datetime
    ended_at: datetime | None


def count(tx: sa.Connection, lens_id: int, searches: int, clicked: int) -> None:
    run(tx, _COUNT, lens_id, now().date().isoformat(), searches, clicked)


def days_since(tx: sa.Connection, lens_id: int, first: date) -> list[Day]:
    select = sa.select(*(traffic.c[name] for name in Day._fields)).order_by(traffic.c.day)
    recent = select.where(traffic.c.lens_id == lens_id, traffic.c.day >= first.isoformat())
    return list(map(Day._make, tx.execute(recent)))


def served(tx: sa.Connection, lens_name: str) -> Served | None:
    return next(map(Served._make, fetch(tx, _SERVED, lens_name)), None)


def experiment_of(tx: sa.Connection, lens_id: int) -> Experiment | None:
    row = tx.execute(sa.select(experiments).where(experiments.c.lens_id == lens_id)).first()
    return Experiment(*row) if row else None


def start_experiment(
    tx: sa.Connection, lens_id: int, challenger: int, baseline: int, roll_back: bool
) -> None:
    delete_experiment(tx, lens_id)
    settings = {"lens_id": lens_id, "challenger": challenger, "baseline": baseline, "roll_back": roll_back}
    counts = dict.fromkeys(("searches", "wins", "losses"), 0)
    tx.execute(experiments.insert(), settings | counts | {"rolled_back": False, "started_at": now()})


def tally(
    tx: sa.Connection, experiment_id: int, searches: int = 0, wins: int = 0, losses: int = 0
) -> tuple[int, int, int] | None:
    """Adds to the counts, and returns them. None if the experiment has ended."""
    rows = fetch(tx, _TALLY, searches, wins, losses, experiment_id)
    return (rows[0][0], rows[0][1], rows[0][2]) if rows else None


def end_experiment(tx: sa.Connection, lens_id: int, *, rolled_back: bool = False) -> None:
    running = experiments.update().where(experiments.c.lens_id == lens_id, experiments.c.ended_at.is_(None))
    tx.execute(running.values(ended_at=now(), rolled_back=rolled_back))


def delete_experiment(tx: sa.Connection, lens_id: int) -> None:
    tx.execute(experiments.delete().where(experiments.c.lens_id == lens_id))
