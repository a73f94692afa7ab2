"""The Bayes ensemble distance.

T. Emrich, F. Graf, H.-P. Kriegel, M. Schubert and M. Thoma, "Similarity Estimation using Bayes Ensembles".
"""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from likewise.learning.constraints.groups import GroupingMethod, find_groups, implied_pairs, opposed_groups
from likewise.learning.constraints.pairs import Pairs, read_pairs
from likewise.learning.learners.base import Outcome, Task
from likewise.learning.metric.linear import BayesEnsembleDistance, EuclideanDistance, LinearMap
from likewise.learning.types import Between, Doubles, Floats, InvalidParameter, Parameters, Rows

# As a fraction of the mean variance: a constant column must not give a Gaussian of no width. It is this
# small because the columns of an unscaled table differ in variance by ten orders of magnitude.
LEAST_VARIANCE = 1e-12
MAX_NEIGHBOUR_POINTS = 3000


class BedParameters(Parameters):
    rotate: bool = True  # False: section 6.3's Bayes estimates on the original axes
    estimate: bool = True  # False: section 6.3's rotation as a Mahalanobis distance
    dimensions: Annotated[int | None, Between(1, 100_000)] = None  # keep at most this many, best first
    threshold: Annotated[float | None, Between(-1000, 1000)] = 0.0  # τ, in mean dissimilar variances
    shrinkage: Annotated[float, Between(0, 1)] = 0.03  # 0 in the paper
    # None takes the groups for the paper's classes, or without any, the pairs' mean similarity.
    similar_prior: Annotated[float | None, Between(0.001, 0.999)] = 0.9
    # These choose the pairs from the feedback.
    max_pairs: Annotated[int, Between(1, 100_000)] = 10_000  # of each kind
    neighbours: Annotated[int | None, Between(1, 100)] = None  # None samples the implied pairs at random
    random_negatives: Annotated[int, Between(0, 100_000)] = 3000  # 0 in the paper
    grouping: GroupingMethod = "robust"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.rotate or self.estimate):
            raise InvalidParameter("Parameters 'rotate' and 'estimate' cannot both be false: BED needs one.")


@dataclass(frozen=True, eq=False)
class BedFit:
    """A fitted BED.

    `distance` compares vectors that `rotation` has mapped; `quality` is q of each kept dimension.
    """

    rotation: LinearMap
    distance: BayesEnsembleDistance | EuclideanDistance
    quality: Doubles


def learn_bed(task: Task, parameters: BedParameters) -> Outcome:
    points = task.points()
    stated = read_pairs(task.evidence)
    groups = find_groups(task.evidence, parameters.grouping)
    pairs = _training_pairs(points, groups, stated, parameters, task.rng)
    task.progress(0.5)
    if parameters.similar_prior is None and (stated.similarity == 1).any():
        prior = class_prior(groups[np.unique(stated.ends)])
        parameters = replace(parameters, similar_prior=min(max(prior, 0.001), 0.999))
    # Ours: marked negatives come from the top of a ranking, so they lie as near as the positives do.
    # BED needs to see how far apart dissimilar images usually are.
    negatives = random_negatives(groups, task.evidence.library_rows, parameters.random_negatives, task.rng)
    fit = fit_bed(points, pairs + negatives, parameters)
    if fit is None:
        note = "BED needs similar pairs that lie closer than dissimilar ones, and has none yet."
        return task.unlearned(note)
    note = f"BED learned from {pairs.summary()}, marked or inferred."
    return task.learned("bed", note, fit.rotation, distance=fit.distance)


def fit_bed(points: Floats, pairs: Pairs, parameters: BedParameters) -> BedFit | None:
    """Train on `points` (n, d) by the four steps of section 4.

    None if a kind of pair is missing, the dissimilar ones do not differ, or no dimension passes the
    threshold.
    """
    grades = pairs.similarity
    if not points.size or not (grades > 0).any() or not (grades < 1).any():
        return None
    differences = points[pairs.ends[:, 0]].astype(np.float64) - points[pairs.ends[:, 1]]
    # Step 1. Section 3.2: a pair of grade y counts y towards the similar and 1 − y towards the dissimilar.
    similar = pair_covariance(differences, grades, parameters.shrinkage)
    dissimilar = pair_covariance(differences, 1 - grades, parameters.shrinkage)
    unit = dissimilar.diagonal().mean()
    if unit < 1e-20:
        return None

    size = points.shape[1]
    axes = np.linalg.eigh(dissimilar - similar).eigenvectors if parameters.rotate else np.eye(size)  # step 2
    similar_variance, dissimilar_variance = (  # steps 3 and 4
        np.maximum((axes * (covariance @ axes)).sum(axis=0), LEAST_VARIANCE * unit)
        for covariance in (similar, dissimilar)
    )
    quality = dissimilar_variance - similar_variance
    kept = np.argsort(-quality, kind="stable")[: parameters.dimensions]
    if parameters.threshold is not None:
        # The margin keeps out dimensions whose quality is rounding error.
        kept = kept[quality[kept] / unit > parameters.threshold + 1e-9]
    if not len(kept) or not (parameters.estimate or quality[kept].any()):
        return None

    if not parameters.estimate:
        # Section 6.3 multiplies each eigenvector by 1 / λ, and λ is its quality. The distance squares that
        # factor, so a negative λ acts as its magnitude. A λ of 0 has no inverse, and its axis gets no weight.
        stretch = (quality[kept] != 0) * unit / np.maximum(np.abs(quality[kept]), LEAST_VARIANCE * unit)
        return BedFit(_onto(axes[:, kept] * stretch), EuclideanDistance(), quality[kept])

    prior = grades.mean() if parameters.similar_prior is None else parameters.similar_prior
    prior = np.clip(prior, 1e-9, 1 - 1e-9)
    # Definition 1 as log-odds: log(p_d N(δ; 0, dissimilar)) − log(p_s N(δ; 0, similar)).
    offset = np.log((1 - prior) / prior) + np.log(similar_variance / dissimilar_variance) / 2
    slope = (1 / similar_variance - 1 / dissimilar_variance) / 2
    return BedFit(
        _onto(axes[:, kept]),
        BayesEnsembleDistance(offset[kept].astype(np.float32), slope[kept].astype(np.float32)),
        quality[kept],
    )


