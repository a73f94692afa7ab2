"""Lays a query on a candidate by their matching points, and decides by the pixels whether it is a copy."""

from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from likewise.features.decoding.decode import SIDE
from likewise.features.originals.agreement import WINDOW, Box, Comparison, Layer
from likewise.features.originals.points import Floats, Grey, Points, extent, resized
from likewise.features.originals.vocabulary import Coded, differing_bits

Pose = NDArray[np.float64]
"""A matrix (2, 3) from places in the query to places in the image."""

_MOST_BITS = 38
_TOLERANCE = 3.0
_FEWEST_INLIERS = 4
_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
LEAST_AGREEMENT = 0.9


@dataclass(frozen=True, eq=False)
class Overlap:
    """What a query and an image have in common. Outlines are corners (n, 2), as shares of each picture."""

    in_query: Floats
    in_image: Floats
    mirrored: bool
    rotation: int  # clockwise degrees from the image to the query, after any mirroring
    confidence: float


def pose_of(points: Points, coded: Coded, stored: Coded, fewest: int = _FEWEST_INLIERS) -> Pose | None:
    """Finds the turn, scale and shift on which most matching points agree. `coded` are the query's."""
    if min(len(coded), len(stored)) < fewest:
        return None
    bits = differing_bits(stored["signature"][:, None], coded["signature"])
    theirs = np.flatnonzero(bits.min(axis=1) <= _MOST_BITS)
    ours = bits[theirs].argmin(axis=1)
    # RANSAC finds few inliers sooner among the matches that have company in their turn and scale.
    turns = stored["angle"][theirs] - coded["angle"][ours]
    scales = stored["size"][theirs].astype(np.int64) - coded["size"][ours]
    turns_agree = np.abs((turns[:, None] - turns).view(np.int8).astype(np.int64)) <= 14
    is_like = turns_agree & (np.abs(scales[:, None] - scales) <= 7)
    if len(theirs) < fewest:
        return None
    company = is_like[(is_like @ np.exp(-np.square(bits[theirs, ours] / 24))).argmax()]
    source, target = points.places[ours[company]], stored["place"][theirs[company]] + np.float32(0.5)
    if len(source) < fewest:
        return None
    pose, inliers = cv2.estimateAffinePartial2D(
        source, target, ransacReprojThreshold=_TOLERANCE, maxIters=500
    )
    if pose is None or len(np.unique(target[inliers.ravel() > 0], axis=0)) < fewest:
        return None
    return np.asarray(pose, np.float64) if 1 / 8 < np.hypot(*pose[0, :2]) < 12 else None


def mirroring(pose: Pose, query: Grey) -> Pose:
    """Turns the pose of the query's mirror image into that of the query."""
    return pose @ np.array([[-1, 0, extent(query)[0]], [0, 1, 0], [0, 0, 1]], np.float64)


def whole_on_whole(query: Grey, image: Grey, mirrored: bool, quarters: int) -> Pose:
    """Gives the pose by which the query covers the image, once mirrored and then turned anticlockwise."""
    in_shares = np.linalg.matrix_power(np.array([[0, 1, 0], [-1, 0, 1], [0, 0, 1]], np.float64), quarters)
    pose: Pose = (np.diag([*extent(image), 1.0]) @ in_shares @ np.diag([*1 / extent(query), 1.0]))[:2]
    return mirroring(pose, query) if mirrored else pose


def is_flat(image: Grey) -> bool:
    """Whether it has too little detail for its pixels to be compared by."""
    layer = Layer.of(image)
    itself = Comparison.of(layer, layer, np.eye(3))
    return not itself.has_detail(itself.whole)


def outlined(
    query: Grey, image: Grey, pose: Pose, confidence: float, part: Floats = _SQUARE
) -> Overlap | None:
    """Outlines where the query lies on a `part` of the image, whose corners are shares."""
    laid = ((_SQUARE * extent(query)) @ pose[:, :2].T + pose[:, 2]).astype(np.float32)
    # A hair larger, since OpenCV loses corners where edges coincide.
    area, corners = cv2.intersectConvexConvex(laid, (part + _SQUARE * 0.0002 - 0.0001) * extent(image))
    if area <= 0:
        return None
    shared, back = np.asarray(corners, np.float32).reshape(-1, 2), np.asarray(cv2.invertAffineTransform(pose))
    in_query = (shared @ back[:, :2].T + back[:, 2]) / extent(query)
    rotation = round(float(np.degrees(np.arctan2(-back[0, 1], back[1, 1])))) % 360
    is_mirrored = bool(np.linalg.det(pose[:, :2]) < 0)
    shares = (one.clip(0, 1).astype(np.float32) for one in (in_query, shared / extent(image)))
    return Overlap(next(shares), next(shares), is_mirrored, rotation, round(confidence, 3))


def overlap_of(query: Grey, image: Grey, pose: Pose) -> Overlap | None:
    """Tells what the two share, if the fine detail there is that of one picture."""
    scale = float(np.sqrt(abs(np.linalg.det(pose[:, :2]))))
    # Both are seen as sharp as the blurrier one is.
    side = min(max(image.shape), max(query.shape) / scale, SIDE)
    theirs, ours = resized(image, side), resized(query, side * scale)
    if min(*theirs.shape, *ours.shape) <= WINDOW:
        return None
    to_image, to_query = _to_pixels(image, theirs), _to_pixels(query, ours)
    back = to_query @ np.linalg.inv(np.vstack([pose, (0, 0, 1)])) @ np.linalg.inv(to_image)
    layers = Layer.of(theirs), Layer.of(ours)
    best = Comparison.of(*layers, back)
    if not best.has_detail(part := best.agreeing_part()):
        return None
    with suppress(cv2.error):  # It did not converge.
        finer = _refined(*layers, back, part)
        if (other := Comparison.of(*layers, finer)).agrees.sum() > best.agrees.sum():
            best, pose = other, (np.linalg.inv(to_image) @ np.linalg.inv(finer) @ to_query)[:2]
    agreement = best.agreement(box := best.shared_part())
    corners = (np.where(_SQUARE, box[2:], box[:2]) / theirs.shape[::-1]).astype(np.float32)
    return outlined(query, image, pose, agreement, corners) if agreement >= LEAST_AGREEMENT else None


def _refined(image: Layer, query: Layer, back: NDArray[np.float64], part: Box) -> NDArray[np.float64]:
    """Adjusts the matrix from the image's pixels to the query's, until a part of the image fits best."""
    limits = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-3)
    from_part = np.array([[1, 0, part.left], [0, 1, part.top], [0, 0, 1]], np.float64)
    # Clipped, so that the strong edges of a caption or a frame do not pull.
    fixed, moving = image.detail[part.slices].clip(-12, 12), query.detail.clip(-12, 12)
    start = (back @ from_part)[:2].astype(np.float32)
    finer = cv2.findTransformECC(fixed, moving, start, cv2.MOTION_AFFINE, limits)[1]
    return np.asarray(np.vstack([finer, (0, 0, 1)]) @ np.linalg.inv(from_part), np.float64)


def _to_pixels(picture: Grey, seen: Grey) -> NDArray[np.float64]:
    across, down = seen.shape[::-1] / extent(picture)
    return np.array([[across, 0, -0.5], [0, down, -0.5], [0, 0, 1]], np.float64)
