"""Rows of lenses."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from likewise.storage.db.base import chunks, fetch
from likewise.storage.db.tables import examples, feedback, lenses, marks, pairs
from likewise.storage.records.queries import is_of_a_thing


@dataclass(frozen=True)
class Lens:
    id: int
    name: str
    descriptors: list[str]
    learner: str
    parameters: dict[str, Any]
    adapt_after: int | None
    active_version: int
    pinned: bool  # holds `active_version` against adaptation
    adapted_version: int  # the result of the last adaptation, which may be 0
    last_version: int  # the highest number ever given
    feedback_revision: int  # rises with every change to the lens's feedback
    adapted_revision: int  # the feedback revision that the last adaptation saw
    reset_revision: int  # what was learned from an earlier feedback revision is void
    note: str
    estimate: dict[str, float | None] | None
    learns_early: bool  # until the user sets `adapt_after`
    withdrawn_revision: int  # the last that took back or changed what an adaptation may have seen
    clicks: int  # how many click records it has
    clicked_searches: int  # how many with a click it was given, dropped ones included
    adapted_clicked_searches: int  # that number when the last adaptation began
    aspects: dict[str, float] | None  # the shares that its learning starts from, if the user has set them
    gained_descriptors: list[str] | None  # from an upgrade, which is no reason to learn again
    things_revision: int  # rises with every change to its marks on things inside pictures


_UNTAUGHT = {"active_version": 0, "adapted_version": 0, "pinned": False, "note": "", "estimate": None}
_BY_NAME = sa.select(lenses).where(lenses.c.name == sa.bindparam("name"))
_CACHE_KEY = """SELECT l.id, l.active_version, l.pinned, CAST(l.descriptors AS TEXT), m.model_id, m.pruned,
    unlearned.model_id, library.* FROM library CROSS JOIN lenses l
    LEFT JOIN metrics unlearned ON unlearned.lens_id = l.id AND unlearned.version = 0
    LEFT JOIN metrics m ON m.lens_id = l.id AND m.version = COALESCE(?, l.active_version) WHERE l.name = ?"""


def create(tx: sa.Connection, name: str, **settings: Any) -> Lens:
    counters = {"last_version": 0, "feedback_revision": 0, "adapted_revision": 0, "reset_revision": 0}
    insert = lenses.insert().values(name=name, **_UNTAUGHT, **counters, **settings)
    return Lens(**tx.execute(insert.returning(lenses)).one()._asdict())


def update(tx: sa.Connection, lens_id: int, **values: Any) -> Lens:
    change = lenses.update().where(lenses.c.id == lens_id).values(values)
    return Lens(**tx.execute(change.returning(lenses)).one()._asdict())


def advance_feedback(
    tx: sa.Connection, lens_id: int, *, withdrawn: bool = False, clicked_searches: int = 0
) -> Lens:
    revision = lenses.c.feedback_revision + 1
    return update(
        tx,
        lens_id,
        feedback_revision=revision,
        withdrawn_revision=revision if withdrawn else lenses.c.withdrawn_revision,
        clicked_searches=lenses.c.clicked_searches + clicked_searches,
    )


def advance_things(tx: sa.Connection, lens_id: int) -> None:
    update(tx, lens_id, things_revision=lenses.c.things_revision + 1)


def advance_clicks(tx: sa.Connection, lens_id: int, clicked_searches: int) -> int | None:
    """Does as `advance_feedback` in a fraction of its time. Returns the revision, if the lens exists."""
    change = """UPDATE lenses SET feedback_revision = feedback_revision + 1,
        clicked_searches = clicked_searches + ? WHERE id = ? RETURNING feedback_revision"""
    return next((int(row[0]) for row in fetch(tx, change, clicked_searches, lens_id)), None)


def advance_feedback_about(tx: sa.Connection, image_ids: Sequence[int]) -> list[Lens]:
    """Advances every lens whose marks or pairs speak of one of these images, and returns those."""
    lens_ids: set[int] = set()
    for some in chunks(image_ids, 200):
        marked = sa.select(marks.c.feedback_id).where(
            marks.c.image_id.in_(some), marks.c.relevant.is_not(None)
        )
        asked = sa.select(examples.c.query_id).where(examples.c.image_id.in_(some))
        judged = feedback.c.image_id.in_(some) | feedback.c.id.in_(marked) | feedback.c.query_id.in_(asked)
        concerned = sa.union(
            sa.select(feedback.c.lens_id).where(judged, ~is_of_a_thing(feedback.c.query_id)),
            sa.select(pairs.c.lens_id).where(pairs.c.a.in_(some) | pairs.c.b.in_(some)),
        )
        lens_ids.update(tx.scalars(concerned))
    return [advance_feedback(tx, lens_id, withdrawn=True) for lens_id in sorted(lens_ids)]


def reset(tx: sa.Connection, lens_id: int) -> Lens:
    revision = advance_feedback(tx, lens_id).feedback_revision
    counters = {"clicked_searches": 0, "adapted_clicked_searches": 0}
    return update(tx, lens_id, **_UNTAUGHT, **counters, adapted_revision=revision, reset_revision=revision)


def delete(tx: sa.Connection, lens_id: int) -> None:
    tx.execute(lenses.delete().where(lenses.c.id == lens_id))


def by_name(tx: sa.Connection, name: str) -> Lens | None:
    row = tx.execute(_BY_NAME, {"name": name}).first()
    return Lens(*row) if row else None


def cache_key(tx: sa.Connection, name: str, version: int | None) -> Hashable:
    """Reads a value that changes whenever a search with this version could. None is the active one."""
    return tuple(fetch(tx, _CACHE_KEY, version, name))


def by_id(tx: sa.Connection, lens_id: int) -> Lens | None:
    row = tx.execute(sa.select(lenses).where(lenses.c.id == lens_id)).first()
    return Lens(*row) if row else None


def every(tx: sa.Connection) -> list[Lens]:
    return [Lens(*row) for row in tx.execute(sa.select(lenses).order_by(lenses.c.id))]
