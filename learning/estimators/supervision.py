"""The three ways to tell an estimator what is similar, each as points and pairs of their rows."""

from collections.abc import Hashable

import numpy as np
from numpy.typing import ArrayLike

from likewise.learning.constraints.pairs import Pairs
from likewise.learning.types import Doubles, Rows

UNLABELLED = -1
_MOST_OPPOSED_CLASSES = 20_000
_PARTNERS = 4


def classes_of(labels: ArrayLike, count: int) -> Rows:
    """Number the classes from 0, in order of appearance.

    None and NaN are unlabelled; −1 is a class like any other.
    """
    column = np.asarray(labels, dtype=object)
    if column.shape != (count,):
        raise ValueError(
            f"y should be a 1d array with one label for each of {count} rows, not {column.shape}."
        )
    numbers: dict[Hashable, int] = {}
    return np.array(
        [UNLABELLED if c is None or c != c else numbers.setdefault(c, len(numbers)) for c in column], np.int64
    )


def pairs_from_classes(classes: Rows, rng: np.random.Generator) -> Pairs:
    """The fewest pairs whose closure holds every pair within a class, and every pair across classes."""
    rows = np.flatnonzero(classes != UNLABELLED)
    leaders = rows[np.unique(classes[rows], return_index=True)[1]]
    within = np.column_stack([leaders[classes[rows]], rows])
    if len(leaders) * (len(leaders) - 1) // 2 <= _MOST_OPPOSED_CLASSES:
        across = leaders[np.column_stack(np.triu_indices(len(leaders), 1))]
    else:
        across = rng.choice(leaders, (_MOST_OPPOSED_CLASSES, 2))
    pairs = Pairs.all_graded(within, 1) + Pairs.all_graded(across, 0)
    return pairs[pairs.ends[:, 0] != pairs.ends[:, 1]]


def partners_from_classes(classes: Rows, rng: np.random.Generator) -> Pairs:
    """A few pairs of each kind for every point, so that any point can be held out as a query."""
    rows = rng.permutation(np.flatnonzero(classes != UNLABELLED))
    rows = rows[np.argsort(classes[rows], kind="stable")]
    own, sizes = classes[rows, None], np.bincount(classes[rows])
    starts, places = (np.cumsum(sizes) - sizes)[own], np.arange(len(rows))[:, None]
    # A ring joins each class, and the other partners are drawn.
    steps = np.hstack([np.ones_like(own), rng.integers(1, 2**31, (len(rows), _PARTNERS - 1))])
    alike = rows[starts + (places - starts + steps) % sizes[own]]
    unlike = rows[
        (starts + sizes[own] + rng.integers(0, np.maximum(len(rows) - sizes[own], 1), alike.shape))
        % max(len(rows), 1)
    ]
    ends = np.column_stack([rows.repeat(2 * _PARTNERS), np.hstack([alike, unlike]).ravel()])
    ends = np.unique(np.sort(ends[ends[:, 0] != ends[:, 1]], axis=1), axis=0)
    return Pairs(ends, (classes[ends[:, 0]] == classes[ends[:, 1]]).astype(np.float64))


def pairs_from_rows(pairs: ArrayLike, similarity: ArrayLike | None, count: int) -> Pairs:
    ends = np.asarray(pairs)
    if ends.ndim != 2 or ends.shape[1] != 2 or ends.dtype.kind not in "iu":
        raise ValueError(
            f"pairs must be row numbers of shape (p, 2), not {ends.dtype} of shape {ends.shape}."
        )
    if ((ends < 0) | (ends >= count)).any():
        raise ValueError(f"pairs names a row outside the {count} rows of X.")
    return Pairs(ends.astype(np.int64), grades_of(similarity, len(ends)))


def grades_of(similarity: ArrayLike | None, count: int) -> Doubles:
    """Check the grades of pairs. Without any, every pair is similar."""
    grades = np.ones(count) if similarity is None else np.asarray(similarity, np.float64)
    if grades.shape != (count,):
        raise ValueError(f"There are {count} pairs, but their similarities have shape {grades.shape}.")
    if not ((grades >= 0) & (grades <= 1)).all():
        raise ValueError("A pair's similarity runs from 0 (dissimilar) to 1 (similar).")
    return grades
