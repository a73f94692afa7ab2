"""The colours of the thing in a picture, as a soft histogram in a perceptual space."""

import math

import numpy as np
from numpy.typing import NDArray

from likewise.features.decoding.decode import Pixels
from likewise.features.descriptors import foreground
from likewise.features.descriptors.base import ClassicalDescriptor
from likewise.features.descriptors.channels import lab_colours, shrunk
from likewise.features.descriptors.foreground import GRID, Floats, Mask
from likewise.features.descriptors.jit import kernel

# The space is Lab, bent as people name colours: light and shade count less, and a tint more than vividness.
_LIGHTNESS, _TINT, _VIVID = 0.7, 1.5, 16.0
_SPACING, _BLUR = 14.0, 10.0  # between bins, and of a vote
_POWER = 0.75  # Below 1, a second colour counts for more than its area.
_CENTRE = 0.3  # the deviation of the votes' weight from the middle, as a fraction of the picture
_STEP, _LEVELS, _TINTS = 3.5, 21, 37  # Votes are first counted on this finer grid.


def _blur(fine: NDArray[np.integer], bins: NDArray[np.integer]) -> Floats:
    """Returns the share that each bin gets of a vote at each place, along one axis."""
    shares: Floats = np.exp(-0.5 * ((_SPACING * bins[:, None] - _STEP * fine) / _BLUR) ** 2, dtype=np.float32)
    return shares


_AXIS = np.arange(-4, 5)
_BY_LEVEL, _BY_TINT = _blur(np.arange(_LEVELS), np.arange(6)), _blur(np.arange(_TINTS) - _TINTS // 2, _AXIS)
_BY_TINT[_BY_TINT < 1e-6] = 0  # Their products would be subnormal, and slow.
_IS_SEEN = np.hypot.outer(_AXIS, _AXIS) < 4.5  # No colour of sRGB lies in the corners.
_MIDDLE = np.exp(-0.5 * (((np.arange(GRID) + 0.5) / GRID - 0.5) / _CENTRE) ** 2, dtype=np.float32)
_CENTRAL = np.outer(_MIDDLE, _MIDDLE)
SIZE = len(_BY_LEVEL) * int(_IS_SEEN.sum())


def colours_under(pixels: Pixels, mask: Mask) -> Floats:
    """Returns the histogram of the pixels under a mask, of unit length."""
    # One pixel of each cell: a mean would turn red and white stripes pink.
    colours, votes = lab_colours(shrunk(pixels, GRID, 1)), np.zeros((_LEVELS, _TINTS, _TINTS), np.float32)
    _vote(colours.reshape(-1, 3), (mask * _CENTRAL).ravel(), votes)
    levels = (_BY_LEVEL @ votes.reshape(_LEVELS, -1)).reshape(-1, _TINTS, _TINTS)
    bins: Floats = (_BY_TINT @ levels @ _BY_TINT.T)[:, _IS_SEEN].ravel() ** _POWER
    return bins / math.sqrt(bins @ bins)


@kernel("void(float32[:, ::1], float32[::1], float32[:, :, ::1])")
def _vote(colours: Floats, weights: Floats, votes: Floats) -> None:
    grey = _TINTS // 2 + 0.5
    for at in range(len(colours)):
        light, a, b = colours[at, 0], colours[at, 1], colours[at, 2]
        scale = _TINT / _STEP / np.sqrt(1 + np.sqrt(a * a + b * b) / _VIVID)
        level = np.uint32(light * (_LIGHTNESS / _STEP) + 0.5)
        votes[level, np.uint32(grey + a * scale), np.uint32(grey + b * scale)] += weights[at]


PALETTE = ClassicalDescriptor(
    name="palette",
    size=SIZE,
    components=48,
    weight=0.5,
    aspect="colour",
    function=lambda pixels: colours_under(pixels, foreground.foreground(pixels)),
    settings=(foreground.SETTINGS, _LIGHTNESS, _TINT, _VIVID, _SPACING, _BLUR, _POWER, _CENTRE, _STEP),
)
