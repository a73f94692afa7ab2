"""A file that holds more than the picture shown of it is a copy only of one that holds the same."""

import io
import struct

import numpy as np
import pytest
import tifffile
from PIL import Image

from likewise.features.duplicates.contents import contents_of, have_same_frames
from likewise.storage.records import duplicates
from tests.features.decoding.test_other_formats import jxl, psd
from tests.features.decoding.test_raw import dng
from tests.features.pictures import encoded
from tests.pictures import picture


def frame(seed, size=(96, 64)):
    return Image.open(io.BytesIO(picture(seed, size=size))).convert("L").convert("RGB")


def sequence(kind, *seeds, size=(96, 64), **options):
    first, *rest = (frame(seed, size) for seed in seeds)
    options = {"duration": 100, "lossless": True, "quality": 90} | options if kind != "TIFF" else options
    first.save(file := io.BytesIO(), kind, save_all=True, append_images=rest, **options)
    return file.getvalue()


def tiff(*pages):
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        for pixels, options in pages:
            writer.write(pixels, **{"photometric": "rgb", "metadata": None} | options)
    return file.getvalue()


def groups(api):
    answer = api.get("/duplicates")
    assert answer["pending"] == 0
    return sorted(sorted(image["id"] for image in group["images"]) for group in answer["items"])


PIXELS = np.asarray(frame(1))
STILL = encoded(PIXELS, "PNG")
CLIP = b"\0\0\0\x18ftypmp42" + bytes(100)


@pytest.mark.slow
def test_among_files_with_one_opening_only_those_with_all_frames_alike_are_copies(api):
    api.upload([sequence("GIF", 1, seed, 9) for seed in range(2, 7)])
    api.upload([sequence("PNG", 1, 6, 9, size=(72, 48)), STILL, encoded(PIXELS, "BMP")])
    api.upload([sequence("TIFF", 1, 2, 3), sequence("TIFF", 1, 2, 4), sequence("TIFF", 1, 2)])
    api.upload([sequence("TIFF", 1, 2, 4, compression="tiff_lzw")])
    assert groups(api) == [[5, 6], [7, 8]]  # A scan of several pages is a document, and so no spare copy.


def test_a_raw_file_is_a_copy_only_of_one_with_its_sensor_data(api):
    pytest.importorskip("rawpy")
    raw = dng(PIXELS, PIXELS)
    api.upload([raw, encoded(PIXELS, "JPEG", quality=95), dng(PIXELS[::-1], PIXELS), raw + b"edited"])
    assert groups(api) == [[1, 4]]


def test_a_stored_verdict_on_first_frames_alone_is_made_again(api, library):
    api.upload([sequence("GIF", 1, 2), sequence("GIF", 1, 3)])
    basis = " ".join(["1", *(api.get(f"/images/{n}")["sha256"][:16] for n in (1, 2))])
    with library.stores.database.writing() as tx:
        duplicates.put_comparisons(tx, [duplicates.Comparison(1, 2, basis, True)])
    assert groups(api) == []


def are_whole_copies(a, b):
    contents = contents_of(a)
    return contents.may_equal(contents_of(b)) and (contents.frame_count == 1 or have_same_frames([a, b]))


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP", "AVIF"])
def test_an_animation_equals_only_one_with_its_frames_and_its_speed(kind):
    own = sequence(kind, 1, 2, 3)
    assert are_whole_copies(own, sequence("PNG", 1, 2, 2, 3, duration=[100, 50, 50, 100]))
    others = [sequence(kind, 1, 2, 4), sequence(kind, 1, 3, 2), sequence(kind, 1, 2), STILL]
    others += [sequence(kind, 1, 2, 3, duration=300), sequence("TIFF", 1, 2, 3)]
    assert not any(are_whole_copies(own, other) for other in others)


def heic_of(*seeds):
    file = pytest.importorskip("pillow_heif").from_pillow(frame(seeds[0]))
    for seed in seeds[1:]:
        file.add_from_pillow(frame(seed))
    file.save(saved := io.BytesIO())
    return saved.getvalue()


# A red frame and a blue one, from cjxl.
JXL_ANIMATION = bytes.fromhex(
    "ff0a41040158505c120808a002000064004b188b15c24902e6052400d8fffed0fb0300000000000000000808a04200005400"
    "4b188b15c249415e400200fa030000000000000000"
)
PLANES = PIXELS.transpose(2, 0, 1)
MORE = {
    "stereo JPEG": lambda: sequence("MPO", 1, 2),
    "motion photo": lambda: encoded(PIXELS, "JPEG") + CLIP,
    "layered PSD": lambda: psd(PLANES, layers=struct.pack(">Ih", 8, 1) + bytes(10)),
    "PSD with a selection": lambda: psd(PLANES[[0, 1, 2, 0]]),
    "layered TIFF": lambda: tiff((PIXELS, {"extratags": [(37724, 7, 6, b"layers")]})),
    "TIFF with infrared": lambda: tiff((PIXELS[..., [0, 1, 2, 0]], {"extrasamples": [0]})),
    "16-bit TIFF": lambda: tiff((PIXELS * np.uint16(257), {})),
    "float pages": lambda: tiff(*[(PIXELS / np.float32(n), {}) for n in (255, 300)]),
    "cut-out": lambda: encoded(np.dstack([PIXELS, 255 * np.tri(64, 96, 60, np.uint8)]), "PNG"),
    "icon": lambda: encoded(PIXELS, "ICO", sizes=[(48, 32), (96, 64)]),
    "HEIC burst": lambda: heic_of(1, 2),
    "JPEG XL animation": lambda: JXL_ANIMATION,
}
NO_MORE = {
    "JPEG": lambda: encoded(PIXELS, "JPEG"),
    "JPEG with a gain map": lambda: sequence("MPO", 1, 2, comment="hdrgm:Version"),
    "flat PSD": lambda: psd(PLANES),
    "TIFF with a preview": lambda: tiff((PIXELS, {}), (PIXELS[::2, ::2], {"subfiletype": 1})),
    "opaque RGBA": lambda: encoded(np.dstack([PIXELS, np.full((64, 96), 255, np.uint8)]), "PNG"),
    "animation that stands still": lambda: sequence("GIF", 1, 1),
    "HEIC": lambda: heic_of(1),
    "JPEG XL": lambda: jxl(PIXELS),
}


@pytest.mark.parametrize("name", MORE | NO_MORE)
def test_a_file_equals_its_flat_export_only_if_it_holds_no_more(name):
    content = (MORE | NO_MORE)[name]()
    assert are_whole_copies(content, STILL) == (name in NO_MORE)
    assert are_whole_copies(content, content)
