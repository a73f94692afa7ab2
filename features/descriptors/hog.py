"""Histograms of oriented gradients.

Dalal and Triggs, "Histograms of oriented gradients for human detection", CVPR 2005. As in scikit-image,
a gradient votes for one bin of one cell, without the paper's interpolation.
"""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from likewise.features.compilation import kernel
from likewise.features.decoding.decode import Pixels
from likewise.features.descriptors.base import ClassicalDescriptor, Scaling
from likewise.features.descriptors.channels import grey_levels
from likewise.features.resampling import resized

SIDE = 96
CELL = 16
ORIENTATIONS = 9
CLIP = 0.2
CELLS = SIDE // CELL


def oriented_gradients(pixels: Pixels) -> NDArray[np.float64]:
    """Overlapping blocks of 2×2 cells, row by row, each normalised by L2-Hys."""
    grey = resized(grey_levels(pixels), (SIDE, SIDE), Image.Resampling.BILINEAR)
    cells = np.zeros((CELLS, CELLS, ORIENTATIONS))
    _add_votes(grey, _orientations(), cells)
    blocks = np.concatenate((cells[:-1, :-1], cells[:-1, 1:], cells[1:, :-1], cells[1:, 1:]), axis=2)
    return _unit_length(np.minimum(_unit_length(blocks), CLIP)).ravel()


def _unit_length(blocks: NDArray[np.float64]) -> NDArray[np.float64]:
    lengths: NDArray[np.float64] = np.sqrt((blocks**2).sum(axis=2, keepdims=True) + 1e-10)
    return blocks / lengths


@cache
def _orientations() -> NDArray[np.uint8]:
    """The bin of each gradient that 8 bits allow, at `[down + 255, right + 255]`. Orientation is unsigned."""
    down, right = np.ogrid[-255:256, -255:256]
    angle = np.where(down == 0, 0, np.arctan2(down, right) % np.pi)
    return np.asarray(angle * ORIENTATIONS / np.pi, np.uint8)


@kernel
def _add_votes(grey: NDArray[np.uint8], orientations: NDArray[np.uint8], cells: NDArray[np.float64]) -> None:
    for y in range(SIDE):
        for x in range(SIDE):
            at = y * SIDE + x
            down = np.int64(grey[at + SIDE]) - np.int64(grey[at - SIDE]) if 0 < y < SIDE - 1 else 0
            right = np.int64(grey[at + 1]) - np.int64(grey[at - 1]) if 0 < x < SIDE - 1 else 0
            cell, orientation = y // CELL * CELLS + x // CELL, orientations[(down + 255) * 511 + right + 255]
            cells[cell * ORIENTATIONS + orientation] += math.sqrt(down * down + right * right) / CELL**2


HOG = ClassicalDescriptor(
    name="hog",
    size=(CELLS - 1) ** 2 * 4 * ORIENTATIONS,
    components=120,
    weight=0.8,
    scaling=Scaling.NONE,
    function=oriented_gradients,
    settings=(SIDE, CELL, ORIENTATIONS, CLIP),
    revision=1,
)
