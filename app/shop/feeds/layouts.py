"""Recognises a shop's export by its headings, and turns the rows of one product into its variants."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC
from functools import cached_property, lru_cache
from itertools import product as pairs_of
from typing import Any, ClassVar, NamedTuple
from urllib.parse import quote, urlencode

from likewise.app.common.csv_files import NoHeader, Table, column_name, read_table
from likewise.app.common.errors import InvalidRequest
from likewise.app.common.text import clean, listed
from likewise.app.shop.feeds.addresses import pictures_in, without_password
from likewise.app.shop.feeds.formats import REQUIRED, is_xml, read_items
from likewise.app.shop.feeds.sales import Period, read_moment
from likewise.app.shop.schemas import TableOptions
from likewise.storage.db.base import now

Cells = dict[str, str]
"""A row's cells that are not empty, under their layout's names."""

FILE, OWN_ID = "file", "external_id"

_PROSE = ("body_html", "description", "short_description", "seo_description", "purchase_note")
_YES, _NO = ("1", "1.0", "true", "yes"), ("0", "0.0", "false", "no")
_key_of = lru_cache(column_name)  # Each product repeats the names of its options.


class Problem(NamedTuple):
    line: int
    cause: str
    is_harmless: bool = False  # The library has all that the feed can give.

    def __str__(self) -> str:
        return clean(f"Line {self.line}: {self.cause}")


class Variant(NamedTuple):
    line: int
    sku: str
    pictures: list[str]  # its own, if it has any
    fields: dict[str, Any]  # text, and lists of text
    sale: Period | None = None  # in which its `sale_price` takes the place of its `regular_price`


@dataclass
class Product:
    group: str | None
    pictures: dict[str, int] = field(default_factory=dict)  # with the line that first names each
    variants: list[Variant] = field(default_factory=list)
    is_published: bool = True
    problems: list[Problem] = field(default_factory=list)

    def take_pictures(self, line: int, cell: str, *, is_list: bool = True) -> list[str]:
        for picture in (pictures := pictures_in(cell, is_list=is_list)):
            self.pictures.setdefault(picture, line)
        return pictures

    def says_published(self, line: int, cells: Cells, hidden: Collection[str] = ()) -> bool:
        """Reads the column `published`. A value that its format does not have publishes nothing."""
        if (text := cells.get("published", "1")).lower() not in (*_YES, *_NO, *hidden):
            self.problems.append(Problem(line, f"`published` is neither true nor false, but {text[:50]!r}."))
        return text.lower() in _YES


class Layout:
    """Any table: each row is a variant, and those with one `group` are one product."""

    title: ClassVar[str] = "a table"
    headers: ClassVar[Sequence[tuple[str, ...]]] = ()
    repeatable: ClassVar[Collection[str]] = ()  # columns that may be there several times
    renamed: ClassVar[Mapping[str, str]] = {}
    ignored: ClassVar[Collection[str]] = ()
    decimal: ClassVar[str | None] = None  # the sign of its prices, if its maker fixes that

    def __init__(self, columns: Sequence[str], named: Sequence[tuple[str, str]] = ()) -> None:
        """`named` pairs our name for a column with the table's own."""
        chosen = {column: name for name, column in named}
        # A column that was given a name takes it from the one that had it.
        kept = (column for column in columns if column in chosen or column not in chosen.values())
        names = {column: chosen.get(column) or self.renamed.get(column, column) for column in kept}
        self._names = {column: name for column, name in names.items() if name not in self.ignored}
        self.keys = set(self._names.values()) - {FILE, OWN_ID, "group"}  # that it may set in the metadata
        self.has_pictures = FILE in self._names.values()

    def cells(self, row: Cells) -> Cells:
        names, cells = self._names, Cells()
        for column, text in row.items():
            if text and (name := names.get(column)):
                cells[name] = f"{cells[name]}\n{text}" if name in cells else text
        return cells

    def by_external_id(self, table: Table) -> Table:
        """Renames the columns of a table without pictures. Empty cells stay, since they clear a field."""

        def renamed(row: Cells) -> Cells:
            return {self._names[column]: "" for column in row if column in self._names} | self.cells(row)

        rows = (replace(row, cells=renamed(row.cells)) for row in table.rows)
        return Table(list(dict.fromkeys(self._names.values())), rows, (OWN_ID,))

    def product_of(self, cells: Cells) -> str:
        """Gives the name by which a row refers to its product, or nothing. It is told of every row."""
        name = cells.get("group") or cells.get(OWN_ID) or cells.get("sku")
        return name or without_password(cells.get(FILE, ""))

    def id_of(self, name: str) -> str:
        """Gives the id of the product that a name refers to, once all rows are read."""
        return name

    def product(self, name: str, rows: Sequence[tuple[int, Cells]]) -> Product:
        first = rows[0][1]
        # Exports write what a product's variants share only once, in its first row.
        not_shared = {"sku", OWN_ID, FILE}.union(*(cells for _, cells in rows[1:]))
        shared = {key: text for key, text in first.items() if key not in not_shared}
        product = Product(first.get("group"))
        for place, (line, cells) in enumerate(rows):
            pictures = product.take_pictures(line, cells.get(FILE, ""))
            if not place or cells.keys() - {FILE, "group"}:
                fields = {key: text for key, text in (shared | cells).items() if key in self.keys}
                product.variants.append(
                    Variant(line, cells.get(OWN_ID) or cells.get("sku", ""), pictures, fields)
                )
        if not product.group and len(product.pictures) > 1 and name != without_password(first.get(FILE, "")):
            product.group = name
        return product

    def _option(self, name: str) -> str:
        """Gives the key of an option such as Size, which must not take that of a column."""
        return f"option_{name}" if name in self.keys else name


