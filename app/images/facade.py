# mypy: ignore-errors
"""Methods that are on their way into the services."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, cast

from likewise.app.common.schemas import Jpeg
from likewise.app.images import schemas
from likewise.app.images.sets.downloads import Download
from likewise.app.images.sets.on_disk import FolderKind, SetSummary
from likewise.app.ingest.folders.sync import Counting
from likewise.storage.blobs.base import content_hash
from likewise.storage.records.catalogue import CatalogueFields
from likewise.storage.records.listing import ImageFilter


class ImagesFacade:
    def _filter(self, given: schemas.Filter | None) -> ImageFilter:
        if given and given.collection is not None:
            self.collections.require(given.collection)
        return self.catalogue.understood(given.wanted()) if given else ImageFilter()

    def describe_image(self, image: int | str, description: schemas.Description) -> schemas.Image:
        [image_id] = self.browser.ids_of([image], exactly=True)
        fields = description.model_dump(exclude_unset=True, exclude={"metadata_changes"})
        self.catalogue.describe(image_id, cast("CatalogueFields", fields), description.metadata_changes)
        return self.read_image(image_id)

    def list_images(self, listing: schemas.Listing) -> schemas.ImageList:
        descending = listing.order == "desc" if listing.order else listing.sort != "name"
        page = self.browser.page(
            self._filter(listing), listing.sort, descending, listing.limit, listing.cursor, listing.offset
        )
        items = list(map(schemas.Image.of, page.items))
        return schemas.ImageList(items=items, total=page.total, next_cursor=page.next_cursor)

    def read_image(self, image_id: int) -> schemas.Image:
        return schemas.Image.of(self.browser.get(image_id))

    def path_of(self, image_id: int) -> str | None:
        """Gives an imported image's path, which no route may."""
        return self.files.path_of(image_id)

    def read_thumbnail(self, image_id: int) -> Jpeg:
        image, content = self.files.thumbnail(image_id)
        return Jpeg(content, image.version)

    def read_preview(self, image_id: int, cached: str | None = None) -> Jpeg:
        """Makes a preview, or leaves its content empty if `cached` is its ETag already."""
        # The number rises whenever previews are made differently, so that browsers drop the old ones.
        preview = Jpeg(b"", f"{self.browser.get(image_id).image.version}-preview-3")
        if cached == preview.etag:
            return preview
        # The thumbnail has another ETag, so that a browser takes the preview once the original is back.
        content = self.files.preview(image_id)
        return preview._replace(content=content) if content else self.read_thumbnail(image_id)

    def open_original(self, image_id: int) -> schemas.Original:
        image, file = self.files.open_original(image_id)
        return schemas.Original(file, image.name, image.media_type, image.byte_size)

    def list_tags(self) -> schemas.LabelList:
        return schemas.LabelList.of(self.browser.tags())

    def list_folders(self) -> schemas.LabelList:
        return schemas.LabelList.of(self.browser.folders())

    def delete_images(self, ids: Sequence[int | str]) -> None:
        self.browser.delete(self.browser.ids_of(ids, exactly=True))

    def tag_images(self, tagging: schemas.Tagging) -> int:
        return self.browser.tag(self._set(tagging), tagging.add, tagging.remove)

    def download_zip(self, chosen: schemas.ImageSet) -> Download:
        return self.downloads.zip(self._set(chosen))

    def download_csv(self, chosen: schemas.ImageSet, *, with_files: bool = False) -> Download:
        return self.downloads.table(self._set(chosen), with_files=with_files)

    def export_set(
        self, chosen: schemas.ImageSet, kind: Literal["zip", "csv"] | FolderKind, to: Path, progress: Counting
    ) -> SetSummary:
        """Writes a set as a new zip or table, or into a folder. No imported folder is written to."""
        disk = self.disk_export
        if kind == "zip":
            return disk.save(self.downloads.zip(self._set(chosen), progress), to)
        if kind == "csv":
            return disk.save(self.download_csv(chosen, with_files=True), to)
        return disk.fill(self._set(chosen), kind, to, progress)

    def _set(self, chosen: schemas.ImageSet) -> Sequence[int] | ImageFilter:
        return self._filter(chosen.filter) if chosen.ids is None else self.browser.ids_of(chosen.ids)

    def trash_images(self, ids: Sequence[int | str]) -> None:
        self.trash.put(self.browser.ids_of(ids, exactly=True))

    def list_trash(self, listing: schemas.TrashListing) -> schemas.TrashList:
        page = self.trash.page(listing.limit, listing.cursor)
        items = list(map(schemas.TrashedImage.of, page.items))
        return schemas.TrashList(items=items, total=page.total, next_cursor=page.next_cursor)

    def read_trashed_thumbnail(self, image_id: int) -> Jpeg:
        content = self.trash.thumbnail(image_id)
        return Jpeg(content, content_hash(content))

    def restore_images(self, ids: Sequence[int]) -> None:
        with self.known_files.following_restored():
            self.trash.restore(ids)

    def restore_all_images(self) -> schemas.Restored:
        with self.known_files.following_restored():
            return schemas.Restored(restored=self.trash.restore())

    def delete_from_trash(self, ids: Sequence[int]) -> None:
        self.trash.delete(ids)

    def empty_trash(self) -> None:
        self.trash.empty()
