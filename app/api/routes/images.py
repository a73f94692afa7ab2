"""Routes that list, show, tag and delete images."""

from collections.abc import Iterator
from datetime import date, datetime
from typing import Annotated, Any, BinaryIO, Literal, Self
from urllib.parse import quote

from fastapi import APIRouter, Header, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field, model_validator

from likewise.app.api.fields import (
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
from likewise.app.images.browse import MOST_LABELS, TaggedImage
from likewise.storage.records.listing import ImageFilter, Sort

router = APIRouter(tags=["images"])

IfNoneMatch = Annotated[str | None, Header(include_in_schema=False)]
PICTURE: dict[int | str, dict[str, Any]] = {200: {"content": {"image/*": {}}}}
ThumbnailPath = Annotated[
    str,
    Field(examples=["api/v1/images/12/thumbnail?v=9f86d081884c"], description="From the server's root."),
]

_VERSION_LENGTH = 12
# Browsers keep it, and ask before use: another library at the same address has the same ids.
_REVALIDATE = "private, max-age=0, must-revalidate"
_IMMUTABLE = "private, max-age=31536000, immutable"


def thumbnail_path(image_id: int, sha256: str) -> str:
    """It names the content, so that a browser need never ask again."""
    return f"api/v1/images/{image_id}/thumbnail?v={sha256[:_VERSION_LENGTH]}"


def cacheable_jpeg(content: bytes, identity: str, cached: str | None, policy: str = _REVALIDATE) -> Response:
    headers = {"ETag": f'"{identity}"', "Cache-Control": policy}
    if cached == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(content, media_type="image/jpeg", headers=headers)


@router.get("/images/{image_id}/thumbnail", response_class=Response, responses=PICTURE)
def read_thumbnail(
    image_id: IdInPath,
    library: TheLibrary,
    v: Annotated[str | None, Query(description="As in the image's `thumbnail`.")] = None,
    if_none_match: IfNoneMatch = None,
) -> Response:
    """The whole picture as a JPEG of at most 256 pixels a side: upright, in sRGB, transparency on white."""
    image, content = library.files.thumbnail(image_id)
    policy = _IMMUTABLE if v == image.sha256[:_VERSION_LENGTH] else _REVALIDATE
    return cacheable_jpeg(content, image.sha256, if_none_match, policy)


@router.get("/images/{image_id}/preview", response_class=Response, responses=PICTURE)
def read_preview(image_id: IdInPath, library: TheLibrary, if_none_match: IfNoneMatch = None) -> Response:
    """As the thumbnail, at up to 1,600 pixels a side. While the original is offline, the thumbnail itself."""
    sha256 = library.browser.get(image_id).image.sha256
    identity = f"{sha256}-preview"
    if if_none_match == f'"{identity}"':
        return cacheable_jpeg(b"", identity, if_none_match)
    if content := library.files.preview(image_id):
        return cacheable_jpeg(content, identity, if_none_match)
    # Under another tag, so that the browser takes the real preview once the original is back.
    return cacheable_jpeg(library.files.thumbnail(image_id)[1], sha256, if_none_match)


@router.get("/images/{image_id}/file", response_class=Response, responses=PICTURE)
def read_file(image_id: IdInPath, library: TheLibrary, download: bool = False) -> Response:
    """The original bytes; with `download`, as an attachment."""
    disposition = "attachment" if download else "inline"
    image, file = library.files.open_original(image_id)
    headers = {
        "Content-Length": str(image.byte_size),
        "Content-Disposition": f"{disposition}; filename*=UTF-8''{quote(image.name, safe='')}",
        # Whatever else the bytes could be read as, a browser must not run them.
        "Content-Security-Policy": "default-src 'none'; sandbox",
        "X-Content-Type-Options": "nosniff",
    }
    return StreamingResponse(_pieces(file), media_type=image.media_type, headers=headers)


def _pieces(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while piece := file.read(1 << 20):
            yield piece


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
    wanted = library.catalogue.understood(listing.wanted())
    page = library.browser.page(
        wanted, listing.sort, descending, listing.limit, listing.cursor, listing.offset
    )
    return ImageList(items=list(map(Image.of, page.items)), total=page.total, next_cursor=page.next_cursor)


@router.post("/images/tag", status_code=204)
def tag_images(tagging: Tagging, library: TheLibrary) -> None:
    library.browser.tag(tagging.ids, tagging.add, tagging.remove)


@router.post("/images/delete", status_code=204)
def delete_images(selection: Selection, library: TheLibrary) -> None:
    """All of them, or none if one does not exist."""
    library.browser.delete(selection.ids)


@router.get("/images/{image_id}")
def read_image(image_id: IdInPath, library: TheLibrary) -> Image:
    return Image.of(library.browser.get(image_id))


@router.delete("/images/{image_id}", status_code=204)
def delete_image(image_id: IdInPath, library: TheLibrary) -> None:
    """Removes the image from every lens, with its marks. A file in an imported folder stays on disk."""
    library.browser.delete([image_id])


class Label(BaseModel):
    name: str = Field(examples=["summer"])
    count: int = Field(examples=[42], description="How many images a filter by it finds.")


class LabelList(BaseModel):
    items: list[Label] = Field(description=f"By name; the largest {MOST_LABELS:,} if there are more.")


@router.get("/tags")
def list_tags(library: TheLibrary) -> LabelList:
    return LabelList(items=[Label(name=name, count=count) for name, count in library.browser.tags()])


@router.get("/folders")
def list_folders(library: TheLibrary) -> LabelList:
    """Every folder and its ancestors. A count includes the folders below."""
    return LabelList(items=[Label(name=name, count=count) for name, count in library.browser.folders()])
