import numpy as np
import pytest
from scipy.special import expit

from likewise.learning.constraints.statements import Statements
from likewise.learning.mix import fit_shares, likely_mixes

START = np.array([0.7, 0.2, 0.1])


def marks_by(shares, count, seed=0):
    """Marks of three results a search by a user of these shares, and their squared distances."""
    rng = np.random.default_rng(seed)
    squares = rng.uniform(0, 3, (count, 3))
    said = rng.random(count) < expit(3 * (1.5 - squares @ shares))
    return Statements.of_marks(np.arange(count) // 3, 0, said), squares


def test_without_statements_the_prior_holds():
    fit = fit_shares(*marks_by(START, 0), START, 0.7)
    assert fit.shares == pytest.approx(START) and fit.log_evidence == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("shares", [(0, 0, 1), (0, 0.5, 0.5), (0.7, 0.2, 0.1)])
def test_many_marks_find_the_users_mix(shares):
    assert likely_mixes(*marks_by(np.array(shares), 900), START).mean == pytest.approx(shares, abs=0.1)


def test_the_mix_moves_further_with_more_marks():
    found = [
        np.mean([likely_mixes(*marks_by(np.eye(3)[2], count, seed), START).mean[2] for seed in range(4)])
        for count in (3, 15, 60)
    ]
    assert found[0] < 0.4 < found[1] < found[2] and found[2] > 0.9


def test_a_share_of_zero_can_grow():
    assert likely_mixes(*marks_by(np.eye(3)[2], 60), np.eye(3)[0]).mean[2] > 0.9


def test_the_evidence_prefers_the_distance_that_made_the_marks_to_none_and_that_to_another():
    statements, squares = marks_by(np.eye(3)[0], 150)
    own, none, other = (
        fit_shares(statements, column[:, None], np.ones(1), 0).log_evidence
        for column in (squares[:, 0], 0 * squares[:, 0], squares[:, 1])
    )
    assert own > none + 20 and none > other
