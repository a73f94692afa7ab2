"""Turns the nearest images into a shop's tiles. A tile is one variant of one product, with a picture."""

import json
import operator
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from likewise.app.search.schemas import SearchBody
from likewise.app.search.search import Nearest
from likewise.storage.db.base import Database
from likewise.storage.numbers import as_number
from likewise.storage.records import products
from likewise.storage.records.catalogue import texts_of
from likewise.storage.records.expressions import (
    METADATA,
    AllOf,
    AnyOf,
    Contains,
    Exists,
    Expression,
    Not,
    OneOf,
    OneVariant,
    Range,
)
from likewise.storage.records.images import Brief
from likewise.storage.records.listing import ImageFilter
from likewise.storage.records.products import Picture, Product
from likewise.storage.records.variants import WholeVariant

_BOUNDS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


class Tiles:
    """The tiles of one search. It reads each picture once."""

    def __init__(self, database: Database, body: SearchBody) -> None:
        self._database, self._body = database, body
        self._pictures: dict[int, Picture] = {}

    def choose(self, nearest: Nearest, wanted: ImageFilter, excluded: list[int]) -> dict[Brief, float]:
        """Gives the nearest tiles with their distances. Each has its variant's fields, not its image's.

        With `one_per_group`, the products of the `excluded` images are left out whole.
        """
        k, one_per_product = self._body.k, self._body.one_per_group
        widened = tuple(map(_widened, wanted.parts))
        among, test = ImageFilter(AllOf(widened)), AllOf(tuple(wanted.parts))
        taken = self._products_on(excluded, test) if one_per_product else set()
        chosen, left_out, reach = dict[Brief, float](), set(excluded), 3 if one_per_product else 1
        while True:
            count = (k - len(chosen)) * reach
            ids, distances = nearest(among, count, np.fromiter(left_out, np.int64))
            distance_of = dict(zip(ids.tolist(), distances.tolist(), strict=True))
            pictures = self._read(distance_of)
            for picture in (one for one in pictures if one.image.is_result):
                for variant in _shown(picture, test, taken):
                    chosen[_tile(picture, variant)] = distance_of[picture.image.id]
                    if len(chosen) == k:
                        return chosen
                    if one_per_product:
                        taken.add(picture.product_of(variant))
            if len(ids) < count:
                return chosen
            if len(pictures) < len(ids):  # Most of the library may be no product, so SQL picks from here on.
                with self._database.statements() as connection:
                    among = ImageFilter(AllOf((*widened, products.as_filter(connection))))
            left_out.update(distance_of)
            reach *= 3

    def skus(self, tiles: Sequence[Brief]) -> list[list[str]]:
        """Lists the SKUs of each tile's product, also of variants with other pictures."""
        with self._database.statements() as connection:
            ids = products.pictures_of(connection, {tile.group for tile in tiles if tile.group})
        found = defaultdict[Product, set[str]](set)
        for picture in self._read(ids.union(tile.id for tile in tiles)):
            for variant in picture.variants if picture.names and not picture.image.dropped else ():
                found[picture.product_of(variant)].update(picture.shared_names, [variant.external_id or ""])
        return [sorted(found[products.product(t.id, t.group, t.external_id)] - {t.group, ""}) for t in tiles]

    def _read(self, ids: Collection[int]) -> list[Picture]:
        if new := [image_id for image_id in ids if image_id not in self._pictures]:
            with self._database.statements() as connection:
                self._pictures |= products.pictures(connection, new)
        return [self._pictures[image_id] for image_id in ids if image_id in self._pictures]

    def _products_on(self, ids: Sequence[int], test: Expression) -> set[Product]:
        """Finds the products that were meant by these images: those named, or else those of their tiles."""
        body, found = self._body, set[Product]()
        given = (*(one.external_id for one in body.examples or [body]), *body.exclude)
        named = {name for name in given if isinstance(name, str)}
        for picture in self._read(ids):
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
        if product not in first and product not in taken and _passes(test, picture, variant):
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


def _widened(expression: Expression) -> Expression:
    """Widens a filter to pictures that products share: an image has the ids of its first product alone."""
    match expression:
        case AllOf(parts) | AnyOf(parts):
            return type(expression)(tuple(map(_widened, parts)))
        case OneVariant(part):
            return OneVariant(_widened(part))
        case OneOf("group", names):
            return AnyOf((expression, OneOf("external_id", names)))
        case Not(OneOf("group" | "external_id")):
            return AllOf(())
    return expression


def _passes(expression: Expression, picture: Picture, variant: WholeVariant) -> bool:
    """Tests a variant by its ids and its metadata. SQL finds the images, and not which variant passed."""
    match expression:
        case AllOf(parts):
            return all(_passes(part, picture, variant) for part in parts)
        case AnyOf(parts):
            return any(_passes(part, picture, variant) for part in parts)
        case Not(part):
            return not _passes(part, picture, variant)
        case OneVariant(part):
            return _passes(part, picture, variant)
        case OneOf("external_id", names):
            return not {variant.group, variant.external_id, *picture.shared_names}.isdisjoint(names)
        case OneOf(field, wanted):
            return any(value in wanted for value in _values(field, picture, variant))
        case Range(field, bounds):
            numbers = (value for value in _values(field, picture, variant) if not isinstance(value, str))
            return any(all(_BOUNDS[bound](number, limit) for bound, limit in bounds) for number in numbers)
        case Contains(field, text):
            return any(text.casefold() in value.casefold() for value in _values(field, picture, variant))
        case Exists(field):
            return bool(_values(field, picture, variant))
    raise ValueError(f"A variant has no field for {expression}.")


def _values(field: str, picture: Picture, variant: WholeVariant) -> Collection[Any]:
    """Lists a field's values. One of the metadata counts as its text, and as the number that this may be."""
    if not field.startswith(METADATA):
        own = {"id": picture.image.id, "group": variant.group, "external_id": variant.external_id}[field]
        return [] if own is None else [own]
    texts = texts_of(variant.metadata.get(key := field.removeprefix(METADATA), []))
    return [*texts, *(number for text in texts if (number := as_number(key, text)) is not None)]
