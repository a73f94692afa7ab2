"""The steps that the trash, uploads and imports share in placing and erasing images."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from likewise.app.common.stores import Stores
from likewise.app.common.text import split_path
from likewise.app.lenses.trigger import images_changed
from likewise.storage.db import tables
from likewise.storage.db.turns import in_turns
from likewise.storage.records import copy_folders, images, merging, sources, trash


def note_copies(tx: sa.Connection, ids: Iterable[int]) -> None:
    """Lists the images under every folder that has their file. Call it after their locations change."""
    copy_folders.renew(tx, ids, lambda label: split_path(label)[0])


def erase(stores: Stores, ids: Sequence[int], *, in_trash: bool) -> None:
    """Deletes images for good, each with all of its file, also on a full disk.

    One that has changed its place meanwhile is spared.
    """
    hashes = set[str]()

    def delete(tx: sa.Connection, some: Sequence[int]) -> None:
        whole = sources.whole(tx, some, tables.trash if in_trash else tables.images)
        found = trash.by_ids(tx, whole) if in_trash else images.by_ids(tx, whole).values()
        doomed = {image.id: image.sha256 for image in found}
        if not in_trash:
            images_changed(tx, list(doomed))
        merging.erase(tx, doomed)
        hashes.update(doomed.values())

    try:
        in_turns(stores.database, ids, delete, frees_space=True)
    finally:
        discard_unused(stores, hashes)


def discard_unused(stores: Stores, hashes: set[str]) -> None:
    """Deletes the originals and thumbnails with these hashes, unless an image or the trash has them."""

    def discard(tx: sa.Connection, some: Sequence[str]) -> None:
        unused = images.unused_hashes(tx, some)
        stores.originals.delete(*unused)
        stores.thumbnails.delete(*unused)

    in_turns(stores.database, sorted(hashes), discard)
