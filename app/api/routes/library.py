"""The library as a whole."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from likewise.app.api.fields import TheLibrary

router = APIRouter(tags=["operation"])


class ImportProgress(BaseModel):
    done: int = Field(examples=[300])
    total: int = Field(examples=[1500])


class LibraryFacts(BaseModel):
    id: str = Field(examples=["3f2a9c0d7b6e41c8"], description="Tells apart libraries that share an address.")
    images: int = Field(examples=[1200])
    importing: ImportProgress | None = Field(description="Files of the watched folder, while they are read.")


@router.get("/library")
def read_library(library: TheLibrary) -> LibraryFacts:
    progress = library.watch.progress
    importing = ImportProgress(done=progress[0], total=progress[1]) if progress else None
    return LibraryFacts(id=library.id, images=library.browser.size(), importing=importing)
