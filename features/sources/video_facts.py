"""Reads when, where and with what a video was recorded."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

from likewise.features.decoding.facts import values
from likewise.features.decoding.facts.values import Facts

HEAD_BYTES = 65_536

_APPLE = "com.apple.quicktime."
_PLACE = re.compile(r"([-+]\d\d(?:\.\d+)?)([-+]\d{1,3}(?:\.\d+)?)")  # ISO 6709, in degrees
# AVCHD has no metadata but a message before its first frame: entries of five bytes, in decimal digits.
_AVCHD_TIME = re.compile(rb"MDPM.(?:.{5}){0,8}?\x18.(...)\x19(....)", re.DOTALL)
_EARLIEST_YEAR = 1971  # A clock that was never set gives 1904 or 1970.


def facts_of(metadata: Mapping[str, str], head: bytes) -> Facts:
    """Takes a file's metadata, and its first `HEAD_BYTES`."""
    said = {key.lower().removeprefix(_APPLE): value for key, value in metadata.items()}
    avchd = _AVCHD_TIME.search(head.replace(b"\0\0\3", b"\0\0"))  # without H.264's escapes
    # A phone's own date is the time of the place. The container's is mostly in UTC, and of the last saving.
    times = (
        values.moment(said.get("creationdate")),
        values.moment(avchd and f"{avchd[1].hex()}{avchd[2][:1].hex()} {avchd[2][1:].hex()}"),
        _local(said.get("creation_time", "")),
        values.moment(said.get("date")) if len(said.get("date", "")) > len("2024") else None,
    )
    place = _PLACE.match(said.get("location.iso6709") or said.get("location", ""))
    return Facts(
        taken_at=next((time for time in times if time and time.year >= _EARLIEST_YEAR), None),
        caption=values.caption(said.get("description")),
        camera=values.camera(
            said.get("make") or said.get("com.android.manufacturer"),
            said.get("model") or said.get("com.android.model"),
        ),
        place=place and values.place(*place.groups()),
    )


def is_live_photo(metadata: Mapping[str, str]) -> bool:
    return f"{_APPLE}content.identifier" in metadata


def _local(text: str) -> datetime | None:
    with suppress(ValueError, OverflowError, OSError):
        moment = datetime.fromisoformat(text)
        return values.local_time(moment.timestamp()) if moment.tzinfo else moment
    return None
