"""Reads and changes the marks of a query one by one, whichever judgements hold them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from likewise.app.core.lookups import lens_named, require_images, stored_query
from likewise.app.core.trigger import FeedbackChange
from likewise.app.errors import InvalidRequest
from likewise.app.search.queries import ImageQuery, Queries, Query
from likewise.app.text import plain_words
from likewise.storage.db.base import Database
from likewise.storage.records import feedback, images, queries
from likewise.storage.records.feedback import Feedback, Marks

# Words, or one or more examples.
Asked = str | Sequence[Query]


@dataclass(frozen=True)
class QueryMarks:
    """Queries with the same words or the same examples share their marks, although their ids differ."""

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
            amendments = [(one, differing) for one in judgements if (differing := _differing(one, changes))]
            if not (added or amendments):
                return held
            change = FeedbackChange(tx, lens)
            unusable = {*content.image_ids, *images.unknown(tx, shown)}
            shown = [seen for seen in shown if seen not in unusable]
            if added and judgements:
                feedback.amend(tx, judgements[-1].id, added, shown, change.revision)
            elif added and query:
                marks = Marks([i for i in added if added[i]], [i for i in added if not added[i]], shown)
                feedback.save(tx, lens.id, None, *_columns(tx, query), marks, change.revision)
            for judgement, differing in amendments:
                feedback.amend(tx, judgement.id, differing, (), change.revision)
            change.finish()
            return _verdicts(_judgements(tx, lens.id, content))

    def _query(self, lens_name: str, asked: Asked) -> Query:
        """Gives the query for a first judgement. One that stays unused expires."""
        if isinstance(asked, str):
            return self.queries.of_text(asked, lens_name)
        return asked[0] if len(set(asked)) == 1 else self.queries.of_examples(asked)


def _content(tx: sa.Connection, asked: Asked) -> queries.Content:
    if isinstance(asked, str):
        return queries.Content(plain_words(asked))
    stored = [stored_query(tx, part.public_id) for part in asked if not isinstance(part, ImageQuery)]
    parts = queries.contents(tx, [query.id for query in stored]).values()
    own = frozenset(part.image_id for part in asked if isinstance(part, ImageQuery))
    return queries.Content(
        next((part.text for part in parts if part.text), None),
        own.union(*(part.image_ids for part in parts)),
        frozenset[bytes]().union(*(part.pictures for part in parts)),
    )


def _judgements(tx: sa.Connection, lens_id: int, content: queries.Content) -> list[Feedback]:
    is_one_image = len(content.image_ids) == 1 and not content.pictures
    image_id = min(content.image_ids) if is_one_image else None
    return feedback.of_queries(tx, lens_id, image_id, queries.judged_with(tx, content))


def _columns(tx: sa.Connection, query: Query) -> tuple[int | None, int | None]:
    if isinstance(query, ImageQuery):
        return query.image_id, None
    return None, stored_query(tx, query.public_id).id


def _verdicts(judgements: Sequence[Feedback]) -> dict[int, bool]:
    return {
        image_id: verdict
        for judgement in judgements
        for verdict, marked in ((True, judgement.marks.relevant), (False, judgement.marks.irrelevant))
        for image_id in marked
    }


def _differing(judgement: Feedback, changes: Mapping[int, bool | None]) -> dict[int, bool | None]:
    return {i: changes[i] for i, old in _verdicts([judgement]).items() if changes.get(i, old) != old}
