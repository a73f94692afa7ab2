"""Tells by a video's container whether it is cut short. FFmpeg would read what is there, and say nothing."""

import os
import struct
from typing import BinaryIO

_MOST_BOXES = 100_000
_BLOCK_BYTES = 4_096
_SEGMENT = b"\x18\x53\x80\x67"


def is_cut_short(file: BinaryIO, demuxer: str) -> bool:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(256)
    match demuxer:
        case "mov":
            return _has_a_cut_box(file, size)
        case "avi":
            return size < 8 + int.from_bytes(head[4:8], "little") < 2**32
        case "matroska":
            return size < _end_of_segment(head)
        case "mpegts":
            return size % 188 > 0 and size % 192 > 0
    return False


def may_be_half_copied(demuxer: str, size: int, earlier_size: int) -> bool:
    """Whether a file that need not state its length has a size at which a copy over itself would pause."""
    # A copy grows in whole blocks, or takes all its room at the start.
    return demuxer not in ("mov", "avi", "") and (size % _BLOCK_BYTES == 0 or size == earlier_size)


def _has_a_cut_box(file: BinaryIO, size: int) -> bool:
    """Looks at the boxes with the pictures and their index alone. Cameras append data of their own."""
    start = 0
    for _ in range(_MOST_BOXES):
        file.seek(start)
        length, kind, long_length = struct.unpack(">I4sQ", file.read(16).ljust(16, b"\0"))
        length = long_length if length == 1 else length
        if length < 8 or (start := start + length) >= size:
            return start > size and kind in (b"mdat", b"moov", b"moof")
    return False


def _end_of_segment(head: bytes) -> int:
    """Gives 0 if the length is left open, as a live recording leaves it."""
    if not 4 <= (start := head.find(_SEGMENT) + 4) < len(head):
        return 0
    width = 9 - head[start].bit_length()
    unknown = 2 ** (7 * width) - 1
    length = int.from_bytes(head[start : start + width]) & unknown
    return 0 if length == unknown else start + width + length
