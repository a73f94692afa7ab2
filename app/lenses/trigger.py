"""Decides when a lens adapts by itself."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

import sqlalchemy as sa

from likewise.app.lenses import scheduling
from likewise.learning.learners.auto import FEWEST_SEARCHES
from likewise.learning.learners.base import NO_LEARNING
from likewise.storage.records import collections, feedback, jobs, lenses, revisions
from likewise.storage.records.lenses import Lens

# A lens whose `adapt_after` nobody has set learns from every new mark while it has so many marked searches.
# Adapting a large library takes minutes, so there that is done for one search only.
_EARLY_SEARCHES = range(3, 11)
_EARLY_SEARCHES_IF_LARGE = range(4, 5)
_FEWEST_FOR_A_RETRY_IF_LARGE = 10
_CLICKED_SEARCHES_A_PAIR = 2


@dataclass(frozen=True)
class Wait:
    """What a lens still waits for. Any one of these makes it adapt."""

    pairs: int
    clicked_searches: int
    marked_searches: int | None = None

    @property
    def is_over(self) -> bool:
        return self.pairs <= 0


class FeedbackChange:
    """Watches one change to a lens's feedback, to tell whether it takes back what was learned from.

    Make it before the change, write new rows with its `revision`, and then `finish` it.
    """

    def __init__(self, tx: sa.Connection, lens: Lens, *, of_pairs: bool = True) -> None:
        """`of_pairs` says whether marks or pairs may be replaced or removed."""
        self._tx, self._lens = tx, lens
        self.revision = lens.feedback_revision + 1
        # A running job, even a build, may be learning from all that there is.
        is_busy = any((job.lens_id, job.state) == (lens.id, "running") for job in jobs.pending(tx))
        self._seen = lens.feedback_revision if is_busy else lens.adapted_revision
        self._pairs_before = self._seen_pairs() if of_pairs else None

    def finish(self, *, clicked_searches: int = 0, withdrawn_clicks: int | None = None) -> None:
        """Counts the change, and queues an adaptation if one is due. `withdrawn_clicks` is their revision."""
        lost_pairs = self._pairs_before is not None and self._seen_pairs() != self._pairs_before
        withdrawn = lost_pairs or (withdrawn_clicks is not None and withdrawn_clicks <= self._seen)
        lens = lenses.advance_feedback(
            self._tx, self._lens.id, withdrawn=withdrawn, clicked_searches=clicked_searches
        )
        schedule_adaptation(self._tx, lens)

    def _seen_pairs(self) -> int:
        return _pairs_after(self._tx, self._lens, 0) - _pairs_after(self._tx, self._lens, self._seen)


def images_changed(tx: sa.Connection, image_ids: Sequence[int]) -> None:
    """Tells lenses and collections that these images are about to go, are back, or have other vectors."""
    collections.advance_about(tx, image_ids)
    for lens in lenses.advance_feedback_about(tx, image_ids):
        schedule_adaptation(tx, lens)


def schedule_adaptation(tx: sa.Connection, lens: Lens) -> None:
    """Queues an adaptation after a withdrawal, enough new feedback, or a doubling of the library."""
    # A running adaptation is about to use up the new feedback, and asks again when it is done.
    if lens.adapt_after is None or _is_adapting(tx, lens):
        return
    learned = scheduling.last_learned(tx, lens)
    is_outgrown = learned and scheduling.growth(learned, revisions.state(tx)) >= 1
    if is_outgrown or (has_tried(lens) and lens.withdrawn_revision > lens.adapted_revision):
        scheduling.queue_adaptation(tx, lens)
    elif (wait := wait_of(tx, lens)) and wait.is_over:
        scheduling.queue_adaptation(tx, lens, after_a_pause=new_pairs(tx, lens) < lens.adapt_after)


def wait_of(tx: sa.Connection, lens: Lens) -> Wait | None:
    """Works out how much more feedback the lens waits for. None if it adapts only on request."""
    if lens.adapt_after is None:
        return None
    is_small = revisions.state(tx).image_count <= scheduling.SMALL_LIBRARY
    new, seen_clicks = new_pairs(tx, lens), lens.adapted_clicked_searches
    pairs, searches = lens.adapt_after, lens.adapt_after * _CLICKED_SEARCHES_A_PAIR
    if has_tried(lens) and not lens.adapted_version and lens.learner != NO_LEARNING:
        # What the last attempt saw still counts. Once that is enough, a tenth more is worth another.
        seen = _pairs_after(tx, lens, 0) - new
        retry = max(seen // 10, 1 if is_small else _FEWEST_FOR_A_RETRY_IF_LARGE)
        pairs = pairs - seen if seen < pairs else min(pairs, retry)
        searches = searches - seen_clicks if seen_clicks < searches else ceil(searches / 4)
    searches = max(searches, min(seen_clicks, lens.clicks) // 4)
    # In parts of which a pair has `searches`, and a search with a click has `pairs`.
    left = pairs * searches - new * searches - (lens.clicked_searches - seen_clicks) * pairs
    wait = Wait(ceil(left / searches), ceil(left / pairs))
    if wait.is_over or not lens.learns_early:
        return wait
    early, marked = _EARLY_SEARCHES if is_small else _EARLY_SEARCHES_IF_LARGE, feedback.count(tx, lens.id)
    if marked in early:
        return replace(wait, pairs=0 if new else 1)
    # Fewer are tried, in case that clicks make up for the rest, but only so many are sure to be enough.
    return replace(wait, marked_searches=FEWEST_SEARCHES - marked) if marked < early.start else wait


def has_tried(lens: Lens) -> bool:
    """Whether an adaptation has seen feedback since the lens was made or reset."""
    return lens.adapted_revision > lens.reset_revision


def new_pairs(tx: sa.Connection, lens: Lens) -> int:
    return _pairs_after(tx, lens, lens.adapted_revision)


def _pairs_after(tx: sa.Connection, lens: Lens, revision: int) -> int:
    return sum(feedback.count_pairs(tx, lens.id, revision))


def _is_adapting(tx: sa.Connection, lens: Lens) -> bool:
    return any((j.lens_id, j.kind, j.state) == (lens.id, "adapt", "running") for j in jobs.pending(tx))
