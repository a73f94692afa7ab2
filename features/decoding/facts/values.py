"""The facts of a photo, and the checks that turn metadata into them. What is malformed counts as absent."""

import json
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from typing import Any, Self

MOST_METADATA_BYTES = 4_000_000  # of a sidecar, or of an XMP packet

_LONGEST_CAPTION = 5_000
_LONGEST_NAME = 100  # as for a tag
_MOST_KEYWORDS = 200
_EARLIEST_YEAR = 1826  # Earlier dates are placeholders: there were no photographs.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
_DATE = re.compile(
    r"(\d{4})(?:[-:/.]?(\d\d)(?:[-:/.]?(\d\d)(?:[T ](\d\d)[-:.]?(\d\d)(?:[-:.]?(\d\d))?.*|[ :Z]*))?)?",
    re.ASCII,
)
# What cameras write where the caption belongs.
_CAMERAS_CAPTION = re.compile(
    r"([A-Z ]+ )?DIGITAL CAMERA|SONY DSC|SAMSUNG( CSC)?|<.*(Samsung|Digimax).*>|DCIM[\\/]\S+|default|_?cuva"
)


@dataclass(frozen=True)
class Facts:
    taken_at: datetime | None = None  # wall-clock time, without a zone
    created_at: datetime | None = None  # of the digital file, which for a scan or an export is later
    keywords: tuple[str, ...] = ()
    caption: str | None = None
    rating: int | None = None  # 1 to 5, −1 for rejected, or 0 for "no stars", which overrides stars too
    camera: str | None = None
    lens: str | None = None
    place: tuple[float, float] | None = None  # degrees north and east
    orientation: int | None = None  # as in EXIF
    only_in_iptc: tuple[str, ...] | None = field(default=None, compare=False)  # of the keywords
    hierarchies: tuple[str, ...] = field(default=(), compare=False)  # their paths, as in `Birds|Heron`

    @classmethod
    def combined(cls, sources: Iterable["Facts"]) -> "Facts":
        """Takes each fact from the first source that has it, and the keywords of all."""
        if len(given := [source for source in sources if source != NO_FACTS]) < 2:
            return given[0] if given else NO_FACTS
        first: dict[str, Any] = {
            each.name: next((v for source in given if (v := getattr(source, each.name)) is not None), None)
            for each in fields(cls)
        }
        for name in ("keywords", "hierarchies"):
            first[name] = tuple(dict.fromkeys(word for source in given for word in getattr(source, name)))
        return cls(**first)

    def as_json(self) -> dict[str, Any]:
        """Gives the facts that are known, as plain values. Libraries store this form."""
        known = {name: value for name, value in vars(self).items() if value not in (None, ())}
        return dict(json.loads(json.dumps(known, default=datetime.isoformat)))

    @classmethod
    def from_json(cls, stored: dict[str, Any] | None) -> Self:
        def typed(name: str, value: Any) -> Any:
            if name in ("taken_at", "created_at"):
                return datetime.fromisoformat(value)
            return tuple(value) if isinstance(value, list) else value

        return cls(**{name: typed(name, value) for name, value in (stored or {}).items()})


NO_FACTS = Facts()


def decoded(data: bytes) -> str:
    """Decodes the text of EXIF or IPTC, which seldom say truly what their encoding is."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def moment(text: object) -> datetime | None:
    """Reads a date as EXIF, IPTC or XMP write it. Its zone is dropped, and a missing part is the earliest."""
    if not (found := _DATE.fullmatch(_line(text))):
        return None
    year, month, day, hour, minute, second = found.groups()
    with suppress(ValueError):
        clock = int(hour or 0), int(minute or 0), int(second or 0)
        when = datetime(int(year), int(month or 1), int(day or 1), *clock)  # noqa: DTZ001
        return when if when.year >= _EARLIEST_YEAR else None
    return None


def local_time(seconds: float) -> datetime:
    """Turns a Unix time into the wall-clock time of this process's zone."""
    return datetime.fromtimestamp(seconds, UTC).astimezone().replace(tzinfo=None)


def keywords(texts: Iterable[object]) -> tuple[str, ...]:
    """Keeps the distinct keywords that can be tags."""
    words = (word for word in map(_line, texts) if 0 < len(word) <= _LONGEST_NAME)
    return tuple(dict.fromkeys(words))[:_MOST_KEYWORDS]


def hierarchies(paths: Iterable[list[str]]) -> tuple[str, ...]:
    """Keeps the distinct paths of several levels that can be given as a tag, joined by bars."""
    return keywords("|".join(levels) for levels in paths if len(levels) > 1 and all(levels))


def caption(text: object) -> str | None:
    lines = text[:_LONGEST_CAPTION].splitlines() if isinstance(text, str) else ()
    whole = "\n".join(filter(None, map(_line, lines)))
    return None if not whole or _CAMERAS_CAPTION.fullmatch(whole) else whole


def rating(value: Any) -> int | None:
    with suppress(TypeError, ValueError):
        return round(stars) if -1 <= (stars := float(value)) <= 5 else None
    return None


def camera(make: object, model: object) -> str | None:
    """Joins maker and model, unless the model begins with its maker, as "NIKON D850" does."""
    maker, name = _line(make), _line(model)
    repeats = name.casefold().startswith(maker.casefold().partition(" ")[0])
    return (name if repeats else f"{maker} {name}".strip())[:_LONGEST_NAME] or None


def lens(text: object) -> str | None:
    """Keeps a lens's name. For a lens that it does not know, a camera writes dashes or zeros."""
    name = _line(text)[:_LONGEST_NAME]
    return name if name.strip("-0.mf/ ") else None


def place(latitude: Any, longitude: Any) -> tuple[float, float] | None:
    """Checks a position. 0, 0 is what devices write when they have none."""
    with suppress(TypeError, ValueError, OverflowError):
        north, east = round(float(latitude), 7), round(float(longitude), 7)
        if abs(north) <= 90 and abs(east) <= 180 and (north or east):
            return north + 0.0, east + 0.0  # without −0.0, which the two databases store differently
    return None


def degrees(parts: Any, direction: object) -> float | None:
    """Adds up degrees, minutes and seconds. South and west are negative."""
    with suppress(TypeError, ValueError, ArithmeticError):
        total = sum(float(part) / unit for part, unit in zip(parts, (1, 60, 3600), strict=False))
        return -abs(total) if _line(direction).upper().startswith(("S", "W")) else total
    return None


def _line(text: object) -> str:
    """Gives printable text on one line, in NFC. A NUL ends it, as cameras pad their fields with rubbish."""
    if not isinstance(text, str):
        return ""
    return unicodedata.normalize("NFC", " ".join(_UNPRINTABLE.sub(" ", text.partition("\0")[0]).split()))
