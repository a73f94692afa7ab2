"""Reads a filter, or says what is wrong. The operators of its `where` are those of Chroma and Pinecone."""

import calendar
import json
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from functools import partial
from typing import Any, NamedTuple, NoReturn

import sqlalchemy as sa

from likewise.app.common import limits
from likewise.app.common.errors import InvalidRequest
from likewise.app.common.lookups import collection_with_id
from likewise.app.common.text import clean
from likewise.app.images.schemas import Filter
from likewise.storage.records import catalogue, spellings, variants
from likewise.storage.records.expressions import (
    BOUNDS,
    METADATA,
    AllOf,
    AnyOf,
    Bound,
    Comparison,
    Contains,
    Exists,
    Expression,
    Near,
    Not,
    OneOf,
    OneVariant,
    Range,
    Value,
    comparisons,
    operands,
    rewritten,
)
from likewise.storage.records.listing import ImageFilter

_EQUALITY = ("$eq", "$ne", "$in", "$nin")
_UNRATED = Not(Exists("rating"))
_PERIOD = re.compile(r"([0-9]{4})(?:-([0-9]{2})(?:-([0-9]{2}))?)?")
_OPERATORS = "eq|ne|neq|gt|gte|ge|lt|lte|le|in|nin|not|like|contains"
_IN_KEY = re.compile(rf"[<>≤≥≠]|^$|^[\s!]|[\s!~^*?:|+\-/\]]$|\S\$$(?<!_\$)|(__|[.:$ ])({_OPERATORS})$")
_BEFORE_VALUE = re.compile(rf"[=<>≤≥≠~!\s]|\$?({_OPERATORS})[:.(]")


def parse_filter(given: Filter) -> ImageFilter:
    """Joins all of a filter's fields into one expression, without a look at the library."""
    lists: dict[str, Sequence[int | str]] = {"id": given.id, "group": given.group, "kind": given.kind}
    lists["external_id"] = given.external_id
    parts: list[Expression] = [OneOf(field, tuple(values)) for field, values in lists.items() if values]
    if given.date_from or given.date_to:  # One range, since either bound alone may pass half the library.
        early, late = sorted((given.date_from or date.min, given.date_to or date.max))
        first, last = datetime.combine(early, time.min), datetime.combine(late, time.max)
        parts.append(Range("date", (("$gte", first), ("$lte", last))))
    equalities = [
        ("missing", given.missing),
        ("folder", (given.folder or "").strip("/") or None),
        ("camera", given.camera),
        *(("tag", tag) for tag in given.tag),
        *(f"{METADATA}{condition}".partition("=")[::2] for condition in given.metadata),
        ("collection", given.collection),
        ("source", given.source),
    ]
    parts += [OneOf(field, (value,)) for field, value in equalities if value is not None]
    parts += operands(read_where(given.where), AllOf)
    return ImageFilter(AllOf(tuple(parts)) if parts else None)


def filter_of(tx: sa.Connection, given: Filter | None) -> ImageFilter:
    """Reads a filter as it applies to this library, or refuses it."""
    if given is None:
        return ImageFilter()
    if given.collection is not None:
        collection_with_id(tx, given.collection)
    wanted = parse_filter(given)
    for condition in given.metadata:
        _refuse_operators(tx, *condition.split("=", 1))
    where = wanted.where and rewritten(wanted.where, partial(_as_stored, tx))
    return _for_one_variant(tx, ImageFilter(where))


def _as_stored(tx: sa.Connection, comparison: Comparison) -> Expression:
    """Lets a tag, a camera or a lens match whatever its case, and a tag be the path of a keyword."""
    if not (isinstance(comparison, OneOf) and comparison.field in spellings.COLUMNS):
        return comparison
    texts = [str(value) for value in comparison.values]
    found = spellings.stored(tx, spellings.COLUMNS[comparison.field], texts)
    equal = OneOf(comparison.field, tuple(found or texts))
    barred = [text for text in texts if "|" in text and comparison.field == "tag"]
    if paths := spellings.stored(tx, spellings.COLUMNS["hierarchy"], barred):
        # The user may have removed the tag that a path ends in.
        ends = {path.rpartition("|")[2] for path in paths}
        tagged = OneOf("tag", tuple(spellings.stored(tx, spellings.COLUMNS["tag"], ends) or ends))
        return AnyOf((AllOf((OneOf("hierarchy", tuple(paths)), tagged)), *([equal] if found else [])))
    return equal


