"""Reads a whole feed, and says what each image is to carry. It waits in a temporary database meanwhile."""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from likewise.app.common.csv_files import Table
from likewise.app.common.errors import InvalidRequest
from likewise.app.common.text import clean
from likewise.app.images.catalogue import LONGEST_ID
from likewise.app.images.matching import is_address
from likewise.app.shop.feeds.addresses import without_password
from likewise.app.shop.feeds.dates import Prices, prices_from, with_prices
from likewise.app.shop.feeds.endings import Ending
from likewise.app.shop.feeds.layouts import Layout, Product, Variant
from likewise.storage.db.base import listed, now
from likewise.storage.errors import StorageError
from likewise.storage.numbers import is_price_key, read_price
from likewise.storage.records.price_changes import Change
from likewise.storage.records.variants import IDS, split

NO_PICTURE = ""
"""Stands for the picture of a product that names none."""

_STAGE = """
    CREATE TABLE rows (product, line, cells);
    CREATE TABLE showings (picture, line, product, is_first, grouped, names, variants);
    CREATE TABLE found (showing, image_id, is_named, PRIMARY KEY (showing, is_named, image_id)) WITHOUT ROWID;
    CREATE INDEX found_by_image ON found (image_id);
"""
_BY_PRODUCT = "SELECT id_of(product) AS owner, line, cells FROM rows ORDER BY owner, line, rowid"
_BY_IMAGE = """SELECT image_id, line, product, grouped, IIF(is_named, names, '[]'), variants
    FROM found JOIN showings ON showings.rowid = showing {} ORDER BY image_id, line, showing"""
_OF_PICTURE = "FROM showings WHERE picture = ?1"

_StagedShowing = tuple[str, int, str, bool, str | None, str, str]


class Problem(NamedTuple):
    line: int
    cause: str
    is_harmless: bool = False  # The library has all that the feed can give.

    def __str__(self) -> str:
        return clean(f"Line {self.line}: {self.cause}")


class Mention(NamedTuple):
    """The first row that names a picture."""

    picture: str
    line: int
    product: str


class Showing(NamedTuple):
    """One picture of one product."""

    number: int
    picture: str
    line: int
    product: str
    is_first: bool
    name: str | None  # the first SKU or id that finds it


class Entry(NamedTuple):
    """What a feed says of one image."""

    image_id: int
    line: int
    product: str
    group: str | None
    names: list[str]  # the SKUs and product ids that find it
    metadata: dict[str, Any]  # where its variants differ, a list of all their values
    variants: list[dict[str, Any]]  # none, unless they differ
    changes: list[Change]  # of their prices, still to come


@contextmanager
def read_feed(
    layout: Layout, table: Table, decimal: str | None = None, *, with_unpublished: bool = False
) -> Iterator["Feed"]:
    """Reads all rows. A malformed table raises, and a row that does not fit is among the `problems`."""
    if not layout.has_pictures:
        raise InvalidRequest("The table has no column of pictures. Name it, as in `file=Photo URL`.")
    if decimal not in (None, ".", ","):
        raise InvalidRequest("The decimal sign is `.` or `,`.")
    try:
        with closing(sqlite3.connect("")) as stage:
            stage.executescript(_STAGE)
            yield Feed(stage, layout, table, decimal or layout.decimal, with_unpublished)
    except sqlite3.OperationalError as error:
        raise StorageError(f"The table cannot be held in the temporary folder: {error}.") from error