class Shopify(Layout):
    """A product's first row has what its variants share. Any row may add a variant, a picture or both."""

    title = "Shopify"
    headers = tuple(pairs_of(("handle", "url_handle"), ("image_src", "product_image_url")))
    decimal = "."
    _OF_A_VARIANT = re.compile(
        r"(variant|option[0-9]|sku|barcodes?|price|compare_at_price|cost_per_item|unit_price|charge_tax"
        r"|tax_code|inventory|continue_selling|grams|weight|requires_shipping|fulfillment_service"
        r"|google_shopping_(mpn|manufacturer_part_number)|file|group)(_.*)?"
    )
    # Shopify has changed these headings. A filter on the second name holds for every export.
    _ALSO: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(("barcodes", "variant_barcodes"), "barcode"),
        "inventory_quantity": "inventory_qty",
        "weight_value_grams": "grams",
    }
    renamed: ClassVar[Mapping[str, str]] = {
        **{f"variant_{name}": name for name in ("sku", "price", "compare_at_price", "cost_per_item")},
        **{f"variant_{name}": name for name in _ALSO.values()},
        **dict.fromkeys(("handle", "url_handle"), "group"),
        **dict.fromkeys(("image_src", "product_image_url"), FILE),
        "variant_image_url": "variant_image",
        "published_on_online_store": "published",
    }
    ignored = (*_PROSE, "image_position", "image_alt_text")

    @cached_property
    def _of_a_product(self) -> set[str]:
        return {key for key in self.keys if "metafields" in key or not self._OF_A_VARIANT.fullmatch(key)}

    def product_of(self, cells: Cells) -> str:
        return cells.get("group", "")

    def product(self, name: str, rows: Sequence[tuple[int, Cells]]) -> Product:
        # A sorted export need not begin with it.
        line, head = next((row for row in rows if "title" in row[1]), rows[0])
        product, is_active = Product(name), head.get("status", "active").lower() == "active"
        product.is_published = is_active and product.says_published(line, head)
        options = {f"option{n}_value": _key_of(head.get(f"option{n}_name", "")) for n in "123"}
        shared: dict[str, Any] = {key: text for key, text in head.items() if key in self._of_a_product}
        shared.setdefault("link", f"/products/{quote(name, safe='')}")
        if "tags" in shared:
            shared["tags"] = _items(shared["tags"])
        for line, cells in rows:
            product.take_pictures(line, cells.get(FILE, ""), is_list=False)
        for line, cells in rows:
            if cells is head or not cells.keys().isdisjoint(("option1_value", "sku", "price")):
                fields = {k: text for k, text in cells.items() if not k.startswith("option")}
                fields = shared | fields | ({"tags": shared["tags"]} if "tags" in shared else {})
                fields |= {key: cells[column] for column, key in self._ALSO.items() if column in cells}
                for column, option in options.items():
                    if option and cells.get(column, "Default Title") != "Default Title":
                        fields[self._option(option)] = cells[column]
                pictures = product.take_pictures(line, fields.pop("variant_image", ""), is_list=False)
                fields = {key: value for key, value in fields.items() if key not in (FILE, "group")}
                product.variants.append(Variant(line, cells.get("sku", ""), pictures, fields))
        return product


