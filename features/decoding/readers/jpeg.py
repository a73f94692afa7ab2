"""Reads JPEG files at a reduced size, and refuses those that lack part of their data.

libjpeg paints missing data grey and only warns. Pillow hides the warning, and simplejpeg raises it.
"""

import hashlib
import io
import math
import re
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import simplejpeg
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from likewise.features.decoding.facts.embedded import facts_of
from likewise.features.decoding.frames import Frame
from likewise.features.decoding.geometry import orientation_of, pixel_aspect, stretched
from likewise.features.decoding.memory import DecodeRequest, bytes_to_load, check_pixel_count
from likewise.features.errors import UnsupportedImage

SCAN, END, RESTART_INTERVAL = 0xDA, 0xD9, 0xDD
JPEG_LS = 0xF7
FRAMES = frozenset({*range(0xC0, 0xD0), JPEG_LS}) - {0xC4, 0xC8, 0xCC}
PROGRESSIVE = frozenset({0xC2, 0xCA})
ARITHMETIC = frozenset({0xC9, 0xCA})
LOSSLESS = 0xC3

_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")  # Restart markers are part of a scan's data.
_CODINGS = {0xC0, 0xC1, LOSSLESS, *PROGRESSIVE, *ARITHMETIC}
_END_MARKER = b"\xff\xd9"
# Parts of libjpeg's warnings.
_MISSING_DATA = ("premature end", "instead of RST")
_SPARE_DATA = "extraneous bytes before marker 0xd9"
# Random bits decode to about as many blocks as real data of that length.
_FILLER = hashlib.shake_128().digest(256).replace(b"\xff", b"\x7f")


class Segment(NamedTuple):
    marker: int
    body: bytes
    end: int  # in the file


def read_jpeg(content: bytes, request: DecodeRequest) -> Frame:
    coding, body, _ = frame_header(content)
    precision, height, channels = body[0], int.from_bytes(body[1:3]), body[5]
    if coding not in _CODINGS:
        raise UnsupportedImage("JPEG", "JPEG-LS, hierarchical, or lossless with arithmetic coding")
    if precision != 8 or channels not in (1, 3, 4):
        raise UnsupportedImage("JPEG", f"{channels} channels of {precision} bits")
    if not height:
        raise UnsupportedImage("JPEG", "no height in its header")
    with JpegImageFile(io.BytesIO(content)) as header:
        size, turn, aspect = header.size, orientation_of(header), pixel_aspect(header)
        check_pixel_count(*size)
        held = _coefficient_bytes(header, content)
        # libjpeg cannot reduce a lossless file.
        least_size = None if coding == LOSSLESS else request.least_size(*stretched(size, aspect))
        draft = header.draft(None, least_size) if least_size else None
        array = len(header.getbands()) * header.width * header.height
        loading = max(held, array) + bytes_to_load(header)
        request.afford(loading + request.bytes_to_reduce(*header.size))
        if held and not has_all_scans(content):
            raise EOFError
        image = None if coding == LOSSLESS else _flawless(content, header, is_reduced=header.size != size)
        if image is None:
            request.afford(loading + 3 * len(content))
            if not _is_whole(content, coding, request):
                raise EOFError
            image = _despite_flaws(content + _END_MARKER, least_size)
        facts, profile = facts_of(header), header.info.get("icc_profile")
        return Frame(image, size, turn, facts, profile, box=draft and draft[1], pixel_aspect=aspect)


def _flawless(content: bytes, header: JpegImageFile, *, is_reduced: bool) -> Image.Image | None:
    """Returns the picture at the drafted size, or None if libjpeg has anything to say of the file."""
    width, height = header.size if is_reduced else (0, 0)
    colours, layout = {"L": ("GRAY", "L"), "RGB": ("RGB", "RGB"), "CMYK": ("CMYK", "CMYK;I")}[header.mode]
    try:
        pixels = simplejpeg.decode_jpeg(content, colours, min_height=height, min_width=width, strict=True)
    except ValueError:
        return None
    return Image.frombuffer(header.mode, pixels.shape[1::-1], pixels, "raw", layout, 0, 1)


