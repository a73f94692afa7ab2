import numpy as np
import pytest

from likewise.learning.scores import average_precision, neighbour_purity, precision_by_recall

HITS = np.array([True, False, True, False])


def test_precision_counts_empty_places_as_misses():
    assert neighbour_purity(HITS, 8)[[0, 1, 7]].tolist() == [1, 0.5, 0.25]


def test_average_precision_counts_relevant_images_beyond_the_ranking():
    assert average_precision(HITS) == pytest.approx((1 + 2 / 3) / 2)
    assert average_precision(HITS, 4) == pytest.approx((1 + 2 / 3) / 4)
    assert average_precision(HITS[1:2]) == 0


def test_curves_of_a_ranking_worked_out_on_paper():
    hits = np.array([False, True, True, False, False, True])
    levels = np.array([0, 1 / 3, 0.5, 1])
    np.testing.assert_allclose(precision_by_recall(hits, levels), [1 / 2, 1 / 2, 2 / 3, 3 / 6])
    np.testing.assert_allclose(neighbour_purity(hits, 7), [0, 1 / 2, 2 / 3, 2 / 4, 2 / 5, 3 / 6, 3 / 7])
