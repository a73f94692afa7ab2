"""HDR, pixels that are not square, files that open blank, and a further turn."""

import io
import struct

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageDraw
from PIL.ExifTags import Base

from likewise.features.box import Box
from likewise.features.decoding.decode import decode
from likewise.features.decoding.geometry import turn_between
from tests.features.hdr import HLG, PQ, as_hdr, hdr_png
from tests.features.pictures import STORED, blotches, encoded, heic, mean_error, quadrants, red_for_blue
from tests.metadata import exif

SCENE = quadrants()


def avif(pixels, transfer, **options):
    content = encoded(pixels, "AVIF", quality=100, subsampling="4:4:4", **options)
    start = content.index(b"colrnclx") + 8
    return content[:start] + struct.pack(">HH", 9, transfer) + content[start + 4 :]


def profile_with(transfer):
    """A profile whose copyright tag is made the `cicp` tag."""
    profile = bytearray(red_for_blue().replace(b"cprt", b"cicp"))
    (start,) = struct.unpack_from(">I", profile, profile.index(b"cicp") + 4)
    profile[start : start + 12] = b"cicp" + bytes([0, 0, 0, 0, 9, transfer, 0, 1])
    return bytes(profile)


HDR_FILES = {
    "AVIF": avif,
    "PNG": hdr_png,
    "PNG with a stand-in profile": lambda pixels, code: hdr_png(pixels, code, icc_profile=red_for_blue()),
    "PNG of narrow range": lambda pixels, code: hdr_png((16.5 + pixels / 255 * 219).astype("u1"), code, 0),
    "TIFF": lambda pixels, code: encoded(pixels, "TIFF", icc_profile=profile_with(code)),
}


@pytest.mark.parametrize("transfer", [PQ, HLG])
@pytest.mark.parametrize("name", HDR_FILES)
def test_hdr_looks_like_the_ordinary_picture(name, transfer):
    assert mean_error(decode(HDR_FILES[name](as_hdr(SCENE, transfer), transfer)).pixels, SCENE) < 4


def with_pasp(content):
    """Overwrites an AVIF's `colr` property, which says nothing but sRGB."""
    start = content.index(b"colrnclx")
    return content[:start] + b"pasp" + struct.pack(">II", 1, 2) + content[start + 12 :]


def float_tiff(pixels):
    tifffile.imwrite(file := io.BytesIO(), pixels / np.float32(255), photometric="rgb", resolution=(200, 100))
    return file.getvalue()


def tga(pixels):
    content = encoded(pixels, "TGA")[:-26]
    area = struct.pack("<H472xHH17x", 495, 1, 2)
    return content + area + struct.pack("<II", len(content), 0) + b"TRUEVISION-XFILE.\0"


def psd(pixels):
    resource = b"8BIM" + struct.pack(">HHIId", 1064, 0, 12, 2, 0.5)
    header = b"8BPS" + struct.pack(">H6xHIIHHII", 1, 3, *pixels.shape[:2], 8, 3, 0, len(resource))
    return header + resource + bytes(6) + pixels.transpose(2, 0, 1).tobytes()


TALL_PIXELS = {
    **{
        name: lambda pixels, name=name: encoded(pixels, name, dpi=(200, 100))
        for name in ("TIFF", "PNG", "JPEG", "BMP")
    },
    "EXIF": lambda pixels: encoded(pixels, "JPEG", exif=exif({Base.XResolution: 200, Base.YResolution: 100})),
    "GIF": lambda pixels: (content := encoded(pixels, "GIF"))[:12] + bytes([17]) + content[13:],
    "PCX": lambda pixels: (content := encoded(pixels, "PCX"))[:12] + b"\xc8\0" + content[14:],
    "AVIF": lambda pixels: with_pasp(encoded(pixels, "AVIF")),
    "HEIC": lambda pixels: heic(pixels, pixel_aspect_ratio=(1, 2)),
    "float TIFF": float_tiff,
    "TGA": tga,
    "PSD": psd,
}


