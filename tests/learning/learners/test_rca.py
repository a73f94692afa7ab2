import numpy as np
import pytest

from likewise.learning.learners.rca import fit_rca

# Two groups that deviate by ±(2, 2) and ±(1, −1), and a point alone, which must not count.
POINTS = np.array([[2, 2], [-2, -2], [11, -1], [9, 1], [50, 70]], np.float32)
GROUPS = np.array([0, 0, 1, 1, 2])


@pytest.mark.parametrize(("shrinkage", "covariance"), [(0, 1.5), (0.5, 0.75), (1, 0)])
def test_the_metric_is_the_inverse_of_the_covariance_within_groups(shrinkage, covariance):
    matrix = fit_rca(POINTS, GROUPS, shrinkage).matrix
    expected = np.linalg.inv([[2.5, covariance], [covariance, 2.5]])
    np.testing.assert_allclose(matrix @ matrix.T, expected, atol=1e-6)


def test_a_direction_that_no_group_varies_in_stays_finite():
    assert np.isfinite(fit_rca(POINTS[:2], GROUPS[:2], 0).apply(POINTS)).all()


def test_groups_of_copies_teach_nothing():
    assert fit_rca(POINTS[[0, 0, 2, 2]], GROUPS[:4], 0.3) is None
