"""Giving images the user's own ids, groups and metadata, one by one or from a table."""

from dataclasses import dataclass
from typing import BinaryIO

import sqlalchemy as sa

from app import limits
from app.csv_table import read_table
from app.errors import Conflict, TooLarge
from app.services.catalogue_import import FILE, TableSummary, import_catalogue
from app.services.filter_syntax import require_understood
from app.services.lookups import require_images
from app.services.product_rules import check as check
from storage import images, products
from storage.database import Database
from storage.filters import ImageFilter
from storage.products import ProductFields


def other_holder(tx: sa.Connection, fields: ProductFields, image_id: int | None) -> int | None:
    """The image, other than this one, that has the external id already."""
    wanted = fields.get("external_id")
    holder = products.ids_by_external_id(tx, [wanted]).get(wanted) if wanted else None
    return None if holder == image_id else holder


def contradiction(image: images.Image, fields: ProductFields) -> str | None:
    """The field in which `fields` would overwrite what the image has."""
    present = {"external_id": image.external_id, "group": image.group, "metadata": image.metadata}
    return next((name for name, value in fields.items() if present[name] and present[name] != value), None)


@dataclass(frozen=True)
class Products:
    database: Database

    def describe(self, image_id: int, fields: ProductFields) -> None:
        check(fields)
        with self.database.writing() as tx:
            require_images(tx, [image_id])
            if holder := other_holder(tx, fields, image_id):
                raise Conflict(f"Image {holder} has the external id {fields['external_id']!r} already.")
            products.put(tx, image_id, fields)

    def import_table(self, file: BinaryIO, encoding: str | None = None) -> TableSummary:
        """A malformed table changes nothing. A row whose image is not found is skipped, and reported."""
        content = file.read(limits.CATALOGUE_BYTES + 1)
        if len(content) > limits.CATALOGUE_BYTES:
            raise TooLarge(
                f"The table is larger than {limits.CATALOGUE_BYTES // 10**6} MB. Send it in parts."
            )
        return import_catalogue(self.database, read_table(content, [FILE], encoding))

    def understood(self, wanted: ImageFilter) -> ImageFilter:
        """Returns the filter, or refuses it if a condition holds an operator."""
        require_understood(self.database, wanted.metadata)
        return wanted