def _refuse_operators(tx: sa.Connection, key: str, value: str) -> None:
    """Signs are plain text where the library has such a key, or under it a value that begins alike."""
    operator = _BEFORE_VALUE.match(value)
    has_sign = operator or _IN_KEY.search(key)
    if has_sign and not catalogue.has_attribute(tx, key, operator[0] if operator else "", value):
        raise InvalidRequest(
            f"The filter {f'{key}={value}'[:100]!r} is not understood. `metadata` tests only for "
            "equality: write it as `key=value`, with no other operator and no spaces around `=`. "
            'To compare, use `where`: {"metadata.price": {"$lte": 50}}.'
        )


def _for_one_variant(tx: sa.Connection, wanted: ImageFilter) -> ImageFilter:
    """Adds that one variant must meet all the conditions on metadata, where that could make a difference."""
    # For each part, how often each of its comparisons of metadata is negated.
    negations = {p: [n for one, n in comparisons(p) if one.field.startswith(METADATA)] for p in wanted.parts}
    every = [count for counts in negations.values() for count in counts]
    if not (len(every) > 1 or any(every)) or not variants.are_in_use(tx):
        return wanted
    joint = AllOf(tuple(part for part, counts in negations.items() if counts))
    # These hold of the image if they do of a variant, and have indexes.
    implied = (part for part, counts in negations.items() if not any(counts))
    return ImageFilter(AllOf((*implied, OneVariant(joint))))


def read_where(given: object) -> Expression:
    """Reads an object, or its JSON text."""
    if isinstance(given, str) and given:
        try:
            given = json.loads(given, object_pairs_hook=_without_repeats)
        except json.JSONDecodeError as error:
            _refuse("where", f"is not valid JSON: {error.msg} at character {error.pos}")
        except (ValueError, RecursionError):
            _refuse("where", "is nested too deep, or has a number that is too long")
    # A form sends empty fields.
    return _Reader().filter({} if given in (None, "") else given, "where", 0)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        _refuse("where", "has a name twice in one object. Put the two conditions into `$and`")
    return found


def _refuse(path: str, fault: str) -> NoReturn:
    raise InvalidRequest(clean(f"`{path}` {fault}."))


# Values


def _raw_text(given: object, path: str) -> str:
    if not isinstance(given, str):
        _refuse(path, "must be text")
    if len(given) > limits.WHERE_CHARACTERS:
        _refuse(path, f"may have at most {limits.WHERE_CHARACTERS:,} characters")
    if re.search(r"[\ud800-\udfff]", given):
        _refuse(path, "must be text in valid Unicode")
    return given


def _text(given: object, path: str) -> str:
    return clean(_raw_text(given, path))


def _number(given: object, path: str) -> int | float:
    """Gives an int wherever the databases can take one, since only that uses an index of integers."""
    if isinstance(given, bool) or not isinstance(given, int | float):
        _refuse(path, "must be a number, without quotes")
    with suppress(OverflowError):
        if math.isfinite(given):
            return int(given) if given == int(given) and abs(given) < 2**63 else float(given)
    _refuse(path, "must be a finite number")


def _id(given: object, path: str) -> int:
    if not isinstance(number := _number(given, path), int):
        _refuse(path, "must be an id")
    return number


def _truth(given: object, path: str) -> bool:
    if not isinstance(given, bool):
        _refuse(path, "must be true or false")
    return given


def _metadata(given: object, path: str) -> str | float:
    if isinstance(given, bool):
        return json.dumps(given)  # as it is stored
    if isinstance(given, str):
        return _raw_text(given, path)
    if not isinstance(given, int | float):
        _refuse(path, "must be text, a number, true or false. `$exists` tests for no value")
    return float(_number(given, path))


