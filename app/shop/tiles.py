"""Turns the nearest images into a shop's tiles. A tile is one variant of one product, with a picture."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from likewise.app.shop import variant_filter
from likewise.storage.arrays import Ids
from likewise.storage.db.base import Database
from likewise.storage.index.base import Found
from likewise.storage.records import products
from likewise.storage.records.expressions import AllOf, Exists, Expression
from likewise.storage.records.images import Brief
from likewise.storage.records.listing import ImageFilter
from likewise.storage.records.products import Picture, Product
from likewise.storage.records.variants import WholeVariant


@dataclass(frozen=True)
class Tiles:
    database: Database
    nearest: Callable[[ImageFilter, int, Ids], Found]  # takes how many, and the images to leave out
    wanted: ImageFilter

    def choose(
        self, k: int, excluded: Sequence[int], named: Collection[str], one_per_product: bool
    ) -> dict[Brief, float]:
        """Gives the `k` nearest tiles with their distances. Each has its variant's fields, not its image's.

        `named` are the SKUs and product ids by which the request gave any `excluded` images. With
        `one_per_product`, the products of those images are left out whole.
        """
        among, test = variant_filter.for_images(self.wanted), AllOf(tuple(self.wanted.parts))
        taken = self._products_on(excluded, named, test) if one_per_product else set()
        chosen, left_out, reach = dict[Brief, float](), set(excluded), 3 if one_per_product else 1
        while True:
            count = (k - len(chosen)) * reach
            ids, distances = self.nearest(among, count, np.fromiter(left_out, np.int64))
            with self.database.statements() as connection:
                pictures = products.pictures(connection, seen := ids.tolist())
            for image_id, distance in zip(seen, distances.tolist(), strict=True):
                if (picture := pictures.get(image_id)) is None or picture.image.dropped:
                    continue
                for variant in _shown(picture, test, taken):
                    chosen[_tile(picture, variant)] = distance
                    if len(chosen) == k:
                        return chosen
                    if one_per_product:
                        taken.add(picture.product_of(variant))
            if len(seen) < count:
                return chosen
            if len(pictures) < len(seen):  # Most of the library may be no product, so SQL picks from now on.
                among = self._in_feeds(among)
            left_out.update(seen)
            reach *= 3

    def _in_feeds(self, among: ImageFilter) -> ImageFilter:
        with self.database.statements() as connection:
            if not products.has_feed(connection):
                return among
        return replace(among, where=AllOf(tuple(filter(None, (among.where, Exists("feed"))))))

    def _products_on(self, ids: Sequence[int], named: Collection[str], test: Expression) -> set[Product]:
        """Finds the products that were meant by these images: those named, or else those of their tiles."""
        with self.database.statements() as connection:
            pictures = products.pictures(connection, ids)
        found = set[Product]()
        for picture in pictures.values():
            shown = _shown(picture, test) or _shown(picture, AllOf(()))
            found.update(picture.products_named(named) or map(picture.product_of, shown))
        return found


def _shown(picture: Picture, test: Expression, taken: Collection[Product] = ()) -> list[WholeVariant]:
    """Picks a product's first variant that passes, for each product whose main picture this is.

    A further picture gives one tile at most, or a size chart would fill the page.
    """
    first = dict[Product, WholeVariant]()
    for variant in picture.variants:
        product = picture.product_of(variant)
        if product not in first and product not in taken and variant_filter.passes(test, picture, variant):
            first[product] = variant
    main = picture.products_named(picture.names)
    return [variant for product, variant in first.items() if product in main] or [*first.values()][:1]


def _tile(picture: Picture, variant: WholeVariant) -> Brief:
    if not picture.stored:
        return picture.image
    # As on an image, a product's id stands in for an SKU.
    name = variant.external_id or (variant.group if variant.group in picture.names else None)
    metadata = json.dumps(variant.metadata)
    return picture.image._replace(group=variant.group, external_id=name, metadata_json=metadata)
