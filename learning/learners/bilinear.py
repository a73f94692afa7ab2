"""A low-rank correction of a metric, by logistic regression on the statements.

The log-odds that a result r is right for a query q gain qᵀAr. The entries of A have a Gaussian prior about
zero, so A is a sum over the pairs that surprised the metric, and its rank grows with them.
"""

import numpy as np

from likewise.learning.constraints.statements import Statements
from likewise.learning.evidence import Evidence
from likewise.learning.metric.linear import LinearMap
from likewise.learning.mix import QUERY_SPREAD, SLOPE
from likewise.learning.types import Doubles, Floats, squared_distances

_AXES = 80  # the leading ones that it corrects
_ENTRY_SPREAD = 2.2  # the prior deviation of an entry of A
_OFFSET_UNIT = 0.3  # makes the common offset about as well determined as the other parameters
_LEAST_STRETCH = 0.02  # of a squared length, so that the result is a metric
_STEPS = 25
_MOST_COMPARED = 2000


def bilinear_map(points: Floats, statements: Statements, strength: float) -> LinearMap:
    """Fits A to unit `points`, and returns the map after which distances include `strength` × A."""
    from scipy.optimize import minimize  # slow to import, and most commands fit nothing
    from scipy.sparse import csr_array

    rows, ends = np.unique([statements.query, statements.result], return_inverse=True)
    (query, result), search = ends.reshape(2, -1), statements.search
    leading, axes = points[rows, :_AXES], min(_AXES, points.shape[1])
    squares = np.square(points[statements.query] - points[statements.result]).sum(axis=1)
    before, results, entries = SLOPE * (squares.mean() - squares), leading[result], axes**2

    def form(values: Doubles) -> Floats:
        matrix = values[:entries].reshape(axes, axes)
        return ((matrix + matrix.T) * _ENTRY_SPREAD / 2).astype(np.float32)

    def loss(values: Doubles) -> tuple[float, Doubles]:
        """Takes A and the queries' offsets in prior deviations, and last the common offset, which is free."""
        offsets = QUERY_SPREAD * values[entries:-1][search] + _OFFSET_UNIT * values[-1]
        gains = np.einsum("ij,ij->i", (leading @ form(values))[query], results)
        value, slopes, _ = statements.likelihood(before + offsets + gains)
        pulls = csr_array((slopes.astype(np.float32), (query, result)), (len(rows),) * 2)
        by_form, by_search = form((leading.T @ (pulls @ leading)).ravel()), np.bincount(search, slopes)
        gradient = np.concatenate([by_form.ravel(), QUERY_SPREAD * by_search, [_OFFSET_UNIT * slopes.sum()]])
        return float(values[:-1] @ values[:-1]) / 2 - value, np.append(values[:-1], 0) - gradient

    start, options = np.zeros(entries + search.max() + 2), {"maxiter": _STEPS, "maxcor": 5}
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
    # Between unit vectors, the log-odds were 2 × SLOPE × qᵀr and a constant.
    stretches, directions = np.linalg.eigh(np.eye(axes) + strength * form(best) / (2 * SLOPE))
    matrix = np.eye(points.shape[1], dtype=np.float32)
    matrix[:axes, :axes] = directions * np.sqrt(np.maximum(stretches, _LEAST_STRETCH)) @ directions.T
    return LinearMap(np.zeros(len(matrix), np.float32), matrix)


def taught_fraction(points: Floats, evidence: Evidence, statements: Statements) -> float:
    """Estimates the fraction of the library that the queries are a sample of.

    An image of that part lies nearer to a query than another query does half of the time, and the others
    hardly ever. A query from outside is represented by its right results.
    """
    is_inside, rng = evidence.in_library[statements.query], np.random.default_rng(0)
    asked = np.union1d(statements.query[is_inside], statements.result[~is_inside & (statements.said > 0.5)])
    others = rng.permutation(np.setdiff1d(evidence.library_rows, asked))[:_MOST_COMPARED]
    if len(asked := rng.permutation(asked)[:_MOST_COMPARED]) < 2 or not len(others):
        return 1.0
    among = squared_distances(points[asked], points[asked])
    np.fill_diagonal(among, np.inf)
    gaps = squared_distances(points[others], points[asked]).min(axis=1)
    like_them = 2 * (1 - np.sort(among.min(axis=1)).searchsorted(gaps).mean() / len(asked))
    return min(1.0, float(like_them + (1 - like_them) * len(asked) / evidence.library_size))
