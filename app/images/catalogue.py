"""Gives images the user's own ids, groups and metadata, one by one or from a table."""

import json
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import BinaryIO, Final, TypeVar

import sqlalchemy as sa

from likewise.app.common import limits
from likewise.app.common.csv_files import Row, read_table
from likewise.app.common.errors import Conflict, InvalidRequest, TooLarge
from likewise.app.common.lookups import image_with_id
from likewise.app.common.text import clean
from likewise.app.images.matching import PathIndex
from likewise.storage.db.base import Database
from likewise.storage.errors import StorageError
from likewise.storage.records import catalogue, claims, images, variants
from likewise.storage.records.catalogue import CatalogueFields
from likewise.storage.records.expressions import (
    METADATA,
    AllOf,
    Expression,
    OneOf,
    OneVariant,
    fields_in,
    operands,
)
from likewise.storage.records.listing import ImageFilter

LONGEST_ID = 200
OWN_FIELDS: Final = ("external_id", "group")

FILE, OWN_ID = "file", "external_id"
_MOST_PROBLEMS = 100
_ROWS_AT_ONCE, _CELLS_AT_ONCE, _CHARACTERS_AT_ONCE = 500, 10_000, 1_000_000
_STAGE = """
    CREATE TABLE mentions (kind, value, line, digest, PRIMARY KEY (kind, value)) WITHOUT ROWID;
    CREATE TABLE accepted (image_id INTEGER PRIMARY KEY, line, sets_id, external_id, cells);
"""

T = TypeVar("T")

_OPERATORS = "eq|ne|neq|gt|gte|ge|lt|lte|le|in|nin|not|like|contains"
_IN_KEY = re.compile(rf"[<>≤≥≠]|^$|^[\s!]|[\s!~^*?:|+\-/\]]$|\S\$$(?<!_\$)|(__|[.:$ ])({_OPERATORS})$")
_BEFORE_VALUE = re.compile(rf"[=<>≤≥≠~!\s]|\$?({_OPERATORS})[:.(]")


@dataclass
class TableSummary:
    updated: int = 0
    skipped: int = 0
    problems: list[str] = field(default_factory=list)

    def report(self, problem: str) -> None:
        if len(self.problems) < _MOST_PROBLEMS:
            self.problems.append(problem)

    def skip(self, problem: str) -> None:
        self.skipped += 1
        self.report(problem)


@dataclass(frozen=True)
class Catalogue:
    database: Database

    def describe(self, image_id: int, fields: CatalogueFields, changes: Mapping[str, object] = {}) -> None:
        """Sets the fields, and then the `changes` of single keys of the metadata, where None removes one."""
        check(fields)
        with self.database.writing() as tx:
            present = image_with_id(tx, image_id).metadata or {}
            if changes:
                merged = {**fields.get("metadata", present), **changes}
                kept = {key: value for key, value in merged.items() if changes.get(key, True) is not None}
                check(fields := fields | {"metadata": kept})
            if holder := other_holder(tx, fields, image_id):
                raise Conflict(f"Image {holder} has the external id {fields['external_id']!r} already.")
            catalogue.put(tx, image_id, fields)
            claims.overrule(tx, "fields", [image_id], [claims.key_of("metadata", key) for key in changes])

    def import_table(self, file: BinaryIO, encoding: str | None = None) -> TableSummary:
        """Imports a table.

        A malformed one changes nothing; a row that does not fit is skipped and reported.
        """
        table = read_table(content_of(file), [FILE], encoding, [[OWN_ID]])
        [key] = table.required
        if table.columns == [key]:
            raise InvalidRequest(f"The table has no column beside `{key}`, so it says nothing.")
        # The rows wait in a temporary database, so that memory stays flat.
        try:
            with closing(sqlite3.connect("")) as stage:
                stage.executescript(_STAGE)
                run = _Import(self.database, stage, table.columns, key)
                run.read(table.rows)
                run.hand_over_ids()
                run.write()
        except sqlite3.OperationalError as error:
            raise StorageError(f"The table cannot be held in the temporary folder: {error}.") from error
        return run.summary

    def understood(self, wanted: ImageFilter) -> ImageFilter:
        """Returns the filter as it applies to variants, or refuses it if a condition holds an operator.

        Signs are plain text where the library has such a key, or under it a value that begins alike.
        """
        for key, value in wanted.metadata:
            operator = _BEFORE_VALUE.match(value)
            if not operator and not _IN_KEY.search(key):
                continue
            with self.database.reading() as tx:
                if not catalogue.has_attribute(tx, key, operator[0] if operator else "", value):
                    raise InvalidRequest(
                        f"The filter {f'{key}={value}'[:100]!r} is not understood. `metadata` tests only for "
                        "equality: write it as `key=value`, with no other operator and no spaces around `=`. "
                        'To compare, use `where`: {"metadata.price": {"$lte": 50}}.'
                    )
        if not wanted.metadata and not wanted.where:
            return wanted
        with self.database.statements() as connection:
            return _for_one_variant(connection, wanted)


