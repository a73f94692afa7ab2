import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import uniform_filter
from skimage.color import rgb2hsv
from skimage.measure import label

from likewise.features.descriptors.ccv import box_blur, coherence_counts, colour_coherence
from likewise.features.descriptors.channels import grey_levels, hsv_bins
from likewise.features.descriptors.histogram import hsv_histogram
from tests.features.pictures import blotches


def nonzero(vector):
    return {int(index): vector[index] for index in np.flatnonzero(vector)}


@pytest.mark.parametrize("hues", [8, 9])
def test_hsv_bins_match_scikit_image(hues):
    pixels = np.random.default_rng(0).integers(0, 256, (200, 200, 3), dtype=np.uint8)
    hue, saturation, value = np.moveaxis(rgb2hsv(pixels) + 1e-9, 2, 0)
    expected = (
        (hue * hues + 0.5) // 1 % hues * 64 + np.minimum(saturation * 8 // 1, 7) * 8 + value * 255 // 32
    )
    assert np.array_equal(hsv_bins(pixels, hues, 8), expected)


def test_grey_matches_pillow():
    pixels = np.random.default_rng(0).integers(0, 256, (201, 199, 3), dtype=np.uint8)
    assert np.array_equal(grey_levels(pixels), Image.fromarray(pixels).convert("L"))


def test_the_blur_matches_scipy():
    expected = uniform_filter(blotches().astype(float), (3, 3, 1), mode="nearest").round()
    assert np.array_equal(box_blur(blotches()), expected)


def test_a_region_is_coherent_from_one_percent_and_joins_across_corners():
    colours = np.zeros((20, 20), np.uint16)
    colours[[0, 1, 2, 3], [0, 1, 0, 1]] = 5
    colours[10, 10:13] = 5
    assert nonzero(coherence_counts(colours)) == {0: 393, 10: 4, 11: 3}


def test_ccv_of_a_red_and_blue_flag():
    flag = np.zeros((4, 200, 3), np.uint8)
    flag[:, :100, 0] = flag[:, 100:, 2] = 255
    # The blur leaves two seams of 0.5% each: (170, 0, 85) in bin (7, 7, 5) and (85, 0, 170) in (6, 7, 5).
    red, blue, first_seam, second_seam = 0o077, 0o577, 0o775, 0o675
    expected = {2 * red: 0.495, 2 * blue: 0.495, 2 * first_seam + 1: 0.005, 2 * second_seam + 1: 0.005}
    assert nonzero(colour_coherence(flag)) == pytest.approx(expected)


@pytest.mark.parametrize("shape", [(60, 80), (1, 300), (300, 1)])
@pytest.mark.parametrize("count", [2, 3, 512])
def test_coherence_matches_scikit_image_regions(shape, count):
    colours = np.random.default_rng(0).integers(0, count, shape, dtype=np.uint16)
    regions = label(colours + 1, connectivity=2)
    scattered = np.bincount(regions.ravel())[regions] < colours.size / 100
    assert np.array_equal(
        coherence_counts(colours), np.bincount((2 * colours + scattered).ravel(), minlength=1024)
    )


@pytest.mark.parametrize(
    ("colour", "expected_bin"),
    [
        ((100, 0, 0), 0),
        ((255, 180, 180), 1),
        ((255, 0, 10), 2),
        ((255, 10, 0), 2),
        ((0, 255, 0), 11),
        ((0, 0, 255), 20),
        ((0, 0, 20), 27),
        ((128, 130, 128), 29),
        ((255, 255, 250), 31),
    ],
)
def test_the_histogram_gives_each_colour_its_fraction(colour, expected_bin):
    dark_grey = (70, 70, 70)
    pixels = np.array([[colour, colour], [colour, dark_grey]], np.uint8)
    assert nonzero(hsv_histogram(pixels)) == {expected_bin: 0.75, 28: 0.25}
