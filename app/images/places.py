"""Picks, for an image whose bytes lie at several paths, the path that a filter asked about."""

from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa

from likewise.app.common.text import split_path
from likewise.storage.records import images, locations
from likewise.storage.records.copy_folders import with_ancestors
from likewise.storage.records.images import Image
from likewise.storage.records.locations import Location


def images_as_in(
    tx: sa.Connection, ids: Sequence[int], folders: frozenset[str]
) -> dict[int, tuple[Image, Location | None]]:
    """Reads images, each with the folder, name and file of its path that lies in most of the `folders`."""
    places = locations.of_images(tx, ids)
    return {i: _best(image, places.get(i, []), folders) for i, image in images.by_ids(tx, ids).items()}


def _best(image: Image, places: Sequence[Location], folders: frozenset[str]) -> tuple[Image, Location | None]:
    shown = image.folder, image.name
    # An upload is shown under a path that is no file, and may have been imported as well.
    paths = {shown: next(iter(places), None)} | {split_path(place.label): place for place in reversed(places)}
    folder, name = max(paths, key=lambda path: len(folders.intersection(with_ancestors(path[0]))))
    return replace(image, folder=folder, name=name), paths[folder, name]
