"""Routes that list and dismiss resized or recompressed copies, and identical files."""

from typing import Annotated

from fastapi import APIRouter, Query

from likewise.app import schemas
from likewise.app.api.fields import TheLibrary

router = APIRouter(tags=["images"])


@router.get("/duplicates")
def list_duplicates(
    listing: Annotated[schemas.DuplicateListing, Query()], library: TheLibrary
) -> schemas.CopiesList:
    """Newest first. No lens has a part in it."""
    return library.list_duplicates(listing)


@router.get("/duplicates/identical")
def list_identical_files(
    listing: Annotated[schemas.DuplicateListing, Query()], library: TheLibrary
) -> schemas.IdenticalFilesList:
    """Images whose very bytes lie at several paths of imported folders, newest first."""
    return library.list_identical_files(listing)


@router.post("/duplicates/dismiss", status_code=204)
def dismiss_duplicates(selection: schemas.Selection, library: TheLibrary) -> None:
    """No two of these images are offered together again. A further copy of one still is."""
    library.dismiss_duplicates(selection.ids)