def _period(given: object, path: str, *, in_utc: bool) -> tuple[datetime, datetime]:
    """Gives the first and the last moment of a year, a month, a day or a moment."""
    with suppress(ValueError, OverflowError):
        if isinstance(given, str) and (parts := _PERIOD.fullmatch(given)):
            first = date(*(int(part or 1) for part in parts.groups()))
            month = int(parts[2] or 12)
            last = first if parts[3] else date(first.year, month, calendar.monthrange(first.year, month)[1])
            return datetime.combine(first, time.min), datetime.combine(last, time.max)
        if isinstance(given, str) and re.match(r".{10}[T ]", given):
            moment = datetime.fromisoformat(given)
            if moment.tzinfo and not in_utc:
                _refuse(path, "is in local time, and takes no zone")
            moment = moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
            return moment, moment
    _refuse(path, "must be a date that exists, written as 2024, 2024-12, 2024-12-31 or 2024-12-31T18:30:00")


def _place(given: object, path: str) -> Near:
    if not isinstance(given, dict) or given.keys() != {"latitude", "longitude", "km"}:
        _refuse(path, "must be an object with `latitude`, `longitude` and `km`")
    place = Near(**{name: float(_number(value, f"{path}.{name}")) for name, value in given.items()})
    if abs(place.latitude) > 90 or abs(place.longitude) > 180 or place.km <= 0:
        _refuse(path, "needs a latitude from -90 to 90, a longitude from -180 to 180, and more than 0 km")
    return place


# Fields


class _Kind(NamedTuple):
    operators: tuple[str, ...]  # beside `$exists` and `$not`
    value: Callable[[object, str], Value] = _text


_TEXT = _Kind((*_EQUALITY, "$contains"))
_NUMBER = _Kind((*_EQUALITY, *BOUNDS), _number)
_DATE = _Kind((*_EQUALITY, *BOUNDS))
_OF_METADATA = _Kind((*_EQUALITY, *BOUNDS), _metadata)
_FOLDER = _Kind(_EQUALITY, lambda given, path: _text(given, path).strip("/"))
_FIELDS: Mapping[str, _Kind] = {
    "tag": _TEXT,
    "folder": _FOLDER,
    **dict.fromkeys(["collection", "source"], _Kind(_EQUALITY, _id)),
    **dict.fromkeys(["name", "kind", "format", "external_id", "group", "camera", "lens", "caption"], _TEXT),
    **dict.fromkeys(["date", "taken_at", "added_at"], _DATE),
    **dict.fromkeys(["width", "height", "pixels", "byte_size", "rating", "latitude", "longitude"], _NUMBER),
    "place": _Kind(("$near",)),
    "id": _Kind((*_EQUALITY, *BOUNDS), _id),
    **dict.fromkeys(["missing", "dropped"], _Kind(("$eq", "$ne"), _truth)),
}


def _kind_of(field: object, path: str) -> _Kind:
    if isinstance(field, str) and field.startswith(METADATA):
        _raw_text(field, f"{path}.{METADATA}…")
        return _OF_METADATA
    if not isinstance(field, str) or field not in _FIELDS:
        known = f"`$and`, `$or`, `$not` and the fields {METADATA}KEY, {', '.join(_FIELDS)}"
        _refuse(path, f"has no field or operator `{str(field)[:100]}`. It takes {known}")
    return _FIELDS[field]


