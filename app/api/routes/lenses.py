"""Routes of lenses, their metric versions and their jobs."""

from typing import Annotated

from fastapi import APIRouter, Body, Query
from fastapi.openapi.models import Example

from likewise.app import schemas
from likewise.app.api.fields import IdInPath, TheLibrary
from likewise.app.schemas import LensName

router = APIRouter(tags=["lenses"])

_EXAMPLES = {
    "the defaults": Example(value={}),
    "colour alone, adapted on request": Example(
        value={"descriptors": ["ccv", "histogram"], "learner": "bed", "adapt_after": None}
    ),
}


@router.get("/lenses")
def list_lenses(library: TheLibrary) -> schemas.LensList:
    return library.list_lenses()


@router.get("/lenses/{name}")
def read_lens(name: LensName, library: TheLibrary) -> schemas.Lens:
    return library.read_lens(name)


@router.put("/lenses/{name}")
def put_lens(
    name: LensName, body: Annotated[schemas.LensBody, Body(openapi_examples=_EXAMPLES)], library: TheLibrary
) -> schemas.Lens:
    """Creates the lens, or changes it. Its feedback is kept."""
    return library.put_lens(name, body)


@router.delete("/lenses/{name}", status_code=204)
def delete_lens(name: LensName, library: TheLibrary) -> None:
    """Also deletes its feedback."""
    library.delete_lens(name)


@router.post("/lenses/{name}/adapt", status_code=202)
def adapt_lens(name: LensName, library: TheLibrary) -> schemas.JobStarted:
    """Searches go on meanwhile. When the job is `done`, they use its result."""
    return library.adapt_lens(name)


@router.get("/jobs/{job_id}")
def read_job(job_id: IdInPath, library: TheLibrary) -> schemas.Job:
    return library.read_job(job_id)


@router.get("/lenses/{name}/versions")
def list_versions(name: LensName, library: TheLibrary) -> schemas.VersionList:
    """Oldest first, from version 0."""
    return library.list_versions(name)


@router.put("/lenses/{name}/pin")
def pin_version(name: LensName, pin: schemas.Pin, library: TheLibrary) -> schemas.Lens:
    """Searches use this version until the pin is released. Adaptation goes on making new ones."""
    return library.pin_version(name, pin)


@router.delete("/lenses/{name}/pin")
def release_pin(name: LensName, library: TheLibrary) -> schemas.Lens:
    """Searches use the result of the newest adaptation again."""
    return library.release_pin(name)


@router.post("/lenses/{name}/reset")
def reset_lens(name: LensName, library: TheLibrary) -> schemas.Lens:
    """Withdraws all feedback and pairs, and drops the learned versions and the pin. The settings stay."""
    return library.reset_lens(name)


@router.get("/lenses/{name}/map")
def read_map(
    name: LensName, request: Annotated[schemas.MapRequest, Query()], library: TheLibrary
) -> schemas.Map:
    """A stable sample, with neighbours kept together. The layouts are aligned, so movement is learning."""
    return library.read_map(name, request)
