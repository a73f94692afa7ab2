"""Measures how much of a frame is new, whatever has moved or faded since an earlier one."""

from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

from likewise.features.decoding.decode import Pixels

Floats = NDArray[np.float32]

WIDTH, HEIGHT = 48, 28
CUT = 0.5
"""The share of a frame that is new after a cut."""

_BLOCK = (8, 12, 3)
_STEPS = 5, 6  # between the blocks of a frame, down and across
# As variances of levels: what compression adds, and the share of a block's own that a slight shift leaves.
_NOISE, _LEEWAY = 12, 0.25
_BLANK_CONTRAST = 4
_FADED = 0.97  # as a correlation


class Glimpse:
    """A frame at the size at which it is compared."""

    def __init__(self, frame: Image.Image) -> None:
        self._levels = np.asarray(frame.resize((WIDTH, HEIGHT), Image.Resampling.BOX), np.float32)

    @property
    def is_blank(self) -> bool:
        return bool(self._levels.std(axis=(0, 1)).max() < _BLANK_CONTRAST)

    @cached_property
    def _windows(self) -> tuple[Floats, Floats]:
        """Gives the block at every place, and the sum of its squares."""
        windows = sliding_window_view(self._levels - 128, _BLOCK).reshape(-1, np.prod(_BLOCK))
        return windows, np.einsum("ij,ij->i", windows, windows)

    def change_since(self, earlier: "Glimpse") -> float:
        """Gives the share, from 0 to 1, of this frame's content that the earlier one has nowhere."""
        ours, theirs = (one._levels.ravel() - one._levels.mean() for one in (self, earlier))
        if ours @ theirs > _FADED * np.sqrt((ours @ ours) * (theirs @ theirs)):
            return 0
        blocks = sliding_window_view(self._levels - 128, _BLOCK)[:: _STEPS[0], :: _STEPS[1]]
        blocks = blocks.reshape(-1, _BLOCK[0] * _BLOCK[1], 3)
        rows, (windows, squares) = blocks.reshape(len(blocks), -1), earlier._windows
        gaps = ((squares - 2 * rows @ windows.T).min(axis=1) + np.square(rows).sum(axis=1)) / rows.shape[1]
        variances = blocks.var(axis=1).mean(axis=1)
        newness = (gaps / (_NOISE + _LEEWAY * variances) - 0.5).clip(0, 1)
        # A plain block that is found again says little: two slides or two packshots share their ground.
        weights = np.maximum(variances / (variances + 4 * _NOISE), newness)
        return float(newness @ weights / max(weights.sum(), 1))


def show_the_same_shot(a: Pixels, b: Pixels) -> bool:
    """Whether two frames share so much that no cut would be seen between them."""
    first, second = Glimpse(Image.fromarray(a)), Glimpse(Image.fromarray(b))
    return max(first.change_since(second), second.change_since(first)) < CUT
