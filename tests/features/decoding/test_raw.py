import io
import sys
from datetime import datetime

import numpy as np
import pytest
import tifffile
from PIL import Image
from PIL.ExifTags import IFD, Base

from likewise.features.decoding.decode import decode
from likewise.features.decoding.facts.embedded import cr3_facts, tiff_facts
from likewise.features.decoding.formats import format_of, looks_like_image
from likewise.features.errors import MissingDecoder, UndecodableImage
from tests.features.pictures import STORED, encoded, mean_error, quadrants

TAKEN, TAKEN_AT = "2021:07:04 18:30:05", datetime.fromisoformat("2021-07-04T18:30:05")
XYZ_TO_SRGB = [32406, -15372, -4986, -9689, 18758, 415, 557, -2040, 10570]
SCENE = quadrants(384, 256)
SCENE[:24] = 255  # White, so that automatic brightness changes nothing.
# Unlike the scene, so that a test can tell which was read.
PREVIEW = 255 - SCENE


def small(pixels):
    return np.array(Image.fromarray(pixels).resize((96, 64), Image.Resampling.BOX))


def dng(scene, preview, orientation=1, *, as_jpeg=True, is_dng=True):
    """A preview in the first directory and an RGGB mosaic below it, as in a NEF too."""
    light = ((scene / 255 + 0.055) / 1.055) ** 2.4
    rows, columns = np.indices(scene.shape[:2])
    mosaic = (light[rows, columns, rows % 2 + columns % 2] * 65535).astype(np.uint16)
    tags = [(Base.Make, "s", 0, "Maker"), (Base.Orientation, "H", 1, orientation)]
    tags += [(Base.DateTimeOriginal, "s", 0, TAKEN), (Base.AsShotNeutral, "2I", 3, [1] * 6)]
    tags += [(Base.ColorMatrix1, "2i", 9, [part for n in XYZ_TO_SRGB for part in (n, 10_000)])]
    tags += [(Base.DNGVersion, "B", 4, (1, 4, 0, 0))] * is_dng
    pattern = [(Base.CFARepeatPatternDim, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    first = {"data": preview}
    if as_jpeg:  # tifffile has no JPEG codec, but takes a finished strip under another codec's name.
        strips = iter([encoded(preview, "JPEG", quality=95)])
        first = {"data": strips, "shape": preview.shape, "dtype": "u1", "compression": "zlib"}
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as tiff:
        tiff.write(
            **first, rowsperstrip=len(preview), subfiletype=1, subifds=1, extratags=tags, metadata=None
        )
        tiff.write(mosaic, photometric="cfa", extratags=pattern, metadata=None)
    if as_jpeg:
        file.seek(0)
        with tifffile.TiffFile(file) as tiff:
            tiff.pages[0].tags["Compression"].overwrite(7)
            tiff.pages[0].tags["PhotometricInterpretation"].overwrite(6)
    return file.getvalue()


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize(("shrink", "expected"), [(2, PREVIEW), (8, SCENE)], ids=["preview", "sensor"])
def test_a_raw_is_upright_from_a_large_preview_or_else_from_the_sensor(orientation, shrink, expected):
    store = STORED[orientation]
    picture = decode(dng(store(SCENE), store(PREVIEW[::shrink, ::shrink]), orientation), side=96)
    assert (picture.format, picture.width, picture.height) == ("RAW", 384, 256)
    assert (picture.facts.taken_at, picture.facts.camera) == (TAKEN_AT, "Maker")
    assert mean_error(picture.pixels, small(expected)) < 6


def test_a_preview_that_is_upright_already_is_not_turned_again():
    picture = decode(dng(STORED[6](SCENE), PREVIEW, 6), side=96)
    assert (picture.width, picture.height) == (384, 256)
    assert mean_error(picture.pixels, small(PREVIEW)) < 6


def test_an_uncompressed_preview_serves_too():
    assert mean_error(decode(dng(SCENE, PREVIEW, as_jpeg=False), side=96).pixels, small(PREVIEW)) < 6


def test_a_damaged_preview_gives_way_to_the_sensor():
    content = dng(SCENE, PREVIEW).replace(b"\xff\xda\0\x0c", b"\xff\xd9\0\x0c", 1)
    assert mean_error(decode(content, side=96).pixels, small(SCENE)) < 6


@pytest.mark.parametrize("kept", [0.01, 0.5, 0.9])
def test_a_half_copied_file_is_refused_although_its_preview_is_whole(kept):
    content = dng(SCENE, PREVIEW)
    with pytest.raises(UndecodableImage, match="damaged RAW"):
        decode(content[: int(kept * len(content))])


def test_sensor_data_makes_a_tiff_a_raw_but_a_cameras_tags_do_not():
    assert format_of(dng(SCENE, PREVIEW, is_dng=False)).name == "RAW"
    tags = {Base.Make: "NIKON CORPORATION", Base.Model: "NIKON D850", Base.DNGVersion: b"\1\4\0\0"}
    assert decode(encoded(SCENE, "TIFF", tiffinfo=tags)).format == "TIFF"


@pytest.mark.parametrize(
    "head",
    [b"II*\0\x10\0\0\0CR\2\0", b"\0\0\0\x18ftypcrx ", b"FUJIFILMCCD-RAW 0201", b"IIRO\x08\0", b"IIU\0\x18\0"],
)
def test_other_kinds_are_told_by_their_first_bytes(head):
    assert looks_like_image(head) and format_of(head).name == "RAW"


@pytest.mark.parametrize(
    "head", [b"", b"\0\0\0\x18ftypmp42", b"\0\0\0\x14ftypqt  ", b"<?xpacket", b"\0\5\x16\7"]
)
def test_videos_and_sidecars_do_not_look_like_images(head):
    assert not looks_like_image(head)


def test_the_capture_time_is_found_in_each_kind_of_container():
    nested, flat = Image.Exif(), Image.Exif()
    nested.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = flat[Base.DateTimeOriginal] = TAKEN
    assert tiff_facts(b"MMOR" + nested.tobytes()[10:]).taken_at == TAKEN_AT
    assert cr3_facts(b"\0\0\0\x0cftypcrx \0\0\0\x40CMT2" + flat.tobytes()[6:]).taken_at == TAKEN_AT


def test_without_the_extra_it_is_refused_with_the_command_until_that_has_run(monkeypatch):
    content = dng(SCENE, PREVIEW)
    with monkeypatch.context() as uninstalled:
        uninstalled.setitem(sys.modules, "rawpy", None)
        with pytest.raises(MissingDecoder, match=r'pip install "\.\[raw\]"'):
            decode(content)
    assert decode(content).format == "RAW"
