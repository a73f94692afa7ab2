"""The routes of searches, and exports of vectors."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Body, File, Query, Request, Response, UploadFile
from fastapi.openapi.models import Example
from fastapi.responses import StreamingResponse
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from likewise.app.api.dependencies import IdInPath, TheLibrary, VectorsInForm, address_of, raw_vectors
from likewise.app.api.guard import FROM_STOREFRONT
from likewise.app.api.policy import FILES, READ, storefront
from likewise.app.api.responses import PICTURE, IfNoneMatch, cacheable, pieces_of
from likewise.app.common.errors import InvalidRequest
from likewise.app.common.schemas import (
    DEFAULT_LENS,
    LARGEST_ID,
    VERSION_HELP,
    LensName,
    Token,
)
from likewise.app.images.schemas import Filter
from likewise.app.library import Library
from likewise.app.search import schemas
from likewise.app.shop import public_search as public
from likewise.storage.records.queries import LONGEST_TEXT

router = APIRouter(tags=["search"])


_EXAMPLES = {
    "by a library image": Example(value={"image_id": 12, "k": 20}),
    "by words": Example(value={"text": "a dog on a beach"}),
    "like this, but red": Example(value={"image_id": 12, "but": "red", "without": "stripes"}),
    "by several examples": Example(value={"examples": [{"image_id": 12}, {"image_id": 31}]}),
    "the next page, refined by marks": Example(
        value={"image_id": 12, "relevant": [31, 7], "irrelevant": [44], "exclude": [31, 7, 44]}
    ),
}


class SearchForm(Filter):
    file: UploadFile
    k: int = Field(20, ge=1, le=schemas.MOST_RESULTS)
    min_closeness: float = Field(0, ge=0, le=1, description=schemas.CLOSENESS_HELP)
    lens: LensName = DEFAULT_LENS
    metric_version: int | None = Field(None, ge=0, le=LARGEST_ID, description=VERSION_HELP)
    one_per_group: bool = Field(False, description=schemas.PER_GROUP_HELP)
    exact: bool = Field(False, description=schemas.EXACT_HELP)
    crop: str | None = Field(None, description="`left,top,right,bottom`, as shares from 0 to 1.")
    but: str | None = Field(None, max_length=LONGEST_TEXT, description=schemas.BUT_HELP)
    without: str | None = Field(None, max_length=LONGEST_TEXT, description=schemas.WITHOUT_HELP)
    vectors: VectorsInForm = None

    def search(self) -> schemas.PictureSearch:
        shared = {"k", "min_closeness", "lens", "metric_version", "one_per_group", "exact"}
        options = self.model_dump(include=shared)
        options |= {"but": self.but or None, "without": self.without or None}  # A form sends empty fields.
        options["vectors"] = raw_vectors(self.vectors)
        return schemas.PictureSearch(picture=self.file.file, filter=self, crop=_crop(self.crop), **options)


@router.post("/search", openapi_extra=READ | storefront(cost=1), response_model=schemas.Results)
async def search(
    body: Annotated[schemas.SearchBody, Body(openapi_examples=_EXAMPLES)], request: Request
) -> Response:
    """Teaches the lens nothing: `POST /feedback` does."""
    # FastAPI's own way to a thread and to a dependency would add a fifth to the time.
    state = request.app.state
    search_json = _searcher(request)
    if any(body.words) or body.examples or body.crop or body.vectors:
        # These store their query, and must not hold up the other searches while they wait to.
        content = await run_in_threadpool(search_json, body)
    else:
        content = await asyncio.get_running_loop().run_in_executor(state.searchers, search_json, body)
    return Response(content, media_type="application/json")


@router.post(
    "/search/upload", openapi_extra=READ | FILES | storefront(cost=10), response_model=schemas.Results
)
def search_by_upload(form: Annotated[SearchForm, File()], request: Request) -> Response:
    """The picture does not join the library. Its `query_id` lasts a day, or as long as feedback on it."""
    return Response(_searcher(request)(form.search()), media_type="application/json")


@router.get("/queries/{query_id}", openapi_extra=READ)
def read_query(query_id: Token, library: TheLibrary) -> schemas.QueryParts:
    return library.read_query(query_id)


@router.get(
    "/queries/{query_id}/examples/{n}/thumbnail",
    openapi_extra=READ,
    response_class=Response,
    responses=PICTURE,
)
def read_example_thumbnail(
    query_id: Token, n: IdInPath, library: TheLibrary, if_none_match: IfNoneMatch = None
) -> Response:
    """`n` is the position in the query's `examples`, from 0."""
    return cacheable(library.read_example_thumbnail(query_id, n), if_none_match)


