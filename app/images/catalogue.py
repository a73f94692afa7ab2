"""Gives images the user's own ids, groups and metadata, and checks those."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Final

import sqlalchemy as sa

from likewise.app.common import limits
from likewise.app.common.errors import Conflict, InvalidRequest
from likewise.app.common.lookups import image_with_id
from likewise.app.common.text import clean
from likewise.storage.db.base import Database
from likewise.storage.records import catalogue, claims, images, variants
from likewise.storage.records.catalogue import CatalogueFields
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

LONGEST_ID = 200
OWN_FIELDS: Final = ("external_id", "group")

_OPERATORS = "eq|ne|neq|gt|gte|ge|lt|lte|le|in|nin|not|like|contains"
_IN_KEY = re.compile(rf"[<>≤≥≠]|^$|^[\s!]|[\s!~^*?:|+\-/\]]$|\S\$$(?<!_\$)|(__|[.:$ ])({_OPERATORS})$")
_BEFORE_VALUE = re.compile(rf"[=<>≤≥≠~!\s]|\$?({_OPERATORS})[:.(]")


@dataclass(frozen=True)
class Catalogue:
    database: Database

    def describe(self, image_id: int, fields: CatalogueFields, changes: Mapping[str, object] = {}) -> None:
        """Sets the fields, and then the `changes` of single keys of the metadata, where None removes one."""
        check(fields)
        with self.database.writing() as tx:
            present = image_with_id(tx, image_id).metadata or {}
            if changes:
                merged = {**fields.get("metadata", present), **changes}
                kept = {key: value for key, value in merged.items() if changes.get(key, True) is not None}
                check(fields := fields | {"metadata": kept})
            if holder := other_holder(tx, fields, image_id):
                raise Conflict(f"Image {holder} has the external id {fields['external_id']!r} already.")
            catalogue.put(tx, image_id, fields)
            claims.overrule(tx, "fields", [image_id], [claims.key_of("metadata", key) for key in changes])

    def understood(self, wanted: ImageFilter) -> ImageFilter:
        """Returns the filter as it applies to variants, or refuses it if a condition holds an operator.

        Signs are plain text where the library has such a key, or under it a value that begins alike.
        """
        for key, value in wanted.metadata:
            operator = _BEFORE_VALUE.match(value)
            if not operator and not _IN_KEY.search(key):
                continue
            with self.database.reading() as tx:
                if not catalogue.has_attribute(tx, key, operator[0] if operator else "", value):
                    raise InvalidRequest(
                        f"The filter {f'{key}={value}'[:100]!r} is not understood. `metadata` tests only for "
                        "equality: write it as `key=value`, with no other operator and no spaces around `=`. "
                        'To compare, use `where`: {"metadata.price": {"$lte": 50}}.'
                    )
        if not wanted.metadata and not wanted.where:
            return wanted
        with self.database.statements() as connection:
            return _for_one_variant(connection, wanted)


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


def check(fields: CatalogueFields) -> None:
    for name in OWN_FIELDS:
        value = fields.get(name)
        if isinstance(value, str) and (len(value) > LONGEST_ID or value != clean(value)):
            raise InvalidRequest(f"`{name}` must be one line of at most {LONGEST_ID} characters.")
    try:
        text = json.dumps(fields.get("metadata", {}), ensure_ascii=False, allow_nan=False)
        size = len(text.encode())
    except (ValueError, RecursionError):
        raise InvalidRequest("The metadata holds NaN, infinity or text that is not Unicode.") from None
    if size > limits.METADATA_BYTES:
        raise InvalidRequest(
            f"The metadata of one image may take {limits.METADATA_BYTES:,} bytes, not {size:,}."
        )
    if _depth(fields.get("metadata", {})) > 10:
        raise InvalidRequest("The metadata is nested more than 10 deep.")


def other_holder(tx: sa.Connection, fields: CatalogueFields, image_id: int | None) -> int | None:
    """Finds the image, other than this one, that has the external id already."""
    wanted = fields.get("external_id")
    holder = catalogue.ids_by_external_id(tx, [wanted]).get(wanted) if wanted else None
    return None if holder == image_id else holder


def contradiction(image: images.Image, fields: CatalogueFields) -> str | None:
    """Names the field in which `fields` would overwrite what the image has."""
    present = {"external_id": image.external_id, "group": image.group, "metadata": image.metadata}
    return next((name for name, value in fields.items() if present[name] and present[name] != value), None)


def _depth(value: object) -> int:
    depth, level = 0, [value]
    while level := [v for v in level if isinstance(v, dict | list)]:
        depth += 1
        level = [item for v in level for item in (v.values() if isinstance(v, dict) else v)]
    return depth
