"""The steps that the trash, uploads and imports share in restoring and erasing images."""

from collections.abc import Callable, Iterable, Sequence

import sqlalchemy as sa

from likewise.app.common.stores import Stores
from likewise.app.common.text import split_path
from likewise.app.images.photos import renew_facts
from likewise.app.lenses.scheduling import schedule_builds
from likewise.app.lenses.trigger import images_changed
from likewise.storage.db.turns import in_turns
from likewise.storage.records import copy_folders, images, merging, trash


def restore(tx: sa.Connection, entries: Sequence[trash.Trashed]) -> None:
    """Brings `restorable` images back from the trash, and undoes their merges."""
    if not entries:
        return
    ids, keepers = [entry.id for entry in entries], trash.keepers_of(tx, entries)
    if copies := [entry for entry in entries if entry.merged_into]:
        trash.restore(tx, copies)
        merging.take_back(tx, {copy.id for copy in copies}, keepers)
    # Read again, since a keeper among them has just given back its copies' fields.
    if others := trash.by_ids(tx, ids):
        trash.restore(tx, others)
    note_copies(tx, ids)
    renew_facts(tx, [*ids, *keepers])
    images_changed(tx, ids)
    schedule_builds(tx, trash.fingerprints_of(tx, ids))


def note_copies(tx: sa.Connection, ids: Iterable[int]) -> None:
    """Lists the images under every folder that has their file. Call it after their locations change."""
    copy_folders.renew(tx, ids, lambda label: split_path(label)[0])


def erase(
    stores: Stores, ids: Sequence[int], delete: Callable[[sa.Connection, Sequence[int]], Iterable[str]]
) -> None:
    """Deletes images for good, also on a full disk. `delete` removes some rows, and returns their hashes."""
    hashes = set[str]()
    try:
        in_turns(stores.database, ids, lambda tx, some: hashes.update(delete(tx, some)), frees_space=True)
    finally:
        discard_unused(stores, hashes)


def discard_unused(stores: Stores, hashes: set[str]) -> None:
    """Deletes the originals and thumbnails with these hashes, unless an image or the trash has them."""

    def discard(tx: sa.Connection, some: Sequence[str]) -> None:
        unused = images.unused_hashes(tx, some)
        stores.originals.delete(*unused)
        stores.thumbnails.delete(*unused)

    in_turns(stores.database, sorted(hashes), discard)
