"""Reads a photo's facts from the directories of its EXIF."""

from collections.abc import Mapping
from typing import Any

from PIL.ExifTags import GPS, Base

from likewise.features.decoding.facts import values
from likewise.features.decoding.facts.values import Facts

Tags = Mapping[int, Any]


def from_exif(first: Tags, details: Tags, gps: Tags) -> Facts:
    """Reads the first directory, the EXIF directory and that of GPS.

    The plain `DateTime` tag is left out: it dates the last edit.
    """

    def text(tag: int) -> str | None:
        return _text(details.get(tag) or first.get(tag))  # Some RAW files have all in the first directory.

    return Facts(
        taken_at=values.moment(text(Base.DateTimeOriginal)) or values.moment(text(Base.DateTimeDigitized)),
        keywords=values.keywords(_windows_text(first.get(Base.XPKeywords)).split(";")),
        caption=values.caption(_description(text(Base.ImageDescription)))
        or values.caption(_windows_text(first.get(Base.XPTitle))),
        rating=values.rating(first.get(Base.Rating)),
        camera=values.camera(text(Base.Make), text(Base.Model)),
        lens=values.lens(text(Base.LensModel)),
        place=values.place(
            values.degrees(gps.get(GPS.GPSLatitude), _text(gps.get(GPS.GPSLatitudeRef))),
            values.degrees(gps.get(GPS.GPSLongitude), _text(gps.get(GPS.GPSLongitudeRef))),
        ),
    )


def _text(value: object) -> str | None:
    """Decodes a tag anew: Pillow takes every text for Latin-1, and most programs write UTF-8."""
    if isinstance(value, str) and max(value, default="") <= "\xff":
        value = value.encode("latin-1")
    if isinstance(value, bytes):
        return values.decoded(value.partition(b"\0")[0])
    return value if isinstance(value, str) else None


def _description(text: str | None) -> str | None:
    """Passes over the JSON, XML and settings that scientific programs keep in a TIFF's description."""
    return None if text and text.startswith(('{"', "<?xml", "<OME", "ImageJ=")) else text


def _windows_text(value: object) -> str:
    return value.decode("utf-16-le", "ignore").partition("\0")[0] if isinstance(value, bytes) else ""
