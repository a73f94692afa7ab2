"""Streams a set as a zip of its originals, or as a table."""

import csv
import io
import shutil
import stat
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import IO, cast

from likewise.app.analysis.files import ImageFiles
from likewise.app.common import limits
from likewise.app.common.csv_files import table_pieces, write_table
from likewise.app.common.errors import TooLarge
from likewise.app.common.text import clean
from likewise.app.images.sets.members import ImageSet, LeftOut, Member, ids_in, members, original_of
from likewise.app.images.sets.names import UsedNames, date_of, names_for
from likewise.storage.db.base import Database

_COLUMNS = ("id", "path", "tags", "external_id", "missing")
_MISSING_LIST = "MISSING.csv"
_PIECE_BYTES = 1 << 18
_MOST_HELD_BYTES = 1 << 20


@dataclass(frozen=True)
class Download:
    """A file that is made while `pieces` is read."""

    images: int
    pieces: Iterator[bytes]
    left_out: Sequence[LeftOut]  # complete once `pieces` is exhausted


@dataclass(frozen=True)
class Downloads:
    database: Database
    files: ImageFiles

    def zip(
        self, chosen: ImageSet, progress: Callable[[int, int], None] = lambda done, total: None
    ) -> Download:
        """Packs the originals side by side, followed by a list of any that cannot be read."""
        with self.database.reading() as tx:
            ids, left_out = ids_in(tx, chosen), list[LeftOut]()
        if len(ids) > limits.ZIP_IMAGES:
            raise TooLarge(
                f"A zip holds at most {limits.ZIP_IMAGES:,} images, and this set has {len(ids):,}. "
                "Narrow it, or use `likewise export copy`."
            )
        return Download(
            len(ids),
            self._zipped(members(self.database, ids, chosen), len(ids), left_out, progress),
            left_out,
        )

    def table(self, chosen: ImageSet, *, with_files: bool = False) -> Download:
        """Lists the images as CSV. `with_files` adds where they lie on this machine, which no route shows."""
        with self.database.reading() as tx:
            ids, left_out = ids_in(tx, chosen), list[LeftOut]()

        def rows() -> Iterator[dict[str, str]]:
            for member in members(self.database, ids, chosen):
                if isinstance(member, LeftOut):
                    left_out.append(member)
                elif with_files and member.place:
                    yield _row(member) | {"file": clean(str(member.place.path))}
                else:
                    yield _row(member)

        columns = (*_COLUMNS, "file") if with_files else _COLUMNS
        return Download(len(ids), _joined(table_pieces(columns, rows())), left_out)

    def _zipped(
        self,
        found: Iterator[Member | LeftOut],
        total: int,
        left_out: list[LeftOut],
        progress: Callable[[int, int], None],
    ) -> Iterator[bytes]:
        """Yields the zip. After an error its directory is not sent, so that no part passes for the whole."""
        used = UsedNames()
        with SpooledTemporaryFile(_MOST_HELD_BYTES) as spool:
            unsent = _Unsent(spool)
            with zipfile.ZipFile(cast("IO[bytes]", unsent), "w") as archive:
                for done, member in enumerate(found):
                    progress(done, total)
                    if isinstance(member, LeftOut):
                        left_out.append(member)
                    elif isinstance(file := original_of(self.files, member), LeftOut):
                        left_out.append(file)
                    else:
                        with file, archive.open(_entry(member, used), "w") as packed:
                            shutil.copyfileobj(file, packed)
                        if spool.tell() >= _PIECE_BYTES:
                            yield from unsent.take()
                if left_out:
                    rows = ({"id": str(one.id), "path": one.path, "reason": one.reason} for one in left_out)
                    archive.writestr(_MISSING_LIST, write_table(("id", "path", "reason"), rows))
            yield from unsent.take()


class _Unsent:
    """The end of a zip, in which zipfile can still seek.

    It goes back to put an entry's checksum and size in front of its bytes. Readers of a stream, such as
    Java's, cannot find the end of an uncompressed entry without them.
    """

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool, self._sent = spool, 0
        self.write, self.flush = spool.write, spool.flush

    def tell(self) -> int:
        return self._sent + self._spool.tell()

    def seek(self, position: int) -> None:
        self._spool.seek(position - self._sent)

    def take(self) -> Iterator[bytes]:
        self._sent = self.tell()
        self._spool.seek(0)
        try:
            while piece := self._spool.read(_PIECE_BYTES):
                yield piece
        finally:
            self._spool.seek(0)
            self._spool.truncate()


def _entry(member: Member, used: UsedNames) -> zipfile.ZipInfo:
    """Describes a member's file under a free name. It is not compressed: pictures are already."""
    name = next(name for name in names_for(member.image) if name not in used)
    used.add(name)
    entry = zipfile.ZipInfo(name, date_of(member.image).timetuple()[:6])
    entry.file_size = member.image.byte_size
    entry.external_attr = (stat.S_IFREG | 0o644) << 16
    return entry


def _row(member: Member) -> dict[str, str]:
    # A tag may hold a comma, so the cell is a line of CSV itself.
    csv.writer(tags := io.StringIO(), lineterminator="").writerow(member.tags)
    return {
        "id": str(member.image.id),
        "path": member.path,
        "tags": tags.getvalue(),
        "external_id": member.image.external_id or "",
        "missing": "yes" if member.image.missing else "no",
    }


def _joined(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Joins small pieces, since each costs a server a change of threads."""
    joined = bytearray()
    for piece in pieces:
        joined += piece
        if len(joined) >= _PIECE_BYTES:
            yield bytes(joined)
            joined.clear()
    yield bytes(joined)
