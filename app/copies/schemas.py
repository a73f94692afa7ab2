"""The requests and results of duplicates and originals."""

from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    BaseModel,
    Field,
)

from likewise.app.common.schemas import (
    LARGEST_ID,
    Id,
    Ids,
    Presented,
    StrictModel,
    ThumbnailPath,
    thumbnail_path,
)
from likewise.app.copies.originals.switch import Status
from likewise.app.images.schemas import CatalogueFields, Image

if TYPE_CHECKING:
    from likewise.app.copies.originals import search


class DuplicateListing(StrictModel):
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


class Merge(StrictModel):
    keep: Id = Field(examples=[12])
    remove: Ids = Field(min_length=1, max_length=1000, examples=[[13]])


_OUTLINE = Field(
    examples=[[[0.1, 0.2], [0.9, 0.2], [0.9, 0.6], [0.1, 0.6]]], description="That part's corners."
)


class OriginalsChange(StrictModel):
    enabled: bool = Field(strict=True, description="False deletes the index, which can be built again.")


class Originals(Presented):
    enabled: bool
    status: Status = Field(description="`ready`: it holds every image.")
    done: int = Field(examples=[300])
    total: int = Field(examples=[1500])
    error: str | None = Field(examples=[None], description="Why its last run failed. It tries again.")


class Box(BaseModel):
    """Shares from 0 to 1 of a picture as displayed."""

    left: float = Field(examples=[0.1])
    top: float = Field(examples=[0.2])
    right: float = Field(examples=[0.9])
    bottom: float = Field(examples=[0.6])


class Match(CatalogueFields):
    id: int = Field(examples=[31])
    name: str = Field(examples=["harbour.jpg"])
    width: int = Field(examples=[1080])
    height: int = Field(examples=[1440])
    thumbnail: ThumbnailPath
    missing: bool
    confidence: float = Field(
        examples=[0.97], description="The share of the common part's detail that agrees."
    )
    query_box: Box = Field(description="The part of the query that shows the image.")
    query_outline: list[tuple[float, float]] = _OUTLINE
    image_box: Box = Field(description="The part of the image that it shows.")
    image_outline: list[tuple[float, float]] = _OUTLINE
    mirrored: bool
    rotation: int = Field(examples=[90], description="Clockwise degrees, after any mirroring, to the query.")

    @classmethod
    def of(cls, match: "search.Match") -> Self:
        image, overlap = match
        facts = image._asdict() | {
            "metadata": image.metadata,
            "thumbnail": thumbnail_path(image.id, image.version),
        }
        return cls.model_validate(
            facts | vars(overlap) | _part("query", overlap.in_query) | _part("image", overlap.in_image)
        )


class Matches(BaseModel):
    items: list[Match] = Field(description="The surest first. Empty if the picture is a copy of none.")
    pending: int = Field(
        examples=[0], description="Images that are not indexed yet, and so were not looked at."
    )


class EditListing(StrictModel):
    limit: int = Field(100, ge=1, le=1000)
    cursor: int | None = Field(None, ge=0, le=LARGEST_ID, description="The previous page's `next_cursor`.")


class Edit(BaseModel):
    original: Image = Field(description="The one that shows more of the picture, or else the earlier.")
    edit: Image
    changes: list[str] = Field(
        examples=[["mirrored"]], description="Of mirrored, turned, cropped and framed."
    )


class EditList(BaseModel):
    items: list[Edit]
    total: int = Field(examples=[1])
    next_cursor: str | None = Field(examples=[None])


def _part(whose: str, outline: NDArray[np.float32]) -> dict[str, object]:
    corners = outline.astype(float).round(4)
    box = dict(zip(Box.model_fields, [*corners.min(axis=0), *corners.max(axis=0)], strict=True))
    return {f"{whose}_box": box, f"{whose}_outline": corners.tolist()}
