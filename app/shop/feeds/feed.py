"""Reads a whole feed, and says what each image is to carry. Its fields wait in a temporary database."""

import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple
from urllib.parse import unquote

from pydantic_core import from_json, to_json

from likewise.app.common.csv_files import Row, Table
from likewise.app.common.errors import InvalidRequest
from likewise.app.common.text import clean
from likewise.app.images.catalogue import LONGEST_ID, with_changes
from likewise.app.images.matching import PathIndex, is_address
from likewise.app.shop.feeds.addresses import without_password
from likewise.app.shop.feeds.layouts import Layout, Problem, Product, Variant, open_feed
from likewise.app.shop.feeds.sales import prices_from
from likewise.app.shop.schemas import TableOptions
from likewise.storage.db.base import Database, chunks, now
from likewise.storage.errors import StorageError
from likewise.storage.numbers import is_price_key, read_price
from likewise.storage.records import sources
from likewise.storage.records.variants import IDS, split

NO_PICTURE = ""
"""Stands for the picture of a product that names none."""

_BY_PRODUCT = "SELECT id_of(product) AS owner, line, cells FROM rows ORDER BY owner, line, rowid"


@dataclass
class Ending:
    """How a table and its rows end. By it, the next sync tells a cut last cell from a missing line break."""

    is_open: bool = False  # No line break follows the last row.
    product: str = ""  # of the last row
    last_cell: str = ""  # of the last row
    last_cells: dict[str, list[int]] = field(default_factory=dict)  # of each product's rows, as checksums

    def note(self, product: str, row: Row) -> None:
        self.is_open, self.product, self.last_cell = row.is_open, product, without_password(row.last_cell)
        self.last_cells.setdefault(product, []).append(zlib.crc32(row.last_cell.encode()))

    def looks_cut(self, earlier: "Ending | None", *, loses_products: bool) -> bool:
        """Compares with the last sync. Each sign of a cut also has a harmless cause, so it takes two."""
        if not self.is_open:
            return False
        cell = self.last_cells[self.product][-1]
        is_unique = sum(cells.count(cell) for cells in self.last_cells.values()) == 1
        if earlier is None:
            return loses_products and is_unique
        known = earlier.last_cells.get(self.product)
        has_other_cell = cell not in known if known else loses_products and is_unique
        lacks_the_end = loses_products and earlier.product not in self.last_cells
        is_shortened = bool(self.last_cell) and earlier.last_cell[:-1].startswith(self.last_cell)
        return has_other_cell + lacks_the_end + (not earlier.is_open or (is_shortened and is_unique)) >= 2


class Showing(NamedTuple):
    """One picture of one product. They sort by their place in the feed."""

    line: int
    number: int
    picture: str
    product: str
    group: str | None
    is_first: bool
    names: Sequence[str]  # the SKUs and product ids that find it


class Entry(NamedTuple):
    """What a feed says of one image."""

    first: Showing
    names: list[str]
    metadata: dict[str, Any]  # where its variants differ, a list of all their values
    variants: list[dict[str, Any]]  # none, unless they differ
    changes: list[tuple[str, int, Any]]  # still to come: the moment, the variant's number and its prices


@contextmanager
def read_feed(content: bytes, options: TableOptions, *, with_unpublished: bool = False) -> Iterator["Feed"]:
    """Reads all rows. A malformed table raises, and a row that does not fit is among the `problems`."""
    layout, table = open_feed(content, options)
    if not layout.has_pictures:
        raise InvalidRequest("The table has no column of pictures. Name it, as in `file=Photo URL`.")
    if options.decimal not in (None, ".", ","):
        raise InvalidRequest("The decimal sign is `.` or `,`.")
    try:
        with closing(sqlite3.connect("")) as stage:
            feed = Feed(stage, layout, options.decimal or layout.decimal)
            feed.read(table, with_unpublished)
            yield feed
    except sqlite3.OperationalError as error:
        raise StorageError(f"The table cannot be held in the temporary folder: {error}.") from error


