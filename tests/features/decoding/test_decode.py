import io
import subprocess
import sys
from datetime import datetime

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base

from likewise.features.decoding.decode import decode, encode_jpeg
from tests.features.pictures import FORMAT_NAMES, STORED, encoded, mean_error, quadrants, red_for_blue
from tests.shared_data import SHARED_DATA, needs_shared_data


@pytest.mark.parametrize("name", FORMAT_NAMES)
def test_each_format_is_recognised_and_reduced(name):
    picture = decode(encoded(quadrants(600, 400), name))
    assert (picture.format, picture.media_type) == (name, f"image/{name.lower()}")
    assert (picture.width, picture.height, picture.facts.taken_at) == (600, 400, None)
    assert picture.pixels.dtype == np.uint8 and picture.pixels.flags.c_contiguous
    assert mean_error(picture.pixels, quadrants(256, 171)) < 4


@pytest.mark.parametrize(
    ("size", "shape"), [((1, 1), (1, 1, 3)), ((5000, 1), (1, 256, 3)), ((2, 5000), (256, 1, 3))]
)
@pytest.mark.parametrize("name", ["JPEG", "PNG"])
def test_tiny_and_thin_pictures_are_neither_enlarged_nor_lost(name, size, shape):
    assert decode(encoded(Image.new("RGB", size), name)).pixels.shape == shape


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("name", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF"])
def test_a_picture_is_turned_upright_once(name, orientation):
    exif = Image.Exif()
    exif[Base.Orientation] = orientation
    picture = decode(encoded(STORED[orientation](quadrants(192, 128)), name, exif=exif), side=96)
    assert (picture.width, picture.height) == (192, 128)
    assert mean_error(picture.pixels, quadrants(96, 64)) < 6


@pytest.mark.parametrize("exif", [b"garbage", b"II*\0\x08\0\0\0\xff\xff\x12\x01", b"MM\0*\xff\xff\xff\xff"])
@pytest.mark.parametrize("name", ["JPEG", "PNG", "WEBP"])
def test_malformed_exif_does_not_cost_the_picture(name, exif):
    assert mean_error(decode(encoded(quadrants(), name, exif=b"Exif\0\0" + exif)).pixels, quadrants()) < 6


@pytest.mark.parametrize(
    ("text", "expected"),
    [("2021:07:04 18:30:05", datetime.fromisoformat("2021-07-04T18:30:05")), ("0000:00:00 00:00:00", None)],
)
def test_the_capture_time_comes_from_exif(text, expected):
    exif = Image.Exif()
    exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = text
    assert decode(encoded(quadrants(), "JPEG", exif=exif)).facts.taken_at == expected


def test_cmyk_becomes_srgb():
    content = encoded(Image.fromarray(quadrants()).convert("CMYK"), "JPEG")
    assert mean_error(decode(content).pixels, quadrants()) < 3


@pytest.mark.parametrize("mode", ["1", "P", "L"])
def test_an_opaque_picture_of_few_levels_keeps_them(mode):
    image = Image.fromarray(quadrants(1600, 1600)).convert(mode)
    expected = np.array(image.convert("RGB").reduce(100))
    assert mean_error(decode(encoded(image, "BMP"), side=16).pixels, expected) < 3


def test_lab_becomes_srgb():
    content = encoded(Image.fromarray(quadrants()).convert("LAB"), "TIFF")
    assert mean_error(decode(content).pixels, quadrants()) < 3


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
def test_an_embedded_profile_is_applied(mode):
    image = Image.fromarray(quadrants()).quantize().convert(mode)
    assert (
        mean_error(decode(encoded(image, "PNG", icc_profile=red_for_blue())).pixels, quadrants()[..., ::-1])
        < 1
    )


def test_a_broken_profile_is_ignored():
    assert (
        mean_error(decode(encoded(quadrants(), "PNG", icc_profile=b"broken" * 50)).pixels, quadrants()) == 0
    )


@pytest.mark.parametrize(
    ("name", "dtype", "black", "white"),
    [
        ("PNG", "<u2", 0, 65535),
        ("TIFF", ">u2", 0, 65535),
        ("TIFF", "<u2", 0, 4095),
        ("TIFF", "i4", 0, 2**31 - 1),
        ("TIFF", "f4", 0, 1),
        ("TIFF", "f4", 0, 255),
        ("TIFF", "f4", -500, 9000),
    ],
)
def test_deep_pictures_are_scaled_not_clipped(name, dtype, black, white):
    ramp = np.linspace(black, white, 256).astype(dtype)[None]
    assert np.abs(decode(encoded(ramp, name)).pixels[0, :, 0] - np.arange(256)).max() <= 1


def test_values_that_are_not_finite_become_black_or_white():
    values = np.array([[np.nan, -np.inf, 0.2, np.inf]], np.float32)
    assert decode(encoded(values, "TIFF")).pixels[0, :, 0].tolist() == [0, 0, 51, 255]


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_half_transparent_black_shows_as_grey(mode):
    image = Image.new("RGBA", (300, 300), (0, 0, 0, 128)).convert(mode)
    assert (decode(encoded(image, "PNG")).pixels == 127).all()


@pytest.mark.parametrize(
    ("name", "mode", "key"),
    [("PNG", "P", 0), ("GIF", "P", 0), ("PNG", "1", 0), ("PNG", "I;16", 0), ("PNG", "RGB", (0, 0, 0))],
)
def test_a_transparent_colour_shows_as_white(name, mode, key):
    assert (decode(encoded(Image.new(mode, (300, 300)), name, transparency=key)).pixels == 255).all()


@pytest.mark.parametrize("name", ["GIF", "PNG", "WEBP", "AVIF", "TIFF", "MPO"])
def test_the_first_of_several_frames_is_taken(name):
    picture = decode(encoded(quadrants(), name, save_all=True, append_images=[Image.new("RGB", (96, 64))]))
    assert picture.format == name.replace("MPO", "JPEG")
    assert mean_error(picture.pixels, quadrants()) < 6


def test_encoded_pixels_decode_again():
    assert mean_error(decode(encode_jpeg(quadrants())).pixels, quadrants()) < 5
    assert Image.open(io.BytesIO(encode_jpeg(quadrants()))).format == "JPEG"


def test_decoding_imports_no_heavy_library():
    program = "import sys, likewise.features.decoding.decode; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert not {"numba", "scipy", "skimage", "sklearn", "pillow_heif", "rawpy"} & set(loaded.stdout.split())


@pytest.mark.slow
@needs_shared_data
def test_every_ordinary_sample_file_decodes():
    paths = [path for path in SHARED_DATA.glob("formats/*/*") if path.parent.name != "LICENSES"]
    assert len(paths) > 200
    for path in paths:
        assert decode(path.read_bytes()).pixels.shape[2] == 3, path
