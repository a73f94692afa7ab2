"""Records, reads and withdraws the user's judgements."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from likewise.app.core.lookups import lens_named, require_consistent, require_images, stored_query
from likewise.app.core.scheduling import schedule_adaptation
from likewise.app.errors import InvalidRequest, NotFound, ServiceError
from likewise.app.search.queries import ImageQuery, Query, StoredQuery
from likewise.app.search.search import Search, SearchRequest
from likewise.storage.db.base import Database
from likewise.storage.records import feedback, images, lenses
from likewise.storage.records.feedback import Feedback, Marks

_log = logging.getLogger(__name__)
_GUESS_WITHIN = 50


@dataclass(frozen=True)
class FeedbackPage:
    items: list[Feedback]
    total: int
    next_cursor: str | None


@dataclass(frozen=True)
class Judgements:
    database: Database
    search: Search

    def record(self, lens_name: str, query: Query, marks: Marks, key: str | None = None) -> Feedback:
        """Stores the marks of one search. With a `key`, no marks undoes the judgement."""
        require_consistent(marks.relevant, marks.irrelevant)
        with self.database.reading() as tx:
            own = (
                [query.image_id]
                if isinstance(query, ImageQuery)
                else stored_query(tx, query.public_id).image_ids
            )
        if itself := set(own).intersection(marks.irrelevant):
            raise InvalidRequest(f"Image {min(itself)} is the query, and cannot be irrelevant to itself.")
        relevant = [marked for marked in marks.relevant if marked not in own]
        if not (relevant or marks.irrelevant or key):
            raise InvalidRequest("Mark at least one image other than the query as relevant or irrelevant.")
        lacks_negatives = relevant and not marks.irrelevant and not marks.shown
        guess = self._guess_shown(lens_name, query, relevant) if lacks_negatives else []
        image_id = query.image_id if isinstance(query, ImageQuery) else None
        with self.database.writing() as tx:
            lens = lens_named(tx, lens_name)
            query_id = stored_query(tx, query.public_id).id if isinstance(query, StoredQuery) else None
            require_images(tx, [*relevant, *marks.irrelevant, *([] if image_id is None else [image_id])])
            # A result that was only looked at may since have been deleted; that must not cost the marks.
            unusable = {*own, *images.unknown(tx, [*marks.shown, *guess])}
            shown, guess = ([i for i in ids if i not in unusable] for ids in (marks.shown, guess))
            kept = replace(marks, relevant=relevant, shown=shown, guessed_shown=guess)
            earlier = feedback.by_key(tx, lens.id, key) if key else None
            said = (image_id, query_id, kept.stated())
            if earlier and (earlier.image_id, earlier.query_id, earlier.marks.stated()) == said:
                return earlier
            lens = lenses.advance_feedback(tx, lens.id)
            feedback_id = feedback.save(tx, lens.id, key, image_id, query_id, kept, lens.feedback_revision)
            schedule_adaptation(tx, lens)
            return _entry(tx, feedback_id)

    def _guess_shown(self, lens_name: str, query: Query, relevant: Sequence[int]) -> list[int]:
        """Returns the present ranking down to the last mark, if the marks can have come from it."""
        try:
            ranked = [
                hit.id for hit in self.search.rank(SearchRequest(query, lens_name, _GUESS_WITHIN)).items
            ]
        except ServiceError:
            return []
        except Exception:
            _log.exception("Feedback is kept without a guess at the results that were shown")
            return []
        return ranked[: max(map(ranked.index, relevant)) + 1] if set(relevant) <= set(ranked) else []

    def get(self, feedback_id: int) -> Feedback:
        with self.database.reading() as tx:
            return _entry(tx, feedback_id)

    def page(self, lens_name: str | None, limit: int, before: int | None) -> FeedbackPage:
        with self.database.reading() as tx:
            lens_id = None if lens_name is None else lens_named(tx, lens_name).id
            found = feedback.newest_first(tx, lens_id, limit + 1, before)
            next_cursor = str(found[limit - 1].id) if len(found) > limit else None
            return FeedbackPage(found[:limit], feedback.count(tx, lens_id), next_cursor)

    def withdraw(self, feedback_id: int) -> None:
        with self.database.writing() as tx:
            lenses.advance_feedback(tx, _entry(tx, feedback_id).lens_id)
            feedback.delete(tx, feedback_id)


def _entry(tx: sa.Connection, feedback_id: int) -> Feedback:
    if entry := feedback.get(tx, feedback_id):
        return entry
    raise NotFound(f"There is no feedback with id {feedback_id}.")
