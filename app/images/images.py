"""Lists, shows, tags and deletes the library's images."""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, Literal, cast

import sqlalchemy as sa
from pydantic import AfterValidator, Field, NaiveDatetime, TypeAdapter

from likewise.app.analysis.files import ImageFiles
from likewise.app.common.cache import RevisionCache
from likewise.app.common.lookups import image_with_id, require_images
from likewise.app.common.schemas import Id, Items, Jpeg, Page, thumbnail_path
from likewise.app.common.text import clean
from likewise.app.images import catalogue
from likewise.app.images.cursors import cursor_after, position_in
from likewise.app.images.filters import filter_of
from likewise.app.images.records import erase
from likewise.app.images.schemas import (
    Census,
    Description,
    Filter,
    Image,
    Label,
    Listing,
    Partner,
    Photo,
    Tagged,
    Tagging,
)
from likewise.app.images.selection import ids_in, ids_of
from likewise.app.images.sources import source_of
from likewise.features.sources.parts import MOST_PARTS
from likewise.storage.records import images, listing, photos, revisions, sources, tags, variants
from likewise.storage.records.catalogue import CatalogueFields
from likewise.storage.records.expressions import OneOf

_MOST_LABELS = 5_000
_LANDMARK_EVERY = 5_000
_LONG_ONE_IN = 50  # If one image in so many passes a filter, a page is soon found along the sort order.

_CURSORS: Mapping[str, TypeAdapter[Any]] = {
    "added": TypeAdapter(tuple[Literal["added"], Id, Id]),
    "date": TypeAdapter(tuple[Literal["date"], NaiveDatetime, Id]),
    "name": TypeAdapter(tuple[Literal["name"], Annotated[str, AfterValidator(clean)], Id]),
    "source": TypeAdapter(tuple[Literal["source"], Annotated[int, Field(ge=0, le=MOST_PARTS)], Id]),
}


def partners_of(tx: sa.Connection, rows: Iterable[images.Image | images.Brief]) -> dict[int, Partner]:
    """Reads the partner of each of these images that has one."""
    ids = {row.id: row.partner_id for row in rows if row.partner_id}
    found = images.by_ids(tx, ids.values())
    return {i: Partner.model_validate(found[p], from_attributes=True) for i, p in ids.items() if p in found}


def presented(tx: sa.Connection, rows: Collection[images.Image]) -> list[Image]:
    """Turns rows into results, each with its tags, its variants and what the photo says of itself."""
    ids = [row.id for row in rows]
    tags_of, facts_of = tags.of_images(tx, ids), photos.facts_of(tx, ids)
    variants_of, partner_of = variants.of_images(tx, ids), partners_of(tx, rows)
    return [
        Image(
            **vars(row) | {"metadata": row.metadata or {}},
            date=row.dated_at,
            date_source=row.date_source,
            turned=row.turn != 1,
            thumbnail=thumbnail_path(row.id, row.version),
            tags=tags_of[row.id],
            photo=Photo.model_validate(facts_of[row.id]),
            source=source_of(row),
            partner=partner_of.get(row.id),
            variants=variants_of.get(row.id, []),
        )
        for row in rows
    ]


def read_image(tx: sa.Connection, image_id: int) -> Image:
    return presented(tx, [image_with_id(tx, image_id)])[0]


