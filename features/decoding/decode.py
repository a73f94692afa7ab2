"""Decodes a file's bytes to a small picture, as a viewer would show it, and encodes thumbnails.

Decoder subprocesses import this module, so it may depend on codecs and numpy only.
"""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from likewise.features.box import Box
from likewise.features.decoding.colour import ground_for, to_srgb
from likewise.features.decoding.facts.values import Facts
from likewise.features.decoding.formats import format_of
from likewise.features.decoding.frames import Frame
from likewise.features.decoding.geometry import TURNS, UPRIGHT, composed, stretched, swaps_axes, turned
from likewise.features.decoding.memory import MAX_MEMORY, MAX_PIXELS, REDUCING_GAP, DecodeRequest
from likewise.features.errors import UndecodableImage, UnsupportedImage

Pixels: TypeAlias = NDArray[np.uint8]
"""Height × width × 3, sRGB, C-contiguous."""

SIDE = 256


@dataclass(frozen=True)
class Picture:
    """Reduced, upright pixels, with the facts of the original: `width` and `height` are as displayed."""

    pixels: Pixels
    width: int
    height: int
    format: str
    media_type: str
    facts: Facts


def decode(
    content: bytes,
    *,
    side: int = SIDE,
    crop: Box | None = None,
    turn: int = UPRIGHT,
    memory: int = MAX_MEMORY,
) -> Picture:
    """Returns the picture, or a `crop` of it, at most `side` pixels a side.

    `turn` is an EXIF orientation to apply after the file's own. The crop is a part of the result.

    Raises `UndecodableImage`: as `NeedsMemory`, and before spending them, if `memory` bytes will not do.
    """
    file_format, request = format_of(content), DecodeRequest(side, crop, memory)
    with as_refusals(file_format.name):
        frame = file_format.read(content, request)
        return picture_of(frame, request, file_format.name, file_format.media_type, turn)


@contextmanager
def as_refusals(format_name: str) -> Iterator[None]:
    """Raises whatever goes wrong in reading a file as an `UndecodableImage` that names the cause."""
    # Pillow warns of flaws that a viewer passes over. `catch_warnings` is not safe among threads.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2  # Pillow has checks of its own, which refuse at twice this.
    try:
        yield
    except UndecodableImage:
        raise
    except (MemoryError, Image.DecompressionBombError) as error:
        raise UndecodableImage("too many pixels to hold in memory") from error
    except Exception as error:  # The parsers raise nearly every built-in type on damaged input.
        if isinstance(error, NotImplementedError) or str(error).lower().startswith("unsupported"):
            raise UnsupportedImage(format_name, str(error).strip()) from error
        raise UndecodableImage(f"truncated or damaged {format_name} file") from error


def picture_of(
    frame: Frame, request: DecodeRequest, format_name: str, media_type: str, turn: int = UPRIGHT
) -> Picture:
    """Reduces a loaded frame, and shows it upright and then after `turn`."""
    pixels = _shown(frame, request, composed(frame.turn, turn))
    width, height = stretched(frame.size, frame.pixel_aspect)
    if swaps_axes(composed(frame.turn, turn)):
        width, height = height, width
    own = composed(frame.applied, frame.turn)  # the file's orientation, which a sidecar's takes the place of
    facts = replace(frame.facts, orientation=None if own == UPRIGHT else own)
    return Picture(pixels, width, height, format_name, media_type, facts)


def checked_pixels(pixels: Pixels) -> Pixels:
    """Returns the pixels as a contiguous, writable array, or raises `ValueError`: kernels check nothing."""
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3 or pixels.size == 0:
        raise ValueError(f"expected uint8 pixels of shape (h, w, 3), got {pixels.dtype} {pixels.shape}")
    return np.require(pixels, requirements=["C_CONTIGUOUS", "WRITEABLE"])


def encode_jpeg(pixels: Pixels, quality: int = 85) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def turned_jpeg(thumbnail: bytes, turn: int) -> bytes:
    """Turns a result of `encode_jpeg`. A damaged one stays as it is."""
    if turn != UPRIGHT:
        with suppress(OSError):
            image = Image.open(io.BytesIO(thumbnail), formats=["JPEG"])
            return encode_jpeg(np.asarray(turned(image, turn)), quality=92)
    return thumbnail


def _shown(frame: Frame, request: DecodeRequest, turn: int) -> Pixels:
    source, box = frame.image, frame.box
    if request.crop:
        source, box = source.crop(request.crop.in_pixels(*source.size, TURNS[turn])), None
    # A box marks an exact scale of the original, whose proportions are then the more precise.
    size = request.fitted_size(*stretched(frame.size if box else source.size, frame.pixel_aspect))
    reduced = source.resize(size, Image.Resampling.HAMMING, box=box, reducing_gap=REDUCING_GAP)
    shown = to_srgb(reduced, frame.icc_profile, frame.colour_codes, ground_for(frame.image))
    return np.array(turned(shown, turn))
