"""Ranking by examples and words together, and by words to avoid.

Each part is a product with a picture's raw vector. Those with an example are many times those with a text,
so each part is scaled to be 0 at an ordinary picture and about 1 at one that fits it fully.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from likewise.learning.ranking.refinement import as_distance
from likewise.learning.ranking.text import FULL_FIT, corrected
from likewise.learning.types import Doubles, Floats

WORDS_SHARE = 0.5  # beside examples, which have the rest
AVOIDANCE = 0.75  # More would also drive out what merely resembles the avoided thing.
# Higher than a text's: most wrong results miss only one part, and lie close to the right ones.
_TRUST_BESIDE_MARKS = 0.75
_LEAST_SPREAD = 0.05  # In a library of copies, the example is the ordinary picture itself.


@dataclass(frozen=True, eq=False)
class Composition:
    """What a query wishes for and what it avoids, as directions from the ordinary picture."""

    centre: Doubles
    wanted: Doubles
    avoided: Doubles
    examples: Floats

    @classmethod
    def of(cls, examples: Floats, words: Floats | None, without: Floats | None, background: Floats) -> Self:
        """Composes unit vectors. `examples` may have no rows if there are `words`."""
        centre = background.sum(axis=0, dtype=np.float64) / max(len(background), 1)
        wanted, avoided = np.zeros_like(centre), np.zeros_like(centre)
        share = 0.0 if words is None else WORDS_SHARE if len(examples) else 1.0
        if words is not None:
            wanted += share * words / FULL_FIT
        if len(examples):
            example = examples.mean(axis=0, dtype=np.float64) - centre
            wanted += (1 - share) * example / max(example @ example, _LEAST_SPREAD)
        if without is not None:
            avoided += AVOIDANCE * without / FULL_FIT
        return cls(centre, wanted, avoided, examples)

    def fit(self, offsets: Doubles) -> Doubles:
        """Rates vectors (n, d) less the centre. Lacking what is avoided earns nothing beyond the ordinary."""
        gain, loss = (np.einsum("ij,j->i", offsets, part) for part in (self.wanted, self.avoided))
        fits: Doubles = gain - np.maximum(loss, 0)
        return fits

    @property
    def seeds(self) -> Floats:
        """Vectors near which an approximate index finds the best results."""
        directions = np.array([self.wanted, self.wanted - self.avoided])
        lengths = np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1e-9)
        return np.vstack([directions / lengths, self.examples]).astype(np.float32)


def refine_composition(
    wish: Composition, relevant: Floats, irrelevant: Floats, background: Floats
) -> Callable[[Floats], Floats]:
    """Refine a composed search. The examples are no relevant marks: the user asked for something else."""
    if not len(relevant) and not len(irrelevant):
        return lambda rows: as_distance(wish.fit(rows - wish.centre)).astype(np.float32)

    def prior(offsets: Doubles) -> Doubles:
        return _TRUST_BESIDE_MARKS * wish.fit(offsets)

    return corrected(prior, wish.centre, relevant, irrelevant, background)
