from dataclasses import replace

import numpy as np
import pytest

from likewise.learning.constraints.pairs import Pairs
from likewise.learning.learners.bed import (
    BedParameters,
    class_prior,
    fit_bed,
    random_negatives,
    target_neighbours,
)
from likewise.learning.learners.registry import learn
from likewise.learning.metric.metric import Metric
from likewise.learning.types import InvalidParameter

LITERAL = BedParameters(threshold=None, shrinkage=0, similar_prior=0.3)
# Variances: 1 on each axis for the similar pairs; 0.25, 9 and 4 for the dissimilar ones.
STAR = (np.vstack([np.zeros(3), np.eye(3), np.diag([0.5, 3, 2])]) * np.sqrt(3)).astype(np.float32)
SPOKES = Pairs(np.array([[0, n] for n in range(1, 7)]), np.repeat([1.0, 0.0], 3))


def gaussian(x, variance):
    return np.exp(-(x**2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)


@pytest.mark.parametrize("rotate", [True, False])
@pytest.mark.parametrize("prior", [0.3, None])
def test_graded_pairs_give_the_distance_of_definitions_1_and_2(rotate, prior):
    points = np.random.default_rng(4).normal(size=(9, 3)).astype(np.float32)
    grades = [1, 1, 1, 0.8, 0.3, 0, 0, 0]
    similar, dissimilar = np.zeros((3, 3)), np.zeros((3, 3))
    for n, y in enumerate(grades):
        square = np.outer(points[n] - points[n + 1], points[n] - points[n + 1])
        similar += y * square / sum(grades)
        dissimilar += (1 - y) * square / (len(grades) - sum(grades))
    axes = np.linalg.eig(dissimilar - similar).eigenvectors.T if rotate else np.eye(3)
    p_s = prior or sum(grades) / len(grades)

    def bayes_estimate(w, difference):
        apart = (1 - p_s) * gaussian(w @ difference, w @ dissimilar @ w)
        return apart / (apart + p_s * gaussian(w @ difference, w @ similar @ w))

    expected = [np.mean([bayes_estimate(w, point - points[0]) for w in axes]) for point in points]
    pairs = Pairs(np.array([[n, n + 1] for n in range(8)]), np.array(grades))
    fit = fit_bed(points, pairs, replace(LITERAL, rotate=rotate, similar_prior=prior))
    metric = Metric((fit.rotation,), fit.distance)
    vectors = metric.embed(points)
    np.testing.assert_allclose(metric.distances(vectors[0], vectors), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("change", "quality"),
    [
        ({}, [8, 3, -0.75]),
        ({"dimensions": 1}, [8]),
        ({"threshold": 0}, [8, 3]),
        ({"threshold": 1}, [8]),
        ({"shrinkage": 1}, [10.25 / 3] * 3),
    ],
)
def test_dimensions_are_kept_by_their_quality(change, quality):
    np.testing.assert_allclose(fit_bed(STAR, SPOKES, replace(LITERAL, **change)).quality, quality, rtol=1e-5)


@pytest.mark.parametrize(("threshold", "eigenvalues"), [(None, [-0.75, 8, 3]), (0, [np.inf, 8, 3])])
def test_the_rotation_alone_divides_each_eigenvector_by_its_eigenvalue(threshold, eigenvalues):
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3))).Q.astype(np.float32)
    fit = fit_bed(STAR @ turn, SPOKES, replace(LITERAL, estimate=False, threshold=threshold))
    metric = Metric((fit.rotation,), fit.distance)
    lengths = metric.distances(metric.embed(STAR[:1])[0], metric.embed(turn))
    assert metric.is_euclidean
    np.testing.assert_allclose(lengths / lengths[1], 8 / np.abs(eigenvalues), atol=1e-4)


def test_the_rotation_alone_ignores_an_axis_whose_eigenvalue_is_zero():
    points = np.pad(STAR, ((0, 0), (0, 1)))
    matrix = fit_bed(points, SPOKES, replace(LITERAL, estimate=False)).rotation.matrix
    assert matrix.any(axis=1).tolist() == [True, True, True, False]


def test_a_column_in_tiny_units_gives_the_same_estimate():
    def distances(points):
        fit = fit_bed(points, SPOKES, replace(LITERAL, rotate=False))
        metric = Metric((fit.rotation,), fit.distance)
        return metric.distances(metric.embed(points)[0], metric.embed(points))

    np.testing.assert_allclose(distances(STAR * np.float32([1, 1, 1e-5])), distances(STAR), atol=1e-5)


def test_one_of_the_two_components_must_remain():
    with pytest.raises(InvalidParameter, match="'rotate' and 'estimate' cannot both be false"):
        BedParameters(rotate=False, estimate=False)


def test_there_is_no_fit_without_a_useful_dimension_or_a_kind_of_pair():
    assert fit_bed(STAR, SPOKES, replace(LITERAL, threshold=2)) is None
    assert fit_bed(STAR, SPOKES[SPOKES.similarity == 1], LITERAL) is None


def test_the_prior_is_the_share_of_comparisons_within_classes():
    assert class_prior(np.array([7, 7, 7, 2])) == (9 + 1) / 16


@pytest.mark.parametrize(
    ("opposed", "dissimilar"),
    [
        (None, [[0, 3], [1, 3], [2, 3], [3, 2], [4, 3]]),
        (np.array([[0, 2]]), [[0, 4], [1, 4], [2, 4], [4, 2]]),
    ],
)
def test_target_neighbours_are_the_nearest_of_each_kind(opposed, dissimilar):
    points = np.array([[0], [1], [3], [4], [9]], np.float32)
    pairs = target_neighbours(points, np.array([0, 0, 0, 1, 2]), 1, opposed)
    assert pairs.ends[pairs.similarity == 1].tolist() == [[0, 1], [1, 0], [2, 1]]
    assert pairs.ends[pairs.similarity == 0].tolist() == dissimilar


def test_random_negatives_never_split_a_group():
    pairs = random_negatives(np.array([0, 0, 1, 2]), np.arange(3), 200, np.random.default_rng(0))
    assert {tuple(sorted(ends)) for ends in pairs.ends.tolist()} == {(0, 2), (1, 2)}


def test_the_literal_method_is_reachable_through_parameters(evidence):
    literal = {
        "shrinkage": 0,
        "threshold": None,
        "random_negatives": 0,
        "neighbours": 5,
        "similar_prior": None,
    }
    outcome = learn("bed", evidence, literal)
    assert outcome.recipe == "bed" and not outcome.metric.is_euclidean
    assert outcome.metric.embed(evidence.points).shape == evidence.points.shape
