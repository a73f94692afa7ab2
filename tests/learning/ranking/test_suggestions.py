import numpy as np
import pytest

from likewise.learning.metric.metric import Metric
from likewise.learning.ranking.suggestions import suggest

PLAIN = Metric(())
CLUSTERS = np.arange(6).repeat(21)  # each fills one page of results
VECTORS = (10 * np.eye(6)[CLUSTERS] + np.random.default_rng(0).normal(0, 0.1, (126, 6))).astype(np.float32)
UNJUDGED = np.zeros(126, np.int64)


def test_suggestions_spread_over_the_library():
    assert sorted(CLUSTERS[suggest(PLAIN, VECTORS, UNJUDGED, 6)]) == list(range(6))


def test_the_least_judged_regions_come_first():
    times_judged = np.array([3, 1, 3, 3, 0, 3])[CLUSTERS]
    assert CLUSTERS[suggest(PLAIN, VECTORS, times_judged, 3)].tolist() in ([4, 4, 1], [4, 1, 4])


def test_of_images_with_the_same_results_the_unjudged_one_comes_first():
    times_judged = np.ones(126, np.int64)
    times_judged[50] = 0
    assert suggest(PLAIN, VECTORS, times_judged, 1).tolist() == [50]


def test_asking_for_more_keeps_the_first_ones():
    few, more = (suggest(PLAIN, VECTORS, UNJUDGED, count).tolist() for count in (4, 30))
    assert more[:4] == few


@pytest.mark.parametrize("size", [0, 1, 5])
def test_a_small_library_of_copies_is_offered_once_each(size):
    rows = suggest(PLAIN, np.ones((size, 6), np.float32), UNJUDGED[:size], 10)
    assert sorted(rows) == list(range(size))
