"""Writes a collection's marks as a table that any library can read, and reads one."""

import re
from dataclasses import dataclass
from typing import BinaryIO

from likewise.app.collections.collections import put_marks
from likewise.app.common import limits
from likewise.app.common.csv_files import Row, read_table, write_table
from likewise.app.common.errors import InvalidRequest, TooLarge
from likewise.app.common.lookups import collection_with_id
from likewise.app.images.matching import SHA256, Reference, match
from likewise.storage.db.base import Database
from likewise.storage.records import collections, images

_COLUMNS = ("sha256", "path", "relevant")
_MOST_PROBLEMS = 100


@dataclass(frozen=True)
class MarksSummary:
    imported: int
    already_present: int
    skipped: int
    problems: list[str]


@dataclass(frozen=True)
class MarksTransfer:
    database: Database

    def export(self, collection_id: int) -> tuple[str, bytes]:
        """Returns the collection's name, and its marks as CSV."""
        with self.database.reading() as tx:
            name, marks = collection_with_id(tx, collection_id).name, collections.marks(tx, collection_id)
            marked = images.by_ids(tx, marks)
        cells = (
            (marked[i].sha256, f"{marked[i].folder}/{marked[i].name}".lstrip("/"), "yes" if right else "no")
            for i, right in marks.items()
        )
        return name, write_table(_COLUMNS, (dict(zip(_COLUMNS, row, strict=True)) for row in cells))

    def import_table(self, collection_id: int, file: BinaryIO, encoding: str | None = None) -> MarksSummary:
        """Adds a table's marks, which replace earlier ones of the same images. A malformed one adds none."""
        rows = _read(file, encoding)
        with self.database.reading() as tx:
            collection_with_id(tx, collection_id)
            found = match(tx, {reference for reference, _ in rows})
        verdicts: dict[int, bool] = {}
        for reference, verdict in rows:
            if (image_id := found.ids.get(reference)) and verdicts.setdefault(image_id, verdict) != verdict:
                raise InvalidRequest(f"{reference} is marked both relevant and irrelevant.")
        with self.database.writing() as tx:
            earlier = collections.marks(tx, collection_with_id(tx, collection_id).id)
            put_marks(tx, collection_id, verdicts)
        present = sum(earlier.get(image_id) == verdict for image_id, verdict in verdicts.items())
        problems = found.problems
        return MarksSummary(len(verdicts) - present, present, len(problems), problems[:_MOST_PROBLEMS])


def _read(file: BinaryIO, encoding: str | None) -> list[tuple[Reference, bool]]:
    if len(content := file.read(limits.CATALOGUE_BYTES + 1)) > limits.CATALOGUE_BYTES:
        raise TooLarge(f"The file is larger than {limits.CATALOGUE_BYTES // 10**6} MB.")
    marks: list[tuple[Reference, bool]] = []
    for row in read_table(content, ["relevant"], encoding).rows:
        if len(marks) == limits.COLLECTION_MARKS:
            raise row.fault(f"a collection has at most {limits.COLLECTION_MARKS:,} marks")
        marks.append(_mark(row))
    return marks


def _mark(row: Row) -> tuple[Reference, bool]:
    sha256, path, own_id = map(row.text, ("sha256", "path", "external_id"))
    if (verdict := row.truth("relevant")) is None:
        raise row.fault("`relevant` must be yes or no")
    if not (sha256 or path or own_id):
        raise row.fault("an image needs a `sha256` or a `path`, or an `external_id`")
    if sha256 and not re.fullmatch(SHA256, sha256):
        raise row.fault("`sha256` must be 64 hexadecimal digits")
    return Reference(sha256=sha256 or None, path=path or None, external_id=own_id or None), verdict