def _despite_flaws(content: bytes, least_size: tuple[int, int] | None) -> Image.Image:
    image = JpegImageFile(io.BytesIO(content))
    if least_size:
        image.draft(None, least_size)
    image.decodermaxblock = len(content)  # Arithmetic decoding cannot pause for more data.
    image.load()
    return image


def _is_whole(content: bytes, coding: int, request: DecodeRequest) -> bool:
    """Whether the scans hold all their blocks. Only the first warning is told, so harmless ones go first."""
    if coding in ARITHMETIC:  # Its data may end early by design.
        return any(segment.marker == END for segment in segments(content))
    data = bare(content)
    if not has_all_restarts(data):
        return False
    if coding == LOSSLESS:
        return _ignores_what_follows(data, coding, request)
    warning = _first_warning(data)
    if _SPARE_DATA in warning and data.endswith(bytes(64)):
        # Padding, or the part of an interrupted copy that was never written.
        data = data.rstrip(b"\0") + bytes(8)
        warning = _first_warning(data)
    if any(words in warning for words in _MISSING_DATA):
        if coding in PROGRESSIVE:
            return False
        # Some cameras drop the last few blocks.
        warning = _first_warning(data + _FILLER[: len(data) // 1000])
        return not warning or _SPARE_DATA in warning
    return not warning or _SPARE_DATA in warning or _ignores_what_follows(data, coding, request)


def _first_warning(data: bytes) -> str:
    try:
        simplejpeg.decode_jpeg(data + _END_MARKER, "GRAY", min_height=1, min_width=1, strict=True)
    except ValueError as warning:
        return str(warning)
    return ""


def _ignores_what_follows(data: bytes, coding: int, request: DecodeRequest) -> bool:
    """Whether any filler gives the same pixels, as after a whole scan. For flaws that hide the warning."""
    # Late progressive scans show only at full size.
    least_size = None if coding in (*PROGRESSIVE, LOSSLESS) else (1, 1)
    if least_size is None:
        header = JpegImageFile(io.BytesIO(data))
        request.afford(12 * header.width * header.height + 3 * len(data))
    fillers = (bytes(1024), _FILLER * 4)
    sums = {zlib.crc32(_despite_flaws(data + each + _END_MARKER, least_size).tobytes()) for each in fillers}
    return len(sums) == 1


def segments(content: bytes) -> Iterator[Segment]:
    """Yields the segments up to the first end marker, which is the last of them if the file has one."""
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
    """Returns the segment with the picture's precision, size and channels. Its marker names the coding."""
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
    """Returns only the tables and scans: no metadata, no stray bytes between segments, and no end marker."""
    is_sequential = frame_header(content).marker not in (*PROGRESSIVE, LOSSLESS)
    view = memoryview(content)
    pieces: list[bytes | memoryview] = [b"\xff\xd8"]
    for marker, body, end in segments(content):
        if marker == END or marker >= 0xE0:
            continue
        if marker == SCAN and is_sequential:
            body = body[:-3] + b"\0\x3f\0"  # Some phones write zeros for these, which no decoder reads.
        pieces.append(bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2) + body)
        if marker == SCAN:
            following = _MARKER.search(content, end)
            pieces.append(view[end : following.start() if following else None])
    return b"".join(pieces).rstrip(b"\xff")


def _coefficient_bytes(image: JpegImageFile, content: bytes) -> float:
    """Estimates what libjpeg holds of a freshly opened image.

    A JPEG of several scans is kept at full size, two bytes a sample, however small it is drawn.
    """
    assert image.fp
    channels_in_first_scan = content[content.rindex(b"\xff\xda", 0, image.fp.tell()) + 4]
    if not image.info.get("progressive") and channels_in_first_scan >= len(image.layer):
        return 0
    samples = sum(across * down for _, across, down, _ in image.layer)
    pixels = max(layer[1] for layer in image.layer) * max(layer[2] for layer in image.layer)
    return 2 * image.width * image.height * samples / pixels
