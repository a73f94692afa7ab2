"""Searching by example and by words."""

import asyncio
from typing import Annotated, Self

from fastapi import APIRouter, Body, File, Request, Response, UploadFile
from fastapi.openapi.models import Example
from pydantic import Field, model_validator
from starlette.concurrency import run_in_threadpool

from app.api.fields import LARGEST_ID, Id, Ids, LensName, OwnId, Strict, TheLibrary, Token
from app.api.images import Filter
from app.api.results import Results, results
from app.bootstrap import Library
from app.errors import InvalidRequest
from app.services.lenses import DEFAULT_LENS
from app.services.search import SearchRequest
from app.services.upload_types import Upload
from features.regions import Region
from storage.filters import ImageFilter
from storage.queries import LONGEST_TEXT, MOST_EXAMPLES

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
    def query(self) -> int | str:
        return self.query_id or self.image_id or 0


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


def _search(body: SearchBody, library: Library) -> Response:
    wanted = library.products.understood(body.filter.wanted()) if body.filter else ImageFilter()
    query = library.catalogue.id_of(body.external_id) if body.external_id else body.query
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
    wanted = library.products.understood(form.wanted())
    token = library.queries.of_upload(Upload("", form.file.file), form.lens, form.region())
    request = SearchRequest(
        token,
        form.lens,
        form.k,
        metric_version=form.metric_version,
        wanted=wanted,
        one_per_group=form.one_per_group,
        exact=form.exact,
    )
    return results(library.search.rank(request), token)
