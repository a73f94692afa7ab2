"""Deletes images in a way that can be undone, and merges copies into the one that is kept."""

from collections import ChainMap
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from likewise.app.analysis.analyser import Analyser
from likewise.app.common.errors import Conflict, InvalidRequest, NotFound
from likewise.app.common.lookups import require_images
from likewise.app.common.paging import Page
from likewise.app.common.stores import Stores
from likewise.app.common.text import counted, listed
from likewise.app.images import catalogue
from likewise.app.images.obstacles import restorable
from likewise.app.images.photos import left_by, renew_facts
from likewise.app.images.records import erase, restore
from likewise.app.lenses.trigger import images_changed
from likewise.features.decoding.decode import encode_jpeg, turned_jpeg
from likewise.storage.blobs.base import content_hash, read_verified
from likewise.storage.db.base import now
from likewise.storage.db.turns import in_turns
from likewise.storage.errors import BlobMissing, StorageError
from likewise.storage.records import images, merging, trash
from likewise.storage.records.locations import Location

_MOST_TOLD = 20


@dataclass(frozen=True)
class Trash:
    stores: Stores
    analyser: Analyser

    def put(self, ids: Sequence[int]) -> None:
        """Moves the images to the trash, unless one of the ids is unknown."""

        def put(tx: sa.Connection, some: Sequence[int]) -> None:
            present = list(images.briefs(tx, some))
            images_changed(tx, present)
            trash.put(tx, present)

        with self.stores.database.reading() as tx:
            require_images(tx, ids)
        in_turns(self.stores.database, sorted(set(ids)), put)

    def merge(self, keep: int, remove: Sequence[int]) -> None:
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
        with self.stores.database.reading() as tx:
            _check_merge(tx, keep, remove)
        in_turns(self.stores.database, sorted(set(remove)), merge)

    def restore(self, ids: Collection[int] | None = None) -> int:
        """Brings back some images or all, which undoes a copy's merge. Returns how many.

        Raises `Conflict`, once the others are back, for those whose bytes or external id another image has.
        """
        restored, obstacles = list[int](), dict[int, str]()

        def bring_back(tx: sa.Connection, some: Sequence[int]) -> None:
            free, blocked = restorable(tx, trash.by_ids(tx, some))
            restore(tx, free)
            restored.extend(entry.id for entry in free)
            obstacles.update(blocked)

        with self.stores.database.reading() as tx:
            _require(tx, ids or ())
            waiting = trash.newest_ids(tx, ids)
        while waiting:
            obstacles.clear()
            in_turns(self.stores.database, waiting, bring_back)
            # Undoing a later merge may have freed an external id.
            waiting = list(obstacles) if len(obstacles) < len(waiting) else []
        if obstacles:
            told = list(obstacles.values())[:_MOST_TOLD]
            rest = f" So do {len(obstacles) - len(told):,} more." if len(told) < len(obstacles) else ""
            raise Conflict(f"Restored {counted(len(restored), 'image')}. {' '.join(told)}{rest}")
        return len(restored)

    def page(self, limit: int, cursor: str | None = None) -> Page[trash.Trashed]:
        """Lists the trash, newest first."""
        with self.stores.database.reading() as tx:
            found = trash.newest_first(tx, limit + 1, _position(cursor) if cursor else None)
            last = found[limit - 1] if len(found) > limit else None
            next_cursor = f"{last.trashed_at.isoformat()}_{last.id}" if last else None
            return Page(found[:limit], trash.count(tx), next_cursor)

    def delete(self, ids: Collection[int]) -> None:
        """Deletes images in the trash for good, unless one of the ids is not there."""
        with self.stores.database.reading() as tx:
            _require(tx, ids)
            doomed = trash.copies_first(tx, ids)
        erase(self.stores, doomed, _erase)

    def empty(self, before: datetime | None = None) -> int:
        """Deletes for good what is in the trash, or went there before a time. Returns how many images."""
        with self.stores.database.reading() as tx:
            doomed = trash.copies_first(tx, trash.hashes(tx, before))
        erase(self.stores, doomed, _erase)
        return len(doomed)

    def expire(self) -> None:
        self.empty(now() - trash.LIFETIME)

    def thumbnail(self, image_id: int) -> bytes:
        """Returns the image's thumbnail, which is made again if the cache has lost it."""
        with self.stores.database.reading() as tx:
            _require(tx, [image_id])
            [entry], places = trash.by_ids(tx, [image_id]), trash.locations_of(tx, image_id)
        with suppress(BlobMissing), self.stores.thumbnails.open(entry.sha256) as file:
            return turned_jpeg(file.read(), entry.image["turn"])
        with self.analyser.holding(entry.image["byte_size"]):
            made = encode_jpeg(self.analyser.decoders.decode(self._original(entry, places)).pixels)
        with suppress(StorageError):
            self.stores.thumbnails.put(entry.sha256, made)
        return turned_jpeg(made, entry.image["turn"])

    def _original(self, entry: trash.Trashed, places: Sequence[Location]) -> bytes:
        if uploaded := read_verified(self.stores.originals, entry.sha256):
            return uploaded
        for place in places:
            with suppress(OSError):
                is_same_size = place.path.stat().st_size == entry.image["byte_size"]
                if is_same_size and content_hash(content := place.path.read_bytes()) == entry.sha256:
                    return content
        raise NotFound(f"The file of image {entry.id} has moved, has changed or is offline.")


def _require(tx: sa.Connection, ids: Collection[int]) -> None:
    if unknown := trash.unknown(tx, ids):
        raise NotFound(f"There is no image with id {listed(unknown)} in the trash.")


def _erase(tx: sa.Connection, ids: Sequence[int]) -> list[str]:
    entries = trash.by_ids(tx, ids)
    merging.erase(tx, [entry.id for entry in entries])
    return [entry.sha256 for entry in entries]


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


def _position(cursor: str) -> tuple[datetime, int]:
    with suppress(ValueError):
        moment, image_id = cursor.split("_")
        if 0 < int(image_id) < 2**63:
            return datetime.fromisoformat(moment).replace(tzinfo=None), int(image_id)
    raise InvalidRequest("The cursor is not a `next_cursor` of the trash.")
