# mypy: ignore-errors
"""Methods that are on their way into the services."""

from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from likewise.app.images.schemas import Image
from likewise.app.ingest import schemas
from likewise.app.ingest.folders.sync import Counting, ImportSummary
from likewise.app.ingest.uploads import Upload
from likewise.learning.learners.base import Progress


class IngestFacade:
    def import_folder(
        self,
        folder: Path,
        reading: Counting,
        indexing: Progress,
        *,
        with_deleted: bool = False,
        exclude: Sequence[str] = (),
    ) -> ImportSummary:
        """Indexes a folder where it lies, and returns when every lens can search it."""
        summary = self.folders.run(folder, reading, with_deleted=with_deleted, exclude=exclude)
        self._make_searchable(None, indexing)
        self.sorting.catch_up()
        return summary

    def watch_folder(self, folder: Path, exclude: Sequence[str] = ()) -> None:
        """Imports a folder in the background, and then its changes, until the library closes."""
        self.watch.start(folder, exclude)

    def upload_images(self, uploads: Sequence[Upload]) -> schemas.UploadAnswer:
        outcomes = self.uploads.add(uploads)
        return schemas.UploadAnswer(items=list(map(schemas.UploadItem.model_validate, outcomes)))

    def replace_picture(self, image_id: int, file: BinaryIO) -> Image:
        self.uploads.replace(image_id, Upload("", file))
        return self.read_image(image_id)

    def upsert_image(self, upload: Upload) -> Image:
        return self.read_image(self.uploads.upsert(upload))

    def list_refused_files(self, listing: schemas.RefusalListing) -> schemas.RefusalList:
        page = self.refusals.page(listing.limit, listing.cursor)
        items = [schemas.RefusedFile(path=refused.label, error=refused.error) for refused in page.items]
        return schemas.RefusalList(items=items, total=page.total, next_cursor=page.next_cursor)

    def list_deleted_files(self, listing: schemas.DeletedListing) -> schemas.DeletedList:
        page = self.known_files.deleted(listing.limit, listing.cursor)
        items = [schemas.DeletedFile(path=path) for path in page.items]
        return schemas.DeletedList(items=items, total=page.total, next_cursor=page.next_cursor)

    def admit_deleted_files(self, admitting: schemas.Admitting) -> schemas.Admitted:
        return schemas.Admitted(**vars(self.known_files.admit(admitting.paths)))
