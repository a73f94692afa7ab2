"""The routes of uploads and imported folders."""

import json
import math
import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, File, Query, UploadFile
from fastapi.responses import JSONResponse
from pydantic import Field

from likewise.app.api.dependencies import IdInPath, TheLibrary
from likewise.app.api.policy import FILES, READ, WRITE
from likewise.app.common import limits
from likewise.app.common.errors import InvalidRequest
from likewise.app.common.schemas import IdCursor, OwnId, Page, Paging, StrictModel
from likewise.app.common.text import clean
from likewise.app.images.schemas import Image
from likewise.app.ingest import schemas
from likewise.app.ingest.uploaded_sidecars import travelling_together
from likewise.app.ingest.uploads import Upload
from likewise.storage.records.catalogue import CatalogueFields

router = APIRouter(tags=["ingest"])


@router.get("/library/refused", openapi_extra=READ)
def list_refused_files(
    paging: Annotated[Paging[IdCursor], Query()], library: TheLibrary
) -> Page[schemas.RefusedFile]:
    """Lists what imports could not read. An entry goes when an import finds it mended, gone or excluded."""
    return library.known_files.refused(paging)


@router.get("/library/deleted", openapi_extra=READ)
def list_deleted_files(
    paging: Annotated[Paging[schemas.Label], Query()], library: TheLibrary
) -> Page[schemas.DeletedFile]:
    """Lists the files that imports pass over, because their images were deleted or replaced."""
    return library.known_files.deleted(paging)


@router.post("/library/deleted/admit", openapi_extra=WRITE)
def admit_deleted_files(admitting: schemas.Admitting, library: TheLibrary) -> schemas.Admitted:
    """Imports files that imports pass over. An image that is in the trash keeps its id, tags and marks."""
    return library.known_files.admit(admitting)


_EACH = "Give it once for all files, or once for each in their order. Empty means none."
_MODIFIED = (
    "When the file was last changed, in seconds since 1970. It dates a picture that has no other date."
)
_CLOCK_SKEW_SECONDS = 86_400


class Files(StrictModel):
    files: list[UploadFile] = Field(
        min_length=1,
        description="Pictures, videos, documents and sidecars. A file name may begin with a folder.",
    )
    external_id: list[str] = Field([], description="Your own id, once for each file. Empty means none.")
    group: list[str] = Field([], description=f"The product that the file shows. {_EACH}")
    metadata: list[str] = Field([], description=f"A JSON object. {_EACH}")
    modified: list[str] = Field([], description=f"{_MODIFIED} {_EACH}")

    def uploads(self) -> list[Upload]:
        uploads = []
        columns = (self._for_each_file(name) for name in ("external_id", "group", "metadata", "modified"))
        for file, external_id, group, metadata, modified in zip(self.files, *columns, strict=True):
            fields = CatalogueFields()
            if external_id:
                fields["external_id"] = clean(external_id)
            if group:
                fields["group"] = clean(group)
            if metadata:
                fields["metadata"] = _json_object(metadata)
            # Browsers escape a quote, but no percent sign: `a%20b` is the name itself.
            filename = (file.filename or "").replace("%22", '"')
            uploads.append(Upload(filename, file.file, fields, _file_date(modified)))
        return uploads

    def _for_each_file(self, name: str) -> list[str]:
        values: list[str] = getattr(self, name)
        if len(values) == len(self.files):
            return values
        if not any(values) or (len(values) == 1 and name != "external_id"):
            return (values[:1] or [""]) * len(self.files)
        raise InvalidRequest(f"There are {len(self.files)} files, but {len(values)} values of `{name}`.")


class OneFile(StrictModel):
    file: UploadFile
    modified: str = Field("", description=_MODIFIED)


class Upsert(OneFile):
    external_id: OwnId
    group: OwnId | None = None
    metadata: str | None = Field(None, description="A JSON object.")

    def upload(self) -> Upload:
        given = {name: [value] for name, value in self if name != "file" and value is not None}
        return Files(files=[self.file], **given).uploads()[0]


@router.post(
    "/images",
    openapi_extra=WRITE | FILES,
    response_model=schemas.UploadAnswer,
    responses={422: {"model": schemas.NothingAccepted}},
    form_limits={"max_files": limits.FILES, "max_fields": 4 * limits.FILES},
)
def upload_images(form: Annotated[Files, File()], library: TheLibrary) -> schemas.UploadAnswer | JSONResponse:
    """Adds files, which are searchable at once. One bad file does not fail the others.

    A video or a document is read before the answer, and its `id` is its first image. A lens with a network
    finds its images once it has described them.
    """
    answer = schemas.UploadAnswer(items=library.uploads.add_with_sidecars(form.uploads()))
    if all(item.status == "rejected" for item in answer.items):
        detail = f"No file was accepted. {answer.items[0].filename}: {answer.items[0].error}"
        return JSONResponse(schemas.NothingAccepted(detail=detail, items=answer.items).model_dump(), 422)
    return answer


@router.post("/images/upload-groups", openapi_extra=WRITE)
def group_uploads(names: schemas.Filenames) -> schemas.FileGroups:
    """Tells which files must be uploaded in one request, so that each sidecar finds its picture."""
    return schemas.FileGroups(groups=travelling_together(names.filenames))


@router.put("/images", openapi_extra=WRITE | FILES)
def upsert_image(form: Annotated[Upsert, File()], library: TheLibrary) -> Image:
    """Adds the file, or replaces the picture with this external id. A field that is left out is kept."""
    return library.replacements.upsert(form.upload())


@router.put("/images/{image_id}/file", openapi_extra=WRITE | FILES)
def replace_picture(image_id: IdInPath, form: Annotated[OneFile, File()], library: TheLibrary) -> Image:
    """Replaces an image's picture. It keeps its id, name, tags, catalogue fields and marks.

    For a shot or a page it replaces the whole file, and the same holds of the images that remain.
    """
    return library.replacements.replace(
        image_id, Upload("", form.file.file, modified=_file_date(form.modified))
    )


def _file_date(text: str) -> datetime | None:
    """Reads a Unix time as UTC. Zero and the future are what files have when their date is unknown."""
    try:
        if math.isnan(seconds := float(text or 0)):
            raise ValueError
    except ValueError:
        raise InvalidRequest(
            f"`modified` must be a number of seconds since 1970, not {text[:50]!r}."
        ) from None
    is_known = 0 < seconds < time.time() + _CLOCK_SKEW_SECONDS
    return datetime.fromtimestamp(int(seconds), UTC).replace(tzinfo=None) if is_known else None


def _json_object(text: str) -> dict[str, object]:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return value
    raise InvalidRequest(f"`metadata` must be a JSON object, not {text[:50]!r}.")