def content_of(table: BinaryIO) -> bytes:
    if len(content := table.read(limits.CATALOGUE_BYTES + 1)) > limits.CATALOGUE_BYTES:
        raise TooLarge(f"The table is larger than {limits.CATALOGUE_BYTES // 10**6} MB. Send it in parts.")
    return content


def _for_one_variant(tx: sa.Connection, wanted: ImageFilter) -> ImageFilter:
    """Adds that one variant must meet all the conditions on metadata, where that could make a difference."""

    def of_metadata(expression: Expression, *, only_negated: bool = False) -> int:
        return sum(name.startswith(METADATA) for name in fields_in(expression, only_negated=only_negated))

    parts = list(operands(wanted.where, AllOf)) if wanted.where else []
    equalities = (OneOf(f"{METADATA}{key}", (value,)) for key, value in wanted.metadata)
    joint = AllOf((*equalities, *filter(of_metadata, parts)))
    if not (of_metadata(joint) > 1 or of_metadata(joint, only_negated=True)) or not variants.are_in_use(tx):
        return wanted
    # These hold of the image if they do of a variant, and have indexes.
    implied = (part for part in parts if not of_metadata(part, only_negated=True))
    return replace(wanted, where=AllOf((*implied, OneVariant(joint))))


def check(fields: CatalogueFields) -> None:
    check_ids(fields)
    try:
        text = json.dumps(fields.get("metadata", {}), ensure_ascii=False, allow_nan=False)
        size = len(text.encode())
    except (ValueError, RecursionError):
        raise InvalidRequest("The metadata holds NaN, infinity or text that is not Unicode.") from None
    if size > limits.METADATA_BYTES:
        raise InvalidRequest(
            f"The metadata of one image may take {limits.METADATA_BYTES:,} bytes, not {size:,}."
        )
    if _depth(fields.get("metadata", {})) > 10:
        raise InvalidRequest("The metadata is nested more than 10 deep.")


def check_ids(fields: CatalogueFields) -> None:
    for name in OWN_FIELDS:
        value = fields.get(name)
        if isinstance(value, str) and (len(value) > LONGEST_ID or value != clean(value)):
            raise InvalidRequest(f"`{name}` must be one line of at most {LONGEST_ID} characters.")


def other_holder(tx: sa.Connection, fields: CatalogueFields, image_id: int | None) -> int | None:
    """Finds the image, other than this one, that has the external id already."""
    wanted = fields.get("external_id")
    holder = catalogue.ids_by_external_id(tx, [wanted]).get(wanted) if wanted else None
    return None if holder == image_id else holder


def contradiction(image: images.Image, fields: CatalogueFields) -> str | None:
    """Names the field in which `fields` would overwrite what the image has."""
    present = {"external_id": image.external_id, "group": image.group, "metadata": image.metadata}
    return next((name for name, value in fields.items() if present[name] and present[name] != value), None)


