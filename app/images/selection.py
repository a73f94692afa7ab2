"""Finds the images that a request names: by our ids, by the user's own, or as a set."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import sqlalchemy as sa

from likewise.app.common.errors import NotFound
from likewise.app.common.lookups import ids_by_own_id, require_images
from likewise.app.common.text import listed, split_path
from likewise.app.images.filters import filter_of
from likewise.app.images.schemas import ImageSet
from likewise.storage.records import catalogue, images, listing, locations, partners, sources
from likewise.storage.records.copy_folders import with_ancestors
from likewise.storage.records.listing import ImageFilter


def ids_of(
    tx: sa.Connection, named: Sequence[int | str], *, if_known: bool = False, exactly: bool = False
) -> list[int]:
    """Turns the user's own ids among ours into ours. `exactly` takes no alias for an external id."""
    own = {name for name in named if isinstance(name, str)}
    found = (catalogue.ids_by_external_id if exactly else ids_by_own_id)(tx, own) if own else {}
    if (unknown := own - found.keys()) and not if_known:
        raise NotFound(f"There is no image with the external id {listed(map(repr, sorted(unknown)))}.")
    return [found[name] if isinstance(name, str) else name for name in named if name not in unknown]


def ids_in(tx: sa.Connection, chosen: ImageSet) -> tuple[list[int], ImageFilter]:
    """Lists each image of a set once, and gives its filter. Those of a filter ascend, partners apart."""
    wanted = filter_of(tx, chosen.filter)
    if chosen.ids is None:
        ids = listing.matching(tx, wanted).tolist()
    else:
        require_images(tx, ids := ids_of(tx, chosen.ids))
        ids = list(dict.fromkeys(ids))
    if chosen.with_partners and (partner_of := partners.of_images(tx, ids)):
        ids = list(dict.fromkeys(each for i in ids for each in (i, partner_of.get(i, i))))
    if chosen.with_sources and (parts_of := sources.parts_by_image(tx, ids)):
        ids = _in_place_of(ids, parts_of)
    return ids, wanted


def _in_place_of(ids: Sequence[int], parts_of: Mapping[int, list[int]]) -> list[int]:
    """Puts a file's images, in their order, where the first of them was named."""
    found = dict[int, None]()
    for image_id in ids:
        if image_id not in found:
            found.update(dict.fromkeys(parts_of.get(image_id, [image_id])))
    return list(found)


def images_as_in(
    tx: sa.Connection, ids: Sequence[int], folders: frozenset[str]
) -> dict[int, tuple[images.Image, locations.Location | None]]:
    """Reads images, each with the folder, name and file of its path that lies in most of the `folders`."""
    rows, found = images.by_ids(tx, ids).values(), {}
    places_of = locations.of_images(tx, list({image.file_id for image in rows}))
    for image in rows:
        places = places_of.get(image.file_id, [])
        # An upload is shown under a path that is no file, and may have been imported as well.
        paths = {(image.folder, image.name): next(iter(places), None)}
        paths |= {split_path(place.label): place for place in reversed(places)}
        folder, name = max(paths, key=lambda path: len(folders.intersection(with_ancestors(path[0]))))
        found[image.id] = replace(image, folder=folder, name=name), paths[folder, name]
    return found
