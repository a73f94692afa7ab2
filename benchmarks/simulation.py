"""The simulated user of `likewise evaluate`, and the first feedback that several benchmarks start from."""

from functools import partial

from likewise.learning.evidence import Evidence
from likewise.learning.learners.registry import learn
from likewise.learning.simulation import LabelledSet, User, quality, simulate, unlearned_metric

__all__ = ["User", "first_feedback", "quality", "simulate", "unlearned_metric"]


def first_feedback(data: LabelledSet, searches: int, seed: int = 0) -> Evidence:
    """The marks on so many random searches of a lens that has learned nothing yet."""
    return simulate(data, partial(learn, "euclidean"), searches, seed=seed)[-1].evidence
