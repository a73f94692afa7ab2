"""Tells whether the clock of an MPEG stream starts again, as where recordings were joined end to end."""

import os
import re
from itertools import pairwise
from typing import BinaryIO

_SAMPLES, _SAMPLE_BYTES = 16, 200_000
_TICKS, _WRAP = 90_000, 2**33
# The head of a picture's packet, with its time in three groups of bits that each end in a one.
_STAMP = re.compile(rb"\0\0\x01\xe0..[\x80-\x8f][\x80\xc0].([\x21-\x3f]....)", re.DOTALL)


def has_a_restarted_clock(file: BinaryIO) -> bool:
    """A time then names two frames, so that neither could be sought."""
    size, times = file.seek(0, os.SEEK_END), []
    for start in range(0, size, max(size // _SAMPLES, _SAMPLE_BYTES)):
        file.seek(start)
        for stamp in map(int.from_bytes, _STAMP.findall(file.read(_SAMPLE_BYTES))):
            times.append((stamp >> 33 & 7) << 30 | (stamp >> 17 & 0x7FFF) << 15 | stamp >> 1 & 0x7FFF)
    # Frames are stored a little out of order, and the clock may run over.
    return any(2 * _TICKS < (before - after) % _WRAP < _WRAP / 2 for before, after in pairwise(times))
