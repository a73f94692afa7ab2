"""The requests and results of images, their tags, sets and trash."""

from dataclasses import dataclass, field
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, StringConstraints, model_validator

from likewise.app.common.schemas import (
    LARGEST_ID,
    MOST_IDS,
    AnyId,
    AnyIds,
    Box,
    Boxes,
    Folder,
    Ids,
    KeyAndValue,
    LocalTime,
    Moment,
    OwnId,
    Paging,
    Presented,
    StrictModel,
    Tag,
    TextCursor,
    ThumbnailPath,
    Token,
    Where,
)
from likewise.app.common.text import clean

Words = Annotated[str, StringConstraints(strip_whitespace=True, max_length=500), AfterValidator(clean)]


class CatalogueFields(BaseModel):
    external_id: str | None = Field(examples=["SKU-1042-front"])
    group: str | None = Field(examples=["SKU-1042"])
    metadata: dict[str, Any] = Field(examples=[{"brand": "Acme"}])


class Photo(Presented):
    """What a photo says of itself, in its file or in a sidecar. Its keywords are among the image's tags."""

    caption: str | None = Field(examples=["The harbour at dawn"])
    rating: int | None = Field(examples=[4], description="1 to 5 stars, or -1 for rejected.")
    camera: str | None = Field(examples=["Canon EOS 6D"])
    lens: str | None = Field(examples=["EF24-105mm f/4L IS USM"], description="The camera's.")
    latitude: float | None = Field(examples=[43.4674], description="Degrees north.")
    longitude: float | None = Field(examples=[11.8851], description="Degrees east.")


Kind = Literal["picture", "video", "document"]


class Partner(BaseModel):
    """The other file of a photo that was saved twice: its RAW file or a Live Photo's clip, or the reverse."""

    id: int = Field(examples=[13])
    name: str = Field(examples=["red-dress.cr2"])
    format: str = Field(examples=["RAW"])
    kind: Kind
    byte_size: int = Field(examples=[24_184_230])


class _Source(BaseModel):
    id: int = Field(examples=[40], description="The file's first image, which all its images name here.")
    name: str = Field(examples=["spring.pdf"])
    images: int = Field(examples=[24], description="How many images the file has yielded.")


class ShotSource(_Source):
    """Where a shot is in its video. Times are seconds."""

    start: float = Field(examples=[12.4])
    end: float = Field(examples=[15.0])
    at: float = Field(examples=[13.2], description="The time of the frame that the image shows.")
    duration: float = Field(examples=[61.5], description="Of the whole video.")


class PageSource(_Source):
    """Where a page, or a picture on it, is in its document."""

    page: int = Field(examples=[3], description="Counted from 1.")
    pages: int = Field(examples=[12], description="Of the whole document.")
    box: Box | None = Field(description="Where the picture is on the page. Null for the page itself.")


Source = Annotated[ShotSource | PageSource | None, Field(description="Null for a plain picture.")]


class Image(CatalogueFields):
    id: int = Field(examples=[12])
    name: str = Field(examples=["red-dress.jpg"])
    folder: str = Field(examples=["catalogue/dresses"])
    format: str = Field(examples=["JPEG"])
    width: int = Field(examples=[1080], description="As displayed, after any rotation.")
    height: int = Field(examples=[1440])
    turned: bool = Field(description="Its sidecar turns or mirrors it, which the file alone does not show.")
    byte_size: int = Field(examples=[184_230])
    sha256: str = Field(description="Of its file. For a later shot or page, it is derived from that.")
    kind: Kind = Field(description="Of its file.")
    source: Source
    thumbnail: ThumbnailPath
    tags: list[str] = Field(examples=[["summer"]])
    photo: Photo
    partner: Partner | None
    added_at: Moment
    taken_at: LocalTime | None = Field(description="From the file's own metadata, in the camera's own time.")
    date: LocalTime = Field(description="What filters and `sort=date` go by. Local time, without a zone.")
    date_source: Literal["sidecar", "taken", "takeout", "name", "copy", "file", "added"] = Field(
        description="Where that is from: the first of these that has a date."
    )
    missing: bool = Field(description="The last import did not find its file. It stays searchable.")
    dropped: bool = Field(description="Its feed no longer has it. It keeps its marks, and is no result.")
    variants: list[dict[str, Any]] = Field(
        examples=[[{"size": "S"}, {"size": "M"}]], description="Of a feed's product: where they differ."
    )


