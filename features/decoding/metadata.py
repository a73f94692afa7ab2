"""Reads the orientation, and the boxes of a container. Malformed metadata counts as absent."""

import struct

from PIL import Image
from PIL.ExifTags import Base

UPRIGHT_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def upright_turn(image: Image.Image) -> Image.Transpose | None:
    try:
        return UPRIGHT_TURNS.get(image.getexif().get(Base.Orientation, 1))
    except Exception:
        return None


def is_cut_short(content: bytes) -> bool:
    """Whether the box with the pixels reaches past the end. Other trailing data is no concern."""
    start = 0
    while start + 16 <= len(content):
        size, kind, long_size = struct.unpack_from(">I4sQ", content, start)
        size = long_size if size == 1 else size
        if size < 8:  # Zero means "the rest of the file".
            return False
        start += size
        if kind == b"mdat" and start > len(content):
            return True
    return False
