"""Records, reads and withdraws what was said of searches: marks and clicks."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal, NamedTuple

import sqlalchemy as sa

from likewise.app.common.errors import InvalidRequest, NotFound, ServiceError
from likewise.app.common.lookups import lens_named, require_consistent, require_images, stored_query
from likewise.app.common.paging import Page
from likewise.app.common.text import listed
from likewise.app.feedback.corrections import note_replacement, note_withdrawn_clicks
from likewise.app.lenses.trigger import FeedbackChange
from likewise.app.search.queries import ImageQuery, Query, StoredQuery
from likewise.app.search.search import Search, SearchRequest
from likewise.storage.db.base import Database
from likewise.storage.records import clicks, feedback, images, lenses
from likewise.storage.records.clicks import ClickRecord, Clicks
from likewise.storage.records.feedback import Feedback, Marks

Kind = Literal["marks", "clicks"]

_log = logging.getLogger(__name__)
_GUESS_WITHIN = 50


class Entry(NamedTuple):
    """What one post said of a search. If it has both parts, they have one id."""

    judgement: Feedback | None
    click_record: ClickRecord | None

    @property
    def header(self) -> Feedback | ClickRecord:
        return next(part for part in self if part)


@dataclass(frozen=True)
class Judgements:
    database: Database
    search: Search

    def record(
        self,
        lens_name: str,
        query: Query,
        marks: Marks,
        key: str | None = None,
        clicked: Sequence[int] | None = None,
        chosen: Sequence[int] = (),
    ) -> Entry:
        """Stores the marks and clicks of one search. With a `key`, a post without either is an undo."""
        require_consistent(marks.relevant, marks.irrelevant)
        if has_clicks := clicked is not None or bool(chosen):
            _check_clicks(marks, clicked or (), chosen)
        with self.database.reading() as tx:
            own = (
                [query.image_id]
                if isinstance(query, ImageQuery)
                else stored_query(tx, query.public_id).image_ids
            )
        if itself := set(own).intersection(marks.irrelevant):
            raise InvalidRequest(f"Image {min(itself)} is the query, and cannot be irrelevant to itself.")
        relevant = [marked for marked in marks.relevant if marked not in own]
        lacks_negatives = relevant and not marks.irrelevant and not marks.shown
        guess = self._guess_shown(lens_name, query, relevant) if lacks_negatives else []
        image_id = query.image_id if isinstance(query, ImageQuery) else None
        with self.database.writing() as tx:
            lens = lens_named(tx, lens_name)
            query_id = stored_query(tx, query.public_id).id if isinstance(query, StoredQuery) else None
            named = [*relevant, *marks.irrelevant, *(clicked or ()), *chosen]
            require_images(tx, named if image_id is None else [*named, image_id])
            # A result that was only looked at may since have been deleted; that must not cost the marks.
            unusable = {*own, *images.unknown(tx, [*marks.shown, *guess])}
            shown, guess = ([i for i in ids if i not in unusable] for ids in (marks.shown, guess))
            new_clicks = Clicks.of(shown, clicked or (), chosen) if has_clicks and shown else None
            if not (relevant or marks.irrelevant or new_clicks or key):
                raise InvalidRequest(
                    "Clicks need `shown`, with at least one image of the library other than the query."
                    if has_clicks
                    else "Mark at least one image other than the query as relevant or irrelevant, "
                    "or give `shown` and `clicked`."
                )
            kept = replace(marks, relevant=relevant, shown=shown, guessed_shown=guess)
            new_marks = kept if relevant or marks.irrelevant or not new_clicks else None
            return _save(tx, lens, key, (image_id, query_id), new_marks, new_clicks)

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

    def get(self, feedback_id: int) -> Entry:
        with self.database.reading() as tx:
            return _entry(tx, feedback_id)

    def page(
        self, lens_name: str | None, limit: int, before: int | None, kind: Kind = "marks"
    ) -> Page[Entry]:
        with self.database.reading() as tx:
            lens_id = None if lens_name is None else lens_named(tx, lens_name).id
            if kind == "marks":
                judged = feedback.newest_first(tx, lens_id, limit + 1, before)
                with_clicks = clicks.by_ids(tx, [one.id for one in judged])
                found = [Entry(one, with_clicks.get(one.id)) for one in judged]
            else:
                records = list(islice(clicks.newest_first(tx, lens_id, before), limit + 1))
                with_marks = feedback.by_ids(tx, [one.id for one in records])
                found = [Entry(with_marks.get(one.id), one) for one in records]
            total = (feedback.count if kind == "marks" else clicks.count)(tx, lens_id)
        next_cursor = str(found[limit - 1].header.id) if len(found) > limit else None
        return Page(found[:limit], total, next_cursor)

    def withdraw(self, feedback_id: int) -> None:
        with self.database.writing() as tx:
            entry = _entry(tx, feedback_id)
            change = FeedbackChange(tx, lens_named(tx, entry.header.lens))
            note_replacement(tx, entry.header.lens_id, entry.judgement)
            if record := entry.click_record:
                note_withdrawn_clicks(tx, record)
            feedback.delete(tx, feedback_id)
            clicks.delete(tx, [feedback_id])
            change.finish(withdrawn_clicks=record.revision if record and record.clicks.clicked else None)


def _check_clicks(marks: Marks, clicked: Collection[int], chosen: Collection[int]) -> None:
    if len(marks.shown) > clicks.MOST_SHOWN:
        raise InvalidRequest(f"With clicks, `shown` has at most {clicks.MOST_SHOWN:,} images.")
    if unseen := {*clicked, *chosen}.difference(marks.shown):
        raise InvalidRequest(f"Image {listed(sorted(unseen))} was clicked or chosen, but is not in `shown`.")
    if both := set(chosen).intersection(marks.irrelevant):
        raise InvalidRequest(f"Image {listed(sorted(both))} is both chosen and marked irrelevant.")


def _save(
    tx: sa.Connection,
    lens: lenses.Lens,
    key: str | None,
    query: tuple[int | None, int | None],
    new_marks: Marks | None,
    new_clicks: Clicks | None,
) -> Entry:
    """Stores a post in place of the one with its key. `query` is an image's id or a stored query's."""
    judgement, record = earlier = (
        Entry(feedback.by_key(tx, lens.id, key), clicks.by_key(tx, lens.id, key))
        if key
        else Entry(None, None)
    )
    is_same_query = any(earlier) and (earlier.header.image_id, earlier.header.query_id) == query
    said = (judgement and judgement.marks.stated(), record and record.clicks)
    if is_same_query and said == (new_marks and new_marks.stated(), new_clicks):
        return earlier
    change = FeedbackChange(tx, lens, of_pairs=bool(judgement))
    note_replacement(tx, lens.id, judgement, query, new_marks)
    if record and not new_clicks:
        note_withdrawn_clicks(tx, record)
    entry_id = earlier.header.id if any(earlier) else None
    if new_marks:
        entry_id = feedback.save(tx, lens.id, key, *query, new_marks, change.revision, entry_id)
    elif judgement:
        feedback.delete(tx, judgement.id)
    entry_id = entry_id or feedback.new_id(tx, lens.id)
    had, has = (set(one.clicked) if one else set() for one in (record and record.clicks, new_clicks))
    is_kept = is_same_query and had <= has
    if record:
        clicks.delete(tx, [record.id])
    if new_clicks:
        # The revision is that of the oldest click that stands.
        revision = record.revision if record and had and is_kept else change.revision
        clicks.add(tx, entry_id, lens.id, key, *query, new_clicks, revision)
    change.finish(
        clicked_searches=int(bool(has and not had)),
        withdrawn_clicks=record.revision if record and had and not is_kept else None,
    )
    return _entry(tx, entry_id)


def _entry(tx: sa.Connection, feedback_id: int) -> Entry:
    entry = Entry(feedback.get(tx, feedback_id), clicks.by_ids(tx, [feedback_id]).get(feedback_id))
    if any(entry):
        return entry
    raise NotFound(f"There is no feedback with id {feedback_id}.")
