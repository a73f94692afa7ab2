"""The tree of a filter's `where`. It is hashable, so answers can be cached under it.

An image may have no value in a field, or several. A comparison holds if any one of them passes.
"""

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar, Literal

METADATA = "metadata."  # A field that begins so names a key of the metadata.

Value = str | int | float | bool | datetime
Bound = Literal["$gt", "$gte", "$lt", "$lte"]
BOUNDS: Mapping[Bound, Callable[[Any, Any], Any]] = {
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}


@dataclass(frozen=True)
class OneOf:
    field: str
    values: tuple[Value, ...]


@dataclass(frozen=True)
class Range:
    """One value lies within all the bounds."""

    field: str
    bounds: tuple[tuple[Bound, Value], ...]


@dataclass(frozen=True)
class Contains:
    """A text has this part, in any case."""

    field: str
    part: str


@dataclass(frozen=True)
class Exists:
    field: str


@dataclass(frozen=True)
class Near:
    latitude: float
    longitude: float
    km: float
    field: ClassVar[str] = "place"


@dataclass(frozen=True)
class AllOf:
    parts: tuple["Expression", ...]


@dataclass(frozen=True)
class AnyOf:
    parts: tuple["Expression", ...]


@dataclass(frozen=True)
class Not:
    part: "Expression"


@dataclass(frozen=True)
class OneVariant:
    """It holds with the metadata of one of the image's variants. An image without any counts as one."""

    part: "Expression"


Comparison = OneOf | Range | Contains | Exists | Near
Expression = Comparison | AllOf | AnyOf | Not | OneVariant


def operands(expression: Expression, kind: type[AllOf | AnyOf]) -> Iterator[Expression]:
    """Yields the operands of nested operators of one kind, and sees through any with a single operand."""
    if isinstance(expression, AllOf | AnyOf) and (type(expression) is kind or len(expression.parts) == 1):
        for part in expression.parts:
            yield from operands(part, kind)
    else:
        yield expression


def comparisons(expression: Expression, negations: int = 0) -> Iterator[tuple[Comparison, int]]:
    """Yields each comparison, and how many `Not`s it lies under."""
    match expression:
        case AllOf(parts) | AnyOf(parts):
            for part in parts:
                yield from comparisons(part, negations)
        case Not(part) | OneVariant(part):
            yield from comparisons(part, negations + isinstance(expression, Not))
        case _:
            yield expression, negations


def rewritten(expression: Expression, change: Callable[[Comparison], Expression]) -> Expression:
    """Puts what `change` makes of each comparison in its place."""
    match expression:
        case AllOf(parts) | AnyOf(parts):
            return type(expression)(tuple(rewritten(part, change) for part in parts))
        case Not(part) | OneVariant(part):
            return type(expression)(rewritten(part, change))
        case _:
            return change(expression)


def fields_in(expression: Expression) -> set[str]:
    return {comparison.field for comparison, _ in comparisons(expression)}
