"""Says where in its video or document an image is: to a reader, in a table, and at the end of a path.

Each function takes a stored `within` or the fields of a `source`, which are None for a plain picture.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

Place = Mapping[str, Any]

COLUMNS = ("start", "end", "page")
_NUMBER = r"[0-9]{1,9}(?:\.[0-9]{1,20})?"
_FRAGMENT = re.compile(rf"#(t={_NUMBER}|page=[0-9]{{1,9}}(?:&box={_NUMBER}(?:,{_NUMBER}){{3}})?)\Z")


def in_words(given: Place | Iterable[tuple[str, Any]] | None) -> str:
    """Gives what follows a file's name, such as ` at 1:05` or `, page 3`. It also takes a `source` itself."""
    if not (place := dict(given or {})):
        return ""
    if "page" in place:
        return f", {'a picture on ' if place.get('box') else ''}page {place['page']}"
    hours, rest = divmod(int(place["start"]), 3600)
    minutes, seconds = divmod(rest, 60)
    return f" at {hours}:{minutes:02}:{seconds:02}" if hours else f" at {minutes}:{seconds:02}"


def cells(place: Place | None) -> dict[str, str]:
    return {name: str((place or {}).get(name, "")) for name in COLUMNS}


def fragment(within: Place | None) -> str:
    """Gives what follows a file's path, as it would in an address: `#t=65.2` or `#page=3`."""
    if not within:
        return ""
    if "page" not in within:
        return f"#t={within['at']:.3f}"
    box = f"&box={','.join(f'{edge:.3f}' for edge in within['box'])}" if "box" in within else ""
    return f"#page={within['page']}{box}"


def split_fragment(path: str) -> tuple[str, str]:
    return (path[: found.start()], found[0]) if (found := _FRAGMENT.search(path)) else (path, "")


class Parts:
    """Finds the images of one file by their fragments. Any time within a shot finds it."""

    def __init__(self, in_order: Sequence[tuple[int, Place]]) -> None:
        self._parts, self._ids = in_order, {fragment(within): i for i, within in in_order}

    def __len__(self) -> int:
        return len(self._parts)

    def at(self, given: str) -> int | None:
        if given in self._ids or not given.startswith("#t=") or "page" in self._parts[0][1]:
            return self._ids.get(given)
        seconds = float(given.removeprefix("#t="))
        after = bisect_right(self._parts, seconds, key=lambda part: part[1]["start"])
        image_id, within = self._parts[max(after - 1, 0)]
        return image_id if seconds <= within["duration"] else None
