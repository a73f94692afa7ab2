"""The `auto` learner: refits each candidate recipe on folds of the feedback, and applies the winner.

Held-out feedback is scarce, and favours the metric that retrieved it, so it seldom proves a real gain. The
blend is therefore applied unless the feedback is shown to be random or the blend to do harm. The others
must clearly do better.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial, reduce
from operator import add

import numpy as np

from likewise.learning.constraints.groups import robust_groups
from likewise.learning.constraints.pairs import CHOSEN_WEIGHT, signed_marks, similar_links
from likewise.learning.evidence import Evidence
from likewise.learning.learners.base import NO_LEARNING, Estimate, Learner, Outcome, Task, part_of
from likewise.learning.learners.blend import coverage_of, unlearned_metric, with_structure
from likewise.learning.learners.validation import Fold, Folds, Scores, folds_of
from likewise.learning.metric.metric import Metric
from likewise.learning.types import Doubles, Parameters

FEWEST_SEARCHES = 4
UNRELIABLE_NOISE = 0.6  # about one wrong mark in five
_CLEAR_LEAD = 2.0  # in standard errors
_LEAST_SIGNAL = 0.55  # how often a right result must be able to come before a wrong one
_MOST_LOST_TO_RANDOM = 0.1
_MOST = 0.5  # of the library
_TAUGHT_WEIGHT = 0.25  # Most of a library's topics are never taught.
# In a larger library the blend takes most of an adaptation's time, so it too must clearly do better.
_LARGE_LIBRARY = 100_000


@dataclass(frozen=True, eq=False)
class Candidate:
    """A learner that `auto` may apply after the weights.

    `margin` is how many standard errors it must be ahead by: the more it can lose, the more.
    """

    learner: str
    parameters: Mapping[str, object] = field(default_factory=dict)
    margin: float = _CLEAR_LEAD
    fewest_cases: int = 30
    largest_library: float = math.inf
    in_folds: Mapping[str, object] = field(default_factory=dict)  # cheaper parameters

    @property
    def recipe(self) -> str:
        return self.learner if self.learner in (NO_LEARNING, "weights") else f"weights+{self.learner}"


UNLEARNED = Candidate(NO_LEARNING, fewest_cases=0)
BLEND = Candidate("blend", fewest_cases=0, in_folds={"landmarks": 400})
WEIGHTS = Candidate("weights", fewest_cases=0)
# Each gives vectors with Euclidean distances, so that a lens can always be exported.
CANDIDATES = (
    UNLEARNED,
    BLEND,
    WEIGHTS,
    Candidate("whitening", {"ridge": 2.0}, fewest_cases=12),
    Candidate("whitening", {"ridge": 0.7}, fewest_cases=12),
    Candidate("rca", margin=4),
    Candidate("rma", margin=4, largest_library=_LARGE_LIBRARY),
)


@dataclass(frozen=True, eq=False)
class Trial:
    """A candidate's scores on new searches of taught topics, and on untaught ones if those can be tested."""

    taught: Scores
    untaught: Scores | None = None

    def merits(self, with_reach: bool) -> tuple[Doubles, Doubles]:
        """Gives what learned candidates are compared by, for each case: on taught topics, and on all."""
        if not with_reach:
            return self.taught.quality, self.taught.quality
        taught, untaught = (
            ((scores.quality + scores.reach) / 2)[np.argsort(scores.query, kind="stable")]
            for scores in (self.taught, self.untaught or self.taught)
        )
        return taught, _TAUGHT_WEIGHT * taught + (1 - _TAUGHT_WEIGHT) * untaught


