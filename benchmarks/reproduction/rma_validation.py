"""The choice of a retrieval method's setting, from the stated pairs alone."""

import numpy as np

from benchmarks.reproduction.rma_constraints import Constraints
from benchmarks.reproduction.rma_retrievers import Candidates, distances_from
from likewise.learning.constraints.pairs import Pairs
from likewise.learning.types import Floats

FOLDS = 3


def validated(candidates: Candidates, points: Floats, stated: Pairs, rng: np.random.Generator) -> str:
    """The candidate that ranks the partners of held-out pairs earliest, by mean log rank. Sees no label."""
    if len(candidates) == 1:
        return next(iter(candidates))
    losses = dict.fromkeys(candidates, 0.0)
    for fold in range(FOLDS):
        held_out = np.arange(len(stated)) % FOLDS == fold
        training = Constraints.inferred(len(points), stated[~held_out], rng)
        queries, partners = stated.ends[held_out].ravel(), stated.ends[held_out, ::-1].ravel()
        for name, fit in candidates.items():
            distances = distances_from(fit(points, training, rng), points, queries)
            to_partner = np.take_along_axis(distances, partners[:, None], axis=1)
            # Ties count half, or a metric that collapses everything would rank every partner first.
            ranks = ((distances < to_partner).sum(axis=1) + (distances <= to_partner).sum(axis=1)) / 2
            losses[name] += float(np.log1p(ranks).sum())
    return min(losses, key=losses.__getitem__)