class Feed:
    def __init__(self, stage: sqlite3.Connection, layout: Layout, decimal: str | None) -> None:
        self._stage, self.layout, self._decimal, self._now = stage, layout, decimal, now()
        self.problems: set[Problem] = set()
        self.products: set[str] = set()  # the published ones
        self.unpublished = 0
        self.skipped = 0  # rows and products that are left out whole
        self.keys = set(layout.keys)  # of the metadata, which are cleared where it has no value
        self.ending = Ending()
        self.showings: list[Showing] = []  # product by product, each product's in the feed's order
        self.mentions: dict[str, list[Showing]] = {}  # by picture, all in the feed's order
        self.image_ids: dict[str, int] = {}  # of the pictures that are settled
        self.pictures_of = defaultdict[int, set[str]](set)  # the same, by image
        self.stand_ins = defaultdict[int, list[Showing]](list)  # by image, pictures that cannot be had
        self._taken: set[str] = set()

    def read(self, table: Table, with_unpublished: bool) -> None:
        self._stage.execute("CREATE TABLE rows (product, line, cells)")
        self._stage.execute("CREATE TABLE showings (variants)")
        self._stage.create_function("id_of", 1, self.layout.id_of)
        self._stage.executemany("INSERT INTO rows VALUES (?, ?, ?)", self._rows(table))
        self._stage.executemany(
            "INSERT INTO showings (rowid, variants) VALUES (?, ?)", self._products(with_unpublished)
        )
        for showing in sorted(self.showings):
            self.mentions.setdefault(showing.picture, []).append(showing)
        self.mentions.pop(NO_PICTURE, None)

    def settle(self, picture: str, image_id: int | None) -> None:
        """Notes which image a picture is, or that it is none."""
        if earlier := self.image_ids.pop(picture, None):
            self.pictures_of[earlier].remove(picture)
        if image_id:
            self.image_ids[picture] = image_id
            self.pictures_of[image_id].add(picture)

    def find_by_name(self, database: Database, pictures: Sequence[str]) -> int:
        """Settles the pictures that name images of the library. Returns on how many lines it reported one."""
        lines = set()
        with database.reading() as tx, closing(PathIndex(tx)) as index:
            for some in chunks(pictures):
                plain = {one: one if is_address(one) else unquote(one.partition("?")[0]) for one in some}
                found = index.find(tx, {*some, *plain.values()})
                films = sources.without_a_picture(tx, (i for i in found.values() if isinstance(i, int)))
                found |= {
                    path: "is a video or a document, not a picture." for path in found if found[path] in films
                }
                for picture in some:
                    if ids := [i for i in (found[picture], found[plain[picture]]) if isinstance(i, int)]:
                        self.settle(picture, ids[0])
                    else:
                        self.report(picture, str(found[picture]))
                        lines.add(self.mentions[picture][0].line)
        return len(lines)

    def note(self, line: int, cause: str, is_harmless: bool = False) -> None:
        self.problems.add(Problem(line, cause, is_harmless))

    def report(self, picture: str, cause: str) -> None:
        """Notes a picture's problem, on the first line that names it."""
        self.note(self.mentions[picture][0].line, f"{without_password(picture)[:300]!r} {cause}")

    def entry(self, image_id: int) -> Entry:
        """Joins all that an image shows. Products that share a picture become its variants."""
        own = (showing for picture in self.pictures_of[image_id] for showing in self.mentions[picture])
        showings, variants = sorted([*own, *self.stand_ins.get(image_id, ())]), []
        for showing in showings:
            [[staged]] = self._stage.execute("SELECT * FROM showings WHERE rowid = ?", [showing.number])
            variants += from_json(staged)
        if len(showings) > 1:  # Two addresses of one product may give the same picture.
            variants = list({repr(one): one for one in variants}.values())
        names = [name for showing in showings for name in showing.names]
        changes = [(at, number, prices) for number, (_, later) in enumerate(variants) for at, prices in later]
        return Entry(showings[0], names, *split([fields for fields, _ in variants]), changes)

    def _rows(self, table: Table) -> Iterator[tuple[str, int, bytes]]:
        for row in table.rows:
            if row.is_cut:
                raise row.fault("the file ends in the middle of this row, so it may lack products")
            product = clean(self.layout.product_of(cells := self.layout.cells(row.cells)))
            self.ending.note(product, row)
            if product:
                yield product, row.line, to_json(cells)
            else:
                self._skip(row.line, "it names no product.")

    def _products(self, with_unpublished: bool) -> Iterator[tuple[int, bytes]]:
        for name, group in groupby(self._stage.execute(_BY_PRODUCT), itemgetter(0)):
            rows = [(line, from_json(cells)) for _, line, cells in group]
            product = self.layout.product(name, rows)
            self.problems.update(product.problems)
            if not product.variants or not (product.is_published or with_unpublished):
                self.unpublished += 1
                continue
            self.products.add(name)
            if product.group and len(name) > LONGEST_ID:
                self._skip(rows[0][0], f"its id has over {LONGEST_ID} characters.")
                continue
            if not product.pictures:
                self._skip(rows[0][0], f"the product {name[:200]!r} has no picture.", True)
                product.pictures[NO_PICTURE] = rows[0][0]
            yield from self._showings(name, product)

    def _showings(self, name: str, product: Product) -> Iterator[tuple[int, bytes]]:
        """Gives each picture the variants that name it. The first stands in for those that name none."""
        first, group, every = next(iter(product.pictures)), name if product.group else None, []
        shown, names = defaultdict[str, list[object]](list), defaultdict[str, list[str]](list)
        for variant in product.variants:
            (fields, later), sku = self._priced(variant), clean(variant.sku)
            self.keys.update(variant.fields.keys() - IDS, ("price",) if variant.sale else ())
            fields |= {k: _without_passwords(v) for k, v in fields.items() if "@" in v or isinstance(v, list)}
            every.append((fields | {"group": group, "external_id": sku or None}, later))
            for picture in (pictures := variant.pictures or [first]):
                shown[picture].append(every[-1])
            if len(sku) > LONGEST_ID:
                self.note(variant.line, f"its id has over {LONGEST_ID} characters.")
            elif sku and sku not in self._taken:
                names[pictures[0]].append(sku)
                self._taken.add(sku)
            elif sku and not any(sku in own for own in names.values()):
                self.note(variant.line, f"another product has the id {sku!r} too.", True)
        if group and group not in self._taken:
            names[first].append(group)
            self._taken.add(group)
        for picture, line in product.pictures.items():
            number, is_first = len(self.showings), picture == first
            self.showings.append(Showing(line, number, picture, name, group, is_first, names[picture]))
            yield number, to_json(shown[picture] or every)

    def _priced(self, variant: Variant) -> tuple[dict[str, Any], list[tuple[str, object]]]:
        """Gives a variant's fields with the price that holds now, and the changes that are to come."""
        fields = variant.fields
        for key in [key for key in fields if is_price_key(key) and isinstance(fields[key], str)]:
            try:
                fields[key], currency = read_price(fields[key], self._decimal)
            except ValueError as cause:
                advice = " Name the sign with the option `decimal`." if "sign" in str(cause) else ""
                self.note(variant.line, f"the `{key}` {fields.pop(key)[:50]!r} {cause}.{advice}")
            else:
                if currency:
                    fields.setdefault("currency", currency)
        if not variant.sale or "sale_price" not in fields:
            return fields, []
        try:
            (_, prices), *later = prices_from(self._now, fields, variant.sale)
        except ValueError as cause:
            self.note(variant.line, f"the sale is left out, as {cause}.")
            prices, later = {"sale_price": None}, []
        return with_changes(fields, prices), [(str(moment), prices) for moment, prices in later]

    def _skip(self, line: int, cause: str, is_harmless: bool = False) -> None:
        self.skipped += 1
        self.note(line, cause, is_harmless)


def _without_passwords(value: str | list[str]) -> object:
    if isinstance(value, list):
        return list(map(_without_passwords, value))
    return without_password(value) if is_address(value) else value
