import struct

import numpy as np
import pytest
from PIL import Image, ImageDraw, PngImagePlugin

from likewise.features.box import Box
from likewise.features.decoding.decode import decode
from likewise.features.decoding.formats import looks_like_image
from likewise.features.decoding.readers.jxl import _header
from likewise.features.errors import NeedsMemory, UndecodableImage, UnsupportedImage
from tests.features.pictures import blotches, encoded, mean_error, quadrants, red_for_blue


def psd(planes, *, mode=3, bits=8, is_packed=False, layers=b""):
    count, height, width = planes.shape
    header = b"8BPS" + struct.pack(">H6xHIIHH8xI", 1, count, height, width, bits, mode, len(layers)) + layers
    if not is_packed:
        return header + b"\0\0" + planes.tobytes()
    rows = [bytes([width - 1]) + row.tobytes() for row in planes.reshape(-1, width)]
    return header + b"\0\1" + struct.pack(">H", width + 1) * len(rows) + b"".join(rows)


def jxl(picture, **options):
    import pillow_jxl  # noqa: F401

    return encoded(picture, "JXL", **{"lossless": True, "effort": 1} | options)


FILES = {
    "JPEG2000": lambda picture: encoded(picture, "JPEG2000"),
    "ICO": lambda picture: encoded(picture, "ICO", sizes=[(48, 32), (96, 64)], bitmap_format="bmp"),
    "PNM": lambda picture: encoded(picture, "PPM"),
    "TGA": lambda picture: encoded(picture, "TGA", compression="tga_rle"),
    "QOI": lambda picture: encoded(picture, "QOI"),
    "DDS": lambda picture: encoded(picture, "DDS"),
    "PCX": lambda picture: encoded(picture, "PCX"),
    "SGI": lambda picture: encoded(picture, "SGI"),
    "PSD": lambda picture: psd(picture.transpose(2, 0, 1)),
    "JXL": lambda picture: jxl(picture, use_container=True),
}


@pytest.mark.parametrize("name", FILES)
def test_each_format_is_read_within_limits_and_refused_if_cut(name):
    content = FILES[name](blotches())
    picture = decode(content)
    assert (picture.format, mean_error(picture.pixels, blotches())) == (name, 0)
    assert looks_like_image(content[:4096]) == (name != "TGA")
    with pytest.raises(NeedsMemory):
        decode(content, memory=1000)
    with pytest.raises(UndecodableImage, match="truncated"):
        decode(content[: len(content) // 2])


@pytest.mark.parametrize(
    "content",
    [b"P1\n# a\n2 1\n0 1\n", b"P2 2 1 7 7 0", b"P4\n2 1\n\x40", b"P5 2 1 65535\n\xff\xff\0\0"],
)
def test_each_kind_of_pnm(content):
    assert decode(content).pixels[0, :, 0].tolist() == [255, 0]


@pytest.mark.parametrize("size", [(8, 16), (96, 64), (33, 700), (9000, 3), (64, 64), (120, 100)])
@pytest.mark.parametrize("is_boxed", [False, True])
def test_the_size_of_a_jpeg_xl_is_told_from_its_header(size, is_boxed):
    assert _header(jxl(Image.new("L", size), use_container=is_boxed))[:2] == size


@pytest.mark.parametrize("is_packed", [False, True])
@pytest.mark.parametrize("selections", [1, 2])
def test_saved_selections_in_a_psd_change_nothing(selections, is_packed):
    planes = np.dstack([blotches(), blotches(1)[..., :selections]]).transpose(2, 0, 1)
    assert mean_error(decode(psd(planes, is_packed=is_packed)).pixels, blotches()) == 0


def test_a_tga_whose_fourth_byte_is_unused_is_opaque():
    content = encoded(np.dstack([blotches(), 0 * blotches()[..., 0]]), "TGA")
    assert mean_error(decode(content).pixels, blotches()) == 0


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b'<?xml version="1.0"?>\n<!-- a logo -->\n<svg xmlns="http://www.w3.org/2000/svg"/>', "SVG"),
        (b"<svg></svg>", "SVG"),
        (b"v/1\x01\x02\0\0\0channels", "OpenEXR"),
        (b"gimp xcf v011\0", "XCF"),
        (bytes(128) + b"DICM", "DICOM"),
        (psd(np.zeros((3, 4, 4), np.uint16), bits=16), "PSD"),
        (encoded(quadrants(), "BMP")[:30] + b"\4" + encoded(quadrants(), "BMP")[31:], "BMP"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_read_is_named(content, name):
    with pytest.raises(UnsupportedImage, match=f"unsupported.*{name}"):
        decode(content)


@pytest.mark.parametrize(
    "head",
    [
        b"P1 10 20 are the priorities",
        b"P2 1 2 3 go",
        b"P4 10 20\nnotes",
        b"\0\0\1\0" + bytes(100),
        b"\0\0\1\xba" + bytes(100),
        b"\0\0\2\0" + bytes(8) + b"\1\0\1\0\x18\0",
        b"<!DOCTYPE html><svg></svg>",
    ],
)
def test_other_files_do_not_look_like_pictures(head):
    assert not looks_like_image(head)


@pytest.mark.parametrize("megabytes", [2, 17])
def test_a_png_may_have_much_metadata(megabytes):
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", " " * megabytes * 1_000_000, zip=True)
    content = encoded(quadrants(), "PNG", pnginfo=text, icc_profile=red_for_blue() + bytes(2_000_000))
    assert mean_error(decode(content).pixels, quadrants()[..., ::-1]) < 1


def logo(fill, outline=None, mark=None):
    image = Image.new("RGBA", (300, 300))
    ImageDraw.Draw(image).ellipse((40, 40, 260, 260), fill, outline, width=4)
    if mark:
        ImageDraw.Draw(image).rectangle((20, 130, 60, 170), mark)
    return image


@pytest.mark.parametrize(
    ("image", "ground"),
    [
        (logo("white"), 64),
        (logo("#e0e0e0").convert("LA"), 64),
        (logo("#ffffff60"), 64),
        (logo(None, "white"), 64),
        (logo("white", mark="red"), 64),
        (logo("white").quantize(), 64),
        (logo("white", "black"), 255),
        (logo("black"), 255),
        (logo("#feeeab"), 255),
    ],
)
def test_the_ground_is_white_unless_that_hides_the_picture(image, ground):
    content = encoded(image, "PNG")
    for options in ({}, {"side": 1600}, {"crop": Box(0, 0, 0.1, 0.1)}):
        assert decode(content, **options).pixels[0, 0].tolist() == [ground] * 3
    assert decode(content).pixels.std() > 10
