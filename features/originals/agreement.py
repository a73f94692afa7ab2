"""Compares the fine detail of two pictures that lie on each other, within the part that they share.

A copy differs from its original only where something was put on it or around it: a caption, a sticker, a
frame. Another shot of the same place differs both ways: each picture has detail that the other lacks.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from likewise.features.originals.points import Floats, Grey

Mask = NDArray[np.bool_]

WINDOW = 11  # pixels
_MARGIN = 3  # So far inside its edge, a picture's detail depends on what is around it.
_PLAIN, _BLANK = 2.0**2, 0.5**2  # mean squares of the detail, in levels of 255
_FEWEST_WINDOWS = 9
_CORRELATIONS = (0.7, 0.9)  # from no agreement to full agreement
# Under a watermark the correlation is lower, but the detail is there at about its own strength.
_STRENGTH_TOLERANCE, _LEAST_CORRELATION = 0.15, 0.4
_BY_CHANCE = 0.2  # The detail of unrelated pictures agrees in a smaller share than this.

_RICHER = 1.2
_RICHER_SHARES = (0.6, 0.9)  # of a patch, from a difference to a cover
_WEIGHT_IF_COVERED = 0.1
_LEAST_SEEN = 0.5  # of the detail must agree, whatever covers the rest
_DOUBT = 0.8  # So many windows count as differing, since a small overlap proves little.

_LEAST_STEP = 4.0  # of an edge, in levels a pixel
_LEAST_BORDER = 0.55  # of a line's length
_PLAIN_AS_EDGE = 0.65  # A plain stretch counts for so much of its length.
_LEAST_SUDDEN_BORDER, _SUDDEN = 0.35, 6
_MOST_IN_A_PLAIN_FRAME = 0.25
_LEAST_INSET = 0.45  # of the image's width and height
_LEAST_IN_AN_INSET = 0.93  # of the detail agrees
_SAME_EXTENT = 0.9  # of the area


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)


class Layer(NamedTuple):
    """A picture's brightness, and its fine detail, which a tint leaves as it is."""

    brightness: Floats
    detail: Floats

    @classmethod
    def of(cls, picture: Grey) -> Self:
        plane = picture.astype(np.float32)
        sharp, soft = (np.asarray(cv2.GaussianBlur(plane, (0, 0), s), np.float32) for s in (0.8, 2.0))
        return cls(plane, sharp - soft)


