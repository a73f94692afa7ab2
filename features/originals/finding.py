"""Finds the images that a picture is a copy of: votes, then geometry, then pixels."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import cv2
import numpy as np

from likewise.features.originals.alignment import Overlap, mirroring, overlap_of, pose_of
from likewise.features.originals.points import Floats, Grey, Points, extent, of_query
from likewise.features.originals.vocabulary import Coded, Vocabulary
from likewise.features.originals.voting import InvertedFile

Change = Literal["mirrored", "turned", "cropped", "framed"]

_SURE_INLIERS = 7  # Chance gives up to five.
_PLACED = 48
_WHOLE = 0.94  # of the area
_PLAIN = 0.9  # of a frame's pixels lie near its usual brightness


class Effort(NamedTuple):
    probes: int  # words looked up for a point
    candidates: int
    least_vote: float


FOR_A_QUERY = Effort(6, 16, 0.0)
FOR_EVERY_IMAGE = Effort(2, 6, 0.6)


@dataclass(frozen=True)
class Finder:
    vocabulary: Vocabulary
    index: InvertedFile
    points_of: Callable[[Sequence[int]], dict[int, Coded]]  # of those images that still exist
    picture_of: Callable[[int], Grey | None]

    def find(
        self, picture: Grey, points: Points, effort: Effort, but: Container[int] = ()
    ) -> dict[int, Overlap]:
        """Returns overlaps by image id."""
        views = [points, points.mirrored(extent(picture)[0])]
        codes = [self.vocabulary.code(view, effort.probes) for view in views]
        votes = [
            (vote, image_id, side)
            for side, code in enumerate(codes)
            for image_id, vote in self.index.votes(*code, 4 * effort.candidates).items()
            if vote > effort.least_vote and image_id not in but
        ]
        stored = self.points_of([image_id for _, image_id, _ in votes])
        found: dict[int, Overlap] = {}
        best_first = sorted((vote for vote in votes if vote[1] in stored), reverse=True)
        for _, image_id, side in best_first[: effort.candidates]:
            pose = pose_of(views[side], codes[side][0], stored[image_id])
            if pose is None or (image := self.picture_of(image_id)) is None:
                continue
            overlap = overlap_of(picture, image, mirroring(pose, picture) if side else pose)
            if overlap and (image_id not in found or overlap.confidence > found[image_id].confidence + 0.02):
                found[image_id] = overlap
        return found

    def places_of(self, thing: Grey) -> dict[int, Floats]:
        """Finds the images that show a printed thing, by geometry alone. Gives its corners (4, 2) in each."""
        points = of_query(thing)
        coded, words = self.vocabulary.code(points, FOR_A_QUERY.probes)
        corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32) * extent(thing)
        stored = self.points_of(list(self.index.votes(coded, words, _PLACED)))
        poses = {image_id: pose_of(points, coded, own, _SURE_INLIERS) for image_id, own in stored.items()}
        return {
            i: (corners @ pose[:, :2].T + pose[:, 2]).astype(np.float32)
            for i, pose in poses.items()
            if pose is not None
        }


def changes_of(query: Grey, image: Grey, overlap: Overlap) -> tuple[bool | None, list[Change]]:
    """Tells whether the query is the edited one, if that shows, and how. A plain copy has no changes."""
    changes: list[Change] = ["mirrored"] if overlap.mirrored else []
    if 2 <= overlap.rotation <= 358:
        changes.append("turned")
    in_query, in_image = (cv2.contourArea(outline) for outline in (overlap.in_query, overlap.in_image))
    if min(in_query, in_image) >= _WHOLE:
        return None, changes
    # The blank corners of a slightly turned picture are no frame.
    framed: list[Change] = [] if 2 <= overlap.rotation % 90 <= 88 else ["framed"]
    if max(in_query, in_image) < _WHOLE:
        # Each has more than they share, and the one with a plain frame around that part is the edit.
        is_framed = _is_plain_outside(query, overlap.in_query)
        if is_framed != _is_plain_outside(image, overlap.in_image):
            return is_framed, [*changes, "cropped", *framed]
    query_has_more = in_query < in_image
    larger, outline = (query, overlap.in_query) if query_has_more else (image, overlap.in_image)
    if max(in_query, in_image) >= _WHOLE and _is_plain_outside(larger, outline):
        return query_has_more, [*changes, *framed]
    return not query_has_more, [*changes, "cropped"]


def _is_plain_outside(picture: Grey, outline: Floats) -> bool:
    inside = np.zeros(picture.shape, np.uint8)
    cv2.fillConvexPoly(inside, np.rint(outline * picture.shape[::-1]).astype(np.int32), (1,))
    outside = picture[cv2.dilate(inside, np.ones((3, 3), np.uint8)) == 0]
    return not outside.size or bool((np.abs(outside - np.median(outside)) <= 12).mean() >= _PLAIN)
