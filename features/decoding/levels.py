"""Scales samples of any depth and range to 8 bits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_USUAL_WHITES = (1, 255, 65535)
_HUGE = 1e30
# What maps and instruments write for "no data", often without saying so.
_USUAL_NO_DATA = (-9999, -32767, -32768, -99999, -999999, -(2**31) + 1, -(2**31), 32767, 2**31 - 1, 2**32 - 1)


def to_8_bits(values: NDArray[Any], no_data: float | None = None) -> NDArray[np.uint8]:
    """Scales grey (height, width) or colour (height, width, channels) to 8 bits. Missing data is black."""
    if values.dtype == bool:
        return values.astype(np.uint8) * np.uint8(255)
    if values.dtype.kind != "u" or values.itemsize > 2:
        return _from_unknown_range(values, no_data)
    if values.itemsize == 1:
        return values
    if no_data is not None:
        values = values * (values != no_data)
    # Scientific cameras store 12 bits of grey in 16, which would come out black.
    spare_bits = 4 if values.ndim == 2 and values.max() < 2**12 else 8
    return np.asarray(values >> spare_bits, np.uint8)


@np.errstate(all="ignore")
def _from_unknown_range(values: NDArray[Any], no_data: float | None) -> NDArray[np.uint8]:
    """Scales by the first usual range that fits, or else stretches: these types state no white."""
    known = _known(values, no_data)
    low, high = _extent(values, known)
    white = next((white for white in _USUAL_WHITES if high <= white), None)
    if white and low >= 0 and (high == low or high - low >= white / 8):
        low, high = 0, white
    levels = np.empty(values.shape, np.float32)
    np.subtract(values, low, out=levels, dtype=np.float64, casting="unsafe")
    levels *= 255 / max(high - low, 1e-30)
    levels += 0.5
    np.copyto(levels, 0, where=np.logical_not(known, out=known))
    np.copyto(levels, 255, where=np.equal(values, np.inf, out=known))
    return levels.clip(0, 255, out=levels).astype(np.uint8)


def _known(values: NDArray[Any], no_data: float | None) -> NDArray[np.bool_]:
    known: NDArray[np.bool_] = values > -_HUGE
    known &= values < _HUGE
    if no_data is not None:
        known &= values != no_data
    for extreme in _extent(values, known):
        if extreme in _USUAL_NO_DATA:
            others = known & (values != extreme)
            low, high = _extent(values, others)
            if low < high and max(abs(low), abs(high)) < 0.9 * abs(extreme):
                known = others
    return known


def _extent(values: NDArray[Any], known: NDArray[np.bool_]) -> tuple[float, float]:
    if not known.any():
        return 0, 0
    first = values.flat[known.argmax()]
    return float(values.min(where=known, initial=first)), float(values.max(where=known, initial=first))
