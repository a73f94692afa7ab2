"""The routes of the library as a whole."""

from fastapi import APIRouter

from likewise.app.api.dependencies import TheLibrary
from likewise.app.api.policy import READ, WRITE
from likewise.app.status import schemas

router = APIRouter(tags=["status"])


@router.get("/library", openapi_extra=READ)
def read_library(library: TheLibrary) -> schemas.LibraryFacts:
    """Tells the size of the library, and how far its background work is."""
    return library.status.read()


@router.patch("/library", openapi_extra=WRITE)
def change_library(change: schemas.LibraryChange, library: TheLibrary) -> schemas.LibraryFacts:
    """Lets the default lens recognise objects, undoes that, or pauses the networks. Feedback is kept."""
    return library.status.change(change)
