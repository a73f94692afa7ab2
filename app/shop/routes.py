"""The routes of feeds, the storefront and its experiments."""

import asyncio
from typing import Annotated, Literal

from fastapi import APIRouter, File, Request, Response, UploadFile
from pydantic import Field

from likewise.app.api.dependencies import TheLibrary, address_of
from likewise.app.api.guard import FROM_STOREFRONT
from likewise.app.api.policy import FILES, READ, WRITE, storefront
from likewise.app.common.schemas import Encoding, LensName, StrictModel
from likewise.app.shop import schemas

router = APIRouter(tags=["shop"])


@router.post("/events", openapi_extra=WRITE | storefront(cost=1), status_code=204)
async def report_event(event: schemas.Event, request: Request) -> Response:
    """Adds clicks to a search with the public key. Each counts once, however often it is reported."""
    state = request.app.state  # As with a search, FastAPI's own ways would add a fifth to the time.
    address = address_of(request) if FROM_STOREFRONT in request.scope else None
    await asyncio.get_running_loop().run_in_executor(
        state.reporters, state.library.report_event, event, address
    )
    return Response(status_code=204)


@router.get("/lenses/{name}/traffic", openapi_extra=READ)
def read_traffic(name: LensName, library: TheLibrary) -> schemas.Traffic:
    return library.read_traffic(name)


@router.put("/lenses/{name}/experiment", openapi_extra=WRITE)
def start_experiment(name: LensName, body: schemas.NewExperiment, library: TheLibrary) -> schemas.Traffic:
    """Interleaves two versions in the storefront's searches, until clicks show which people prefer."""
    return library.start_experiment(name, body)


@router.delete("/lenses/{name}/experiment", openapi_extra=WRITE)
def stop_experiment(name: LensName, library: TheLibrary) -> schemas.Traffic:
    """Its counts stay until the next one starts."""
    return library.stop_experiment(name)


class TableForm(StrictModel):
    file: UploadFile
    encoding: Encoding = None
    column: list[str] = Field([], max_length=200, description="Names a column, as in `file=Photo URL`.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal sign of prices.")


@router.post("/catalogue", openapi_extra=WRITE | FILES)
def import_catalogue(form: Annotated[TableForm, File()], library: TheLibrary) -> schemas.TableAnswer:
    """A shop's export, or a table whose `file` or `external_id` names images. It fetches no picture."""
    return library.import_catalogue(form.file.file, form.encoding, form.column, form.decimal)
