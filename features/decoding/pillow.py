"""Loads a file's first frame, not yet reduced, in the formats that Pillow knows."""

import io
from collections.abc import Callable
from dataclasses import dataclass

from PIL import Image
from PIL.IcoImagePlugin import IcoFile
from PIL.ImageFile import ImageFile
from PIL.TgaImagePlugin import TgaImageFile

from likewise.features.decoding.colour import to_resizable
from likewise.features.decoding.facts.embedded import facts_of
from likewise.features.decoding.facts.values import NO_FACTS, Facts
from likewise.features.decoding.memory import DecodeRequest, bytes_to_load, check_pixel_count
from likewise.features.decoding.metadata import upright_turn


@dataclass(frozen=True)
class Frame:
    """A loaded picture of `size`, which `image` may show at a smaller scale. `turn` makes both upright."""

    image: Image.Image
    size: tuple[int, int]
    turn: Image.Transpose | None = None
    facts: Facts = NO_FACTS
    icc_profile: bytes | None = None
    box: tuple[float, float, float, float] | None = None  # the picture's edges, if within the last pixels
    colour_codes: tuple[int, int] | None = None  # primaries and transfer, where there is no profile


def read_with(plugin: Callable[[io.BytesIO], ImageFile], content: bytes, request: DecodeRequest) -> Frame:
    """Reads with one plugin of Pillow's. `Image.open` would try every plugin that it has."""
    with plugin(io.BytesIO(content)) as original:
        return frame_of(original, request)


def frame_of(
    original: Image.Image,
    request: DecodeRequest,
    convert: Callable[[Image.Image], Image.Image] = to_resizable,
) -> Frame:
    """Loads an opened file, if its header shows that it fits."""
    check_pixel_count(*original.size)
    request.afford(bytes_to_load(original) + request.bytes_to_reduce(*original.size))
    original.load()
    # After loading, because Pillow has then turned a TIFF itself and dropped its orientation tag.
    turn, facts = upright_turn(original), facts_of(original)
    return Frame(convert(original), original.size, turn, facts, original.info.get("icc_profile"))


def read_ico(content: bytes, request: DecodeRequest) -> Frame:
    """Reads the largest icon. `IcoImageFile` would load it before its size can be checked."""
    return frame_of(IcoFile(io.BytesIO(content)).frame(0), request)


def read_tga(content: bytes, request: DecodeRequest) -> Frame:
    frame = read_with(TgaImageFile, content, request)
    if frame.image.mode == "RGBA" and frame.image.getbbox() is None:
        frame.image.putalpha(255)  # Many programs leave an unused fourth byte at zero.
    return frame
