"""The trash, and merging copies."""

from typing import Annotated, Self

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from likewise.app.api.fields import Id, IdInPath, Ids, Moment, Strict, TheLibrary
from likewise.app.api.routes.images import PICTURE, IfNoneMatch, Image, Selection, cacheable_jpeg
from likewise.storage.records.trash import Trashed

router = APIRouter(tags=["images"])


class Merge(Strict):
    keep: Id = Field(examples=[12])
    remove: Ids = Field(min_length=1, max_length=1000, examples=[[13]])


class TrashListing(Strict):
    limit: int = Field(100, ge=1, le=1000)
    cursor: str | None = Field(None, max_length=100, description="The previous page's `next_cursor`.")


class TrashedImage(BaseModel):
    id: int = Field(examples=[13])
    name: str = Field(examples=["red-dress.jpg"])
    folder: str = Field(examples=["catalogue/dresses"])
    width: int = Field(examples=[1080])
    height: int = Field(examples=[1440])
    byte_size: int = Field(examples=[184_230])
    uploaded: bool = Field(description="If not, its file lies in an imported folder, and stays there.")
    thumbnail: str = Field(examples=["api/v1/trash/13/thumbnail"], description="From the server's root.")
    trashed_at: Moment
    expires_at: Moment
    merged_into: int | None = Field(examples=[12], description="The image that took over its tags and marks.")

    @classmethod
    def of(cls, entry: Trashed) -> Self:
        derived = {"thumbnail": f"api/v1/trash/{entry.id}/thumbnail", "expires_at": entry.expires_at}
        return cls.model_validate(entry.image | vars(entry) | derived)


class TrashList(BaseModel):
    items: list[TrashedImage]
    total: int = Field(examples=[1])
    next_cursor: str | None = Field(examples=[None])


@router.post("/duplicates/merge")
def merge_duplicates(merge: Merge, library: TheLibrary) -> Image:
    """The kept image takes over the others' tags, marks and catalogue fields, and they go to the trash."""
    library.trash.merge(merge.keep, merge.remove)
    return Image.of(library.browser.get(merge.keep))


@router.post("/duplicates/undismiss", status_code=204)
def undismiss_duplicates(selection: Selection, library: TheLibrary) -> None:
    """Undoes a dismissal of these images."""
    library.trash.undismiss(selection.ids)


@router.post("/trash", status_code=204)
def trash_images(selection: Selection, library: TheLibrary) -> None:
    """Deletes all of them, or none, so that they can be restored for 30 days."""
    library.trash.put(selection.ids)


@router.get("/trash")
def list_trash(listing: Annotated[TrashListing, Query()], library: TheLibrary) -> TrashList:
    """Newest first."""
    page = library.trash.page(listing.limit, listing.cursor)
    return TrashList(
        items=list(map(TrashedImage.of, page.items)), total=page.total, next_cursor=page.next_cursor
    )


@router.delete("/trash", status_code=204)
def empty_trash(library: TheLibrary) -> None:
    """Deletes everything in it for good. Files in imported folders stay on disk."""
    library.trash.empty()


@router.post("/trash/restore", status_code=204)
def restore_images(selection: Selection, library: TheLibrary) -> None:
    """Brings them back with their ids, tags, fields and marks. For a merged copy, it undoes the merge."""
    library.trash.restore(selection.ids)


@router.post("/trash/delete", status_code=204)
def delete_from_trash(selection: Selection, library: TheLibrary) -> None:
    """Deletes them for good."""
    library.trash.delete(selection.ids)


@router.get("/trash/{image_id}/thumbnail", response_class=Response, responses=PICTURE)
def read_trashed_thumbnail(
    image_id: IdInPath, library: TheLibrary, if_none_match: IfNoneMatch = None
) -> Response:
    sha256, content = library.trash.thumbnail(image_id)
    return cacheable_jpeg(content, sha256, if_none_match)