@dataclass(frozen=True)
class Census:
    images: int
    videos: int  # files
    documents: int
    missing: int
    revision: str  # changes with anything that a list of images can show


class Filter(StrictModel):
    id: list[Annotated[int, Field(ge=0, le=LARGEST_ID)]] = Field(
        [], max_length=400, description="Any of these images. An id that no image has matches nothing."
    )
    tag: list[Tag] = Field([], max_length=20, description="Images with all of these tags, in any case.")
    camera: Tag | None = Field(None, description="Photos from this camera, in any case.")
    folder: Folder | None = Field(None, description="Images in this folder or below it.")
    kind: list[Kind] = Field([], max_length=3, description="Images whose file is of any of these kinds.")
    source: int | None = Field(
        None, ge=1, le=LARGEST_ID, description="The shots or pages of one file, by their `source`'s id."
    )
    date_from: date | None = Field(None, description="By capture date, else file date, else upload date.")
    date_to: date | None = Field(
        None, description="The last day, which is included. Reversed ones are swapped."
    )
    external_id: list[OwnId] = Field([], max_length=400, description="Images with any of these.")
    group: list[OwnId] = Field([], max_length=400, description="Images in any of these groups.")
    metadata: list[KeyAndValue] = Field([], max_length=20, description="`key=value`; all must hold.")
    missing: bool | None = Field(None, description="Whether the last import did not find its file.")
    collection: int | None = Field(None, ge=0, le=LARGEST_ID, description="The members of this collection.")
    where: Where = Field(
        None,
        examples=['{"metadata.price": {"$lte": 50}, "tag": {"$in": ["summer", "sale"]}}'],
        description="An object or its JSON text, with `$eq $ne $gt $gte $lt $lte $in $nin $exists $contains "
        "$near $and $or $not`.",
    )


class Listing(Paging[TextCursor], Filter):
    sort: Literal["added", "date", "name", "source"] = Field(
        "added",
        description="Names ignore case, and `IMG_2` comes before `IMG_10`. `source` is the order within the "
        "file that `source` names.",
    )
    order: Literal["asc", "desc"] | None = Field(
        None, description="Default: newest first, names from A to Z, a file from its start."
    )
    offset: int = Field(0, ge=0, le=LARGEST_ID, description="Images to skip, instead of a `cursor`.")
    fold_raw: bool = Field(False, description="Leave out each RAW file or clip whose `partner` is listed.")
    fold_sources: bool = Field(False, description="Of a video or a document, the first image that passes.")

    @model_validator(mode="after")
    def _has_one_start(self) -> Self:
        if self.cursor and self.offset:
            raise ValueError("give either cursor or offset")
        if self.sort == "source" and self.source is None:
            raise ValueError("sort=source needs `source`, the id of a video or a document")
        return self


class Selection(StrictModel):
    ids: Ids = Field(min_length=1, examples=[[12, 13]])


class AnySelection(StrictModel):
    ids: AnyIds = Field(
        min_length=1, examples=[[12, "SKU-1042-front"]], description="Text is an external id."
    )


class ImageSet(StrictModel):
    """Either `ids` or a `filter`."""

    ids: AnyIds | None = Field(None, min_length=1, examples=[[12, 13]])
    filter: Filter | None = Field(None, examples=[None], description="An empty one is the whole library.")
    with_partners: bool = Field(False, description="Add each image's `partner`, such as its RAW file.")
    with_sources: bool = Field(False, description="Add all shots or pages of each image's file.")

    @model_validator(mode="after")
    def _is_named_once(self) -> Self:
        if (self.ids is None) == (self.filter is None):
            raise ValueError("give exactly one of ids and filter")
        return self


