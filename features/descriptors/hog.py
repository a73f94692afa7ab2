"""Histograms of oriented gradients.

Dalal and Triggs, "Histograms of oriented gradients for human detection", CVPR 2005. As in scikit-image,
a gradient votes for one bin of one cell, without the paper's interpolation.
"""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from likewise.features.decoding.decode import Pixels
from likewise.features.descriptors.base import ClassicalDescriptor
from likewise.features.descriptors.channels import grey_levels
from likewise.features.descriptors.jit import kernel

SIDE = 96
CELL = 16
ORIENTATIONS = 9
CLIP = 0.2
CELLS = SIDE // CELL


def oriented_gradients(pixels: Pixels) -> NDArray[np.float64]:
    """Returns overlapping blocks of 2×2 cells, row by row, each normalised by L2-Hys."""
    grey = np.array(Image.fromarray(grey_levels(pixels)).resize((SIDE, SIDE), Image.Resampling.BILINEAR))
    cells = np.zeros((CELLS, CELLS, ORIENTATIONS))
    _add_votes(grey, _orientations(), cells)
    blocks = np.concatenate((cells[:-1, :-1], cells[:-1, 1:], cells[1:, :-1], cells[1:, 1:]), axis=2)
    return _unit_length(np.minimum(_unit_length(blocks), CLIP)).ravel()


def _unit_length(blocks: NDArray[np.float64]) -> NDArray[np.float64]:
    lengths: NDArray[np.float64] = np.sqrt((blocks**2).sum(axis=2, keepdims=True) + 1e-10)
    return blocks / lengths


@cache
def _orientations() -> NDArray[np.uint8]:
    """Tabulates the unsigned orientation of each 8-bit gradient, at `[down + 255, right + 255]`."""
    down, right = np.ogrid[-255:256, -255:256]
    angle = np.where(down == 0, 0, np.arctan2(down, right) % np.pi)
    return np.asarray(angle * ORIENTATIONS / np.pi, np.uint8)


@kernel("void(uint8[:, ::1], uint8[:, ::1], float64[:, :, ::1])")
def _add_votes(grey: NDArray[np.uint8], orientations: NDArray[np.uint8], cells: NDArray[np.float64]) -> None:
    for y in range(SIDE):
        for x in range(SIDE):
            down = np.int64(grey[y + 1, x]) - np.int64(grey[y - 1, x]) if 0 < y < SIDE - 1 else 0
            right = np.int64(grey[y, x + 1]) - np.int64(grey[y, x - 1]) if 0 < x < SIDE - 1 else 0
            orientation = orientations[down + 255, right + 255]
            cells[y // CELL, x // CELL, orientation] += math.sqrt(down * down + right * right) / CELL**2


HOG = ClassicalDescriptor(
    name="hog",
    size=(CELLS - 1) ** 2 * 4 * ORIENTATIONS,
    components=120,
    weight=0.8,
    aspect="shape",
    function=oriented_gradients,
    settings=(SIDE, CELL, ORIENTATIONS, CLIP),
)