def _searcher(request: Request) -> Callable[[schemas.SearchBody], bytes]:
    library: Library = request.app.state.library
    if FROM_STOREFRONT in request.scope:
        return partial(public.search_json, library, request.app.state.access.public, address_of(request))
    return library.search_json


def _crop(text: str | None) -> schemas.Crop | None:
    if not text:
        return None
    try:
        left, top, right, bottom = map(float, text.split(","))
    except ValueError:
        raise InvalidRequest("A crop is four numbers: left,top,right,bottom.") from None
    # The library checks the numbers, NaN included.
    return schemas.Crop.model_construct(left=left, top=top, right=right, bottom=bottom)


@router.get("/lenses/{name}/suggestions", openapi_extra=READ)
def suggest_queries(
    name: LensName, request: Annotated[schemas.SuggestionRequest, Query()], library: TheLibrary
) -> schemas.SuggestionList:
    """The library images that are most worth judging next as queries, best first."""
    return library.suggest_queries(name, request)


@router.get("/lenses/{name}/map", openapi_extra=READ)
def read_map(
    name: LensName, request: Annotated[schemas.MapRequest, Query()], library: TheLibrary
) -> schemas.Map:
    """A stable sample, with neighbours kept together. The layouts are aligned, so movement is learning."""
    return library.read_map(name, request)


_BYTES = "application/octet-stream"
_VERSION = "Likewise-Metric-Version"
_FILE: dict[int | str, dict[str, Any]] = {
    200: {"content": {_BYTES: {}}, "headers": {_VERSION: {"schema": {"type": "integer"}}}}
}
EmbeddingQuery = Annotated[schemas.EmbeddingRequest, Query()]


class EmbedForm(schemas.EmbeddingRequest):
    file: UploadFile
    lens: LensName = DEFAULT_LENS
    vectors: VectorsInForm = None


@router.get("/lenses/{name}/onnx", openapi_extra=READ, response_class=Response, responses=_FILE)
def export_onnx(name: LensName, request: EmbeddingQuery, library: TheLibrary) -> Response:
    """A model from an input (n, size) for each descriptor to vectors with the lens's Euclidean distances."""
    version, model = library.export_onnx(name, request)
    return Response(model, media_type=_BYTES, headers=_headers(name, version, "onnx"))


@router.get("/lenses/{name}/vectors", openapi_extra=READ, response_class=Response, responses=_FILE)
def read_vectors(name: LensName, request: EmbeddingQuery, library: TheLibrary) -> Response:
    """That output for every image of the lens: an .npy of records with the fields `id` and `vector`."""
    version, file = library.read_vectors(name, request)
    return StreamingResponse(pieces_of(file), media_type=_BYTES, headers=_headers(name, version, "npy"))


@router.post("/embed", openapi_extra=READ | FILES)
def embed_picture(form: Annotated[EmbedForm, File()], library: TheLibrary) -> schemas.Embedded:
    """That output for a picture from outside. Nothing is stored."""
    return library.embed_picture(form.lens, form, form.file.file, raw_vectors(form.vectors))


def _headers(lens: str, version: int, suffix: str) -> dict[str, str]:
    name = f"{quote(lens, safe='')}-{version}.{suffix}"
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{name}", _VERSION: str(version)}
