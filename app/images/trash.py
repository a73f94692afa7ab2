"""Deletes images in a way that can be undone, and merges copies into the one that is kept."""

import posixpath
from collections import ChainMap
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import ExitStack
from datetime import datetime

import sqlalchemy as sa
from pydantic import NaiveDatetime, TypeAdapter

from likewise.app.analysis.files import ImageFiles
from likewise.app.common.errors import Conflict, InvalidRequest, NotFound
from likewise.app.common.lookups import require_images
from likewise.app.common.schemas import Id, Jpeg, Page, Paging, TextCursor
from likewise.app.common.text import counted, listed
from likewise.app.images.catalogue import check as check_fields
from likewise.app.images.cursors import cursor_after, position_in
from likewise.app.images.images import read_image
from likewise.app.images.photos import left_by, renew_facts
from likewise.app.images.records import erase, note_copies
from likewise.app.images.schemas import Image, Restored, TrashedImage
from likewise.app.images.selection import ids_of
from likewise.app.images.sources import source_of
from likewise.app.lenses.scheduling import schedule_builds
from likewise.app.lenses.trigger import images_changed
from likewise.features.decoding.decode import turned_jpeg
from likewise.storage.blobs.base import content_hash
from likewise.storage.db import tables
from likewise.storage.db.turns import in_turns
from likewise.storage.records import catalogue, duplicates, images, merging, sources, trash
from likewise.storage.records.trash import Trashed

_POSITION = TypeAdapter(tuple[NaiveDatetime, Id])
_MOST_TOLD = 20


class Trash:
    def __init__(self, files: ImageFiles, after_restore: Callable[[Sequence[int]], None]) -> None:
        self._files, self._database = files, files.stores.database
        self._after_restore = after_restore  # lets imports look at the restored images' files

    def put(self, named: Sequence[int | str]) -> list[images.Brief]:
        """Moves the images to the trash, each with all of its file, unless one of the ids is unknown.

        Returns the images that went.
        """
        gone = list[images.Brief]()

        def put(tx: sa.Connection, some: Sequence[int]) -> None:
            present = images.briefs(tx, list(sources.whole(tx, some)))
            images_changed(tx, list(present))
            trash.put(tx, present)
            gone.extend(present.values())

        with self._database.reading() as tx:
            require_images(tx, ids := ids_of(tx, named, exactly=True))
        in_turns(self._database, sorted(set(ids)), put)
        return gone

    def merge(self, keep: int, remove: Sequence[int], leave: Sequence[int] = ()) -> Image:
        """Gives `keep` the tags, feedback, facts and catalogue fields of those to `remove`, and trashes them.

        Those to `leave` are no longer offered with it, nor is what a removed one was dismissed with.
        """

        def merge(tx: sa.Connection, copies: Sequence[int]) -> None:
            _check_merge(tx, keep, copies)
            duplicates.pass_on_dismissals(tx, keep, copies)
            if left := list(images.briefs(tx, leave)):
                duplicates.dismiss(tx, [keep, *left])
            images_changed(tx, copies)
            merging.give(tx, keep, copies)
            renew_facts(tx, copies)  # which leaves them only their own
            merging.finish(tx, keep, {copy: left_by(tx, copy) for copy in copies})
            renew_facts(tx, [keep])

        if keep in remove:
            raise InvalidRequest(f"Image {keep} cannot be both kept and removed.")
        if twice := sorted({keep, *remove}.intersection(leave)):
            raise InvalidRequest(f"Image {listed(twice)} cannot be both merged and left as it is.")
        with self._database.reading() as tx:
            require_images(tx, leave)
            _check_merge(tx, keep, remove)
        in_turns(self._database, sorted(set(remove)), merge)
        with self._database.reading() as tx:
            return read_image(tx, keep)

    def restore(self, ids: Collection[int] | None = None) -> Restored:
        """Brings back some images or all, which undoes a copy's merge.

        Raises `Conflict`, once the others are back, for those whose bytes or external id another image has.
        """
        back, obstacles = list[Trashed](), dict[int, str]()

        def bring_back(tx: sa.Connection, some: Sequence[int]) -> None:
            free, blocked = restore(tx, trash.by_ids(tx, some))
            back.extend(free)
            obstacles.update(blocked)

        waiting = list(self._keepers(ids))
        while waiting:
            obstacles.clear()
            in_turns(self._database, waiting, bring_back)
            # Undoing a later merge may have freed an external id.
            waiting = list(obstacles) if len(obstacles) < len(waiting) else []
        self._after_restore(files := [entry.id for entry in back if entry.source_id in (None, entry.id)])
        if obstacles:
            told = list(obstacles.values())[:_MOST_TOLD]
            rest = f" So do {len(obstacles) - len(told):,} more." if len(told) < len(obstacles) else ""
            raise Conflict(f"Restored {counted(len(back), 'image')}. {' '.join(told)}{rest}")
        return Restored(restored=len(files), images=len(back))

    def page(self, paging: Paging[TextCursor]) -> Page[TrashedImage]:
        """Lists the trash, newest first, and a video or a document once."""
        with self._database.reading() as tx:
            found, total = trash.page(tx, paging.limit + 1, position_in(paging.cursor, _POSITION))
            kept = _paths(tx, {entry.merged_into for entry in found if entry.merged_into})
        cursor = cursor_after([(entry.trashed_at, entry.id) for entry in found], paging.limit)
        items = [_presented(entry, kept.get(entry.merged_into or 0)) for entry in found[: paging.limit]]
        return Page(items=items, total=total, next_cursor=cursor)

    def delete(self, ids: Collection[int] | None = None, before: datetime | None = None) -> None:
        """Deletes for good some images in the trash, or all, or those that went there `before` a time."""
        keepers = self._keepers(ids, before)
        # Copies go first, so that none gets back what it gave only to go as well.
        erase(self._files.stores, sorted(keepers, key=lambda i: (not keepers[i], i)), in_trash=True)

    def thumbnail(self, image_id: int) -> Jpeg:
        """Reads the image's thumbnail, which is made again if the cache has lost it."""
        with self._database.reading() as tx:
            if (entry := next(iter(trash.by_ids(tx, [image_id])), None)) is None:
                raise NotFound(f"There is no image with id {image_id} in the trash.")
            [file] = trash.by_ids(tx, [entry.source_id or image_id])
            places = trash.locations_of(tx, file.id)

        def original() -> bytes:
            held.enter_context(self._files.analyser.holding(0 if entry.source_id else entry.byte_size))
            return self._files.picture_among(file, places, entry.image["format"], entry.within)

        with ExitStack() as held:  # After a backup is restored, a page asks for many lost ones at once.
            stored = self._files.cached_thumbnail(entry.sha256, original)
        content = turned_jpeg(stored, entry.image["turn"])
        return Jpeg(content, content_hash(content))

    def _keepers(self, ids: Collection[int] | None, before: datetime | None = None) -> dict[int, int | None]:
        with self._database.reading() as tx:
            found = trash.keepers_by_id(tx, ids, before)
        if unknown := sorted(set(ids or ()) - found.keys()):
            raise NotFound(f"There is no image with id {listed(unknown)} in the trash.")
        return found


