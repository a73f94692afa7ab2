from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from numpy.linalg import norm

from likewise.learning.constraints.pairs import Pairs
from likewise.learning.evidence import Judgement
from likewise.learning.learners.registry import learn
from likewise.learning.learners.rma import RmaParameters, fit_rma
from likewise.learning.types import InvalidParameter

POINTS = np.random.default_rng(3).normal(size=(8, 3)).astype(np.float32)
SIMILAR, DISSIMILAR = [(0, 1), (1, 2), (3, 4)], [(0, 3), (2, 5)]
PAIRS = Pairs(np.array(SIMILAR + DISSIMILAR), np.array([1.0, 1, 1, 0, 0]))
LITERAL = RmaParameters(learning_rate=0.05, sigma=0.5, max_iterations=3, stop_ratio=0, max_weight=None)


def mean_length(points, pairs):
    return np.mean([norm(points[i] - points[j]) for i, j in pairs])


def by_the_paper(parameters, dissimilar):
    """Figure 1, one pair and one point at a time."""
    x = POINTS.astype(float)
    scale = mean_length(x, combinations(range(len(x)), 2))
    eta, sigma, alpha = parameters.learning_rate, parameters.sigma * scale, parameters.alpha * scale**4
    sharpness = 1.0
    for _ in range(parameters.max_iterations):
        change = np.zeros_like(x)
        for i, j in SIMILAR + dissimilar:
            length, midpoint = norm(x[i] - x[j]), (x[i] + x[j]) / 2
            covariance = sigma**2 * np.eye(3)
            if parameters.neighbourhood == "full":
                covariance += (1 - sigma**2 / length**2) * np.outer(x[i] - x[j], x[i] - x[j])
            for r in range(len(x)):
                if r in (i, j):
                    away = x[r] - x[i + j - r]
                    change[r] += -eta * away if (i, j) in SIMILAR else eta * alpha / length**4 * away  # 3, 4
                    continue
                offset = min(x[r] - x[i], x[r] - x[j], key=norm)
                near = np.exp(-sharpness * offset @ np.linalg.inv(covariance) @ offset / 2)  # 6
                inward = (midpoint - x[r]) / norm(midpoint - x[r])
                step = eta * length if (i, j) in SIMILAR else -eta * alpha / length**3
                change[r] += step * near * inward  # 5, 9
        x, eta, sharpness = x + change, eta * 0.95, sharpness / 0.95
    return x


@pytest.mark.parametrize("neighbourhood", ["spherical", "full"])
@pytest.mark.parametrize("similar_only", [False, True])
def test_points_move_and_lambda_falls_as_the_equations_say(neighbourhood, similar_only):
    parameters = replace(LITERAL, neighbourhood=neighbourhood, similar_only=similar_only)
    expected = by_the_paper(parameters, [] if similar_only else DISSIMILAR)
    fit = fit_rma(POINTS, PAIRS, parameters)
    np.testing.assert_allclose(fit.replay.apply(POINTS), expected, atol=1e-4)
    apart = mean_length(expected, combinations(range(8), 2) if similar_only else DISSIMILAR)
    assert fit.ratios[-1] == pytest.approx(mean_length(expected, SIMILAR) / apart, rel=1e-3)


def test_it_stops_as_soon_as_lambda_is_small_enough():
    ratios = fit_rma(POINTS, PAIRS, RmaParameters(max_iterations=100, stop_ratio=0.4)).ratios
    assert ratios[-1] < 0.4 <= min(ratios[:-1])


def test_the_replay_puts_a_point_where_the_fit_did():
    fit = fit_rma(POINTS, PAIRS, RmaParameters())
    assert np.abs(fit.positions - POINTS[fit.anchors]).max() > 0.1
    np.testing.assert_allclose(fit.replay.apply(POINTS)[fit.anchors], fit.positions, atol=1e-5)


def test_the_result_scales_and_shifts_with_the_points():
    moved = fit_rma(POINTS, PAIRS, RmaParameters()).replay.apply(POINTS)
    far = POINTS * 50 + 1000
    np.testing.assert_allclose(
        fit_rma(far, PAIRS, RmaParameters()).replay.apply(far), moved * 50 + 1000, atol=0.01
    )


@pytest.mark.parametrize(("grade", "length"), [(1, 0.8), (0.75, 0.9), (0.25, 1.005), (0, 1.01)])
def test_a_grade_scales_the_step(grade, length):
    points = np.array([[0], [1]], np.float32)
    fit = fit_rma(points, Pairs.all_graded(np.array([[0, 1]]), grade), RmaParameters(max_iterations=1))
    assert np.ptp(fit.positions) == pytest.approx(length)


def test_the_cap_keeps_many_pairs_from_overshooting():
    points, pairs = np.array([[0], [1]], np.float32), Pairs.all_graded(np.array([[0, 1]] * 500), 1)
    fit = fit_rma(points, pairs, RmaParameters(max_iterations=1))
    np.testing.assert_allclose(fit.positions, [[0.25], [0.75]], atol=1e-5)
    with pytest.raises(InvalidParameter, match="diverged"):
        fit_rma(points, pairs, RmaParameters(max_weight=None))


def test_the_stored_model_is_bounded_however_much_feedback_there_is(evidence_of):
    points = np.random.default_rng(0).normal(size=(4000, 6))
    evidence = evidence_of(points, [Judgement(row, (row + 1,), ()) for row in range(0, 4000, 2)])
    replay = learn("rma", evidence, {"max_anchors": 100}).metric.stages[-1]
    assert replay.trajectory.shape[1] == 100 and len(replay.ends) == 50
