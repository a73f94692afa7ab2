"""Reads and compares all that files hold beyond the one picture that is shown. For decoder processes."""

import io
import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageSequence, ImageStat

from likewise.features.decoding.decode import SIDE, Pixels, decode
from likewise.features.decoding.formats import format_of
from likewise.features.decoding.memory import MAX_MEMORY, DecodeRequest, bytes_to_load
from likewise.features.duplicates.unseen import unseen
from likewise.features.errors import NeedsMemory, UndecodableImage

_ANIMATIONS = ("GIF", "PNG", "WEBP", "AVIF")
_OPAQUE = ("JPEG", "RAW")
_GROUND = (128, 128, 128, 255)  # unlike the white that a flattened copy has
_FRAME_BYTES = 24  # a pixel: the frame, those that it is drawn over, and the one before it
_COMPARING_BYTES = 48  # a pixel
_OUTLINE_SIDE = 128


class Frame(NamedTuple):
    pixels: Pixels
    milliseconds: float = 0  # none for a page


class Contents(NamedTuple):
    unseen: str
    is_cut_out: bool
    frame_count: int
    outline: NDArray[np.uint8]  # the frames' mean, to tell which of many files is the most alike

    def may_equal(self, other: "Contents") -> bool:
        return self[:3] == other[:3]


def contents_of(content: bytes, memory: int = MAX_MEMORY) -> Contents:
    """Sums up a file. Raises `UndecodableImage`, also for damage after the first frame."""
    request, file_format = DecodeRequest(SIDE, None, memory), format_of(content)
    total, count = np.zeros((_OUTLINE_SIDE, _OUTLINE_SIDE), np.int64), 0
    with _parsing():
        is_cut_out = file_format.name not in _OPAQUE and _is_cut_out(file_format.read(content, request).image)
        for frame in _frames_of(content, request):
            total += np.asarray(Image.fromarray(frame.pixels).convert("L").resize(total.shape))
            count += 1
        outline = (total // max(count, 1)).astype(np.uint8)
        return Contents(unseen(content, request), is_cut_out, max(count, 1), outline)


def have_same_frames(contents: list[bytes], memory: int = MAX_MEMORY) -> bool:
    """Compares two animations or files of pages that have as many frames, up to the first that differs."""
    from likewise.features.duplicates import comparison  # SciPy is slow to load, and few files have frames.

    def are_alike(a: Frame, b: Frame) -> bool:
        # A GIF counts in hundredths of a second.
        if not math.isclose(a.milliseconds, b.milliseconds, rel_tol=0.1, abs_tol=10):
            return False
        if np.array_equal(a.pixels, b.pixels):
            return True
        request.afford(_COMPARING_BYTES * min(a.pixels.size, b.pixels.size) / 3 / 2)
        shapes = [frame.pixels.shape[0] / frame.pixels.shape[1] for frame in (a, b)]
        return math.isclose(*shapes, rel_tol=0.03) and comparison.are_copies(a.pixels, b.pixels)

    request = DecodeRequest(comparison.SIDE, None, memory // 2)
    try:
        with _parsing():
            pairs = zip(*(_frames_of(content, request) for content in contents), strict=True)
            return all(are_alike(a, b) for a, b in pairs)
    except NeedsMemory as error:
        raise NeedsMemory(2 * error.byte_count) from None


def _frames_of(content: bytes, request: DecodeRequest) -> Iterator[Frame]:
    """Yields an animation's frames or a TIFF's pages. For a file of one picture, it may yield none."""
    if (name := format_of(content).name) == "TIFF":
        return _pages(content, request)
    return _animation(content, name, request) if name in _ANIMATIONS else iter(())


@contextmanager
def _parsing() -> Iterator[None]:
    try:
        yield
    except UndecodableImage:
        raise
    except Exception as error:  # The parsers raise nearly every built-in type on damaged input.
        raise UndecodableImage("damaged after its first picture") from error


def _is_cut_out(image: Image.Image) -> bool:
    return "A" in image.getbands() and ImageStat.Stat(image.getchannel("A")).mean[0] < 0.99 * 255


def _animation(content: bytes, name: str, request: DecodeRequest) -> Iterator[Frame]:
    """Joins equal frames that follow each other, as some writers do and others do not."""
    shown, milliseconds = None, 0.0
    with Image.open(io.BytesIO(content), formats=[name]) as file:
        if not getattr(file, "is_animated", False):
            return
        for frame in ImageSequence.Iterator(file):
            request.afford(bytes_to_load(frame) + _FRAME_BYTES * frame.width * frame.height)
            flat = Image.alpha_composite(Image.new("RGBA", frame.size, _GROUND), frame.convert("RGBA"))
            if shown is not None and flat != shown:
                yield Frame(_reduced(shown, request), milliseconds)
                milliseconds = 0
            stated = frame.info.get("duration") or 0
            shown, milliseconds = flat, milliseconds + (stated if stated > 10 else 100)  # as browsers play it
    if shown is not None:
        yield Frame(_reduced(shown, request), milliseconds)


def _reduced(image: Image.Image, request: DecodeRequest) -> Pixels:
    return np.array(image.convert("RGB").resize(request.fitted_size(*image.size), Image.Resampling.HAMMING))


def _pages(content: bytes, request: DecodeRequest) -> Iterator[Frame]:
    """Decodes each page as a file of its own, so that every layout is read as on a first page."""
    import tifffile  # Few files need it, and every decoder process would pay for loading it.

    with tifffile.TiffFile(io.BytesIO(content)) as file:
        pages: list[Any] = [page.aspage() for page in file.pages]
        layout, starts = file.tiff, [page.offset for page in pages if not (page.is_reduced or page.is_mask)]
    request.afford(2 * len(content))
    for start in starts if len(starts) > 1 else ():
        alone, (count,) = bytearray(content), struct.unpack_from(layout.tagnoformat, content, start)
        struct.pack_into(layout.offsetformat, alone, layout.offsetsize, start)
        struct.pack_into(layout.offsetformat, alone, start + layout.tagnosize + count * layout.tagsize, 0)
        yield Frame(decode(bytes(alone), side=request.side, memory=request.memory).pixels)
