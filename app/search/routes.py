"""The routes of searches, and exports of vectors."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Body, File, Query, Request, Response, UploadFile
from fastapi.openapi.models import Example
from pydantic import Field
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool

from likewise.app.api.dependencies import IdInPath, TheLibrary, VectorsInForm, address_of, raw_vectors
from likewise.app.api.policy import FILES, FROM_STOREFRONT, READ, storefront
from likewise.app.api.responses import IfNoneMatch, cacheable, gives, named, streamed
from likewise.app.common.schemas import (
    DEFAULT_LENS,
    LARGEST_ID,
    VERSION_HELP,
    Box,
    Items,
    LensName,
    Token,
    checked_aspects,
)
from likewise.app.images.schemas import Filter
from likewise.app.lenses.schemas import DescriptorName
from likewise.app.library import Library
from likewise.app.search import schemas

router = APIRouter(tags=["search"])

_EXAMPLES = {
    "by a library image": Example(value={"image_id": 12, "k": 20}),
    "by words": Example(value={"text": "a dog on a beach"}),
    "by colour and shape": Example(value={"image_id": 12, "aspects": {"colour": 2, "shape": 1}}),
    "by a colour": Example(value={"colour": "#aa3311"}),
    "like this, but red": Example(value={"image_id": 12, "but": "red", "without": "stripes"}),
    "for a thing inside pictures": Example(
        value={
            "image_id": 12,
            "crop": {"left": 0.25, "top": 0.5, "right": 0.5, "bottom": 0.9},
            "inside": True,
        }
    ),
    "by several examples": Example(value={"examples": [{"image_id": 12}, {"image_id": 31}]}),
    "the next page, refined by marks": Example(
        value={"image_id": 12, "relevant": [31, 7], "irrelevant": [44], "exclude": [31, 7, 44]}
    ),
}


class SearchForm(Filter):
    file: UploadFile
    k: int = Field(20, ge=1, le=schemas.MOST_RESULTS)
    min_closeness: float = Field(0, ge=0, le=1, description=schemas.CLOSENESS_HELP)
    sort: schemas.Sort = Field("closeness", description=schemas.SORT_HELP)
    order: schemas.Order = Field("desc", description=schemas.ORDER_HELP)
    lens: LensName = DEFAULT_LENS
    metric_version: int | None = Field(None, ge=0, le=LARGEST_ID, description=VERSION_HELP)
    one_per_group: bool = Field(False, description=schemas.PER_GROUP_HELP)
    one_per_source: bool = Field(False, description=schemas.PER_SOURCE_HELP)
    exact: bool = Field(False, description=schemas.EXACT_HELP)
    crop: str | None = Field(None, description="`left,top,right,bottom`, as shares from 0 to 1.")
    inside: bool = Field(False, description=schemas.INSIDE_HELP)
    but: str | None = Field(None, max_length=schemas.LONGEST_TEXT, description=schemas.BUT_HELP)
    without: str | None = Field(None, max_length=schemas.LONGEST_TEXT, description=schemas.WITHOUT_HELP)
    aspects: str | None = Field(None, max_length=1000, description=f"{schemas.ASPECTS_HELP} As JSON.")
    vectors: VectorsInForm = None

    def search(self) -> schemas.PictureSearch:
        shared = {"k", "min_closeness", "sort", "order", "lens", "metric_version", "exact"}
        options = self.model_dump(include=shared | {"one_per_group", "one_per_source"})
        options |= {"but": self.but or None, "without": self.without or None}  # A form sends empty fields.
        options["vectors"] = raw_vectors(self.vectors)
        options["aspects"] = checked_aspects(self.aspects) if self.aspects else None
        options |= {"crop": Box.from_text(self.crop) if self.crop else None, "inside": self.inside}
        return schemas.PictureSearch(picture=self.file.file, filter=self, **options)


@router.post("/search", openapi_extra=READ | storefront(cost=1), response_model=schemas.Results)
async def search(
    body: Annotated[schemas.SearchBody, Body(openapi_examples=_EXAMPLES)], request: Request
) -> Response:
    """Finds the images most like a library image, several examples, vectors, words or a colour.

    It teaches the lens nothing: `POST /feedback` does.
    """
    # FastAPI's own way to a thread and to a dependency would add a fifth to the time.
    words = body.text or body.but or body.without
    if words or body.colour or body.examples or body.crop or body.inside or body.vectors:
        # These store their query, and must not hold up the other searches while they wait to.
        return await run_in_threadpool(_answer, request, body)
    searchers = request.app.state.searchers
    return await asyncio.get_running_loop().run_in_executor(searchers, _answer, request, body)


@router.post(
    "/search/upload", openapi_extra=READ | FILES | storefront(cost=10), response_model=schemas.Results
)
def search_by_upload(form: Annotated[SearchForm, File()], request: Request) -> Response:
    """Searches with a picture that does not join the library. Its `query_id` lasts a day, or while used."""
    return _answer(request, form.search())


@router.get("/queries/{query_id}", openapi_extra=READ, response_model_exclude_defaults=True)
def read_query(query_id: Token, library: TheLibrary) -> schemas.QueryParts:
    """Tells the words and the examples of a stored query."""
    return library.queries.get(query_id)


@router.get("/queries/{query_id}/examples/{n}/thumbnail", openapi_extra=READ, **gives("image/*"))
def read_example_thumbnail(
    query_id: Token, n: IdInPath, library: TheLibrary, if_none_match: IfNoneMatch = None
) -> Response:
    """Gives the thumbnail of one of a query's `examples`, which `n` counts from 0."""
    return cacheable(library.queries.thumbnail(query_id, n), if_none_match)