class SetQuery(StrictModel):
    """What a search asked for. A part that no longer exists is passed over."""

    image_ids: list[AnyId] = Field([], max_length=50, examples=[[7]], description="Its library images.")
    query_ids: list[Token] = Field([], max_length=50, examples=[[]], description="As searches gave them.")
    text: Words | None = Field(None, examples=[None])
    but: Words | None = Field(None, examples=[None])
    without: Words | None = Field(None, examples=[None])


class ExportedSet(ImageSet):
    """Either `ids` or a `filter`. The `ids` may be a search's results, in their order."""

    closeness: list[Annotated[float, Field(ge=0, le=1)] | None] | None = Field(
        None, max_length=MOST_IDS, fail_fast=True, examples=[[0.9, 0.7]], description="One for each id."
    )
    boxes: Boxes = Field(default={}, description="Where a search inside found its thing, by image id.")
    query: SetQuery | None = None
    title: Words | None = Field(
        None, examples=[None], description="Names the file. Default: after the query or the collection."
    )
    keep_folders: bool = Field(False, description="In a zip, put each file into its folder.")

    @model_validator(mode="after")
    def _scores_each_id(self) -> Self:
        if self.closeness is not None and len(self.closeness) != len(self.ids or ()):
            raise ValueError("give one closeness for each of the ids")
        return self


class Tagging(ImageSet):
    add: list[Tag] = Field([], max_length=100, examples=[["summer"]])
    remove: list[Tag] = Field([], max_length=100, description="Whatever their case.")


class Tagged(BaseModel):
    images: int = Field(examples=[30], description="How many the set has.")
    changed: int = Field(examples=[12], description="How many of them have other tags than before.")
    not_found: list[str] = Field(examples=[[]], description="The tags to remove that none of them had.")


class Label(BaseModel):
    name: str = Field(examples=["summer"])
    count: int = Field(examples=[42], description="How many images a filter by it finds.")


class Description(StrictModel):
    """A field that is left out keeps its value."""

    external_id: OwnId | None = Field(None, examples=["SKU-1042-front"], description="Unique in the library.")
    group: OwnId | None = Field(None, examples=["SKU-1042"], description="The product that the image shows.")
    metadata: dict[str, Any] = Field(default_factory=dict, examples=[{"brand": "Acme", "sizes": ["S", "M"]}])
    metadata_changes: dict[str, Any] = Field(
        default_factory=dict,
        examples=[{"price": 19.9, "sale": None}],
        description="Sets these keys of the metadata, removes those that are null, and keeps the others.",
    )


@dataclass(frozen=True)
class LeftOut:
    """An image whose file an export lacks."""

    id: int
    path: str
    reason: str


@dataclass
class SetSummary:
    written: int = 0  # images in a table, or files in a zip or a folder
    linked: int = 0
    already_there: int = 0
    untagged: int = 0  # and so without a sidecar
    left_out: list[LeftOut] = field(default_factory=list)
    file: str | None = None  # the zip, table or sheet


class TrashedImage(BaseModel):
    id: int = Field(examples=[13])
    name: str = Field(examples=["red-dress.jpg"])
    folder: str = Field(examples=["catalogue/dresses"])
    width: int = Field(examples=[1080])
    height: int = Field(examples=[1440])
    byte_size: int = Field(examples=[184_230])
    kind: Kind = Field(default="picture", description="Of its file, which is listed once.")
    images: int = Field(examples=[1], description="How many the file has yielded.")
    source: Source
    uploaded: bool = Field(description="If not, its file lies in an imported folder, and stays there.")
    thumbnail: str = Field(examples=["api/v1/trash/13/thumbnail"], description="From the server's root.")
    trashed_at: Moment
    expires_at: Moment
    merged_into: int | None = Field(examples=[12], description="The image that took over its tags and marks.")
    merged_into_path: str | None = Field(
        examples=["catalogue/red-dress.jpg"], description="That image's folder and name."
    )


class Restored(BaseModel):
    restored: int = Field(examples=[3], description="How many files.")
    images: int = Field(examples=[14], description="How many images those have.")
