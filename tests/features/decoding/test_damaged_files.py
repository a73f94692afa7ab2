import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest

from likewise.features.decoding.decode import decode
from likewise.features.errors import UndecodableImage
from tests.features.pictures import FORMAT_NAMES, blotches, encoded


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty file"),
        (b"BMW service notes, second draft", "not an image"),
        (encoded(blotches(), "EPS"), "unsupported format: PostScript"),
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "HEIC"),
        (b"\0\0\0\x18ftypmif1\0\0\0\0mif1heic", "HEIC"),
    ],
    ids=["empty", "text", "postscript", "heic", "generic-heif"],
)
def test_a_refusal_names_its_cause(content, cause):
    with pytest.raises(UndecodableImage, match=cause):
        decode(content)


@pytest.mark.parametrize("kept", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("name", FORMAT_NAMES)
def test_a_file_that_lacks_pixels_is_refused(name, kept):
    content = encoded(blotches(), name)
    with pytest.raises(UndecodableImage, match="truncated"):
        decode(content[: int(kept * len(content))])


@pytest.mark.parametrize("kept", [0.1, 0.3, 0.5, 0.9])
def test_part_of_a_progressive_jpeg_is_refused(kept):
    content = encoded(blotches(0, 600, 400), "JPEG", progressive=True)
    with pytest.raises(UndecodableImage, match="truncated"):
        decode(content[: int(kept * len(content))], side=32)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}], ids=str)
@pytest.mark.parametrize("ending", [b"", b"\xff", b"\xff\xd9and a video"])
def test_a_jpeg_with_all_its_pixels_is_accepted_however_it_ends(options, ending):
    for seed in range(10):
        content = encoded(blotches(seed), "JPEG", **options)
        assert np.array_equal(decode(content[:-2] + ending).pixels, decode(content).pixels)


def test_too_many_pixels_are_refused_from_the_header():
    png = encoded(blotches(), "PNG")
    header = b"IHDR" + struct.pack(">II", 20_000, 20_000) + png[24:29]
    with pytest.raises(UndecodableImage, match=r"too many pixels.*300 megapixels"):
        decode(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    jpeg = encoded(blotches(), "JPEG")
    with pytest.raises(UndecodableImage, match=r"too many pixels.*300 megapixels"):
        decode(jpeg.replace(struct.pack(">BHH", 8, 64, 96), struct.pack(">BHH", 8, 20_000, 20_000)))


@pytest.mark.parametrize("name", FORMAT_NAMES)
def test_a_damaged_file_gives_a_picture_or_a_refusal(name):
    random = np.random.default_rng(0)
    intact = np.frombuffer(encoded(blotches(0, 24, 16), name), np.uint8)
    for _ in range(60):
        damaged = intact.copy()
        damaged[random.integers(0, min(len(intact), 300), 2)] = random.integers(0, 256, 2)
        with suppress(UndecodableImage):
            assert decode(damaged.tobytes()).pixels.shape[2] == 3
