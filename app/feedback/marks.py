"""Reads and changes the marks of a query one by one, whichever judgements hold them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from likewise.app.common.errors import InvalidRequest
from likewise.app.common.lookups import boxes_of, lens_named, require_consistent, require_images, stored_query
from likewise.app.common.text import listed
from likewise.app.feedback.corrections import amend, corrected, note_marks
from likewise.app.feedback.schemas import GivenMarks, MarkChanges, MarkedQuery, QueryMarks
from likewise.app.images.selection import ids_of
from likewise.app.lenses.trigger import FeedbackChange
from likewise.app.search.queries import Queries, Query, checked_words, examples_of
from likewise.storage.db.base import Database
from likewise.storage.records import feedback, images, queries
from likewise.storage.records.feedback import Feedback, Marks, QueryIds


@dataclass(frozen=True)
class MarksByQuery:
    """Queries with the same words and the same examples share their marks, although their ids differ."""

    database: Database
    queries: Queries

    def read(self, asked: MarkedQuery) -> QueryMarks:
        with self.database.reading() as tx:
            return _presented(_judgements(tx, lens_named(tx, asked.lens).id, _content(tx, asked)))

    def change(self, asked: MarkedQuery, body: MarkChanges) -> QueryMarks:
        """Sets marks or takes them back, and returns all of the query's."""
        query = self._query(asked) if body.relevant or body.irrelevant else None
        with self.database.writing() as tx:
            lens, content = lens_named(tx, asked.lens), _content(tx, asked)
            said, examples = verdicts_of(tx, body, body.unmarked), content.image_ids
            require_others(examples, [i for i in said if said[i] is False])
            require_images(tx, [*examples, *(i for i in said if said[i] is not None)])
            judgements = _judgements(tx, lens.id, content)
            held = feedback.verdicts(judgements)
            added = {i: said[i] for i in said.keys() - held.keys() - examples if said[i] is not None}
            old = (mark for one in judgements for mark in one.marks.verdicts().items())
            boxes = boxes_of(
                body.boxes, [i for i in said if said[i] is not None], is_inside=bool(content.boxes)
            )
            placed = feedback.boxes(judgements)
            moved = {i: said[i] for i in boxes.keys() & held.keys() if boxes[i] != placed.get(i)}
            if not (changes := added | moved | {i: said[i] for i, was in old if said.get(i, was) != was}):
                return _presented(judgements)
            change, shown = FeedbackChange(tx, lens), results_among(tx, body.shown, examples)
            query_ids = find_query(tx, query)[0] if query and not judgements else judgements[-1].query
            note_marks(tx, lens.id, query_ids, changes, judgements)
            new = {one.id: corrected(one.marks, changes, boxes) for one in judgements}
            if not judgements:
                first = Marks.of(added, boxes, shown)
                feedback.add(tx, lens.id, query_ids, first, change.revision)
            elif added:
                last = judgements[-1]
                new[last.id] = new[last.id].changed(added, [*last.marks.shown, *shown], boxes)
            amend(tx, judgements, new, change.revision)
            change.finish(teaches=not content.boxes)
            return _presented(_judgements(tx, lens.id, content))

    def _query(self, asked: MarkedQuery) -> Query:
        """Gives the query for a first judgement. One that stays unused expires."""
        parts: list[Query] = [*asked.image_id, *asked.query_id]
        if not parts:
            return self.queries.of_text(_words(asked), asked.lens)
        is_whole = len(set(parts)) == 1 and not any(_words(asked))
        return parts[0] if is_whole else self.queries.of_examples(parts, _words(asked))


def find_query(tx: sa.Connection, query: Query) -> tuple[QueryIds, list[int], bool]:
    """Gives the ids that feedback has of a query, its library images, and whether it looks inside."""
    if isinstance(query, int):
        return (query, None), [query], False
    stored = stored_query(tx, query)
    return (None, queries.kept(tx, stored)), stored.image_ids, stored.is_inside


def verdicts_of(
    tx: sa.Connection, marks: GivenMarks, unmarked: Sequence[int | str] = ()
) -> dict[int, bool | None]:
    """Gives each image of a request its verdict, or None to take that back. Refuses a contradiction."""
    right, wrong, gone = (ids_of(tx, named) for named in (marks.relevant, marks.irrelevant, unmarked))
    require_consistent(right, wrong)
    if both := {*right, *wrong}.intersection(gone):
        raise InvalidRequest(f"Image {listed(sorted(both))} is both marked and unmarked.")
    return dict.fromkeys(right, True) | dict.fromkeys(wrong, False) | dict.fromkeys(gone)


def require_others(examples: Collection[int], irrelevant: Collection[int]) -> None:
    if itself := set(examples).intersection(irrelevant):
        raise InvalidRequest(f"Image {min(itself)} is the query, and cannot be irrelevant to itself.")


def results_among(tx: sa.Connection, shown: Sequence[int | str], examples: Collection[int]) -> list[int]:
    """Leaves out the query's own images, and any that were deleted since: those must not cost the marks."""
    ids = ids_of(tx, shown, if_known=True)
    unusable = {*examples, *images.unknown(tx, ids)}
    return [image_id for image_id in ids if image_id not in unusable]


def _presented(judgements: Sequence[Feedback]) -> QueryMarks:
    return QueryMarks.of(feedback.verdicts(judgements), feedback.boxes(judgements))


def _words(asked: MarkedQuery) -> queries.Words:
    return checked_words(queries.Words(asked.text or None, asked.but or None, asked.without or None))


def _content(tx: sa.Connection, asked: MarkedQuery) -> queries.Content:
    if len(set(asked.query_id)) == 1 and not (asked.image_id or any(_words(asked))):
        return queries.content_of(tx, stored_query(tx, asked.query_id[0]))
    held = [example for public_id in asked.query_id for example in examples_of(tx, public_id)]
    return queries.Content(
        _words(asked),
        frozenset(asked.image_id).union(one.image_id for one in held if one.image_id),
        frozenset(queries.picture(tx, one.id) or b"" for one in held if not one.image_id),
        frozenset(one.box for one in held if one.box),
    )


def _judgements(tx: sa.Connection, lens_id: int, content: queries.Content) -> list[Feedback]:
    is_one_image = len(content.image_ids) == 1 and not (
        content.pictures or content.boxes or any(content.words)
    )
    image_id = min(content.image_ids) if is_one_image else None
    return feedback.of_queries(tx, lens_id, image_id, queries.judged_with(tx, content))
