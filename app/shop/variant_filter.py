"""Applies a shopper's filter to single variants. SQL finds the images, and not which variant passed."""

import operator
from collections.abc import Collection
from typing import Any

from likewise.storage.numbers import as_number
from likewise.storage.records.catalogue import texts_of
from likewise.storage.records.expressions import (
    METADATA,
    AllOf,
    AnyOf,
    Contains,
    Exists,
    Expression,
    Not,
    OneOf,
    OneVariant,
    Range,
)
from likewise.storage.records.listing import ImageFilter
from likewise.storage.records.products import Picture
from likewise.storage.records.variants import WholeVariant

_BOUNDS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def for_images(wanted: ImageFilter) -> ImageFilter:
    """Widens the filter to pictures that products share: an image has the ids of its first product alone."""
    return ImageFilter(AllOf(tuple(map(_widened, wanted.parts))))


def _widened(expression: Expression) -> Expression:
    match expression:
        case AllOf(parts) | AnyOf(parts):
            return type(expression)(tuple(map(_widened, parts)))
        case OneVariant(part):
            return OneVariant(_widened(part))
        case OneOf("group", names):
            return AnyOf((expression, OneOf("external_id", names)))
        case Not(OneOf("group" | "external_id")):
            return AllOf(())
    return expression


def passes(expression: Expression, picture: Picture, variant: WholeVariant) -> bool:
    """Tests a variant, by the fields that the public key may use: the ids and the metadata."""
    match expression:
        case AllOf(parts):
            return all(passes(part, picture, variant) for part in parts)
        case AnyOf(parts):
            return any(passes(part, picture, variant) for part in parts)
        case Not(part):
            return not passes(part, picture, variant)
        case OneVariant(part):
            return passes(part, picture, variant)
        case OneOf("external_id", names):
            return not {variant.group, variant.external_id, *picture.shared_names}.isdisjoint(names)
        case OneOf(field, wanted):
            return any(value in wanted for value in _values(field, picture, variant))
        case Range(field, bounds):
            numbers = (value for value in _values(field, picture, variant) if not isinstance(value, str))
            return any(all(_BOUNDS[bound](number, limit) for bound, limit in bounds) for number in numbers)
        case Contains(field, text):
            return any(text.casefold() in value.casefold() for value in _values(field, picture, variant))
        case Exists(field):
            return bool(_values(field, picture, variant))
    raise ValueError(f"A variant has no field for {expression}.")


def _values(field: str, picture: Picture, variant: WholeVariant) -> Collection[Any]:
    """Lists a field's values. One of the metadata counts as its text, and as the number that this may be."""
    if not field.startswith(METADATA):
        own = {"id": picture.image.id, "group": variant.group, "external_id": variant.external_id}[field]
        return [] if own is None else [own]
    texts = texts_of(variant.metadata.get(key := field.removeprefix(METADATA), []))
    return [*texts, *(number for text in texts if (number := as_number(key, text)) is not None)]
