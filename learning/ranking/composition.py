"""Ranking by words: alone or beside examples, and by words to avoid.

Pictures and texts share a space but not a region of it, so a text cannot be an example among pictures. It
gives the prior mean of the refinement instead, which the marks then correct.

Each part is a product with a picture's raw vector. Those with an example are many times those with a text,
so each part is scaled to be 0 at an ordinary picture and about 1 at one that fits it fully.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from likewise.learning.ranking.refinement import MAX_OF_A_KIND, as_distance, regression, thinned
from likewise.learning.types import Doubles, Floats

# How far the cosine of a picture that fits the words well lies above that of an ordinary one.
FULL_FIT = 0.12
BEST_FIT = float(as_distance(np.ones(1))[0])
WORDS_SHARE = 0.5  # beside examples, which have the rest
AVOIDANCE = 0.75  # More would also drive out what merely resembles the avoided thing.
# Beside marks. With several parts, most wrong results miss only one, and lie close to the right ones.
_TRUST_IN_WORDS, _TRUST_IN_PARTS = 0.25, 0.75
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

    def fit(self, vectors: Floats | Doubles) -> Doubles:
        """Rates vectors (n, d). Lacking what is avoided earns nothing beyond the ordinary."""

        def along(part: Doubles) -> Any:
            return np.einsum("ij,j->i", vectors, part.astype(vectors.dtype)) - self.centre @ part

        fits: Doubles = along(self.wanted) - (np.maximum(along(self.avoided), 0) if self.avoided.any() else 0)
        return fits

    @property
    def seeds(self) -> Floats:
        """Vectors near which an approximate index finds the best results."""
        directions = np.array([self.wanted, self.wanted - self.avoided])[: 2 if self.avoided.any() else 1]
        lengths = np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1e-9)
        return np.vstack([directions / lengths, self.examples]).astype(np.float32)


def refine_composition(
    wish: Composition, relevant: Floats, irrelevant: Floats, background: Floats
) -> Callable[[Floats], Floats]:
    """Refine a search with words. The examples are no relevant marks: the user asked for something else."""
    if not len(relevant) and not len(irrelevant):
        return lambda rows: as_distance(wish.fit(rows)).astype(np.float32)
    trust = _TRUST_IN_PARTS if len(wish.examples) or wish.avoided.any() else _TRUST_IN_WORDS
    prior = Composition(0 * wish.centre, trust * wish.wanted, trust * wish.avoided, wish.examples).fit
    axes, wanted = np.ones(len(wish.centre)), thinned(relevant, MAX_OF_A_KIND)
    return regression(wish.centre, axes, wanted, irrelevant, background, prior)