@pytest.mark.parametrize("name", TALL_PIXELS)
def test_pixels_that_are_not_square_are_stretched(name):
    picture = decode(TALL_PIXELS[name](SCENE))
    assert (picture.width, picture.height) == (96, 128)
    assert mean_error(picture.pixels, quadrants(96, 128)) < 5


@pytest.mark.parametrize("name", ["TIFF", "JPEG", "PNG", "HEIC"])
def test_pixels_are_stretched_before_they_are_turned_and_cropped(name):
    tags = {Base.Orientation: 6, Base.XResolution: 200, Base.YResolution: 100}
    if name == "HEIC":
        content = heic(SCENE, exif=exif(tags), pixel_aspect_ratio=(1, 2))
    else:
        content = encoded(SCENE, name, exif=exif(tags), dpi=(200, 100))
    picture = decode(content, crop=Box(0, 0, 1, 0.5))
    assert (picture.width, picture.height) == (128, 96)
    assert mean_error(picture.pixels, np.rot90(quadrants(96, 128), -1)[:48]) < 5


@pytest.mark.parametrize("dpi", [(72, 73), (300, 1), (96, 64)])
def test_a_resolution_that_is_rounded_or_mistaken_stretches_nothing(dpi):
    assert decode(encoded(SCENE, "JPEG", dpi=dpi)).pixels.shape == SCENE.shape


def with_frames(name, first, *others):
    later = [each if isinstance(each, Image.Image) else Image.fromarray(each) for each in others]
    return encoded(first, name, save_all=True, append_images=later)


@pytest.mark.parametrize("name", ["GIF", "PNG", "WEBP", "AVIF"])
@pytest.mark.parametrize("ground", [0, 255])
def test_an_animation_that_opens_blank_shows_the_frame_that_has_faded_in(name, ground):
    fade = [(ground + (SCENE - float(ground)) * share).astype("u1") for share in (0.03, 0.3, 0.6, 1, 0)]
    assert mean_error(decode(with_frames(name, *fade)).pixels, SCENE) < 5


def test_an_animation_that_opens_transparent_shows_a_later_frame():
    hidden, seen = (np.dstack([blotches(), np.full((64, 96), alpha, "u1")]) for alpha in (0, 255))
    assert mean_error(decode(with_frames("PNG", hidden, seen)).pixels, blotches()) == 0


def test_a_first_frame_that_shows_something_or_has_no_better_stays():
    black = 0 * SCENE
    assert mean_error(decode(with_frames("PNG", SCENE // 3, SCENE)).pixels, SCENE // 3) == 0
    assert mean_error(decode(with_frames("PNG", black, black + 9)).pixels, black) == 0
    assert mean_error(decode(with_frames("PNG", black, blotches())[:-900]).pixels, black) == 0


def test_a_blank_page_is_passed_over_and_a_title_page_is_not():
    blank, title = (Image.new("RGB", (250, 250), "white") for _ in range(2))
    ImageDraw.Draw(title).text((100, 100), "I", "black")
    assert mean_error(decode(with_frames("TIFF", blank, title, SCENE)).pixels, np.array(title)) == 0
    assert mean_error(decode(with_frames("TIFF", title, SCENE)).pixels, np.array(title)) == 0


def test_a_blank_page_of_floats_is_passed_over_too():
    tifffile.imwrite(file := io.BytesIO(), np.float32([0 * SCENE, SCENE]), photometric="rgb")
    assert mean_error(decode(file.getvalue()).pixels, SCENE) == 0


@pytest.mark.parametrize("name", ["JPEG", "TIFF", "AVIF", "HEIC"])
def test_any_orientation_can_take_the_place_of_the_files_own(name):
    for wanted, own in zip(STORED, (6, 5, 8, 1, 6, 3, 2, 7), strict=True):
        stored, tags = STORED[wanted](SCENE).copy(), exif({Base.Orientation: own})
        content = heic(stored, exif=tags) if name == "HEIC" else encoded(stored, name, exif=tags)
        turn = turn_between(decode(content).facts.orientation or 1, wanted)
        picture = decode(content, turn=turn, crop=Box(0, 0, 1, 0.5))
        assert (picture.width, picture.height) == (96, 64)
        assert mean_error(picture.pixels, SCENE[:32]) < 5
