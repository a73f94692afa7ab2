from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

from likewise.learning.constraints.pairs import Pairs
from likewise.learning.learners.registry import learn
from likewise.learning.learners.xing import XingParameters, fit_xing

LITERAL = XingParameters(tolerance=1e-6, shrinkage=0)
FORMS = pytest.mark.parametrize("form", ["full", "diagonal"])


def from_origin(similar, dissimilar):
    """Points and pairs with the given differences."""
    points = np.float32([np.zeros(len(similar[0])), *similar, *dissimilar])
    ends = np.array([(0, row) for row in range(1, len(points))])
    return points, Pairs(ends, np.repeat([1.0, 0.0], [len(similar), len(dissimilar)]))


def lengths(points, pairs, matrix):
    found = np.linalg.norm(np.float64(points[pairs.ends[:, 0]] - points[pairs.ends[:, 1]]) @ matrix, axis=1)
    return found[pairs.similarity == 1], found[pairs.similarity == 0]


def objective(points, pairs, matrix):
    similar, dissimilar = lengths(points, pairs, matrix)
    return np.square(similar).sum() / dissimilar.sum() ** 2


def random_problem(count, width):
    rng = np.random.default_rng(0)
    return from_origin(*(rng.normal(size=(count, width)) @ rng.normal(size=(width, width)) for _ in range(2)))


@FORMS
def test_the_optimum_of_a_case_solved_by_hand(form):
    # Minimise a + 4b where (√a + √b) / 2 = 1. By Lagrange, √a = 4√b.
    matrix = fit_xing(*from_origin([[1, 0], [0, 2]], [[1, 0], [0, 1]]), replace(LITERAL, form=form)).matrix
    np.testing.assert_allclose(matrix @ matrix.T, np.diag([1.6**2, 0.4**2]), atol=1e-4)


@FORMS
def test_a_general_solver_finds_the_same_optimum(form):
    points, pairs = random_problem(15, 4)
    shape = np.eye(4) if form == "diagonal" else np.ones((4, 4))
    best = minimize(lambda x: np.log(objective(points, pairs, x.reshape(4, 4) * shape)), np.eye(4).ravel())
    matrix = fit_xing(points, pairs, replace(LITERAL, form=form)).matrix
    assert objective(points, pairs, matrix) == pytest.approx(np.exp(best.fun), rel=1e-5)
    assert not (matrix * (1 - shape)).any()


@FORMS
def test_units_and_constant_or_repeated_columns_do_not_matter(form):
    points, pairs = random_problem(15, 4)
    wider = np.float32(np.column_stack([points * [1000, 1, 0.1, 1], np.full(31, 7), points[:, 1]]))
    plain, padded = (
        objective(table, pairs, fit_xing(table, pairs, replace(LITERAL, form=form)).matrix)
        for table in (points, wider)
    )
    assert padded == pytest.approx(plain, rel=1e-4)


def test_with_more_columns_than_points_similar_pairs_collapse():
    points, pairs = random_problem(5, 30)
    similar, dissimilar = lengths(points, pairs, fit_xing(points, pairs, LITERAL).matrix)
    assert similar.max() < 1e-4 and dissimilar.mean() == pytest.approx(1, rel=1e-4)


def test_a_graded_pair_counts_as_part_of_each_kind():
    points, pairs = random_problem(6, 3)
    extra = np.array([[1, 2]])
    graded = pairs + Pairs.all_graded(np.vstack([extra, extra]), 0.5)
    both = pairs + Pairs.all_graded(extra, 1) + Pairs.all_graded(extra, 0)
    first, second = (fit_xing(points, given, LITERAL).matrix for given in (graded, both))
    np.testing.assert_allclose(first @ first.T, second @ second.T, atol=1e-4)


@pytest.mark.parametrize(("similar", "dissimilar"), [([[1]], []), ([[0]], [[1]]), ([[1]], [[0]])])
def test_a_missing_or_degenerate_kind_gives_none(similar, dissimilar):
    assert fit_xing(*from_origin(similar, dissimilar), LITERAL) is None


def test_the_learner_needs_no_marked_negatives(evidence):
    positive = replace(evidence, judgements=tuple(replace(j, irrelevant=()) for j in evidence.judgements))
    spread = learn("xing", positive).metric.embed(np.eye(7, 6, dtype=np.float32))
    moved = np.linalg.norm(spread[:6] - spread[6], axis=1)
    assert moved[:3].min() > 2 * moved[3:].max()
    assert learn("xing", positive, {"random_negatives": 0}).recipe == "euclidean"
