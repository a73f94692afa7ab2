"""Finds the pictures on a page."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Edges = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of the page."""

MOST_PICTURES = 64

_SIDE = 700  # at which a page is looked at
_INK = 14  # in levels of 255, from the ground
_STROKE = 5  # pixels. Letters and rules are thinner.
_LEAST_SIDE = 0.045  # of the page's longer side
_MOST_OBLONG = 5
_LEAST_FILL = 0.3  # of a picture's box. Lines of small print, which blur together, have less.
_RECTANGULAR = 0.9
_WHOLE = 0.8  # of the page's area. Such a picture is found as the page.
_PANEL = 0.6  # of a rim that has one colour
_LEAST_CONTRAST = 6
_SAME = 0.7  # of the smaller of two boxes


class _Patch(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int
    fill: float  # the share of its box that it covers


def pictures_on(page: Image.Image, placed: Sequence[Edges] = ()) -> list[Edges]:
    """Gives the boxes of the pictures, in reading order. `placed` are those of a PDF's own images.

    A scan has none of those, and a PDF may cut a picture into strips or draw it, so the pixels are asked too.
    """
    levels = np.asarray(page.convert("RGB").reduce(max(1, round(max(page.size) / _SIDE))))
    height, width, _ = levels.shape
    scale = np.array([width, height, width, height])

    def is_a_picture(box: Edges) -> bool:
        left, top, right, bottom = np.rint(scale * box).astype(int)
        short, long = sorted((right - left, bottom - top))
        is_shaped = short >= _LEAST_SIDE * max(width, height) and long <= _MOST_OBLONG * short
        part = levels[top:bottom, left:right]
        return is_shaped and _area(box) < _WHOLE and part.std(axis=(0, 1)).max() > _LEAST_CONTRAST

    found = list(filter(is_a_picture, dict.fromkeys(placed[: 16 * MOST_PICTURES])))
    for left, top, right, bottom, _ in _patches(levels):
        # The outermost pixels are partly the ground's.
        box = (left + 1) / width, (top + 1) / height, (right - 1) / width, (bottom - 1) / height
        if is_a_picture(box) and not any(_coincide(box, other) for other in found):
            found.append(box)
    largest = sorted(found, key=_area, reverse=True)[:MOST_PICTURES]
    return sorted(largest, key=lambda box: (round(box[1] / _LEAST_SIDE), box[0]))


def _patches(levels: NDArray[np.uint8], depth: int = 0) -> Iterable[_Patch]:
    """Yields the solid patches on a plain ground."""
    from scipy import ndimage  # Every decoder process would pay for loading it.

    ground, plainness = _ground(levels)
    if plainness < _PANEL / 2:
        return
    ink = _differs(levels, ground)
    solid = ndimage.maximum_filter(ndimage.minimum_filter(ink, _STROKE), _STROKE)
    labels, _ = ndimage.label(solid)
    least = _LEAST_SIDE * _SIDE / 2
    boxes = [
        (across.start, down.start, across.stop, down.stop)
        for down, across in ndimage.find_objects(labels)
        if min(across.stop - across.start, down.stop - down.start) >= least
    ]
    for left, top, right, bottom in _joined(boxes):
        part, fill = levels[top:bottom, left:right], float(solid[top:bottom, left:right].mean())
        if fill < _LEAST_FILL:
            continue
        if depth < 2 and fill > _RECTANGULAR and _ground(part)[1] >= _PANEL:
            # A tinted panel may hold text, or several pictures. A photo with a plain backdrop looks like one.
            inner = list(_patches(part, depth + 1))
            has_photos = sum(one.fill > _RECTANGULAR for one in inner) >= 2
            if has_photos or len(inner) > 2:
                yield from (_Patch(left + a, top + b, left + c, top + d, own) for a, b, c, d, own in inner)
            if has_photos or not inner:
                continue
        yield _Patch(left, top, right, bottom, fill)


def _ground(levels: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], float]:
    """Gives the colour of a rim a little within the edges, and the share of the rim that has it."""
    inner = levels[3:-3, 3:-3] if min(levels.shape[:2]) > 6 else levels
    rim = np.concatenate([inner[0], inner[-1], inner[:, 0], inner[:, -1]])
    ground = np.median(rim, axis=0).astype(np.uint8)
    return ground, 1 - float(_differs(rim, ground).mean())


def _differs(levels: NDArray[np.uint8], ground: NDArray[np.uint8]) -> NDArray[np.bool_]:
    red, green, blue = (np.abs(levels[..., n].astype(np.int16) - ground[n]) > _INK for n in range(3))
    return np.asarray(red | green | blue)


def _joined(boxes: list[tuple[int, int, int, int]]) -> list[tuple[int, int, int, int]]:
    """Joins boxes that overlap, as the parts do of a picture that has the ground's colour in it."""
    done: list[tuple[int, int, int, int]] = []
    while boxes:
        box = boxes.pop()
        if other := next((one for one in done if _shared(box, one)), None):
            done.remove(other)
            (left, top, _, _), (_, _, right, bottom) = map(min, box, other), map(max, box, other)
            boxes.append((left, top, right, bottom))
        else:
            done.append(box)
    return done


def _area(box: Edges) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def _shared(a: Edges, b: Edges) -> float:
    return _area((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])))


def _coincide(a: Edges, b: Edges) -> bool:
    return _shared(a, b) >= _SAME * min(_area(a), _area(b))
