"""One export of a set: it reads the members, names their files, and streams them as a zip or a table."""

import csv
import io
import shutil
import stat
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, NamedTuple

from likewise.app.analysis.files import ImageFiles
from likewise.app.common import limits, places
from likewise.app.common.counting import Counting
from likewise.app.common.csv_files import table_pieces, write_table
from likewise.app.common.errors import NotFound, TooLarge
from likewise.app.common.schemas import Box
from likewise.app.common.text import clean
from likewise.app.images.schemas import ExportedSet, LeftOut, SetSummary
from likewise.app.images.selection import ids_in, ids_of, images_as_in
from likewise.app.images.sets.names import date_of, folded, folder_for, names_for, safe
from likewise.app.images.sets.subject import subject_of
from likewise.storage.db.base import chunks
from likewise.storage.errors import StorageError, Unavailable
from likewise.storage.records import collections, sources, tags
from likewise.storage.records.images import Image
from likewise.storage.records.locations import Location

_COLUMNS = ("id", "path", "tags", "external_id", "missing")
_ROWS_IN_A_PIECE = 2_000  # Each piece costs a server a change of threads.
_PIECE_BYTES = 1 << 18
_MOST_HELD_BYTES = 1 << 20


Chances = Callable[[Sequence[int]], Mapping[int, float]]
"""Tells how likely some members of a collection are to belong, as far as that is known."""


class Member(NamedTuple):
    image: Image
    tags: list[str]
    place: Location | None  # None unless it was imported
    rank: int | None = None
    closeness: float | None = None
    chance: float | None = None
    box: Box | None = None  # of the thing that a search inside has found

    @property
    def path(self) -> str:
        """The folder and name that it is shown under."""
        return f"{self.image.folder}/{self.image.name}".removeprefix("/")


class Export:
    def __init__(
        self,
        files: ImageFiles,
        chances_in: Callable[[int], Chances],
        chosen: ExportedSet,
        progress: Counting = lambda *_: None,
    ) -> None:
        self.files, self._progress, self._chances_in, self._names = files, progress, chances_in, set[str]()
        self.database, self.summary = files.stores.database, SetSummary()
        self._keeps_folders, self._boxes = chosen.keep_folders, chosen.boxes
        self.ranks = dict[int, tuple[int, float | None]]()  # of a search's results, each with its closeness
        with self.database.reading() as tx:
            self.ids, wanted = ids_in(tx, chosen)
            self._folders, self._first_of = wanted.folders, sources.firsts_of(tx, self.ids)
            self.file_ids = list(dict.fromkeys(self._first_of.get(i, i) for i in self.ids))
            self.collection = collections.get(tx, wanted.collection) if wanted.collection else None
            title = chosen.title or (self.collection.name if self.collection else None)
            self.subject = subject_of(tx, title, chosen.query)
            for image_id, closeness in zip(
                ids_of(tx, chosen.ids or ()), chosen.closeness or (), strict=False
            ):
                self.ranks.setdefault(image_id, (len(self.ranks) + 1, closeness))

    def file_name(self, kind: str) -> str:
        return f"{safe(self.subject.title or 'likewise').rstrip('. ')}.{kind}"

    def members(self, ids: Sequence[int] | None = None, *, scored: bool = False) -> Iterator[Member]:
        """Reads the images, or some, in batches, so that no transaction waits for a slow consumer.

        `scored` adds their chances. A partner that was added to a search's results has its image's rank.
        """
        ids, done = self.ids if ids is None else ids, 0
        chances = self._chances_in(self.collection.id) if scored and self.collection else None
        for some in chunks(ids):
            with self.database.reading() as tx:
                found, tags_of = images_as_in(tx, some, self._folders), tags.of_images(tx, some)
            chance_of = chances(some) if chances else {}
            for i in some:
                self._progress(done := done + 1, len(ids))
                if i in found:
                    image, place = found[i]
                    ranked = self.ranks.get(i) or self.ranks.get(image.partner_id or 0)
                    rank, closeness = ranked or (None, None)
                    yield Member(
                        image, tags_of[i], place, rank, closeness, chance_of.get(i), self._boxes.get(i)
                    )
                else:
                    self.summary.left_out.append(LeftOut(i, "", f"Image {i} was deleted meanwhile."))

    def whole_files(self) -> Iterator[Member]:
        """Yields each file once, as its first image, with the tags of its images in the set."""
        with self.database.reading() as tx:
            tags_of = tags.of_images(tx, list(self._first_of))
        joined = defaultdict[int, set[str]](set)
        for image_id, first in self._first_of.items():
            joined[first].update(tags_of[image_id])
        for member in self.members(self.file_ids):
            yield member._replace(tags=sorted(joined[member.image.id])) if member.image.source_id else member

    def original(self, member: Member) -> BinaryIO | None:
        """Opens a member's file, or notes why it cannot. An outage is raised: the file may well be there."""
        try:
            return self.files.open_original(member.image.id, member.place)[1]
        except Unavailable:
            raise
        except (NotFound, StorageError) as error:
            self.summary.left_out.append(LeftOut(member.image.id, member.path, str(error)))
            return None

    def name_for(self, image: Image, is_usable: Callable[[str], bool] = lambda _: True) -> str:
        """Takes the image's first name that is free. Those that differ only in case count as one."""
        folder = folder_for(image) if self._keeps_folders else ""
        names = (folder + name for name in names_for(image))
        name = next(name for name in names if folded(name) not in self._names and is_usable(name))
        self._names.add(folded(name))
        return name

    def as_table(self, *, with_files: bool = False) -> Iterator[bytes]:
        """Lists the images as CSV. `with_files` adds where they lie on this machine, which no route shows."""
        rows = (_row(member, with_files) for member in self.members(scored=True))
        wanted = {"file": with_files, "rank": self.ranks, "closeness": self.ranks, "chance": self.collection}
        edges = Box.model_fields if self._boxes else ()
        within = places.COLUMNS if self._first_of else ()
        lines = table_pieces([*_COLUMNS, *filter(wanted.get, wanted), *edges, *within], rows)
        while piece := b"".join(islice(lines, _ROWS_IN_A_PIECE)):
            yield piece

    def as_zip(self) -> Iterator[bytes]:
        """Packs the originals, followed by a list of any that cannot be read.

        After an error the zip's directory is not yielded, so that no part passes for the whole.
        """
        if (count := len(self.file_ids)) > limits.ZIP_IMAGES:
            raise TooLarge(
                f"A zip holds at most {limits.ZIP_IMAGES:,} images, and this set has {count:,}. "
                "Narrow it, or use `likewise export copy`."
            )
        with _Unsent(_MOST_HELD_BYTES) as unsent:
            with zipfile.ZipFile(unsent, "w") as archive:
                for member in self.whole_files():
                    if file := self.original(member):
                        entry = _entry(self.name_for(member.image), member.image)
                        with file, archive.open(entry, "w") as packed:
                            shutil.copyfileobj(file, packed)
                    if unsent.tell() - unsent.start >= _PIECE_BYTES:
                        yield from unsent.take()
                if rows := [vars(one) | {"id": str(one.id)} for one in self.summary.left_out]:
                    archive.writestr("MISSING.csv", write_table(("id", "path", "reason"), rows))
            yield from unsent.take()


