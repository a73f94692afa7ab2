"""Refuses a `key=value` condition that was meant as a comparison, which would silently match nothing."""

import re
from collections.abc import Iterable

from app.errors import InvalidRequest
from storage import products
from storage.database import Database

_OPERATORS = "eq|ne|neq|gt|gte|ge|lt|lte|le|in|nin|not|like|contains"
_IN_KEY = re.compile(rf"[<>≤≥≠]|^$|^[\s!]|[\s!~^*?:|+\-/\]]$|\S\$$(?<!_\$)|(__|[.:$ ])({_OPERATORS})$")
_BEFORE_VALUE = re.compile(rf"[=<>≤≥≠~!\s]|\$?({_OPERATORS})[:.(]")


def require_understood(database: Database, conditions: Iterable[tuple[str, str]]) -> None:
    """Signs are plain text where the library has such a key, or under it a value that begins alike."""
    for key, value in conditions:
        operator = _BEFORE_VALUE.match(value)
        if not operator and not _IN_KEY.search(key):
            continue
        with database.reading() as tx:
            if not products.has_attribute(tx, key, operator[0] if operator else "", value):
                raise InvalidRequest(
                    f"The filter {f'{key}={value}'[:100]!r} is not understood. `metadata` tests only for "
                    "equality: write it as `key=value`, with no other operator and no spaces around `=`."
                )
