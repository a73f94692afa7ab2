"""Resized or recompressed copies, and identical files."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from likewise.app.api.fields import Strict, TheLibrary
from likewise.app.api.routes.images import Image, Selection

router = APIRouter(tags=["images"])


class DuplicateListing(Strict):
    limit: int = Field(100, ge=1, le=1000, description="How many groups.")
    cursor: str | None = Field(None, max_length=100, description="The previous page's `next_cursor`.")


class Copies(BaseModel):
    images: list[Image] = Field(description="The best copy first: the one to keep.")


class CopiesList(BaseModel):
    total: int = Field(examples=[1], description="Groups in the whole library, as far as it is verified.")
    pending: int = Field(examples=[0], description="Candidates not verified yet. Asking again goes on.")
    next_cursor: str | None = Field(examples=[None])
    items: list[Copies]


class IdenticalFiles(BaseModel):
    image: Image
    paths: list[str] = Field(examples=[["photos/a.jpg", "photos/backup/a.jpg"]])


class IdenticalFilesList(BaseModel):
    total: int = Field(examples=[1])
    next_cursor: str | None = Field(examples=[None])
    items: list[IdenticalFiles]


@router.get("/duplicates")
def list_duplicates(listing: Annotated[DuplicateListing, Query()], library: TheLibrary) -> CopiesList:
    """Newest first. No lens has a part in it."""
    page = library.duplicates.page(listing.limit, listing.cursor)
    items = [Copies(images=list(map(Image.of, group))) for group in page.items]
    return CopiesList(total=page.total, pending=page.pending, next_cursor=page.next_cursor, items=items)


@router.get("/duplicates/identical")
def list_identical_files(
    listing: Annotated[DuplicateListing, Query()], library: TheLibrary
) -> IdenticalFilesList:
    """Images whose very bytes lie at several paths of imported folders, newest first."""
    page = library.duplicates.identical(listing.limit, listing.cursor)
    items = [IdenticalFiles(image=Image.of(image), paths=paths) for image, paths in page.items]
    return IdenticalFilesList(total=page.total, next_cursor=page.next_cursor, items=items)


@router.post("/duplicates/dismiss", status_code=204)
def dismiss_duplicates(selection: Selection, library: TheLibrary) -> None:
    """No two of these images are offered together again. A further copy of one still is."""
    library.duplicates.dismiss(selection.ids)
