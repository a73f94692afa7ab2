import numpy as np
import pytest

from likewise.learning.collections import classifier as module
from likewise.learning.collections.classifier import Classifier, certainty, most_informative
from likewise.learning.collections.estimate import DEFAULT_THRESHOLD, Calibration


def classes(seed, spread):
    """Eight classes of 60 points, of which the first is wanted."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(np.arange(8), 60))
    points = rng.normal(size=(8, 16))[labels] + spread * rng.normal(size=(len(labels), 16))
    return points.astype(np.float32), labels == 0


def taught(points, wanted, pages=3):
    marked = np.arange(len(points)) == wanted.argmax()
    for _ in range(pages + 1):
        classifier = Classifier.fit(points[marked & wanted], points[marked & ~wanted], points[:150])
        left, was_marked = np.flatnonzero(~marked), marked.copy()
        candidates = left[certainty(classifier, points[left]).argsort()[:100]]
        marked[candidates[most_informative(classifier, points[candidates], 20)]] = True
    return classifier, was_marked


def outcome(seed, spread, threshold=DEFAULT_THRESHOLD, pages=3):
    """Returns the estimate, and the true precision and recall."""
    points, wanted = classes(seed, spread)
    classifier, marked = taught(points, wanted, pages)
    scores, calibration = classifier.scores(points), Calibration.of(classifier)
    members = np.where(marked, wanted, scores >= calibration.cut(threshold))
    estimate = calibration.estimate(scores[~marked], members[~marked], int((marked & wanted).sum()))
    return estimate, wanted[members].mean(), members[wanted].mean()


def test_three_pages_gather_a_distinct_class_and_the_estimate_knows_it():
    estimate, precision, recall = outcome(0, 0.5)
    assert min(precision, recall, estimate.precision_interval[0], estimate.recall) > 0.9


def test_the_intervals_usually_hold_for_overlapping_classes():
    found = [outcome(seed, 1.5) for seed in range(10)]
    assert np.mean([precision for _, precision, _ in found]) < 0.92
    assert (
        sum(e.precision_interval[0] <= precision <= e.precision_interval[1] for e, precision, _ in found) >= 7
    )
    assert (
        sum(e.recall_interval[0] <= r <= e.recall_interval[1] for e, _, r in found if e.recall_interval) >= 7
    )
    assert np.mean([abs(e.precision - precision) for e, precision, _ in found]) < 0.1


def test_the_threshold_trades_recall_for_precision_in_truth_and_in_the_estimate():
    (wide, *generous), (narrow, *strict) = (outcome(1, 1.5, threshold) for threshold in (0.1, 0.9))
    assert strict[0] > generous[0]
    assert strict[1] < generous[1]
    assert narrow.precision > wide.precision


def test_it_says_when_it_cannot_estimate():
    estimate = outcome(0, 0.5, pages=0)[0]
    assert (estimate.precision, estimate.recall) == (None, None)
    assert estimate.note == "Mark 19 more to get an estimate."
    points, wanted = classes(0, 0.5)
    classifier = Classifier.fit(points[wanted], points[:0], points[:150])
    scores = classifier.scores(points[~wanted])
    assert "wrong" in Calibration.of(classifier).estimate(scores, scores > 0.5, 60).note


def test_held_out_scores_are_those_of_a_fit_without_the_mark(monkeypatch):
    monkeypatch.setattr(module, "SUSPECT_SCORE", np.inf)  # so that both fits keep the same random images
    points, wanted = classes(2, 1.0)
    right, wrong, background = points[:200][wanted[:200]], points[:30][~wanted[:30]], points[300:]
    without = Classifier.fit(right[1:], wrong, background).scores(right[:1])[0]
    assert Classifier.fit(right, wrong, background).held_out[0] == pytest.approx(without, abs=1e-3)


def test_a_page_does_not_ask_about_one_picture_many_times():
    points, wanted = classes(3, 1.0)
    candidates = np.vstack([np.repeat(points[-1:], 10, axis=0), points[-40:-1]])
    chosen = most_informative(taught(points, wanted, 1)[0], candidates, 10)
    assert len(set(chosen)) == 10
    assert (chosen < 10).sum() <= 2


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_library_of_a_few_equal_pictures_gives_finite_scores(count):
    points = np.ones((count, 8), np.float32)
    assert np.isfinite(Classifier.fit(points[:1], points[1:2], points).scores(points)).all()


def test_a_first_wrong_mark_does_not_widen_a_collection():
    def members(marked):
        classifier = Classifier.fit(points[marked & wanted], points[marked & ~wanted], points[:400])
        cut = Calibration.of(classifier).cut(DEFAULT_THRESHOLD)
        return np.where(marked, wanted, classifier.scores(points) >= cut)

    wrong_before = wrong_after = 0
    for seed in range(4):
        points, wanted = classes(seed, 1.5)
        marked = wanted & (wanted.cumsum() <= 8)
        wrong = members(marked) & ~wanted
        marked[wrong.argmax()] = True
        wrong_before += wrong.sum()
        wrong_after += (members(marked) & ~wanted).sum()
    assert wrong_after < wrong_before
