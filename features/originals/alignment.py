"""Lays a query on a candidate by their matching points, and decides by the pixels whether it is a copy."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from likewise.features.decoding.decode import SIDE
from likewise.features.originals.points import Floats, Grey, Points, extent, resized
from likewise.features.originals.vocabulary import Coded, differing_bits

Pose = NDArray[np.float64]
"""A matrix (2, 3) from places in the query to places in the image."""

_MOST_BITS = 38
_TOLERANCE = 3.0
_FEWEST_INLIERS = 4
_BLOCK = 12
_LEAST_DETAIL = 2.0  # in levels of 255
_LEAST_CORRELATION = 0.8
_FEWEST_BLOCKS = 8
_EDGE = 3
_WEIGHT_IF_COVERED = 0.3
LEAST_AGREEMENT = 0.7


@dataclass(frozen=True, eq=False)
class Overlap:
    """What a query and an image have in common. Outlines are corners (n, 2), as shares of each picture."""

    in_query: Floats
    in_image: Floats
    mirrored: bool
    rotation: int  # clockwise degrees from the image to the query, after any mirroring
    confidence: float


def pose_of(points: Points, coded: Coded, stored: Coded) -> Pose | None:
    """Finds the turn, scale and shift on which most matching points agree. `coded` are the query's."""
    if min(len(coded), len(stored)) < _FEWEST_INLIERS:
        return None
    bits = differing_bits(stored["signature"][:, None], coded["signature"])
    theirs = np.flatnonzero(bits.min(axis=1) <= _MOST_BITS)
    ours = bits[theirs].argmin(axis=1)
    # RANSAC finds few inliers sooner among the matches that have company in their turn and scale.
    turns = stored["angle"][theirs] - coded["angle"][ours]
    scales = stored["size"][theirs].astype(np.int64) - coded["size"][ours]
    is_like = (np.abs((turns[:, None] - turns).view(np.int8).astype(np.int64)) <= 14) & (
        np.abs(scales[:, None] - scales) <= 7
    )
    if len(theirs) < _FEWEST_INLIERS:
        return None
    company = is_like[(is_like @ np.exp(-np.square(bits[theirs, ours] / 24))).argmax()]
    source, target = points.places[ours[company]], stored["place"][theirs[company]] + np.float32(0.5)
    if len(source) < _FEWEST_INLIERS:
        return None
    pose, inliers = cv2.estimateAffinePartial2D(
        source, target, ransacReprojThreshold=_TOLERANCE, maxIters=500
    )
    if pose is None or len(np.unique(target[inliers.ravel() > 0], axis=0)) < _FEWEST_INLIERS:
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
    detail = _detail(image)
    return min(image.shape) < _BLOCK or not _compared(detail, detail, np.eye(3))


def overlap_of(query: Grey, image: Grey, pose: Pose) -> Overlap | None:
    """Compares fine detail block by block, which tints, captions and frames leave as it is elsewhere."""
    agreement, pose = _agreement(query, image, pose)
    return outlined(query, image, pose, agreement) if agreement >= LEAST_AGREEMENT else None


def outlined(query: Grey, image: Grey, pose: Pose, confidence: float) -> Overlap | None:
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
    laid = ((square * extent(query)) @ pose[:, :2].T + pose[:, 2]).astype(np.float32)
    # A hair larger, since OpenCV loses corners where edges coincide.
    area, corners = cv2.intersectConvexConvex(laid, (square * 1.0002 - 0.0001) * extent(image))
    if area <= 0:
        return None
    shared, back = np.asarray(corners, np.float32).reshape(-1, 2), np.asarray(cv2.invertAffineTransform(pose))
    in_query = (shared @ back[:, :2].T + back[:, 2]) / extent(query)
    rotation = round(float(np.degrees(np.arctan2(-back[0, 1], back[1, 1])))) % 360
    is_mirrored = bool(np.linalg.det(pose[:, :2]) < 0)
    shares = (one.clip(0, 1).astype(np.float32) for one in (in_query, shared / extent(image)))
    return Overlap(next(shares), next(shares), is_mirrored, rotation, round(confidence, 3))


