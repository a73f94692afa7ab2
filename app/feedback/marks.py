"""Reads and changes the marks of a query one by one, whichever judgements hold them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import sqlalchemy as sa

from likewise.app.common.errors import InvalidRequest
from likewise.app.common.lookups import lens_named, require_images, stored_query
from likewise.app.feedback.corrections import amend_in_order, note_marks
from likewise.app.lenses.trigger import FeedbackChange
from likewise.app.search.queries import ImageQuery, Queries, Query, StoredQuery, checked_words, examples_of
from likewise.storage.db.base import Database
from likewise.storage.records import feedback, images, queries
from likewise.storage.records.feedback import Feedback, Marks


class Asked(NamedTuple):
    """A query as a request names it: by words, by examples, or by both."""

    parts: Sequence[Query]
    words: queries.Words

    @property
    def whole(self) -> Query | None:
        """The one query that is named, if nothing is added to it."""
        return self.parts[0] if len(set(self.parts)) == 1 and not any(self.words) else None


@dataclass(frozen=True)
class QueryMarks:
    """Queries with the same words and the same examples share their marks, although their ids differ."""

    database: Database
    queries: Queries

    def read(self, lens_name: str, asked: Asked) -> dict[int, bool]:
        """Returns whether each marked image is relevant. Where judgements disagree, the latest counts."""
        with self.database.reading() as tx:
            return _verdicts(_judgements(tx, lens_named(tx, lens_name).id, _content(tx, asked)))

    def change(
        self, lens_name: str, asked: Asked, changes: Mapping[int, bool | None], shown: Sequence[int]
    ) -> dict[int, bool]:
        """Sets these marks, or takes them back where they are None, and returns all of the query's."""
        is_marking = any(verdict is not None for verdict in changes.values())
        query = self._query(lens_name, asked) if is_marking else None
        with self.database.writing() as tx:
            lens, content = lens_named(tx, lens_name), _content(tx, asked)
            if itself := [own for own in content.image_ids if changes.get(own) is False]:
                raise InvalidRequest(f"Image {min(itself)} is the query, and cannot be irrelevant to itself.")
            require_images(tx, [*content.image_ids, *(i for i in changes if changes[i] is not None)])
            judgements = _judgements(tx, lens.id, content)
            held = _verdicts(judgements)
            changes = {i: new for i, new in changes.items() if i not in content.image_ids}
            added = {i: new for i, new in changes.items() if new is not None and i not in held}
            amendments = {one.id: _differing(one, changes) for one in judgements}
            made = added | {i: new for differing in amendments.values() for i, new in differing.items()}
            if not made:
                return held
            change = FeedbackChange(tx, lens)
            unusable = {*content.image_ids, *images.unknown(tx, shown)}
            shown = [seen for seen in shown if seen not in unusable]
            columns = _columns(tx, query) if query and not judgements else judgements[-1].query
            note_marks(tx, lens.id, columns, judgements, made)
            if judgements:
                amendments[last := judgements[-1].id] |= added
                amend_in_order(tx, judgements, amendments, {last: shown} if added else {}, change.revision)
            else:
                feedback.save(tx, lens.id, None, *columns, Marks.of(added, shown), change.revision)
            change.finish()
            return _verdicts(_judgements(tx, lens.id, content))

    def _query(self, lens_name: str, asked: Asked) -> Query:
        """Gives the query for a first judgement. One that stays unused expires."""
        words = checked_words(asked.words)
        if not asked.parts:
            return self.queries.of_text(words, lens_name)
        return asked.whole or self.queries.of_examples(asked.parts, words)


def _content(tx: sa.Connection, asked: Asked) -> queries.Content:
    if isinstance(asked.whole, StoredQuery):
        return queries.content_of(tx, stored_query(tx, asked.whole.public_id))
    own = {part.image_id for part in asked.parts if isinstance(part, ImageQuery)}
    held = [
        one
        for part in asked.parts
        if isinstance(part, StoredQuery)
        for one in examples_of(tx, part.public_id)
    ]
    return queries.Content(
        checked_words(asked.words),
        frozenset(own.union(one.image_id for one in held if one.image_id)),
        frozenset(queries.picture(tx, one.id) or b"" for one in held if not one.image_id),
    )


def _judgements(tx: sa.Connection, lens_id: int, content: queries.Content) -> list[Feedback]:
    is_one_image = len(content.image_ids) == 1 and not content.pictures and not any(content.words)
    image_id = min(content.image_ids) if is_one_image else None
    return feedback.of_queries(tx, lens_id, image_id, queries.judged_with(tx, content))


def _columns(tx: sa.Connection, query: Query) -> tuple[int | None, int | None]:
    if isinstance(query, ImageQuery):
        return query.image_id, None
    return None, stored_query(tx, query.public_id).id


def _verdicts(judgements: Sequence[Feedback]) -> dict[int, bool]:
    return {i: verdict for one in judgements for i, verdict in one.marks.verdicts().items()}


def _differing(judgement: Feedback, changes: Mapping[int, bool | None]) -> dict[int, bool | None]:
    return {i: changes[i] for i, old in _verdicts([judgement]).items() if changes.get(i, old) != old}
