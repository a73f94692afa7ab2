"""How a file's pixels are to be laid out: turned and mirrored, and stretched if they are not square.

A turn is one of EXIF's eight numbers, and 1 changes nothing. An aspect is a pixel's width over its height.
"""

import struct
from contextlib import suppress
from functools import cache
from typing import Any

from PIL import Image
from PIL.ExifTags import Base

from likewise.features.box import AXIS_SWAPPING_TURNS

UPRIGHT = 1
TURNS = {
    UPRIGHT: None,
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# A fax has up to about 4 to 1. Beyond that a value is a mistake, and near 1 it is rounding.
_MOST_STRETCH, _LEAST_STRETCH = 4.5, 1.02
_PHOTOSHOP_PIXEL_ASPECT = 1064
_MOST_PCX_DPI = 300  # Larger values are the size of the screen that it was painted on.
_TGA_FOOTER = b"TRUEVISION-XFILE.\0"
_TGA_ASPECT_OFFSET = 474


def as_orientation(tag: object) -> int:
    """Reads a tag's value. A malformed one counts as upright."""
    return next((number for number in TURNS if number == tag), UPRIGHT)


def orientation_of(image: Image.Image, default: int = UPRIGHT) -> int:
    with suppress(Exception):  # The parser raises nearly every built-in type on damaged input.
        return as_orientation(image.getexif()[Base.Orientation])
    return default


def turned(image: Image.Image, turn: int) -> Image.Image:
    return image if (method := TURNS[turn]) is None else image.transpose(method)


def swaps_axes(turn: int) -> bool:
    return TURNS[turn] in AXIS_SWAPPING_TURNS


@cache
def composed(first: int, then: int) -> int:
    """Returns the one turn that does both."""
    corners = Image.frombytes("L", (2, 2), bytes(range(4)))
    both = turned(turned(corners, first), then).tobytes()
    return next(turn for turn in TURNS if turned(corners, turn).tobytes() == both)


def turn_between(own: int, wanted: int) -> int:
    """Returns the turn that takes a picture from one orientation to another."""
    return next(turn for turn in TURNS if composed(own, turn) == wanted)


def pixel_aspect(image: Image.Image, content: bytes = b"") -> float:
    """Reads an opened file's header. GIF and TGA need the `content` too, as Pillow skips their fields."""
    with suppress(Exception):  # The parsers raise nearly every built-in type on damaged input.
        return _stated(image, content)
    return 1


def aspect_of_density(density: tuple[Any, Any], size: tuple[int, int]) -> float:
    """Takes pixels to a unit of length, across and down. Some programs write the picture's size there."""
    return 1 if density == size else plausible_aspect(density[1], density[0])


def plausible_aspect(width: Any, height: Any) -> float:
    with suppress(TypeError, ValueError, ZeroDivisionError):
        aspect = float(width) / float(height)
        if _LEAST_STRETCH <= max(aspect, 1 / aspect) <= _MOST_STRETCH:
            return aspect
    return 1


def stretched(size: tuple[int, int], aspect: float) -> tuple[int, int]:
    """Returns the size in square pixels. One side grows, so that no detail is lost."""
    width, height = size
    return (round(width * aspect), height) if aspect > 1 else (width, round(height / aspect))


def _stated(image: Any, content: bytes) -> float:
    info = image.info
    match image.format:
        case "TIFF":  # Its `size` is the turned one.
            size = image.tag_v2[Base.ImageWidth], image.tag_v2[Base.ImageLength]
            return aspect_of_density((image.tag_v2[Base.XResolution], image.tag_v2[Base.YResolution]), size)
        case "JPEG" if (density := info.get("jfif_density", (1, 1))) != (1, 1):
            return aspect_of_density(density, image.size)
        case "JPEG":
            tags = image.getexif()
            return aspect_of_density((tags.get(Base.XResolution), tags.get(Base.YResolution)), image.size)
        case "GIF" if content[12]:
            return plausible_aspect(content[12] + 15, 64)
        case "TGA" if content.endswith(_TGA_FOOTER) and (area := int.from_bytes(content[-26:-22], "little")):
            return plausible_aspect(*struct.unpack_from("<HH", content, area + _TGA_ASPECT_OFFSET))
        case "PSD":
            data = {key: data for key, _, data in image.resources}[_PHOTOSHOP_PIXEL_ASPECT]
            return plausible_aspect(struct.unpack(">4xd", data)[0], 1)
        case "PCX" if max(info["dpi"]) > _MOST_PCX_DPI:
            return 1
    return aspect_of_density(info.get("dpi") or info.get("aspect", (1, 1)), image.size)
