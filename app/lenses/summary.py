"""Tells in plain words what a lens has learned, or what it needs next."""

import re
from collections.abc import Mapping

import sqlalchemy as sa

from likewise.app.common.text import counted
from likewise.app.lenses import schemas
from likewise.app.lenses.trigger import FIRST_EARLY_SEARCH, clicks_awaited, has_tried, marks_awaited
from likewise.learning.learners.base import NO_LEARNING
from likewise.storage.records import feedback, jobs, versions
from likewise.storage.records.lenses import Lens

_WORTH_NAMING = 0.15  # of an aspect's share


def summary_of(tx: sa.Connection, lens: Lens, shown: schemas.Lens) -> str:
    active, state = versions.get(tx, lens.id, lens.active_version), _state(tx, lens, shown)
    has_learned_a_mix = lens.active_version and active and active.mix and len(shown.aspects) > 1
    return f"{mix_sentence(shown.aspects)} {state}" if has_learned_a_mix else state


def mix_sentence(shares: Mapping[str, float]) -> str:
    first, *others = sorted(shares, key=lambda name: -shares[name])
    *most, last = f"{first} ({shares[first]:.0%})", *(n for n in others if shares[n] >= _WORTH_NAMING)
    return f"You seem to go by {', '.join(most)}{' and ' if most else ''}{last}."


def _state(tx: sa.Connection, lens: Lens, shown: schemas.Lens) -> str:
    if shown.paused:
        return "Paused while getting the library's images ready; it learns once that is done."
    if shown.status == "building":
        return "Getting the library's images ready for this lens."
    if (error := shown.error) and shown.status == "ready":
        if error == jobs.last_error(tx, lens.id, "adapt"):
            return f"The last attempt to learn failed, so searches are as before: {_clause(error)}."
        return f"The lens could not be made ready: {_clause(error)}."
    if lens.pinned:
        held = f"version {lens.active_version}" if lens.active_version else "no learning"
        return f"Rolled back to {held}: searches ignore what it learns until you use the latest again."
    if shown.status == "adapting":
        return "Learning from your feedback now."
    if lens.learner == NO_LEARNING:
        return "Set not to learn: it compares images by their descriptors alone."
    if not (shown.similar_pairs or shown.dissimilar_pairs or has_tried(lens) or _is_led_by_clicks(lens)):
        return "Nothing taught yet: mark the right results of a few searches."
    if not has_tried(lens):
        return f"Nothing learned yet: it learns {_when(tx, lens)}."
    if lens.adapted_version and not shown.stale:
        return f"{_result(tx, lens)}."
    return f"{_result(tx, lens)}; it {'learns' if lens.adapted_version else 'tries'} again {_when(tx, lens)}."


def _result(tx: sa.Connection, lens: Lens) -> str:
    """Words the last adaptation's result. The notes of the named learners are for specialists."""
    learned = versions.get(tx, lens.id, lens.adapted_version) if lens.adapted_version else None
    if learned is None or lens.learner == "auto":
        return _clause(lens.note) or "Nothing learned yet"
    amounts = ((learned.pairs, "mark"), (learned.clicks, "click record"))
    return f"Learned from {' and '.join(counted(*amount) for amount in amounts if amount[0])}"


def _is_led_by_clicks(lens: Lens) -> bool:
    """Whether clicks are halfway to the next adaptation, as in a shop. A few change nothing that is said."""
    wait = lens.adapt_after
    return wait is not None and clicks_awaited(lens, wait) <= wait


def _when(tx: sa.Connection, lens: Lens) -> str:
    """Names one target for the next adaptation."""
    if lens.adapt_after is None:
        return "when you ask"
    if (marks := marks_awaited(tx, lens, lens.adapt_after)) <= 1:
        return "after the next mark"
    if _is_led_by_clicks(lens):
        return f"after clicks in {_more_searches(clicks_awaited(lens, lens.adapt_after))}"
    if lens.learns_early and (marked := feedback.count(tx, lens.id)) < FIRST_EARLY_SEARCH:
        return f"after marks in {_more_searches(FIRST_EARLY_SEARCH - marked)}"
    return f"after {counted(marks, 'more mark')}"


def _more_searches(number: int) -> str:
    return f"{number:,} more search{'' if number == 1 else 'es'}"


def _clause(text: str) -> str:
    """Joins sentences into one, without a full stop."""
    return re.sub(r"\. ([A-Z])(?=[a-z ])", lambda end: f"; {end[1].lower()}", text).removesuffix(".")
