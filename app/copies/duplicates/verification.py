"""Sorts a family of look-alikes into groups of true copies, by all that their originals hold."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import cache, lru_cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from likewise.app.analysis.files import ImageFiles
from likewise.app.common.errors import NotFound
from likewise.features.decoding.decode import Pixels
from likewise.features.duplicates import comparison
from likewise.features.duplicates.candidates import look_alike
from likewise.features.duplicates.contents import Contents, contents_of
from likewise.features.duplicates.sequences import have_same_frames
from likewise.features.errors import UndecodableImage
from likewise.storage.errors import StorageError, Unavailable
from likewise.storage.records.duplicates import Comparison, Sketched

T = TypeVar("T")

TRIES = 3
"""With how many groups an image is compared at most."""


class Verification:
    """Adds each image, in the order of arrival, to the group of whose largest image it is a copy.

    So neither a slowly changing series nor a small, blurred copy chains different pictures together.
    """

    def __init__(self, family: Iterable[Sketched], stored: Iterable[Comparison], files: ImageFiles) -> None:
        self._images = sorted(family, key=lambda image: (image.revision, image.id))
        self._miniatures = np.array([np.frombuffer(image.miniature, np.uint8) for image in self._images])
        self._sizes = np.array([(image.width, image.height) for image in self._images], np.int64)
        self._files = files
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

    def steps(self) -> Iterator[Comparison | None]:
        """Does the work, and yields after every decoding or two: the verdict, if it reached one."""
        try:
            for row, image in enumerate(self._images):
                match = yield from self._match(row)
                if match is None:
                    self._groups[row] = [image.id]
                else:
                    self._groups[match].append(image.id)
                    if self._sizes[row].prod() > self._sizes[match].prod():
                        self._groups[row] = self._groups.pop(match)
                self.pending -= 1
        finally:
            self._pixels.cache_clear()
            self._contents.cache_clear()
            self._overviews.clear()

    def _match(self, row: int) -> Generator[Comparison | None, None, int | None]:
        """Finds the row of the largest image of the group that this one belongs to."""
        known = {other: same for other, same in self._verdicts[row].items() if other in self._groups}
        if any(known.values()) or len(known) >= TRIES:
            return min((other for other, same in known.items() if same), default=None)
        others = self._candidates(row)
        if len(others) > TRIES:
            others = yield from self._closest(row, others)
        yield None
        for other in others:
            if other not in known and (same := self._compare(row, other)) is not None:
                yield self._comparison(row, other, same)
                if same:
                    return other
        return None

    def _candidates(self, row: int) -> list[int]:
        """Lists the rows of the groups that look like this image, the most alike first."""
        image = self._images[row]
        others = np.array([r for r in self._groups if _may_be_copies(image, self._images[r])], np.int64)
        others = others[look_alike(np.full_like(others, row), others, self._miniatures, self._sizes)]
        gaps = np.abs(self._miniatures[others].astype(np.int16) - self._miniatures[row]).sum(axis=1)
        return [int(other) for other in others[np.argsort(gaps, kind="stable")]]

    def _closest(self, row: int, others: list[int]) -> Generator[None, None, list[int]]:
        for each in (*others, row):
            if each not in self._overviews:
                self._overviews[each] = self._overview(each)
                yield None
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
            decode = self._files.analyser.decoders.decode
            same = bool(self._read([row, other], lambda files: decode(files, work=have_same_frames)))
        return same if self.offline.isdisjoint(self._images[r].id for r in (row, other)) else None

    def _may_equal(self, row: int, other: int) -> bool:
        a, b = self._contents(row), self._contents(other)
        return bool(a and b and a.may_equal(b))

    def _decode(self, row: int) -> Pixels | None:
        def decode(files: list[bytes]) -> Pixels:
            turn = self._files.turn_of(self._images[row].id)
            return self._files.analyser.decoders.decode(files[0], side=comparison.SIDE, turn=turn).pixels

        return self._read([row], decode)

    def _read_contents(self, row: int) -> Contents | None:
        return self._read(
            [row], lambda files: self._files.analyser.decoders.decode(files[0], work=contents_of)
        )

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
