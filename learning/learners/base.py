"""What a learner is and reports, the one that learns nothing, and chains of learners."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from likewise.learning.evidence import Evidence
from likewise.learning.metric.metric import Metric
from likewise.learning.types import Parameters

Progress = Callable[[float], None]
"""Is told the fraction of the work that is done. May raise, to cancel it."""
NO_LEARNING = "euclidean"
P = TypeVar("P", bound=Parameters)


@dataclass(frozen=True)
class Estimate:
    """Quality on held-out feedback, without learning and with it. 1 is perfect."""

    before: float
    after: float
    # The same for topics whose feedback was held out whole. None where there were too few of them.
    untaught_before: float | None = None
    untaught_after: float | None = None


@dataclass(frozen=True)
class Outcome:
    """A metric, the name of what was really applied, and one sentence about it for the user."""

    metric: Metric
    recipe: str
    note: str
    estimate: Estimate | None = None


class Learner(Protocol[P]):
    @property
    def parameters(self) -> type[P]: ...

    def fit(
        self, base: Metric, evidence: Evidence, parameters: P, rng: np.random.Generator, progress: Progress
    ) -> Outcome:
        """Extend `base`, which may be any Euclidean metric. With nothing to learn from, return it as is."""


class EuclideanLearner:
    parameters = Parameters

    def fit(
        self,
        base: Metric,
        evidence: Evidence,
        parameters: Parameters,
        rng: np.random.Generator,
        progress: Progress,
    ) -> Outcome:
        return Outcome(base, NO_LEARNING, "Images are compared by their descriptors alone, without feedback.")


@dataclass(frozen=True)
class Chain:
    """Two learners in turn. The parameters are those of `last`; `first` keeps its defaults."""

    first: Learner[Any]
    last: Learner[Any]

    @property
    def parameters(self) -> type[Parameters]:
        kind: type[Parameters] = self.last.parameters
        return kind

    def fit(
        self,
        base: Metric,
        evidence: Evidence,
        parameters: Parameters,
        rng: np.random.Generator,
        progress: Progress,
    ) -> Outcome:
        first = self.first.fit(base, evidence, self.first.parameters(), rng, part_of(progress, 0, 0.3))
        last = self.last.fit(first.metric, evidence, parameters, rng, part_of(progress, 0.3, 1))
        applied = [step for step in (first, last) if step.recipe != NO_LEARNING]
        if not applied:
            return last
        return Outcome(last.metric, "+".join(s.recipe for s in applied), " ".join(s.note for s in applied))


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """The progress of one step, which takes the whole from `start` to `end`."""
    return lambda fraction: progress(start + fraction * (end - start))
