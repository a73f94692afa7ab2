"""Recognises a file that an earlier import read while it was still being copied.

A copy either grows, or gets its whole length first and reads as zeros where nothing is written yet. Many such
files decode, and zeros may as well be black pixels, so only the finished file tells.
"""

import heapq
import re

from likewise.storage.blobs.base import content_hash
from likewise.storage.records.locations import Location

_LEAST_GAP = bytes(512)
_ZEROS = re.compile(b"\0*")
_MOST_GAPS = 16  # A download in several streams leaves one for each.


def gaps_in(content: bytes) -> str | None:
    """Lists the longest runs of zeros, as in "4096-8192 9000-12000"."""
    runs, end = [], 0
    while (start := content.find(_LEAST_GAP, end)) >= 0 and (zeros := _ZEROS.match(content, start)):
        runs.append((start, end := zeros.end()))
    longest = heapq.nlargest(_MOST_GAPS, runs, key=lambda run: run[1] - run[0])
    return " ".join(f"{start}-{end}" for start, end in longest) or None


def hash_as_begun(content: bytes, earlier: Location) -> str:
    """Returns the hash that the file had at the earlier look, if it was on its way to this content."""
    if len(content) < earlier.byte_size or (len(content) == earlier.byte_size and not earlier.gaps):
        return ""
    begun = bytearray(memoryview(content)[: earlier.byte_size])
    for gap in (earlier.gaps or "").split():
        start, end = map(int, gap.split("-"))
        begun[start:end] = bytes(end - start)
    return content_hash(bytes(begun))
