"""Loads the frame that a file shows, not yet reduced: its first, or a later one if that is blank."""

import io
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PIL import Image
from PIL.ExifTags import Base
from PIL.ImageFile import ImageFile

from likewise.features.decoding.colour import ColourCodes, to_resizable
from likewise.features.decoding.facts.embedded import facts_of
from likewise.features.decoding.facts.values import NO_FACTS, Facts
from likewise.features.decoding.geometry import UPRIGHT, orientation_of, pixel_aspect, swaps_axes
from likewise.features.decoding.memory import MAX_PIXELS, DecodeRequest, bytes_to_load, check_pixel_count
from likewise.features.errors import NeedsMemory

Plugin = Callable[[io.BytesIO], ImageFile]
Convert = Callable[[Image.Image], Image.Image]

# Not the layers of a PSD, nor the levels of detail that other formats hold.
_WITH_FRAMES = ("GIF", "PNG", "WEBP", "AVIF", "TIFF")
_HELD_BYTES = 16  # a pixel: the frames that a later one is drawn over, in full colour

_SAMPLE_SIDE = 256
MOST_FRAMES = 500
# In levels of 255: the deviation of a blank frame, and the range of a blank page.
_BLANK_CONTRAST, _BLANK_RANGE = 8, 32
_NEARLY_FULL = 0.9
PREVIEW_OR_MASK = 0b101


@dataclass(frozen=True)
class Frame:
    """A loaded picture of `size`, which `image` may show at a smaller scale. `turn` makes both upright."""

    image: Image.Image
    size: tuple[int, int]
    turn: int = UPRIGHT
    facts: Facts = NO_FACTS
    icc_profile: bytes | None = None
    box: tuple[float, float, float, float] | None = None  # the picture's edges, if within the last pixels
    colour_codes: ColourCodes | None = None
    pixel_aspect: float = 1  # a pixel's width over its height, before `turn`
    applied: int = UPRIGHT  # the file's orientation, if the codec has seen to it


def read_with(
    plugin: Plugin, content: bytes, request: DecodeRequest, convert: Convert = to_resizable
) -> Frame:
    """Reads with one plugin of Pillow's. `Image.open` would try every plugin that it has."""
    with plugin(io.BytesIO(content)) as file:
        first = frame_of(file, request, convert, content)
        has_more = file.format in _WITH_FRAMES and _is_animated(file)
        if not (has_more and is_blank(first.image, is_page=file.format == "TIFF")):
            return first
        facts = first.facts
        del first
        number = shown_frame(_frames(file, request), are_pages=file.format == "TIFF")
    del file
    with plugin(io.BytesIO(content)) as file:
        file.seek(number)
        return replace(frame_of(file, request, convert, content), facts=facts)


def frame_of(
    original: Image.Image, request: DecodeRequest, convert: Convert = to_resizable, content: bytes = b""
) -> Frame:
    """Loads an opened file, if its header shows that it fits."""
    check_pixel_count(*original.size)
    request.afford(bytes_to_load(original) + request.bytes_to_reduce(*original.size))
    # Pillow turns a TIFF while it loads it, and drops its orientation tag.
    applied = orientation_of(original) if original.format == "TIFF" else UPRIGHT
    aspect = pixel_aspect(original, content)
    original.load()
    turn, facts = orientation_of(original), facts_of(original)
    return Frame(
        convert(original),
        original.size,
        turn,
        facts,
        original.info.get("icc_profile"),
        pixel_aspect=1 / aspect if swaps_axes(applied) else aspect,
        applied=applied,
    )


def _frames(file: Any, request: DecodeRequest) -> Iterator[tuple[int, Image.Image]]:
    for number in range(MOST_FRAMES):
        file.seek(number)
        if not (file.format == "TIFF" and file.tag_v2.get(Base.NewSubfileType, 0) & PREVIEW_OR_MASK):
            request.afford(bytes_to_load(file) + _HELD_BYTES * file.width * file.height)
            yield number, to_resizable(file)


def _is_animated(file: Any) -> bool:
    with suppress(Exception):  # A GIF must read on to tell, and may be damaged there.
        return bool(file.is_animated)
    return False


def is_blank(picture: Image.Image, *, is_page: bool) -> bool:
    """Whether it shows next to nothing. A page counts for a single line of text."""
    contrast, extent = _contrast_and_range(picture)
    return contrast < _BLANK_CONTRAST and not (is_page and extent >= _BLANK_RANGE)


def shown_frame(frames: Iterable[tuple[int, Image.Image]], *, are_pages: bool) -> int:
    """Picks the first of some numbered pages that is not blank, or the first frame that has faded in.

    Returns 0 if there is none.
    """
    pixels, contrasts = 0, dict[int, float]()
    try:
        for number, picture in frames:
            if not are_pages:
                contrasts[number], _ = _contrast_and_range(picture)
            elif not is_blank(picture, is_page=True):
                return number
            if (pixels := pixels + picture.width * picture.height) > MAX_PIXELS:
                break
            del picture  # before the next is loaded
    except NeedsMemory:
        raise
    except Exception:  # the end of the file, or a damaged frame
        pass
    if (best := max(contrasts.values(), default=0)) <= 2 * contrasts.get(0, 0):
        return 0
    return next(number for number, contrast in contrasts.items() if contrast >= _NEARLY_FULL * best)


def _contrast_and_range(picture: Image.Image) -> tuple[float, int]:
    sample = picture.reduce(math.ceil(max(picture.size) / _SAMPLE_SIDE))
    # Premultiplied, so that colours which cannot be seen do not count.
    levels = np.asarray(sample.convert("RGBA").convert("RGBa")).reshape(-1, 4).T.astype(np.float32, order="C")
    return float(levels.std(axis=1).max()), int(np.ptp(levels, axis=1).max())
