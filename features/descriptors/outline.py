"""The shape of the thing in a picture: which way its edge faces, in each part of its bounding box."""

import math

import numpy as np

from likewise.features.decoding.decode import Pixels
from likewise.features.descriptors import foreground
from likewise.features.descriptors.base import ClassicalDescriptor
from likewise.features.descriptors.foreground import GRID, Floats, Mask, extent
from likewise.features.descriptors.jit import kernel

_SIDE, _CELLS, _DIRECTIONS = 24, 6, 8
_LEFT_OUT, _ROOM = 0.01, 1.15  # the share of the mask beyond each edge of the box, and the frame around that
# 1 would keep the box's proportions, and 0 stretch it to a square. They vary with the angle of view.
_PROPORTIONS = 1 / 3
_BLUR = 0.8  # in steps of the frame
SIZE = _CELLS**2 * _DIRECTIONS

_PLACES = ((np.arange(_SIDE + 1) / _SIDE) - 0.5).astype(np.float32)
_CENTRES = ((np.arange(GRID) + 0.5) / GRID).astype(np.float32)
_GAPS = np.subtract.outer(np.arange(_CELLS) + 0.5, (np.arange(_SIDE) + 0.5) * _CELLS / _SIDE)
_POOLING = np.exp(-1.5 * np.minimum(_GAPS**2, 9), dtype=np.float32)
_ANGLES = np.arange(_DIRECTIONS) * 2 * np.pi / _DIRECTIONS
_SINES, _COSINES = np.sin(_ANGLES, dtype=np.float32), np.cos(_ANGLES, dtype=np.float32)


def outline_of(pixels: Pixels, mask: Mask) -> Floats:
    """Describes a mask, whatever its place and size in the picture, by a vector of unit length."""
    (top, bottom), (left, right) = extent(mask, _LEFT_OUT).tolist()
    wideness = (right - left) * pixels.shape[1] / ((bottom - top) * pixels.shape[0])
    rows = _sampling(top, bottom, max(wideness, 1) ** _PROPORTIONS)
    columns = _sampling(left, right, max(1 / wideness, 1) ** _PROPORTIONS)
    edges = np.zeros((_SIDE, _SIDE, _DIRECTIONS), np.float32)
    _fill_edges(rows @ (mask / mask.max()) @ columns.T, _SINES, _COSINES, edges)
    by_rows = (_POOLING @ edges.reshape(_SIDE, -1)).reshape(_CELLS, _SIDE, _DIRECTIONS)
    cells: Floats = np.sqrt(_POOLING @ by_rows).ravel()
    return cells / math.sqrt(cells @ cells)


def _sampling(start: float, end: float, room: float) -> Floats:
    """Returns the matrix that resamples one axis of a mask into the frame, with a blur."""
    length = (end - start) * _ROOM * room
    blur = max(_BLUR * length / _SIDE, 0.6 / GRID)
    gaps = np.subtract.outer((start + end) / 2 + length * _PLACES, _CENTRES) / blur
    weights: Floats = np.divide(np.exp(-0.5 * np.minimum(gaps * gaps, 36)), blur)
    return weights


@kernel("void(float32[:, ::1], float32[::1], float32[::1], float32[:, :, ::1])")
def _fill_edges(frame: Floats, sines: Floats, cosines: Floats, edges: Floats) -> None:
    for y in range(_SIDE):
        for x in range(_SIDE):
            falling, rising = frame[y + 1, x + 1] - frame[y, x], frame[y, x + 1] - frame[y + 1, x]
            down, right = falling - rising, falling + rising
            length = np.sqrt(down * down + right * right)
            if length > 0.01:
                for direction in range(_DIRECTIONS):
                    facing = max(down * sines[direction] + right * cosines[direction], 0) / length
                    edges[y, x, direction] = length * facing**4


OUTLINE = ClassicalDescriptor(
    name="outline",
    size=SIZE,
    components=32,
    weight=0.4,
    aspect="shape",
    function=lambda pixels: outline_of(pixels, foreground.foreground(pixels)),
    settings=(foreground.SETTINGS, _SIDE, _CELLS, _DIRECTIONS, _LEFT_OUT, _ROOM, _PROPORTIONS, _BLUR),
)