class Images:
    def __init__(self, files: ImageFiles, cache: RevisionCache) -> None:
        self._files, self._database, self._cache = files, files.stores.database, cache

    def census(self) -> Census:
        """Counts the images. While the library stays the same, that reads one row."""
        with self._database.reading() as tx:
            library = revisions.state(tx)
            missing = self._count(tx, library, listing.ImageFilter(OneOf("missing", (True,))))
            files = self._cache.get_or_compute(library.revision, "files", partial(sources.counts, tx))
        revision = f"{library.revision}.{library.label_revision}"
        return Census(library.image_count, files["video"], files["document"], missing, revision)

    def read(self, image_id: int) -> Image:
        with self._database.reading() as tx:
            return read_image(tx, image_id)

    def page(self, asked: Listing) -> Page[Image]:
        after = position[1:] if (position := position_in(asked.cursor, _CURSORS[asked.sort])) else None
        offset = asked.offset
        with self._database.reading() as tx:
            library = revisions.state(tx)
            order, total = self._order(tx, library, asked)
            if _LANDMARK_EVERY <= offset < total:
                number, offset = divmod(offset, _LANDMARK_EVERY)
                after = self._landmark(tx, library, order, number)
            found = listing.page(tx, order, asked.limit + 1, after, offset) if offset < total else []
            items = presented(tx, found[: asked.limit])
        positions = [(asked.sort, *order.position_of(image)) for image in found]
        return Page(items=items, total=total, next_cursor=cursor_after(positions, asked.limit))

    def thumbnail(self, image_id: int) -> Jpeg:
        image, content = self._files.thumbnail(image_id)
        return Jpeg(content, image.version)

    def preview(self, image_id: int, cached: str | None = None) -> Jpeg:
        """Makes a preview, or leaves its content empty if `cached` is its ETag already."""
        with self._database.reading() as tx:
            # The number rises whenever previews are made differently, so that browsers drop the old ones.
            preview = Jpeg(b"", f"{image_with_id(tx, image_id).version}-preview-3")
        if cached == preview.etag:
            return preview
        # The thumbnail has another ETag, so that a browser takes the preview once the original is back.
        content = self._files.preview(image_id)
        return preview._replace(content=content) if content else self.thumbnail(image_id)

    def tags(self, among: Filter | None = None) -> Items[Label]:
        with self._database.reading() as tx:
            wanted = filter_of(tx, among)
        return self._labels(("tags", wanted), lambda tx: tags.counts(tx, *wanted.conditions()))

    def folders(self) -> Items[Label]:
        return self._labels("folders", listing.folder_counts)

    def hierarchies(self) -> Items[Label]:
        return self._labels("hierarchies", tags.hierarchy_counts)

    def cameras(self) -> Items[Label]:
        return self._labels("cameras", photos.camera_counts)

    def tag(self, tagging: Tagging) -> Tagged:
        with self._database.writing() as tx:
            ids, _ = ids_in(tx, tagging)
            changed, not_found = tags.change(tx, ids, tagging.add, tagging.remove)
        return Tagged(images=len(ids), changed=changed, not_found=sorted(not_found))

    def describe(self, image: int | str, description: Description) -> Image:
        fields = description.model_dump(exclude_unset=True, exclude={"metadata_changes"})
        with self._database.writing() as tx:
            [image_id] = ids_of(tx, [image], exactly=True)
            catalogue.describe(tx, image_id, cast("CatalogueFields", fields), description.metadata_changes)
            return read_image(tx, image_id)

    def delete(self, named: Sequence[int | str]) -> None:
        """Deletes the images for good, unless an id is unknown. Files in imported folders stay on disk."""
        with self._database.reading() as tx:
            require_images(tx, ids := ids_of(tx, named, exactly=True))
        erase(self._files.stores, sorted(set(ids)), in_trash=False)

    def _order(
        self, tx: sa.Connection, library: revisions.LibraryState, asked: Listing
    ) -> tuple[listing.Order, int]:
        """Gives the list that is asked for, and its length."""
        wanted, cached = filter_of(tx, asked), partial(self._cache.get_or_compute, library)
        total = self._count(tx, library, wanted)
        is_long = total * _LONG_ONE_IN > library.image_count
        pairs, parts = 0, listing.FoldedSources()
        if asked.fold_raw:
            pairs = cached(("pairs", wanted), partial(listing.count_folded, tx, wanted, is_long=is_long))
        if asked.fold_sources:
            parts = cached(("sources", wanted), partial(listing.fold_sources, tx, wanted, is_long=is_long))
        descending = asked.order == "desc" if asked.order else asked.sort in ("added", "date")
        # Folding reads each row that an offset skips, which a list with nothing to fold is spared.
        order = listing.Order(wanted, asked.sort, descending, is_long, pairs > 0, parts)
        return order, total - pairs - parts.hidden

    def _count(self, tx: sa.Connection, library: revisions.LibraryState, wanted: listing.ImageFilter) -> int:
        return self._cache.get_or_compute(library, ("count", wanted), lambda: listing.count(tx, wanted))

    def _landmark(
        self, tx: sa.Connection, library: revisions.LibraryState, order: listing.Order, number: int
    ) -> listing.Position:
        """Finds a landmark from the nearest known one, so that scrolling costs the same anywhere."""
        known = self._cache.get_or_compute(library, order, dict[int, listing.Position])
        start = max((earlier for earlier in list(known) if earlier <= number), default=0)
        if start < number:
            [image] = listing.page(tx, order, 1, known.get(start), (number - start) * _LANDMARK_EVERY - 1)
            known[number] = order.position_of(image)
        return known[number]

    def _labels(self, key: Hashable, count: Callable[[sa.Connection], Mapping[str, int]]) -> Items[Label]:
        """Lists the most used ones. A folder counts no less than one below it, so none loses its parent."""
        with self._database.reading() as tx:
            counts = self._cache.get_or_compute(revisions.state(tx), key, lambda: count(tx))
        names = sorted(counts, key=lambda name: (-counts[name], name))[:_MOST_LABELS]
        names.sort(key=lambda name: [(part.casefold(), part) for part in re.split("[/|]", name)])
        return Items(items=[Label(name=name, count=counts[name]) for name in names])
