"""Describes the library's images from a table: a shop's product by product, and any other row by row."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from typing import BinaryIO

import numpy as np

from likewise.app.common import limits
from likewise.app.common.csv_files import Row, Table
from likewise.app.common.errors import InvalidRequest
from likewise.app.common.text import clean
from likewise.app.images.catalogue import LONGEST_ID, OWN_FIELDS, check, with_changes
from likewise.app.images.matching import PathIndex
from likewise.app.shop.feeds.addresses import pictures_in
from likewise.app.shop.feeds.feed import read_feed
from likewise.app.shop.feeds.fields import FieldWriter
from likewise.app.shop.feeds.formats import unpacked
from likewise.app.shop.feeds.layouts import FILE, OWN_ID, Layout, open_feed
from likewise.app.shop.schemas import MOST_PROBLEMS, TableAnswer, TableOptions
from likewise.storage.db.base import Database
from likewise.storage.records import catalogue, sources
from likewise.storage.records.catalogue import CatalogueFields

_ROWS_AT_ONCE, _CELLS_AT_ONCE = 500, 7_000


@dataclass(frozen=True)
class CatalogueImport:
    database: Database

    def run(self, file: BinaryIO, options: TableOptions) -> TableAnswer:
        """Sets fields, and adds or fetches no picture. A malformed table changes nothing."""
        too_large = f"The table is larger than {limits.CATALOGUE_BYTES // 10**6} MB. Send it in parts."
        content = unpacked(file, limits.CATALOGUE_BYTES, too_large)
        layout, table = open_feed(content, options)

        def rows() -> Iterator[Row]:
            return open_feed(content, options)[1].rows

        asks_for_products = options.decimal or (options.column and layout.has_pictures)
        if type(layout) is Layout and not asks_for_products and _is_plain(table, rows):
            return _RowWriter(self.database, table).run(rows)
        with read_feed(content, options, with_unpublished=True) as feed:
            unknown = feed.find_by_name(self.database, list(feed.mentions))
            writer = FieldWriter(self.database, feed, feed.keys)
            writer.write()
        problems = list(map(str, sorted(feed.problems)[:MOST_PROBLEMS]))
        return TableAnswer(updated=len(writer.seen), skipped=unknown + feed.skipped, problems=problems)


def _is_plain(table: Table, rows: Callable[[], Iterator[Row]]) -> bool:
    """Tells whether a table has no variants, and then refuses it if a row is faulty or contradicts another.

    A product has variants if it has a row without a picture, several in a cell, or several rows on one.
    """
    [key], fault = table.required, None
    if table.columns == [key]:
        raise InvalidRequest(f"The table has no column beside `{key}`, so it says nothing.")
    # Only hashes are kept, so that memory stays low.
    contents, products, files, own_ids = (array("q") for _ in range(4))
    for row in (row for row in table.rows if not row.is_cut):
        picture, group, own_id = row.text(FILE), row.text("group"), row.text(OWN_ID)
        if key == FILE and (len(pictures_in(picture)) > 1 or (group and not picture)):
            return False
        fault = fault or _fault_of(row, key)
        contents.append(hash(tuple(row.cells.values())))
        products.append(hash((picture, group)) if picture and (group or own_id or row.text("sku")) else 0)
        files.append(hash(clean(picture)) if picture else 0)
        own_ids.append(hash(clean(own_id)) if own_id else 0)
    if _clash(products, contents):
        return False
    if fault:
        raise fault
    for column, keys in ((FILE, files), (OWN_ID, own_ids)):
        if places := _clash(keys, contents):
            first, second = (row for place, row in enumerate(rows()) if place in places)
            raise second.fault(
                f"the `{column}` {clean(second.text(column))[:100]!r} is on line {first.line} too"
            )
    return True


def _clash(keys: Sequence[int], contents: Sequence[int]) -> tuple[int, int] | None:
    """Finds the places of the first two rows with the same key, other than 0, and different contents."""
    order = np.argsort(keys, kind="stable")
    key, content = np.asarray(keys)[order], np.asarray(contents)[order]
    clashes = np.flatnonzero((key[1:] != 0) & (key[1:] == key[:-1]) & (content[1:] != content[:-1]))
    if not len(clashes):
        return None
    earliest = clashes[order[clashes + 1].argmin()]
    return order[earliest], order[earliest + 1]


def _fault_of(row: Row, key: str) -> InvalidRequest | None:
    if not row.text(key):
        return row.fault(f"`{key}` is empty")
    try:
        if sum(map(len, row.cells.values())) > LONGEST_ID:  # A shorter row is within all limits.
            check(_merged(CatalogueFields(metadata={}), row))
    except InvalidRequest as error:
        return row.fault(str(error).rstrip("."))
    return None


def _merged(present: CatalogueFields, row: Row) -> CatalogueFields:
    """Gives an image's fields after a row. An empty cell clears its field, and what has no cell stays.

    Metadata stays text: a spreadsheet cannot say whether 007 is a number.
    """
    fields, said = present.copy(), {column: text or None for column, text in row.cells.items()}
    said.pop(FILE, None)
    for name in OWN_FIELDS:
        if name in said:
            fields[name] = clean(said.pop(name) or "") or None
    fields["metadata"] = with_changes(present["metadata"], said)
    return fields


@dataclass
class _RowWriter:
    """Writes a plain table in short transactions. A row that does not fit is skipped and reported."""

    database: Database
    table: Table
    answer: TableAnswer = field(default_factory=lambda: TableAnswer(updated=0, skipped=0, problems=[]))
    lines: dict[int, int] = field(default_factory=dict)  # that of each image's row
    waiting: dict[int, str] = field(default_factory=dict)  # by image, its new id, which another still has

    def run(self, rows: Callable[[], Iterator[Row]]) -> TableAnswer:
        with self.database.reading() as tx:
            index = PathIndex(tx)
        with closing(index):
            self._write_all(rows(), index)
            if lines := {self.lines[image_id] for image_id in self.waiting}:
                self._hand_over_ids()
                self._write_all((row for row in rows() if row.line in lines), index)
        return self.answer

    def _write_all(self, rows: Iterator[Row], index: PathIndex) -> None:
        while some := list(islice(rows, min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // len(self.table.columns)))):
            if some[-1].is_cut:
                self._skip(f"Line {some.pop().line}: the file ends in the middle of this row.")
            if by_image := self._match(some, index):
                self._write(by_image)

    def _match(self, rows: Sequence[Row], index: PathIndex) -> dict[int, Row]:
        [key] = self.table.required
        names = [row.text(key) for row in rows]
        with self.database.reading() as tx:
            if key == FILE:
                found = index.find(tx, names)
            else:
                ids = catalogue.ids_by_external_id(tx, map(clean, names))
                found = {name: ids.get(clean(name), "is no image's external id.") for name in names}
        by_image = {}
        for name, row in zip(names, rows, strict=True):
            if isinstance(outcome := found[name], str):
                self._skip(f"{clean(name[:300])!r} {outcome}")
            elif (first := self.lines.setdefault(outcome, row.line)) != row.line:
                self._skip(f"Line {row.line}: line {first} names the same image, or a copy of it.")
            else:
                by_image[outcome] = row
        return by_image

    def _write(self, by_image: dict[int, Row]) -> None:
        with self.database.writing() as tx:
            present, changed = catalogue.fields_of(tx, by_image), {}
            # A path names a whole video or document, and an external id only one of its images.
            parts_of = sources.parts_by_image(tx, by_image) if FILE in self.table.required else {}
            holders = catalogue.ids_by_external_id(tx, {clean(row.text(OWN_ID)) for row in by_image.values()})
            for image_id, row in by_image.items():
                if image_id not in present:
                    self._skip(f"Line {row.line}: its image was deleted meanwhile.")
                    continue
                fields = _merged(present[image_id], row)
                if not self._accepts(image_id, row, fields, holders):
                    continue
                if fields != present[image_id]:
                    changed[image_id] = fields
                for part, own in catalogue.fields_of(tx, parts_of.get(image_id, ())[1:]).items():
                    if (merged := _merged(own, row) | {"external_id": own["external_id"]}) != own:
                        changed[part] = merged
            catalogue.put_many(tx, changed)

    def _accepts(self, image_id: int, row: Row, fields: CatalogueFields, holders: dict[str, int]) -> bool:
        """Counts the row as written or skipped, or lets it wait once for its external id."""
        try:
            check(fields)
        except InvalidRequest as error:
            self._skip(f"Line {row.line}, with what the image has already: {error}")
            return False
        if (holder := holders.get(own_id := fields["external_id"] or "", image_id)) != image_id:
            if image_id in self.waiting:
                self._skip(f"Line {row.line}: image {holder} has that external id already.")
            self.waiting[image_id] = own_id
            return False
        if lacking := self.table.columns[len(row.cells) :]:
            self._report(f"Line {row.line} ends before `{lacking[0]}`; what it lacks was kept.")
        self.answer.updated += 1
        return True

    def _hand_over_ids(self) -> None:
        """Moves the ids that pass from image to image, all at once, since they may go round in a ring."""
        with self.database.writing() as tx:
            moved, holders = dict(self.waiting), catalogue.ids_by_external_id(tx, self.waiting.values())
            takers = {holders[own_id]: image_id for image_id, own_id in moved.items() if own_id in holders}
            for keeper in takers.keys() - moved.keys():
                while keeper := takers.get(keeper, 0):  # Who cannot have a new id keeps the old one.
                    del moved[keeper]
            catalogue.move_external_ids(tx, moved)

    def _report(self, problem: str) -> None:
        if len(self.answer.problems) < MOST_PROBLEMS:
            self.answer.problems.append(problem)

    def _skip(self, problem: str) -> None:
        self.answer.skipped += 1
        self._report(problem)
