"""The routes of the index of regions. A search inside pictures is `POST /search` with `inside`."""

from fastapi import APIRouter

from likewise.app.api.dependencies import IdInPath, TheLibrary
from likewise.app.api.policy import READ, WRITE
from likewise.app.common.schemas import Items, Token
from likewise.app.jobs.schemas import IndexChange, IndexState
from likewise.app.regions.schemas import Region

router = APIRouter(tags=["regions"])


@router.get("/regions", openapi_extra=READ)
def read_regions(library: TheLibrary) -> IndexState:
    """Tells whether the index of regions is on, and how many images it holds."""
    return library.regions.state()


@router.put("/regions", openapi_extra=WRITE)
def put_regions(change: IndexChange, library: TheLibrary) -> IndexState:
    """Turns the index of regions on or off. It is built in the background, and downloads 88 MB once."""
    return library.regions.set_enabled(change.enabled)


@router.get("/images/{image_id}/regions", openapi_extra=READ)
def list_image_regions(image_id: IdInPath, library: TheLibrary) -> Items[Region]:
    """Lists the things in an image, the smallest first. A search `inside` by such a box is the quickest."""
    return library.things.of_image(image_id)


@router.get("/queries/{query_id}/regions", openapi_extra=READ)
def list_query_regions(query_id: Token, library: TheLibrary) -> Items[Region]:
    """Lists the things in the one picture of a stored query, the smallest first."""
    return library.things.of_query(query_id)
