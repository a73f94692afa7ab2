"""Routes that describe the library as a whole."""

from typing import Annotated

from fastapi import APIRouter, Query

from likewise.app import schemas
from likewise.app.api.fields import TheLibrary

router = APIRouter(tags=["operation"])


@router.get("/library")
def read_library(library: TheLibrary) -> schemas.LibraryFacts:
    return library.read_library()


@router.patch("/library")
def change_library(change: schemas.LibraryChange, library: TheLibrary) -> schemas.LibraryFacts:
    """Lets the default lens recognise objects, undoes that, or pauses the networks. Feedback is kept."""
    return library.change_library(change)


@router.get("/library/refused")
def list_refused_files(
    listing: Annotated[schemas.RefusalListing, Query()], library: TheLibrary
) -> schemas.RefusalList:
    """Files of imported folders that could not be read. One goes when an import finds it mended or gone."""
    return library.list_refused_files(listing)
