"""Finds the shots and pages of an edited file that the library has from its earlier version."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from likewise.app.ingest.sources.reading import Reading
from likewise.app.ingest.thumbnails import thumbnail_pixels
from likewise.features.duplicates.candidates import SIDE
from likewise.features.sources.change import show_the_same_shot
from likewise.storage.db.base import chunks
from likewise.storage.errors import BlobMissing
from likewise.storage.records import duplicates, images
from likewise.storage.records.images import Image

_CANDIDATES = 3
_LEAST_SHARE = 0.34  # of the shorter version, since unrelated files may share an intro or a cover
_BLANK_RANGE = 4  # in levels of 255
_ROWS_AT_ONCE = 256
_UNSEEN_DIFFERENCE = 1.5  # in levels of 255, between miniatures whose thumbnails are lost


class Edit(NamedTuple):
    """How a file's new parts follow from the images of its earlier version."""

    earlier: Sequence[Image] = ()  # the first stands for the file
    kept: dict[int, Image] = {}  # noqa: RUF012 - by the number of the part that each becomes
    is_likely: bool = True  # that the file is a version of the earlier one, and no other file at its path

    @property
    def drops_the_end(self) -> bool:
        """Whether the earlier version's last images are gone, and those that remain are where they were."""
        in_place = all(image.part == number for number, image in self.kept.items())
        return bool(self.kept) and in_place and len(self.earlier) - 1 not in self.kept


class _Look(NamedTuple):
    number: int  # a part's, or an image's place among the earlier ones
    sha256: str
    is_boxed: bool
    miniature: bytes


def edit_of(image_id: int, reading: Reading) -> Edit:
    """Pairs the parts that were read with the images of this image's file, each with one at most."""
    with reading.stores.database.reading() as tx:
        earlier = images.of_file(tx, image_id)
        ids = sorted(image.id for image in earlier)
        miniatures = {row.id: row.miniature for row in duplicates.sketched(tx, ids)}
    old = [
        _Look(n, image.sha256, "box" in (image.within or ()), miniatures[image.id])
        for n, image in enumerate(earlier)
        if image.id in miniatures
    ]
    parts = chain.from_iterable(reading.stretches())
    new = [_Look(part.number, part.sha256, "box" in part.within, part.sketch.miniature) for part in parts]
    pairs = dict(_unchanged(old, new))
    taken = set(pairs.values())
    rest = [one for one in old if one.number not in taken], [one for one in new if one.number not in pairs]
    for gap, before, after in sorted(_nearest(*rest)):
        is_free = after.number not in pairs and before.number not in taken
        if is_free and _are_one(reading, before, after, gap):
            pairs[after.number] = before.number
            taken.add(before.number)
    kept = {number: earlier[place] for number, place in pairs.items()}
    shared, (had, has) = _telling(one for one in old if one.number in taken), map(_telling, (old, new))
    return Edit(earlier, kept, not had or shared > _LEAST_SHARE * min(had, has))


def _telling(looks: Iterable[_Look]) -> int:
    """Counts what can tell files apart. A blank page cannot, and a logo on every page counts once."""
    greys = (look.miniature[: SIDE**2] for look in looks)
    return sum(max(grey) - min(grey) > _BLANK_RANGE for grey in set(greys))


def _unchanged(old: list[_Look], new: list[_Look]) -> Iterator[tuple[int, int]]:
    """Pairs those that look exactly alike. Repeated ones are paired in their order."""
    waiting = defaultdict[tuple[bool, bytes], deque[int]](deque)
    for look in old:
        waiting[look.is_boxed, look.miniature].append(look.number)
    for look in new:
        if alike := waiting.get((look.is_boxed, look.miniature)):
            yield look.number, alike.popleft()


def _nearest(old: list[_Look], new: list[_Look]) -> Iterator[tuple[float, _Look, _Look]]:
    """Yields a few candidates for each earlier image, with the difference of their miniatures."""

    def levels(looks: Sequence[_Look]) -> np.ndarray:
        return np.array([np.frombuffer(look.miniature, np.uint8) for look in looks], np.float32) - 128

    if not new:
        return
    theirs = levels(new)
    squares = np.square(theirs).sum(axis=1)
    for some in chunks(old, _ROWS_AT_ONCE):
        ours = levels(some)
        gaps = (squares - 2 * ours @ theirs.T + np.square(ours).sum(axis=1)[:, None]).clip(0) / ours.shape[1]
        for before, own in zip(some, np.sqrt(gaps), strict=True):
            nearest = np.argsort(own, kind="stable")[:_CANDIDATES]
            yield from (
                (float(own[n]), before, new[n]) for n in nearest if new[n].is_boxed == before.is_boxed
            )


def _are_one(reading: Reading, before: _Look, after: _Look, gap: float) -> bool:
    # SciPy is slow to load.
    from likewise.features.duplicates.edits import is_edit
    from likewise.features.sources.same_page import show_the_same_page

    try:
        old, new = (thumbnail_pixels(reading.stores.thumbnails, look.sha256) for look in (before, after))
    except (BlobMissing, OSError):
        return gap <= _UNSEEN_DIFFERENCE
    if reading.file_format.kind == "document" and not before.is_boxed:
        return show_the_same_page(old, new)
    # After a trim or a new encoding, another frame of the same shot may stand for it.
    return (reading.file_format.kind == "video" and show_the_same_shot(old, new)) or is_edit(old, new)
