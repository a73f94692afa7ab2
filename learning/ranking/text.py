"""Ranking by words, where pictures and texts share a space but not a region of it.

A text lies far from every picture, so it cannot be an example among them. It gives the prior mean of the
refinement instead, which the marks then correct.
"""

from collections.abc import Callable

import numpy as np

from likewise.learning.ranking.refinement import MAX_OF_A_KIND, Space, as_distance, regression, thinned
from likewise.learning.types import Doubles, Floats

# How far the cosine of a picture that fits the words well lies above that of an ordinary one.
FULL_FIT = 0.12
BEST_FIT = float(as_distance(np.ones(1))[0])
_TRUST_BESIDE_MARKS = 0.25


def refine_words(
    words: Floats, relevant: Floats, irrelevant: Floats, background: Floats
) -> Callable[[Floats], Floats]:
    """Refine a search by words. Without marks, the order is that of the cosines with `words`."""
    centre = background.sum(axis=0, dtype=np.float64) / max(len(background), 1)
    if not len(relevant) and not len(irrelevant):
        ordinary = float(centre @ words)
        return lambda rows: as_distance((np.einsum("ij,j->i", rows, words) - ordinary) / FULL_FIT).astype(
            np.float32
        )
    direction = _TRUST_BESIDE_MARKS * words / FULL_FIT
    return corrected(lambda offsets: offsets @ direction, centre, relevant, irrelevant, background)


def corrected(
    fit: Callable[[Doubles], Doubles],
    centre: Doubles,
    relevant: Floats,
    irrelevant: Floats,
    background: Floats,
) -> Callable[[Floats], Floats]:
    """Correct by marks a prior `fit`, which rates vectors less the `centre`."""
    wanted = thinned(relevant, MAX_OF_A_KIND)
    marked = np.vstack([wanted, thinned(irrelevant, MAX_OF_A_KIND)])
    space = Space.around(centre, np.ones(len(centre)), marked, background)

    def prior(points: Doubles) -> Doubles:
        return fit(points / space.scale)

    return regression(space, prior, marked, len(wanted), background)
