import struct
import sys
from datetime import datetime

import numpy as np
import pillow_heif
import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base

from likewise.features.box import Box
from likewise.features.decoding.decode import decode
from likewise.features.decoding.formats import looks_like_image
from likewise.features.errors import MissingDecoder, UndecodableImage
from tests.features.pictures import STORED, blotches, heic, mean_error, quadrants, red_for_blue


@pytest.mark.parametrize("orientation", STORED)
def test_a_heic_is_turned_upright_once(orientation):
    exif = Image.Exif()
    exif[Base.Orientation] = orientation
    exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = "2021:07:04 18:30:05"
    picture = decode(heic(STORED[orientation](quadrants(192, 128)), exif=exif.tobytes()), side=96)
    assert (picture.format, picture.media_type) == ("HEIC", "image/heic")
    assert (picture.width, picture.height) == (192, 128)
    assert picture.facts.taken_at == datetime.fromisoformat("2021-07-04T18:30:05")
    assert mean_error(picture.pixels, quadrants(96, 64)) < 4


def test_a_large_one_is_reduced_without_seams_and_can_be_cropped():
    content = heic(quadrants(1802, 1202))
    assert mean_error(decode(content, side=96).pixels, quadrants(96, 64)) < 3
    corner = decode(content, side=30, crop=Box(0.6, 0.6, 1, 1)).pixels
    assert mean_error(corner, np.broadcast_to(quadrants()[-1, -1], (20, 30, 3))) < 3


@pytest.mark.parametrize("mode", ["RGB;16", "I;16"])
def test_ten_bits_are_scaled(mode):
    expected = quadrants() if mode == "RGB;16" else quadrants()[..., [0, 0, 0]]
    deep = (expected if mode == "RGB;16" else expected[..., 0]).astype("<u2") * 257
    content = heic(pillow_heif.from_bytes(mode, (96, 64), deep.tobytes()))
    assert mean_error(decode(content).pixels, expected) < 3


@pytest.mark.parametrize("mode", ["RGBA", "LA", "RGBa"])
def test_half_transparent_grey_is_shown_on_white(mode):
    image = Image.new("RGBA", (70, 64), (100, 100, 100, 128)).convert(mode)
    content = heic(pillow_heif.from_bytes(mode, image.size, image.tobytes()))
    assert np.abs(decode(content).pixels.astype(int) - 177).max() < 4


def test_an_embedded_profile_is_applied():
    assert (
        mean_error(decode(heic(quadrants(), icc_profile=red_for_blue())).pixels, quadrants()[..., ::-1]) < 3
    )


@pytest.mark.parametrize(
    ("primaries", "transfer", "stored", "shown"),
    [
        (12, 13, (234, 51, 35), (255, 0, 0)),  # sRGB's red in Display P3
        (9, 13, (208, 74, 34), (255, 0, 0)),  # and in BT.2020
        (9, 16, (97, 97, 97), (101, 101, 101)),  # 26 nits, the reference grey, in PQ
        (9, 18, (97, 97, 97), (101, 101, 101)),  # and in HLG
    ],
)
def test_a_colour_space_named_by_codes_is_converted(primaries, transfer, stored, shown):
    codes = {"color_primaries": primaries, "transfer_characteristics": transfer}
    content = heic(Image.new("RGB", (64, 64), stored), matrix_coefficients=6, full_range_flag=1, **codes)
    assert np.abs(decode(content).pixels[32, 32].astype(int) - shown).max() < 10


def test_malformed_exif_does_not_cost_the_picture():
    exif = Image.Exif()
    exif[Base.Make] = "Phone"
    content = heic(quadrants(), exif=exif.tobytes())
    assert (
        mean_error(decode(content.replace(b"MM\0*\0\0\0\x08", b"MM\0*\xff\xff\xff\xff")).pixels, quadrants())
        < 3
    )


@pytest.mark.parametrize("kept", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("tile_size", [0, 64])
def test_a_file_that_lacks_pixels_is_refused(kept, tile_size):
    content = heic(blotches(0, 256, 128), tile_size=tile_size)
    with pytest.raises(UndecodableImage, match="truncated"):
        decode(content[: int(kept * len(content))])


def test_too_many_pixels_are_refused_from_the_header():
    size = b"ispe" + bytes(4)
    content = heic(quadrants()).replace(
        size + struct.pack(">II", 96, 64), size + struct.pack(">II", 20_000, 20_000)
    )
    with pytest.raises(UndecodableImage, match="300 megapixels"):
        decode(content)


def test_without_the_extra_it_is_refused_with_the_command_until_that_has_run(monkeypatch):
    content = heic(quadrants())
    with monkeypatch.context() as uninstalled:
        uninstalled.setitem(sys.modules, "pillow_heif", None)
        assert looks_like_image(content[:4096])
        with pytest.raises(MissingDecoder, match=r'pip install "\.\[heic\]"'):
            decode(content)
    assert decode(content).format == "HEIC"
