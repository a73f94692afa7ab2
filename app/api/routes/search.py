"""Routes that search by example and by words, and show what a query consists of."""

import asyncio
from typing import Annotated, Self

from fastapi import APIRouter, Body, File, Request, Response, UploadFile
from fastapi.openapi.models import Example
from pydantic import BaseModel, Field, model_validator
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool

from likewise.app.api.fields import (
    LARGEST_ID,
    Id,
    IdInPath,
    Ids,
    LensName,
    OwnId,
    Presented,
    Strict,
    TheLibrary,
    Token,
)
from likewise.app.api.routes.images import (
    PICTURE,
    CatalogueFields,
    Filter,
    IfNoneMatch,
    ThumbnailPath,
    cacheable_jpeg,
    thumbnail_path,
)
from likewise.app.errors import InvalidRequest
from likewise.app.ingest.uploads import Upload
from likewise.app.lenses.lenses import DEFAULT_LENS
from likewise.app.search.queries import ImageQuery, StoredQuery
from likewise.app.search.search import Ranking, SearchRequest
from likewise.app.services import Services
from likewise.features.regions import Region
from likewise.storage.blobs.base import content_hash
from likewise.storage.records.listing import ImageFilter
from likewise.storage.records.queries import LONGEST_TEXT, MOST_EXAMPLES


class Hit(CatalogueFields):
    id: int = Field(examples=[31])
    distance: float = Field(examples=[0.62], description="Comparable within one answer.")
    closeness: float = Field(
        examples=[0.41], description="1 is the query itself; 0 is no closer than half of the library."
    )
    name: str = Field(examples=["blue-dress.jpg"])
    width: int = Field(examples=[1080])
    height: int = Field(examples=[1440])
    thumbnail: ThumbnailPath


class Results(BaseModel):
    lens: str = Field(examples=[DEFAULT_LENS])
    metric_version: int = Field(examples=[3], description="0 is the lens without learning.")
    query_id: str | None = Field(None, description="Set unless the query is one library image.")
    items: list[Hit] = Field(description="Nearest first, ties by id, without the query's own images.")


def results(ranking: Ranking, query: ImageQuery | StoredQuery) -> Response:
    """`Results`, written directly: a model for each of 1,000 hits costs more than the search."""
    items = [
        {
            "id": image_id,
            "distance": distance,
            "closeness": closeness,
            "name": image.name,
            "width": image.width,
            "height": image.height,
            "thumbnail": thumbnail_path(image_id, image.sha256),
            "external_id": image.external_id,
            "group": image.group,
            "metadata": image.metadata,
        }
        for image_id, distance, closeness, image in ranking.items
    ]
    answer = {
        "lens": ranking.lens,
        "metric_version": ranking.metric_version,
        "query_id": query.public_id if isinstance(query, StoredQuery) else None,
        "items": items,
    }
    return Response(to_json(answer), media_type="application/json")


router = APIRouter(tags=["search"])

MOST_RESULTS = 1000
_PER_GROUP = "Each group's nearest image only, without the groups of the query and of `exclude`."
_EXACT = "Measure every image, even in a library that is large enough for an approximate index."
_VERSION = "An earlier version to search with, or 0 for no learning. Default: the active one."


class OneQuery(Strict):
    image_id: Id | None = Field(None, description="A library image as the query.")
    query_id: Token | None = Field(None, description="A query that an earlier search was given.")

    @model_validator(mode="after")
    def _has_one_query(self) -> Self:
        ways = [
            name
            for name in ("image_id", "external_id", "query_id", "text", "examples")
            if name in type(self).model_fields
        ]
        if sum(getattr(self, name) is not None for name in ways) != 1:
            raise ValueError(f"give exactly one of {', '.join(ways[:-1])} and {ways[-1]}")
        return self

    @property
    def query(self) -> ImageQuery | StoredQuery:
        return StoredQuery(self.query_id) if self.query_id else ImageQuery(self.image_id or 0)


class AboutAQuery(OneQuery):
    lens: LensName = DEFAULT_LENS


class Crop(Strict):
    """Shares from 0 to 1 of the picture as displayed."""

    left: float = Field(strict=True, examples=[0.25])
    top: float = Field(strict=True, examples=[0])
    right: float = Field(strict=True, examples=[0.75])
    bottom: float = Field(strict=True, examples=[0.5])


