import numpy as np
import pytest
from scipy import stats

from likewise.learning.metric.metric import Metric
from likewise.learning.simulation import LabelledSet, held_out, margin, score_queries
from likewise.learning.types import LearningError

LABELS = np.repeat(["large", "pair", "alone", "odd"], [20, 2, 1, 7])


def on_a_line(query):
    points = np.arange(4, dtype=np.float32)[:, None]
    return LabelledSet("", (), points, np.array(list("abab")), np.float32([[query]]), np.array(["a"]))


def test_five_repeats_hold_out_each_picture_with_a_classmate_once():
    splits = np.array([held_out(LABELS, repeat, seed=3) for repeat in range(6)])
    np.testing.assert_array_equal(splits[:5].sum(axis=0), LABELS != "alone")
    assert all(set(LABELS[~split]) == set(LABELS) and split[:20].sum() == 4 for split in splits)
    assert (splits[5] != splits[0]).any() and (held_out(LABELS, 0, seed=4) != splits[0]).any()


def test_scores_match_a_ranking_worked_out_on_paper():
    scores = score_queries(on_a_line(-1), Metric(()), neighbours=4)
    assert scores.average_precision == pytest.approx([(1 + 2 / 3) / 2])
    assert scores.neighbour_purity[0] == pytest.approx([1, 1 / 2, 2 / 3, 1 / 2])
    assert scores.precision_by_recall[0] == pytest.approx([1] * 10 + [2 / 3] * 10)
    with pytest.raises(LearningError, match="NaN"):
        score_queries(on_a_line(np.nan), Metric(()))


def test_the_margin_is_students_over_queries_and_repeating_them_does_not_narrow_it():
    differences, rows = np.random.default_rng(0).normal(0.1, 0.2, 40), np.arange(40)
    low, high = stats.ttest_1samp(differences, 0).confidence_interval()
    assert margin([differences], [rows]) == pytest.approx((high - low) / 2)
    assert margin([differences] * 3, [rows] * 3) == pytest.approx((high - low) / 2)


def test_one_lucky_repeat_is_within_the_margin_however_many_queries_it_had():
    differences = [np.full(500, gain) for gain in (0.3, 0.0, 0.0)]
    assert margin(differences, np.arange(1500).reshape(3, 500)) > 0.1
