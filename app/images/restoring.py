"""Brings images back from the trash, unless another image has their bytes or their external id."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from likewise.app.images.photos import renew_facts
from likewise.app.images.records import note_copies
from likewise.app.lenses.scheduling import schedule_builds
from likewise.app.lenses.trigger import images_changed
from likewise.storage.records import catalogue, images, merging, trash
from likewise.storage.records.trash import Trashed


def restore(tx: sa.Connection, entries: Iterable[Trashed]) -> tuple[list[Trashed], dict[int, str]]:
    """Returns those that came back, and a sentence for each other. Among rivals the last deleted wins."""
    free = sorted(entries, key=lambda entry: (entry.trashed_at, entry.id), reverse=True)
    obstacles: dict[int, str] = {}
    # A merged copy that stays leaves its external id with the keeper, so the others are looked at again.
    while found := _obstacles(tx, free):
        obstacles |= found
        free = [entry for entry in free if entry.id not in found]
    if free:
        _bring_back(tx, free)
    return free, obstacles


def _bring_back(tx: sa.Connection, entries: Sequence[Trashed]) -> None:
    """Takes the images out of the trash, and undoes their merges."""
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


def _obstacles(tx: sa.Connection, entries: Sequence[Trashed]) -> dict[int, str]:
    external_ids = merging.external_ids_after(tx, entries)
    by_hash = images.ids_by_hash(tx, (entry.sha256 for entry in entries))
    held = catalogue.ids_by_external_id(tx, filter(None, external_ids.values()))
    by_own_id = {own_id: i for own_id, i in held.items() if external_ids.get(i, own_id) == own_id}
    names = {i: image.name for i, image in images.by_ids(tx, {*by_hash.values(), *held.values()}).items()}
    names |= {entry.id: entry.image["name"] for entry in entries}
    found = {}
    for entry in entries:
        own_id = external_ids[entry.id]
        if other := by_hash.get(entry.sha256):
            taken = "the same bytes"
        elif other := by_own_id.get(own_id or ""):
            taken = f"its external id {own_id!r}"
        else:
            by_hash[entry.sha256] = entry.id
            by_own_id |= {own_id: entry.id} if own_id else {}
            continue
        found[entry.id] = (
            f"Image {entry.id}, “{names[entry.id]}”, stays in the trash, "
            f"because image {other}, “{names[other]}”, has {taken}."
        )
    return found
