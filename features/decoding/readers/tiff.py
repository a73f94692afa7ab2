"""Reads TIFF files: through Pillow where it reads them right, and otherwise through tifffile."""

import io
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from PIL.ExifTags import Base
from PIL.TiffImagePlugin import TiffImageFile

from likewise.features.decoding import frames
from likewise.features.decoding.colour import to_8_bits, to_resizable
from likewise.features.decoding.facts.embedded import tiff_facts
from likewise.features.decoding.frames import Frame
from likewise.features.decoding.geometry import as_orientation, aspect_of_density
from likewise.features.decoding.memory import DecodeRequest, check_pixel_count
from likewise.features.errors import UnsupportedImage

_GDAL_NO_DATA = 42113
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _CMYK, _YCBCR = 0, 1, 2, 3, 5, 6
_CHANNELS = {_WHITE_IS_ZERO: 1, _BLACK_IS_ZERO: 1, _RGB: 3, _PALETTE: 1, _CMYK: 4}
_PREMULTIPLIED_ALPHA, _PLAIN_ALPHA = 1, 2
_UNSIGNED, _SIGNED = 1, 2
# None, Deflate (two codes), PackBits and LZMA. Pillow adds fax, LZW, JPEG, ThunderScan and Zstandard.
_TIFFFILE_COMPRESSIONS = {1, 8, 32946, 32773, 34925}
_PILLOW_COMPRESSIONS = _TIFFFILE_COMPRESSIONS | {2, 3, 4, 32771, 5, 6, 7, 32809, 50000}


def read_tiff(content: bytes, request: DecodeRequest) -> Frame:
    suits_pillow = False
    with suppress(SyntaxError, OSError, ValueError), TiffImageFile(io.BytesIO(content)) as image:
        suits_pillow = _suits_pillow(image)
    if suits_pillow:
        return frames.read_with(TiffImageFile, content, request, _resizable)
    return replace(_read_with_tifffile(content, request), facts=tiff_facts(content))


def read_tiff_page(file: BinaryIO, directory: int, request: DecodeRequest) -> Frame:
    """Reads one page of a file that need not fit in memory."""
    file.seek(0)
    image = None
    with suppress(SyntaxError, OSError, ValueError):
        (opened := TiffImageFile(file)).seek(directory)
        image = opened if _suits_pillow(opened) else None
    if image:
        return frames.frame_of(image, request, _resizable)
    import tifffile

    byte_size = file.seek(0, io.SEEK_END)
    with tifffile.TiffFile(file, offset=0) as tiff:
        return _read_page(tiff.pages[directory].aspage(), byte_size, request)


def _suits_pillow(image: TiffImageFile) -> bool:
    """Whether it reads this layout right. It opens some others too, and gives wrong pixels."""
    tags = image.tag_v2
    compression, bits = tags.get(Base.Compression, 1), tags.get(Base.BitsPerSample, (1,))[0]
    kind, colours = tags.get(Base.SampleFormat, (_UNSIGNED,))[0], tags.get(Base.PhotometricInterpretation)
    is_planar = tags.get(Base.PlanarConfiguration) == 2
    if compression not in _PILLOW_COMPRESSIONS or (kind == _SIGNED and bits == 8):
        return False
    if compression != 1:
        is_swapped_twice = tags.prefix == b"MM" and kind != _UNSIGNED
        return not is_swapped_twice and not (is_planar and image.mode in ("LA", "La", "PA"))
    if is_planar:
        has_plain_channels = colours in (_BLACK_IS_ZERO, _RGB, _PALETTE, _CMYK)
        return bits == 8 and has_plain_channels and not tags.get(Base.ExtraSamples)
    return colours != _YCBCR or image.mode == "L" or tags.get(Base.YCbCrSubSampling, (1, 1)) == (1, 1)


def _resizable(image: Any) -> Image.Image:
    if not image.mode.startswith(("I", "F")):
        return to_resizable(image)
    tags, values = image.tag_v2, np.asarray(image)
    if image.mode == "I" and tags.get(Base.SampleFormat, (_UNSIGNED,))[0] == _UNSIGNED:
        values = values.view(np.uint32)
    is_negative = tags.get(Base.PhotometricInterpretation) == _WHITE_IS_ZERO
    grey = Image.fromarray(to_8_bits(values, _number(tags.get(_GDAL_NO_DATA))))
    return ImageOps.invert(grey) if is_negative else grey


def _number(text: Any) -> float | None:
    with suppress(TypeError, ValueError):
        return float(text)
    return None


