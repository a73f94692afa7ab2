"""Pillow's resizing of 8-bit pictures, to the bit, in kernels that take a fraction of its time."""

from functools import lru_cache
from typing import TypeAlias

import numpy as np
from PIL.Image import Resampling

from likewise.features.mixing import (
    COLOUR_TAPS,
    FRACTION_BITS,
    Integers,
    Samples,
    drop_padding,
    mix_columns,
    mix_rows,
)

Box: TypeAlias = tuple[float, float, float, float]


def resized(samples: Samples, size: tuple[int, int], method: Resampling, box: Box | None = None) -> Samples:
    """Of grey (h, w), or of RGBX (h, w, 4) that `suits_colour`. `method` is bilinear or Hamming."""
    height, width = samples.shape[:2]
    left, top, right, bottom = box or (0, 0, width, height)
    # Each pass rounds, so their order shows in the last bit. This is Pillow's choice.
    if height - size[1] > max(0, 2 * (width - size[0])):
        return _across(_down(samples, size[1], method, top, bottom), size[0], method, left, right)
    return _down(_across(samples, size[0], method, left, right), size[1], method, top, bottom)


def suits_colour(width: int, columns: int) -> bool:
    """Down to over half the width, which is what a JPEG decoder leaves to be done."""
    return width >= COLOUR_TAPS and width < columns * COLOUR_TAPS / 2


def shrunk(pixels: Samples, side: int) -> Samples:
    """RGB to a tiny square, bilinearly. Rows go first, which is faster, and within a level of Pillow's."""
    columns = _down(pixels, side, Resampling.BILINEAR, 0, len(pixels)).swapaxes(0, 1).copy()
    return _down(columns, side, Resampling.BILINEAR, 0, len(columns)).swapaxes(0, 1).copy()


def without_padding(padded: Samples) -> Samples:
    """From RGBX to RGB."""
    pixels = np.empty((*padded.shape[:2], 3), np.uint8)
    drop_padding(padded, padded.size // 4, pixels)
    return pixels


def _across(samples: Samples, columns: int, method: Resampling, start: float, stop: float) -> Samples:
    if samples.ndim == 2:  # Whole rows mix fastest, and grey is cheap to transpose.
        return _down(samples.T.copy(), columns, method, start, stop).T.copy()
    height, width, _ = samples.shape
    if not suits_colour(width, columns):
        raise ValueError(f"cannot resize colour from {width} to {columns} columns")
    firsts, weights = _weights(width, columns, method, start, stop, COLOUR_TAPS)
    mixed = np.empty((height, columns, 4), np.uint8)
    mix_columns(samples, height, width, firsts, weights, columns, mixed)
    return mixed


def _down(samples: Samples, rows: int, method: Resampling, start: float, stop: float) -> Samples:
    firsts, weights = _weights(len(samples), rows, method, start, stop)
    mixed, length = np.empty((rows, *samples.shape[1:]), np.uint8), samples[0].size
    mix_rows(samples, length, firsts, weights, rows, weights.shape[1], np.empty(length, np.int32), mixed)
    return mixed


@lru_cache(maxsize=512)
def _weights(
    count: int, rows: int, method: Resampling, start: float, stop: float, taps: int = 0
) -> tuple[Integers, Integers]:
    """For each new row, the first of equally many old ones that it mixes, and their fixed-point weights."""
    scale = float(np.float32(stop) - np.float32(start)) / rows
    reach = max(scale, 1.0)
    centres = float(np.float32(start)) + (np.arange(rows)[:, None] + 0.5) * scale
    firsts = np.maximum(centres - reach + 0.5, 0).astype(np.int32)
    taps = taps or int((np.minimum(centres + reach + 0.5, count).astype(np.int32) - firsts).max())
    firsts = np.minimum(firsts, count - taps)
    places = firsts + np.arange(taps)
    distance = np.abs((places - centres + 0.5) * (1 / reach))
    if method == Resampling.HAMMING:
        window = float(np.float32(0.54)) + float(np.float32(0.46)) * np.cos(np.pi * distance)
        shares = np.sinc(distance) * window
    else:
        shares = 1 - distance
    shares[distance >= 1] = 0
    shares /= shares.sum(axis=1, keepdims=True)
    return firsts.ravel(), (shares * 2**FRACTION_BITS + 0.5).astype(np.int32)
