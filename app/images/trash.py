"""Deletes images in a way that can be undone, and merges copies into the one that is kept."""

from collections import ChainMap
from collections.abc import Callable, Collection, Sequence
from datetime import datetime

import sqlalchemy as sa
from pydantic import NaiveDatetime, TypeAdapter

from likewise.app.analysis.files import ImageFiles
from likewise.app.common.errors import Conflict, InvalidRequest, NotFound
from likewise.app.common.lookups import require_images
from likewise.app.common.schemas import Id, Jpeg, Page, Paging, TextCursor
from likewise.app.common.text import counted, listed
from likewise.app.images import catalogue
from likewise.app.images.cursors import cursor_after, position_in
from likewise.app.images.images import read_image
from likewise.app.images.photos import left_by, renew_facts
from likewise.app.images.records import erase
from likewise.app.images.restoring import restore
from likewise.app.images.schemas import Image, Restored, TrashedImage
from likewise.app.images.selection import ids_of
from likewise.app.lenses.trigger import images_changed
from likewise.features.decoding.decode import turned_jpeg
from likewise.storage.blobs.base import content_hash
from likewise.storage.db.turns import in_turns
from likewise.storage.records import images, merging, trash

_POSITION = TypeAdapter(tuple[NaiveDatetime, Id])
_MOST_TOLD = 20


class Trash:
    def __init__(self, files: ImageFiles, after_restore: Callable[[Sequence[int]], None]) -> None:
        self._files, self._database = files, files.stores.database
        self._after_restore = after_restore  # lets imports look at the restored images' files

    def put(self, named: Sequence[int | str]) -> None:
        """Moves the images to the trash, unless one of the ids is unknown."""

        def put(tx: sa.Connection, some: Sequence[int]) -> None:
            present = list(images.briefs(tx, some))
            images_changed(tx, present)
            trash.put(tx, present)

        with self._database.reading() as tx:
            require_images(tx, ids := ids_of(tx, named, exactly=True))
        in_turns(self._database, sorted(set(ids)), put)

    def merge(self, keep: int, remove: Sequence[int]) -> Image:
        """Gives `keep` the others' tags, feedback, facts and catalogue fields, and trashes those."""

        def merge(tx: sa.Connection, copies: Sequence[int]) -> None:
            _check_merge(tx, keep, copies)
            images_changed(tx, copies)
            merging.give(tx, keep, copies)
            renew_facts(tx, copies)  # which leaves them only their own
            merging.finish(tx, keep, {copy: left_by(tx, copy) for copy in copies})
            renew_facts(tx, [keep])

        if keep in remove:
            raise InvalidRequest(f"Image {keep} cannot be both kept and removed.")
        with self._database.reading() as tx:
            _check_merge(tx, keep, remove)
        in_turns(self._database, sorted(set(remove)), merge)
        with self._database.reading() as tx:
            return read_image(tx, keep)

    def restore(self, ids: Collection[int] | None = None) -> Restored:
        """Brings back some images or all, which undoes a copy's merge.

        Raises `Conflict`, once the others are back, for those whose bytes or external id another image has.
        """
        restored, obstacles = list[int](), dict[int, str]()

        def bring_back(tx: sa.Connection, some: Sequence[int]) -> None:
            free, blocked = restore(tx, trash.by_ids(tx, some))
            restored.extend(entry.id for entry in free)
            obstacles.update(blocked)

        waiting = list(self._keepers(ids))
        while waiting:
            obstacles.clear()
            in_turns(self._database, waiting, bring_back)
            # Undoing a later merge may have freed an external id.
            waiting = list(obstacles) if len(obstacles) < len(waiting) else []
        self._after_restore(restored)
        if obstacles:
            told = list(obstacles.values())[:_MOST_TOLD]
            rest = f" So do {len(obstacles) - len(told):,} more." if len(told) < len(obstacles) else ""
            raise Conflict(f"Restored {counted(len(restored), 'image')}. {' '.join(told)}{rest}")
        return Restored(restored=len(restored))

    def page(self, paging: Paging[TextCursor]) -> Page[TrashedImage]:
        """Lists the trash, newest first."""
        with self._database.reading() as tx:
            found = trash.newest_first(tx, paging.limit + 1, position_in(paging.cursor, _POSITION))
            total = trash.count(tx)
        cursor = cursor_after([(entry.trashed_at, entry.id) for entry in found], paging.limit)
        return Page(items=list(map(_presented, found[: paging.limit])), total=total, next_cursor=cursor)

    def delete(self, ids: Collection[int] | None = None, before: datetime | None = None) -> None:
        """Deletes for good some images in the trash, or all, or those that went there `before` a time."""
        keepers = self._keepers(ids, before)
        # Copies go first, so that none gets back what it gave only to go as well.
        erase(self._files.stores, sorted(keepers, key=lambda i: (not keepers[i], i)), in_trash=True)

    def thumbnail(self, image_id: int) -> Jpeg:
        """Reads the image's thumbnail, which is made again if the cache has lost it."""
        with self._database.reading() as tx:
            _require([image_id], trash.keepers_by_id(tx, [image_id]))
            [entry], places = trash.by_ids(tx, [image_id]), trash.locations_of(tx, image_id)
        stored = self._files.cached_thumbnail(entry.sha256, lambda: self._files.open_among(entry, places))
        content = turned_jpeg(stored, entry.image["turn"])
        return Jpeg(content, content_hash(content))

    def _keepers(self, ids: Collection[int] | None, before: datetime | None = None) -> dict[int, int | None]:
        with self._database.reading() as tx:
            found = trash.keepers_by_id(tx, ids, before)
        _require(ids or (), found)
        return found


def _require(ids: Collection[int], found: Collection[int]) -> None:
    if unknown := sorted(set(ids).difference(found)):
        raise NotFound(f"There is no image with id {listed(unknown)} in the trash.")


def _check_merge(tx: sa.Connection, keep: int, copies: Sequence[int]) -> None:
    require_images(tx, [keep, *copies])
    found = images.by_ids(tx, [keep, *copies])
    if len(own_ids := {image.external_id for image in found.values()} - {None}) > 1:
        raise Conflict(
            f"These images have different external ids ({listed(sorted(map(repr, own_ids)))}), and "
            "an image has one. Clear those that you no longer need."
        )
    together = ChainMap(*(found[i].metadata or {} for i in (keep, *sorted(copies))))
    try:
        catalogue.check({"metadata": dict(together)})
    except InvalidRequest as error:
        raise Conflict(f"These images have too much metadata together. {error}") from None


def _presented(entry: trash.Trashed) -> TrashedImage:
    thumbnail, expires_at = f"api/v1/trash/{entry.id}/thumbnail", entry.trashed_at + trash.LIFETIME
    return TrashedImage(**entry.image | vars(entry), thumbnail=thumbnail, expires_at=expires_at)
