"""Finds the images that a request names: by our ids, by the user's own, or by a filter."""

import re
from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa

from likewise.app.common.errors import InvalidRequest, NotFound
from likewise.app.common.lookups import collection_with_id, ids_by_own_id
from likewise.app.common.text import listed
from likewise.app.images.schemas import Filter
from likewise.app.images.where import read_where
from likewise.storage.records import catalogue, variants
from likewise.storage.records.expressions import (
    METADATA,
    AllOf,
    Expression,
    OneOf,
    OneVariant,
    fields_in,
    operands,
)
from likewise.storage.records.listing import ImageFilter

_OPERATORS = "eq|ne|neq|gt|gte|ge|lt|lte|le|in|nin|not|like|contains"
_IN_KEY = re.compile(rf"[<>≤≥≠]|^$|^[\s!]|[\s!~^*?:|+\-/\]]$|\S\$$(?<!_\$)|(__|[.:$ ])({_OPERATORS})$")
_BEFORE_VALUE = re.compile(rf"[=<>≤≥≠~!\s]|\$?({_OPERATORS})[:.(]")


def ids_of(
    tx: sa.Connection, named: Sequence[int | str], *, if_known: bool = False, exactly: bool = False
) -> list[int]:
    """Turns the user's own ids among ours into ours. `exactly` takes no alias for an external id."""
    own = {name for name in named if isinstance(name, str)}
    found = (catalogue.ids_by_external_id if exactly else ids_by_own_id)(tx, own) if own else {}
    if (unknown := own - found.keys()) and not if_known:
        raise NotFound(f"There is no image with the external id {listed(map(repr, sorted(unknown)))}.")
    return [found[name] if isinstance(name, str) else name for name in named if name not in unknown]


def parse_filter(given: Filter) -> ImageFilter:
    """Reads a filter without a look at the library."""
    return ImageFilter(
        tags=tuple(given.tag),
        folder=given.folder,
        date_from=given.date_from,
        date_to=given.date_to,
        external_ids=tuple(given.external_id),
        groups=tuple(given.group),
        metadata=tuple(condition.partition("=")[::2] for condition in given.metadata),
        missing=given.missing,
        ids=tuple(given.id),
        collection=given.collection,
        where=read_where(given.where),
    )


def filter_of(tx: sa.Connection, given: Filter | None) -> ImageFilter:
    """Reads a filter as it applies to this library, or refuses it."""
    if given is None:
        return ImageFilter()
    if given.collection is not None:
        collection_with_id(tx, given.collection)
    wanted = parse_filter(given)
    for key, value in wanted.metadata:
        _refuse_operators(tx, key, value)
    return _for_one_variant(tx, wanted)


def _refuse_operators(tx: sa.Connection, key: str, value: str) -> None:
    """Signs are plain text where the library has such a key, or under it a value that begins alike."""
    operator = _BEFORE_VALUE.match(value)
    if not operator and not _IN_KEY.search(key):
        return
    if not catalogue.has_attribute(tx, key, operator[0] if operator else "", value):
        raise InvalidRequest(
            f"The filter {f'{key}={value}'[:100]!r} is not understood. `metadata` tests only for "
            "equality: write it as `key=value`, with no other operator and no spaces around `=`. "
            'To compare, use `where`: {"metadata.price": {"$lte": 50}}.'
        )


def _for_one_variant(tx: sa.Connection, wanted: ImageFilter) -> ImageFilter:
    """Adds that one variant must meet all the conditions on metadata, where that could make a difference."""

    def of_metadata(expression: Expression, *, only_negated: bool = False) -> int:
        return sum(name.startswith(METADATA) for name in fields_in(expression, only_negated=only_negated))

    parts = list(operands(wanted.where, AllOf)) if wanted.where else []
    equalities = (OneOf(f"{METADATA}{key}", (value,)) for key, value in wanted.metadata)
    joint = AllOf((*equalities, *filter(of_metadata, parts)))
    if not (of_metadata(joint) > 1 or of_metadata(joint, only_negated=True)) or not variants.are_in_use(tx):
        return wanted
    # These hold of the image if they do of a variant, and have indexes.
    implied = (part for part in parts if not of_metadata(part, only_negated=True))
    return replace(wanted, where=AllOf((*implied, OneVariant(joint))))
