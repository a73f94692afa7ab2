"""What survives resizing and recompression: a hash to find copies by, and a miniature to sift them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .channels import grey_levels
from .decoding import Pixels, checked_pixels
from .resampling import resized, shrunk

Miniatures = NDArray[np.uint8]
"""Rows of 32 × 32 brightness values, and then 8 × 8 pairs of chroma values."""

SIDE = 32
COLOUR_SIDE = 8
MINIATURE_BYTES = SIDE**2 + 2 * COLOUR_SIDE**2

# In levels of 255. A copy at a quarter of the size and JPEG quality 30 stays within them.
CHROMA_TOLERANCE = 7
PATCH_TOLERANCE = 9.0
OVERALL_TOLERANCE = 3.2

_PATCH = 4
_COSINES = np.cos(np.pi * np.outer(np.arange(1, 9), np.arange(SIDE) + 0.5) / SIDE)


class Sketch(NamedTuple):
    hash: int  # signed: the signs of 8 × 8 low frequencies
    miniature: bytes


def sketch(pixels: Pixels) -> Sketch:
    pixels = checked_pixels(pixels)
    grey = resized(grey_levels(pixels), (SIDE, SIDE), Image.Resampling.BILINEAR)
    colour = Image.fromarray(shrunk(pixels, COLOUR_SIDE)).convert("YCbCr")
    # Above 0, or rounding would decide the frequencies that a flat or symmetric picture lacks.
    bits = np.packbits(_COSINES @ grey @ _COSINES.T > SIDE)
    return Sketch(int(bits.view("<i8")[0]), grey.tobytes() + np.asarray(colour)[..., 1:].tobytes())


def look_the_same(
    miniatures: Miniatures, rows: NDArray[np.int64], others: NDArray[np.int64]
) -> NDArray[np.bool_]:
    """For each pair of rows. Colour goes first, since it rules out most at an eighth of the cost."""
    grey, chroma = miniatures[:, : SIDE**2], miniatures[:, SIDE**2 :]
    shift = np.abs(np.subtract(chroma[rows], chroma[others], dtype=np.int16))
    same: NDArray[np.bool_] = shift.max(axis=1) <= CHROMA_TOLERANCE
    squares = np.square(np.subtract(grey[rows[same]], grey[others[same]], dtype=np.float32))
    close = squares.mean(axis=1) <= OVERALL_TOLERANCE**2
    # Two products on white may differ only in a print or a strap, which the overall error hides.
    patches = squares[close].reshape(-1, SIDE // _PATCH, _PATCH, SIDE // _PATCH, _PATCH).mean(axis=(2, 4))
    close[close] = (patches <= PATCH_TOLERANCE**2).all(axis=(1, 2))
    same[same] = close
    return same