class WooCommerce(Layout):
    """A variation names its parent by SKU or by id, and takes from that what it leaves empty."""

    title = "WooCommerce"
    headers = (("type", "name", "images"),)
    renamed: ClassVar[Mapping[str, str]] = {"name": "title", "images": FILE}
    ignored = (*_PROSE, "position")
    _PRICES = ("price", "regular_price", "sale_price", "date_sale_price_starts", "date_sale_price_ends")
    _NOT_INHERITED = ("sku", "gtin_upc_ean_or_isbn")

    def __init__(self, columns: Sequence[str], named: Sequence[tuple[str, str]] = ()) -> None:
        super().__init__(columns, named)
        self._skus: dict[str, bool] = {}  # with whether each is a product's, not a variation's
        self._skus_by_id: dict[str, str] = {}  # of products

    def product_of(self, cells: Cells) -> str:
        sku, number, is_product = clean(cells.get("sku", "")), cells.get("id"), "parent" not in cells
        self._skus[sku] = is_product or self._skus.get(sku, False)
        if is_product and number:
            self._skus_by_id[number] = sku
        return cells.get("parent") or sku or (f"id:{number}" if number else cells.get("title", ""))

    def id_of(self, name: str) -> str:
        """Gives the product's SKU, or else its ID, which keeps the `id:` where an SKU reads the same."""
        if self._skus.get(name) or (number := name.removeprefix("id:")) not in self._skus_by_id:
            return name
        return self._skus_by_id[number] or (f"id:{number}" if number in self._skus else number)

    def product(self, name: str, rows: Sequence[tuple[int, Cells]]) -> Product:
        parents = [row for row in rows if "parent" not in row[1]]
        line, parent = parents[0] if parents else (rows[0][0], {})
        product = Product(name)
        is_orphan = "variation" in _items(parent.get("type", ""))  # Its parent was deleted.
        product.is_published = self._is_shown(product, line, parent) and not is_orphan
        product.take_pictures(line, parent.get(FILE, ""))
        variations = [row for row in rows if "parent" in row[1]]
        shared = self._fields(parent) if variations else {}
        if not _has_price(parent):  # The shop offers no variation without one.
            variations = [row for row in variations if _has_price(row[1])] or variations
        for line, cells in variations or parents:
            if cells is parent or self._is_shown(product, line, cells):
                own = (*self._NOT_INHERITED, *(self._PRICES if _has_price(cells) else ()))
                fields = {key: value for key, value in shared.items() if key not in own} | self._fields(cells)
                fields |= {key: shared[key] for key in ("title", "id") if key in shared}
                fields.setdefault("link", self._link(name, parent if variations else cells, cells))
                if "regular_price" in fields:
                    fields["price"] = fields["regular_price"]
                start, end = (fields.get(f"date_sale_price_{side}", "") for side in ("starts", "ends"))
                pictures = product.take_pictures(line, cells.get(FILE, ""))
                sale = Period(start, end, None)
                product.variants.append(Variant(line, cells.get("sku", ""), pictures, fields, sale))
        return product

    def _is_shown(self, product: Product, line: int, cells: Cells) -> bool:
        visibility = cells.get("visibility_in_catalog") or cells.get("visibility_in_catalogue", "")
        is_published = product.says_published(line, cells, ("-1", "-1.0", "2", "2.0"))  # a draft, or pending
        return is_published and visibility.lower() != "hidden"

    def _link(self, name: str, parent: Cells, cells: Cells) -> str:
        """Gives an address that WordPress leads on to the product's page, with a variation's choices."""
        if not (number := parent.get("id") or (name.startswith("id:") and name[3:])):
            return f"/?{urlencode({'post_type': 'product', 's': (parent or cells).get('title', name)})}"
        query = {"p": number}
        for key, value in cells.items() if "parent" in cells else ():
            if (place := key.removesuffix("_value_s")) != key and (option := cells.get(f"{place}_name")):
                value = value.replace("\\,", ",")
                is_global = cells.get(f"{place}_global") == "1"
                choice = f"attribute_pa_{_slug(option)}" if is_global else f"attribute_{_slug(option)}"
                query[choice] = _slug(value) if is_global else value
        return f"/?{urlencode(query)}"

    def _fields(self, cells: Cells) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for key, text in cells.items():
            if attribute := re.fullmatch(r"(attribute_[0-9]+)_value_s", key):
                if option := _key_of(cells.get(f"{attribute[1]}_name", "")):
                    fields[self._option(option)] = values[0] if len(values := _items(text)) == 1 else values
            elif key not in (FILE, "parent") and not key.startswith("attribute_"):
                fields[key] = _items(text) if key in ("categories", "tags") else text
        return fields