def restore(tx: sa.Connection, entries: Iterable[Trashed]) -> tuple[list[Trashed], dict[int, str]]:
    """Brings images back, and gives a sentence for each that must stay. Of rivals the last deleted wins."""
    entries = list(entries)
    if firsts := {entry.source_id for entry in entries if entry.source_id}:
        whole = trash.by_ids(tx, sources.with_parts(tx, firsts, tables.trash))
        entries = [*(entry for entry in entries if not entry.source_id), *whole]
    free = sorted(entries, key=lambda entry: (entry.trashed_at, entry.id), reverse=True)
    obstacles: dict[int, str] = {}
    # A merged copy that stays leaves its external id with the keeper, so the others are looked at again.
    while found := _obstacles(tx, free):
        obstacles |= found
        held_back = {entry.source_id for entry in free if entry.id in found} - {None}  # A file stays whole.
        free = [entry for entry in free if entry.id not in found and entry.source_id not in held_back]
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
    names |= {entry.id: entry.name for entry in entries}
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


def _check_merge(tx: sa.Connection, keep: int, copies: Sequence[int]) -> None:
    require_images(tx, [keep, *copies])
    found = images.by_ids(tx, [keep, *copies])
    if part := next((image for image in found.values() if image.source_id), None):
        raise Conflict(f"Image {part.id} is a part of “{part.name}”, and so is no copy that can be merged.")
    if len(own_ids := {image.external_id for image in found.values()} - {None}) > 1:
        raise Conflict(
            f"These images have different external ids ({listed(sorted(map(repr, own_ids)))}), and "
            "an image has one. Clear those that you no longer need."
        )
    together = ChainMap(*(found[i].metadata or {} for i in (keep, *sorted(copies))))
    try:
        check_fields({"metadata": dict(together)})
    except InvalidRequest as error:
        raise Conflict(f"These images have too much metadata together. {error}") from None


def _paths(tx: sa.Connection, ids: Collection[int]) -> dict[int, str]:
    """Gives the folder and name of images, whether they are in the library or in its trash."""
    rows = {i: vars(image) for i, image in images.by_ids(tx, ids).items()}
    rows |= {entry.id: entry.image for entry in trash.by_ids(tx, ids)}
    return {i: posixpath.join(row["folder"], row["name"]) for i, row in rows.items()}


def _presented(entry: Trashed, kept: str | None) -> TrashedImage:
    thumbnail, expires_at = f"api/v1/trash/{entry.id}/thumbnail", entry.trashed_at + trash.LIFETIME
    fields = entry.image | vars(entry) | {"merged_into_path": kept}
    fields |= {"source": source_of(entry), "images": entry.within["images"] if entry.within else 1}
    return TrashedImage(**fields, thumbnail=thumbnail, expires_at=expires_at)