def _read_with_tifffile(content: bytes, request: DecodeRequest) -> Frame:
    import tifffile  # Few files need it, and every decoder process would pay for loading it.

    with tifffile.TiffFile(io.BytesIO(content)) as file:
        first = _read_page(file.pages.first, len(content), request)
        if not frames.is_blank(first.image, is_page=True):
            return first
        pages: Any = enumerate(islice(file.pages, 1, frames.MOST_FRAMES), 1)
        pages = ((number, page) for number, page in pages if not page.subfiletype & frames.PREVIEW_OR_MASK)
        pictures = ((number, _read_page(page, len(content), request).image) for number, page in pages)
        number = frames.shown_frame(pictures, are_pages=True)
        return _read_page(file.pages[number], len(content), request) if number else first


def _read_page(page: Any, byte_size: int, request: DecodeRequest) -> Frame:
    size = page.imagewidth, page.imagelength
    check_pixel_count(*size)
    ends = [start + length for start, length in zip(page.dataoffsets, page.databytecounts, strict=True)]
    if max(ends) > byte_size or not all(size):
        raise EOFError
    _check_layout(page)
    # All samples, a strip or tile while it is unpacked, and the way of the shown ones to 8 bits.
    shown = min(page.samplesperpixel, _CHANNELS[page.photometric] + 1)
    unpacking = 3 * np.prod(page.chunks, dtype=float) * page.dtype.itemsize + sum(page.databytecounts)
    scaling = (shown * (7 if page.dtype.itemsize > 1 else 1) + 12) * size[0] * size[1]
    request.afford(page.nbytes + max(unpacking, scaling) + request.bytes_to_reduce(*size))
    planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # planes × height × width × samples
    samples = planes[0] if len(planes) == 1 else planes[..., 0].transpose(1, 2, 0)
    return Frame(
        _image_of(samples, page),
        size,
        as_orientation(page.tags.valueof("Orientation")),
        icc_profile=page.tags.valueof("InterColorProfile"),
        pixel_aspect=aspect_of_density(page.resolution, size),
    )


def _check_layout(page: Any) -> None:
    is_number = page.dtype is not None and page.dtype.kind in "buif"
    is_plain = is_number and page.bitspersample in (1, 8, 16, 32, 64)
    is_unpackable = page.compression in _TIFFFILE_COMPRESSIONS and page.predictor in (1, 2)
    if not (is_plain and is_unpackable and page.photometric in _CHANNELS):
        colours, compression = (getattr(code, "name", code) for code in (page.photometric, page.compression))
        predictor = f", predictor {int(page.predictor)}" if page.predictor != 1 else ""
        samples = f"{page.samplesperpixel} × {page.bitspersample} bits"
        raise UnsupportedImage("TIFF", f"{colours}, {samples}, compression {compression}{predictor}")


def _image_of(samples: NDArray[Any], page: Any) -> Image.Image:
    """Returns the colour channels and the first alpha. Further bands are left out."""
    count = _CHANNELS[page.photometric]
    colours = samples[..., :count] if count > 1 else samples[..., 0]
    if page.photometric == _PALETTE:
        places = colours.view(np.uint8) if colours.dtype == bool else colours
        levels = (page.colormap.T >> 8).astype(np.uint8)[places]
    else:
        levels = to_8_bits(colours, _number(page.tags.valueof(_GDAL_NO_DATA)))
    if page.photometric == _WHITE_IS_ZERO:
        levels = ~levels
    mode = "CMYK" if count == 4 else "L" if levels.ndim == 2 else "RGB"
    image = Image.frombytes(mode, levels.shape[1::-1], levels.tobytes())
    for place, meaning in enumerate(page.extrasamples, count):
        if meaning in (_PREMULTIPLIED_ALPHA, _PLAIN_ALPHA):
            return _with_alpha(image, samples[..., place], is_premultiplied=meaning == _PREMULTIPLIED_ALPHA)
    return image


def _with_alpha(image: Image.Image, opacity: NDArray[Any], *, is_premultiplied: bool) -> Image.Image:
    # Writers differ on what is opaque in deeper samples: 1, 255, or the most that they can hold.
    opaque = 255 if opacity.dtype == np.uint8 else max(float(opacity.max()), 1)
    alpha = Image.fromarray((opacity * np.float32(255 / opaque) + 0.5).clip(0, 255).astype(np.uint8))
    if image.mode == "CMYK":  # Pillow has no CMYK with alpha. Premultiplied ink lies on white paper already.
        return image if is_premultiplied else Image.composite(image, Image.new("CMYK", image.size), alpha)
    mode = image.mode + ("a" if is_premultiplied else "A")
    return Image.merge(mode, [*image.split(), alpha]).convert(image.mode + "A")
