"""Reads AVIF, HEIC (through the optional pillow-heif), and the boxes that they share with other formats."""

import math
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from PIL import Image
from PIL.AvifImagePlugin import AvifImageFile

from likewise.features.decoding import geometry
from likewise.features.decoding.colour import ColourCodes
from likewise.features.decoding.facts.embedded import facts_of
from likewise.features.decoding.frames import Frame, read_with
from likewise.features.decoding.memory import REDUCING_GAP, DecodeRequest, check_pixel_count
from likewise.features.errors import optional_module

_SAMPLES_PER_PIXEL = {420: 1.5, 422: 2}
_BAND_PIXELS = 1_000_000
_WORKING_BYTES = 16_000_000

Box = tuple[bytes, memoryview, bool]
"""Its kind, its body, and whether the data ends before it does."""

_TO_SAMPLE_ENTRIES = (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd")
_SAMPLE_ENTRY_BYTES = 78


def read_avif(content: bytes, request: DecodeRequest) -> Frame:
    """Reads the picture, and the properties that Pillow passes over."""
    frame = read_with(AvifImageFile, content, request)
    codes, aspect, _ = _properties_of(content)
    return replace(frame, colour_codes=codes, pixel_aspect=aspect)


def read_heic(content: bytes, request: DecodeRequest) -> Frame:
    """Reads the primary picture. libheif turns it upright, so the EXIF orientation is left alone."""
    pillow_heif = optional_module("pillow_heif", extra="heic", format_name="HEIC")
    if is_cut_short(content):
        raise EOFError  # libheif would leave the missing tiles blank.
    file = pillow_heif.open_heif(content, convert_hdr_to_8bit=True, remove_stride=False)
    primary = file[file.primary_index]
    width, height = primary.size
    check_pixel_count(width, height)
    factor = max(1, max(width, height) // (max(request.least_size(width, height)) * REDUCING_GAP))
    coarse = math.ceil(width / factor), math.ceil(height / factor)
    decoding, output = _bytes_per_pixel(primary)
    reducing = output * width * height + 8 * math.prod(coarse) + request.bytes_to_reduce(*coarse)
    request.afford(max(decoding * width * height, reducing) + _WORKING_BYTES)
    image = _reduced(primary, factor)
    image.info.update(exif=primary.info["exif"], xmp=primary.info.get("xmp"))
    width, height = primary.size
    codes, aspect, orientation = _properties_of(content)
    if nclx := primary.info.get("nclx_profile"):
        codes = ColourCodes(nclx["color_primaries"], nclx["transfer_characteristics"])
    return Frame(
        image,
        (width, height),
        facts=facts_of(image),
        icc_profile=primary.info.get("icc_profile"),
        box=(0, 0, width / factor, height / factor),
        colour_codes=codes,
        pixel_aspect=aspect ** (-1 if geometry.swaps_axes(orientation) else 1),
        applied=geometry.orientation_of(image, orientation),  # A sidecar repeats the EXIF tag, if any.
    )


def _bytes_per_pixel(image: Any) -> tuple[float, float]:
    """At libheif's peak, and in its output."""
    output = 3 + image.has_alpha
    samples = _SAMPLES_PER_PIXEL.get(image.info.get("chroma"), 3) + image.has_alpha
    depth = 2 if image.info["bit_depth"] > 8 else 1
    is_full_range = image.info.get("nclx_profile", {}).get("full_range_flag", True)
    # Only 8-bit 4:2:0 of full range is converted in one step. The rest passes through planes of RGB.
    is_direct = depth == 1 and image.info.get("chroma") == 420 and is_full_range and not image.has_alpha
    return samples * depth + output + (0 if is_direct else output * depth), output


def _reduced(image: Any, factor: int) -> Image.Image:
    """Reduces band by band, because a copy in Pillow's own layout would more than double the memory."""
    data: Any = memoryview(image.data)
    stride = image.stride
    width, height = image.size
    mode, layout = {"I;16": ("L", "L;16"), "RGBa": ("RGBA", "RGBa")}.get(image.mode, (image.mode, image.mode))
    whole = Image.new(mode, (math.ceil(width / factor), math.ceil(height / factor)))
    step = factor * max(1, _BAND_PIXELS // (width * factor))
    for top in range(0, height, step):
        size = width, min(step, height - top)
        band = Image.frombuffer(mode, size, data[top * stride :], "raw", layout, stride, 1)
        whole.paste(band.reduce(factor), (0, top // factor))
    return whole


def _properties_of(content: bytes) -> tuple[ColourCodes | None, float, int]:
    """Reads the primary picture's colour codes, pixel aspect (before it is turned) and orientation.

    A gain map has other properties. A malformed one counts as absent.
    """
    codes, aspect, orientation = None, 1.0, geometry.UPRIGHT
    with suppress(LookupError, struct.error):
        for kind, body, _ in _property_boxes(memoryview(content)):
            if kind == b"colr" and bytes(body[:4]) == b"nclx":
                codes = ColourCodes(*struct.unpack_from(">HH", body, 4))
            elif kind == b"pasp":
                aspect = geometry.plausible_aspect(*struct.unpack_from(">II", body))
            elif kind in (b"irot", b"imir"):
                turn = (1, 8, 3, 6)[body[0] & 3] if kind == b"irot" else (4, 2)[body[0] & 1]
                orientation = geometry.composed(orientation, turn)
    return codes, aspect, orientation


def is_cut_short(content: bytes) -> bool:
    """Whether the box with the pixels reaches past the end. Other trailing data is no concern."""
    return any(kind == b"mdat" and is_cut for kind, _, is_cut in boxes(memoryview(content)))


def boxes(data: memoryview) -> Iterator[Box]:
    while len(data) >= 8:
        size, kind = struct.unpack_from(">I4s", data)
        start, size = (16, int.from_bytes(data[8:16])) if size == 1 else (8, size or len(data))
        if size < start:
            return
        yield kind, data[start:size], size > len(data)
        data = data[size:]


def _inside(data: memoryview, *path: bytes) -> memoryview:
    """Returns the body of the first box at a path, or nothing."""
    for wanted in path:
        data = next((body for kind, body, _ in boxes(data) if kind == wanted), data[:0])
    return data


def _property_boxes(file: memoryview) -> list[Box]:
    meta = _inside(file, b"meta")[4:]
    if not (primary := _inside(meta, b"pitm")):  # A sequence need not have a still picture.
        entry = _inside(_inside(file, *_TO_SAMPLE_ENTRIES)[8:], b"av01")
        return list(boxes(entry[_SAMPLE_ENTRY_BYTES:]))
    every, table = list(boxes(_inside(meta, b"iprp", b"ipco"))), _inside(meta, b"iprp", b"ipma")
    # The table lists each item's id, a count, and so many places, whose top bit is a flag.
    id_bytes, place_bytes, start = 4 if table[0] else 2, 1 + (table[3] & 1), 8
    while True:
        first = start + id_bytes + 1
        end = first + table[first - 1] * place_bytes
        if int.from_bytes(table[start : first - 1]) == int.from_bytes(primary[4:]):
            places = (int.from_bytes(table[at : at + place_bytes]) for at in range(first, end, place_bytes))
            return [every[n - 1] for place in places if (n := place % 2 ** (8 * place_bytes - 1))]
        start = end
