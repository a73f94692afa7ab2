"""Stores a storefront's counts by day, its clicked searches of one day, and each lens's latest experiment."""

import json
from collections.abc import Sequence
from datetime import date
from typing import Any, NamedTuple

import sqlalchemy as sa

from likewise.storage.db.base import fetch, now, run
from likewise.storage.db.tables import ballots, experiments, traffic, visits

_COUNT = """INSERT INTO traffic (lens_id, day, searches, clicked) VALUES (?, ?, ?, ?)
    ON CONFLICT (lens_id, day) DO UPDATE
    SET searches = traffic.searches + excluded.searches, clicked = traffic.clicked + excluded.clicked"""
_SERVED = """SELECT l.id, e.id, e.challenger, e.baseline FROM lenses l
    LEFT JOIN experiments e ON e.lens_id = l.id AND e.ended_at IS NULL WHERE l.name = ?"""
_TALLY = """UPDATE experiments SET searches = searches + ?, wins = wins + ?, losses = losses + ?
    WHERE id = ? AND ended_at IS NULL RETURNING lens_id, baseline, roll_back, searches, wins, losses"""
_BALLOT = """INSERT INTO ballots (experiment_id, visitor, searches, margin)
    SELECT id, ?, ?, ? FROM experiments WHERE id = ? AND ended_at IS NULL
    ON CONFLICT (experiment_id, visitor) DO UPDATE
    SET searches = ballots.searches + excluded.searches, margin = ballots.margin + excluded.margin
    RETURNING searches, margin"""
_PUT_VISIT = """INSERT INTO visits (key, expires, visitor, clicked) VALUES (?, ?, ?, ?)
    ON CONFLICT (key) DO UPDATE SET visitor = excluded.visitor, clicked = excluded.clicked"""


class Visit(NamedTuple):
    """All that was clicked in one search, whatever its click record keeps."""

    visitor: int | None  # None once the owner has reported a click in it
    clicked: list[int]


class Ballot(NamedTuple):
    searches: int
    margin: int


class Served(NamedTuple):
    """What a storefront's search under one lens shows. Without a running experiment, the rest is None."""

    lens_id: int
    experiment_id: int | None
    challenger: int | None
    baseline: int | None


def count(tx: sa.Connection, lens_id: int, searches: int, clicked: int) -> None:
    run(tx, _COUNT, lens_id, now().date().isoformat(), searches, clicked)


def days_since(tx: sa.Connection, lens_id: int, first: date) -> Sequence[sa.Row[Any]]:
    select = sa.select(traffic).where(traffic.c.lens_id == lens_id, traffic.c.day >= first.isoformat())
    return tx.execute(select.order_by(traffic.c.day)).all()


def visit(tx: sa.Connection, key: str) -> Visit | None:
    rows = fetch(tx, "SELECT visitor, clicked FROM visits WHERE key = ?", key)
    return Visit(rows[0][0], json.loads(rows[0][1])) if rows else None


def put_visit(tx: sa.Connection, key: str, expires: int, new: Visit) -> None:
    run(tx, _PUT_VISIT, key, expires, new.visitor, json.dumps(new.clicked))


def delete_visits(tx: sa.Connection, expired_before: int) -> None:
    tx.execute(visits.delete().where(visits.c.expires < expired_before))


def served(tx: sa.Connection, lens_name: str) -> Served | None:
    return next(map(Served._make, fetch(tx, _SERVED, lens_name)), None)


def experiment_of(tx: sa.Connection, lens_id: int) -> sa.Row[Any] | None:
    return tx.execute(sa.select(experiments).where(experiments.c.lens_id == lens_id)).first()


def start_experiment(
    tx: sa.Connection, lens_id: int, challenger: int, baseline: int, roll_back: bool
) -> None:
    delete_experiment(tx, lens_id)
    settings = {"lens_id": lens_id, "challenger": challenger, "baseline": baseline, "roll_back": roll_back}
    start = {"searches": 0, "wins": 0, "losses": 0, "rolled_back": False, "started_at": now()}
    tx.execute(experiments.insert(), settings | start)


def tally(
    tx: sa.Connection, experiment_id: int, searches: int, wins: int, losses: int
) -> Sequence[int] | None:
    """Adds to the counts, and returns what `_TALLY` names. None if the experiment has ended."""
    return next(iter(fetch(tx, _TALLY, searches, wins, losses, experiment_id)), None)


def add_to_ballot(
    tx: sa.Connection, experiment_id: int, visitor: int, searches: int = 0, margin: int = 0
) -> Ballot | None:
    """Adds to a visitor's counts, and returns them. None if the experiment has ended."""
    return next(map(Ballot._make, fetch(tx, _BALLOT, visitor, searches, margin, experiment_id)), None)


def end_experiment(tx: sa.Connection, lens_id: int, *, rolled_back: bool = False) -> None:
    running = experiments.update().where(experiments.c.lens_id == lens_id, experiments.c.ended_at.is_(None))
    tx.execute(running.values(ended_at=now(), rolled_back=rolled_back))
    of_lens = sa.select(experiments.c.id).where(experiments.c.lens_id == lens_id)
    tx.execute(ballots.delete().where(ballots.c.experiment_id.in_(of_lens)))


def delete_experiment(tx: sa.Connection, lens_id: int) -> None:
    tx.execute(experiments.delete().where(experiments.c.lens_id == lens_id))
