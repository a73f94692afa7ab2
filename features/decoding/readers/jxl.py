"""Reads JPEG XL, through the optional pillow-jxl-plugin."""

import numpy as np
from PIL import Image

from likewise.features.decoding.colour import to_8_bits
from likewise.features.decoding.facts.embedded import facts_of
from likewise.features.decoding.frames import Frame
from likewise.features.decoding.geometry import UPRIGHT, orientation_of
from likewise.features.decoding.memory import DecodeRequest, check_pixel_count
from likewise.features.decoding.readers.heif import boxes
from likewise.features.decoding.readers.jpeg import read_jpeg
from likewise.features.errors import UnsupportedImage, optional_module

_RATIOS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))
_DEEP_SAMPLES = {"I;16": np.uint16, "F": np.float32, "F;16": np.float32}
_BYTES_PER_PIXEL = 32
_WORKING_BYTES = 16_000_000


def read_jxl(content: bytes, request: DecodeRequest) -> Frame:
    """Reads the picture, which libjxl turns upright. A repacked JPEG is read as that JPEG."""
    pillow_jxl = optional_module("pillow_jxl", extra="jxl", format_name="JPEG XL")
    # The decoder tells the size only after it has spent the memory.
    width, height, orientation, _ = _header(content)
    check_pixel_count(width, height)
    decoding = _BYTES_PER_PIXEL * width * height + _WORKING_BYTES
    request.afford(decoding + request.bytes_to_reduce(width, height))
    is_jpeg, facts, data, profile, metadata = pillow_jxl.Decoder(num_threads=0)(content)
    if is_jpeg:
        return read_jpeg(bytes(data), request)
    size = facts.width, facts.height
    if facts.mode in _DEEP_SAMPLES:
        image = Image.fromarray(to_8_bits(np.frombuffer(data, _DEEP_SAMPLES[facts.mode]).reshape(size[::-1])))
    elif len(data) == size[0] * size[1] * len(facts.mode):
        image = Image.frombytes(facts.mode, size, data)
    else:
        raise UnsupportedImage("JPEG XL", f"{facts.mode} with samples of over 8 bits")
    for box in metadata:
        if box.box_type == b"Exif":
            image.info["exif"] = bytes(box.data[4 + int.from_bytes(box.data[:4]) :])
        elif box.box_type == b"xml ":
            image.info["xmp"] = bytes(box.data)
    icc_profile, applied = bytes(profile) if profile else None, orientation_of(image, orientation)
    return Frame(image, size, facts=facts_of(image), icc_profile=icc_profile, applied=applied)


def may_be_animated(content: bytes) -> bool:
    """Whether the header tells of an animation, or of a second size or a preview, which come before that."""
    return _header(content)[3]


def _header(content: bytes) -> tuple[int, int, int, bool]:
    """Reads width, height, orientation, and whether one of the next three flags is set."""
    stream = memoryview(content)
    if not content.startswith(b"\xff\x0a"):
        kind, body, _ = next(box for box in boxes(stream) if box[0] in (b"jxlc", b"jxlp"))
        stream = body[4:] if kind == b"jxlp" else body
    bits = int.from_bytes(stream[2:14], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << count)
        return value

    def length() -> int:
        return 8 * (take(5) + 1) if is_small else take((9, 13, 18, 30)[take(2)]) + 1

    is_small = take(1)
    height, ratio = length(), take(3)
    width = height * _RATIOS[ratio - 1][0] // _RATIOS[ratio - 1][1] if ratio else length()
    has_extra_fields = not take(1) and take(1)
    return width, height, *((take(3) + 1, take(3) > 0) if has_extra_fields else (UPRIGHT, False))
