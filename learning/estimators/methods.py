"""The public estimators. Each has its learner's parameters, but groups as its paper does."""

from likewise.learning.constraints.groups import GroupingMethod
from likewise.learning.estimators.base import DistanceLearner
from likewise.learning.learners.bed import BedParameters
from likewise.learning.learners.distboost import DistBoostParameters
from likewise.learning.learners.fisherfaces import FisherfacesParameters
from likewise.learning.learners.rca import RcaParameters
from likewise.learning.learners.rma import RmaParameters
from likewise.learning.learners.xing import XingParameters


class Auto(DistanceLearner):
    """Applies the learner that does best on held-out pairs. If none helps, the ranking stays as it is."""

    _learner = "auto"
    _needs = "similar and dissimilar pairs of at least four different points"
    _validates = True


class RMA(DistanceLearner, RmaParameters):
    """Relaxational metric adaptation (Chang, Yeung and Cheung): moves the points within their own space."""

    _learner = "rma"
    _needs = "a pair of different points"
    _keeps_units = True
    grouping: GroupingMethod = "closure"


class BED(DistanceLearner, BedParameters):
    """The Bayes ensemble distance (Emrich et al.): from 0 to 1, and not Euclidean in any embedding."""

    _learner = "bed"
    _needs = "similar pairs that lie closer than dissimilar ones in some direction"
    grouping: GroupingMethod = "closure"


class RCA(DistanceLearner, RcaParameters):
    """Relevant component analysis (Bar-Hillel et al.): whitens the variation within groups."""

    _learner = "rca"
    _needs = "different points that are similar"
    grouping: GroupingMethod = "closure"


class Xing(DistanceLearner, XingParameters):
    """Xing et al.'s Mahalanobis metric: similar pairs as close as can be with dissimilar ones apart."""

    _learner = "xing"
    _needs = "similar and dissimilar pairs of different points"
    grouping: GroupingMethod = "closure"


class DistBoost(DistanceLearner, DistBoostParameters):
    """Boosted constrained Gaussian mixtures (Hertz, Bar-Hillel and Weinshall). It has no embedding."""

    _learner = "distboost"
    _needs = "similar pairs that a mixture of Gaussians can keep together"
    grouping: GroupingMethod = "closure"


class Fisherfaces(DistanceLearner, FisherfacesParameters):
    """Principal components, then linear discriminant analysis of the groups (Belhumeur et al.)."""

    _learner = "fisherfaces"
    _needs = "two groups of similar points that differ"
    grouping: GroupingMethod = "closure"
