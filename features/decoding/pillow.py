"""Loads the frame that a file shows, not yet reduced, in the formats that Pillow knows."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from PIL import Image
from PIL.AvifImagePlugin import AvifImageFile
from PIL.ExifTags import Base
from PIL.IcoImagePlugin import IcoFile
from PIL.ImageFile import ImageFile
from PIL.TgaImagePlugin import TgaImageFile

from likewise.features.decoding.aspect import pixel_aspect
from likewise.features.decoding.boxes import properties_of
from likewise.features.decoding.colour import ColourCodes, to_resizable
from likewise.features.decoding.facts.embedded import facts_of
from likewise.features.decoding.facts.values import NO_FACTS, Facts
from likewise.features.decoding.frames import MOST_FRAMES, PREVIEW_OR_MASK, is_blank, shown_frame
from likewise.features.decoding.memory import DecodeRequest, bytes_to_load, check_pixel_count
from likewise.features.decoding.orientation import UPRIGHT, orientation_of, swaps_axes

Plugin = Callable[[io.BytesIO], ImageFile]
Convert = Callable[[Image.Image], Image.Image]

# Not the layers of a PSD, nor the levels of detail that other formats hold.
_WITH_FRAMES = ("GIF", "PNG", "WEBP", "AVIF", "TIFF")
_HELD_BYTES = 16  # a pixel: the frames that a later one is drawn over, in full colour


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


def read_avif(content: bytes, request: DecodeRequest) -> Frame:
    """Reads the picture, and the properties that Pillow passes over."""
    frame, stated = read_with(AvifImageFile, content, request), properties_of(content)
    return replace(frame, colour_codes=stated.colour_codes, pixel_aspect=stated.pixel_aspect)


def read_ico(content: bytes, request: DecodeRequest) -> Frame:
    """Reads the largest icon. `IcoImageFile` would load it before its size can be checked."""
    return frame_of(IcoFile(io.BytesIO(content)).frame(0), request)


def read_tga(content: bytes, request: DecodeRequest) -> Frame:
    frame = read_with(TgaImageFile, content, request)
    if frame.image.mode == "RGBA" and frame.image.getbbox() is None:
        frame.image.putalpha(255)  # Many programs leave an unused fourth byte at zero.
    return frame
