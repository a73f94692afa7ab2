"""The methods that the BED paper compares, each as the settings that validation may choose from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations, product
from math import ceil
from typing import Protocol

import numpy as np

from likewise.learning.constraints.groups import implied_pairs
from likewise.learning.constraints.pairs import Pairs
from likewise.learning.learners.bed import (
    BedParameters,
    class_prior,
    fit_bed,
    random_negatives,
    target_neighbours,
)
from likewise.learning.learners.fisherfaces import FisherfacesParameters, fit_fisherfaces
from likewise.learning.learners.rca import fit_rca
from likewise.learning.metric.linear import LinearMap
from likewise.learning.metric.metric import Metric
from likewise.learning.types import Floats, Rows

SCREENED_NEIGHBOURS = (5, 10, 15, 20)
SHRINKAGES = (0.0, 0.03, 0.3, 0.7)
SHARES = (1.0, 0.5, 0.25)  # of the dimensions, kept
MANY_PAIRS = 40_000  # of each kind
NO_LEARNING = Metric(())


@dataclass(frozen=True, eq=False)
class Labelled:
    points: Floats
    classes: Rows
    _random_pairs: dict[int, Pairs] = field(default_factory=dict, init=False)

    def __getitem__(self, rows: Rows) -> "Labelled":
        return Labelled(self.points[rows], self.classes[rows])

    def dimensions(self, fraction: float) -> int:
        return ceil(fraction * len(self.points.T))

    def neighbour_pairs(self, k: int) -> Pairs:
        """`target_neighbours` for any screened k, from one search for the largest."""
        pairs = self._widest_neighbour_pairs
        starts = (np.diff(pairs.ends[:, 0], prepend=-1) != 0) | (np.diff(pairs.similarity, prepend=-1) != 0)
        places = np.arange(len(pairs))
        return pairs[places - np.maximum.accumulate(places * starts) < k]

    def random_pairs(self, limit: int) -> Pairs:
        if limit not in self._random_pairs:
            one_of_each = np.unique(self.classes, return_index=True)[1]
            opposed = Pairs.all_graded(np.array(list(combinations(one_of_each, 2))).reshape(-1, 2), 0)
            rng = np.random.default_rng(0)
            self._random_pairs[limit] = implied_pairs(self.classes, opposed, limit, limit, rng)
        return self._random_pairs[limit]

    @cached_property
    def _widest_neighbour_pairs(self) -> Pairs:
        return target_neighbours(self.points, self.classes, max(SCREENED_NEIGHBOURS))


class Setting(Protocol):
    def fit(self, training: Labelled) -> Metric: ...


Methods = Mapping[str, Sequence[Setting]]


@dataclass(frozen=True)
class Euclidean:
    def fit(self, training: Labelled) -> Metric:
        return NO_LEARNING


@dataclass(frozen=True)
class Rca:
    """Each class is one chunklet, as in section 6. Section 5.1 advises the PCA before it."""

    fraction: float = 1.0
    shrinkage: float = 0.0

    def fit(self, training: Labelled) -> Metric:
        axes = np.linalg.eigh(np.cov(training.points.T)).eigenvectors[
            :, -training.dimensions(self.fraction) :
        ]
        principal = LinearMap(training.points.mean(axis=0), axes.astype(np.float32))
        whitening = fit_rca(principal.apply(training.points), training.classes, self.shrinkage)
        return NO_LEARNING if whitening is None else Metric((principal, whitening))


@dataclass(frozen=True)
class Fisherfaces:
    fraction: float = 1.0
    shrinkage: float = 0.0

    def fit(self, training: Labelled) -> Metric:
        components = training.dimensions(self.fraction)
        parameters = FisherfacesParameters(components=components, shrinkage=self.shrinkage)
        projection = fit_fisherfaces(training.points, training.classes, parameters)
        return NO_LEARNING if projection is None else Metric((projection,))


@dataclass(frozen=True)
class LiteralBed:
    """No shrinkage, no threshold, and the classes' prior. Without `neighbours`, many random pairs."""

    fraction: float = 1.0
    neighbours: int | None = None
    rotate: bool = True
    estimate: bool = True

    def fit(self, training: Labelled) -> Metric:
        k = self.neighbours
        pairs = training.random_pairs(MANY_PAIRS) if k is None else training.neighbour_pairs(k)
        literal = BedParameters(rotate=self.rotate, estimate=self.estimate, threshold=None, shrinkage=0)
        prior, dimensions = class_prior(training.classes), training.dimensions(self.fraction)
        fit = fit_bed(training.points, pairs, replace(literal, similar_prior=prior, dimensions=dimensions))
        return NO_LEARNING if fit is None else Metric((fit.rotation,), fit.distance)


@dataclass(frozen=True)
class DefaultBed:
    """What a lens's `bed` learner does once its groups are the classes."""

    def fit(self, training: Labelled) -> Metric:
        parameters, rows = BedParameters(), np.arange(len(training.classes))
        rng = np.random.default_rng(0)
        negatives = random_negatives(training.classes, rows, parameters.random_negatives, rng)
        fit = fit_bed(training.points, training.random_pairs(parameters.max_pairs) + negatives, parameters)
        return NO_LEARNING if fit is None else Metric((fit.rotation,), fit.distance)


def compared_methods(neighbours: Sequence[int | None]) -> Methods:
    """The paper's four, then each learner with the same grid of dimensions, then our default."""
    return {
        "Euclidean": [Euclidean()],
        "RCA": [Rca()],
        "Fisherfaces": [Fisherfaces()],
        "BED": [LiteralBed(1.0, k) for k in neighbours],
        "RCA tuned": [Rca(*values) for values in product(SHARES, SHRINKAGES)],
        "Fisherfaces tuned": [Fisherfaces(*values) for values in product(SHARES, SHRINKAGES)],
        "BED tuned": [LiteralBed(*values) for values in product(SHARES, neighbours)],
        "BED default": [DefaultBed()],
    }
