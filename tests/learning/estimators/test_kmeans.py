import numpy as np
import pytest
from sklearn.cluster import KMeans

from likewise.learning.constraints.pairs import Pairs
from likewise.learning.estimators.kmeans import ConstrainedKMeans, constrained_kmeans

pytestmark = pytest.mark.slow  # They compile a loop.

LINE = np.float32([[0], [1], [2], [10], [11], [12]])


def pairs_of(similar=(), dissimilar=()):
    ends = np.array([*similar, *dissimilar], np.int64).reshape(-1, 2)
    return Pairs(ends, np.repeat([1.0, 0.0], [len(similar), len(dissimilar)]))


def partitions(points, clusters, pairs):
    """Those that ten starts end in."""
    runs = [constrained_kmeans(points, clusters, pairs, np.random.default_rng(seed)) for seed in range(10)]
    return {tuple(sorted(tuple(np.flatnonzero(run == c).tolist()) for c in set(run))) for run in runs}


def test_without_pairs_it_is_lloyds_algorithm():
    points = np.float32(np.random.default_rng(0).normal(size=(200, 3)))
    start = points[np.random.default_rng(1).choice(200, 4, replace=False)]
    expected = KMeans(4, init=start, n_init=1, tol=0).fit_predict(np.float64(points))
    found = constrained_kmeans(points, 4, pairs_of(), np.random.default_rng(1))
    np.testing.assert_array_equal(found, expected)


def test_a_chain_of_similar_pairs_moves_as_one():
    assert partitions(LINE, 2, pairs_of([(2, 3), (3, 4), (4, 5)])) == {((0, 1), (2, 3, 4, 5))}


def test_a_dissimilar_pair_parts_whole_groups():
    assert partitions(LINE, 2, pairs_of([(0, 1), (3, 4), (4, 5)], [(1, 2)])) == {((0, 1), (2, 3, 4, 5))}


@pytest.mark.parametrize("seed", range(5))
def test_two_clusters_keep_all_links_that_can_be_kept(seed):
    rng = np.random.default_rng(seed)
    points, ends = np.float32(rng.normal(size=(90, 2))), rng.integers(90, size=(100, 2))
    similar = ends[:, 0] % 2 == ends[:, 1] % 2
    labels = constrained_kmeans(points, 2, Pairs(ends, np.float64(similar)), rng)
    np.testing.assert_array_equal(labels[ends[:, 0]] == labels[ends[:, 1]], similar)


def test_links_that_cannot_be_kept_are_broken_sparingly():
    triangle = [(0, 1), (1, 2), (0, 2)]
    labels = constrained_kmeans(LINE, 2, pairs_of([], triangle), np.random.default_rng(0))
    assert sum(labels[a] == labels[b] for a, b in triangle) == 1


def test_a_similar_chain_overrules_a_dissimilar_pair():
    assert partitions(LINE, 2, pairs_of([(0, 1), (1, 2)], [(0, 2)])) == {((0, 1, 2), (3, 4, 5))}


def test_an_empty_cluster_starts_again():
    points = np.float32([[0]] * 20 + [[-5], [5]])
    assert {len(partition) for partition in partitions(points, 3, pairs_of())} == {3}


def test_equal_points_share_one_cluster():
    assert partitions(np.ones((3, 2), np.float32), 3, pairs_of()) == {((0, 1, 2),)}


@pytest.mark.parametrize(
    ("points", "clusters", "pairs", "message"),
    [
        (LINE, 7, None, "n_samples=6 is less than n_clusters=7"),
        (LINE, 0, None, "n_clusters == 0"),
        (LINE * np.nan, 2, None, "NaN"),
        (LINE, 2, [[0, 6]], "outside"),
    ],
)
def test_bad_input_is_named(points, clusters, pairs, message):
    with pytest.raises(ValueError, match=message):
        ConstrainedKMeans(clusters).fit(points, pairs=pairs)
