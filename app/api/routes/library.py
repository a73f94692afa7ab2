"""The route that describes the library as a whole."""

from fastapi import APIRouter

from likewise.app import schemas
from likewise.app.api.fields import TheLibrary

router = APIRouter(tags=["operation"])


@router.get("/library")
def read_library(library: TheLibrary) -> schemas.LibraryFacts:
    return library.read_library()
