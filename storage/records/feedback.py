"""Stores judgements and their marks, and sums up a lens's feedback."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from likewise.storage.db.base import chunks, fetch, now, run
from likewise.storage.db.tables import decisions, examples, feedback, lenses, marks, pairs, queries
from likewise.storage.records.queries import WORD_COLUMNS, Edges, edges_of, is_of_a_thing

QueryIds = tuple[int | None, int | None]
"""The id of the one query image, or else that of a stored query."""

HEADER_COLUMNS = (lenses.c.name.label("lens"), queries.c.public_id.label("query_public_id"), *WORD_COLUMNS)
_INSIDE = is_of_a_thing(feedback.c.query_id)
_SELECT = sa.select(feedback, *HEADER_COLUMNS, _INSIDE.label("inside")).select_from(
    feedback.join(lenses).outerjoin(queries)
)
_MARKED = marks.c.relevant.is_not(None)
# Undo, or the deletion of images, can leave a judgement without marks. It keeps its key and says nothing.
_HAS_MARKS = sa.exists().where(marks.c.feedback_id == feedback.c.id, _MARKED)
# That two pictures show one thing does not make them alike.
_TEACHES = ~_INSIDE

Boxes = Mapping[int, Edges]
"""Where the thing is in each of some images."""


@dataclass(frozen=True)
class Marks:
    relevant: Sequence[int]
    irrelevant: Sequence[int]
    shown: Sequence[int] = ()
    guessed_shown: Sequence[int] = ()  # for learning alone
    boxes: Boxes = field(default_factory=dict)  # of those marks that have one

    @staticmethod
    def of(verdicts: Mapping[int, bool | None], boxes: Boxes, shown: Sequence[int] = ()) -> "Marks":
        return Marks([], []).changed(verdicts, shown, boxes)

    def changed(
        self,
        verdicts: Mapping[int, bool | None],
        shown: Sequence[int] | None = None,
        boxes: Boxes | None = None,
    ) -> "Marks":
        """Sets these marks and `boxes`, takes back those that are None, and replaces what was `shown`."""
        new = {**self.verdicts(), **verdicts}
        relevant, irrelevant = ([i for i in new if new[i] is verdict] for verdict in (True, False))
        kept = {i: box for i, box in {**self.boxes, **(boxes or {})}.items() if new.get(i) is not None}
        return Marks(relevant, irrelevant, self.shown if shown is None else shown, self.guessed_shown, kept)

    def verdicts(self) -> dict[int, bool]:
        return dict.fromkeys(self.relevant, True) | dict.fromkeys(self.irrelevant, False)

    def stated(self) -> tuple[dict[int, bool], list[int], Boxes]:
        """Returns a value that is equal for marks in which the user said the same."""
        return self.verdicts(), list(dict.fromkeys(self.shown)), self.boxes


@dataclass(frozen=True)
class Header:
    """What a judgement and a click record both have: a lens, and the search that they are about."""

    id: int
    lens_id: int
    key: str | None
    image_id: int | None
    query_id: int | None
    updated_at: datetime
    lens: str
    query_public_id: str | None
    text: str | None
    but: str | None
    without: str | None

    @property
    def query(self) -> QueryIds:
        return self.image_id, self.query_id


@dataclass(frozen=True)
class Feedback(Header):
    marks: Marks
    inside: bool  # whether its query is of a thing inside pictures


def add(
    tx: sa.Connection,
    lens_id: int,
    query: QueryIds,
    new: Marks,
    revision: int,
    key: str | None = None,
    given_id: int | None = None,
) -> int:
    """Adds a judgement, and returns its id."""
    row = {"lens_id": lens_id, "key": key, "image_id": query[0], "query_id": query[1], "updated_at": now()}
    insert = feedback.insert().values(id=given_id) if given_id else feedback.insert()
    feedback_id: int = tx.execute(insert.returning(feedback.c.id), row).scalar_one()
    _add_marks(tx, feedback_id, new, revision, [])
    return feedback_id


def replace(tx: sa.Connection, feedback_id: int, new: Marks, revision: int) -> None:
    """Gives a judgement other marks. One that it had already keeps its revision."""
    tx.execute(feedback.update().where(feedback.c.id == feedback_id).values(updated_at=now()))
    old = tx.execute(marks.delete().where(marks.c.feedback_id == feedback_id).returning(marks)).all()
    _add_marks(tx, feedback_id, new, revision, old)


def _add_marks(tx: sa.Connection, feedback_id: int, new: Marks, revision: int, old: Sequence[Any]) -> None:
    revisions = {(mark.image_id, mark.relevant): mark.revision for mark in old}
    # A page that only grew keeps its numbers, so that an image from the trash returns to its place.
    places = {mark.image_id: mark.position for mark in old if mark.position is not None}
    if list(new.shown[: len(places)]) != sorted(places, key=places.__getitem__):
        places = {}
    further = (i for i in dict.fromkeys(new.shown) if i not in places)
    places |= {i: place for place, i in enumerate(further, max(places.values(), default=-1) + 1)}
    guesses = {i: place for place, i in enumerate(new.guessed_shown)}
    rows = [
        {
            "image_id": image_id,
            "relevant": verdict,
            "position": places.get(image_id),
            "guessed_position": guesses.get(image_id),
            "revision": revisions.get((image_id, verdict), revision),
            "box": new.boxes.get(image_id),
        }
        for image_id, verdict in (dict.fromkeys(places | guesses) | new.verdicts()).items()
    ]
    if rows:
        tx.execute(marks.insert().values(feedback_id=feedback_id), rows)


def new_id(tx: sa.Connection, lens_id: int) -> int:
    """Uses up an id, for a click record without marks."""
    insert = "INSERT INTO feedback (lens_id, updated_at) VALUES (?, CURRENT_TIMESTAMP) RETURNING id"
    feedback_id: int = fetch(tx, insert, lens_id)[0][0]
    run(tx, "DELETE FROM feedback WHERE id = ?", feedback_id)
    return feedback_id


def by_ids(tx: sa.Connection, ids: Sequence[int]) -> dict[int, Feedback]:
    return {one.id: one for some in chunks(ids) for one in _read(tx, _SELECT.where(feedback.c.id.in_(some)))}


def by_key(tx: sa.Connection, lens_id: int, key: str) -> Feedback | None:
    return next(iter(_read(tx, _SELECT.where(feedback.c.lens_id == lens_id, feedback.c.key == key))), None)


def newest_first(
    tx: sa.Connection, lens_id: int | None, limit: int | None = None, before: int | None = None
) -> list[Feedback]:
    select = _SELECT.where(*_of_lens(lens_id)).order_by(feedback.c.id.desc()).limit(limit)
    return _read(tx, select if before is None else select.where(feedback.c.id < before))


def of_queries(
    tx: sa.Connection, lens_id: int, image_id: int | None, query_ids: Sequence[int]
) -> list[Feedback]:
    """Reads the lens's judgements of this image and of these stored queries, `by_time`."""
    asked: list[sa.ColumnElement[bool]] = [feedback.c.query_id.in_(some) for some in chunks(query_ids)]
    asked += [] if image_id is None else [feedback.c.image_id == image_id]
    return by_time(one for which in asked for one in _read(tx, _SELECT.where(which, *_of_lens(lens_id))))