class Feed:
    def __init__(
        self,
        stage: sqlite3.Connection,
        layout: Layout,
        table: Table,
        decimal: str | None,
        with_unpublished: bool,
    ) -> None:
        self._stage, self._layout, self._decimal = stage, layout, decimal
        self._with_unpublished = with_unpublished
        self.problems: list[Problem] = []
        self.products: set[str] = set()  # the published ones
        self.unpublished = 0
        self.skipped = 0  # rows and products that are left out whole
        self.keys = set(layout.keys)  # of the metadata, which are cleared where it has no value
        self.ending = Ending()
        self._taken: set[str] = set()
        self._now = now()
        stage.create_function("id_of", 1, layout.id_of)
        stage.executemany("INSERT INTO rows VALUES (?, ?, ?)", self._rows(table))
        stage.executemany("INSERT INTO showings VALUES (?, ?, ?, ?, ?, ?, ?)", self._pictures())
        stage.executescript("CREATE INDEX by_picture ON showings (picture); DROP TABLE rows")

    def mentions(self) -> list[Mention]:
        select = """SELECT picture, MIN(line) AS first, product FROM showings WHERE picture != ?
            GROUP BY picture ORDER BY first, rowid"""
        return list(map(Mention._make, self._stage.execute(select, (NO_PICTURE,))))

    def showings(self) -> list[Showing]:
        """Lists them product by product, each product's in the feed's order."""
        select = "SELECT rowid, picture, line, product, is_first, json_extract(names, '$[0]') FROM showings"
        return list(map(Showing._make, self._stage.execute(select)))

    def settle(self, image_ids: Mapping[str, int]) -> None:
        """Notes which images these pictures are."""
        self._stage.executemany(
            f"DELETE FROM found WHERE showing IN (SELECT rowid {_OF_PICTURE})", zip(image_ids)
        )
        self._stage.executemany(f"INSERT INTO found SELECT rowid, ?2, 1 {_OF_PICTURE}", image_ids.items())

    def stand_in(self, showing: Showing, image_id: int, *, is_named: bool = True) -> None:
        """Lets an image show the variants of a picture that cannot be had. One image gets their names."""
        self._stage.execute("INSERT INTO found VALUES (?, ?, ?)", (showing.number, image_id, is_named))

    def entries(self, among: Sequence[int] | None = None) -> Iterator[Entry]:
        """Yields one for each settled image. Products that share a picture become its variants."""
        select = _BY_IMAGE.format("" if among is None else f"WHERE image_id IN {listed(among)}")
        for image_id, group in groupby(self._stage.execute(select), itemgetter(0)):
            rows = list(group)
            names = [name for row in rows for name in json.loads(row[4])]
            variants = [one for row in rows for one in json.loads(row[5])]
            if len(rows) > 1:  # Two addresses of one product may give the same picture.
                variants = list({repr(one): one for one in variants}.values())
            changes = [
                Change(datetime.fromisoformat(moment), number, prices)
                for number, (_, later) in enumerate(variants)
                for moment, prices in later
            ]
            metadata, own = split([fields for fields, _ in variants])
            yield Entry(image_id, rows[0][1], rows[0][2], rows[0][3], names, metadata, own, changes)

    def _rows(self, table: Table) -> Iterator[tuple[str, int, str]]:
        for row in table.rows:
            if row.is_cut:
                raise row.fault("the file ends in the middle of this row, so it may lack products")
            product = clean(self._layout.product_of(cells := self._layout.cells(row.cells)))
            self.ending.note(product, row)
            if product:
                yield product, row.line, json.dumps(cells)
            else:
                self._skip(Problem(row.line, "it names no product."))

    def _pictures(self) -> Iterator[_StagedShowing]:
        for name, group in groupby(self._stage.execute(_BY_PRODUCT), itemgetter(0)):
            rows = [(line, json.loads(cells)) for _, line, cells in group]
            product = self._layout.product(name, rows)
            self.problems += (Problem(*problem) for problem in product.problems)
            if not product.variants or not (product.is_published or self._with_unpublished):
                self.unpublished += 1
                continue
            self.products.add(name)
            if product.group and len(name) > LONGEST_ID:
                self._skip(Problem(rows[0][0], f"its id has over {LONGEST_ID} characters."))
                continue
            if not product.pictures:
                self._skip(Problem(rows[0][0], f"the product {name[:200]!r} has no picture.", True))
                product.pictures[NO_PICTURE] = rows[0][0]
            yield from self._showings(name, product)

    def _showings(self, name: str, product: Product) -> Iterator[_StagedShowing]:
        """Gives each picture the variants that name it. The first stands in for those that name none."""
        first, group, every = next(iter(product.pictures)), name if product.group else None, []
        shown: dict[str, list[object]] = {picture: [] for picture in product.pictures}
        names: dict[str, list[str]] = {picture: [] for picture in product.pictures}
        for variant in product.variants:
            (fields, later), sku = self._priced(variant), clean(variant.sku)
            self.keys.update(variant.fields.keys() - IDS, ("price",) if variant.sale else ())
            fields |= {k: _without_passwords(v) for k, v in fields.items() if "@" in v or isinstance(v, list)}
            every.append((fields | {"group": group, "external_id": sku or None}, later))
            for picture in (pictures := variant.pictures or [first]):
                shown[picture].append(every[-1])
            if len(sku) > LONGEST_ID:
                self.problems.append(Problem(variant.line, f"its id has over {LONGEST_ID} characters."))
            elif sku and self._is_free(sku):
                names[pictures[0]].append(sku)
            elif sku and not any(sku in own for own in names.values()):
                self.problems.append(Problem(variant.line, f"another product has the id {sku!r} too.", True))
        if product.group and self._is_free(name):
            names[first].append(name)
        for picture, line in product.pictures.items():
            variants = json.dumps(shown[picture] or every, default=str)
            yield picture, line, name, picture == first, group, json.dumps(names[picture]), variants

    def _priced(self, variant: Variant) -> tuple[dict[str, Any], list[tuple[datetime, Prices]]]:
        """Gives a variant's fields with the price that holds now, and the changes that are to come."""
        self._read_prices(variant)
        if not variant.sale or "sale_price" not in variant.fields:
            return variant.fields, []
        try:
            (_, prices), *later = prices_from(self._now, variant.fields, variant.sale)
        except ValueError as cause:
            self.problems.append(Problem(variant.line, f"the sale is left out, as {cause}."))
            prices, later = {"sale_price": None}, []
        return with_prices(variant.fields, prices), later

    def _skip(self, problem: Problem) -> None:
        self.skipped += 1
        self.problems.append(problem)

    def _is_free(self, name: str) -> bool:
        """Takes the name, unless it is taken."""
        is_free = name not in self._taken
        self._taken.add(name)
        return is_free

    def _read_prices(self, variant: Variant) -> None:
        fields = variant.fields
        for key in [key for key in fields if is_price_key(key) and isinstance(fields[key], str)]:
            try:
                fields[key], currency = read_price(fields[key], self._decimal)
            except ValueError as cause:
                advice = " Name the sign with the option `decimal`." if "sign" in str(cause) else ""
                text = fields.pop(key)[:50]
                self.problems.append(Problem(variant.line, f"the `{key}` {text!r} {cause}.{advice}"))
            else:
                if currency:
                    fields.setdefault("currency", currency)


def _without_passwords(value: str | list[str]) -> object:
    if isinstance(value, list):
        return list(map(_without_passwords, value))
    return without_password(value) if is_address(value) else value
