"""Reads the products that pictures show, as a shop's visitors may see them."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import sqlalchemy as sa

from likewise.storage.db.base import fetch, fetch_among
from likewise.storage.records import images, variants
from likewise.storage.records.expressions import AnyOf, Exists, Expression, Not
from likewise.storage.records.images import Brief
from likewise.storage.records.variants import WholeVariant

Product = tuple[str | None, str | int | None]
"""Tells products apart: by their group, or without one by their SKU or their image."""

# A further picture of more variants, such as the whole shop's size chart, tells nothing of any product.
MOST_ON_A_FURTHER_PICTURE = 250

# In a library with a feed, only what a sync has described is a product. A shot or a page is one only if the
# user has named it: a folder of products may also hold invoices.
_IS_PRODUCT = """(source_id IS NULL OR external_id IS NOT NULL OR "group" IS NOT NULL)
    AND (NOT EXISTS (SELECT 1 FROM feeds) OR EXISTS (SELECT 1 FROM feed_images WHERE image_id = id))"""
_VARIANTS = "SELECT image_id, number, CAST(fields AS TEXT) FROM variants WHERE {} image_id"
_FIRST = f"number <= {MOST_ON_A_FURTHER_PICTURE} AND"


@dataclass(frozen=True)
class Picture:
    """An image with the variants that it shows, which may be of several products."""

    image: Brief
    stored: Sequence[str]  # each variant's JSON
    names: set[str]  # the SKUs and product ids that find it; a product's further picture has none

    @cached_property
    def variants(self) -> list[WholeVariant]:
        if not self.names and len(self.stored) > MOST_ON_A_FURTHER_PICTURE:
            return []
        image, stored = self.image, json.loads(f"[{','.join(self.stored)}]")
        each = variants.whole(image.group, image.external_id, image.metadata, stored)
        if all(variant.group != image.group for variant in each):  # It was changed by hand.
            return [variant._replace(group=image.group) for variant in each]
        return each

    @cached_property
    def shared_names(self) -> set[str]:
        """The names that are no one variant's, such as one given by hand. They hold for all."""
        return self.names.difference(*((variant.group, variant.external_id) for variant in self.variants))

    @cached_property
    def products(self) -> set[Product]:
        return set(map(self.product_of, self.variants))

    def product_of(self, variant: WholeVariant) -> Product:
        return product(self.image.id, variant.group, variant.external_id)

    def products_named(self, names: Collection[str]) -> set[Product]:
        return {self.product_of(v) for v in self.variants if v.group in names or v.external_id in names}


def product(image_id: int, group: str | None, external_id: str | None) -> Product:
    return group, None if group else external_id or image_id


def as_filter(tx: sa.Connection) -> Expression:
    """Gives the filter that the products pass."""
    if fetch(tx, "SELECT 1 FROM feeds LIMIT 1"):
        return Exists("feed")
    return AnyOf((Not(Exists("source")), Exists("external_id"), Exists("group")))


def among(tx: sa.Connection, ids: Collection[int]) -> set[int]:
    """Picks the images that are products, or were until they were dropped."""
    return {i for (i,) in fetch_among(tx, f"SELECT id FROM images WHERE {_IS_PRODUCT} AND id", ids)}


def pictures(tx: sa.Connection, ids: Sequence[int]) -> dict[int, Picture]:
    """Reads those of the images that are products, or were until they were dropped."""
    briefs = images.briefs(tx, list(among(tx, ids)))
    stored, names = defaultdict[int, list[str]](list), variants.aliases_of(tx, briefs)
    for image in briefs.values():
        if image.external_id:
            names[image.id].add(image.external_id)
    for bound, some in (("", list(names)), (_FIRST, briefs.keys() - names)):
        for image_id, _, fields in sorted(fetch_among(tx, _VARIANTS.format(bound), some)) if some else ():
            stored[image_id].append(fields)
    return {i: Picture(image, stored[i], names[i]) for i, image in briefs.items()}


def pictures_of(tx: sa.Connection, groups: Collection[str]) -> set[int]:
    """Finds the images that are in these groups, or that their ids find."""
    marks = ",".join("?" * len(groups)) or "NULL"
    select = f"""SELECT id FROM images WHERE "group" IN ({marks})
        UNION ALL SELECT image_id FROM aliases WHERE name IN ({marks})"""
    return {image_id for (image_id,) in fetch(tx, select, *groups, *groups)}
