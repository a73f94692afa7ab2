"""Records, reads and withdraws what was said of searches: marks and clicks."""

import logging
from dataclasses import dataclass
from itertools import islice
from typing import Any

import sqlalchemy as sa

from likewise.app.common.errors import InvalidRequest, NotFound, ServiceError
from likewise.app.common.lookups import boxes_of, lens_named, require_consistent, require_images, stored_query
from likewise.app.common.schemas import Box, Page
from likewise.app.common.text import listed
from likewise.app.feedback.corrections import WHOLE, note, note_marks
from likewise.app.feedback.marks import find_query, require_others, results_among
from likewise.app.feedback.schemas import Feedback, FeedbackBody, FeedbackListing
from likewise.app.feedback.searches import CLICKS, click_name, origin_of
from likewise.app.images.selection import ids_of
from likewise.app.lenses.trigger import FeedbackChange
from likewise.app.search.queries import Queries, Query
from likewise.app.search.schemas import SearchBody
from likewise.app.search.search import Search
from likewise.storage.db.base import Database
from likewise.storage.records import clicks, feedback, trash
from likewise.storage.records.clicks import ClickRecord, Clicks
from likewise.storage.records.feedback import Marks, QueryIds
from likewise.storage.records.lenses import Lens

_log = logging.getLogger(__name__)
_GUESS_WITHIN = 50


@dataclass(frozen=True)
class Judgements:
    database: Database
    queries: Queries
    search: Search

    def record(self, body: FeedbackBody) -> Feedback:
        """Stores the marks and clicks of one search. With a `key`, a post without either is an undo."""
        query = self.queries.named(body)
        ranked = self._ranking(body, query) if body.relevant and not (body.irrelevant or body.shown) else []
        with self.database.writing() as tx:
            lens, (query_ids, examples, is_inside) = lens_named(tx, body.lens), find_query(tx, query)
            relevant, irrelevant = ids_of(tx, body.relevant), ids_of(tx, body.irrelevant)
            require_consistent(relevant, irrelevant)
            require_others(examples, irrelevant)
            require_images(tx, [*examples, *relevant, *irrelevant])
            boxes = boxes_of(body.boxes, [*relevant, *irrelevant], is_inside=is_inside)
            if is_inside and (body.clicked is not None or body.chosen):
                raise InvalidRequest("A search inside pictures learns from marks, and takes no clicks.")
            relevant = [marked for marked in relevant if marked not in examples]
            shown = results_among(tx, body.shown, examples)
            page = _clicks(tx, body, shown, irrelevant) if body.clicked is not None or body.chosen else None
            if not (relevant or irrelevant or page or body.key):
                raise InvalidRequest(
                    "Clicks need `shown`, with at least one image of the library other than the query."
                    if body.clicked is not None or body.chosen
                    else "Mark at least one image other than the query as relevant or irrelevant, "
                    "or give `shown` and `clicked`."
                )
            # If the marks can have come from the present ranking, it was probably seen down to the last.
            last = max(map(ranked.index, relevant), default=-1) if set(relevant) <= set(ranked) else -1
            marks = Marks(relevant, irrelevant, shown, results_among(tx, ranked[: last + 1], examples))
            marks = marks.changed({}, boxes=boxes)
            said = marks if marks.verdicts() or not page else None  # An undo keeps its key.
            return _presented(*_entry(tx, store(tx, lens, body.key, query_ids, said, page, inside=is_inside)))

    def _ranking(self, body: FeedbackBody, query: Query) -> list[int]:
        """Searches again, to guess what was passed over. A failure must not cost the feedback."""
        request = SearchBody.model_construct(lens=body.lens, k=_GUESS_WITHIN)
        try:
            if isinstance(query, str):
                with self.database.statements() as connection:
                    if stored_query(connection, query).is_inside:  # The guess is for the lens alone.
                        return []
            return [hit.id for hit in self.search.run(request, query=query).items]
        except ServiceError:
            return []
        except Exception:
            _log.exception("Feedback is kept without a guess at the results that were shown")
            return []

    def get(self, feedback_id: int) -> Feedback:
        with self.database.reading() as tx:
            return _presented(*_entry(tx, feedback_id))

    def page(self, listing: FeedbackListing) -> Page[Feedback]:
        limit = listing.limit
        with self.database.reading() as tx:
            lens_id = lens_named(tx, listing.lens).id if listing.lens else None
            if listing.kind == "marks":
                judged = feedback.newest_first(tx, lens_id, limit + 1, listing.cursor)
                with_clicks = clicks.by_ids(tx, [one.id for one in judged])
                found = [_presented(one, with_clicks.get(one.id)) for one in judged]
                total = feedback.count(tx, lens_id) + feedback.count(tx, lens_id, inside=True)
            else:
                records = list(islice(clicks.newest_first(tx, lens_id, listing.cursor), limit + 1))
                with_marks = feedback.by_ids(tx, [one.id for one in records])
                found = [_presented(with_marks.get(one.id), one) for one in records]
                total = clicks.count(tx, lens_id)
        next_cursor = str(found[limit - 1].id) if len(found) > limit else None
        return Page(items=found[:limit], total=total, next_cursor=next_cursor)

    def withdraw(self, feedback_id: int) -> None:
        with self.database.writing() as tx:
            judgement, record = _entry(tx, feedback_id)
            change = FeedbackChange(tx, lens_named(tx, _presented(judgement, record).lens))
            if judgement:
                _withdraw_marks(tx, judgement)
            if record:
                note(tx, record.lens_id, CLICKS + click_name(record, origin_of(tx)), {WHOLE: None})
                clicks.delete(tx, [record.id])
            oldest = record.revision if record and record.clicks.clicked else None
            change.finish(teaches=not (judgement and judgement.inside), withdrawn_clicks=oldest)


