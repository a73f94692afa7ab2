"""The `auto` learner: refits each candidate recipe on folds of the feedback, and applies the winner."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from likewise.learning.constraints.groups import robust_groups
from likewise.learning.constraints.pairs import signed_marks
from likewise.learning.evidence import Evidence
from likewise.learning.learners.base import NO_LEARNING, Estimate, Learner, Outcome, Progress, part_of
from likewise.learning.learners.validation import Fold, Scores, folds_of
from likewise.learning.metric.metric import Metric
from likewise.learning.types import Parameters

_CLEAR_LEAD = 2.5
_MOST_LOST_TO_RANDOM = 0.1
FEWEST_CASES = 4
UNRELIABLE_NOISE = 0.6  # about one wrong mark in five


@dataclass(frozen=True)
class Candidate:
    """A recipe that `auto` may choose.

    `lead` is how many standard errors it must be ahead by: the more it can lose, the more.
    """

    recipe: str
    lead: float = _CLEAR_LEAD
    fewest_cases: int = 30
    bears_noise: bool = False
    largest_library: float = math.inf
    in_folds: Mapping[str, object] = field(default_factory=dict)  # cheaper parameters


# In order of challenge. A few dozen marks measure quality only roughly, so the recipe that has proved safe
# on consistent marks need only be ahead, and those that can fall far below no learning must clearly be.
CANDIDATES = (
    Candidate(NO_LEARNING, lead=2, fewest_cases=0, bears_noise=True),
    Candidate("weights", fewest_cases=8, bears_noise=True),
    Candidate("weights+blend", lead=0, fewest_cases=0, bears_noise=True, in_folds={"landmarks": 400}),
    Candidate("weights+rca"),
    Candidate("weights+bed"),
    Candidate("weights+rma", largest_library=100_000),
)


@dataclass(frozen=True)
class AutoLearner:
    recipes: Mapping[str, Learner[Any]]
    parameters = Parameters

    def fit(
        self,
        base: Metric,
        evidence: Evidence,
        parameters: Parameters,
        rng: np.random.Generator,
        progress: Progress,
    ) -> Outcome:
        marks = signed_marks(evidence)
        grouping = robust_groups(len(evidence.points), marks)
        reliable = grouping.noise < UNRELIABLE_NOISE
        folds = folds_of(evidence, marks, grouping.groups if reliable else None, rng)
        cases = sum(len(fold.cases) for fold in folds)
        if cases < FEWEST_CASES:
            note = (
                f"Nothing was changed yet: a test of what was learned needs {FEWEST_CASES} searches with "
                f"both right and wrong results, and there {'is' if cases == 1 else 'are'} {cases}."
            )
            return Outcome(base, NO_LEARNING, note)
        # Where no weights could be learned, a recipe's name lacks that step.
        names_in_use = evidence.recipe_in_use, f"weights+{evidence.recipe_in_use}"
        runners = [
            candidate
            for candidate in CANDIDATES
            if (cases >= candidate.fewest_cases or candidate.recipe in names_in_use)
            and (reliable or candidate.bears_noise)
            and evidence.library_size <= candidate.largest_library
        ]
        present = next((c.recipe for c in runners if c.recipe in names_in_use), NO_LEARNING)
        scores = self._race(base, runners, present, folds, part_of(progress, 0, 0.75))
        chosen = choose(scores, present, reliable)
        estimate = Estimate(*(float(scores[name].quality.mean()) for name in (NO_LEARNING, chosen)))
        if chosen == NO_LEARNING:
            reason = "" if reliable else " The marks often contradict each other."
            note = f"Nothing learned so far did better on {cases} held-out searches than no learning.{reason}"
            return Outcome(base, NO_LEARNING, note, estimate)
        learner = self.recipes[chosen]
        # The same draws whatever the folds used up, so that one version differs from the last by feedback.
        outcome = learner.fit(
            base, evidence, learner.parameters(), np.random.default_rng(0), part_of(progress, 0.75, 1)
        )
        verdict = (
            "No other way of learning did clearly better"
            if chosen == present
            else "This way of learning did best"
        )
        return replace(
            outcome, note=f"{verdict} on {cases} held-out searches. {outcome.note}", estimate=estimate
        )

    def _race(
        self, base: Metric, runners: list[Candidate], present: str, folds: list[Fold], progress: Progress
    ) -> dict[str, Scores]:
        """The scores of those that finish. A bold recipe drops out once it is too far behind to win."""
        scores: dict[str, Scores] = {}
        for number, fold in enumerate(folds):
            for place, runner in enumerate(runners):
                progress((number + place / len(runners)) / len(folds))
                learner = self.recipes[runner.recipe]
                settings = learner.parameters.from_mapping(runner.in_folds)
                fitted = learner.fit(base, fold.training, settings, np.random.default_rng(0), lambda _: None)
                new = fold.scores(fitted.metric)
                scores[runner.recipe] = scores[runner.recipe] + new if number else new
            leader = max(scores.values(), key=lambda s: s.quality.mean())
            runners = [
                r
                for r in runners
                if r.bears_noise or r.recipe == present or lead(scores[r.recipe], leader) > -1
            ]
            scores = {runner.recipe: scores[runner.recipe] for runner in runners}
        return scores


def choose(scores: Mapping[str, Scores], present: str, reliable: bool) -> str:
    """Name the recipe to apply.

    The present recipe holds until a challenger is ahead on the top of the list and on the whole.
    """
    unlearned = scores[NO_LEARNING]

    def lets_random_images_in(name: str) -> bool:
        lost = unlearned.ahead_of_random - scores[name].ahead_of_random
        return bool(lost.mean() > _MOST_LOST_TO_RANDOM)

    # Unreliable marks must keep earning their say: they get no benefit of the doubt.
    forfeits = lets_random_images_in(present) or (not reliable and lead(scores[present], unlearned) <= 0)
    chosen = NO_LEARNING if forfeits else present
    for candidate in CANDIDATES:
        if (challenger := scores.get(candidate.recipe)) is None or lets_random_images_in(candidate.recipe):
            continue
        holder = scores[chosen]
        on_both = challenger.whole.mean() > holder.whole.mean() and challenger.top.mean() >= holder.top.mean()
        if on_both and lead(challenger, holder) > (candidate.lead if reliable else _CLEAR_LEAD):
            chosen = candidate.recipe
    return chosen


def lead(challenger: Scores, holder: Scores) -> float:
    """The paired t statistic of their difference in quality."""
    gains = challenger.quality - holder.quality
    return float(gains.mean() * math.sqrt(len(gains) - 1) / max(float(gains.std()), 1e-9))
