import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import entropy
from skimage.feature import graycomatrix, graycoprops, hog

from likewise.features.descriptors.channels import grey_levels
from likewise.features.descriptors.haralick import DISTANCES, cooccurrences, haralick_features, statistics
from likewise.features.descriptors.hog import oriented_gradients
from tests.features.pictures import blotches


def test_cooccurrence_of_two_stripes():
    # Of the four directions, only the horizontal one pairs equal levels.
    [shares] = cooccurrences(np.array([[0, 0], [1, 1]], np.uint8), (1,))
    assert_allclose(shares[:2, :2], np.array([[1, 3], [3, 1]]) / 8)


def test_the_13_statistics_of_two_stripes():
    joint = entropy([1, 3, 3, 1])
    information = 2 * np.log(2) - joint
    expected = [5 / 16, 3 / 4, -1 / 2, 1 / 4, 5 / 8, 1, 1 / 4, entropy([1, 6, 1]), joint, 3 / 16]
    expected += [entropy([1, 3]), -information / np.log(2), np.sqrt(1 - np.exp(-2 * information))]
    assert_allclose(statistics(np.array([[[1, 3], [3, 1]]]) / 8)[0], expected)


@pytest.mark.parametrize(
    ("column", "name"),
    [(0, "ASM"), (1, "contrast"), (2, "correlation"), (3, "variance"), (4, "homogeneity"), (8, "entropy")],
)
def test_haralick_matches_scikit_image(column, name):
    levels = grey_levels(blotches()) // 8
    matrices = graycomatrix(levels, DISTANCES, np.arange(4) * np.pi / 4, 32, symmetric=True, normed=True)
    expected = graycoprops(matrices.mean(axis=3, keepdims=True), name)[:, 0]
    assert_allclose(haralick_features(blotches()).reshape(5, 13)[:, column], expected)


@pytest.mark.parametrize(("axes", "orientation"), [((0, 1, 2), 0), ((1, 0, 2), 4)])
def test_hog_of_a_ramp_has_one_orientation_in_four_equal_cells(axes, orientation):
    ramp = np.broadcast_to(np.arange(96, dtype=np.uint8)[:, None], (96, 96, 3)).transpose(axes)
    expected = np.zeros((100, 9))
    expected[:, orientation] = 0.5
    assert_allclose(oriented_gradients(ramp.copy()), expected.ravel(), atol=1e-6)


def test_hog_matches_scikit_image():
    pixels = blotches(0, 96, 96)
    expected = hog(grey_levels(pixels), 9, (16, 16), (2, 2))
    assert_allclose(oriented_gradients(pixels), expected, atol=1e-6)


@pytest.mark.parametrize("shape", [(1, 30), (30, 1), (4, 9), (9, 9)])
def test_directions_that_do_not_fit_are_left_out(shape):
    levels = np.random.default_rng(0).integers(0, 32, shape, dtype=np.uint8)
    each = graycomatrix(levels, DISTANCES, np.arange(4) * np.pi / 4, 32, symmetric=True, normed=True)
    for shares, total in zip(cooccurrences(levels, DISTANCES), each.sum(axis=3).T, strict=True):
        expected = total if total.any() else np.diag(np.bincount(levels.ravel(), minlength=32))
        assert_allclose(shares, expected / expected.sum())
