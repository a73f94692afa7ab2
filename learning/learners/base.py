"""What a learner is given and reports, and chains of learners."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from likewise.learning.evidence import Evidence
from likewise.learning.metric.metric import EUCLIDEAN, Distance, Metric, Stage
from likewise.learning.types import Floats, InvalidParameter, Parameters

Progress = Callable[[float], None]
"""Is told the fraction of the work that is done. May raise, to cancel it."""
NO_LEARNING = "euclidean"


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
    mix: Mapping[str, float] | None = None  # each block's share by its name, if those were learned


@dataclass(frozen=True, eq=False)
class Task:
    """What a learner is given. It is to extend `base`, which may be any Euclidean metric."""

    base: Metric
    evidence: Evidence
    rng: np.random.Generator
    progress: Progress = lambda _: None

    def points(self) -> Floats:
        """Embeds the evidence's points by `base`."""
        return self.base.embed(self.evidence.points)

    def learned(self, recipe: str, note: str, *stages: Stage, distance: Distance = EUCLIDEAN) -> Outcome:
        return Outcome(Metric((*self.base.stages, *stages), distance), recipe, note)

    def unlearned(self, note: str, estimate: Estimate | None = None) -> Outcome:
        return Outcome(self.base, NO_LEARNING, note, estimate)


@dataclass(frozen=True)
class Learner:
    """A function that fits a metric, and the class of the parameters that it takes."""

    fit: Callable[[Task, Any], Outcome]
    parameters: type[Parameters] = Parameters

    def settings(self, values: Mapping[str, object]) -> Parameters:
        """Reads its parameters, or raises `InvalidParameter`."""
        names = [field.name for field in fields(self.parameters)]
        if unknown := [name for name in values if name not in names]:
            choices = ", ".join(names) or "no parameters"
            raise InvalidParameter(f"Unknown parameter {unknown[0]!r}; this learner takes {choices}.")
        return self.parameters(**values)

    def then(self, last: "Learner") -> "Learner":
        """Chains two learners. The parameters are those of `last`; this one keeps its defaults."""

        def fit(task: Task, parameters: Parameters) -> Outcome:
            start = self.fit(replace(task, progress=part_of(task.progress, 0, 0.3)), self.parameters())
            evidence = task.evidence.with_mix(start.mix) if start.mix else task.evidence
            rest = Task(start.metric, evidence, task.rng, part_of(task.progress, 0.3, 1))
            end = last.fit(rest, parameters)
            if not (steps := [step for step in (start, end) if step.recipe != NO_LEARNING]):
                return end
            recipe, note = "+".join(s.recipe for s in steps), " ".join(s.note for s in steps)
            return Outcome(end.metric, recipe, note, mix=start.mix)

        return Learner(fit, last.parameters)


def learn_nothing(task: Task, parameters: Parameters) -> Outcome:
    return task.unlearned("Images are compared by their descriptors alone, without feedback.")


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """The progress of one step, which takes the whole from `start` to `end`."""
    return lambda fraction: progress(start + fraction * (end - start))