@dataclass
class _Reader:
    """Reads one filter, and counts its size on the way."""

    comparisons: int = 0
    values: int = 0

    def filter(self, given: object, path: str, depth: int) -> Expression:
        if not isinstance(given, dict):
            _refuse(path, "must be a JSON object")
        if not given:
            self._count()
        return AllOf(tuple(self._entry(name, value, path, depth) for name, value in given.items()))

    def _entry(self, name: str, given: object, path: str, depth: int) -> Expression:
        inner = f"{path}.{str(name)[:100]}"
        if name == "$not":
            return Not(self.filter(given, inner, self._deeper(depth)))
        if name not in ("$and", "$or"):
            return self._field(name, _kind_of(name, path), given, inner, depth)
        if not isinstance(given, list) or not given:
            _refuse(inner, "must be a list of at least one filter")
        parts = tuple(self.filter(part, f"{inner}.{n}", self._deeper(depth)) for n, part in enumerate(given))
        return AllOf(parts) if name == "$and" else AnyOf(parts)

    def _field(self, field: str, kind: _Kind, given: object, path: str, depth: int) -> Expression:
        if isinstance(given, list):
            _refuse(path, 'cannot be a list. For any of several values, write {"$in": […]}')
        tests = given if isinstance(given, dict) else {"$eq": given}
        if not tests:
            _refuse(path, "needs a value or an operator")
        known = (*kind.operators, "$exists", "$not")
        for name in tests:
            if name not in known:
                _refuse(path, f"has no operator `{str(name)[:100]}`. It takes {', '.join(known)}")
        others = [name for name in tests if name not in BOUNDS]
        parts = [self._test(field, kind, name, tests[name], f"{path}.{name}", depth) for name in others]
        if bounds := [bound for bound in BOUNDS if bound in tests]:
            self._count()
            parts.append(_range(field, kind, {bound: tests[bound] for bound in bounds}, path))
        return AllOf(tuple(parts))

    def _test(self, field: str, kind: _Kind, name: str, given: object, path: str, depth: int) -> Expression:
        if name == "$not":
            return Not(self._field(field, kind, given, path, self._deeper(depth)))
        self._count()
        if name == "$exists":
            return Exists(field) if _truth(given, path) else Not(Exists(field))
        if name == "$contains":
            return Contains(field, _text(given, path))
        if name == "$near":
            return _place(given, path)
        if name in ("$eq", "$ne"):
            equal = self._one_of(field, kind, {path: given})
        elif isinstance(given, list):
            # Each folder and each period is a comparison of its own in SQL.
            self._count(max(len(given) - 1, 0) if kind in (_FOLDER, _DATE) else 0, len(given))
            equal = self._one_of(field, kind, {f"{path}.{n}": value for n, value in enumerate(given)})
        else:
            _refuse(path, "must be a list")
        return Not(equal) if name in ("$ne", "$nin") else equal

    def _one_of(self, field: str, kind: _Kind, given: Mapping[str, object]) -> Expression:
        if kind is not _DATE:
            equal = OneOf(field, tuple(kind.value(value, path) for path, value in given.items()))
            return AnyOf((equal, _UNRATED)) if field == "rating" and 0 in equal.values else equal
        periods = (_period(value, path, in_utc=field == "added_at") for path, value in given.items())
        return AnyOf(tuple(Range(field, (("$gte", first), ("$lte", last))) for first, last in periods))

    def _count(self, comparisons: int = 1, values: int = 0) -> None:
        self.comparisons += comparisons
        self.values += values
        if self.comparisons > limits.WHERE_COMPARISONS:
            _refuse("where", f"may have at most {limits.WHERE_COMPARISONS} comparisons")
        if self.values > limits.WHERE_VALUES:
            _refuse("where", f"may have at most {limits.WHERE_VALUES:,} values in all its lists")

    def _deeper(self, depth: int) -> int:
        if depth == limits.WHERE_DEPTH:
            _refuse("where", f"may nest `$and`, `$or` and `$not` at most {limits.WHERE_DEPTH} deep")
        return depth + 1


def _range(field: str, kind: _Kind, given: Mapping[Bound, object], path: str) -> Expression:
    """Reads bounds. Reversed dates are swapped, and no rating counts as 0 where 0 is named."""

    def ends_of(values: Iterable[object]) -> dict[Bound, Value]:
        return {b: _end(field, kind, b, value, f"{path}.{b}") for b, value in zip(given, values, strict=True)}

    ends = ends_of(given.values())
    if kind is _DATE and [bound[:3] for bound in given] == ["$gt", "$lt"]:
        start, end = (_period(value, path, in_utc=field == "added_at") for value in given.values())
        ends = ends_of(reversed(list(given.values()))) if end[1] < start[0] else ends
    within = Range(field, tuple(ends.items()))
    if field != "rating" or 0 not in (ends.get("$gte"), ends.get("$lte")):
        return within
    if len(ends) == 1 and "$gte" in ends:  # "At least no stars" is how a choice of stars is turned off.
        return AllOf(())
    return AnyOf((within, _UNRATED)) if all(BOUNDS[b](0, end) for b, end in ends.items()) else within


def _end(field: str, kind: _Kind, bound: Bound, given: object, path: str) -> Value:
    """Reads one end of a range. A period is inside or outside it as a whole."""
    if kind is _DATE:
        first, last = _period(given, path, in_utc=field == "added_at")
        return first if bound in ("$gte", "$lt") else last
    return float(_number(given, path)) if kind is _OF_METADATA else kind.value(given, path)
