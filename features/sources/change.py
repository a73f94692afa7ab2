"""Measures how much of a frame is new, whatever has moved or faded since an earlier one."""

from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

from likewise.features.decoding.decode import Pixels

Floats = NDArray[np.float32]

WIDTH, HEIGHT = 40, 24
LOOK_SIZE = 6 * WIDTH, 6 * HEIGHT
"""Of the frames that a `Glimpse` is taken of."""
CUT = 0.5
"""The share of a frame that is new after a cut."""

_BLOCK = (8, 10, 3)
_STEPS = 5, 6  # between the blocks of a frame, down and across
# As variances of levels: what compression adds, and the share of a block's own that a slight shift leaves.
_NOISE, _LEEWAY = 12, 0.25
_BLANK_CONTRAST = 4
_FADED = 0.97  # as a correlation

# For each block of a frame, where its levels are.
_PLACES = sliding_window_view(np.arange(HEIGHT * WIDTH * 3).reshape(HEIGHT, WIDTH, 3), _BLOCK)[:, :, 0]
_COMPARED = _PLACES[:: _STEPS[0], :: _STEPS[1]].reshape(-1, np.prod(_BLOCK))
_CHANNEL_MEANS = np.tile(np.eye(3, dtype=np.float32), (_BLOCK[0] * _BLOCK[1], 1)) / (_BLOCK[0] * _BLOCK[1])


def _shrinking(length: int, to: int) -> Floats:
    """Gives the matrix that resizes along one axis, which is quicker than a way through Pillow."""
    identity = Image.fromarray(np.eye(length, dtype=np.float32))
    return np.asarray(identity.resize((length, to), Image.Resampling.BILINEAR))


_ACROSS, _DOWN = _shrinking(LOOK_SIZE[0], WIDTH), _shrinking(LOOK_SIZE[1], HEIGHT)


class Glimpse:
    """A frame at the size at which it is compared."""

    def __init__(self, frame: Pixels) -> None:
        rows = _DOWN @ frame.reshape(len(frame), -1)
        self._levels = (_ACROSS @ rows.reshape(HEIGHT, -1, 3)).ravel() - 128
        centred = self._levels - self._levels.mean()
        self._pattern = centred / max(np.sqrt(centred @ centred), 1)

    @property
    def is_blank(self) -> bool:
        return bool(self._levels.reshape(-1, 3).std(axis=0).max() < _BLANK_CONTRAST)

    @cached_property
    def _windows(self) -> tuple[Floats, Floats]:
        """Gives the block at every place, and half the sum of its squares."""
        windows = sliding_window_view(self._levels.reshape(HEIGHT, -1), (_BLOCK[0], 3 * _BLOCK[1]))[:, ::3]
        rows = windows.reshape(-1, _COMPARED.shape[1])
        return rows, np.einsum("ij,ij->i", rows, rows) / 2

    def change_since(self, earlier: "Glimpse") -> float:
        """Gives the share, from 0 to 1, of this frame's content that the earlier one has nowhere."""
        if self._pattern @ earlier._pattern > _FADED:
            return 0
        blocks, (windows, halves) = self._levels[_COMPARED], earlier._windows
        squares = np.einsum("ij,ij->i", blocks, blocks) / blocks.shape[1]
        gaps = squares + 2 * (halves - blocks @ windows.T).min(axis=1) / blocks.shape[1]
        variances = (squares - np.square(blocks @ _CHANNEL_MEANS).mean(axis=1)).clip(0)
        newness = (gaps / (_NOISE + _LEEWAY * variances) - 0.5).clip(0, 1)
        # A plain block that is found again says little: two slides or two packshots share their ground.
        weights = np.maximum(variances / (variances + 4 * _NOISE), newness)
        return float(newness @ weights / max(weights.sum(), 1))


def show_the_same_shot(a: Pixels, b: Pixels) -> bool:
    """Whether two frames share so much that no cut would be seen between them."""
    first, second = (Glimpse(np.asarray(Image.fromarray(one).resize(LOOK_SIZE))) for one in (a, b))
    return max(first.change_since(second), second.change_since(first)) < CUT
