"""Tells the thing in a picture from its background, on a small square grid.

It rests on the minimum barrier distance: how much the colour must vary along the easiest path from a seed.
Zhang et al., "Minimum barrier salient object detection at 80 FPS", ICCV 2015.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from likewise.features.decoding.decode import Pixels
from likewise.features.descriptors.channels import lab_colours, shrunk
from likewise.features.descriptors.jit import kernel

Floats = NDArray[np.float32]
Mask = Floats
"""For each of GRID by GRID cells of a picture, how surely it is of the thing: above 0, and up to 1."""

GRID = 48
_SAMPLES = 3  # across a cell
_SCANS = 3
_VISIBLE = 4.0  # the least difference in Lab that is not noise
_CLUTTER = 2.5  # how many times the background's own barriers the thing must stand out
_TRACE = 1e-4  # of every cell, so that a picture in which nothing stands out is its own foreground
_SURELY_OUTSIDE, _SURELY_INSIDE, _CORE = 0.3, 0.8, 7
SETTINGS = GRID, _SAMPLES, _SCANS, _VISIBLE, _CLUTTER, _TRACE
GUIDED_SETTINGS = *SETTINGS, _SURELY_OUTSIDE, _SURELY_INSIDE, _CORE

_FAR = np.float32(1e3)
_DEPTH = np.minimum.outer(*[np.minimum(np.arange(GRID), np.arange(GRID)[::-1])] * 2).ravel()
_BORDER, _MARGIN = np.flatnonzero(_DEPTH == 0), np.flatnonzero(_DEPTH == 2)
_CORNERS = np.array([0, GRID - 1, GRID * (GRID - 1), GRID**2 - 1])


def foreground(pixels: Pixels) -> Mask:
    """Finds what the picture's border does not reach without a change of colour. The result is read-only."""
    return _foreground_of(shrunk(pixels, GRID, _SAMPLES).tobytes())


@lru_cache(maxsize=64)  # Two descriptors ask in turn, for each picture of a batch.
def _foreground_of(cells: bytes) -> Mask:
    barriers = _from_border(lab_colours(np.frombuffer(cells, np.uint8).reshape(GRID, GRID, 3)))
    threshold = min(_threshold(barriers), max(0.6 * float(barriers.max()), _VISIBLE / 2))
    mask: Mask = (barriers / threshold - 0.5).clip(_TRACE, 1)
    mask.flags.writeable = False
    return mask


def guided_foreground(pixels: Pixels, guess: Floats) -> Mask:
    """Moves the edges of a coarse mask, of any size and from 0 to 1, to where the colours change."""
    from scipy.ndimage import minimum_filter, zoom  # slow to import, and the decoders do without

    colours = lab_colours(shrunk(pixels, GRID, _SAMPLES))
    guess = zoom(guess, GRID / len(guess), order=1, mode="nearest", grid_mode=True)
    barriers, core = _from_border(colours), minimum_filter(guess, _CORE)
    # A plain background stays one, whatever the guess.
    possible = (barriers / _VISIBLE - 0.5).clip(0, 1)
    outside = _from_seeds(colours, (guess < _SURELY_OUTSIDE) | (possible == 0))
    inside = _from_seeds(colours, (core > _SURELY_INSIDE * core.max()) & (possible == 1))
    nearer_inside = 1.5 * outside / (np.minimum(inside, _threshold(barriers)) + _VISIBLE / 2) - 0.5
    mask: Mask = np.maximum(possible * nearer_inside.clip(0, 1), _TRACE)
    return mask


def extent(mask: Mask, left_out: float) -> NDArray[np.float64]:
    """Returns `[[top, bottom], [left, right]]` in fractions, with this share of the mask beyond each edge."""
    totals = np.zeros((2, GRID + 1))
    totals[0, 1:], totals[1, 1:] = mask.sum(axis=1), mask.sum(axis=0)
    totals = totals.cumsum(axis=1)
    shares = totals[0, -1] * left_out, totals[0, -1] * (1 - left_out)
    return np.array([np.interp(shares, running, np.arange(GRID + 1)) / GRID for running in totals])


def _threshold(barriers: Floats) -> float:
    return _VISIBLE + _CLUTTER * float(np.sort(barriers.take(_MARGIN))[len(_MARGIN) // 2])


def _from_border(colours: Floats) -> Floats:
    """Starts each path at the corner that is most like its first cell, as the thing may cross the border."""
    cells = colours.reshape(-1, 3)
    border, corners = cells.take(_BORDER, axis=0), cells.take(_CORNERS, axis=0)
    nearest = corners[((corners**2).sum(axis=1) - 2 * border @ corners.T).argmin(axis=1)]
    return _barriers(cells, _BORDER, nearest)


def _from_seeds(colours: Floats, is_seed: NDArray[np.bool_]) -> Floats:
    return _barriers(colours.reshape(-1, 3), np.flatnonzero(is_seed), colours[is_seed])


def _barriers(cells: Floats, seeds: NDArray[np.intp], first_colours: Floats) -> Floats:
    squares = np.full(GRID**2, _FAR**2)
    _scan(cells, seeds, first_colours, np.empty((GRID**2, 6), np.float32), squares)
    return np.sqrt(squares).reshape(GRID, GRID)


@kernel("void(float32[:, ::1], intp[::1], float32[:, ::1], float32[:, ::1], float32[::1])")
def _scan(cells: Floats, seeds: NDArray[np.intp], first: Floats, ranges: Floats, squares: Floats) -> None:
    # A cell keeps the least and the greatest of each channel along its best path so far.
    for at in range(GRID**2):
        for channel in range(3):
            ranges[at, channel], ranges[at, channel + 3] = -_FAR, _FAR
    for number, at in enumerate(seeds):
        squares[at] = 0
        for channel in range(3):
            own, other = cells[at, channel], first[number, channel]
            ranges[at, channel], ranges[at, channel + 3] = min(own, other), max(own, other)
            squares[at] += (own - other) ** 2
    for scan in range(_SCANS):
        start, step = (GRID**2 - 1, -1) if scan % 2 else (0, 1)
        for y in range(GRID):
            for x in range(GRID):
                place = start + step * (y * GRID + x)
                here = np.uint32(place)  # unsigned, which spares numba's test for negative indices
                light, a, b = cells[here, 0], cells[here, 1], cells[here, 2]
                for back in (GRID * (y > 0), 1 * (x > 0)):
                    last = np.uint32(place - step * back)
                    low = min(ranges[last, 0], light), min(ranges[last, 1], a), min(ranges[last, 2], b)
                    high = max(ranges[last, 3], light), max(ranges[last, 4], a), max(ranges[last, 5], b)
                    square = (high[0] - low[0]) ** 2 + (high[1] - low[1]) ** 2 + (high[2] - low[2]) ** 2
                    if square < squares[here]:
                        squares[here] = square
                        ranges[here, 0], ranges[here, 1], ranges[here, 2] = low
                        ranges[here, 3], ranges[here, 4], ranges[here, 5] = high
