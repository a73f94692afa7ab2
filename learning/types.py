"""The arrays, errors and self-checking parameters that this package passes around."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal, dataclass_transform, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Rows = NDArray[np.int64]


class LearningError(ValueError):
    """Evidence or a stored metric that cannot be used; the root of this package's errors."""


class InvalidParameter(LearningError):
    """A learner's parameter is unknown, of the wrong type or out of range."""


@dataclass(frozen=True)
class Between:
    """A closed range, as in `Annotated[float, Between(0, 1)]`."""

    low: float
    high: float


@dataclass_transform(kw_only_default=True)
@dataclass(kw_only=True, eq=False, repr=False)
class Parameters:
    """Parameters that check themselves. Each subclass is a dataclass, from which an estimator may inherit.

    Fields may be `bool`, a `Literal`, or an annotated `int` or `float`, which may allow None.
    """

    def __init_subclass__(cls) -> None:
        dataclass(cls, kw_only=True, eq=False, repr=False)

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            valid, expected = _check(field.type, value)
            if not valid:
                raise InvalidParameter(f"Parameter {field.name!r} must be {expected}, not {value!r}.")


def _check(annotation: Any, value: Any) -> tuple[bool, str]:
    """Whether the value suits the annotation, and in words what would."""
    if annotation is bool:
        return isinstance(value, bool), "true or false"
    if get_origin(annotation) is Literal:
        choices = get_args(annotation)
        return isinstance(value, str) and value in choices, " or ".join(map(repr, choices))
    kind, bounds = get_args(annotation)
    kinds = get_args(kind) or (kind,)
    whole, optional = int in kinds, type(None) in kinds
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    valid = optional if value is None else is_number and bounds.low <= value <= bounds.high  # NaN fails
    expected = f"a {'whole ' if whole else ''}number from {bounds.low} to {bounds.high}"
    return valid, expected + (", or null" if optional else "")


def squared_distances(points: Floats, others: Floats) -> Floats:
    """Squared distances (n, m) by one matrix product, which blurs those far shorter than the rows."""
    squared: Floats = points @ (-2 * others.T)
    squared += np.einsum("ij,ij->i", points, points)[:, None]
    squared += np.einsum("ij,ij->i", others, others)
    return np.maximum(squared, 0, out=squared)


def unit_rows(rows: Floats) -> Floats:
    """Scale rows to length 1. A row of zeros stays as it is."""
    scaled: Floats = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.float32(1e-20))
    return scaled


def in_order_of_appearance(values: Rows) -> Rows:
    """Drops the repeats of each value."""
    return values[np.sort(np.unique(values, return_index=True)[1])]


def in_batches(function: Callable[[Floats], Floats | Doubles], rows: Floats, size: int) -> Floats:
    """Maps `size` rows at a time, so that what the function works with stays small."""
    first = function(rows[:size])
    results = np.empty((len(rows), *first.shape[1:]), np.float32)
    results[:size] = first
    for start in range(size, len(rows), size):
        results[start : start + size] = function(rows[start : start + size])
    return results
