"""The requests and results of duplicates and originals."""

from pydantic import BaseModel, Field

from likewise.app.common.schemas import Box, Id, Ids, Page, StrictModel, ThumbnailPath
from likewise.app.images.schemas import CatalogueFields, Image, Source


class Copies(BaseModel):
    images: list[Image] = Field(description="The best copy first: the one to keep.")


class CopiesList(Page[Copies]):
    """Its `total` counts the groups of the whole library, as far as that is verified."""

    pending: int = Field(examples=[0], description="Candidates not verified yet. Asking again goes on.")


class IdenticalFiles(BaseModel):
    image: Image
    paths: list[str] = Field(examples=[["photos/a.jpg", "photos/backup/a.jpg"]])


class Merge(StrictModel):
    keep: Id = Field(examples=[12])
    remove: Ids = Field(min_length=1, max_length=1000, examples=[[13]])
    leave: Ids = Field([], description="The rest of the group, which is dismissed with the kept image.")


_OUTLINE = Field(
    examples=[[[0.1, 0.2], [0.9, 0.2], [0.9, 0.6], [0.1, 0.6]]], description="That part's corners."
)


class Match(CatalogueFields):
    id: int = Field(examples=[31])
    name: str = Field(examples=["harbour.jpg"])
    width: int = Field(examples=[1080])
    height: int = Field(examples=[1440])
    thumbnail: ThumbnailPath
    missing: bool
    source: Source
    confidence: float = Field(
        examples=[0.97], description="The share of the common part's detail that agrees."
    )
    query_box: Box = Field(description="The part of the query that shows the image.")
    query_outline: list[tuple[float, float]] = _OUTLINE
    image_box: Box = Field(description="The part of the image that it shows.")
    image_outline: list[tuple[float, float]] = _OUTLINE
    mirrored: bool
    rotation: int = Field(examples=[90], description="Clockwise degrees, after any mirroring, to the query.")


class Matches(BaseModel):
    items: list[Match] = Field(description="The surest first. Empty if the picture is a copy of none.")
    pending: int = Field(examples=[0], description="Images that were passed over as not indexed yet.")


class Edit(BaseModel):
    original: Image = Field(description="The one that shows more of the picture, or else the earlier.")
    edit: Image
    changes: list[str] = Field(
        examples=[["mirrored"]], description="Of mirrored, turned, cropped and framed."
    )