def by_time(judgements: Iterable[Feedback]) -> list[Feedback]:
    """Puts the last changed last: where the judgements of one query disagree, that one counts."""
    return sorted(judgements, key=lambda one: (one.updated_at, one.id))


def verdicts(judgements: Iterable[Feedback]) -> dict[int, bool]:
    """Gives each image's last mark among judgements that are ordered `by_time`."""
    return {i: verdict for one in judgements for i, verdict in one.marks.verdicts().items()}


def boxes(judgements: Iterable[Feedback]) -> dict[int, Edges]:
    """Gives each marked image's last box among judgements that are ordered `by_time`."""
    return {i: box for one in judgements for i, box in one.marks.boxes.items()}


def count(tx: sa.Connection, lens_id: int | None, *, inside: bool = False) -> int:
    """Counts the judgements that teach, or else those of things `inside` pictures."""
    kind = _INSIDE if inside else _TEACHES
    select = sa.select(sa.func.count()).select_from(feedback).where(*_of_lens(lens_id), kind)
    return tx.execute(select).scalar_one()


def delete(tx: sa.Connection, feedback_id: int) -> None:
    tx.execute(feedback.delete().where(feedback.c.id == feedback_id))


def delete_all(tx: sa.Connection, lens_id: int) -> None:
    """Deletes a lens's judgements, pairs and decisions."""
    for table in (feedback, pairs, decisions):
        tx.execute(table.delete().where(table.c.lens_id == lens_id))


