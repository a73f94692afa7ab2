"""The `weights` learner: finds the mix of descriptors that the user goes by."""

from typing import Annotated

from likewise.learning.constraints.statements import Reading
from likewise.learning.evidence import Evidence
from likewise.learning.learners.base import Outcome, Task
from likewise.learning.metric.linear import UnitBlocks, joint_projection
from likewise.learning.metric.metric import Metric
from likewise.learning.mix import FIRMNESS, likely_mixes, squares_by_block
from likewise.learning.types import Between, Doubles, Parameters

_MORE_COMPONENTS = 40  # than without learning: the steps that follow can tell which of them matter


class WeightsParameters(Parameters):
    prior: Annotated[float, Between(0.001, 1000)] = FIRMNESS  # how firmly the starting mix holds


def learn_weights(task: Task, parameters: WeightsParameters) -> Outcome:
    """Replaces the base metric, since the weights come before its joint PCA."""
    reading, blocks = Reading(task.evidence), task.evidence.blocks
    if len(blocks) < 2 or not len(reading.statements):
        return task.unlearned("Weighing needs several descriptors, and some marks or clicks.")
    mix = named(task.evidence, shares := find_mix(reading, parameters.prior))
    note = f"The descriptors now count as follows: {', '.join(f'{n} {s:.0%}' for n, s in mix.items())}."
    return Outcome(mixed(task.evidence, shares), "weights", note, mix=mix)


def find_mix(reading: Reading, firmness: float = FIRMNESS) -> Doubles:
    """Gives each block's share: the posterior mean, which is the starting mix until there is feedback."""
    evidence, statements = reading.evidence, reading.statements
    if len(sizes := [block.size for block in evidence.blocks]) < 2 or not len(statements):
        return evidence.shares
    squares = squares_by_block(UnitBlocks(sizes).apply(evidence.points), sizes, statements)
    return likely_mixes(statements, squares, evidence.shares, firmness).mean


def named(evidence: Evidence, shares: Doubles) -> dict[str, float]:
    return dict(zip((block.name for block in evidence.blocks), shares.tolist(), strict=True))


def mixed(evidence: Evidence, shares: Doubles) -> Metric:
    """Scales each block to unit length, weighs it by its share, and keeps the leading joint components."""
    unit = UnitBlocks([block.size for block in evidence.blocks])
    blocks = evidence.with_mix(named(evidence, shares)).blocks
    components = max(block.joint_components for block in blocks) + _MORE_COMPONENTS
    return Metric(
        (unit, joint_projection(unit.apply(evidence.points[evidence.in_library]), blocks, components))
    )
