import numpy as np
import pytest

from likewise.learning.ranking.rocchio import direction_of, widened

X, Y, Z = np.eye(3, dtype=np.float32)[:, None]
NONE = X[:0]


def test_marks_turn_the_query_towards_the_right_and_away_from_the_wrong():
    assert direction_of(X, NONE, NONE) == pytest.approx(X[0])
    query, right, wrong = direction_of(X, Y, Z)
    assert right > query > 0 > wrong


def test_no_number_of_wrong_marks_turns_the_query_round():
    assert direction_of(X, NONE, X.repeat(500, axis=0))[0] > 0.4
    assert not direction_of(NONE, NONE, X).any()


def test_a_match_is_widened_by_the_regions_like_it():
    like, unlike = np.array([(0.8, 0.6, 0), (0, 0, 1)], np.float32)
    [point] = widened(np.array([[X[0], like, unlike]]), X)
    assert point[0] > 0.9 and point[1] > 10 * point[2] > 0
