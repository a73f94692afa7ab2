"""Reads what is said of a photo outside XMP and its file's content: in its name, and by Google Takeout."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from likewise.features.decoding.facts import values
from likewise.features.decoding.facts.values import NO_FACTS, Facts

_CLOCK = (
    r"(?P<hour>[01]\d|2[0-3]|\d(?=\D))(?P<mark>[-_.:]?)(?P<minute>[0-5]\d)(?P=mark)(?P<second>[0-5]\d)"
    r"(?:\d{3})?(?!\d)"
)
_PACKED_DAY = r"(?P<year>199\d|20\d\d)(?P<month>\d\d)(?P<day>\d\d)"
# Eight digits alone are no date: article numbers and hashes look the same.
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"^[A-Z]{{3}}-{_PACKED_DAY}-WA\d",
        rf"(?<!\d){_PACKED_DAY}[-_ T]{_CLOCK}",
        rf"^IMG_?{_PACKED_DAY}{_CLOCK}",
        r"(?<!\d)(?P<year>(?:19|20)\d\d)(?P<dash>[-_.])(?P<month>\d\d)(?P=dash)(?P<day>\d\d)(?!\d)"
        rf"(?:(?:[-_ T]|\s[^\d_]{{1,8}}\s?){_CLOCK}(?:\s?(?P<half>[AP])\.?M\b)?)?",
    )
]
_UNITS = ("year", "month", "day", "hour", "minute", "second")
_MILLISECONDS = re.compile(r"(?:FB_IMG_|mmexport|wx_camera_)(1\d{12})(?!\d)")


def date_in_name(name: str) -> datetime | None:
    """Returns the wall-clock time that a phone or an app put in a name, unless it lies in the future."""
    when = _found_in(name)
    return when if when and when < datetime.now(UTC).replace(tzinfo=None) + timedelta(days=1) else None


def _found_in(name: str) -> datetime | None:
    if found := _MILLISECONDS.match(name):
        return values.local_time(int(found[1]) // 1000)
    for form in _FORMS:
        if found := form.search(name):
            parts = found.groupdict()
            year, month, day, hour, minute, second = (int(parts.get(unit) or 0) for unit in _UNITS)
            if half := parts.get("half"):
                hour = hour % 12 + (12 if half in "Pp" else 0)
            with suppress(ValueError):
                when = datetime(year, month, day, hour, minute, second)  # noqa: DTZ001
                is_utc = name.startswith("PXL_")  # Google's phones
                return values.local_time(when.replace(tzinfo=UTC).timestamp()) if is_utc else when
    return None


def from_takeout(text: str) -> Facts:
    """Reads Takeout's sidecar. JSON without a `photoTakenTime` is some other program's, and says nothing."""
    try:
        record = json.loads(text)
        taken = record["photoTakenTime"]
    except (ValueError, TypeError, KeyError, RecursionError):
        return NO_FACTS
    return Facts(
        taken_at=_takeout_time(taken),
        caption=values.caption(record.get("description")),
        place=_place(record.get("geoData")) or _place(record.get("geoDataExif")),
    )


def _takeout_time(given: Any) -> datetime | None:
    """Reads the Unix time, which is 0 or −1 where Google knows none. The `formatted` one is translated."""
    with suppress(TypeError, KeyError, ValueError, OverflowError, OSError):
        if (seconds := int(given["timestamp"])) not in (0, -1):
            return values.local_time(seconds)
    return None


def _place(given: object) -> tuple[float, float] | None:
    return values.place(given.get("latitude"), given.get("longitude")) if isinstance(given, dict) else None
