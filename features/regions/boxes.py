"""Goes from regions to the boxes of whole things, and from a box back to regions.

A box is left, top, right and bottom along the last axis, in fractions of the picture.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from likewise.features.regions.codes import Floats, Regions, boxes_in, seen_in, unit

_PART_OF_A_MATCH = 0.7  # of the best region's score
_SAME_THING = 0.5  # the distance, as 1 − cosine, within which regions are parts of one thing
_APART = 0.15  # what is added to that for regions that do not touch


def areas(boxes: Floats) -> Floats:
    sides = (boxes[..., 2:] - boxes[..., :2]).clip(0)
    return np.asarray(sides[..., 0] * sides[..., 1], np.float32)


def overlap(a: ArrayLike, b: ArrayLike) -> Floats:
    """Divides the area that boxes share by the area that they cover together."""
    a, b = np.asarray(a, np.float32), np.asarray(b, np.float32)
    shared = _shared(a, b)
    return np.asarray(shared / (areas(a) + areas(b) - shared), np.float32)


def weights_under(regions: Regions, box: ArrayLike) -> Floats:
    """Tells how much each of a picture's regions says of what is in a box."""
    boxes, box = boxes_in(regions), np.asarray(box, np.float32)
    weights = _shared(boxes, box) ** 2 / areas(boxes) ** 1.5
    # A box may lie on cells that no region's box holds. The nearest region then speaks for it.
    weights[np.abs(boxes - box).sum(axis=1).argmin()] += 1e-9
    return np.asarray(weights / weights.sum(), np.float32)


def is_made_of(regions: Regions, box: ArrayLike) -> bool:
    """Whether a box is just that around some of a picture's regions, as a thing's or a match's is."""
    boxes, box = boxes_in(regions), np.asarray(box, np.float32)
    return bool((_around(boxes, _shared(boxes, box) == areas(boxes)) == box).all())


def matched_boxes(regions: Regions, scores: Floats) -> Floats:
    """Outlines the match in each picture: its best region, with those around that score nearly as well."""
    boxes, best = boxes_in(regions), scores.max(axis=1, keepdims=True)
    joined = np.arange(scores.shape[1]) == scores.argmax(axis=1, keepdims=True)
    may_join = _touching(boxes) & (scores >= _PART_OF_A_MATCH * best)[..., None]
    while ((more := (may_join & joined[:, None]).any(axis=2)) & ~joined).any():
        joined |= more
    return _around(boxes, joined)


def things_in(regions: Regions) -> Floats:
    """Joins a picture's regions into things, and gives their boxes, the smallest first."""
    from scipy.cluster.hierarchy import fcluster, linkage  # slow to import

    boxes, seen = boxes_in(regions), unit(seen_in(regions))
    distances = (1 - seen @ seen.T).clip(0) + _APART * ~_touching(boxes)
    labels = fcluster(linkage(distances[np.triu_indices(len(boxes), 1)], "average"), _SAME_THING, "distance")
    things = np.unique(_around(boxes, labels == np.unique(labels)[:, None]), axis=0)
    parts = things[areas(things) < 1]  # What fills the picture is a background, or is its subject.
    return parts[np.argsort(areas(parts), kind="stable")]


def _shared(a: Floats, b: Floats) -> Floats:
    return areas(np.concatenate([np.maximum(a, b)[..., :2], np.minimum(a, b)[..., 2:]], axis=-1))


def _touching(boxes: Floats) -> NDArray[np.bool_]:
    begins_in_time = np.logical_and(*(boxes[..., :, None, n] <= boxes[..., None, :, n + 2] for n in (0, 1)))
    return np.asarray(begins_in_time & begins_in_time.swapaxes(-1, -2))


def _around(boxes: Floats, chosen: NDArray[np.bool_]) -> Floats:
    starts = np.where(chosen[..., None], boxes[..., :2], 1).min(axis=-2)
    return np.concatenate([starts, np.where(chosen[..., None], boxes[..., 2:], 0).max(axis=-2)], axis=-1)
