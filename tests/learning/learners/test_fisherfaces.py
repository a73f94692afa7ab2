from dataclasses import replace

import numpy as np
import pytest

from likewise.learning.learners.fisherfaces import FisherfacesParameters, fit_fisherfaces

LITERAL = FisherfacesParameters(shrinkage=0)
# Two groups with means ±(1, 0) and the covariance [[2.5, 1.5], [1.5, 2.5]], and a point alone.
CROSS = np.array([[2, 2], [-2, -2], [1, -1], [-1, 1]])
POINTS = np.vstack([CROSS + np.eye(2)[0], CROSS - np.eye(2)[0], [[50, 70]]]).astype(np.float32)
GROUPS = np.repeat([0, 1, 2], [4, 4, 1])


def scattered(sizes, width):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(len(sizes)), sizes)
    points = rng.normal(size=(len(groups), width)) + 2 * rng.normal(size=(len(sizes), width))[groups]
    return points.astype(np.float32), groups


@pytest.mark.parametrize(("shrinkage", "covariance"), [(0, 1.5), (0.5, 0.75), (1, 0)])
def test_two_groups_give_fishers_direction(shrinkage, covariance):
    within = np.array([[2.5, covariance], [covariance, 2.5]])
    direction = np.linalg.solve(within, [2, 0])
    matrix = fit_fisherfaces(POINTS, GROUPS, FisherfacesParameters(shrinkage=shrinkage)).matrix
    expected = np.outer(direction, direction) / (direction @ within @ direction)
    np.testing.assert_allclose(matrix @ matrix.T, expected, atol=1e-6)


@pytest.mark.parametrize(("dimensions", "kept"), [(None, 3), (2, 2), (9, 3)])
def test_the_directions_solve_the_generalised_eigenproblem_best_first(dimensions, kept):
    points, groups = scattered([4, 9, 6, 12], 5)
    means = np.array([points[groups == group].mean(axis=0) for group in groups])
    within, between = np.cov((points - means).T, bias=True), np.cov(means.T, bias=True)
    ratios = np.sort(np.linalg.eigvals(np.linalg.inv(within) @ between).real)[::-1][:kept]
    matrix = fit_fisherfaces(points, groups, replace(LITERAL, dimensions=dimensions)).matrix
    np.testing.assert_allclose(between @ matrix, within @ matrix * ratios, atol=1e-4)
    np.testing.assert_allclose(matrix.T @ within @ matrix, np.eye(kept), atol=1e-5)


@pytest.mark.parametrize(("components", "kept"), [(None, 9 - 3), (4, 4)])
def test_wide_points_are_first_reduced_to_their_principal_components(components, kept):
    points, groups = scattered([3, 3, 3], 40)
    matrix = fit_fisherfaces(points, groups, replace(LITERAL, components=components)).matrix
    axes = np.linalg.eigh(np.cov(points.T)).eigenvectors[:, ::-1]
    used = np.linalg.norm(axes.T @ matrix, axis=1) > 1e-5 * np.linalg.norm(matrix)
    assert used.tolist() == [True] * kept + [False] * (40 - kept)


def test_constant_and_repeated_columns_change_no_distance():
    padded = np.column_stack([POINTS, np.full(9, 0.1, np.float32), POINTS[:, 0]])
    plain, singular = (fit_fisherfaces(points, GROUPS, LITERAL).apply(points) for points in (POINTS, padded))
    np.testing.assert_allclose(np.abs(singular), np.abs(plain), atol=1e-4)


@pytest.mark.parametrize("spread", [0, 1])
def test_a_column_that_varies_only_between_groups_decides(spread):
    points = np.column_stack([spread * POINTS, GROUPS]).astype(np.float32)[:8]
    line = fit_fisherfaces(points, GROUPS[:8], LITERAL).apply(points)[:, 0]
    np.testing.assert_allclose(line / line[0], [1] * 4 + [-1] * 4, atol=1e-4)


@pytest.mark.parametrize(
    ("points", "groups"),
    [
        (POINTS[:0], GROUPS[:0]),
        (POINTS[:5], GROUPS[:5]),
        (POINTS[:, :0], GROUPS),
        (np.full_like(POINTS, 0.1), GROUPS),
        (np.vstack([POINTS[:4], POINTS[:4]]) / 7, GROUPS[:8]),
    ],
    ids=["no points", "one group", "no columns", "all equal", "equal means"],
)
def test_there_is_no_fit_without_two_groups_that_differ(points, groups):
    assert fit_fisherfaces(points, groups, LITERAL) is None
