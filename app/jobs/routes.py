"""The routes of background work."""

from fastapi import APIRouter

from likewise.app.api.dependencies import IdInPath, TheLibrary
from likewise.app.api.policy import READ
from likewise.app.jobs import schemas

router = APIRouter(tags=["jobs"])


@router.get("/jobs/{job_id}", openapi_extra=READ)
def read_job(job_id: IdInPath, library: TheLibrary) -> schemas.Job:
    """Reads a job. A finished one is kept for a week."""
    return library.jobs.get(job_id)
