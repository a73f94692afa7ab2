from itertools import product

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal

from likewise.learning.learners.distboost import DistBoostParameters, fit_mixture, group_posteriors

NO_LINKS = np.empty((0, 2), np.int64)


@pytest.mark.parametrize("covariance", ["full", "shared"])
def test_em_ends_at_a_fixed_point_of_the_chunklet_equations(covariance):
    rng = np.random.default_rng(0)
    groups = np.r_[np.arange(20).repeat(3), np.arange(20, 80)]
    points = rng.normal(size=(120, 2)) + 2.5 * (groups % 2)[:, None]
    weights = rng.uniform(1, 3, 80)[groups]
    settings = DistBoostParameters(components=2, iterations=150, covariance=covariance, smoothing=0)
    mixture = fit_mixture(points, weights, groups, NO_LINKS, settings, rng)

    covariances = np.broadcast_to([np.linalg.inv(w @ w.T) for w in mixture.whitening], (2, 2, 2))
    logs = np.transpose(
        [multivariate_normal(mixture.means[k], covariances[k]).logpdf(points) for k in (0, 1)]
    )
    np.testing.assert_allclose(mixture.posteriors(points), softmax(mixture.log_priors + logs, axis=1))
    shares = softmax(mixture.log_priors + np.eye(80)[groups].T @ logs, axis=1)
    parts = shares[groups] * weights[:, None]
    priors = (parts / np.bincount(groups)[groups, None]).sum(axis=0)
    np.testing.assert_allclose(np.exp(mixture.log_priors), priors / priors.sum(), atol=1e-4)
    np.testing.assert_allclose(mixture.means, parts.T @ points / parts.sum(axis=0)[:, None], atol=1e-4)
    expected = [np.cov(points.T, aweights=part, bias=True) for part in parts.T]
    if covariance == "shared":
        expected = [np.average(expected, axis=0, weights=parts.sum(axis=0))] * 2
    np.testing.assert_allclose(covariances, expected, atol=1e-4)


@pytest.mark.parametrize("confidence", [1, 60])
def test_messages_on_a_tree_give_the_sum_over_allowed_assignments(confidence):
    evidence = confidence * (np.random.default_rng(0).normal(size=(5, 3)) + np.array([2, 0, 0]))
    opposed = np.array([[0, 1], [1, 2], [1, 3]])
    allowed = np.array([a for a in product(range(3), repeat=5) if all(a[i] != a[j] for i, j in opposed)])
    chances = softmax(evidence[np.arange(5), allowed].sum(axis=1))
    expected = np.einsum("a,agk->gk", chances, np.eye(3)[allowed])
    np.testing.assert_allclose(group_posteriors(evidence, opposed, np.zeros((6, 3)), 50), expected, atol=1e-8)


def test_opposed_groups_turn_the_mixture_away_from_the_wider_split():
    rng = np.random.default_rng(0)
    corners = np.array([[-2, -1], [-2, 1], [2, -1], [2, 1]])
    points = corners[np.arange(80) % 4] + rng.normal(0, 0.3, (80, 2))
    opposed = np.arange(80).reshape(40, 2)
    settings = DistBoostParameters(components=2, iterations=30)
    mixture = fit_mixture(points, np.ones(80), np.arange(80), opposed, settings, rng)
    components = mixture.posteriors(points).argmax(axis=1)
    assert (components[::2] != components[1::2]).all()
