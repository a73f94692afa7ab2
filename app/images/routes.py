"""The routes of images, their tags, sets and trash."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Annotated, Any
from urllib.parse import quote, unquote_to_bytes

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import FileResponse, StreamingResponse
from pydantic import model_validator

from likewise.app.api.access_control import cookie_name
from likewise.app.api.dependencies import IdInPath, TheLibrary
from likewise.app.api.policy import READ, SIGNED, WRITE
from likewise.app.api.responses import (
    IMMUTABLE,
    OF_THIS_SESSION,
    REVALIDATE,
    IfNoneMatch,
    cacheable,
    gives,
    named,
    streamed,
)
from likewise.app.common.schemas import THUMBNAIL_VERSION_LENGTH, Items, OwnId, Page, Paging, TextCursor
from likewise.app.images import schemas
from likewise.app.images.sets.sheet import as_sheet
from likewise.features.sources.formats import PDF

router = APIRouter(tags=["images"])

# Whatever else a file's bytes could be read as, a browser must not run them.
_NEVER_RUN = "default-src 'none'; sandbox"
# A video that is opened in a tab of its own is fetched again by the browser's player, with our cookie.
_ONLY_PLAYED = "default-src 'none'; media-src 'self'; sandbox allow-same-origin"


@router.get("/images/{image_id}/thumbnail", openapi_extra=READ | SIGNED, **gives("image/*"))
def read_thumbnail(
    image_id: IdInPath,
    library: TheLibrary,
    request: Request,
    v: Annotated[str | None, Query(description="As in the image's `thumbnail`.")] = None,
    if_none_match: IfNoneMatch = None,
) -> Response:
    """Gives the picture as a JPEG of at most 256 pixels a side: upright, in sRGB, transparency on white."""
    jpeg = library.images.thumbnail(image_id)
    is_named = v == jpeg.identity[:THUMBNAIL_VERSION_LENGTH]
    # Chromium shows a fresh picture from its memory whatever `Vary` says, and so after signing out too.
    is_signed_in = cookie_name(request) in request.cookies
    return cacheable(jpeg, if_none_match, IMMUTABLE if is_named and not is_signed_in else REVALIDATE)


@router.get("/images/{image_id}/preview", openapi_extra=READ, **gives("image/*"))
def read_preview(image_id: IdInPath, library: TheLibrary, if_none_match: IfNoneMatch = None) -> Response:
    """Gives a JPEG of 1,600 pixels a side, or more for a panorama. Without the original, the thumbnail."""
    return cacheable(library.images.preview(image_id, if_none_match), if_none_match)


@router.get("/images/{image_id}/file", openapi_extra=READ, **gives("image/*", "video/*", "application/pdf"))
def read_file(
    image_id: IdInPath, library: TheLibrary, download: bool = False, if_none_match: IfNoneMatch = None
) -> Response:
    """Gives the original bytes; with `download`, as an attachment.

    For a shot or a page they are the whole video or document, of which `Range` may ask for a part.
    A PDF is always an attachment. `/preview` shows a page of it.
    """
    image = library.images.read(image_id)
    # The PDF viewers of Chromium and Firefox run a file's scripts whatever the policy below says.
    download |= image.format == PDF.name
    headers = OF_THIS_SESSION | {
        "Cache-Control": REVALIDATE,
        **named(image.name, "attachment" if download else "inline"),
        "Content-Security-Policy": _ONLY_PLAYED if image.kind == "video" else _NEVER_RUN,
        "X-Content-Type-Options": "nosniff",
    }
    if image.source:
        if if_none_match == (etag := f'"{image.sha256}"'):
            return Response(status_code=304, headers=headers | {"ETag": etag})
        row, path = library.files.source_path(image_id)
        return FileResponse(path, headers=headers | {"ETag": f'"{row.sha256}"'}, media_type=row.media_type)
    row, file = library.files.open_original(image_id)
    return streamed(file, row.media_type, headers | {"Content-Length": str(row.byte_size)})


@router.get("/images", openapi_extra=READ)
def list_images(listing: Annotated[schemas.Listing, Query()], library: TheLibrary) -> Page[schemas.Image]:
    """Lists the images that pass a filter."""
    return library.images.page(listing)


@router.post("/images/tag", openapi_extra=WRITE)
def tag_images(tagging: schemas.Tagging, library: TheLibrary) -> schemas.Tagged:
    """Adds and removes tags: of all the `ids` or none, or of every image that passes a `filter`."""
    return library.images.tag(tagging)


@router.post("/images/delete", openapi_extra=WRITE, status_code=204)
def delete_images(selection: schemas.AnySelection, library: TheLibrary) -> None:
    """Deletes images for good. With an unknown id, none goes.

    A shot or a page takes its whole video or document along.
    """
    library.images.delete(selection.ids)


@router.get("/images/{image_id}", openapi_extra=READ)
def read_image(image_id: IdInPath, library: TheLibrary) -> schemas.Image:
    """Gives an image's name, size, dates, tags and fields, and what the photo says of itself."""
    return library.images.read(image_id)


@router.delete("/images/{image_id}", openapi_extra=WRITE, status_code=204)
def delete_image(image_id: IdInPath, library: TheLibrary) -> None:
    """Deletes an image for good, with its marks. A file in an imported folder stays on disk.

    A shot or a page takes its whole video or document along.
    """
    library.images.delete([image_id])


@router.get("/tags", openapi_extra=READ)
def list_tags(among: Annotated[schemas.Filter, Query()], library: TheLibrary) -> Items[schemas.Label]:
    """Lists the tags by name, or the 5,000 most used. With a filter, those of the images that pass."""
    return library.images.tags(among)