class _Unsent(SpooledTemporaryFile[bytes]):
    """The end of a zip, in which zipfile can still seek.

    It goes back to put an entry's checksum and size in front of its bytes. Readers of a stream, such as
    Java's, cannot find the end of an uncompressed entry without them.
    """

    start = 0  # how many bytes have been taken

    def tell(self) -> int:
        return self.start + super().tell()

    def seek(self, position: int, whence: int = 0) -> int:
        return self.start + super().seek(position - self.start, whence)

    def take(self) -> Iterator[bytes]:
        self.start = self.tell()
        super().seek(0)
        try:
            while piece := self.read(_PIECE_BYTES):
                yield piece
        finally:
            super().seek(0)
            self.truncate()


def _entry(name: str, image: Image) -> zipfile.ZipInfo:
    """Describes an image's file. It is not compressed: pictures and videos are already."""
    entry = zipfile.ZipInfo(name, date_of(image).timetuple()[:6])
    entry.file_size = image.byte_size
    entry.external_attr = (stat.S_IFREG | 0o644) << 16
    return entry


def _row(member: Member, with_file: bool) -> dict[str, str]:
    # A tag may hold a comma, so the cell is a line of CSV itself.
    csv.writer(tags := io.StringIO(), lineterminator="").writerow(member.tags)
    row = {
        "id": str(member.image.id),
        "path": member.path,
        "tags": tags.getvalue(),
        "external_id": member.image.external_id or "",
        "missing": "yes" if member.image.missing else "no",
    }
    if member.image.within:
        row |= places.cells(member.image.within)
    scores = {"rank": member.rank, "closeness": member.closeness, "chance": member.chance}
    scores |= dict(member.box or ())
    row |= {name: str(round(score, 4)) for name, score in scores.items() if score is not None}
    return row | {"file": clean(str(member.place.path))} if with_file and member.place else row
