"""Finds the mix of aspects that the marks of one search go by.

The lens's own distance competes with the aspects to explain the marks. A few marks seldom settle that, so
the search is refined under both, and each ranking counts by its chance.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from likewise.learning.constraints.statements import Statements
from likewise.learning.metric.aspects import AspectBlocks, Mix, mix_of
from likewise.learning.metric.metric import Metric
from likewise.learning.mix import likely_mixes
from likewise.learning.ranking.refinement import MAX_OF_A_KIND, thinned
from likewise.learning.types import Doubles, Floats

FIRST_PAGE = 20
_MARKED_PART = 0.5  # of the right results there, by a user who marks no wrong ones
# Within one search, the log-odds fall so many times faster than `mix.SLOPE` expects over all searches.
_STEEPNESS = 3.0
_LEAST_CHANCE = 0.2  # just above the prior: a mix that the marks do not favour is not worth a second search
_LEAST_SHARE = 0.05


class Marked(NamedTuple):
    """The embedded rows that `refine` takes."""

    examples: Floats
    relevant: Floats
    irrelevant: Floats
    background: Floats


@dataclass(frozen=True)
class MarkedMix:
    mix: Mix
    chance: float  # that the user goes by it rather than by the lens

    @property
    def leads(self) -> bool:
        return self.chance > 0.5

    def blend(self, by_lens: Floats, by_mix: Floats) -> Floats:
        """Averages the distances of the two refinements."""
        return (1 - self.chance) * by_lens + self.chance * by_mix


def mix_of_marks(
    metric: Metric,
    in_lens: Marked,
    blocks: AspectBlocks,
    in_aspects: Marked,
    unmarked: Callable[[], tuple[Floats, Floats]],
) -> MarkedMix | None:
    """Infers the mix from the same images in both spaces. None if the lens explains the marks well enough.

    `unmarked` gives the rest of the lens's `FIRST_PAGE` in both spaces. If no result is marked wrong, the
    right ones are set against those.
    """
    axes = metric.distance.axis_weights(in_lens.examples.shape[1]) ** 2
    # As in an aspect's block, two random images are to lie a squared distance of 2 apart.
    if not len(in_lens.background) or not (variance := in_lens.background.var(axis=0) @ axes):
        return None
    starts = [part.start for part in blocks.columns.values()]
    others = (in_lens.irrelevant, in_aspects.irrelevant) if len(in_lens.irrelevant) else unmarked()
    (own, said), (seen, _) = map(_squares, (in_lens, in_aspects), others)
    squares = np.column_stack([own @ axes / variance, np.add.reduceat(seen, starts, axis=1)])
    statements = Statements.of_marks(0, np.arange(1, len(said) + 1), said)
    if not len(in_lens.irrelevant):
        if_wrong, if_right = _MARKED_PART * statements.if_wrong, _MARKED_PART * statements.if_right
        statements = replace(statements, if_wrong=if_wrong, if_right=if_right)
    mixes = likely_mixes(statements, _STEEPNESS * squares, start=np.eye(squares.shape[1])[0])
    # The first two mixes are the lens's. The statements tell only how the marked results differ from each
    # other. But the lens chose them all, so each wrong one also speaks against it, and each right one for it.
    for_lens = mixes.chances[:2].sum() * (1 + len(in_lens.relevant))
    for_aspects = mixes.chances[2:] * (1 + len(in_lens.irrelevant))
    if (chance := float(for_aspects.sum() / (for_aspects.sum() + for_lens))) < _LEAST_CHANCE:
        return None
    shares = for_aspects @ mixes.shares[2:, 1:]
    shares[shares < _LEAST_SHARE * shares.sum()] = 0
    return MarkedMix(mix_of(dict(zip(blocks.sizes, shares.tolist(), strict=True))), chance)


def _squares(marked: Marked, others: Floats) -> tuple[Doubles, Doubles]:
    """Gives each result's mean squared differences from the other wanted images, and whether it is right."""
    kinds = marked.examples, marked.relevant, others
    examples, right, wrong = (thinned(rows, MAX_OF_A_KIND).astype(np.float64) for rows in kinds)
    wanted, said = np.vstack([examples, right]), np.repeat([1.0, 0.0], [len(right), len(wrong)])
    summed = len(wanted) * ((np.vstack([right, wrong]) - wanted.mean(axis=0)) ** 2 + wanted.var(axis=0))
    return summed / (len(wanted) - said)[:, None], said
