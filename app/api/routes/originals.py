"""Routes that find the original of an altered copy, and list edited versions."""

from typing import Annotated, Self

from fastapi import APIRouter, File, Query, UploadFile
from pydantic import Field, model_validator

from likewise.app import original_schemas as schemas
from likewise.app.api.fields import TheLibrary
from likewise.app.schemas import Token
from likewise.app.strict_model import StrictModel

router = APIRouter(tags=["originals"])


class CopyForm(StrictModel):
    file: UploadFile | None = None
    query_id: Token | None = Field(None, description="Or an earlier search's picture, at 256 pixels.")

    @model_validator(mode="after")
    def _has_one_picture(self) -> Self:
        if (self.file is None) == (self.query_id is None):
            raise ValueError("give exactly one of file and query_id")
        return self


@router.get("/originals")
def read_originals(library: TheLibrary) -> schemas.Originals:
    return library.read_originals()


@router.put("/originals")
def put_originals(change: schemas.OriginalsChange, library: TheLibrary) -> schemas.Originals:
    """The index is built in the background, and then follows the library."""
    return library.put_originals(change)


@router.post("/search/original")
def find_original(form: Annotated[CopyForm, File()], library: TheLibrary) -> schemas.Matches:
    """The images that a picture is a copy of, however altered. It uses no lens, and stores nothing."""
    return library.find_original(form.file.file if form.file else form.query_id or "")


@router.get("/duplicates/edited")
def list_edits(listing: Annotated[schemas.EditListing, Query()], library: TheLibrary) -> schemas.EditList:
    """Pairs that the index of originals has found. `POST /duplicates/dismiss` takes one off the list."""
    return library.list_edits(listing)
