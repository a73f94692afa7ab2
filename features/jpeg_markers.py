"""The segments of a JPEG file, and what their headers say (ITU-T T.81, annex B)."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

SCAN, END, RESTART_INTERVAL = 0xDA, 0xD9, 0xDD
JPEG_LS = 0xF7
FRAMES = frozenset({*range(0xC0, 0xD0), JPEG_LS}) - {0xC4, 0xC8, 0xCC}
PROGRESSIVE = frozenset({0xC2, 0xCA})
ARITHMETIC = frozenset({0xC9, 0xCA})
LOSSLESS = 0xC3

_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")  # Restart markers are part of a scan's data.


@dataclass(frozen=True)
class Segment:
    marker: int
    body: bytes
    end: int  # in the file


def segments(content: bytes) -> Iterator[Segment]:
    """The segments up to the first end marker, which is the last of them if the file has one."""
    position = 2
    while found := _MARKER.search(content, position):
        marker, start = found[0][1], found.end()
        if marker == END:
            yield Segment(END, b"", start)
            return
        position = start + max(2, int.from_bytes(content[start : start + 2]))
        if position > len(content):
            return
        yield Segment(marker, content[start + 2 : position], position)


def frame_header(content: bytes) -> Segment:
    """The segment with the picture's precision, size and channels. Its marker names the coding."""
    return next(segment for segment in segments(content) if segment.marker in FRAMES)


def has_all_scans(content: bytes) -> bool:
    """Whether the scans' headers cover the picture. A file that is cut between two scans has no other flaw.

    Before an end marker, an encoder may have left out fine detail of colour on purpose.
    """
    frame, is_ended = frame_header(content), False
    begun: set[int] = set()
    finished: dict[int, set[int]] = {channel: set() for channel in frame.body[6::3]}
    for segment in segments(content):
        is_ended = segment.marker == END
        if segment.marker == SCAN:
            first, last, bits = segment.body[-3:] if frame.marker in PROGRESSIVE else (0, 63, 0)
            for channel in segment.body[1:-3:2]:
                begun.add(channel)
                if bits & 0x0F == 0:
                    finished[channel].update(range(first, last + 1))
    are_whole = [len(coefficients) >= 64 for coefficients in finished.values()]
    return all(are_whole) or (is_ended and are_whole[0] and begun == set(finished))


def has_all_restarts(content: bytes) -> bool:
    """Whether the last scan has as many restart markers as its blocks call for."""
    last = {segment.marker: segment for segment in segments(content)}
    interval = int.from_bytes(last[RESTART_INTERVAL].body) if RESTART_INTERVAL in last else 0
    if not interval:
        return True
    frame, scan = frame_header(content).body, last[SCAN]
    sampling = {channel: divmod(pair, 16) for channel, pair in zip(frame[6::3], frame[7::3], strict=True)}
    own = sampling[scan.body[1]] if scan.body[0] == 1 else (1, 1)
    units = 1
    for axis, length in enumerate((frame[3:5], frame[1:3])):
        most = max(pair[axis] for pair in sampling.values())
        units *= math.ceil(int.from_bytes(length) * own[axis] / (8 * most))
    restarts = sum(content.count(bytes([0xFF, marker]), scan.end) for marker in range(0xD0, 0xD8))
    return restarts + 1 >= math.ceil(units / interval)


def bare(content: bytes) -> bytes:
    """Only the tables and scans: no metadata, no stray bytes between segments, and no end marker."""
    is_sequential = frame_header(content).marker not in (*PROGRESSIVE, LOSSLESS)
    view = memoryview(content)
    pieces: list[bytes | memoryview] = [b"\xff\xd8"]
    for segment in segments(content):
        if segment.marker == END or segment.marker >= 0xE0:
            continue
        body = segment.body
        if segment.marker == SCAN and is_sequential:
            body = body[:-3] + b"\0\x3f\0"  # Some phones write zeros for these, which no decoder reads.
        pieces.append(bytes([0xFF, segment.marker]) + (len(body) + 2).to_bytes(2) + body)
        if segment.marker == SCAN:
            following = _MARKER.search(content, segment.end)
            pieces.append(view[segment.end : following.start() if following else None])
    return b"".join(pieces).rstrip(b"\xff")
