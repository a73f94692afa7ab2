"""Lists, tags and deletes the library's images."""

import base64
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from likewise.app.common.cache import RevisionCache
from likewise.app.common.errors import InvalidRequest, NotFound
from likewise.app.common.lookups import ids_by_own_id, image_with_id, require_images
from likewise.app.common.paging import Page
from likewise.app.common.stores import Stores
from likewise.app.common.text import clean, listed
from likewise.app.images.records import erase
from likewise.app.images.sets.members import ImageSet, ids_in
from likewise.app.lenses.trigger import images_changed
from likewise.storage.records import catalogue, images, listing, merging, photos, revisions, tags, variants
from likewise.storage.records.images import Image
from likewise.storage.records.listing import ImageFilter, Sort
from likewise.storage.records.photos import PhotoFacts

MOST_LABELS = 5_000
_LANDMARK_EVERY = 5_000
_LONG_ONE_IN = 50  # If one image in so many passes a filter, a page is soon found along the sort order.


@dataclass(frozen=True)
class TaggedImage:
    image: Image
    tags: list[str]
    photo: PhotoFacts
    variants: list[variants.Variant]


def with_details(tx: sa.Connection, found: Sequence[Image]) -> list[TaggedImage]:
    """Adds to each image its tags, and what the photo says of itself."""
    ids = [image.id for image in found]
    tags_of, facts_of = tags.of_images(tx, ids), photos.facts_of(tx, ids)
    shown = variants.of_images(tx, ids)
    return [TaggedImage(one, tags_of[one.id], facts_of[one.id], shown.get(one.id, [])) for one in found]


@dataclass(frozen=True)
class Census:
    images: int
    missing: int
    revision: str  # changes with anything that a list of images can show


@dataclass(frozen=True)
class Browser:
    stores: Stores
    cache: RevisionCache

    def census(self) -> Census:
        """Counts the images. While the library stays the same, that reads one row."""
        wanted = ImageFilter(missing=True)
        with self.stores.database.reading() as tx:
            library = revisions.state(tx)
            missing = self.cache.get_or_compute(library, ("count", wanted), lambda: listing.count(tx, wanted))
        return Census(library.image_count, missing, f"{library.revision}.{library.label_revision}")

    def size(self) -> int:
        with self.stores.database.reading() as tx:
            return revisions.state(tx).image_count

    def library_id(self) -> str:
        with self.stores.database.reading() as tx:
            return revisions.state(tx).library_id

    def ids_of(
        self, named: Sequence[int | str], *, if_known: bool = False, exactly: bool = False
    ) -> list[int]:
        """Turns the user's own ids among ours into ours. `exactly` takes no alias for an external id."""
        found: dict[str, int] = {}
        if own := {name for name in named if isinstance(name, str)}:
            with self.stores.database.statements() as connection:
                found = (catalogue.ids_by_external_id if exactly else ids_by_own_id)(connection, own)
        if (unknown := own - found.keys()) and not if_known:
            raise NotFound(f"There is no image with the external id {listed(map(repr, sorted(unknown)))}.")
        return [found[name] if isinstance(name, str) else name for name in named if name not in unknown]

    def get(self, image_id: int) -> TaggedImage:
        with self.stores.database.reading() as tx:
            return with_details(tx, [image_with_id(tx, image_id)])[0]

    def page(
        self,
        wanted: ImageFilter,
        sort: listing.Sort,
        descending: bool,
        limit: int,
        cursor: str | None = None,
        offset: int = 0,
    ) -> Page[TaggedImage]:
        after = _position_of(cursor, sort) if cursor else None
        with self.stores.database.reading() as tx:
            library = revisions.state(tx)
            total = self.cache.get_or_compute(library, ("count", wanted), lambda: listing.count(tx, wanted))
            order = listing.Order(
                wanted, sort, descending, is_long=total * _LONG_ONE_IN > library.image_count
            )
            if _LANDMARK_EVERY <= offset < total:
                number, offset = divmod(offset, _LANDMARK_EVERY)
                after = self._landmark(tx, library, order, number)
            found = listing.page(tx, order, limit + 1, after, offset) if offset < total else []
            items = with_details(tx, found[:limit])
        return Page(items, total, _cursor_after(found[limit - 1], sort) if len(found) > limit else None)

    def _landmark(
        self, tx: sa.Connection, library: revisions.LibraryState, order: listing.Order, number: int
    ) -> listing.Position | None:
        """Finds a landmark from the nearest known one, so that scrolling costs the same anywhere."""
        known = self.cache.get_or_compute(library, order, dict[int, listing.Position | None])
        start = max((earlier for earlier in list(known) if earlier <= number), default=0)
        if start < number:
            known[number] = listing.position(tx, order, known.get(start), (number - start) * _LANDMARK_EVERY)
        return known[number]

    def tags(self) -> list[tuple[str, int]]:
        return self._labels(tags.counts)

    def folders(self) -> list[tuple[str, int]]:
        return self._labels(listing.folder_counts)

    def _labels(self, count: Callable[[sa.Connection], Mapping[str, int]]) -> list[tuple[str, int]]:
        with self.stores.database.reading() as tx:
            return _largest_by_name(self.cache.get_or_compute(revisions.state(tx), count, lambda: count(tx)))

    def tag(self, chosen: ImageSet, add: Collection[str], remove: Collection[str]) -> int:
        """Changes the tags of a set, and returns how many images it has."""
        with self.stores.database.writing() as tx:
            ids = ids_in(tx, chosen)
            tags.change(tx, ids, add, remove)
        return len(ids)

    def delete(self, ids: Sequence[int]) -> None:
        """Deletes the images for good, unless an id is unknown. Files in imported folders stay on disk."""

        def delete(tx: sa.Connection, some: Sequence[int]) -> list[str]:
            doomed = images.by_ids(tx, some)
            images_changed(tx, list(doomed))
            merging.erase(tx, doomed)
            return [image.sha256 for image in doomed.values()]

        with self.stores.database.reading() as tx:
            require_images(tx, ids)
        erase(self.stores, sorted(set(ids)), delete)


def _cursor_after(image: Image, sort: Sort) -> str:
    key = {"added": image.id, "date": image.dated_at, "name": image.name}[sort]
    position = json.dumps([sort, str(key), image.id])
    return base64.urlsafe_b64encode(position.encode()).decode()


def _position_of(cursor: str, sort: Sort) -> tuple[int | datetime | str, int]:
    try:
        match json.loads(base64.urlsafe_b64decode(cursor)):
            case [made_for, str(key), int(image_id)] if made_for == sort and 0 < image_id < 2**63:
                if sort == "date":
                    return datetime.fromisoformat(key), image_id
                return (images.sort_name(clean(key)) if sort == "name" else image_id), image_id
    except (ValueError, RecursionError):
        pass
    raise InvalidRequest("The cursor is not the `next_cursor` of a list with this sort order.")


def _largest_by_name(counts: Mapping[str, int]) -> list[tuple[str, int]]:
    """Keeps the most used labels. A folder counts no less than one below it, so none loses its parent."""
    largest = sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:MOST_LABELS]
    return sorted(largest, key=lambda item: [(part.casefold(), part) for part in item[0].split("/")])