def _agreement(query: Grey, image: Grey, pose: Pose) -> tuple[float, Pose]:
    """Gives the share of the image's detail that the query has too, where they overlap, and a finer pose."""
    scale = float(np.sqrt(abs(np.linalg.det(pose[:, :2]))))
    # Both are seen as sharp as the blurrier one is.
    side = min(max(image.shape), max(query.shape) / scale, SIDE)
    theirs, ours = resized(image, side), resized(query, side * scale)
    if min(*theirs.shape, *ours.shape) < _BLOCK:
        return 0.0, pose
    to_image, to_query = _to_pixels(image, theirs), _to_pixels(query, ours)
    back = to_query @ np.linalg.inv(np.vstack([pose, (0, 0, 1)])) @ np.linalg.inv(to_image)
    detail, own_detail = _detail(theirs), _detail(ours)
    best = _compared(detail, own_detail, back)
    if best > 0.15:
        try:
            limits = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-3)
            # Clipped, so that the strong edges of a caption or a frame do not pull.
            fixed, moving = detail.clip(-12, 12), own_detail.clip(-12, 12)
            start = back[:2].astype(np.float32)
            finer = cv2.findTransformECC(fixed, moving, start, cv2.MOTION_AFFINE, limits)[1]
        except cv2.error:  # It did not converge.
            return best, pose
        if (score := _compared(detail, own_detail, refined := np.vstack([finer, (0, 0, 1)]))) > best:
            return score, (np.linalg.inv(to_image) @ np.linalg.inv(refined) @ to_query)[:2]
    return best, pose


def _to_pixels(picture: Grey, seen: Grey) -> NDArray[np.float64]:
    across, down = seen.shape[::-1] / extent(picture)
    return np.array([[across, 0, -0.5], [0, down, -0.5], [0, 0, 1]], np.float64)


def _detail(picture: Grey) -> Floats:
    plane = picture.astype(np.float32)
    return np.asarray(cv2.GaussianBlur(plane, (0, 0), 0.8) - cv2.GaussianBlur(plane, (0, 0), 2.0), np.float32)


def _compared(detail: Floats, other: Floats, back: NDArray[np.float64]) -> float:
    flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, detail.shape[::-1]
    laid, inside = (
        np.asarray(cv2.warpAffine(one, back[:2], size, flags=flags), np.float32)
        for one in (other, np.ones_like(other))
    )
    # At its edge, the image's detail depends on what the query has around it.
    core = np.pad(np.ones((size[1] - 2 * _EDGE, size[0] - 2 * _EDGE), np.float32), _EDGE)
    detail, laid = detail * core, laid * core
    block = _BLOCK if min(size) >= 6 * _BLOCK else _BLOCK * 2 // 3

    def means(plane: Floats) -> Floats:
        rows, columns = (length // block for length in plane.shape)
        blocks: Floats = (
            plane[: rows * block, : columns * block].reshape(rows, block, columns, block).mean((1, 3))
        )
        return blocks

    power, other_power = means(detail * detail), means(laid * laid)
    counts = (means(inside) > 0.99) & (power >= _LEAST_DETAIL**2)
    if counts.sum() < _FEWEST_BLOCKS:
        return 0.0
    correlation = means(detail * laid)[counts] / np.sqrt(power * np.maximum(other_power, 1e-6))[counts]
    agrees = np.interp(correlation, (_LEAST_CORRELATION - 0.1, _LEAST_CORRELATION + 0.1), (0, 1))
    # Where the query has far more detail, a caption or a sticker may cover the image.
    is_covered = (other_power[counts] > 4 * power[counts]) & (agrees < 0.5)
    return float(np.average(agrees, weights=np.where(is_covered, _WEIGHT_IF_COVERED, 1)))
