"""Reads PNG files, whatever the size of their metadata, and the colour space that Pillow passes over."""

import struct
from collections.abc import Iterator
from dataclasses import replace

from PIL import PngImagePlugin

from likewise.features.decoding.colour import ColourCodes
from likewise.features.decoding.memory import DecodeRequest
from likewise.features.decoding.pillow import Frame, read_with
from likewise.features.errors import UnsupportedImage

_MOST_METADATA_BYTES = 16_000_000
_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
_PQ_PROFILE_NAME = b"ITUR_2100_PQ_FULL\0"  # By this name alone, HDR was marked before there was `cICP`.


def read_png(content: bytes, request: DecodeRequest) -> Frame:
    if content[12:16] == b"CgBI":
        raise UnsupportedImage("PNG", "Apple's variant for iOS apps")
    PngImagePlugin.MAX_TEXT_CHUNK = _MOST_METADATA_BYTES  # It limits a colour profile too.
    for _ in range(2):  # The second try is without the texts.
        try:
            return _with_colour_codes(read_with(PngImagePlugin.PngImageFile, content, request), content)
        except ValueError as error:
            if "MAX_TEXT" not in str(error):
                raise
        kept = (chunk for kind, chunk in _chunks(content) if kind not in _TEXT_CHUNKS)
        content = b"".join([content[:8], *kept])
    raise UnsupportedImage("PNG", f"a colour profile of over {_MOST_METADATA_BYTES // 1_000_000} MB")


def _with_colour_codes(frame: Frame, content: bytes) -> Frame:
    for kind, chunk in _chunks(content):
        if kind == b"IDAT":
            break
        if kind == b"cICP" and len(chunk) == 16:
            primaries, transfer, _, is_full_range = chunk[8:12]
            return replace(frame, colour_codes=ColourCodes(primaries, transfer, bool(is_full_range)))
        if kind == b"iCCP" and chunk[8:26] == _PQ_PROFILE_NAME:
            frame = replace(frame, colour_codes=ColourCodes(9, 16))
    return frame


def _chunks(content: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Yields each chunk's kind, and the whole of it."""
    view, start = memoryview(content), 8
    while start + 8 <= len(content):
        length, kind = struct.unpack_from(">I4s", content, start)
        yield kind, view[start : start + length + 12]
        start += length + 12