def learn_auto(recipes: Mapping[str, Learner], task: Task, parameters: Parameters) -> Outcome:
    evidence, rng = task.evidence, task.rng
    marks = signed_marks(evidence)
    grouping = robust_groups(len(evidence.points), marks)
    is_reliable = grouping.noise < UNRELIABLE_NOISE
    folds = folds_of(evidence, task.base, marks, grouping.groups if is_reliable else None, rng)
    if need := _need(evidence, folds, rng):
        return task.unlearned(need)
    trials = _trials(recipes, replace(task, progress=part_of(task.progress, 0, 0.8)), folds)
    if is_random(trials):
        reason = "marks contradict each other too often" if len(marks.ends) else "clicks show no pattern yet"
        note = f"Nothing was learned, because the {reason}."
        return task.unlearned(note, _estimate(trials, UNLEARNED))
    chosen = choose(trials, evidence.recipe_in_use, evidence.library_size)
    safety = "and no test showed harm to other searches"
    is_mostly_taught = is_reliable and coverage_of(grouping, evidence) >= _MOST
    if is_mostly_taught and harms(trials[BLEND], trials[UNLEARNED]):
        # Harm to topics that nobody taught is no reason to refuse, where the library has few of them.
        taught = {candidate: Trial(trial.taught) for candidate, trial in trials.items()}
        chosen = choose(taught, evidence.recipe_in_use, evidence.library_size)
        safety = "which cover most of the library; new kinds of picture may need marks of their own"
    if chosen is UNLEARNED:
        note = "Nothing learned so far would improve searches, so mark some more that go wrong."
        return task.unlearned(note, _estimate(trials, UNLEARNED))
    learner = recipes[chosen.recipe]
    # The same draws whatever the folds used up, so that one version differs from the last by feedback.
    final = replace(task, rng=np.random.default_rng(0), progress=part_of(task.progress, 0.8, 1))
    outcome = learner.fit(final, learner.settings(chosen.parameters))
    if outcome.recipe == NO_LEARNING:
        return outcome
    # The blend has the library's structure in it. The others would lose what it gave version 0.
    is_bare = chosen is not BLEND and outcome.metric.is_euclidean
    metric = with_structure(outcome.metric, evidence) if is_bare else outcome.metric
    return Outcome(metric, outcome.recipe, f"{_learned(evidence)}, {safety}.", _estimate(trials, chosen))


def _trials(recipes: Mapping[str, Learner], task: Task, folds: Folds) -> dict[Candidate, Trial]:
    """Scores the candidates. A challenger drops out once it is too far behind the blend to win."""

    def fitted(candidate: Candidate, start: Metric, fold: Fold) -> Metric:
        learner = recipes[candidate.learner]
        settings = learner.settings({**candidate.parameters, **candidate.in_folds})
        return learner.fit(Task(start, fold.training, np.random.default_rng(0)), settings).metric

    unlearned = unlearned_metric(task.base, task.evidence)
    weighted = cache(partial(fitted, WEIGHTS, task.base))

    def scores(candidate: Candidate, fold: Fold) -> Scores:
        if candidate in (UNLEARNED, WEIGHTS):
            return fold.scores(unlearned if candidate is UNLEARNED else weighted(fold))
        return fold.scores(fitted(candidate, weighted(fold), fold))

    trials: dict[Candidate, Trial] = {}
    for number, candidate in enumerate(CANDIDATES):
        if folds.cases < candidate.fewest_cases or task.evidence.library_size > candidate.largest_library:
            continue
        task.progress(number / len(CANDIDATES))
        taught = scores(candidate, folds.taught[0])
        if candidate not in (UNLEARNED, BLEND, WEIGHTS) and _cannot_win(candidate, taught, trials):
            continue
        taught = reduce(add, (scores(candidate, fold) for fold in folds.taught[1:]), taught)
        untaught = [scores(candidate, fold) for fold in folds.untaught]
        trials[candidate] = Trial(taught, reduce(add, untaught) if untaught else None)
        if candidate is BLEND and is_random(trials):
            break
    return trials


def _cannot_win(candidate: Candidate, first_fold: Scores, trials: Mapping[Candidate, Trial]) -> bool:
    """Whether the first fold shows that the candidate will not get its margin over a harmless blend."""
    if _reach_is_fair(trials) and candidate.margin <= _CLEAR_LEAD:
        return False
    blend = trials[BLEND].taught.quality[: len(first_fold.quality)]
    is_behind = lead(first_fold.quality, blend) < candidate.margin / 2 - 1.5
    return is_behind and not harms(trials[BLEND], trials[UNLEARNED])


def is_random(trials: Mapping[Candidate, Trial]) -> bool:
    """Whether it is clear that nothing learned can tell held-out right results from wrong ones."""
    marked = trials[BLEND].taught.marked
    marked = marked[~np.isnan(marked)]
    return len(marked) >= 20 and bool(marked.mean() + 1.5 * marked.std() / len(marked) ** 0.5 < _LEAST_SIGNAL)


