"""The public estimators. The manual's methods pages explain each parameter."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from likewise.learning.constraints.groups import GroupingMethod
from likewise.learning.constraints.pairs import Pairs
from likewise.learning.estimators.base import DistanceLearner
from likewise.learning.estimators.supervision import partners_from_classes
from likewise.learning.types import Rows


@dataclass(kw_only=True, eq=False, repr=False)
class Auto(DistanceLearner):
    """Applies the learner that does best on held-out pairs. If none helps, the ranking stays as it is."""

    _learner = "auto"
    _needs = "similar and dissimilar pairs of at least four different points"
    _may_decline = True

    def _pairs_of(self, classes: Rows, rng: np.random.Generator) -> Pairs:
        return partners_from_classes(classes, rng)


@dataclass(kw_only=True, eq=False, repr=False)
class RMA(DistanceLearner):
    """Relaxational metric adaptation (Chang, Yeung and Cheung): moves the points within their own space."""

    _learner = "rma"
    _needs = "a pair of different points"
    _keeps_units = True

    learning_rate: float = 0.1
    sigma: float = 0.15
    alpha: float = 0.05
    decay: float = 0.95
    neighbourhood: Literal["spherical", "full"] = "spherical"
    similar_only: bool = False
    max_iterations: int = 15
    stop_ratio: float = 0.05
    max_weight: float | None = 0.5
    max_similar: int = 3000
    max_dissimilar: int = 1000
    max_anchors: int = 2000
    grouping: GroupingMethod = "closure"


@dataclass(kw_only=True, eq=False, repr=False)
class BED(DistanceLearner):
    """The Bayes ensemble distance (Emrich et al.): from 0 to 1, and not Euclidean in any embedding."""

    _learner = "bed"
    _needs = "similar pairs that lie closer than dissimilar ones in some direction"

    rotate: bool = True
    estimate: bool = True
    dimensions: int | None = None
    threshold: float | None = 0.0
    shrinkage: float = 0.03
    similar_prior: float | None = 0.9
    max_pairs: int = 10_000
    neighbours: int | None = None
    random_negatives: int = 3000
    grouping: GroupingMethod = "closure"


@dataclass(kw_only=True, eq=False, repr=False)
class RCA(DistanceLearner):
    """Relevant component analysis (Bar-Hillel et al.): whitens the variation within groups."""

    _learner = "rca"
    _needs = "different points that are similar"

    shrinkage: float = 0.3
    grouping: GroupingMethod = "closure"


@dataclass(kw_only=True, eq=False, repr=False)
class Xing(DistanceLearner):
    """Xing et al.'s Mahalanobis metric: similar pairs as close as can be with dissimilar ones apart."""

    _learner = "xing"
    _needs = "similar and dissimilar pairs of different points"

    form: Literal["full", "diagonal"] = "full"
    max_iterations: int = 2000
    tolerance: float = 1e-4
    shrinkage: float = 0.3
    max_pairs: int = 3000
    random_negatives: int = 3000
    grouping: GroupingMethod = "closure"


@dataclass(kw_only=True, eq=False, repr=False)
class DistBoost(DistanceLearner):
    """Boosted constrained Gaussian mixtures (Hertz, Bar-Hillel and Weinshall). It has no embedding."""

    _learner = "distboost"
    _needs = "similar pairs that a mixture of Gaussians can keep together"

    rounds: int = 50
    decay: float = 1.0
    components: int = 10
    iterations: int = 6
    covariance: Literal["full", "shared"] = "full"
    smoothing: float = 1.0
    max_points: int = 2000
    max_pairs: int = 5000
    grouping: GroupingMethod = "closure"


@dataclass(kw_only=True, eq=False, repr=False)
class Fisherfaces(DistanceLearner):
    """Principal components, then linear discriminant analysis of the groups (Belhumeur et al.)."""

    _learner = "fisherfaces"
    _needs = "two groups of similar points that differ"

    components: int | None = None
    dimensions: int | None = None
    shrinkage: float = 0.3
    grouping: GroupingMethod = "closure"