class SearchBody(AboutAQuery):
    external_id: OwnId | None = Field(None, description="A library image as the query, by your own id.")
    text: str | None = Field(
        None, max_length=LONGEST_TEXT, description="Words as the query, for a lens with `siglip`."
    )
    one_per_group: bool = Field(False, description=_PER_GROUP)
    examples: list[OneQuery] | None = Field(
        None,
        min_length=1,
        max_length=MOST_EXAMPLES,
        description="Several as one query, which gets a `query_id`.",
    )
    metric_version: Id | None = Field(None, description=_VERSION)
    k: int = Field(20, strict=True, ge=1, le=MOST_RESULTS, description="How many results.")
    exclude: Ids = Field([], description="Images to leave out, such as those of earlier pages.")
    relevant: Ids = Field([], description="Results marked right so far. They refine this search only.")
    irrelevant: Ids = Field([], description="Results marked wrong so far.")
    exact: bool = Field(False, description=_EXACT)
    filter: Filter | None = Field(None, description="Only these images are results.")
    crop: Crop | None = Field(None, description="A part of the query as a new one, which gets a `query_id`.")

    @model_validator(mode="after")
    def _crops_one_picture(self) -> Self:
        if self.crop and (self.examples or self.text is not None):
            raise ValueError("a crop needs image_id or query_id, not examples or text")
        return self


class SearchForm(Filter):
    file: UploadFile
    k: int = Field(20, ge=1, le=MOST_RESULTS)
    lens: LensName = DEFAULT_LENS
    metric_version: int | None = Field(None, ge=0, le=LARGEST_ID, description=_VERSION)
    one_per_group: bool = Field(False, description=_PER_GROUP)
    exact: bool = Field(False, description=_EXACT)
    crop: str | None = Field(None, description="`left,top,right,bottom`, as shares from 0 to 1.")

    def region(self) -> Region | None:
        if not self.crop:
            return None
        try:
            left, top, right, bottom = map(float, self.crop.split(","))
        except ValueError:
            raise InvalidRequest("A crop is four numbers: left,top,right,bottom.") from None
        return Region(left, top, right, bottom)


_EXAMPLES = {
    "by a library image": Example(value={"image_id": 12, "k": 20}),
    "by words": Example(value={"text": "a dog on a beach"}),
    "by several examples": Example(value={"examples": [{"image_id": 12}, {"image_id": 31}]}),
    "the next page, refined by marks": Example(
        value={"image_id": 12, "relevant": [31, 7], "irrelevant": [44], "exclude": [31, 7, 44]}
    ),
}


@router.post("/search", response_model=Results)
async def search(body: Annotated[SearchBody, Body(openapi_examples=_EXAMPLES)], request: Request) -> Response:
    """Teaches the lens nothing: `POST /feedback` does."""
    # FastAPI's own way to a thread and to a dependency would add a fifth to the time.
    state = request.app.state
    if body.text is not None or body.examples or body.crop:
        # These store their query, and must not hold up the other searches while they wait to.
        return await run_in_threadpool(_search, body, state.library)
    return await asyncio.get_running_loop().run_in_executor(state.searchers, _search, body, state.library)


def _search(body: SearchBody, library: Services) -> Response:
    wanted = library.catalogue.understood(body.filter.wanted()) if body.filter else ImageFilter()
    query = ImageQuery(library.browser.id_of(body.external_id)) if body.external_id else body.query
    if body.text is not None:
        query = library.queries.of_text(body.text, body.lens)
    if body.examples:
        query = library.queries.of_examples([part.query for part in body.examples])
    if body.crop:
        query = library.queries.of_region(query, body.lens, Region(**body.crop.model_dump()))
    request = SearchRequest(
        query,
        body.lens,
        body.k,
        body.exclude,
        body.relevant,
        body.irrelevant,
        body.metric_version,
        wanted,
        body.one_per_group,
        body.exact,
    )
    return results(library.search.rank(request), request.query)


@router.post("/search/upload", response_model=Results)
def search_by_upload(form: Annotated[SearchForm, File()], library: TheLibrary) -> Response:
    """The picture does not join the library. Its `query_id` lasts a day, or as long as feedback on it."""
    wanted = library.catalogue.understood(form.wanted())
    query = library.queries.of_upload(Upload("", form.file.file), form.lens, form.region())
    request = SearchRequest(
        query,
        form.lens,
        form.k,
        metric_version=form.metric_version,
        wanted=wanted,
        one_per_group=form.one_per_group,
        exact=form.exact,
    )
    return results(library.search.rank(request), query)


class QueryExample(Presented):
    image_id: int | None = Field(examples=[12], description="Null for a picture from outside.")


class Query(BaseModel):
    query_id: str
    text: str | None = Field(examples=[None], description="Of a query by words, which has no examples.")
    examples: list[QueryExample]


@router.get("/queries/{query_id}")
def read_query(query_id: Token, library: TheLibrary) -> Query:
    query = library.queries.get(query_id)
    return Query(
        query_id=query_id, text=query.text, examples=list(map(QueryExample.model_validate, query.examples))
    )


@router.get("/queries/{query_id}/examples/{n}/thumbnail", response_class=Response, responses=PICTURE)
def read_example_thumbnail(
    query_id: Token, n: IdInPath, library: TheLibrary, if_none_match: IfNoneMatch = None
) -> Response:
    """`n` is the position in the query's `examples`, from 0."""
    content = library.queries.thumbnail(query_id, n)
    return cacheable_jpeg(content, content_hash(content), if_none_match)
