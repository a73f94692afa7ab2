"""An inverted file of the library's points, in which a query's points vote for images."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from likewise.features.originals.vocabulary import WORDS, Coded, differing_bits

Rows = NDArray[np.int64]

_MOST_BITS = 32
_SPREAD = 18.0  # in bits
_LARGEST = 16_384  # images in a segment. Merging holds one three times over.
_LONGEST_LIST = 1_000  # of a segment. Such a word, as of a letter or a plain corner, tells little.
_BINS = 8
_SHORTLIST = 16  # images, for each that is asked for


class Entry(NamedTuple):
    image_id: int
    hash: int  # of its sketch
    points: Coded


@dataclass(frozen=True, eq=False)
class _Segment:
    """Points by word. `owners` are rows of `ids`, and a pose is a size and an angle."""

    ids: Rows
    hashes: Rows
    starts: Rows
    owners: NDArray[np.uint16]
    poses: NDArray[np.uint8]
    signatures: NDArray[np.uint64]

    @classmethod
    def of(cls, entries: Sequence[Entry]) -> Self:
        ids, hashes, parts = zip(*entries, strict=True)
        points = np.frombuffer(b"".join(part.tobytes() for part in parts), parts[0].dtype)
        owners = np.arange(len(ids), dtype=np.uint16).repeat(list(map(len, parts)))
        columns = owners, np.column_stack([points["size"], points["angle"]]), points["signature"]
        return cls._sorted(np.array(ids, np.int64), np.array(hashes, np.int64), points["word"], *columns)

    def __add__(self, other: Self) -> Self:
        words = [np.arange(WORDS, dtype=np.uint16).repeat(np.diff(one.starts)) for one in (self, other)]
        return self._sorted(
            np.concatenate([self.ids, other.ids]),
            np.concatenate([self.hashes, other.hashes]),
            np.concatenate(words),
            np.concatenate([self.owners, other.owners + np.uint16(len(self.ids))]),
            np.concatenate([self.poses, other.poses]),
            np.concatenate([self.signatures, other.signatures]),
        )

    @classmethod
    def _sorted(
        cls, ids: Rows, hashes: Rows, words: NDArray[np.uint16], *columns: NDArray[np.generic]
    ) -> Self:
        order = np.argsort(words, kind="stable")
        starts = np.concatenate([[0], np.cumsum(np.bincount(words, minlength=WORDS))])
        return cls(ids, hashes, starts, *(column.take(order, axis=0) for column in columns))  # type: ignore[arg-type]

    def matches(self, points: Coded, words: Rows) -> tuple[Rows, Rows, NDArray[np.uint8], NDArray[np.uint8]]:
        """Returns the row of the query's point, the image, the differing bits and the pose of each match."""
        starts = self.starts[words.ravel()]
        counts = self.starts[words.ravel() + 1] - starts
        counts[counts > _LONGEST_LIST] = 0
        of_point = counts.reshape(words.shape).sum(axis=1)
        places = np.arange(counts.sum()) + (starts - np.cumsum(counts) + counts).repeat(counts)
        asked = points["signature"].repeat(of_point, axis=0)
        bits = differing_bits(self.signatures.take(places, axis=0), asked)
        close = np.flatnonzero(bits <= _MOST_BITS)
        asking, places = np.searchsorted(np.cumsum(of_point), close, "right"), places[close]
        return asking, self.ids[self.owners[places]], bits[close], self.poses[places]


@dataclass(frozen=True, eq=False)
class InvertedFile:
    """It never changes, so threads can share it. An image that is gone stays in, for the caller to drop."""

    segments: tuple[_Segment, ...] = ()

    def __len__(self) -> int:
        return sum(len(segment.ids) for segment in self.segments)

    def with_entries(self, entries: Sequence[Entry]) -> "InvertedFile":
        """Adds a segment, and merges those of like size, so that a point is sorted only a few times."""
        segments = list(self.segments)
        for start in range(0, len(entries), _LARGEST):
            last = _Segment.of(entries[start : start + _LARGEST])
            while segments and len(segments[-1].ids) <= min(2 * len(last.ids), _LARGEST - len(last.ids)):
                last = segments.pop() + last
            segments.append(last)
        return InvertedFile(tuple(segments))

    def beside(self, entries: Sequence[Entry]) -> "InvertedFile":
        """Adds a few entries for a moment's use, and merges nothing."""
        return InvertedFile((*self.segments, _Segment.of(entries))) if entries else self

    def votes(self, points: Coded, words: Rows, most: int) -> dict[int, float]:
        """Scores the `most` images with the best matches that agree on a turn and a scale."""
        if not self.segments:
            return {}
        found = (segment.matches(points, words) for segment in self.segments)
        asking, ids, bits, poses = map(np.concatenate, zip(*found, strict=True))
        weights = np.exp(-np.square(bits / _SPREAD))
        # A point that matches in many places, as one of a pattern does, shares its vote among them.
        weights /= np.sqrt(np.maximum(np.bincount(asking, weights)[asking] / weights, 1)) if len(bits) else 1
        # No bin has more than its image's sum, so only the images with the best sums need bins.
        sums = np.bincount(ids, weights)
        if len(sums) > (shortlist := _SHORTLIST * most):
            kept = np.flatnonzero(sums[ids] >= np.partition(sums, -shortlist)[-shortlist])
            asking, ids, poses, weights = asking[kept], ids[kept], poses[kept], weights[kept]
        turns = (poses[:, 1] - points["angle"][asking]).astype(np.int64) * _BINS // 256
        scales = (poses[:, 0].astype(np.int64) - points["size"][asking] + 256) // 16
        # Each votes for two neighbouring bins of both, so that no true pose falls on a border.
        bins = [(ids * _BINS + (turns + a) % _BINS) * 64 + scales + b for a in (0, 1) for b in (0, 1)]
        keys, which = np.unique(np.concatenate(bins), return_inverse=True)
        scores = np.bincount(which, np.tile(weights, 4))
        best: dict[int, float] = {}
        for row in np.argsort(-scores, kind="stable")[: 32 * most]:
            if len(best) < most:
                best.setdefault(int(keys[row]) // (_BINS * 64), float(scores[row]))
        return best

    def with_hash_near(self, sketch_hash: int, bits: int, most: int) -> list[int]:
        """Lists the images whose sketch has about this hash, the nearest first."""
        near: list[tuple[int, int]] = []
        for segment in self.segments:
            gaps = np.bitwise_count((segment.hashes ^ sketch_hash).view(np.uint64))
            near += zip(gaps[gaps <= bits].tolist(), segment.ids[gaps <= bits].tolist(), strict=True)
        return [image_id for _, image_id in sorted(near)[:most]]
