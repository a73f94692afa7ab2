"""Reads camera RAW files, through the optional rawpy."""

import io
from contextlib import suppress
from dataclasses import replace
from typing import Any

from PIL import Image
from PIL.ExifTags import Base

from likewise.features.decoding.facts.embedded import Tags, cr3_facts, tiff_directory, tiff_facts
from likewise.features.decoding.facts.values import NO_FACTS, Facts
from likewise.features.decoding.frames import Frame
from likewise.features.decoding.geometry import UPRIGHT, plausible_aspect, stretched, swaps_axes
from likewise.features.decoding.memory import DecodeRequest, check_pixel_count
from likewise.features.decoding.readers.heif import is_cut_short
from likewise.features.decoding.readers.jpeg import read_jpeg
from likewise.features.errors import NeedsMemory, UndecodableImage, optional_module

_SENSOR_LAYOUTS = (32803, 34892)  # colour filter array, linear raw
_MAKERS_COMPRESSIONS = (32767, 32769, 32770, 32772, 34713, 65000, 65535)
_MOST_SUBDIRECTORIES = 16
_ORIENTATION_BY_FLIP = (1, 2, 4, 3, 5, 8, 6, 7)
_SRGB_CURVE = (2.4, 12.92)
# Bytes a sensor pixel. Only a mosaic can be developed at half size.
_MOSAIC_BYTES, _FULL_COLOUR_BYTES = 8, 24


def read_raw(content: bytes, request: DecodeRequest) -> Frame:
    rawpy = optional_module("rawpy", extra="raw", format_name="camera RAW")
    try:
        with rawpy.imread(io.BytesIO(content)) as raw:
            sizes = raw.sizes
            check_pixel_count(sizes.raw_width, sizes.raw_height)
            size = sizes.width, sizes.height
            if 0 < sizes.crop_width <= sizes.width and 0 < sizes.crop_height <= sizes.height:
                size = sizes.crop_width, sizes.crop_height  # without the sensor's margins
            # LibRaw and the camera have made the pixels of what they give square.
            width, height = stretched(size, plausible_aspect(sizes.pixel_aspect, 1))
            turn, applied = _ORIENTATION_BY_FLIP[sizes.flip & 7], UPRIGHT
            # The preview comes first in a file, so it survives when the rest is cut off.
            preview = None if may_lack_sensor_data(content) else _preview(raw, request)
            enough = min(max(request.least_size(width, height)), max(width, height) // 2)
            if preview and max(preview.size) >= enough:
                frame = preview
                # Some cameras store the preview upright already.
                if swaps_axes(turn) and (frame.size[0] - frame.size[1]) * (width - height) < 0:
                    width, height, turn, applied = height, width, UPRIGHT, turn
            else:
                frame = _developed(raw, request)
    except rawpy.LibRawFileUnsupportedError as error:
        raise UndecodableImage("unsupported or damaged RAW file: rawpy does not know its kind") from error
    own = cr3_facts(content) if content[4:8] == b"ftyp" else tiff_facts(content)
    facts = Facts.combined([own, preview.facts if preview else NO_FACTS])
    return replace(
        frame, size=(width, height), turn=turn, facts=facts, box=None, pixel_aspect=1, applied=applied
    )


def is_raw_in_tiff(content: bytes) -> bool:
    """Whether a TIFF has sensor data. A camera's name proves nothing: developed photos carry one too."""
    with suppress(Exception):
        first = tiff_directory(content)
        is_dng_preview = Base.DNGVersion in first and first.get(Base.NewSubfileType) == 1
        return is_dng_preview or bool(_sensor_directories(content))
    return False


def may_lack_sensor_data(content: bytes) -> bool:
    if content[4:8] == b"ftyp":
        return is_cut_short(content)
    with suppress(Exception):
        for tags in _sensor_directories(content):
            starts = tags.get(Base.TileOffsets) or tags[Base.StripOffsets]
            lengths = tags.get(Base.TileByteCounts) or tags[Base.StripByteCounts]
            if any(start + length > len(content) for start, length in zip(starts, lengths, strict=True)):
                return True
    return False


def _sensor_directories(content: bytes) -> list[Tags]:
    first = tiff_directory(content)
    offsets = first.get(Base.SubIFDs, ())
    offsets = offsets[:_MOST_SUBDIRECTORIES] if isinstance(offsets, tuple) else [offsets]
    return [
        tags
        for tags in [first, *(tiff_directory(content, offset) for offset in offsets)]
        if tags.get(Base.PhotometricInterpretation) in _SENSOR_LAYOUTS
        or tags.get(Base.Compression) in _MAKERS_COMPRESSIONS
    ]


def _preview(raw: Any, request: DecodeRequest) -> Frame | None:
    """Reads the largest preview that the file holds, unless it is damaged."""
    try:
        data = raw.extract_thumb().data
        if isinstance(data, bytes):
            return read_jpeg(data, request)
        height, width = data.shape[:2]
        request.afford(10 * width * height + request.bytes_to_reduce(width, height))
        return Frame(_image_of(data), (width, height))
    except NeedsMemory:
        raise
    except Exception:
        return None


def _developed(raw: Any, request: DecodeRequest) -> Frame:
    width, height = raw.sizes.raw_width, raw.sizes.raw_height
    request.afford(_MOSAIC_BYTES * width * height + request.bytes_to_reduce(width // 2, height // 2))
    if raw.raw_image.ndim == 3:
        request.afford(_FULL_COLOUR_BYTES * width * height + request.bytes_to_reduce(width, height))
    image = _image_of(raw.postprocess(half_size=True, use_camera_wb=True, user_flip=0, gamma=_SRGB_CURVE))
    return Frame(image, image.size)


def _image_of(pixels: Any) -> Image.Image:
    """Returns a copy, which outlives LibRaw's buffer. A monochrome camera gives one channel."""
    return Image.fromarray(pixels[..., 0].copy() if pixels.shape[2] == 1 else pixels)
