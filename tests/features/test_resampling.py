import io

import numpy as np
import pytest
from PIL import Image

from likewise.features.decoding.decode import decode
from likewise.features.descriptors.channels import grey_image, grey_levels, sharing_grey
from likewise.features.resampling import resized, shrunk, without_padding

BILINEAR, HAMMING = Image.Resampling.BILINEAR, Image.Resampling.HAMMING


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)


@pytest.mark.parametrize("shape", [(1, 1), (1, 256), (256, 1), (2, 3), (96, 96), (171, 256), (256, 171)])
@pytest.mark.parametrize("side", [32, 96])
def test_grey_is_resized_as_by_pillow(shape, side):
    expected = Image.fromarray(noise(*shape)).resize((side, side), BILINEAR)
    assert np.array_equal(resized(noise(*shape), (side, side), BILINEAR), expected)


@pytest.mark.parametrize(
    ("shape", "size", "box"),
    [
        ((256, 384), (256, 171), None),
        ((384, 256), (171, 256), None),
        ((1, 300), (256, 1), None),
        ((500, 4), (3, 256), None),
        ((375, 511), (256, 188), (0, 0, 510.125, 374.5)),
    ],
)
def test_colour_is_resized_as_by_pillow(shape, size, box):
    padded = noise(*shape, 4)
    expected = Image.fromarray(padded[..., :3]).resize(size, HAMMING, box)
    assert np.array_equal(without_padding(resized(padded, size, HAMMING, box)), expected)


@pytest.mark.parametrize("shape", [(300, 400), (511, 300), (300, 3), (300, 512)])
def test_decoding_gives_pillows_pixels_on_either_path(shape):
    original, file = Image.fromarray(noise(*shape, 3)), io.BytesIO()
    original.save(file, "BMP")
    pixels = decode(file.getvalue()).pixels
    assert np.array_equal(pixels, original.resize(pixels.shape[1::-1], HAMMING))


@pytest.mark.parametrize("shape", [(1, 1), (5, 256), (171, 256)])
def test_a_tiny_square_is_within_a_level_of_pillows(shape):
    expected = np.asarray(Image.fromarray(noise(*shape, 3)).resize((8, 8), BILINEAR), int)
    assert abs(shrunk(noise(*shape, 3), 8) - expected).max() <= 1


def test_grey_is_pillows_and_shared_only_while_asked():
    pixels = noise(100, 100, 3)
    with sharing_grey([pixels]):
        assert grey_levels(pixels) is grey_levels(pixels)
        assert np.array_equal(grey_levels(pixels), grey_image(pixels))
    pixels[:] = 0
    assert not grey_levels(pixels).any()
