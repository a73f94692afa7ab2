"""Simulated feedback as in `likewise evaluate`, with the scores that the benchmarks report."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from likewise.learning.evidence import Evidence
from likewise.learning.learners.base import Outcome
from likewise.learning.learners.registry import learn
from likewise.learning.metric.metric import Metric
from likewise.learning.scores import average_precision, neighbour_purity
from likewise.learning.simulation import CAREFUL_USER, PAGE, Fit, LabelledSet, User, adaptations, ranking

SCORED_DEPTH = 1000


@dataclass(frozen=True)
class Quality:
    """Means over the unseen queries."""

    mean_average_precision: float
    precision_at_20: float


@dataclass(frozen=True)
class Round:
    evidence: Evidence
    outcome: Outcome
    quality: Quality


def simulate(
    data: LabelledSet, fit: Fit, searches: int, *, rounds: int = 1, user: User = CAREFUL_USER, seed: int = 0
) -> list[Round]:
    """Runs `adaptations`, and scores each round."""
    steps = adaptations(data, fit, searches, rounds=rounds, user=user, seed=seed)
    return [Round(evidence, outcome, quality(data, outcome.metric)) for evidence, outcome in steps]


def quality(data: LabelledSet, metric: Metric) -> Quality:
    vectors, scores = metric.embed(data.points), []
    for query, label in zip(metric.embed(data.queries), data.query_labels, strict=True):
        hits = (data.labels == label)[ranking(metric.distances(query, vectors))]
        scores.append(
            (average_precision(hits[:SCORED_DEPTH], int(hits.sum())), neighbour_purity(hits, PAGE)[-1])
        )
    return Quality(*np.mean(scores, axis=0).tolist())


def first_feedback(data: LabelledSet, searches: int, seed: int = 0) -> Evidence:
    """The marks on so many random searches of a lens that has learned nothing yet."""
    return simulate(data, partial(learn, "euclidean"), searches, seed=seed)[-1].evidence
