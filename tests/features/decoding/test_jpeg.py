import io
import re
import struct

import numpy as np
import pytest
from PIL import Image

from likewise.features.decoding.decode import decode
from likewise.features.decoding.memory import MAX_MEMORY, DecodeRequest
from likewise.features.decoding.readers.jpeg import read_jpeg
from likewise.features.errors import UndecodableImage, UnsupportedImage
from tests.features.pictures import blotches, encoded

END = b"\xff\xd9"
PICTURE = blotches(0, 333, 251)


def three_scans():
    """A baseline JPEG with a scan for each channel, put together from three grey ones."""
    greys = [encoded(channel, "JPEG") for channel in Image.fromarray(PICTURE).convert("YCbCr").split()]
    start = greys[0].index(b"\xff\xc0")
    frame = b"\xff\xc0\0\x11" + greys[0][start + 4 : start + 9] + b"\3\1\x11\0\2\x11\0\3\x11\0"
    content = greys[0][:start] + frame + greys[0][start + 13 : greys[0].index(b"\xff\xda")]
    for channel, grey in enumerate(greys, 1):
        content += b"\xff\xda\0\x08\1" + bytes([channel]) + grey[grey.index(b"\xff\xda") + 6 : -2]
    return content + END


KINDS = {
    "baseline": encoded(PICTURE, "JPEG"),
    "optimised": encoded(PICTURE, "JPEG", optimize=True, subsampling=0),
    "progressive": encoded(PICTURE, "JPEG", progressive=True),
    "restarts": encoded(PICTURE, "JPEG", restart_marker_rows=1),
    "progressive-restarts": encoded(PICTURE, "JPEG", progressive=True, restart_marker_blocks=50),
    "grey": encoded(PICTURE[..., 0], "JPEG"),
    "cmyk": encoded(Image.fromarray(PICTURE).convert("CMYK"), "JPEG"),
    "three-scans": three_scans(),
}
FLAWS = {
    "none": lambda content: content,
    "stray-bytes": lambda content: content.replace(b"\xff\xdb", b"\1\2\3\xff\xdb", 1),
    "jfif-version": lambda content: content.replace(b"JFIF\0\1", b"JFIF\0\7"),
    "zeros-in-scan-header": lambda content: content.replace(b"\x11\0\x3f\0", b"\x11\0\0\0", 1),
    "bytes-before-restart": lambda content: content.replace(b"\xff\xd1", bytes(20) + b"\xff\xd1", 1),
    "bytes-before-last-scan": lambda content: (bytes(20) + b"\xff\xda").join(content.rsplit(b"\xff\xda", 1)),
}


@pytest.mark.parametrize("side", [400, 120, 60, 30])
@pytest.mark.parametrize("kind", KINDS)
def test_the_pixels_are_those_of_pillow(kind, side):
    request, expected = DecodeRequest(side, None, MAX_MEMORY), Image.open(io.BytesIO(KINDS[kind]))
    expected.draft(None, request.least_size(*expected.size))
    assert np.array_equal(read_jpeg(KINDS[kind], request).image, expected)


@pytest.mark.parametrize("flaw", FLAWS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_whole_file_is_accepted_however_it_ends(kind, flaw):
    expected = decode(KINDS[kind], side=64).pixels
    for ending in (
        END,
        b"",
        b"\xff",
        bytes(500),
        bytes(500) + END,
        b"spare bytes" * 3 + END,
        END + b"\xff\xda",
    ):
        assert np.array_equal(decode(FLAWS[flaw](KINDS[kind])[:-2] + ending, side=64).pixels, expected), (
            ending
        )


@pytest.mark.parametrize("flaw", FLAWS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_file_is_refused_however_it_ends(kind, flaw):
    content = FLAWS[flaw](KINDS[kind])
    for kept in (0.25, 0.6, 0.95):
        for ending in (END, b""):
            with pytest.raises(UndecodableImage, match="truncated"):
                decode(content[: int(kept * len(content))] + ending, side=32)


@pytest.mark.parametrize("kind", ["progressive", "three-scans", "restarts"])
def test_a_file_that_is_cut_at_a_marker_is_refused(kind):
    for marker in re.finditer(rb"\xff[\xda\xd0-\xd7]", KINDS[kind]):
        with pytest.raises(UndecodableImage, match="truncated"):
            decode(KINDS[kind][: marker.start()] + END)


@pytest.mark.parametrize("kind", KINDS)
def test_a_copy_whose_second_half_was_never_written_is_refused(kind):
    content = KINDS[kind]
    with pytest.raises(UndecodableImage, match="truncated"):
        decode(content[: len(content) // 2].ljust(len(content), b"\0"))


def test_a_photo_may_lack_its_last_block():
    assert decode(encoded(blotches(0, 1200, 800), "JPEG")[:-12] + END).width == 1200


@pytest.mark.parametrize(("marker", "bits"), [(0xC1, 12), (0xC3, 16), (0xC5, 8), (0xF7, 8)])
def test_a_coding_that_is_not_read_is_not_called_damaged(marker, bits):
    header = struct.pack(">BBHB", 0xFF, marker, 17, bits)
    with pytest.raises(UnsupportedImage, match="unsupported kind of JPEG"):
        decode(KINDS["baseline"].replace(b"\xff\xc0\0\x11\x08", header))


def test_a_lossless_file_is_judged_by_its_data_too():
    # One-bit and two-bit codes for differences of 0 and ±1. All 64 × 64 differences are 0.
    table = b"\xff\xc4\0\x15\0\1\1" + bytes(14) + b"\0\1"
    header = b"\xff\xd8\xff\xc3\0\x0b\x08\0\x40\0\x40\1\1\x11\0" + table + b"\xff\xda\0\x08\1\1\0\1\0\0"
    for ending in (END, b""):
        assert np.array_equal(decode(header + bytes(512) + ending, side=8).pixels, np.full((8, 8, 3), 128))
        with pytest.raises(UndecodableImage, match="truncated"):
            decode(header + bytes(256) + ending)
