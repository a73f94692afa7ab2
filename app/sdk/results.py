"""What `Library` and `Client` return beyond the REST API's own results. Later releases may add fields."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Annotated, Any, Protocol, Self, SupportsIndex, TypeVar, overload

from pydantic import BaseModel, BeforeValidator, Field

from likewise.app.collections import schemas as collections
from likewise.app.common.places import in_words
from likewise.app.common.text import jpeg_url
from likewise.app.copies import schemas as copies
from likewise.app.images import schemas as images
from likewise.app.ingest.schemas import UploadItem
from likewise.app.sdk.connection import Connection, Json
from likewise.app.sdk.errors import Error
from likewise.app.search import schemas as search

_MOST_SHOWN = 100
_PATH = "An imported image's file. Only `Library` knows it: no route shows a path of the server."


def _edges(box: Any) -> Any:
    return tuple(box.values()) if isinstance(box, dict) else box


Box = Annotated[tuple[float, float, float, float], BeforeValidator(_edges)]


class Added(UploadItem):
    """What became of one file."""


@dataclass(frozen=True, kw_only=True)
class Imported:
    """What an import did: `added`, `refused`, `repeats`, `deleted_earlier` and `unused_sidecars`.

    `waiting_videos` counts those that need the extra `video`.
    """

    added: int  # images, and so each shot and page
    refused: dict[str, str]  # reasons by path
    repeats: int = 0  # files with the same bytes as another in the folder
    deleted_earlier: int = 0  # files that were passed over. `Client` uploads those too.
    waiting_videos: int = 0  # for the extra `video`. `Client` has them in `refused`.
    unused_sidecars: dict[str, str] = field(
        default_factory=dict
    )  # reasons by path, of what `Client` uploaded


class Image(images.Image):
    """An image of the library, with its `path`."""

    path: Path | None = Field(default=None, description=_PATH)


class Hit(search.Hit):
    """One result of a search, with its `path`. Its `box` is a tuple of left, top, right and bottom."""

    box: Box | None = None  # type: ignore[assignment]
    path: Path | None = Field(default=None, description=_PATH)


class Results(search.Results):
    items: list[Hit]  # type: ignore[assignment]


class Copies(BaseModel):
    images: list[Image]


class Match(copies.Match):
    """An image that a picture is a copy of. Its boxes are tuples of left, top, right and bottom."""

    query_box: Box  # type: ignore[assignment]
    image_box: Box  # type: ignore[assignment]


class Collection(collections.Collection):
    """A collection, with the `precision` and `recall` of its `estimate`."""

    @property
    def precision(self) -> float | None:
        return self.estimate.precision

    @property
    def recall(self) -> float | None:
        return self.estimate.recall


class _Pictured(Protocol):
    id: int
    name: str
    thumbnail: str
    source: images.Source


Shown = TypeVar("Shown", bound=_Pictured)


class Gallery(list[Shown]):
    """A list of images, which a notebook shows as thumbnails with their ids."""

    def __init__(self, items: Iterable[Shown], api: Connection) -> None:
        super().__init__(items)
        self._api = api

    @overload
    def __getitem__(self, index: SupportsIndex) -> Shown: ...

    @overload
    def __getitem__(self, index: slice) -> Self: ...

    def __getitem__(self, index: SupportsIndex | slice) -> Shown | Self:
        if not isinstance(index, slice):
            return super().__getitem__(index)
        part = type(self).__new__(type(self))
        part.extend(super().__getitem__(index))
        vars(part).update(vars(self))
        return part

    def _repr_html_(self) -> str:
        more = f"<p>and {len(self) - _MOST_SHOWN:,} more</p>" if len(self) > _MOST_SHOWN else ""
        figures = "".join(map(self._figure, self[:_MOST_SHOWN])) or "No images."
        return f'<div style="display:flex;flex-wrap:wrap;gap:8px">{figures}{more}</div>'

    def _figure(self, image: Shown) -> str:
        # The trash lists whole files.
        place = "" if isinstance(image, images.TrashedImage) else in_words(image.source)
        source, name = "", escape(image.name)
        with suppress(Error):  # The image may be gone, or the library closed.
            content = self._api.content(image.thumbnail.removeprefix("api/v1/"))
            source = jpeg_url(content)
        closeness, outline = (
            (f" · {image.closeness:.0%}", _outline(image.box)) if isinstance(image, Hit) else ("", "")
        )
        return (
            '<figure style="margin:0"><div style="position:relative;width:fit-content">'
            f'<img src="{source}" alt="{name}" title="{name}" style="height:112px;display:block">'
            f"{outline}</div>"
            f"<figcaption>id {image.id}{place}{closeness}</figcaption></figure>"
        )


def _outline(box: Box | None) -> str:
    if not box:
        return ""
    inset = " ".join(f"{share:.1%}" for share in (box[1], 1 - box[2], 1 - box[3], box[0]))
    return f'<div style="position:absolute;inset:{inset};border:2px solid #fc0"></div>'


class Hits(Gallery[Hit]):
    """A search's results, nearest first, with its `lens`, `metric_version`, `query_id` and `search_id`.

    `aspects` has the shares that they were ranked by, if by a mix, and `total` how many were sorted by date.
    """

    def __init__(self, results: Results, query: Json, options: Json, api: Connection) -> None:
        super().__init__(results.items, api)
        self.lens, self.metric_version = results.lens, results.metric_version
        self.query_id, self.search_id = results.query_id, results.search_id
        self.stand_in, self.waiting = results.stand_in, results.waiting
        self.aspects, self.total = results.aspects, results.total
        self._query = {"query_id": results.query_id} if results.query_id else query
        self._options = options

    def _as_set_query(self) -> Json:
        """Names the query for an export. A stored one has its words and examples."""
        if self.query_id:
            return {"query_ids": [self.query_id]}
        return {
            "image_ids": [self._query[name] for name in ("image_id", "external_id") if name in self._query]
        }