@dataclass
class _Import:
    database: Database
    stage: sqlite3.Connection
    columns: Sequence[str]
    key: str  # the column that names the images
    summary: TableSummary = field(default_factory=TableSummary)
    takers: dict[int, int] = field(default_factory=dict)  # image -> the image that is to get its external id

    def read(self, rows: Iterable[Row]) -> None:
        with self.database.reading() as tx:
            index = PathIndex(tx)
        with closing(index):
            for some in self._batches(rows, lambda row: sum(map(len, row.cells.values()))):
                if some[-1].is_cut:
                    self.summary.skip(f"Line {some.pop().line}: the file ends in the middle of this row.")
                for row in some:
                    _check_row(row, self.key)
                self._refuse_repeats(some)
                self._accept(some, index)

    def _batches(self, rows: Iterable[T], length: Callable[[T], int]) -> Iterator[list[T]]:
        most = min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // len(self.columns))
        batch, characters = list[T](), 0
        for row in rows:
            batch.append(row)
            characters += length(row)
            if len(batch) == most or characters > _CHARACTERS_AT_ONCE:
                yield batch
                batch, characters = [], 0
        if batch:
            yield batch

    def _refuse_repeats(self, rows: Sequence[Row]) -> None:
        digests = [hash(tuple(row.cells.values())) for row in rows]
        for kind, column in enumerate((FILE, "external_id")):
            mentions = [
                (kind, clean(value), row.line, digest)
                for row, digest in zip(rows, digests, strict=True)
                if (value := row.text(column))
            ]
            added = self.stage.executemany("INSERT OR IGNORE INTO mentions VALUES (?, ?, ?, ?)", mentions)
            for _, value, line, digest in mentions if added.rowcount < len(mentions) else ():
                select = "SELECT line, digest FROM mentions WHERE kind = ? AND value = ?"
                first, first_digest = self.stage.execute(select, (kind, value)).fetchone()
                if digest != first_digest:
                    raise Row(line, {}).fault(f"the `{column}` {value[:100]!r} is on line {first} too")

    def _accept(self, rows: Sequence[Row], index: PathIndex) -> None:
        with self.database.reading() as tx:
            names = [row.text(self.key) for row in rows]
            found = index.find(tx, names) if self.key == FILE else _by_own_id(tx, names)
            present = catalogue.fields_of(tx, {n for n in found.values() if isinstance(n, int)})
            matched = (row for row in rows if found[row.text(self.key)] in present)
            holders = catalogue.ids_by_external_id(tx, {clean(row.text("external_id")) for row in matched})
        for row in rows:
            image_id = found[row.text(self.key)]
            if isinstance(image_id, str) or image_id not in present:
                cause = image_id if isinstance(image_id, str) else "is not in the library."
                self.summary.skip(f"{clean(row.text(self.key)[:300])!r} {cause}")
            elif first := self._accepted(image_id):
                self.summary.skip(f"Line {row.line}: line {first[0]} names the same image, or a copy of it.")
            elif fields := self._merged(row.line, row.cells, present[image_id]):
                wanted, cells = fields["external_id"], json.dumps(list(row.cells.values()))
                values = (image_id, row.line, "external_id" in row.cells, wanted, cells)
                self.stage.execute("INSERT INTO accepted VALUES (?, ?, ?, ?, ?)", values)
                if (holder := holders.get(wanted or "", image_id)) != image_id:
                    self.takers[holder] = image_id
                if len(row.cells) < len(self.columns):
                    lacking = self.columns[len(row.cells)]
                    self.summary.report(f"Line {row.line} ends before `{lacking}`; what it lacks was kept.")

    def _accepted(self, image_id: int) -> tuple[int, bool, str | None] | None:
        """Returns the line of the image's row, whether that sets the external id, and to what."""
        select = "SELECT line, sets_id, external_id FROM accepted WHERE image_id = ?"
        row: tuple[int, bool, str | None] | None = self.stage.execute(select, (image_id,)).fetchone()
        return row

    def _merged(
        self, line: int, cells: Mapping[str, str], present: CatalogueFields
    ) -> CatalogueFields | None:
        """Returns the image's fields after this row, or reports that they pass a limit."""
        said = _fields(cells)
        # An empty cell removes its key, and keys that the row has no cell for stay.
        metadata = present["metadata"] | said["metadata"]
        kept = {key: value for key, value in metadata.items() if said["metadata"].get(key) != ""}
        fields = present | said
        fields["metadata"] = kept
        try:
            check(fields)
        except InvalidRequest as error:
            self.summary.skip(f"Line {line}, with what the image has already: {error}")
            return None
        return fields

    def hand_over_ids(self) -> None:
        """Moves the ids that pass from image to image, all at once, so that an interruption loses none."""
        keepers = [holder for holder in self.takers if not ((row := self._accepted(holder)) and row[1])]
        for holder in keepers:
            while (taker := self.takers.pop(holder, None)) and (row := self._accepted(taker)):
                self.summary.skip(f"Line {row[0]}: image {holder} has that external id already.")
                self.stage.execute("DELETE FROM accepted WHERE image_id = ?", (taker,))
                holder = taker
        moved = {n: row[2] for n in {*self.takers, *self.takers.values()} if (row := self._accepted(n))}
        if moved:
            with self.database.writing() as tx:
                holders = catalogue.ids_by_external_id(tx, filter(None, moved.values()))
                if set(holders.values()) - moved.keys():
                    raise Conflict("External ids changed while the table was read. Send it again.")
                catalogue.move_external_ids(tx, moved)

    def write(self) -> None:
        staged = self.stage.execute("SELECT image_id, line, cells FROM accepted")
        for some in self._batches(staged, lambda row: len(row[2])):
            rows = {
                image_id: Row(line, dict(zip(self.columns, json.loads(cells), strict=False)))
                for image_id, line, cells in some
            }
            with self.database.writing() as tx:
                # Read again, since others may have written meanwhile.
                present = catalogue.fields_of(tx, rows)
                holders = catalogue.ids_by_external_id(
                    tx, {clean(row.text("external_id")) for row in rows.values()}
                )
                changed = {}
                for image_id, row in rows.items():
                    if image_id not in present:
                        self.summary.skip(f"Line {row.line}: its image was deleted meanwhile.")
                    elif (holder := holders.get(clean(row.text("external_id")), image_id)) != image_id:
                        self.summary.skip(f"Line {row.line}: image {holder} has that external id already.")
                    elif fields := self._merged(row.line, row.cells, present[image_id]):
                        self.summary.updated += 1
                        if fields != present[image_id]:
                            changed[image_id] = fields
                catalogue.put_many(tx, changed)


