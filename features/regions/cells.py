"""What each cell of a grid over a picture holds: the network's token, and shares of colours."""

import numpy as np

from likewise.features.decoding.decode import Pixels
from likewise.features.descriptors.neural.aspects import DINOV2_FAST
from likewise.features.descriptors.neural.descriptor import square
from likewise.features.descriptors.neural.dinov2 import WIDTH, prepare
from likewise.features.descriptors.neural.sight import REGIONS_SIDE
from likewise.features.regions.codes import CELLS, Floats, unit

_SAMPLES = 3  # across a cell
_HUES = np.arange(6) * np.pi / 3 + 0.6
_LIGHTNESS = np.array([0.7, 1, 1], np.float32)  # It changes with the light, so it counts less.
# In CIELAB: four greys, and a dark and a bright shade of each hue.
_SHADES = _LIGHTNESS * np.array(
    [(light, 0, 0) for light in (10, 35, 60, 90)]
    + [(light, c * np.cos(hue), c * np.sin(hue)) for light, c in ((35, 35), (70, 45)) for hue in _HUES],
    np.float32,
)
_BLUR = 18


def tokens_of(pixels: Pixels, side: int = REGIONS_SIDE) -> Floats:
    """Gives a unit vector for each cell, in reading order. Raises `ModelUnavailable`."""
    return unit(DINOV2_FAST.network()(prepare(pixels, side, short_side=None))[1:, :WIDTH])


def colours_of(pixels: Pixels) -> Floats:
    """Gives shares of colours for each cell, in reading order. A pixel counts for all shades near it."""
    from skimage.color import rgb2lab  # slow to import

    colours = np.asarray(rgb2lab(square(pixels, CELLS * _SAMPLES)), np.float32).reshape(-1, 3) * _LIGHTNESS
    nearness = (np.einsum("ik,jk->ij", colours, _SHADES) - np.square(_SHADES).sum(axis=1) / 2) / _BLUR**2
    weights = np.exp(nearness - nearness.max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    shares: Floats = weights.reshape(CELLS, _SAMPLES, CELLS, _SAMPLES, -1).mean(axis=(1, 3))
    return shares.reshape(CELLS**2, -1)
