"""Gives images the user's own ids, groups and metadata, and checks those."""

import json
from collections.abc import Mapping
from typing import Any, Final

import sqlalchemy as sa

from likewise.app.common import limits
from likewise.app.common.errors import Conflict, InvalidRequest
from likewise.app.common.lookups import image_with_id
from likewise.app.common.text import clean
from likewise.storage.records import catalogue, claims, images
from likewise.storage.records.catalogue import CatalogueFields

LONGEST_ID = 200
OWN_FIELDS: Final = ("external_id", "group")


def describe(tx: sa.Connection, image_id: int, fields: CatalogueFields, changes: Mapping[str, Any]) -> None:
    """Sets the fields, and then the `changes` of single keys of the metadata."""
    check(fields)
    present = image_with_id(tx, image_id).metadata or {}
    if changes:
        check(fields := fields | {"metadata": with_changes(fields.get("metadata", present), changes)})
    if holder := other_holder(tx, fields, image_id):
        raise Conflict(f"Image {holder} has the external id {fields['external_id']!r} already.")
    catalogue.put(tx, image_id, fields)
    claims.overrule(tx, "fields", [image_id], [claims.key_of("metadata", key) for key in changes])


def with_changes(metadata: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Sets single keys. None removes one."""
    return {key: value for key, value in {**metadata, **changes}.items() if changes.get(key, "") is not None}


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
