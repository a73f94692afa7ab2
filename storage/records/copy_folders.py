"""Stores the folders, beside the one that it is shown under, in which an image's file lies."""

from collections import Counter
from collections.abc import Callable, Iterable

import sqlalchemy as sa

from likewise.storage.db.base import chunks
from likewise.storage.db.tables import copy_folders, images, locations
from likewise.storage.records import revisions, sources

_THIS = (copy_folders.c.image_id == sa.bindparam("image")) & (copy_folders.c.folder == sa.bindparam("named"))


def renew(tx: sa.Connection, ids: Iterable[int], folder_of: Callable[[str], str]) -> None:
    """Derives these images' rows from their locations. `folder_of` gives the folder of a label."""
    for some in chunks(sorted(sources.with_parts(tx, ids))):
        places = sa.select(images.c.id, images.c.folder, locations.c.label)
        places = places.join(
            locations, locations.c.image_id == sa.func.coalesce(images.c.source_id, images.c.id)
        )
        wanted = {
            (image_id, folder)
            for image_id, own, label in tx.execute(places.where(images.c.id.in_(some)))
            if (folder := folder_of(label)) != own
        }
        rows = tx.execute(sa.select(copy_folders).where(copy_folders.c.image_id.in_(some)))
        stored = {(row.image_id, row.folder) for row in rows}
        if gone := [{"image": image_id, "named": folder} for image_id, folder in stored - wanted]:
            tx.execute(copy_folders.delete().where(_THIS), gone)
        if new := [{"image_id": image_id, "folder": folder} for image_id, folder in wanted - stored]:
            tx.execute(copy_folders.insert(), new)
        if gone or new:
            revisions.relabel(tx)


def of_every_image(tx: sa.Connection) -> dict[int, list[str]]:
    """Reads the folders of each image that has any: the one that it is shown under, and those of copies."""
    found: dict[int, list[str]] = {}
    for select in (sa.select(images.c.id, images.c.folder), sa.select(copy_folders)):
        for image_id, folder in tx.execute(select):
            if folder:
                found.setdefault(image_id, []).append(folder)
    return found


def counts(tx: sa.Connection) -> Counter[str]:
    """Counts for each folder the images that lie in or below it only as copies."""
    # Labels hold no control characters, so a line break can join them.
    others = sa.func.aggregate_strings(copy_folders.c.folder, "\n").label("others")
    each = sa.select(images.c.folder, others).join_from(copy_folders, images).group_by(images.c.id).subquery()
    found = Counter[str]()
    alike = sa.select(each.c.folder, each.c.others, sa.func.count()).group_by(*each.c)
    for own, folders, size in tx.execute(alike):
        above = {name for folder in folders.split("\n") for name in with_ancestors(folder)}
        found.update(dict.fromkeys(above.difference(with_ancestors(own)), size))
    return found


def with_ancestors(folder: str) -> Iterable[str]:
    while folder:
        yield folder
        folder = folder.rpartition("/")[0]
