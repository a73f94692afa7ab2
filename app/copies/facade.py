# mypy: ignore-errors
"""Methods that are on their way into the services."""

from collections.abc import Sequence
from typing import BinaryIO

from likewise.app.common.errors import Conflict
from likewise.app.copies import schemas
from likewise.app.images.schemas import Image
from likewise.app.ingest.uploads import Upload
from likewise.learning.learners.base import Progress


class CopiesFacade:
    def list_duplicates(self, listing: schemas.DuplicateListing) -> schemas.CopiesList:
        page = self.duplicates.page(listing.limit, listing.cursor)
        items = [schemas.Copies(images=list(map(Image.of, group))) for group in page.items]
        return schemas.CopiesList(
            items=items, total=page.total, pending=page.pending, next_cursor=page.next_cursor
        )

    def list_identical_files(self, listing: schemas.DuplicateListing) -> schemas.IdenticalFilesList:
        page = self.duplicates.identical(listing.limit, listing.cursor)
        items = [schemas.IdenticalFiles(image=Image.of(i), paths=paths) for i, paths in page.items]
        return schemas.IdenticalFilesList(items=items, total=page.total, next_cursor=page.next_cursor)

    def dismiss_duplicates(self, ids: Sequence[int]) -> None:
        self.duplicates.dismiss(ids)

    def undismiss_duplicates(self, ids: Sequence[int]) -> None:
        self.duplicates.undismiss(ids)

    def merge_duplicates(self, merge: schemas.Merge) -> Image:
        self.trash.merge(merge.keep, merge.remove)
        return self.read_image(merge.keep)

    def read_originals(self) -> schemas.Originals:
        return schemas.Originals.model_validate(self.originals.state())

    def put_originals(self, change: schemas.OriginalsChange) -> schemas.Originals:
        self.originals.turn_on() if change.enabled else self.originals.turn_off()
        return self.read_originals()

    def index_originals(self, progress: Progress) -> None:
        """Returns when the index, if it is on, holds every image."""
        if self.read_originals().status == "building":
            self.originals.turn_on()
            self.jobs.finish("originals")
            if error := self.read_originals().error:
                raise Conflict(f"The index of originals could not be built. {error}")

    def find_original(self, picture: BinaryIO | str) -> schemas.Matches:
        """Takes a file, or the id of a stored query, of whose picture only a small copy is kept."""
        if isinstance(picture, str):
            content = self.queries.first_picture(picture)
        else:
            (upload := Upload("", picture)).size()
            content = upload.content()
        found, pending = self.originals.find(content)
        return schemas.Matches(items=list(map(schemas.Match.of, found)), pending=pending)

    def list_edits(self, listing: schemas.EditListing) -> schemas.EditList:
        page = self.originals.edits(listing.limit, listing.cursor)
        items = [
            schemas.Edit(original=Image.of(original), edit=Image.of(edit), changes=changes)
            for original, edit, changes in page.items
        ]
        return schemas.EditList(items=items, total=page.total, next_cursor=page.next_cursor)
