"""Listing, tagging and deleting images."""

from datetime import date, datetime
from typing import Annotated, Any, Literal, Self

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field, model_validator

from app.api.fields import (
    LARGEST_ID,
    Folder,
    IdInPath,
    Ids,
    KeyAndValue,
    Moment,
    OwnId,
    Strict,
    Tag,
    TheLibrary,
)
from app.api.pictures import ThumbnailPath, thumbnail_path
from app.services.catalogue import TaggedImage
from storage.filters import ImageFilter
from storage.listing import Sort

router = APIRouter(tags=["images"])


class CatalogueFields(BaseModel):
    external_id: str | None = Field(examples=["SKU-1042-front"])
    group: str | None = Field(examples=["SKU-1042"])
    metadata: dict[str, Any] = Field(examples=[{"brand": "Acme"}])


class Image(CatalogueFields):
    id: int = Field(examples=[12])
    name: str = Field(examples=["red-dress.jpg"])
    folder: str = Field(examples=["catalogue/dresses"])
    format: str = Field(examples=["JPEG"])
    width: int = Field(examples=[1080], description="As displayed, after any rotation.")
    height: int = Field(examples=[1440])
    byte_size: int = Field(examples=[184_230])
    sha256: str
    thumbnail: ThumbnailPath
    tags: list[str] = Field(examples=[["summer"]])
    added_at: Moment
    taken_at: datetime | None = Field(description="From EXIF, in the camera's own time.")
    missing: bool = Field(description="The last import did not find its file. It stays searchable.")

    @classmethod
    def of(cls, tagged: TaggedImage) -> Self:
        image = tagged.image
        facts: dict[str, Any] = vars(image) | {"metadata": image.metadata or {}}
        return cls(**facts, tags=tagged.tags, thumbnail=thumbnail_path(image.id, image.sha256))


class ImageList(BaseModel):
    items: list[Image]
    total: int = Field(examples=[1])
    next_cursor: str | None = Field(examples=[None])


class Filter(Strict):
    tag: list[Tag] = Field([], max_length=20, description="Images that have all of these tags.")
    folder: Folder | None = Field(None, description="Images in this folder or below it.")
    date_from: date | None = Field(None, description="By capture date, else file date, else upload date.")
    date_to: date | None = None
    external_id: list[OwnId] = Field([], max_length=400, description="Images with any of these.")
    group: list[OwnId] = Field([], max_length=400, description="Images in any of these groups.")
    metadata: list[KeyAndValue] = Field([], max_length=20, description="`key=value`; all must hold.")
    missing: bool | None = None

    def wanted(self) -> ImageFilter:
        return ImageFilter(
            tags=tuple(self.tag),
            folder=self.folder,
            date_from=self.date_from,
            date_to=self.date_to,
            external_ids=tuple(self.external_id),
            groups=tuple(self.group),
            metadata=tuple(condition.partition("=")[::2] for condition in self.metadata),
            missing=self.missing,
        )


class Listing(Filter):
    sort: Sort = "added"
    order: Literal["asc", "desc"] | None = Field(
        None, description="Default: newest first, names from A to Z."
    )
    limit: int = Field(100, ge=1, le=1000)
    cursor: str | None = Field(None, max_length=10_000, description="The previous page's `next_cursor`.")
    offset: int = Field(0, ge=0, le=LARGEST_ID, description="Images to skip, instead of a `cursor`.")

    @model_validator(mode="after")
    def _has_one_start(self) -> Self:
        if self.cursor and self.offset:
            raise ValueError("give either cursor or offset")
        return self


class Selection(Strict):
    ids: Ids = Field(min_length=1, examples=[[12, 13]])


class Tagging(Selection):
    add: list[Tag] = Field([], max_length=100, examples=[["summer"]])
    remove: list[Tag] = Field([], max_length=100)


@router.get("/images")
def list_images(listing: Annotated[Listing, Query()], library: TheLibrary) -> ImageList:
    descending = listing.order == "desc" if listing.order else listing.sort != "name"
    wanted = library.products.understood(listing.wanted())
    page = library.catalogue.page(
        wanted, listing.sort, descending, listing.limit, listing.cursor, listing.offset
    )
    return ImageList(items=list(map(Image.of, page.items)), total=page.total, next_cursor=page.next_cursor)


@router.post("/images/tag", status_code=204)
def tag_images(tagging: Tagging, library: TheLibrary) -> None:
    library.catalogue.tag(tagging.ids, tagging.add, tagging.remove)


@router.post("/images/delete", status_code=204)
def delete_images(selection: Selection, library: TheLibrary) -> None:
    """All of them, or none if one does not exist."""
    library.catalogue.delete(selection.ids)


@router.get("/images/{image_id}")
def read_image(image_id: IdInPath, library: TheLibrary) -> Image:
    return Image.of(library.catalogue.get(image_id))


@router.delete("/images/{image_id}", status_code=204)
def delete_image(image_id: IdInPath, library: TheLibrary) -> None:
    """Removes the image from every lens, with its marks. A file in an imported folder stays on disk."""
    library.catalogue.delete([image_id])
