"""Reads orientation and capture time. Malformed metadata counts as absent."""

import struct
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from PIL import Image
from PIL.ExifTags import IFD, Base

UPRIGHT_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def upright_turn(image: Image.Image) -> Image.Transpose | None:
    try:
        return UPRIGHT_TURNS.get(image.getexif().get(Base.Orientation, 1))
    except Exception:
        return None


def capture_time(image: Image.Image) -> datetime | None:
    try:
        return capture_time_among(image.getexif().get_ifd(IFD.Exif))
    except Exception:
        return None


def capture_time_among(tags: Mapping[int, Any]) -> datetime | None:
    """Returns the camera's wall-clock time. The plain `DateTime` tag is left out: it dates the last edit."""
    for tag in (Base.DateTimeOriginal, Base.DateTimeDigitized):
        with suppress(Exception):
            return datetime.strptime(tags[tag][:19], "%Y:%m:%d %H:%M:%S")  # noqa: DTZ007
    return None


def is_cut_short(content: bytes) -> bool:
    """Whether the box with the pixels reaches past the end. Other trailing data is no concern."""
    start = 0
    while start + 16 <= len(content):
        size, kind, long_size = struct.unpack_from(">I4sQ", content, start)
        size = long_size if size == 1 else size
        if size < 8:  # Zero means "the rest of the file".
            return False
        start += size
        if kind == b"mdat" and start > len(content):
            return True
    return False
