"""Decides when a lens adapts by itself.

It does after `adapt_after` new marks, or after twice as many new searches with a click, a wait that grows to
a quarter of those that it has learned from. Until the user sets `adapt_after`, it also learns its first few
marked searches at once. And it adapts when something that it has learned is withdrawn, or has been outgrown.
"""

from collections.abc import Sequence

import sqlalchemy as sa

from likewise.app.lenses import scheduling
from likewise.storage.records import collections, feedback, jobs, lenses
from likewise.storage.records.lenses import Lens

FIRST_EARLY_SEARCH, _LAST_EARLY_SEARCH = 4, 10
_LAST_EARLY_SEARCH_IF_LARGE = 4  # Adapting a large library takes minutes.


class FeedbackChange:
    """Watches one change to a lens's feedback, to tell whether it takes back what was learned from.

    Make it before the change, write new rows with its `revision`, and then `finish` it.
    """

    def __init__(self, tx: sa.Connection, lens: Lens, *, of_pairs: bool = True) -> None:
        """`of_pairs` says whether marks or pairs may be replaced or removed."""
        self._tx, self._lens = tx, lens
        self.revision = lens.feedback_revision + 1
        # A running job, even a build, may be learning from all that there is.
        self._seen = lens.feedback_revision if _running_job(tx, lens) else lens.adapted_revision
        self._pairs_before = self._seen_pairs() if of_pairs else None

    def finish(
        self, *, teaches: bool = True, clicked_searches: int = 0, withdrawn_clicks: int | None = None
    ) -> None:
        """Counts the change, and queues an adaptation if one is due. `withdrawn_clicks` is their revision.

        It `teaches` unless it is only to marks on things inside pictures.
        """
        if not teaches:
            lenses.advance_things(self._tx, self._lens.id)
            return
        lost_pairs = self._pairs_before is not None and self._seen_pairs() != self._pairs_before
        withdrawn = lost_pairs or (withdrawn_clicks is not None and withdrawn_clicks <= self._seen)
        lens = lenses.advance_feedback(
            self._tx, self._lens.id, withdrawn=withdrawn, clicked_searches=clicked_searches
        )
        schedule_adaptation(self._tx, lens)

    def _seen_pairs(self) -> int:
        unseen = sum(feedback.count_pairs(self._tx, self._lens.id, self._seen))
        return sum(feedback.count_pairs(self._tx, self._lens.id, 0)) - unseen


def images_changed(tx: sa.Connection, image_ids: Sequence[int]) -> None:
    """Tells lenses and collections that these images are about to go, are back, or have other vectors."""
    collections.advance_about(tx, image_ids)
    for lens in lenses.advance_feedback_about(tx, image_ids):
        schedule_adaptation(tx, lens)


def schedule_adaptation(tx: sa.Connection, lens: Lens) -> None:
    """Queues an adaptation after a withdrawal, enough new feedback, or a doubling of the library."""
    # A running adaptation is about to use up the new feedback, and asks again when it is done.
    if lens.adapt_after is None or _running_job(tx, lens) == "adapt":
        return
    learned = scheduling.last_learned(tx, lens)
    is_outgrown = learned and scheduling.growth(tx, learned) >= 1
    if is_outgrown or (has_tried(lens) and lens.withdrawn_revision > lens.adapted_revision):
        scheduling.queue_adaptation(tx, lens)
    elif not marks_awaited(tx, lens, lens.adapt_after) or not clicks_awaited(lens, lens.adapt_after):
        scheduling.queue_adaptation(tx, lens, after_a_pause=new_pairs(tx, lens) < lens.adapt_after)


def marks_awaited(tx: sa.Connection, lens: Lens, adapt_after: int) -> int:
    """Counts the marks or pairs that would make the lens adapt."""
    last = _LAST_EARLY_SEARCH if scheduling.is_small(tx) else _LAST_EARLY_SEARCH_IF_LARGE
    is_early = lens.learns_early and FIRST_EARLY_SEARCH <= feedback.count(tx, lens.id) <= last
    return max((1 if is_early else adapt_after) - new_pairs(tx, lens), 0)


def clicks_awaited(lens: Lens, adapt_after: int) -> int:
    """Counts the searches with a click that would make the lens adapt."""
    seen = lens.adapted_clicked_searches
    return max(max(2 * adapt_after, min(seen, lens.clicks) // 4) - (lens.clicked_searches - seen), 0)


def has_tried(lens: Lens) -> bool:
    """Whether an adaptation has seen feedback since the lens was made or reset."""
    return lens.adapted_revision > lens.reset_revision


def new_pairs(tx: sa.Connection, lens: Lens) -> int:
    return sum(feedback.count_pairs(tx, lens.id, lens.adapted_revision))


def _running_job(tx: sa.Connection, lens: Lens) -> str | None:
    return next((j.kind for j in jobs.pending(tx) if (j.lens_id, j.state) == (lens.id, "running")), None)
