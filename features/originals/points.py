"""Finds a picture's points of interest, and describes them by RootSIFT."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from likewise.features.decoding.decode import SIDE

Grey = NDArray[np.uint8]
Floats = NDArray[np.float32]

QUERY_SIDE = 800  # A picture inside a phone's screenshot is then still larger than a thumbnail.
_KEPT = 160
_KEPT_OF_A_QUERY = 400
_KEPT_OF_A_LARGE_QUERY = 900
_LEAST_CONTRAST = 0.012


class Points(NamedTuple):
    """Places are in pixels of the picture once its long side is `SIDE`, from its corner."""

    places: Floats  # (n, 2)
    sizes: Floats
    angles: Floats  # in turns
    descriptors: Floats  # (n, 128)

    def mirrored(self, width: float) -> "Points":
        """Gives the points of the mirror image, which SIFT's own symmetry saves computing."""
        cells = self.descriptors.reshape(-1, 4, 4, 8)[:, ::-1, :, -np.arange(8)]
        places = (self.places * (-1, 1) + (width, 0)).astype(np.float32)
        return Points(places, self.sizes, (0.5 - self.angles) % 1, cells.reshape(-1, 128))


def extent(picture: Grey) -> Floats:
    """Gives the width and the height that places are measured in."""
    return np.asarray(np.array(picture.shape[::-1]) * SIDE / max(picture.shape), np.float32)


def resized(picture: Grey, side: float) -> Grey:
    factor = side / max(picture.shape)
    size = [max(1, round(length * factor)) for length in picture.shape[::-1]]
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(picture, size, interpolation=method))


def of_thumbnail(picture: Grey) -> Points:
    return _found(picture, SIDE, _KEPT, 4)


def of_query(picture: Grey) -> Points:
    """Looks at the picture as at a thumbnail, and closer too, since the original may be a part of it."""
    whole = _found(picture, SIDE, _KEPT_OF_A_QUERY, 4)
    if max(picture.shape) < 1.3 * SIDE:
        return whole
    close = _found(picture, min(max(picture.shape), QUERY_SIDE), _KEPT_OF_A_LARGE_QUERY, 8)
    return Points(*map(np.concatenate, zip(whole, close, strict=True)))


def _found(picture: Grey, side: int, most: int, cells: int) -> Points:
    sift = cv2.SIFT.create(contrastThreshold=_LEAST_CONTRAST, enable_precise_upscale=True)
    seen = resized(picture, side)
    found = sift.detect(seen, None) if min(seen.shape) >= 8 else ()
    facts = np.array([(*one.pt, one.size, one.response) for one in found], np.float32).reshape(-1, 4)
    # Larger points survive shrinking. Taking turns by cell keeps a caption or a crop from having them all.
    strongest = np.argsort(-facts[:, 3] * np.sqrt(facts[:, 2]), kind="stable")
    cell = (facts[strongest, :2] * cells / seen.shape[::-1]).astype(np.int64) @ (1, cells)
    by_cell = np.argsort(cell, kind="stable")
    turn = np.empty(len(cell), np.int64)
    turn[by_cell] = np.arange(len(cell)) - np.searchsorted(cell[by_cell], cell[by_cell])
    chosen = strongest[np.argsort(turn * cells**2 + np.arange(len(turn)) / 2, kind="stable")[:most]]
    if not len(chosen):
        return Points(facts[:, :2], facts[:, 2], facts[:, 3], np.empty((0, 128), np.float32))
    kept, raw = sift.compute(seen, [found[row] for row in chosen])
    scale, counts = extent(picture) / seen.shape[::-1], np.asarray(raw, np.float32)
    return Points(
        ((np.array([one.pt for one in kept]) + 0.5) * scale).astype(np.float32),
        np.array([one.size * SIDE / side for one in kept], np.float32),
        np.array([one.angle / 360 for one in kept], np.float32),
        np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)),
    )
