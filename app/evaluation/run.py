"""Gives each learner the same simulated searches, and scores it on the same held-out queries."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from likewise.app.common.text import clean, sentence
from likewise.app.evaluation.dataset import Collection
from likewise.app.evaluation.plan import Contender, Plan
from likewise.app.lenses.training_data import blocks_of
from likewise.features.projection import Projection
from likewise.learning.evidence import Evidence
from likewise.learning.learners.base import Outcome, Progress, part_of
from likewise.learning.learners.registry import learn
from likewise.learning.simulation import (
    MOST_NEIGHBOURS,
    USERS,
    LabelledSet,
    QueryScores,
    adaptations,
    held_out,
    score_queries,
    unlearned_metric,
)
from likewise.learning.types import Floats, LearningError, Rows


@dataclass(frozen=True, eq=False)
class Trial:
    """One learner in one repeat. All but `by_round` is of the last round."""

    by_round: list[float]  # mAP, first without feedback
    scores: QueryScores
    recipe: str
    fit_seconds: float


@dataclass(frozen=True, eq=False)
class Trials:
    queries: list[Rows]  # by repeat, as rows of the collection
    finished: dict[str, list[Trial]]  # by contender, then by repeat
    failed: dict[str, str]


def run_trials(pictures: Collection, plan: Plan, progress: Progress) -> Trials:
    splits = [held_out(pictures.labels, repeat, plan.seed) for repeat in range(plan.repeats)]
    neighbours = min(MOST_NEIGHBOURS, *(int((~is_query).sum()) for is_query in splits))
    trials = Trials([np.flatnonzero(is_query) for is_query in splits], {}, {})
    steps = plan.repeats * (len(plan.learners) - 1)
    for repeat, is_query in enumerate(splits):
        data = projected(f"repeat {repeat}", pictures.raw, pictures.labels, ~is_query, is_query)
        seed = int(np.random.SeedSequence([plan.seed, repeat]).generate_state(1)[0])
        unlearned = score_queries(data, unlearned_metric(data), neighbours)
        start, (baseline, *learners) = float(unlearned.average_precision.mean()), plan.learners
        flat = Trial([start] * (plan.rounds + 1), unlearned, baseline.learner, 0.0)
        trials.finished.setdefault(baseline.name, []).append(flat)
        for step, contender in enumerate(learners, repeat * len(learners)):
            if contender.name in trials.failed:
                continue
            part = part_of(progress, step / steps, (step + 1) / steps)
            try:
                trial = _trial(data, contender, plan, seed, flat, part)
            except Exception as error:  # Whatever one learner runs into, the others' results stand.
                cause = error if isinstance(error, LearningError) else f"{type(error).__name__}: {error}"
                trials.failed[contender.name] = clean(sentence(cause))
                trials.finished.pop(contender.name, None)
            else:
                trials.finished.setdefault(contender.name, []).append(trial)
    return trials


def projected(
    name: str,
    raw: Mapping[str, Floats],
    labels: NDArray[np.str_],
    in_library: NDArray[np.bool_],
    is_query: NDArray[np.bool_],
) -> LabelledSet:
    """Makes the points that a lens would learn from. The projection sees the library alone."""
    projection = Projection.fit({key: vectors[in_library] for key, vectors in raw.items()})
    points = projection.transform(raw)
    library, queries = (points[in_library], labels[in_library]), (points[is_query], labels[is_query])
    return LabelledSet(name, blocks_of(projection), *library, *queries)


def _trial(
    data: LabelledSet, contender: Contender, plan: Plan, seed: int, unlearned: Trial, progress: Progress
) -> Trial:
    by_round, seconds = unlearned.by_round[:1], []

    def fit(evidence: Evidence) -> Outcome:
        part = part_of(progress, (len(by_round) - 1) / plan.rounds, len(by_round) / plan.rounds)
        started = time.process_time()
        outcome = learn(contender.learner, evidence, contender.parameters, progress=part, seed=seed)
        seconds.append(time.process_time() - started)
        return outcome

    user = replace(USERS[plan.user], wrong=plan.wrong_marks)
    for _, outcome in adaptations(data, fit, plan.searches, rounds=plan.rounds, user=user, seed=seed):
        scores = score_queries(data, outcome.metric, unlearned.scores.neighbour_purity.shape[1])
        by_round.append(float(scores.average_precision.mean()))
    return Trial(by_round, scores, outcome.recipe, seconds[-1])
