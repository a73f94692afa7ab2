"""Moves a collection's marks: to and from a table that any library can read, and to its lens."""

from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from likewise.app.collections.collections import put_marks
from likewise.app.collections.schemas import MarksAnswer
from likewise.app.common import limits
from likewise.app.common.csv_files import Row, read_table, write_table
from likewise.app.common.errors import Conflict, InvalidRequest, TooLarge
from likewise.app.common.lookups import collection_with_id, lens_named
from likewise.app.common.schemas import Box, around_a_thing
from likewise.app.feedback.formats import references_to
from likewise.app.feedback.judgements import store
from likewise.app.feedback.schemas import QueryMarks
from likewise.app.feedback.tables import reference_in
from likewise.app.feedback.transfer import MOST_PROBLEMS
from likewise.app.images.matching import Reference, match
from likewise.app.jobs.schemas import JobStarted
from likewise.storage.db.base import Database
from likewise.storage.index.base import sampled
from likewise.storage.records import collections, feedback, jobs
from likewise.storage.records.feedback import Marks
from likewise.storage.records.queries import Edges

_EDGES = tuple(Box.model_fields)
_MOST_SEARCHES = 10
_MOST_OF_A_KIND = 200


@dataclass(frozen=True)
class MarksTransfer:
    database: Database

    def export(self, collection_id: int) -> tuple[str, bytes]:
        """Returns the collection's name, and its marks as CSV."""
        with self.database.reading() as tx:
            collection, marks = collection_with_id(tx, collection_id), collections.marks(tx, collection_id)
            named, boxes = references_to(tx, marks), collections.boxes(tx, collection_id)
        cells = {i: reference.model_dump(exclude_none=True) for i, reference in named.items()}
        for image_id, box in boxes.items():
            cells[image_id] |= dict(zip(_EDGES, map(str, box), strict=True))
        rows = (cells[i] | {"relevant": "yes" if is_right else "no"} for i, is_right in marks.items())
        columns = ("sha256", "path", "relevant", *(_EDGES if collection.inside else ()))
        return collection.name, write_table(columns, rows)

    def import_table(self, collection_id: int, file: BinaryIO, encoding: str | None = None) -> MarksAnswer:
        """Adds a table's marks, which replace earlier ones of the same images. A malformed one adds none."""
        if len(content := file.read(limits.CATALOGUE_BYTES + 1)) > limits.CATALOGUE_BYTES:
            raise TooLarge(f"The file is larger than {limits.CATALOGUE_BYTES // 10**6} MB.")
        rows: list[tuple[Reference, bool]] = []
        placed: dict[Reference, Edges] = {}
        for row in read_table(content, ["relevant"], encoding).rows:
            if len(rows) == limits.COLLECTION_MARKS:
                raise row.fault(f"a collection has at most {limits.COLLECTION_MARKS:,} marks")
            if (verdict := row.truth("relevant")) is None:
                raise row.fault("`relevant` must be yes or no")
            rows.append((reference := reference_in(row, "path", {}), verdict))
            if box := _box_in(row):
                placed[reference] = box
        with self.database.reading() as tx:
            found = match(tx, {reference for reference, _ in rows})
        verdicts: dict[int, bool] = {}
        for reference, verdict in rows:
            if (image_id := found.ids.get(reference)) and verdicts.setdefault(image_id, verdict) != verdict:
                raise InvalidRequest(f"{reference} is marked both relevant and irrelevant.")
        with self.database.writing() as tx:
            if placed and not collection_with_id(tx, collection_id).inside:
                raise InvalidRequest(
                    "The table has boxes, and this collection is not of a thing inside pictures."
                )
            boxes = {found.ids[reference]: box for reference, box in placed.items() if reference in found.ids}
            imported = put_marks(tx, collection_with_id(tx, collection_id).id, verdicts, boxes)
        return MarksAnswer(
            imported=imported,
            already_present=len(verdicts) - imported,
            skipped=len(found.problems),
            problems=found.problems[:MOST_PROBLEMS],
        )

    def teach_lens(self, collection_id: int) -> JobStarted:
        """Gives the lens the marks in place of those that it got before, and queues its adaptation."""
        with self.database.writing() as tx:
            collection = collection_with_id(tx, collection_id)
            if collection.inside:
                raise Conflict("A collection of a thing teaches no lens: its pictures need not be alike.")
            searches = _as_searches(QueryMarks.of(collections.marks(tx, collection_id), {}))
            for n in range(_MOST_SEARCHES):
                lens, key = lens_named(tx, collection.lens), f"collection-{collection_id}-{n}"
                if n < len(searches):
                    store(tx, lens, key, (searches[n][0], None), searches[n][1], None)
                elif earlier := feedback.by_key(tx, lens.id, key):
                    store(tx, lens, key, earlier.query, None, None)
            return JobStarted(job_id=jobs.enqueue(tx, "adapt", collection.lens_id))


def _box_in(row: Row) -> Edges | None:
    edges = [edge for name in _EDGES if (edge := row.number(name, 0, 1)) is not None]
    if 0 < len(edges) < len(_EDGES):
        raise row.fault("a box needs all of `left`, `top`, `right` and `bottom`")
    try:
        return around_a_thing(Box.of(edges)).edges if edges else None
    except ValueError as error:
        raise row.fault(str(error)) from None


def _as_searches(marks: QueryMarks) -> list[tuple[int, Marks]]:
    """Deals the marks out to several queries, since a lens validates on searches that it holds out.

    Each query has the next among its right results, so that they all form one group.
    """
    right = sampled(np.array(marks.relevant, np.int64), _MOST_OF_A_KIND).tolist()
    wrong = sampled(np.array(marks.irrelevant, np.int64), _MOST_OF_A_KIND).tolist()
    if (count := min(_MOST_SEARCHES, len(right) - 1)) < 1:
        raise Conflict("To teach its lens, a collection needs at least two images that are marked right.")
    return [(right[n], Marks(right[n + 1 :: count], wrong[n::count])) for n in range(count)]