def store(
    tx: sa.Connection,
    lens: Lens,
    key: str | None,
    query: QueryIds,
    marks: Marks | None,
    page: Clicks | None,
    *,
    inside: bool = False,
) -> int:
    """Stores what was said of one search, in place of what has its key. Returns its id."""
    judgement = feedback.by_key(tx, lens.id, key) if key else None
    record = clicks.by_key(tx, lens.id, key) if key else None
    entry_id, is_same_query = (one.id, one.query == query) if (one := judgement or record) else (0, False)
    said = (judgement and judgement.marks.stated(), record and record.clicks)
    if is_same_query and said == (marks and marks.stated(), page):
        return entry_id
    change = FeedbackChange(tx, lens, of_pairs=bool(judgement))
    if judgement and is_same_query and marks and (new := marks.verdicts()):
        old = judgement.marks.verdicts()
        changes = {i: new.get(i) for i in old | new if new.get(i) != old.get(i)}
        changes |= {i: new[i] for i in new if marks.boxes.get(i) != judgement.marks.boxes.get(i)}
        note_marks(tx, lens.id, query, changes, [judgement])
        feedback.replace(tx, entry_id, marks, change.revision)
    else:
        if judgement:
            _withdraw_marks(tx, judgement)
        if marks:
            note_marks(tx, lens.id, query, marks.verdicts(), [])
            entry_id = feedback.add(tx, lens.id, query, marks, change.revision, key, entry_id)
    entry_id = entry_id or feedback.new_id(tx, lens.id)
    had, has = (set(one.clicked) if one else set() for one in (record and record.clicks, page))
    oldest = record.revision if record and had else None  # A record has the revision of its oldest click.
    is_kept = is_same_query and had <= has
    if record:
        clicks.delete(tx, [record.id])
    if page:
        clicks.add(tx, entry_id, lens.id, key, query, page, (is_kept and oldest) or change.revision)
    elif record:
        note(tx, lens.id, CLICKS + click_name(record, origin_of(tx)), {WHOLE: None})
    teaches = not inside or bool(record or (judgement and not judgement.inside))
    change.finish(
        teaches=teaches,
        clicked_searches=int(bool(has and not had)),
        withdrawn_clicks=None if is_kept else oldest,
    )
    return entry_id


def _withdraw_marks(tx: sa.Connection, judgement: feedback.Feedback) -> None:
    note_marks(tx, judgement.lens_id, judgement.query, dict.fromkeys(judgement.marks.verdicts()), [judgement])
    feedback.delete(tx, judgement.id)
    trash.forget_marks(tx, judgement.id)


def _clicks(
    tx: sa.Connection, body: FeedbackBody, results: list[int], irrelevant: list[int]
) -> Clicks | None:
    """Checks a post's clicks, and gives those on the `results`. None if there are no results."""
    clicked, chosen = ids_of(tx, body.clicked or ()), ids_of(tx, body.chosen)
    if len(shown := ids_of(tx, body.shown, if_known=True)) > clicks.MOST_SHOWN:
        raise InvalidRequest(f"With clicks, `shown` has at most {clicks.MOST_SHOWN:,} images.")
    if unseen := {*clicked, *chosen}.difference(shown):
        raise InvalidRequest(f"Image {listed(sorted(unseen))} was clicked or chosen, but is not in `shown`.")
    if both := set(chosen).intersection(irrelevant):
        raise InvalidRequest(f"Image {listed(sorted(both))} is both chosen and marked irrelevant.")
    require_images(tx, [*clicked, *chosen])
    return Clicks.of(results, clicked, chosen) if results else None


def _entry(tx: sa.Connection, entry_id: int) -> tuple[feedback.Feedback | None, ClickRecord | None]:
    """Reads the judgement and the click record of one post, which have one id."""
    entry = feedback.by_ids(tx, [entry_id]).get(entry_id), clicks.by_ids(tx, [entry_id]).get(entry_id)
    if any(entry):
        return entry
    raise NotFound(f"There is no feedback with id {entry_id}.")


def _presented(judgement: feedback.Feedback | None, record: ClickRecord | None) -> Feedback:
    fields: dict[str, Any] = {
        "relevant": [],
        "irrelevant": [],
        "clicked": None,
        "chosen": [],
        "inside": False,
    }
    fields |= vars(record) | vars(record.clicks) if record else {}
    fields |= vars(judgement) | vars(judgement.marks) if judgement else {}
    fields["boxes"] = {image_id: Box.of(edges) for image_id, edges in fields.get("boxes", {}).items()}
    return Feedback.model_validate(fields | {"query_id": fields["query_public_id"]})