def _answer(request: Request, body: schemas.SearchBody) -> Response:
    library: Library = request.app.state.library
    if FROM_STOREFRONT in request.scope:
        results = library.storefront.search(body, request.app.state.access.public, address_of(request))
    else:
        results = library.search.run(body).plain()
    return Response(to_json(results), media_type="application/json")


@router.get("/lenses/{name}/suggestions", openapi_extra=READ)
def suggest_queries(
    name: LensName, request: Annotated[schemas.SuggestionRequest, Query()], library: TheLibrary
) -> Items[schemas.Suggestion]:
    """Suggests the library images that are most worth judging next as queries, best first."""
    return library.explorer.suggestions(name, request)


@router.get("/lenses/{name}/map", openapi_extra=READ)
def read_map(
    name: LensName, request: Annotated[schemas.MapRequest, Query()], library: TheLibrary
) -> schemas.Map:
    """Lays out a sample of the library before and after learning. The two layouts are aligned."""
    return library.explorer.map(name, request)


_BYTES = "application/octet-stream"
_VERSION = "Likewise-Metric-Version"
_FILE = gives(_BYTES, headers={_VERSION: {"schema": {"type": "integer"}}})
EmbeddingQuery = Annotated[schemas.EmbeddingRequest, Query()]


class EmbedForm(schemas.EmbeddingRequest):
    file: UploadFile
    lens: LensName = DEFAULT_LENS
    vectors: VectorsInForm = None


@router.get("/lenses/{name}/onnx", openapi_extra=READ, **_FILE)
def export_onnx(name: LensName, request: EmbeddingQuery, library: TheLibrary) -> Response:
    """Exports an ONNX model from each descriptor's raw vectors to vectors with the lens's distances."""
    version, model = library.search_exports.onnx(name, request)
    return Response(model, media_type=_BYTES, headers=_headers(name, version, "onnx"))


@router.get("/lenses/{name}/vectors", openapi_extra=READ, **_FILE)
def read_vectors(name: LensName, request: EmbeddingQuery, library: TheLibrary) -> Response:
    """Exports every image's vector under the lens, as an .npy of records with `id` and `vector`."""
    version, file = library.search_exports.lens_records(name, request)
    return streamed(file, _BYTES, _headers(name, version, "npy"))


@router.get("/descriptors/{name}/vectors", openapi_extra=READ, **gives(_BYTES))
def read_raw_vectors(name: DescriptorName, library: TheLibrary) -> Response:
    """Exports every image's raw vector of a descriptor, as an .npy of records with `id` and `vector`.

    It computes up to 1,000 that are lacking, but starts no network that no lens has: that gives 409.
    """
    return streamed(library.search_exports.raw_records(name), _BYTES)


@router.post("/embed", openapi_extra=READ | FILES)
def embed_picture(form: Annotated[EmbedForm, File()], library: TheLibrary) -> schemas.Embedded:
    """Gives the vector of a picture from outside under a lens. Nothing is stored."""
    return library.search_exports.embed(form.lens, form, form.file.file, raw_vectors(form.vectors) or {})


def _headers(lens: str, version: int, suffix: str) -> dict[str, str]:
    return named(f"{lens}-{version}.{suffix}") | {_VERSION: str(version)}