def count_pairs(tx: sa.Connection, lens_id: int, after_revision: int = 0) -> tuple[int, int]:
    """Counts the marks and graded pairs that lean to similar, and those that lean to dissimilar."""
    marked = (
        sa.select(sa.func.count().filter(marks.c.relevant), sa.func.count().filter(~marks.c.relevant))
        .select_from(marks.join(feedback))
        .where(feedback.c.lens_id == lens_id, marks.c.revision > after_revision, _TEACHES)
    )
    similar = pairs.c.similarity >= 0.5
    graded = sa.select(sa.func.count().filter(similar), sa.func.count().filter(~similar)).where(
        pairs.c.lens_id == lens_id, pairs.c.revision > after_revision
    )
    of_marks, of_pairs = tx.execute(marked).one(), tx.execute(graded).one()
    return of_marks[0] + of_pairs[0], of_marks[1] + of_pairs[1]


def marked_pairs(tx: sa.Connection, lens_id: int) -> set[tuple[int, int]]:
    """Pairs each query image with each of its marked results, lower id first."""
    select = sa.select(feedback.c.image_id, marks.c.image_id).join_from(marks, feedback)
    rows = tx.execute(select.where(feedback.c.lens_id == lens_id, feedback.c.image_id.is_not(None), _MARKED))
    return {(min(a, b), max(a, b)) for a, b in rows}


def newest_edges(tx: sa.Connection, lens_id: int, limit: int) -> list[tuple[int, int, float]]:
    """Reads up to `limit` edges of each kind: two ends, and a weight from −1 (apart) to 1 (together).

    An end is an image's id, or the negated id of a stored query, which belongs with its library images.
    """
    query = sa.func.coalesce(feedback.c.image_id, -feedback.c.query_id)
    marked = (
        sa.select(query, marks.c.image_id, sa.case((marks.c.relevant, 1), else_=-1))
        .join_from(feedback, marks)
        .where(feedback.c.lens_id == lens_id, _MARKED, _TEACHES)
        .order_by(feedback.c.id.desc(), marks.c.image_id)
    )
    parts = (
        sa.select(query, examples.c.image_id, sa.literal(1))
        .join_from(feedback, examples, feedback.c.query_id == examples.c.query_id)
        .where(*_of_lens(lens_id), examples.c.image_id.is_not(None), _TEACHES)
        .order_by(feedback.c.id.desc(), examples.c.id)
    )
    graded = (
        sa.select(pairs.c.a, pairs.c.b, 2 * pairs.c.similarity - 1)
        .where(pairs.c.lens_id == lens_id)
        .order_by(pairs.c.id.desc())
    )
    rows = (row for select in (marked, parts, graded) for row in tx.execute(select.limit(limit)))
    return [(a, b, float(weight)) for a, b, weight in rows if a != b]


def _of_lens(lens_id: int | None) -> list[sa.ColumnElement[bool]]:
    return [_HAS_MARKS] if lens_id is None else [_HAS_MARKS, feedback.c.lens_id == lens_id]


def _read(tx: sa.Connection, select: sa.Select[Any]) -> list[Feedback]:
    rows = tx.execute(select).all()
    found: defaultdict[int, tuple[list[int], list[int], list[int], list[int]]] = defaultdict(
        lambda: ([], [], [], [])
    )
    placed = defaultdict[int, dict[int, Edges]](dict)
    order = (marks.c.position.nulls_last(), marks.c.guessed_position.nulls_last(), marks.c.image_id)
    for some in chunks([row.id for row in rows]):
        of_some = sa.select(marks).where(marks.c.feedback_id.in_(some)).order_by(*order)
        for feedback_id, image_id, verdict, position, guessed_position, _, stored in tx.execute(of_some):
            relevant, irrelevant, shown, guessed = found[feedback_id]
            if verdict is not None:
                (relevant if verdict else irrelevant).append(image_id)
            if position is not None:
                shown.append(image_id)
            if guessed_position is not None:
                guessed.append(image_id)
            if box := edges_of(stored):
                placed[feedback_id][image_id] = box
    return [Feedback(**row._asdict(), marks=Marks(*found[row.id], placed[row.id])) for row in rows]
