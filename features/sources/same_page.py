"""Tells whether a page of an edited document is one that it had before."""

import numpy as np
from scipy import ndimage

from likewise.features.decoding.decode import Pixels
from likewise.features.duplicates.edits import Plane, is_edit

_SAME_ROW = 0.75  # as a correlation
_REMAINS = 0.6  # of a page's detail
_PAPER, _INK = 0.5, 24  # the share of a printed page that is plain, and the levels by which print differs


def show_the_same_page(before: Pixels, after: Pixels) -> bool:
    """Whether most of a page remains, though its lines may have moved up or down.

    Any two texts that are set alike would pass for edits of one picture.
    """
    old, new = (pixels.mean(axis=2, dtype=np.float32) for pixels in (before, after))
    turned = [one for quarters in range(4) if (one := np.rot90(new, quarters)).shape == old.shape]
    if _has_its_lines_upright(old):
        old, turned = old.T, [one.T for one in turned]
    if any(_share_that_remains(old, one) >= _REMAINS for one in turned):
        return True
    is_printed = (np.abs(old - np.median(old)) < _INK).mean() > _PAPER
    return not (is_printed and turned) and is_edit(before, after)


def _has_its_lines_upright(page: Plane) -> bool:
    across, down = (np.square(np.diff(page.mean(axis=axis))).sum() for axis in (0, 1))
    return bool(across > down)


def _share_that_remains(old: Plane, new: Plane) -> float:
    """Seeks each row of pixels at any height of the other page. Words may be added, or taken away."""
    rows = [np.diff(ndimage.gaussian_filter1d(page, 1, axis=0)) for page in (old, new)]
    before, after = (np.square(each).sum(axis=1) + 1 for each in rows)
    is_same = rows[0] @ rows[1].T > _SAME_ROW * np.sqrt(np.outer(before, after))
    return float(max(np.average(is_same.any(1), weights=before), np.average(is_same.any(0), weights=after)))
