"""The `auto` learner: the mix and the blend, unless a rival explains the held-out feedback better.

The rivals are that the feedback is random, no learning, RMA and BED. One likelihood scores them all.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from likewise.learning.constraints.statements import Reading, Statements
from likewise.learning.evidence import Evidence
from likewise.learning.learners.base import Estimate, Learner, Outcome, Task
from likewise.learning.learners.blend import BlendParameters, fit_blend, unlearned_metric
from likewise.learning.learners.validation import (
    by_search,
    by_topic,
    held_out,
    log_evidence,
    quality,
    squares_under,
)
from likewise.learning.learners.weights import find_mix, mixed, named
from likewise.learning.metric.linear import LinearMap
from likewise.learning.metric.metric import Metric
from likewise.learning.mix import fit_shares
from likewise.learning.types import Doubles, Parameters, Rows

CANDIDATES = ("weights+rma", "weights+bed")
# The prior log-odds of the model against its rivals.
_AGAINST_RANDOM = 3.0  # for consistent marks; it falls to as much in favour for those that look like guesses
_AGAINST_NO_LEARNING = 8.0
_AGAINST_A_CANDIDATE = 30.0
_SHARE_SPREAD = 0.7  # the prior deviation of the logarithm of the position's share
# A candidate moves every image at full strength, and takes long to.
_LEAST_TAUGHT, _MOST_IMAGES = 0.8, 100_000
_IN_FOLDS = BlendParameters(landmarks=300)


def learn_auto(recipes: Mapping[str, Learner], task: Task, parameters: Parameters) -> Outcome:
    evidence, reading = task.evidence, Reading(task.evidence)
    if not len(statements := reading.statements):
        return task.unlearned("To learn, this lens needs some results marked or clicked.")
    mix = find_mix(reading)
    blend = fit_blend(start := mixed(evidence, mix), mix, reading, BlendParameters())
    topics, views = by_topic(reading, start.embed(evidence.points)), list[Doubles]()
    for folds in (splits := [by_search(reading), *([] if topics is None else [topics])]):
        task.progress(0.25 * (len(views) + 1))
        views.append(held_out(reading, folds, _views))
    if topics is not None:
        blend = replace(blend, shares=_supported(blend.shares, statements, views[1]))
    tested = [squares @ blend.shares for squares in views]
    unlearned = squares_under(unlearned_metric(task.base, evidence), evidence, statements)
    before = quality(statements, unlearned)

    def estimate(after: Iterable[Doubles]) -> Estimate | None:
        scores = [score for own in after for score in (before, quality(statements, own))]
        return Estimate(*known) if (known := [score for score in scores if score is not None]) else None

    bar = log_evidence(statements, tested[0])
    reason = (
        "marks contradict each other too often" if evidence.judgements else "feedback shows no pattern yet"
    )
    unchanged = None if before is None else Estimate(*[before] * 2 * len(splits))
    if log_evidence(statements, 0 * unlearned) > bar + _AGAINST_RANDOM * (1 - 2 * reading.grouping.noise):
        return task.unlearned(f"Nothing was learned, because the {reason}.", unchanged)
    if log_evidence(statements, unlearned) > bar + _AGAINST_NO_LEARNING:
        note = "Nothing learned so far would improve searches, so mark some more that go wrong."
        return task.unlearned(note, unchanged)
    if topics is not None and blend.taught >= _LEAST_TAUGHT and evidence.library_size <= _MOST_IMAGES:
        for name in CANDIDATES:
            task.progress(0.75)
            if theirs := _if_better(recipes[name], task, reading, zip(splits, tested, strict=True)):
                outcome = _fitted(recipes[name], task, evidence)
                return replace(outcome, note=_learned(evidence), estimate=estimate(theirs))
    return Outcome(
        blend.metric(), "weights+blend", _learned(evidence), estimate(tested), named(evidence, mix)
    )


def _views(training: Evidence, tested: Statements) -> Doubles:
    mix = find_mix(reading := Reading(training))
    return fit_blend(mixed(training, mix), mix, reading, _IN_FOLDS).squares(tested)


def _supported(shares: Doubles, statements: Statements, untaught: Doubles) -> Doubles:
    """Divides what the groups leave between the smooth directions and the position, by untaught topics."""
    smooth, groups, position = shares[:2], shares[2], shares[3]
    if not smooth.any():
        return shares
    smooth = smooth / smooth.sum()
    squares, expected = np.column_stack([untaught[:, :2] @ smooth, untaught[:, 3]]), [1 - position, position]
    rest, position = (1 - groups) * fit_shares(statements, squares, np.array(expected), _SHARE_SPREAD).shares
    return np.array([*rest * smooth, groups, position])


def _if_better(
    candidate: Learner, task: Task, reading: Reading, trials: Iterable[tuple[Rows, Doubles]]
) -> list[Doubles] | None:
    """Gives a candidate's held-out distances, if it beats the model's under every split of the feedback."""

    def measure(training: Evidence, tested: Statements) -> Doubles:
        return squares_under(_fitted(candidate, task, training).metric, training, tested)

    found, evidence_of = [], partial(log_evidence, reading.statements)
    for folds, own in trials:
        found.append(held_out(reading, folds, measure))
        if evidence_of(found[-1]) < evidence_of(own) + _AGAINST_A_CANDIDATE:
            return None
    return found


def _fitted(candidate: Learner, task: Task, evidence: Evidence) -> Outcome:
    """Fits a candidate. BED ranks by its log-odds here: vectors give those, so a lens can be exported."""
    outcome = candidate.fit(Task(task.base, evidence, np.random.default_rng(0)), candidate.parameters())
    if (metric := outcome.metric).is_euclidean:
        return outcome
    factors = metric.distance.axis_weights(metric.embed(evidence.points[:1]).shape[1]).astype(np.float32)
    return replace(outcome, metric=Metric((*metric.stages, LinearMap(0 * factors, np.diag(factors)))))


def _learned(evidence: Evidence) -> str:
    counts = (
        (len(evidence.judgements), "marked search", "es"),
        (sum(bool(clicks.clicked) for clicks in evidence.clicks), "clicked search", "es"),
        (len(evidence.pairs), "pair", "s"),
    )
    sources = [f"{count:,} {noun}{plural * (count > 1)}" for count, noun, plural in counts if count]
    return f"It has learned from {' and '.join(sources)}."
