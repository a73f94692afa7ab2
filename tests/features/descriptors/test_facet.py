import numpy as np
import pytest
from scipy import ndimage, stats

from likewise.features.descriptors.facet import FACET
from tests.features.pictures import blotches


def described(grey):
    return FACET.describe([np.dstack([np.array(grey, np.uint8)] * 3)])[0].reshape(3, 8)


@pytest.mark.parametrize("turn", range(4))
def test_a_step_at_the_edge_worked_out_on_paper(turn):
    surface, waviness, _ = described(np.rot90([[0, 0, 0, 0, 160]], turn))
    # The slopes are 0, 0, 0, 80, 80: a coin that shows 80 with p = 0.4, so pq = 0.24.
    moments = [32, 80 * 0.24**0.5, 0.2 / 0.24**0.5, 1 / 0.24 - 6]
    np.testing.assert_allclose(surface, [0, 0, 80, *moments, 0.6 + 0.4 * 6401**0.5], rtol=1e-6)
    # Blurred, the heights are 0, 0, 10, 50, 110, and the slopes 0, 5, 25, 50, 30.
    np.testing.assert_allclose(waviness[:5], [0, 25, 50, 22, 326**0.5], rtol=1e-6)


def test_an_even_slope_has_no_spread_and_splits_into_waviness_and_roughness():
    # The heights 0, 160 are the waviness 50, 110 plus the roughness −50, 50.
    expected = [[slope] * 4 + [0, 0, 0, np.hypot(1, slope)] for slope in (80, 30, 50)]
    np.testing.assert_allclose(described([[0, 160]]), expected, rtol=1e-6)


def test_one_colour_is_flat():
    assert described(np.full((5, 7), 201)).tolist() == [[0, 0, 0, 0, 0, 0, 0, 1]] * 3


def test_slopes_in_two_dimensions_are_those_of_scipys_sobel_filter():
    grey = blotches()[..., 0].astype(float)
    slopes = np.hypot(ndimage.sobel(grey, 0), ndimage.sobel(grey, 1)).ravel() / 8
    quantiles = np.quantile(slopes, [0.1, 0.5, 1], method="nearest")
    expected = [*quantiles, slopes.mean(), slopes.std(), stats.skew(slopes), stats.kurtosis(slopes)]
    np.testing.assert_allclose(described(grey)[0, :7], expected, rtol=1e-4)
