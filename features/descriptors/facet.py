"""Facet features: how steep the picture is, read as a landscape whose height is its brightness.

After Chinga, Gregersen and Dougherty, "Paper surface characterisation by laser profilometry and image
analysis", 2003, as Emrich et al. cite it. They give only the size; see docs/reference/descriptors.md.
"""

import numpy as np
from numpy.typing import NDArray

from likewise.features.decoding.decode import Pixels
from likewise.features.descriptors.base import ClassicalDescriptor, Scaling
from likewise.features.descriptors.channels import grey_levels

Surface = NDArray[np.float32]

# Powers of two in every denominator keep the filters exact, so an even slope has no spread at all.
BLUR = (1 / 16, 4 / 16, 6 / 16, 4 / 16, 1 / 16)
SOBEL_ALONG, SOBEL_ACROSS = (-1 / 2, 0, 1 / 2), (1 / 4, 2 / 4, 1 / 4)
# The first decile stands in for the least slope, which is 0 in nearly every photograph.
QUANTILES = (0.1, 0.5, 1.0)


def facet_statistics(pixels: Pixels) -> NDArray[np.float64]:
    """Computes eight statistics of the slopes for each of the surface, its waviness and its roughness."""
    surface = grey_levels(pixels).astype(np.float32)
    waviness = _filtered(surface, BLUR, BLUR)
    return np.concatenate([_statistics(_slopes(part)) for part in (surface, waviness, surface - waviness)])


def _slopes(surface: Surface) -> Surface:
    """Returns the steepness of the plane through each 3×3 neighbourhood, in grey levels a pixel."""
    down = _filtered(surface, SOBEL_ALONG, SOBEL_ACROSS)
    right = _filtered(surface, SOBEL_ACROSS, SOBEL_ALONG)
    return np.sqrt(down * down + right * right).ravel()


def _statistics(slopes: Surface) -> NDArray[np.float64]:
    """Returns the quantiles, mean, standard deviation, skewness, excess kurtosis and relative area."""
    ordered = np.sort(slopes)
    quantiles = [ordered[round(quantile * (len(ordered) - 1))] for quantile in QUANTILES]
    mean = slopes.mean(dtype=np.float64)
    deviations = slopes - mean
    squares = deviations * deviations
    variance = squares.mean()
    skewness, kurtosis = 0.0, 0.0
    if variance > 1e-12:
        skewness = (squares * deviations).mean() / variance**1.5
        kurtosis = (squares * squares).mean() / variance**2 - 3
    area = np.sqrt(1 + slopes * slopes).mean()
    return np.array([*quantiles, mean, np.sqrt(variance), skewness, kurtosis, area])


def _filtered(surface: Surface, down: tuple[float, ...], right: tuple[float, ...]) -> Surface:
    """Applies a separable filter, with the edge pixels repeated outwards."""
    height, width = surface.shape
    padded = np.pad(surface, len(down) // 2, mode="edge")
    rows = np.zeros((height, padded.shape[1]), np.float32)
    for shift, weight in enumerate(down):
        rows += weight * padded[shift : shift + height]
    result = np.zeros((height, width), np.float32)
    for shift, weight in enumerate(right):
        result += weight * rows[:, shift : shift + width]
    return result


FACET = ClassicalDescriptor(
    name="facet",
    size=24,
    components=24,
    weight=0.5,
    scaling=Scaling.STANDARDISE,
    function=facet_statistics,
    settings=(BLUR, SOBEL_ALONG, SOBEL_ACROSS, QUANTILES),
)
