"""JPEG files, decoded at a reduced size, and refused if they lack part of their data.

libjpeg paints missing data grey and only warns. Pillow hides the warning, and simplejpeg raises it.
"""

import hashlib
import io
import zlib

import simplejpeg
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from .errors import UnsupportedImage
from .exif import capture_time, upright_turn
from .frames import Frame
from .jpeg_markers import (
    ARITHMETIC,
    END,
    LOSSLESS,
    PROGRESSIVE,
    bare,
    frame_header,
    has_all_restarts,
    has_all_scans,
    segments,
)
from .memory import Wish, bytes_to_load, check_pixel_count, coefficient_bytes

_CODINGS = {0xC0, 0xC1, LOSSLESS, *PROGRESSIVE, *ARITHMETIC}
_END_MARKER = b"\xff\xd9"
# Parts of libjpeg's warnings.
_MISSING_DATA = ("premature end", "instead of RST")
_SPARE_DATA = "extraneous bytes before marker 0xd9"
# Random bits decode to about as many blocks as real data of that length.
_FILLER = hashlib.shake_128().digest(256).replace(b"\xff", b"\x7f")


def read_jpeg(content: bytes, wish: Wish) -> Frame:
    coding = _checked_coding(content)
    with JpegImageFile(io.BytesIO(content)) as header:
        size = header.size
        check_pixel_count(*size)
        held = coefficient_bytes(header, content)
        least_size = None if coding == LOSSLESS else wish.least_size(*size)  # libjpeg cannot reduce it.
        draft = header.draft(None, least_size) if least_size else None
        array = len(header.getbands()) * header.width * header.height
        loading = max(held, array) + bytes_to_load(header)
        wish.afford(loading + wish.bytes_to_reduce(*header.size))
        if held and not has_all_scans(content):
            raise EOFError
        image = None if coding == LOSSLESS else _flawless(content, header, is_reduced=header.size != size)
        if image is None:
            wish.afford(loading + 3 * len(content))
            if not _is_whole(content, coding, wish):
                raise EOFError
            image = _despite_flaws(content + _END_MARKER, least_size)
        profile = header.info.get("icc_profile")
        return Frame(image, size, upright_turn(header), capture_time(header), profile, draft and draft[1])


def _checked_coding(content: bytes) -> int:
    frame = frame_header(content)
    precision, height, channels = frame.body[0], int.from_bytes(frame.body[1:3]), frame.body[5]
    if frame.marker not in _CODINGS:
        raise UnsupportedImage("JPEG", "JPEG-LS, hierarchical, or lossless with arithmetic coding")
    if precision != 8 or channels not in (1, 3, 4):
        raise UnsupportedImage("JPEG", f"{channels} channels of {precision} bits")
    if not height:
        raise UnsupportedImage("JPEG", "no height in its header")
    return frame.marker


def _flawless(content: bytes, header: JpegImageFile, *, is_reduced: bool) -> Image.Image | None:
    """The picture at the drafted size, or None if libjpeg has anything to say of the file."""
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


def _is_whole(content: bytes, coding: int, wish: Wish) -> bool:
    """Whether the scans hold all their blocks. Only the first warning is told, so harmless ones go first."""
    if coding in ARITHMETIC:  # Its data may end early by design.
        return any(segment.marker == END for segment in segments(content))
    data = bare(content)
    if not has_all_restarts(data):
        return False
    if coding == LOSSLESS:
        return _ignores_what_follows(data, coding, wish)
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
    return not warning or _SPARE_DATA in warning or _ignores_what_follows(data, coding, wish)


def _first_warning(data: bytes) -> str:
    try:
        simplejpeg.decode_jpeg(data + _END_MARKER, "GRAY", min_height=1, min_width=1, strict=True)
    except ValueError as warning:
        return str(warning)
    return ""


def _ignores_what_follows(data: bytes, coding: int, wish: Wish) -> bool:
    """Whether any filler gives the same pixels, as after a whole scan. For flaws that hide the warning."""
    # Late progressive scans show only at full size.
    least_size = None if coding in (*PROGRESSIVE, LOSSLESS) else (1, 1)
    if least_size is None:
        header = JpegImageFile(io.BytesIO(data))
        wish.afford(12 * header.width * header.height + 3 * len(data))
    fillers = (bytes(1024), _FILLER * 4)
    sums = {zlib.crc32(_despite_flaws(data + each + _END_MARKER, least_size).tobytes()) for each in fillers}
    return len(sums) == 1
