"""The tree of a filter's `where`. It is hashable, so answers can be cached under it.

An image may have no value in a field, or several. A comparison holds if any one of them passes.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

METADATA = "metadata."  # A field that begins so names a key of the metadata.

Value = str | int | float | bool | datetime
Bound = Literal["$gt", "$gte", "$lt", "$lte"]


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


@dataclass(frozen=True)
class AllOf:
    parts: tuple["Expression", ...]


@dataclass(frozen=True)
class AnyOf:
    parts: tuple["Expression", ...]


@dataclass(frozen=True)
class Not:
    part: "Expression"


Expression = OneOf | Range | Contains | Exists | Near | AllOf | AnyOf | Not
