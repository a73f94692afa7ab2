"""The limits on an image's external id, group and metadata."""

import json
from typing import Final

from app import limits
from app.errors import InvalidRequest
from app.text import clean
from storage.products import ProductFields

LONGEST_ID = 200
OWN_FIELDS: Final = ("external_id", "group")


def check_ids(fields: ProductFields) -> None:
    for name in OWN_FIELDS:
        value = fields.get(name)
        if isinstance(value, str) and (len(value) > LONGEST_ID or value != clean(value)):
            raise InvalidRequest(f"`{name}` must be one line of at most {LONGEST_ID} characters.")


def check(fields: ProductFields) -> None:
    check_ids(fields)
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


def _depth(value: object) -> int:
    depth, level = 0, [value]
    while level := [v for v in level if isinstance(v, dict | list)]:
        depth += 1
        level = [item for v in level for item in (v.values() if isinstance(v, dict) else v)]
    return depth
