"""Reads the date in a file's name, as phones, chat apps and screenshot tools write it."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from likewise.features.decoding.facts.values import local_time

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
_MILLISECONDS = re.compile(r"(?:FB_IMG_|mmexport|wx_camera_)(1\d{12})(?!\d)")


def date_in_name(name: str) -> datetime | None:
    """Returns the wall-clock time in a name, or midnight if it has only a day. None lies in the future."""
    when = _found_in(name)
    return when if when and when < datetime.now(UTC).replace(tzinfo=None) + timedelta(days=1) else None


def _found_in(name: str) -> datetime | None:
    if found := _MILLISECONDS.match(name):
        return local_time(int(found[1]) // 1000)
    for form in _FORMS:
        if found := form.search(name):
            with suppress(ValueError):
                when = _time_of(found.groupdict())
                is_utc = name.startswith("PXL_")  # Google's phones
                return local_time(when.replace(tzinfo=UTC).timestamp()) if is_utc else when
    return None


def _time_of(parts: dict[str, str | None]) -> datetime:
    names = ("year", "month", "day", "hour", "minute", "second")
    year, month, day, hour, minute, second = (int(parts.get(name) or 0) for name in names)
    if half := parts.get("half"):
        hour = hour % 12 + (12 if half in "Pp" else 0)
    return datetime(year, month, day, hour, minute, second)  # noqa: DTZ001
