"""Sorts a family of look-alikes into groups of true copies, by all that their originals hold."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache, partial
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from likewise.app.analysis.files import ImageFiles
from likewise.app.common.errors import NotFound
from likewise.features.decoding.decode import Pixels
from likewise.features.duplicates import comparison
from likewise.features.duplicates.candidates import look_alike
from likewise.features.duplicates.contents import Contents, contents_of, have_same_frames
from likewise.features.errors import UndecodableImage
from likewise.storage.errors import StorageError, Unavailable
from likewise.storage.records import duplicates
from likewise.storage.records.duplicates import Comparison, Sketched

T = TypeVar("T")

TRIES = 3
"""With how many groups an image is compared at most."""
_OVERVIEWS_AT_ONCE = 4


class Verification:
    """Adds each image, in the order of arrival, to the group of whose largest image it is a copy.

    So neither a slowly changing series nor a small, blurred copy chains different pictures together.
    """

    def __init__(self, family: Sequence[int], files: ImageFiles) -> None:
        with files.stores.database.reading() as tx:
            self._images = sorted(duplicates.sketched(tx, family), key=lambda one: (one.revision, one.id))
            stored = duplicates.comparisons_among(tx, family)
        self._miniatures = np.array([np.frombuffer(image.miniature, np.uint8) for image in self._images])
        self._sizes = np.array([(image.width, image.height) for image in self._images], np.int64)
        self._files, self._decoders = files, files.analyser.decoders
        self._pixels = lru_cache(TRIES + 1)(self._decode)
        self._contents = cache(self._read_contents)
        self._overviews: dict[int, NDArray[np.uint8] | None] = {}
        self._groups: dict[int, list[int]] = {}  # ids, by the row of the largest
        self._verdicts = defaultdict[int, dict[int, bool]](dict)
        rows = {image.id: row for row, image in enumerate(self._images)}
        for a, b, basis, same in stored:
            if a in rows and b in rows and basis == self._comparison(rows[a], rows[b], same).basis:
                self._verdicts[rows[a]][rows[b]] = self._verdicts[rows[b]][rows[a]] = same
        self.pending = len(self._images)
        self.offline: set[int] = set()

    @property
    def groups(self) -> list[list[int]]:
        return [group for group in self._groups.values() if len(group) > 1]

    def advance(self, deadline: float) -> list[Comparison]:
        """Works until about the deadline, and for one step at least. Returns the verdicts that it reached."""
        made: list[Comparison] = []
        while self.pending:
            made += self._step(len(self._images) - self.pending)
            if time.monotonic() >= deadline:
                break
        if not self.pending:
            self._pixels.cache_clear()
            self._contents.cache_clear()
            self._overviews.clear()
        return made

    def _step(self, row: int) -> Iterator[Comparison]:
        """Adds an image to its group. If that takes many overviews, it only makes a few of them."""
        known = {other: same for other, same in self._verdicts[row].items() if other in self._groups}
        match = min((other for other, same in known.items() if same), default=None)
        others = self._candidates(row) if match is None and len(known) < TRIES else []
        if len(others) > TRIES:
            lacking = [each for each in (*others, row) if each not in self._overviews]
            self._overviews |= {each: self._overview(each) for each in lacking[:_OVERVIEWS_AT_ONCE]}
            if len(lacking) > _OVERVIEWS_AT_ONCE:
                return
            others = self._closest(row, others)
        for other in others:
            if match is None and other not in known and (same := self._compare(row, other)) is not None:
                yield self._comparison(row, other, same)
                match = other if same else None
        group = self._groups.setdefault(row if match is None else match, [])
        group.append(self._images[row].id)
        if match is not None and self._sizes[row].prod() > self._sizes[match].prod():
            self._groups[row] = self._groups.pop(match)
        self.pending -= 1

    def _candidates(self, row: int) -> list[int]:
        """Lists the rows of the groups that look like this image, the most alike first."""
        image = self._images[row]
        others = np.array([r for r in self._groups if _may_be_copies(image, self._images[r])], np.int64)
        others = others[look_alike(np.full_like(others, row), others, self._miniatures, self._sizes)]
        gaps = np.abs(self._miniatures[others].astype(np.int16) - self._miniatures[row]).sum(axis=1)
        return [int(other) for other in others[np.argsort(gaps, kind="stable")]]

    def _closest(self, row: int, others: list[int]) -> list[int]:
        if (own := self._overviews[row]) is None:
            return []
        gaps = {
            other: (not self._may_equal(row, other), comparison.distance(own, theirs))
            for other in others
            if (theirs := self._overviews[other]) is not None
        }
        return sorted(gaps, key=gaps.__getitem__)[:TRIES]

    def _overview(self, row: int) -> NDArray[np.uint8] | None:
        if (pixels := self._pixels(row)) is None or (contents := self._contents(row)) is None:
            return None
        return np.append(comparison.overview(pixels), contents.outline)

    def _compare(self, row: int, other: int) -> bool | None:
        """Tells whether the two are copies. None if a picture cannot be read."""
        if (a := self._pixels(row)) is None or (b := self._pixels(other)) is None:
            return None
        same = comparison.are_copies(a, b) and self._may_equal(row, other)
        if same and (contents := self._contents(row)) and contents.frame_count > 1:
            same = bool(self._read([row, other], partial(self._decoders.decode, work=have_same_frames)))
        return same if self.offline.isdisjoint(self._images[r].id for r in (row, other)) else None

    def _may_equal(self, row: int, other: int) -> bool:
        a, b = self._contents(row), self._contents(other)
        return bool(a and b and a.may_equal(b))

    def _decode(self, row: int) -> Pixels | None:
        decode = partial(self._decoders.decode, side=comparison.SIDE, turn=self._images[row].turn)
        return self._read([row], lambda files: decode(files[0]).pixels)

    def _read_contents(self, row: int) -> Contents | None:
        return self._read([row], lambda files: self._decoders.decode(files[0], work=contents_of))

    def _read(self, rows: list[int], work: Callable[[list[bytes]], T]) -> T | None:
        """Does `work` on these images' originals. None if one is offline or cannot be decoded."""
        images = [self._images[row] for row in rows]
        try:
            with self._files.analyser.holding(sum(image.byte_size for image in images)):
                return work([self._files.original(image.id) for image in images])
        except Unavailable:
            raise
        except (NotFound, StorageError, OSError):
            self.offline.update(image.id for image in images)
        except UndecodableImage:
            pass
        return None

    def _comparison(self, row: int, other: int, same: bool) -> Comparison:
        a, b = sorted((self._images[row], self._images[other]))
        return Comparison(a.id, b.id, f"{comparison.REVISION} {a.sha256[:16]} {b.sha256[:16]}", same)


def _may_be_copies(a: Sketched, b: Sketched) -> bool:
    """Rules out, without reading a file, two different shots, and a RAW file beside what was made from it."""
    is_other_shot = a.taken_at and b.taken_at and a.taken_at != b.taken_at
    return not is_other_shot and (a.format == "RAW") == (b.format == "RAW")
