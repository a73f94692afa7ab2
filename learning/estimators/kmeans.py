"""k-means under must-link and cannot-link constraints.

K. Wagstaff, C. Cardie, S. Rogers and S. Schroedl, "Constrained K-means Clustering with Background
Knowledge", ICML 2001.
"""

# mypy: allow-subclassing-any, allow-untyped-decorators

import heapq
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Self

import numba
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_scalar
from sklearn.utils.validation import validate_data

from likewise.learning.constraints.groups import opposed_groups, transitive_closure, within_group_deviations
from likewise.learning.constraints.pairs import Pairs
from likewise.learning.estimators.base import Seed, generator
from likewise.learning.estimators.supervision import pairs_from_rows
from likewise.learning.types import Doubles, Floats, Rows


@dataclass(eq=False, repr=False)
class ConstrainedKMeans(ClusterMixin, BaseEstimator):
    """k-means that keeps similar pairs in one cluster and dissimilar ones apart (Wagstaff et al.)."""

    n_clusters: int = 8
    _: KW_ONLY
    n_init: int = 10
    max_iter: int = 100
    random_state: Seed = None

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        pairs: ArrayLike | None = None,
        similarity: ArrayLike | None = None,
    ) -> Self:
        """Sets `labels_` from the start that breaks the fewest pairs, and is then the tightest."""
        given = validate_data(self, X, dtype=np.float64)
        for name in ("n_init", "max_iter", "n_clusters"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        if self.n_clusters > len(given):
            raise ValueError(f"n_samples={len(given)} is less than n_clusters={self.n_clusters}.")
        stated = pairs_from_rows(np.empty((0, 2), int) if pairs is None else pairs, similarity, len(given))
        centred, rng = given - given.mean(axis=0), generator(self.random_state)
        points = (centred / (np.abs(centred).max() or 1.0)).astype(np.float32)
        apart = stated.ends[stated.similarity == 0]

        def faults(labels: Rows) -> tuple[int, float]:
            return _broken(labels, apart), float(np.square(within_group_deviations(points, labels)).sum())

        starts = (
            constrained_kmeans(points, self.n_clusters, stated, rng, max_iterations=self.max_iter)
            for _ in range(self.n_init)
        )
        self.labels_ = min(starts, key=faults)
        return self


def constrained_kmeans(
    points: Floats, clusters: int, pairs: Pairs, rng: np.random.Generator, *, max_iterations: int = 100
) -> Rows:
    """Find a cluster for each point, from one start at random rows. Without pairs, this is plain k-means.

    Chains of similar pairs always stay together, even against a dissimilar pair. Where every cluster holds
    an opponent of a group, the paper fails; we take the one with the fewest. Graded pairs are ignored.
    """
    groups = transitive_closure(len(points), pairs)
    opposed = opposed_groups(groups, pairs)
    links = np.vstack([opposed, opposed[:, ::-1]])
    links = links[np.argsort(links[:, 0], kind="stable")]
    starts = np.searchsorted(links[:, 0], np.arange(groups.max() + 2))
    linked = np.flatnonzero(np.diff(starts))
    opponents = links[:, 1].copy()

    centred = points - points.mean(axis=0, dtype=np.float64)
    centres = centred[rng.choice(len(points), clusters, replace=False)]
    sizes = np.bincount(groups)
    sums = np.add.reduceat(centred[np.argsort(groups, kind="stable")], np.cumsum(sizes) - sizes)
    own_squares = np.einsum("ij,ij->i", sums, sums) / sizes
    labels, numbers = np.full(len(sizes), -1), np.arange(clusters)[:, None]
    for iteration in range(max_iterations):
        # The squared distances of a group's members to each centre, less those to their own mean.
        costs = sums @ (-2 * centres.T) + np.outer(sizes, np.square(centres).sum(axis=1))
        costs += own_squares[:, None]
        new = costs.argmin(axis=1)
        if len(linked):
            new[linked], ranked = -1, np.sort(costs)
            _place_in_turn(new, costs, ranked[:, 0] - ranked[:, min(1, clusters - 1)], starts, opponents)
            # Ours: placing in turn can do worse than last time, and then go round in circles.
            old, tried = ((_broken(s, opposed), costs[linked, s[linked]].sum()) for s in (labels, new))
            if iteration and old <= tried:
                new[linked] = labels[linked]
        if (new == labels).all():
            break
        labels = new
        members = np.bincount(labels, sizes, clusters)
        centres = (labels == numbers) @ sums / np.maximum(members, 1)[:, None]
        if not members.all():  # Ours: an empty cluster starts again at a group that is served badly.
            worst = np.argsort(-costs[np.arange(len(sizes)), labels])[: (members == 0).sum()]
            centres[np.flatnonzero(members == 0)[: len(worst)]] = sums[worst] / sizes[worst, None]
    return labels[groups]


@numba.njit(nogil=True)
def _place_in_turn(labels: Rows, costs: Doubles, doubt: Doubles, starts: Rows, opponents: Rows) -> None:
    """Give each group labelled −1 the nearest of the clusters that hold the fewest of its opponents so far.

    The paper leaves the order open. We take the group with the most clusters closed to it, and among those
    the one with the clearest preference. With two clusters, that keeps all links whenever they can be kept.
    That preference is −`doubt`. The opponents of group g are opponents[starts[g] : starts[g + 1]].
    """
    clusters = costs.shape[1]
    against, closed = np.zeros(costs.shape, np.int64), np.zeros(len(costs), np.int64)
    queue = [(0, doubt[group], group) for group in range(len(labels)) if labels[group] < 0]
    heapq.heapify(queue)
    while queue:
        group = heapq.heappop(queue)[2]
        if labels[group] >= 0:
            continue
        best = 0
        for cluster in range(1, clusters):
            if (against[group, cluster], costs[group, cluster]) < (against[group, best], costs[group, best]):
                best = cluster
        labels[group] = best
        for other in opponents[starts[group] : starts[group + 1]]:
            against[other, best] += 1
            if labels[other] < 0 and against[other, best] == 1:
                closed[other] += 1
                heapq.heappush(queue, (-closed[other], doubt[other], other))


def _broken(labels: Rows, apart: Rows) -> int:
    """Counts the pairs (p, 2) that should lie apart and share a cluster."""
    return int((labels[apart[:, 0]] == labels[apart[:, 1]]).sum())
