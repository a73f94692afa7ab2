"""The routes of duplicates and originals."""

from typing import Annotated, Self

from fastapi import APIRouter, File, Query, UploadFile
from pydantic import Field, model_validator

from likewise.app.api.dependencies import TheLibrary
from likewise.app.api.policy import FILES, READ, WRITE
from likewise.app.common.schemas import Page, Paging, StrictModel, TextCursor, Token
from likewise.app.copies import schemas
from likewise.app.images.schemas import Image, Selection
from likewise.app.jobs.schemas import IndexChange, IndexState

router = APIRouter(tags=["copies"])

Paged = Annotated[Paging[TextCursor], Query()]


@router.get("/duplicates", openapi_extra=READ)
def list_duplicates(paging: Paged, library: TheLibrary) -> schemas.CopiesList:
    """Lists groups of resized or recompressed copies, newest first. No lens has a part in it."""
    return library.duplicates.page(paging)


@router.get("/duplicates/identical", openapi_extra=READ)
def list_identical_files(paging: Paged, library: TheLibrary) -> Page[schemas.IdenticalFiles]:
    """Lists the images whose very bytes lie at several paths of imported folders, newest first."""
    return library.duplicates.identical(paging)


@router.post("/duplicates/dismiss", openapi_extra=WRITE, status_code=204)
def dismiss_duplicates(selection: Selection, library: TheLibrary) -> None:
    """Records that these images are no duplicates of each other. A further copy of one is still offered."""
    library.duplicates.dismiss(selection.ids)


@router.get("/duplicates/dismissed", openapi_extra=READ)
def list_dismissed(paging: Paged, library: TheLibrary) -> Page[schemas.Copies]:
    """Lists the dismissed groups, the latest first. `POST /duplicates/undismiss` brings one back."""
    return library.duplicates.dismissed(paging)


class CopyForm(StrictModel):
    file: UploadFile | None = None
    query_id: Token | None = Field(None, description="Or an earlier search's picture, at 256 pixels.")

    @model_validator(mode="after")
    def _has_one_picture(self) -> Self:
        if (self.file is None) == (self.query_id is None):
            raise ValueError("give exactly one of file and query_id")
        return self


@router.get("/originals", openapi_extra=READ)
def read_originals(library: TheLibrary) -> IndexState:
    """Tells whether the index of originals is on, and how many images it holds."""
    return library.originals.state()


@router.put("/originals", openapi_extra=WRITE)
def put_originals(change: IndexChange, library: TheLibrary) -> IndexState:
    """Turns the index of originals on or off. It is built in the background, and follows the library."""
    return library.originals.set_enabled(change.enabled)


@router.post("/search/original", openapi_extra=READ | FILES)
def find_original(form: Annotated[CopyForm, File()], library: TheLibrary) -> schemas.Matches:
    """Finds the images that a picture is a copy of, however altered. 409 while the index is off."""
    return library.originals.find(form.file.file if form.file else form.query_id or "")


@router.get("/duplicates/edited", openapi_extra=READ)
def list_edits(paging: Paged, library: TheLibrary) -> Page[schemas.Edit]:
    """Lists pairs of an original and its edit. `POST /duplicates/dismiss` takes one off the list."""
    return library.duplicates.edited(paging)


@router.post("/duplicates/merge", openapi_extra=WRITE)
def merge_duplicates(merge: schemas.Merge, library: TheLibrary) -> Image:
    """Gives one image the tags, marks and catalogue fields of its copies, which go to the trash."""
    return library.trash.merge(merge.keep, merge.remove, merge.leave)


@router.post("/duplicates/undismiss", openapi_extra=WRITE, status_code=204)
def undismiss_duplicates(selection: Selection, library: TheLibrary) -> None:
    """Undoes a dismissal of these images."""
    library.duplicates.undismiss(selection.ids)