@dataclass(frozen=True, eq=False)
class Comparison:
    """Maps in the image's pixels. A pair is the image's and the query's."""

    brightness: tuple[Floats, Floats]
    power: tuple[Floats, Floats]  # the mean square of the detail, in the window around each pixel
    overlap: Mask
    counts: Mask  # where the query lies on detail of the image
    agrees: Floats  # from 0 to 1, and 0 where nothing counts
    window: int
    has_same_extent: bool

    @classmethod
    def of(cls, image: Layer, query: Layer, back: NDArray[np.float64]) -> Self:
        """Lays the query on the image. `back` is the matrix from the image's pixels to the query's."""
        flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, image.detail.shape[::-1]
        brightness, detail, inside = (
            np.asarray(cv2.warpAffine(one, back[:2], size, flags=flags), np.float32)
            for one in (*query, np.ones_like(query.detail))
        )
        overlap = ~_dilated(np.pad(inside <= 0.99, 1, constant_values=True), _MARGIN)[1:-1, 1:-1]
        window = WINDOW if min(size) >= 6 * WINDOW else WINDOW * 2 // 3
        own, other = image.detail * overlap, detail * overlap
        power, other_power, product = (
            np.asarray(cv2.blur(one, (window, window)), np.float32)
            for one in (own * own, other * other, own * other)
        )
        counts = overlap & (power >= _PLAIN)
        correlation = product / np.sqrt(np.maximum(power * other_power, 1e-6))
        low, high = _CORRELATIONS
        agrees = ((correlation - low) / (high - low)).clip(0, 1) * counts
        # The query may have more contrast throughout, or less.
        gain = float(np.median(other_power[same] / power[same])) if (same := agrees > 0.5).any() else 1.0
        strength = product / np.maximum(power * gain**0.5, 1e-6)
        agrees[counts & (np.abs(strength - 1) < _STRENGTH_TOLERANCE) & (correlation > _LEAST_CORRELATION)] = 1
        larger_area = max(inside.size, query.detail.size / abs(np.linalg.det(back[:2, :2])))
        has_same_extent = bool(inside.sum() >= _SAME_EXTENT * larger_area)
        pairs = (image.brightness, brightness), (power, other_power / gain)
        return cls(*pairs, overlap, counts, agrees, window, has_same_extent)

    @property
    def whole(self) -> Box:
        return Box(0, 0, *self.counts.shape[::-1])

    def has_detail(self, box: Box) -> bool:
        return bool(self.counts[box.slices].sum() >= _FEWEST_WINDOWS * self.window**2)

    def agreement(self, box: Box) -> float:
        """Gives the share of the detail in a box that agrees. What one of the two covers counts little."""
        box = self._inner(box)
        agreeing, lacking = self.agrees[box.slices].sum(), (self.counts - self.agrees)[box.slices]
        if not self.has_detail(box) or agreeing < _LEAST_SEEN * (agreeing + lacking.sum()):
            return 0.0
        own, other = (power[box.slices] for power in self.power)
        # Detail on a plain part of the image suits a query that covers, and not one that is covered.
        added = self.overlap[box.slices] & (own < _PLAIN) & (other > 4 * _PLAIN)
        differing = min(self._differing(lacking, other, own), self._differing(lacking + added, own, other))
        return float(agreeing / (agreeing + differing + _DOUBT * self.window**2))

    def agreeing_part(self) -> Box:
        """Finds the box beyond which the detail agrees by chance alone."""
        gains = self.agrees - _BY_CHANCE * self.counts
        top, bottom = _best_run(gains.sum(axis=1))
        left, right = _best_run(gains[top:bottom].sum(axis=0))
        top, bottom = _best_run(gains[:, left:right].sum(axis=1))
        return Box(left, top, right, bottom)

    def shared_part(self) -> Box:
        """Finds what is left of the image without a frame that one of the two has around a crop.

        Two shots of one place agree in a part too, so the part must end at borders that can be seen.
        """
        if not self.has_detail(part := self.agreeing_part()):
            return self.whole
        return max(dict.fromkeys(self._unframed(part, which) for which in (1, 0)), key=self.agreement)

    def _unframed(self, part: Box, which: int) -> Box:
        """Finds the inside of a frame that the picture `which` has around `part`, or else gives the whole."""
        insets, whole = [self._inset(part, side, which) for side in range(4)], self.whole
        box = Box(insets[0], insets[1], whole.right - insets[2], whole.bottom - insets[3])
        near = np.zeros_like(self.counts)
        near[box.slices] = True
        outside = self.overlap & ~_dilated(near, self.window)
        frame = self.power[which][outside & (self.power[1 - which] >= _PLAIN)]
        if (frame >= _PLAIN).sum() <= _MOST_IN_A_PLAIN_FRAME * len(frame):
            return box
        # Amid other content, a strip, one side, or a part of the same layout may be a banner that both carry.
        # And any two pictures that look alike have some part that agrees fairly well.
        shares = (box.right - box.left) / whole.right, (box.bottom - box.top) / whole.bottom
        is_inset = min(shares) >= _LEAST_INSET and np.count_nonzero(insets) >= 2 and not self.has_same_extent
        inner = self._inner(box).slices
        agrees = self.agrees[inner].sum() >= _LEAST_IN_AN_INSET * self.counts[inner].sum()
        return box if is_inset and agrees else whole

    def _inner(self, box: Box) -> Box:
        """Leaves out the windows that see the edge of a frame."""
        steps = np.not_equal(box, self.whole) * (1, 1, -1, -1) * (self.window // 2 + _MARGIN)
        return Box(*(steps + box).clip(0).tolist())

    def _differing(self, lacking: Floats, above: Floats, below: Floats) -> float:
        """Sums what is `lacking`. The picture `above` covers where it is blank, or a patch is richer."""
        is_blank = _dilated((above < _BLANK) & (below >= _PLAIN), self.window)
        rest = lacking * ~is_blank
        patches = cv2.connectedComponents((rest > 0).view(np.uint8))[1].ravel()
        sizes = np.bincount(patches, rest.ravel())
        richer = np.bincount(patches, (rest * (above > _RICHER * below)).ravel()) / np.maximum(sizes, 1e-6)
        covered = lacking[is_blank].sum() + sizes @ np.interp(richer, _RICHER_SHARES, (0, 1))
        return float(lacking.sum() - (1 - _WEIGHT_IF_COVERED) * covered)

    def _inset(self, part: Box, side: int, which: int) -> int:
        """Tells how far inside the image's `side` the picture `which` has a border around `part`."""
        if (reach := abs(part[side] - self.whole[side])) <= self.window // 2:
            return 0
        down, across = part.slices

        def lines(plane: NDArray[np.generic]) -> Floats:
            """Gives the lines along the part, from the side inwards."""
            rows = plane[:, across] if side % 2 else plane[down].T
            return np.asarray(rows[:: 1 if side < 2 else -1][: reach + self.window], np.float32)

        overlap = lines(self.overlap) > 0
        further_out = (np.arange(len(overlap)) - self.window // 2).clip(0)
        counted, agreeing = (lines(one).sum(1).cumsum()[further_out] for one in (self.counts, self.agrees))
        step, along = np.abs(np.gradient(lines(self.brightness[which])))
        other_step = np.abs(np.gradient(lines(self.brightness[1 - which]), axis=0))
        is_edge = overlap & (step > np.maximum(np.maximum(1.5 * along, 2 * other_step), _LEAST_STEP))
        is_edge[1:] |= is_edge[:-1].copy()
        # A white frame leaves no edge on a white sky. It is plain where the other picture goes on.
        is_plain = (overlap & (lines(self.power[which]) < _PLAIN))[further_out[further_out]]
        is_plain[counted < self.window**2] = False
        is_border = np.maximum(is_edge, _PLAIN_AS_EDGE * is_plain).mean(axis=1) >= _LEAST_BORDER
        # Against a busy frame less of the edge shows, but such edges end all at once where the copy begins.
        edges = is_edge.mean(axis=1)
        is_border[:-2] |= (edges[:-2] >= _LEAST_SUDDEN_BORDER) & (edges[2:] <= edges[:-2] / _SUDDEN)
        return int(np.flatnonzero(is_border & (agreeing <= counted / 2)).max(initial=0))


def _dilated(mask: Mask, pixels: int) -> Mask:
    return np.asarray(cv2.dilate(mask.view(np.uint8), np.ones((2 * pixels + 1,) * 2, np.uint8)), np.bool_)


def _best_run(gains: NDArray[np.floating]) -> tuple[int, int]:
    """Finds the start and the stop of the shortest run with the highest sum."""
    sums = np.concatenate([[0], np.cumsum(gains)])
    stop = int((sums - np.minimum.accumulate(sums)).argmax())
    return stop - int(sums[stop::-1].argmin()), stop
