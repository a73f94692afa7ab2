"""Streams a set as a zip of its originals, or as a table."""

import csv
import io
import shutil
import stat
import zipfile
from collections.abc import Iterator
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import IO, cast

from likewise.app.common import limits
from likewise.app.common.csv_files import table_pieces, write_table
from likewise.app.common.errors import TooLarge
from likewise.app.common.text import clean
from likewise.app.images.sets.export import Export, Member
from likewise.app.images.sets.names import date_of
from likewise.storage.records.images import Image

_COLUMNS = ("id", "path", "tags", "external_id", "missing")
_ROWS_IN_A_PIECE = 2_000  # Each piece costs a server a change of threads.
_PIECE_BYTES = 1 << 18
_MOST_HELD_BYTES = 1 << 20


def as_table(export: Export, *, with_files: bool) -> Iterator[bytes]:
    """Lists the images as CSV. `with_files` adds where they lie on this machine, which no route shows."""
    rows = (_row(member, with_files) for member in export.members())
    lines = table_pieces((*_COLUMNS, "file") if with_files else _COLUMNS, rows)
    while piece := b"".join(islice(lines, _ROWS_IN_A_PIECE)):
        yield piece


def as_zip(export: Export) -> Iterator[bytes]:
    """Packs the originals side by side, followed by a list of any that cannot be read.

    After an error the zip's directory is not yielded, so that no part passes for the whole.
    """
    if len(export.ids) > limits.ZIP_IMAGES:
        raise TooLarge(
            f"A zip holds at most {limits.ZIP_IMAGES:,} images, and this set has {len(export.ids):,}. "
            "Narrow it, or use `likewise export copy`."
        )
    with SpooledTemporaryFile(_MOST_HELD_BYTES) as spool:
        unsent = _Unsent(spool)
        with zipfile.ZipFile(cast("IO[bytes]", unsent), "w") as archive:
            for member in export.members():
                if file := export.original(member):
                    with file, archive.open(_entry(member.image, export), "w") as packed:
                        shutil.copyfileobj(file, packed)
                if spool.tell() >= _PIECE_BYTES:
                    yield from unsent.take()
            if rows := [vars(one) | {"id": str(one.id)} for one in export.summary.left_out]:
                archive.writestr("MISSING.csv", write_table(("id", "path", "reason"), rows))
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


def _entry(image: Image, export: Export) -> zipfile.ZipInfo:
    """Describes an image's file under a free name. It is not compressed: pictures are already."""
    entry = zipfile.ZipInfo(export.name_for(image), date_of(image).timetuple()[:6])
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
    return row | {"file": clean(str(member.place.path))} if with_file and member.place else row