class GoogleMerchant(Layout):
    """Each row is a whole variant."""

    title = "Google Merchant"
    headers = (REQUIRED,)
    renamed: ClassVar[Mapping[str, str]] = {"id": "sku", "item_group_id": "group", "image_link": FILE}
    ignored = (*_PROSE, "structured_description")
    repeatable = (
        *("additional_image_link", "lifestyle_image_link", "gtin", "product_type", "product_detail"),
        *("product_highlight", "certification", "size_type", "promotion_id", "loyalty_program", "tax"),
        *("shipping", "excluded_destination", "included_destination", "shopping_ads_excluded_country"),
        *("ads_labels", "display_ads_similar_id", "free_shipping_threshold", "video_link"),
    )

    def product_of(self, cells: Cells) -> str:
        return cells.get("group") or cells.get("sku", "")

    def product(self, name: str, rows: Sequence[tuple[int, Cells]]) -> Product:
        product = Product(name)
        shown = [row for row in rows if self._is_shown(product, *row)]
        product.is_published = bool(shown)
        for line, cells in shown or rows:
            fields: dict[str, Any] = {
                key: text.split("\n") if key in self.repeatable and "\n" in text else text
                for key, text in cells.items()
                if key not in (FILE, "group", "additional_image_link")
            }
            pictures = product.take_pictures(line, cells.get(FILE, ""), is_list=False)
            pictures += product.take_pictures(line, cells.get("additional_image_link", ""))
            if "sale_price" in fields and "price" in fields:
                fields["regular_price"] = fields["price"]
            start, _, end = cells.get("sale_price_effective_date", "").partition("/")
            sale = Period(start.strip(), end.strip(), UTC)
            product.variants.append(Variant(line, cells.get("sku", ""), pictures, fields, sale))
        return product

    def _is_shown(self, product: Product, line: int, cells: Cells) -> bool:
        """`pause` and `excluded_destination` hide nothing: they are for products that the shop does sell."""
        try:
            end = cells.get("expiration_date")
            return not end or now() < read_moment(end, UTC)
        except ValueError as cause:
            product.problems.append(Problem(line, f"the `expiration_date` {cause}."))
            return True


_SHOPS = (Shopify, WooCommerce, GoogleMerchant)


def open_feed(content: bytes, options: TableOptions) -> tuple[Layout, Table]:
    """Opens a table or XML, and finds its layout."""
    named, encoding = list(map(_named_column, options.column)), options.encoding
    shops: dict[tuple[str, ...], type[Layout]] = {header: shop for shop in _SHOPS for header in shop.headers}
    try:
        if is_xml(content):
            table = read_items(content, encoding)
        elif any(name == FILE for name, _ in named):
            shops, table = {}, read_table(content, [column for _, column in named], encoding)
        else:
            repeatable = {header: shop.repeatable for header, shop in shops.items()}
            own_id = (dict(named).get(OWN_ID, OWN_ID),)
            table = read_table(content, (FILE,), encoding, [*shops, own_id], repeatable)
    except NoHeader as error:
        raise NoHeader(
            f"{error} It is no export of {listed(shop.title for shop in _SHOPS)} either. Name its columns, "
            "as in `file=Photo URL` and `external_id=SKU`, with the option `column`."
        ) from None
    if unknown := [column for _, column in named if column not in table.columns]:
        raise InvalidRequest(f"The table has no column `{unknown[0]}`. It has {listed(table.columns, 50)}.")
    layout = shops.get(tuple(table.required), Layout)(table.columns, named)
    return layout, layout.by_external_id(table) if named and not layout.has_pictures else table


def _named_column(given: str) -> tuple[str, str]:
    name, column = map(column_name, given.partition("=")[::2])
    if not name or not column:
        raise InvalidRequest(f"Name a column as in `file=Photo URL` or `price=Preis`, not {given[:100]!r}.")
    return name, column


def _has_price(cells: Cells) -> bool:
    return "regular_price" in cells or "sale_price" in cells


def _items(text: str) -> list[str]:
    return [item.strip().replace("\\,", ",") for item in re.split(r"(?<!\\),", text) if item.strip()]


def _slug(text: str) -> str:
    return "-".join(re.findall(r"\w+", text.lower()))
