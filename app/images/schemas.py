"""The requests and results of images, their tags, sets and trash."""

from datetime import date
from typing import Annotated, Any, BinaryIO, Literal, NamedTuple, Self

from pydantic import (
    BaseModel,
    Field,
    model_validator,
)

from likewise.app.common.schemas import (
    LARGEST_ID,
    AnyIds,
    Folder,
    Ids,
    KeyAndValue,
    LocalTime,
    Moment,
    OwnId,
    Presented,
    StrictModel,
    Tag,
    ThumbnailPath,
    Where,
    thumbnail_path,
)
from likewise.app.images.browse import MOST_LABELS, TaggedImage
from likewise.app.images.where import read_where
from likewise.storage.records.images import DateSource
from likewise.storage.records.listing import ImageFilter, Sort
from likewise.storage.records.trash import Trashed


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


class Image(CatalogueFields):
    id: int = Field(examples=[12])
    name: str = Field(examples=["red-dress.jpg"])
    folder: str = Field(examples=["catalogue/dresses"])
    format: str = Field(examples=["JPEG"])
    width: int = Field(examples=[1080], description="As displayed, after any rotation.")
    height: int = Field(examples=[1440])
    turned: bool = Field(description="Its sidecar turns or mirrors it, which the file alone does not show.")
    byte_size: int = Field(examples=[184_230])
    sha256: str
    thumbnail: ThumbnailPath
    tags: list[str] = Field(examples=[["summer"]])
    photo: Photo
    added_at: Moment
    taken_at: LocalTime | None = Field(description="From the file's own metadata, in the camera's own time.")
    date: LocalTime = Field(description="What filters and `sort=date` go by. Local time, without a zone.")
    date_source: DateSource = Field(description="Where that is from: the first of these that has a date.")
    missing: bool = Field(description="The last import did not find its file. It stays searchable.")
    dropped: bool = Field(description="Its feed no longer has it. It keeps its marks, and is no result.")
    variants: list[dict[str, Any]] = Field(
        examples=[[{"size": "S"}, {"size": "M"}]], description="Of a feed's product: where they differ."
    )

    @classmethod
    def of(cls, tagged: TaggedImage) -> Self:
        image = tagged.image
        facts: dict[str, Any] = vars(image) | {"metadata": image.metadata or {}}
        facts |= {"date": image.dated_at, "date_source": image.date_source, "variants": tagged.variants}
        facts |= {"photo": Photo.model_validate(tagged.photo), "turned": image.turn != 1}
        return cls(**facts, tags=tagged.tags, thumbnail=thumbnail_path(image.id, image.version))


class ImageList(BaseModel):
    items: list[Image]
    total: int = Field(examples=[1])
    next_cursor: str | None = Field(examples=[None])


class Filter(StrictModel):
    id: list[Annotated[int, Field(ge=0, le=LARGEST_ID)]] = Field(
        [], max_length=400, description="Any of these images. An id that no image has matches nothing."
    )
    tag: list[Tag] = Field([], max_length=20, description="Images that have all of these tags.")
    folder: Folder | None = Field(None, description="Images in this folder or below it.")
    date_from: date | None = Field(None, description="By capture date, else file date, else upload date.")
    date_to: date | None = None
    external_id: list[OwnId] = Field([], max_length=400, description="Images with any of these.")
    group: list[OwnId] = Field([], max_length=400, description="Images in any of these groups.")
    metadata: list[KeyAndValue] = Field([], max_length=20, description="`key=value`; all must hold.")
    missing: bool | None = None
    collection: int | None = Field(None, ge=0, le=LARGEST_ID, description="The members of this collection.")
    where: Where = Field(
        None,
        examples=['{"metadata.price": {"$lte": 50}, "tag": {"$in": ["summer", "sale"]}}'],
        description="An object or its JSON text, with `$eq $ne $gt $gte $lt $lte $in $nin $exists $contains "
        "$near $and $or $not`.",
    )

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
            ids=tuple(self.id),
            collection=self.collection,
            where=read_where(self.where),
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

    @model_validator(mode="after")
    def _is_named_once(self) -> Self:
        if (self.ids is None) == (self.filter is None):
            raise ValueError("give exactly one of ids and filter")
        return self


class Tagging(ImageSet):
    add: list[Tag] = Field([], max_length=100, examples=[["summer"]])
    remove: list[Tag] = Field([], max_length=100)


class Label(BaseModel):
    name: str = Field(examples=["summer"])
    count: int = Field(examples=[42], description="How many images a filter by it finds.")


class LabelList(BaseModel):
    items: list[Label] = Field(description=f"By name; the largest {MOST_LABELS:,} if there are more.")

    @classmethod
    def of(cls, counts: list[tuple[str, int]]) -> Self:
        return cls(items=[Label(name=name, count=count) for name, count in counts])


class Original(NamedTuple):
    file: BinaryIO  # The caller closes it.
    name: str
    media_type: str
    byte_size: int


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


class TrashListing(StrictModel):
    limit: int = Field(100, ge=1, le=1000)
    cursor: str | None = Field(None, max_length=100, description="The previous page's `next_cursor`.")


class TrashedImage(BaseModel):
    id: int = Field(examples=[13])
    name: str = Field(examples=["red-dress.jpg"])
    folder: str = Field(examples=["catalogue/dresses"])
    width: int = Field(examples=[1080])
    height: int = Field(examples=[1440])
    byte_size: int = Field(examples=[184_230])
    uploaded: bool = Field(description="If not, its file lies in an imported folder, and stays there.")
    thumbnail: str = Field(examples=["api/v1/trash/13/thumbnail"], description="From the server's root.")
    trashed_at: Moment
    expires_at: Moment
    merged_into: int | None = Field(examples=[12], description="The image that took over its tags and marks.")

    @classmethod
    def of(cls, entry: Trashed) -> Self:
        derived = {"thumbnail": f"api/v1/trash/{entry.id}/thumbnail", "expires_at": entry.expires_at}
        return cls.model_validate(entry.image | vars(entry) | derived)


class Restored(BaseModel):
    restored: int = Field(examples=[3], description="How many images.")


class TrashList(BaseModel):
    items: list[TrashedImage]
    total: int = Field(examples=[1])
    next_cursor: str | None = Field(examples=[None])