@router.get("/hierarchies", openapi_extra=READ)
def list_hierarchies(library: TheLibrary) -> Items[schemas.Label]:
    """Lists the paths of keywords, such as `Animals|Birds`, or the 5,000 most used. Each filters as a tag."""
    return library.images.hierarchies()


@router.get("/cameras", openapi_extra=READ)
def list_cameras(library: TheLibrary) -> Items[schemas.Label]:
    """Lists the cameras that photos name, or the 5,000 most used."""
    return library.images.cameras()


@router.get("/folders", openapi_extra=READ)
def list_folders(library: TheLibrary) -> Items[schemas.Label]:
    """Lists the folders by name, or the 5,000 largest. A count includes the folders below."""
    return library.images.folders()


class DownloadedSet(schemas.ExportedSet):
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


@router.post("/images/zip", openapi_extra=READ, **gives("application/zip"))
def download_zip(chosen: DownloadedSet, library: TheLibrary) -> Response:
    """Streams the originals of a set as a zip. Its `MISSING.csv` lists any that cannot be read.

    A video or a document is in it once and whole, however many of its images the set has.
    """
    export = library.export(chosen)
    return _attachment(export.as_zip(), export.file_name("zip"), "application/zip")


@router.post("/images/csv", openapi_extra=READ, **gives("text/csv"))
def download_csv(chosen: DownloadedSet, library: TheLibrary) -> Response:
    """Lists a set as a table, with the columns `id`, `path`, `tags`, `external_id` and `missing`.

    A set with `closeness` also has `rank` and `closeness`, and a collection each member's `chance`.
    One with shots or pages has `start`, `end` and `page`.
    """
    export = library.export(chosen)
    return _attachment(export.as_table(), export.file_name("csv"), "text/csv")


@router.post("/images/html", openapi_extra=READ, **gives("text/html"))
def download_sheet(chosen: DownloadedSet, library: TheLibrary) -> Response:
    """Gives a contact sheet of up to 1,000 pictures: one file that holds them, and prints well."""
    export = library.export(chosen)
    return _attachment(iter([as_sheet(export)]), export.file_name("html"), "text/html")


def _attachment(pieces: Iterator[bytes], name: str, media_type: str) -> Response:
    # The first piece is made before the status is sent, so that a store that is down gives a 503.
    pieces = chain([next(pieces)], pieces)
    # `curl -J` knows only the plain form of a name.
    plain = re.sub(r"[^\w .,()#+-]", "_", name, flags=re.ASCII)
    exact = "" if plain == name else f"; filename*=UTF-8''{quote(name, safe='')}"
    headers = {"Content-Disposition": f'attachment; filename="{plain}"{exact}', "Cache-Control": "no-store"}
    return StreamingResponse(pieces, media_type=media_type, headers=headers)


@router.post("/trash", openapi_extra=WRITE, status_code=204)
def trash_images(selection: schemas.AnySelection, library: TheLibrary) -> None:
    """Deletes images so that they can be restored for 30 days. With an unknown id, none goes.

    A shot or a page takes its whole video or document along.
    """
    library.trash.put(selection.ids)


@router.get("/trash", openapi_extra=READ)
def list_trash(
    paging: Annotated[Paging[TextCursor], Query()], library: TheLibrary
) -> Page[schemas.TrashedImage]:
    """Lists the images in the trash, newest first. A video or a document is listed by its first image."""
    return library.trash.page(paging)


@router.delete("/trash", openapi_extra=WRITE, status_code=204)
def empty_trash(library: TheLibrary) -> None:
    """Deletes everything in the trash for good. Files in imported folders stay on disk."""
    library.trash.delete()


@router.post("/trash/restore", openapi_extra=WRITE, status_code=204)
def restore_images(selection: schemas.Selection, library: TheLibrary) -> None:
    """Brings images back with their ids, tags, fields and marks. For a merged copy, it undoes the merge.

    A 409 names those whose bytes or external id another image has. The others are restored all the same.
    """
    library.trash.restore(selection.ids)


@router.post("/trash/restore-all", openapi_extra=WRITE)
def restore_all_images(library: TheLibrary) -> schemas.Restored:
    """Brings back everything in the trash. A 409 names those that had to stay."""
    return library.trash.restore()


@router.post("/trash/delete", openapi_extra=WRITE, status_code=204)
def delete_from_trash(selection: schemas.Selection, library: TheLibrary) -> None:
    """Deletes images in the trash for good."""
    library.trash.delete(selection.ids)


@router.get("/trash/{image_id}/thumbnail", openapi_extra=READ, **gives("image/*"))
def read_trashed_thumbnail(
    image_id: IdInPath, library: TheLibrary, if_none_match: IfNoneMatch = None
) -> Response:
    """Gives the thumbnail of an image in the trash."""
    return cacheable(library.trash.thumbnail(image_id), if_none_match)


@router.patch("/images", openapi_extra=WRITE)
def describe_image_by_own_id(
    external_id: Annotated[OwnId, Query()], body: schemas.Description, library: TheLibrary
) -> schemas.Image:
    """Sets the catalogue fields of the image that has this external id."""
    return library.images.describe(external_id, body)


@router.patch("/images/{image_id}", openapi_extra=WRITE)
def describe_image(image_id: IdInPath, body: schemas.Description, library: TheLibrary) -> schemas.Image:
    """Sets an image's external id, group or metadata."""
    return library.images.describe(image_id, body)
