"""Keeps the one rule of feedback: on each mark, click record and pair, the later word holds.

A word is a `Decision`, which is a verdict or a withdrawal, with its time. It outlives what it is about, so
that no file brings back what the user has corrected since.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import dropwhile

import sqlalchemy as sa

from likewise.app.feedback.searches import Search
from likewise.storage.db.base import now
from likewise.storage.records import decisions, feedback
from likewise.storage.records.clicks import ClickRecord
from likewise.storage.records.decisions import Decision, Decisions
from likewise.storage.records.feedback import Boxes, Feedback, Marks, QueryIds

Changes = Mapping[int, bool | None]
"""New verdicts by image. None takes a mark back."""
WHOLE = 0
"""Stands for the image in a decision on a whole click record, or on all pairs from one kind of label."""
_TICK = timedelta(microseconds=1)


def note(
    tx: sa.Connection, lens_id: int, subject: str, changes: Changes, before: Iterable[Feedback] = ()
) -> None:
    """Notes that the user makes these changes at this moment. `before` are the judgements that they alter."""
    stored = decisions.of_lens(tx, lens_id, subject)[subject]
    # A mark without a decision goes by its judgement's time, which is about to move.
    new = {i: word for i, word in standing(before, {}).items() if i not in stored}
    for image_id, verdict in changes.items():
        # A file may have come from a clock that is ahead.
        new[image_id] = Decision(verdict, max(now(), time_of(stored.get(image_id)) + _TICK))
    decisions.put(tx, lens_id, subject, new)


def note_marks(
    tx: sa.Connection, lens_id: int, query: QueryIds, changes: Changes, before: Iterable[Feedback]
) -> None:
    if changes and (search := Search.of(tx, *query)):
        note(tx, lens_id, search.subject, changes, before)


def standing(judgements: Iterable[Feedback], stored: Decisions) -> Decisions:
    """Gives the last word on each image of one query: its mark, or that it was withdrawn."""
    marks = {
        image_id: Decision(verdict, judgement.updated_at)
        for judgement in feedback.by_time(judgements)
        for image_id, verdict in judgement.marks.verdicts().items()
    }
    return _dated(marks, stored)


def standing_clicks(record: ClickRecord | None, stored: Decisions) -> Decision | None:
    """Gives the last word on a click record: true while it stands."""
    return _dated({WHOLE: Decision(True, record.updated_at)} if record else {}, stored).get(WHOLE)


def _dated(held: Decisions, stored: Decisions) -> Decisions:
    """Gives what a lens holds the times of the stored decisions, and adds the withdrawals among those."""
    for image_id, decision in stored.items():
        mark = held.get(image_id, Decision(None, None))
        if decision.verdict == mark.verdict:
            held[image_id] = decision
        elif mark.at:  # It shows again since a later judgement was withdrawn, or it came with a merge.
            held[image_id] = max(mark, mark._replace(at=decision.at), key=time_of)
    return held


def settled(held: Decision | None, offered: Decision) -> Decision:
    """Picks the later of a lens's word and a file's. One with a time is later than one without."""
    if held is None:
        return offered
    if held.at == offered.at and held.verdict != offered.verdict:
        # The file was corrected by hand. The new time keeps its earlier state from undoing that.
        return Decision(offered.verdict, held.at + _TICK if held.at else now())
    return max(held, offered, key=time_of)


def time_of(decision: Decision | None) -> datetime:
    return (decision and decision.at) or datetime.min  # noqa: DTZ901


def corrected(marks: Marks, changes: Changes, boxes: Boxes | None = None) -> Marks:
    """Makes the changes, and gives the `boxes`, to those images that have a mark."""
    return marks.changed({i: changes[i] for i in marks.verdicts() if i in changes}, boxes=boxes)


def amend(tx: sa.Connection, judgements: Sequence[Feedback], new: Mapping[int, Marks], revision: int) -> None:
    """Gives one query's judgements their `new` marks, by id, and deletes those that are left without any.

    Those after a changed one are written too: they must stay the later ones, since their marks count.
    """
    for one in dropwhile(
        lambda one: one.marks.stated() == new[one.id].stated(), feedback.by_time(judgements)
    ):
        if new[one.id].verdicts():
            feedback.replace(tx, one.id, new[one.id], revision)
        else:
            feedback.delete(tx, one.id)