def class_prior(classes: Rows) -> float:
    """p_s: the chance that two points, drawn with replacement, share a class."""
    sizes = np.unique(classes, return_counts=True)[1]
    return float((sizes**2).sum() / sizes.sum() ** 2)


def target_neighbours(points: Floats, classes: Rows, k: int, opposed: Rows | None = None) -> Pairs:
    """Pair each point with its k nearest of the same class, and with its k nearest of other classes.

    Groups found in feedback may be parts of one class. For those, `opposed` (g, 2) lists the pairs of
    groups that are known to differ, and no others yield dissimilar pairs.
    """
    similar, dissimilar = [], []
    for label in np.unique(classes):
        own, others = np.flatnonzero(classes == label), np.flatnonzero(classes != label)
        if opposed is not None:
            others = others[np.isin(classes[others], opposed[(opposed == label).any(axis=1)])]
        own_points, other_points = points[own], points[others]
        for place, row in enumerate(own.tolist()):
            mates = _nearest(own_points, points[row], k + 1)
            similar += [(row, near) for near in own[mates[mates != place][:k]].tolist()]
            dissimilar += [(row, near) for near in others[_nearest(other_points, points[row], k)].tolist()]
    ends = np.array(similar + dissimilar, np.int64).reshape(-1, 2)
    return Pairs(ends, np.repeat([1.0, 0.0], [len(similar), len(dissimilar)]))


def random_negatives(groups: Rows, candidates: Rows, count: int, rng: np.random.Generator) -> Pairs:
    """Up to `count` pairs of `candidates`, taken for dissimilar because no group holds both ends."""
    ends = rng.choice(candidates, (count if len(candidates) else 0, 2))
    return Pairs.all_graded(ends[groups[ends[:, 0]] != groups[ends[:, 1]]], 0)


def _training_pairs(
    points: Floats, groups: Rows, stated: Pairs, parameters: BedParameters, rng: np.random.Generator
) -> Pairs:
    limit = parameters.max_pairs
    if parameters.neighbours is None:
        return implied_pairs(groups, stated, limit, limit, rng)
    rows = rng.permutation(np.unique(stated.ends))[:MAX_NEIGHBOUR_POINTS]
    near = target_neighbours(
        points[rows], groups[rows], parameters.neighbours, opposed_groups(groups, stated)
    )
    return Pairs(rows[near.ends], near.similarity).sample(2 * limit, rng) + stated.graded.sample(limit, rng)


def _onto(axes: Doubles) -> LinearMap:
    return LinearMap(np.zeros(len(axes), np.float32), np.ascontiguousarray(axes, np.float32))


def pair_covariance(differences: Doubles, weights: Doubles, shrinkage: float) -> Doubles:
    """The weighted covariance of differences, about zero since a pair has no direction.

    The paper sums over equally many pairs of each kind. Feedback is never balanced, so we take means.
    """
    covariance = (differences.T * weights) @ differences / weights.sum()
    sphere = covariance.diagonal().mean() * np.eye(len(covariance))
    shrunk: Doubles = (1 - shrinkage) * covariance + shrinkage * sphere
    return shrunk


def _nearest(candidates: Floats, point: Floats, k: int) -> Rows:
    """The rows of the k nearest candidates, nearest first; of equally near ones, the earlier."""
    differences = candidates - point
    squares = np.einsum("ij,ij->i", differences, differences)
    near = np.flatnonzero(squares <= (np.partition(squares, k)[k] if k < len(squares) else np.inf))
    return near[np.argsort(squares[near], kind="stable")[:k]]
