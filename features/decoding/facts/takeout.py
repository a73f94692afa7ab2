"""Reads a photo's facts from the JSON file that Google Takeout puts beside it."""

import json
from contextlib import suppress
from datetime import datetime
from typing import Any

from likewise.features.decoding.facts import values
from likewise.features.decoding.facts.values import NO_FACTS, Facts


def from_takeout(text: str) -> Facts:
    """Reads a sidecar. JSON without a `photoTakenTime` is some other program's, and says nothing."""
    try:
        record = json.loads(text)
        taken = record["photoTakenTime"]
    except (ValueError, TypeError, KeyError, RecursionError):
        return NO_FACTS
    return Facts(
        taken_at=_time(taken),
        caption=values.caption(record.get("description")),
        place=_place(record.get("geoData")) or _place(record.get("geoDataExif")),
    )


def _time(given: Any) -> datetime | None:
    """Reads the Unix time, which is 0 or −1 where Google knows none. The `formatted` one is translated."""
    with suppress(TypeError, KeyError, ValueError, OverflowError, OSError):
        if (seconds := int(given["timestamp"])) not in (0, -1):
            return values.local_time(seconds)
    return None


def _place(given: object) -> tuple[float, float] | None:
    return values.place(given.get("latitude"), given.get("longitude")) if isinstance(given, dict) else None
