"""The routes of feeds, the storefront and its experiments."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, File, Request, Response, UploadFile

from likewise.app.api.dependencies import TheLibrary, address_of
from likewise.app.api.policy import FILES, FROM_STOREFRONT, READ, WRITE, storefront
from likewise.app.common.schemas import LensName
from likewise.app.shop import schemas

router = APIRouter(tags=["shop"])


@router.post("/events", openapi_extra=WRITE | storefront(cost=1), status_code=204)
async def report_event(event: schemas.Event, request: Request) -> Response:
    """Adds clicks to a search with the public key. Each counts once, however often it is reported.

    An image that the search did not show gives 422. One visitor's weight is bounded, but not the token's.
    """
    state = request.app.state  # As with a search, FastAPI's own ways would add a fifth to the time.
    address = address_of(request) if FROM_STOREFRONT in request.scope else None
    await asyncio.get_running_loop().run_in_executor(
        state.reporters, state.library.events.report, event, address
    )
    return Response(status_code=204)


@router.get("/lenses/{name}/traffic", openapi_extra=READ)
def read_traffic(name: LensName, library: TheLibrary) -> schemas.Traffic:
    """Counts the storefront's searches and clicks by day, and tells what its latest experiment says."""
    return library.traffic.read(name)


@router.put("/lenses/{name}/experiment", openapi_extra=WRITE)
def start_experiment(name: LensName, body: schemas.NewExperiment, library: TheLibrary) -> schemas.Traffic:
    """Interleaves two versions in the storefront's searches, until clicks show which people prefer."""
    return library.traffic.start_experiment(name, body)


@router.delete("/lenses/{name}/experiment", openapi_extra=WRITE)
def stop_experiment(name: LensName, library: TheLibrary) -> schemas.Traffic:
    """Ends the running experiment. Its counts stay until the next one starts."""
    return library.traffic.stop_experiment(name)


class TableForm(schemas.TableOptions):
    file: UploadFile


@router.post("/catalogue", openapi_extra=WRITE | FILES)
def import_catalogue(form: Annotated[TableForm, File()], library: TheLibrary) -> schemas.TableAnswer:
    """Sets images' fields from a shop's export, or from a table whose `file` or `external_id` names them."""
    return library.catalogue_import.run(form.file.file, form)