def choose(trials: Mapping[Candidate, Trial], recipe_in_use: str, library_size: int) -> Candidate:
    """Picks the best candidate that clearly beats the usual one. The recipe in use need only be ahead."""
    harmless = [candidate for candidate, trial in trials.items() if not harms(trial, trials[UNLEARNED])]
    usual = BLEND if library_size <= _LARGE_LIBRARY else WEIGHTS
    holder, with_reach = usual if usual in harmless else UNLEARNED, _reach_is_fair(trials)

    def wins(candidate: Candidate) -> bool:
        own, other = trials[candidate], trials[holder]
        if holder is UNLEARNED:
            return lead(own.taught.quality, other.taught.quality) > candidate.margin
        # Where no weights could be learned, a recipe's name lacks that step.
        is_in_use = candidate is not WEIGHTS and recipe_in_use in (candidate.recipe, candidate.learner)
        (own_taught, own_all), (other_taught, other_all) = own.merits(with_reach), other.merits(with_reach)
        is_as_good = own_taught.mean() >= other_taught.mean() - 0.01
        return bool(is_as_good and lead(own_all, other_all) > (0 if is_in_use else candidate.margin))

    winners = [candidate for candidate in harmless if candidate is not UNLEARNED and wins(candidate)]
    return max(winners, key=lambda candidate: trials[candidate].merits(with_reach)[1].mean(), default=holder)


def _reach_is_fair(trials: Mapping[Candidate, Trial]) -> bool:
    """Whether the right results were found beyond the first places of the unlearned metric.

    If they all lie within those, reach rewards a candidate merely for being like it.
    """
    return bool(trials[BLEND].taught.reach.mean() > trials[UNLEARNED].taught.reach.mean())


def harms(trial: Trial, unlearned: Trial) -> bool:
    """Whether taught or untaught topics are clearly served worse than without learning."""
    return any(
        lead(own.quality, other.quality) < -_CLEAR_LEAD
        or lead(own.ahead_of_random + _MOST_LOST_TO_RANDOM, other.ahead_of_random) < -1
        for own, other in ((trial.taught, unlearned.taught), (trial.untaught, unlearned.untaught))
        if own is not None and other is not None
    )


def lead(challenger: Doubles, holder: Doubles) -> float:
    """Computes the paired t statistic of their difference."""
    gains = challenger - holder
    return float(gains.mean() * math.sqrt(len(gains) - 1) / max(float(gains.std()), 1e-9))


def _need(evidence: Evidence, folds: Folds, rng: np.random.Generator) -> str | None:
    """Says what feedback is lacking, if too much is."""
    links = similar_links(evidence, rng)
    # A click says half as much as a mark.
    strongest = dict.fromkeys(links.ends[:, 0].tolist(), 0.5) | dict.fromkeys(
        links.ends[links.weight > CHOSEN_WEIGHT, 0].tolist(), 1.0
    )
    if (lacking := math.ceil(FEWEST_SEARCHES - sum(strongest.values()))) > 0:
        return (
            f"To learn, this lens needs right results marked in {lacking} more search{'es' * (lacking > 1)}."
        )
    if not folds.cases:
        return "To learn, this lens needs a search that goes wrong, with some results marked wrong."
    return None


def _learned(evidence: Evidence) -> str:
    counts = (
        (len(evidence.judgements), "marked search", "es"),
        (sum(bool(clicks.clicked) for clicks in evidence.clicks), "clicked search", "es"),
        (len(evidence.pairs), "pair", "s"),
    )
    sources = [f"{count:,} {noun}{plural * (count > 1)}" for count, noun, plural in counts if count]
    return f"It has learned from {' and '.join(sources)}"


def _estimate(trials: Mapping[Candidate, Trial], chosen: Candidate) -> Estimate:
    both: Sequence[Trial] = trials[UNLEARNED], trials[chosen]
    taught = (float(trial.taught.quality.mean()) for trial in both)
    return Estimate(*taught, *(float(trial.untaught.quality.mean()) for trial in both if trial.untaught))
