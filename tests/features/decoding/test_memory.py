import struct
import subprocess
import sys
import zlib

import pytest
from PIL import Image

from likewise.features.decoding.decode import decode
from likewise.features.decoding.memory import MAX_MEMORY, DecodeRequest
from likewise.features.decoding.readers.jpeg import read_jpeg
from likewise.features.errors import NeedsMemory
from tests.features.pictures import encoded, heic, quadrants

PHONE = (16320, 12240)
MEASURE = """
import re, sys
from pathlib import Path
import pillow_heif
from likewise.features.decoding.decode import decode

def kilobytes(name):
    return int(re.search(name + r":\\s*(\\d+)", Path("/proc/self/status").read_text())[1])

content, before = Path(sys.argv[1]).read_bytes(), kilobytes("VmRSS")
decode(content)
print(1024 * (kilobytes("VmHWM") - before))
"""


def need_of(content, **options):
    with pytest.raises(NeedsMemory) as refusal:
        decode(content, memory=0, **options)
    return refusal.value.byte_count


def jpeg_header(**options):
    small = encoded(quadrants(), "JPEG", **options)
    return small.replace(struct.pack(">BHH", 8, 64, 96), struct.pack(">BHH", 8, *PHONE[::-1]))


def png_header(mode, size=PHONE):
    small = encoded(Image.new(mode, (8, 8)), "PNG")
    header = b"IHDR" + struct.pack(">II", *size) + small[24:29]
    return small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]


def test_a_200_megapixel_jpeg_is_decoded_at_an_eighth_of_its_size():
    # A flat grey JPEG repeats the same three bytes for every four blocks, so a small one can be stretched.
    small = encoded(Image.new("L", (32, 8), 128), "JPEG")
    header = small[:-5].replace(struct.pack(">BHH", 8, 8, 32), struct.pack(">BHH", 8, 12240, 16320))
    content = header + small[-5:-2] * (12240 * 16320 // 256) + small[-2:]
    picture = decode(content)
    assert (picture.width, picture.height, picture.pixels.shape) == (16320, 12240, (192, 256, 3))
    assert (picture.pixels == 128).all()
    assert read_jpeg(content, DecodeRequest(256, None, MAX_MEMORY)).image.size == (2040, 1530)


@pytest.mark.parametrize("side", [256, 1600])
def test_200_megapixels_fit_as_progressive_jpeg_and_as_rgb_png(side):
    assert 600e6 < need_of(jpeg_header(progressive=True), side=side) < MAX_MEMORY
    assert 800e6 < need_of(png_header("RGB"), side=side) < MAX_MEMORY


@pytest.mark.slow
def test_a_tiff_may_have_more_pixels_than_pillow_allows_by_default():
    picture = decode(encoded(Image.new("1", PHONE), "TIFF", compression="packbits"))
    assert (picture.width, picture.height) == PHONE


def test_a_baseline_jpeg_with_a_scan_for_each_channel_counts_as_heavy():
    content = jpeg_header()
    start = content.index(b"\xff\xda")
    one_channel = content[:start] + b"\xff\xda\0\x08\x01\x01\0\0\x3f\0" + content[start + 14 :]
    assert need_of(content) < 30e6 and need_of(one_channel) > 600e6


@pytest.mark.parametrize(
    "content",
    [jpeg_header(progressive=True, subsampling=0), png_header("RGBA"), png_header("L", (1, 200_000_000))],
    ids=["progressive-444", "rgba", "thin"],
)
def test_what_can_never_fit_is_refused_from_the_header(content):
    with pytest.raises(NeedsMemory, match=r"too many pixels.* MB"):
        decode(content)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("JPEG", "RGB", {"progressive": True}),
        ("PNG", "RGBA", {"compress_level": 1}),
        ("PNG", "I;16", {"compress_level": 1}),
        ("TIFF", "F", {}),
        ("TIFF", "RGB", {"compression": "packbits", "strip_size": 2**30}),
        ("TIFF", "RGB", {"tiffinfo": {274: 6}}),
        ("JPEG2000", "RGB", {}),
        ("WEBP", "RGB", {"method": 0}),
        ("HEIC", "RGB", {}),
    ],
    ids=str,
)
def test_the_estimate_covers_the_memory_that_is_really_used(name, mode, options, tmp_path):
    image = Image.new(mode, (3000, 2000), 1)
    content = heic(image) if name == "HEIC" else encoded(image, name, **options)
    (tmp_path / "file").write_bytes(content)
    used = int(subprocess.check_output([sys.executable, "-c", MEASURE, tmp_path / "file"]))
    # The slack is for code that is loaded on first use.
    assert used - 5e6 < need_of(content) < 2 * used
