"""A coarse HSV histogram, with bins of their own for the greys, whose hue is only noise."""

import numpy as np
from numpy.typing import NDArray

from likewise.features.decoding.decode import Pixels
from likewise.features.descriptors.base import ClassicalDescriptor, Scaling
from likewise.features.descriptors.channels import hsv_bins
from likewise.features.descriptors.jit import kernel

HUES = 9
TONES = 3
GREYS = 5
LEVELS = 8
SIZE = HUES * TONES + GREYS


def _coarse_bins() -> NDArray[np.intp]:
    """Returns the histogram's bin for each bin of `hsv_bins`."""
    hue, saturation, value = np.indices((HUES, LEVELS, LEVELS)).reshape(3, -1)
    dark, pale, vivid = range(TONES)
    tone = np.select([value < LEVELS // 2, saturation < LEVELS // 2], [dark, pale], vivid)
    grey = HUES * TONES + value * GREYS // LEVELS
    return np.where((saturation == 0) | (value == 0), grey, hue * TONES + tone)


_COARSE_BINS = _coarse_bins()


def hsv_histogram(pixels: Pixels) -> NDArray[np.float64]:
    """Returns fractions of pixels: dark, pale and vivid for each hue from red on, then black to white."""
    bins = hsv_bins(pixels, HUES, LEVELS).ravel()
    counts = np.zeros((len(_COARSE_BINS), 4), np.uint32)
    _tally(bins, counts)
    return np.bincount(_COARSE_BINS.repeat(4), weights=counts.ravel(), minlength=SIZE) / bins.size


@kernel("void(uint16[::1], uint32[:, ::1])")
def _tally(bins: NDArray[np.uint16], counts: NDArray[np.uint32]) -> None:
    # Four tallies in turn: in a flat area, one counter would wait for its own last increment.
    for index in range(len(bins)):
        counts[bins[index], index & 3] += 1


HISTOGRAM = ClassicalDescriptor(
    name="histogram",
    size=SIZE,
    components=32,
    weight=0.5,
    aspect="colour",
    scaling=Scaling.SQUARE_ROOT,
    function=hsv_histogram,
    settings=(HUES, TONES, GREYS, LEVELS),
)
