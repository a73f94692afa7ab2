import io
from itertools import product

import numpy as np
import pytest
import tifffile

from likewise.features.decoding.decode import decode
from likewise.features.errors import NeedsMemory, UndecodableImage, UnsupportedImage
from tests.features.pictures import STORED, blotches, encoded, mean_error

RGB = blotches(0, 40, 24)
RGB[0, 0], RGB[0, 1] = 0, 255
GREY = RGB[..., :1]
OPAQUE = np.full_like(GREY, 255)
LAYOUTS = {
    "grey": (GREY, "minisblack", []),
    "white-is-zero": (255 - GREY, "miniswhite", []),
    "grey-alpha": (np.dstack([GREY, OPAQUE]), "minisblack", [2]),
    "bands": (RGB, "minisblack", [0, 0]),
    "rgb": (RGB, "rgb", []),
    "rgba": (np.dstack([RGB, OPAQUE]), "rgb", [2]),
    "premultiplied": (np.dstack([RGB, OPAQUE]), "rgb", [1]),
    "rgb-infrared": (np.dstack([RGB, GREY]), "rgb", [0]),
    "cmyk": (np.dstack([255 - RGB, 0 * GREY]), "separated", []),
    "cmyk-alpha": (np.dstack([255 - RGB, 0 * GREY, OPAQUE]), "separated", [2]),
}


def tiff(values, **options):
    tifffile.imwrite(file := io.BytesIO(), values, **options)
    return file.getvalue()


def spread(levels, dtype):
    low, high = (0, 1) if dtype[0] == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return (low + levels / 255 * (high - low)).astype(dtype)


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "i1", "i2", "i4", "f2", "f4", "f8"])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.slow
def test_every_layout_gives_the_same_picture(layout, dtype):
    levels, photometric, extras = LAYOUTS[layout]
    expected = np.repeat(GREY, 3, axis=2) if photometric.startswith("min") else RGB
    for order, planes, compression in product("<>", ["contig", "separate"], [None, "zlib"]):
        values = spread(levels, dtype)
        options = {"photometric": photometric, "byteorder": order, "compression": compression}
        if values.shape[2] > 1:
            options |= {"planarconfig": planes, "extrasamples": extras}
            values = values.transpose(2, 0, 1) if planes == "separate" else values
        else:
            options |= {"bigtiff": planes == "separate", "tile": (16, 16) if planes == "separate" else None}
        assert mean_error(decode(tiff(values.squeeze(), **options)).pixels, expected) < 1.1, options


@pytest.mark.parametrize(
    ("dtype", "missing", "is_stated"),
    [
        ("f4", -3.4028235e38, True),
        ("f4", 3.4028235e38, False),
        ("f4", -999.9, True),
        ("f4", -9999, False),
        ("f4", np.nan, True),
        ("f8", -1.7976931348623157e308, False),
        ("f8", 0, True),
        ("i2", -32768, False),
        ("i4", -1, True),
    ],
)
def test_missing_data_does_not_set_the_range(dtype, missing, is_stated):
    heights, expected = (2000 + 4.0 * GREY[..., 0]).astype(dtype), GREY[..., 0].copy()
    heights[5:9], expected[5:9] = missing, 0
    content = tiff(heights, extratags=[(42113, "s", 0, str(missing))] if is_stated else [])
    assert mean_error(decode(content).pixels[..., 0], expected) < 0.5


@pytest.mark.parametrize("orientation", STORED)
def test_a_float_picture_is_turned_upright(orientation):
    content = tiff(STORED[orientation](RGB / 255), photometric="rgb", extratags=[(274, "H", 1, orientation)])
    picture = decode(content)
    assert (picture.width, picture.height, mean_error(picture.pixels, RGB)) == (40, 24, 0)


def test_a_palette_in_a_big_endian_bigtiff():
    palette = np.random.default_rng(0).integers(0, 256, (3, 256), np.uint16)
    content = tiff(GREY[..., 0], colormap=palette * 257, bigtiff=True, byteorder=">")
    assert mean_error(decode(content).pixels, palette.T[GREY[..., 0]]) == 0


@pytest.mark.parametrize("compression", [34712, 50001, 50002, 34887])
def test_a_compression_that_is_not_read_is_not_called_damaged(compression):
    plain = b"\3\1\3\0\1\0\0\0\1\0"
    content = encoded(RGB, "TIFF").replace(plain, plain[:-2] + compression.to_bytes(2, "little"))
    with pytest.raises(UnsupportedImage, match=r"unsupported kind of TIFF.*compression"):
        decode(content)


def test_a_float_picture_is_held_to_the_limits():
    content = tiff(RGB / 255, photometric="rgb")
    with pytest.raises(NeedsMemory):
        decode(content, memory=RGB.size * 8)
    with pytest.raises(UndecodableImage, match="truncated"):
        decode(content[:-100])
