"""Reads PNG files, whatever the size of their metadata."""

import struct

from PIL import PngImagePlugin

from likewise.features.decoding.memory import DecodeRequest
from likewise.features.decoding.pillow import Frame, read_with
from likewise.features.errors import UnsupportedImage

_MOST_METADATA_BYTES = 16_000_000
_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")


def read_png(content: bytes, request: DecodeRequest) -> Frame:
    if content[12:16] == b"CgBI":
        raise UnsupportedImage("PNG", "Apple's variant for iOS apps")
    PngImagePlugin.MAX_TEXT_CHUNK = _MOST_METADATA_BYTES  # It limits a colour profile too.
    for dropped in ((), _TEXT_CHUNKS):
        try:
            return read_with(PngImagePlugin.PngImageFile, _without(dropped, content), request)
        except ValueError as error:
            if "MAX_TEXT" not in str(error):
                raise
    raise UnsupportedImage("PNG", f"a colour profile of over {_MOST_METADATA_BYTES // 1_000_000} MB")


def _without(kinds: tuple[bytes, ...], content: bytes) -> bytes:
    if not kinds:
        return content
    view, start = memoryview(content), 8
    kept = [view[:start]]
    while start + 8 <= len(content):
        length, kind = struct.unpack_from(">I4s", content, start)
        if kind not in kinds:
            kept.append(view[start : start + length + 12])
        start += length + 12
    return b"".join(kept)