def _depth(value: object) -> int:
    depth, level = 0, [value]
    while level := [v for v in level if isinstance(v, dict | list)]:
        depth += 1
        level = [item for v in level for item in (v.values() if isinstance(v, dict) else v)]
    return depth


def _fields(cells: Mapping[str, str]) -> CatalogueFields:
    """Reads a row's fields. Metadata stays text: a spreadsheet cannot say whether 007 is a number."""
    metadata = dict(cells)
    metadata.pop(FILE, None)
    fields = CatalogueFields(metadata=metadata)
    for name in OWN_FIELDS:
        if name in metadata:
            fields[name] = clean(metadata.pop(name)) or None
    return fields


def _by_own_id(tx: sa.Connection, names: Sequence[str]) -> dict[str, int | str]:
    ids = catalogue.ids_by_external_id(tx, map(clean, names))
    return {name: ids.get(clean(name), "is no image's external id.") for name in names}


def _check_row(row: Row, key: str) -> None:
    if not row.text(key):
        raise row.fault(f"`{key}` is empty")
    fields = _fields(row.cells)
    fields["metadata"] = filled = {key: value for key, value in fields["metadata"].items() if value}
    # A character takes at most six bytes of JSON, so most rows need not be measured.
    most_bytes = 6 * (sum(map(len, filled)) + sum(map(len, filled.values()))) + 8 * len(filled)
    try:
        check(fields) if most_bytes > limits.METADATA_BYTES else check_ids(fields)
    except InvalidRequest as error:
        raise row.fault(str(error).rstrip(".")) from None
