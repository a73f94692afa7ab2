"""Chooses the frame or page that stands for a file which opens blank."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from PIL import Image

from likewise.features.decoding.memory import MAX_PIXELS
from likewise.features.errors import NeedsMemory

_SAMPLE_SIDE = 256
MOST_FRAMES = 500
# In levels of 255: the deviation of a blank frame, and the range of a blank page.
_BLANK_CONTRAST, _BLANK_RANGE = 8, 32
_NEARLY_FULL = 0.9
PREVIEW_OR_MASK = 0b101


class _Look(NamedTuple):
    contrast: float
    range: int


def is_blank(picture: Image.Image, *, is_page: bool) -> bool:
    """Whether it shows next to nothing. A page counts for a single line of text."""
    look = _look(picture)
    return look.contrast < _BLANK_CONTRAST and not (is_page and look.range >= _BLANK_RANGE)


def shown_frame(frames: Iterable[tuple[int, Image.Image]], *, are_pages: bool) -> int:
    """Picks the first of some numbered pages that is not blank, or the first frame that has faded in.

    Returns 0 if there is none.
    """
    pixels, contrasts = 0, dict[int, float]()
    try:
        for number, picture in frames:
            if not are_pages:
                contrasts[number] = _look(picture).contrast
            elif not is_blank(picture, is_page=True):
                return number
            if (pixels := pixels + picture.width * picture.height) > MAX_PIXELS:
                break
            del picture  # before the next is loaded
    except NeedsMemory:
        raise
    except Exception:  # the end of the file, or a damaged frame
        pass
    if (best := max(contrasts.values(), default=0)) <= 2 * contrasts.get(0, 0):
        return 0
    return next(number for number, contrast in contrasts.items() if contrast >= _NEARLY_FULL * best)


def _look(picture: Image.Image) -> _Look:
    sample = picture.reduce(math.ceil(max(picture.size) / _SAMPLE_SIDE))
    # Premultiplied, so that colours which cannot be seen do not count.
    levels = np.asarray(sample.convert("RGBA").convert("RGBa")).reshape(-1, 4).T.astype(np.float32, order="C")
    return _Look(float(levels.std(axis=1).max()), int(np.ptp(levels, axis=1).max()))
