"""Routes that download a set of images, or a list of it."""

import json
from itertools import chain
from typing import Any
from urllib.parse import unquote_to_bytes

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from pydantic import model_validator

from likewise.app import schemas
from likewise.app.api.fields import TheLibrary
from likewise.app.images.sets.downloads import Download

router = APIRouter(tags=["images"])


class DownloadedSet(schemas.ImageSet):
    """Either `ids` or a `filter`. A URL-encoded form may hold the same JSON in its one field, `set`."""

    @model_validator(mode="before")
    @classmethod
    def _from_a_form(cls, given: Any) -> Any:
        """Unwraps a form, which is the only post whose answer a browser streams to disk."""
        if not (isinstance(given, bytes) and given.startswith(b"set=")):
            return given
        try:
            return json.loads(unquote_to_bytes(given.removeprefix(b"set=").replace(b"+", b" ")))
        except (ValueError, RecursionError):
            raise ValueError("the form must have one field, `set`, that holds valid JSON") from None


@router.post("/images/zip", response_class=Response, responses={200: {"content": {"application/zip": {}}}})
def download_zip(chosen: DownloadedSet, library: TheLibrary) -> Response:
    """The originals, streamed. `MISSING.csv` in the zip lists those that cannot be read, if there are any."""
    return _attachment(library.download_zip(chosen), "likewise.zip", "application/zip")


@router.post("/images/csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def download_csv(chosen: DownloadedSet, library: TheLibrary) -> Response:
    """A row for each image: `id`, `path`, `tags`, `external_id` and `missing`."""
    return _attachment(library.download_csv(chosen), "likewise.csv", "text/csv")


def _attachment(download: Download, name: str, media_type: str) -> Response:
    # The first piece is made before the status is sent, so that a store that is down gives a 503.
    pieces = chain([next(download.pieces)], download.pieces)
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Cache-Control": "no-store"}
    return StreamingResponse(pieces, media_type=media_type, headers=headers)
