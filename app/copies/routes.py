"""The routes of duplicates and originals."""

from typing import Annotated, Self

from fastapi import APIRouter, File, Query, UploadFile
from pydantic import Field, model_validator

from likewise.app.api.dependencies import TheLibrary
from likewise.app.api.policy import FILES, READ, WRITE
from likewise.app.common.schemas import StrictModel, Token
from likewise.app.copies import schemas
from likewise.app.images.schemas import Image, Selection

router = APIRouter(tags=["copies"])


@router.get("/duplicates", openapi_extra=READ)
def list_duplicates(
    listing: Annotated[schemas.DuplicateListing, Query()], library: TheLibrary
) -> schemas.CopiesList:
    """Newest first. No lens has a part in it."""
    return library.list_duplicates(listing)


@router.get("/duplicates/identical", openapi_extra=READ)
def list_identical_files(
    listing: Annotated[schemas.DuplicateListing, Query()], library: TheLibrary
) -> schemas.IdenticalFilesList:
    """Images whose very bytes lie at several paths of imported folders, newest first."""
    return library.list_identical_files(listing)


@router.post("/duplicates/dismiss", openapi_extra=WRITE, status_code=204)
def dismiss_duplicates(selection: Selection, library: TheLibrary) -> None:
    """No two of these images are offered together again. A further copy of one still is."""
    library.dismiss_duplicates(selection.ids)


class CopyForm(StrictModel):
    file: UploadFile | None = None
    query_id: Token | None = Field(None, description="Or an earlier search's picture, at 256 pixels.")

    @model_validator(mode="after")
    def _has_one_picture(self) -> Self:
        if (self.file is None) == (self.query_id is None):
            raise ValueError("give exactly one of file and query_id")
        return self


@router.get("/originals", openapi_extra=READ)
def read_originals(library: TheLibrary) -> schemas.Originals:
    return library.read_originals()


@router.put("/originals", openapi_extra=WRITE)
def put_originals(change: schemas.OriginalsChange, library: TheLibrary) -> schemas.Originals:
    """The index is built in the background, and then follows the library."""
    return library.put_originals(change)


@router.post("/search/original", openapi_extra=READ | FILES)
def find_original(form: Annotated[CopyForm, File()], library: TheLibrary) -> schemas.Matches:
    """The images that a picture is a copy of, however altered. It uses no lens, and stores nothing."""
    return library.find_original(form.file.file if form.file else form.query_id or "")


@router.get("/duplicates/edited", openapi_extra=READ)
def list_edits(listing: Annotated[schemas.EditListing, Query()], library: TheLibrary) -> schemas.EditList:
    """Pairs that the index of originals has found. `POST /duplicates/dismiss` takes one off the list."""
    return library.list_edits(listing)


@router.post("/duplicates/merge", openapi_extra=WRITE)
def merge_duplicates(merge: schemas.Merge, library: TheLibrary) -> Image:
    """The kept image takes over the others' tags, marks and catalogue fields, and they go to the trash."""
    return library.merge_duplicates(merge)


@router.post("/duplicates/undismiss", openapi_extra=WRITE, status_code=204)
def undismiss_duplicates(selection: Selection, library: TheLibrary) -> None:
    """Undoes a dismissal of these images."""
    library.undismiss_duplicates(selection.ids)
