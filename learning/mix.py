"""Finds the shares in which several distances explain the feedback.

The log-odds that a result is right are an offset, less a weighted sum of its squared distances from the
query. Each query has an offset of its own as well, since some have many right results and some have few.
All of these have Gaussian priors, the weights through their logarithms.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from likewise.learning.constraints.statements import Statements
from likewise.learning.types import Doubles, Floats

SLOPE = 2.5  # the expected fall of the log-odds over a squared distance of 1; random images lie 2 apart
QUERY_SPREAD = 1.5  # the prior deviation of a query's own offset
FIRMNESS = 0.5  # how firmly the starting mix holds; see `likely_mixes`
_OFFSET_SPREAD = 2.0
_SLOPE_SPREAD = 0.7  # of its logarithm
_LEADING_SHARE = 0.85  # of the one distance that a user goes by, who does not go by the starting mix
_LEAST_SHARE = 0.003  # in the prior, so that a share of 0 can grow
# A page holds only what was near under the old mix, and its near-copies are right whatever the user means.
# So every distance seems to explain this much.
_SEEMING_SHARE = 0.06
_MOST_STEPS = 25
_PAIRS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Fit:
    shares: Doubles  # one for each distance; they add up to 1
    log_evidence: float  # the log-probability of the statements, with all parameters summed out


@dataclass(frozen=True, eq=False)
class Mixes:
    """The mixes that a user may go by, one in each row of `shares`. The first is near the starting mix."""

    shares: Doubles
    chances: Doubles

    @property
    def mean(self) -> Doubles:
        return self.chances @ self.shares


def likely_mixes(
    statements: Statements, squares: Doubles, start: Doubles, firmness: float = FIRMNESS
) -> Mixes:
    """Weighs two beliefs: that the user goes by about the `start`, or mostly by any one of the distances.

    `squares` (statements, distances) are squared distances. The prior log-odds of the first belief are
    3 × `firmness`, and within each belief, the logarithm of a share has the precision 4 × `firmness`.
    """
    count = len(start)
    others = _LEADING_SHARE * np.eye(count) + (1 - _LEADING_SHARE) * (start + 1 / count) / 2
    fits = [fit_shares(statements, squares, shares, (4 * firmness) ** -0.5) for shares in (start, *others)]
    logs = np.array([fit.log_evidence for fit in fits]) + np.append(
        3 * firmness, np.full(count, -np.log(count))
    )
    chances, shares = np.exp(logs - logs.max()), np.array([fit.shares for fit in fits])
    shares[1:] = np.maximum(shares[1:] - min(_SEEMING_SHARE, 0.5 / count), 0)
    return Mixes(shares / shares.sum(axis=1, keepdims=True), chances / chances.sum())


def fit_shares(statements: Statements, squares: Doubles, expected: Doubles, spread: float) -> Fit:
    """Finds the most probable shares, whose logarithms deviate from those `expected` by about `spread`.

    It uses Fisher scoring, and Laplace's approximation for the evidence.
    """
    from scipy.sparse import csr_array  # slow to import, and most commands fit nothing

    count, search = len(expected), statements.search
    by_search = csr_array(
        (np.ones(len(search)), (search, np.arange(len(search)))), (search.max(initial=-1) + 1, len(search))
    )
    nearness = squares.sum(axis=0) / max(len(squares), 1) - squares
    # The parameters are the weights' logarithms, and the common offset last.
    mean = np.append(np.log(SLOPE * np.maximum(expected, _LEAST_SHARE)), 0)
    covariance = np.diag([*[spread**2] * count, _OFFSET_SPREAD**2])
    covariance[:count, :count] += _SLOPE_SPREAD**2
    precision = np.linalg.inv(covariance)

    def posterior(common: Doubles, own: Doubles) -> tuple[float, Doubles, Doubles]:
        value, slopes, curvatures = statements.likelihood(
            nearness @ np.exp(common[:-1]) + common[-1] + own[search]
        )
        penalty = (common - mean) @ precision @ (common - mean) + own @ own / QUERY_SPREAD**2
        return value - float(penalty) / 2, slopes, curvatures

    common, own = mean, np.zeros(by_search.shape[0])
    value, slopes, curvatures = posterior(common, own)
    for _ in range(_MOST_STEPS):
        effects = np.column_stack([nearness * np.exp(common[:-1]), np.ones(len(search))])
        # The queries' offsets are independent of each other, so the Schur complement takes them out.
        own_slopes, own_precision = (
            by_search @ slopes - own / QUERY_SPREAD**2,
            by_search @ curvatures + QUERY_SPREAD**-2,
        )
        coupling = by_search @ (curvatures[:, None] * effects) / own_precision[:, None]
        hessian = precision + (effects.T * curvatures) @ effects - (coupling.T * own_precision) @ coupling
        step = np.linalg.solve(
            hessian, slopes @ effects - precision @ (common - mean) - own_slopes @ coupling
        )
        own_step = own_slopes / own_precision - coupling @ step
        for length in 0.5 ** np.arange(8) / max(np.abs(step).max(), 1):
            if (reached := posterior(common + length * step, own + length * own_step))[0] >= value:
                break
        if reached[0] < value + 1e-3:
            break
        common, own, (value, slopes, curvatures) = common + length * step, own + length * own_step, reached
    occam = np.linalg.slogdet(hessian @ covariance).logabsdet + np.log(own_precision * QUERY_SPREAD**2).sum()
    weights = np.exp(common[:-1])
    return Fit(weights / weights.sum(), value - float(occam) / 2)


def squares_by_block(points: Floats, sizes: Sequence[int], statements: Statements) -> Doubles:
    """Measures each statement's squared distance within each block of the points' columns."""
    in_block = np.eye(len(sizes), dtype=np.float32).repeat(sizes, axis=0)
    squares = np.empty((len(statements), len(sizes)))
    for start in range(0, len(squares), _PAIRS_AT_ONCE):
        some = slice(start, start + _PAIRS_AT_ONCE)
        squares[some] = np.square(points[statements.query[some]] - points[statements.result[some]]) @ in_block
    return squares
