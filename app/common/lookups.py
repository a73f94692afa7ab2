"""Finds what a request names, or says that it is not there."""

from collections.abc import Collection, Iterable, Mapping

import sqlalchemy as sa

from likewise.app.common.errors import Conflict, InvalidRequest, NotFound
from likewise.app.common.schemas import Box
from likewise.app.common.text import listed
from likewise.storage.records import catalogue, collections, images, lenses, queries, variants


def lens_named(tx: sa.Connection, name: str) -> lenses.Lens:
    if lens := lenses.by_name(tx, name):
        return lens
    known = listed(lens.name for lens in lenses.every(tx))
    raise NotFound(f"There is no lens named {name!r}. The lenses are: {known}.")


def collection_with_id(tx: sa.Connection, collection_id: int) -> collections.Collection:
    if collection := collections.get(tx, collection_id):
        return collection
    raise NotFound(f"There is no collection with id {collection_id}.")


def image_with_id(tx: sa.Connection, image_id: int) -> images.Image:
    if image := images.by_ids(tx, [image_id]).get(image_id):
        return image
    raise NotFound(f"There is no image with id {image_id}.")


def require_images(tx: sa.Connection, ids: Iterable[int]) -> None:
    if unknown := images.unknown(tx, ids):
        raise NotFound(f"There is no image with id {listed(unknown)}.")


def ids_by_own_id(tx: sa.Connection, names: Collection[str]) -> dict[str, int]:
    """Finds images by their external ids, and else by an SKU or a product id that a feed gave them."""
    found = catalogue.ids_by_external_id(tx, names)
    return found | variants.ids_by_alias(tx, (name for name in names if name not in found))


def stored_query(tx: sa.Connection, public_id: str, fingerprints: Collection[str] = ()) -> queries.Query:
    if query := queries.by_public_id(tx, public_id, fingerprints):
        return query
    if image_id := queries.image_named_by(public_id):
        require_images(tx, [image_id])
    raise NotFound(f"The query {public_id!r} is unknown or has expired. Send its picture or its text again.")


def require_consistent(relevant: Collection[int], irrelevant: Collection[int]) -> None:
    if both := set(relevant) & set(irrelevant):
        raise InvalidRequest(f"Image {listed(sorted(both))} is marked both relevant and irrelevant.")


def boxes_of(
    given: Mapping[int, Box], marked: Collection[int], *, is_inside: bool
) -> dict[int, queries.Edges]:
    """Reads a request's `boxes`, which only the marks on a thing inside pictures can have."""
    if given and not is_inside:
        raise InvalidRequest("`boxes` are for marks on a thing inside pictures. These are on whole pictures.")
    if unmarked := given.keys() - set(marked):
        raise InvalidRequest(f"Image {listed(sorted(unmarked))} has a box, but is not marked with it.")
    return {image_id: box.edges for image_id, box in given.items()}


def build_failure(lens_name: str, error: str) -> Conflict:
    """Words the refusal for a lens whose last build ended with `error`."""
    return Conflict(f"The lens {lens_name!r} could not be built. {error}")
