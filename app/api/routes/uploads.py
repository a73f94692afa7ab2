"""Routes that add and replace images, and set their catalogue fields."""

import json
from typing import Annotated, Literal

from fastapi import APIRouter, File, Query, UploadFile
from fastapi.responses import JSONResponse
from pydantic import Field

from likewise.app import limits, schemas
from likewise.app.api.fields import IdInPath, TheLibrary
from likewise.app.errors import InvalidRequest
from likewise.app.ingest.uploads import Upload
from likewise.app.schemas import Encoding, OwnId
from likewise.app.strict_model import StrictModel
from likewise.app.text import clean
from likewise.storage.records.catalogue import CatalogueFields

router = APIRouter(tags=["images"])
catalogue_router = APIRouter(tags=["catalogue"])

_EACH = "Give it once for all files, or once for each in their order. Empty means none."


class Files(StrictModel):
    files: list[UploadFile] = Field(min_length=1, description="A file name may begin with a folder.")
    external_id: list[str] = Field([], description="Your own id, once for each file. Empty means none.")
    group: list[str] = Field([], description=f"The product that the file shows. {_EACH}")
    metadata: list[str] = Field([], description=f"A JSON object. {_EACH}")

    def uploads(self) -> list[Upload]:
        uploads = []
        columns = (self._for_each_file(name) for name in ("external_id", "group", "metadata"))
        for file, external_id, group, metadata in zip(self.files, *columns, strict=True):
            fields = CatalogueFields()
            if external_id:
                fields["external_id"] = clean(external_id)
            if group:
                fields["group"] = clean(group)
            if metadata:
                fields["metadata"] = _json_object(metadata)
            # Browsers escape a quote, but no percent sign: `a%20b` is the name itself.
            uploads.append(Upload((file.filename or "").replace("%22", '"'), file.file, fields))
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


class TableForm(OneFile):
    encoding: Encoding = None
    column: list[str] = Field([], max_length=200, description="Names a column, as in `file=Photo URL`.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal sign of prices.")


class Upsert(OneFile):
    external_id: OwnId
    group: OwnId | None = None
    metadata: str | None = Field(None, description="A JSON object.")

    def upload(self) -> Upload:
        given = {name: [value] for name, value in self if name != "file" and value is not None}
        return Files(files=[self.file], **given).uploads()[0]


@router.post(
    "/images",
    response_model=schemas.UploadAnswer,
    responses={422: {"model": schemas.NothingAccepted}},
    form_limits={"max_files": limits.FILES, "max_fields": 3 * limits.FILES},
)
def upload_images(form: Annotated[Files, File()], library: TheLibrary) -> schemas.UploadAnswer | JSONResponse:
    """Accepted images are searchable at once. One bad file does not fail the others."""
    answer = library.upload_images(form.uploads())
    if all(item.status == "rejected" for item in answer.items):
        detail = f"No file was accepted. {answer.items[0].filename}: {answer.items[0].error}"
        return JSONResponse(schemas.NothingAccepted(detail=detail, items=answer.items).model_dump(), 422)
    return answer


@catalogue_router.put("/images")
def upsert_image(form: Annotated[Upsert, File()], library: TheLibrary) -> schemas.Image:
    """Adds the file, or replaces the picture with this external id. A field that is left out is kept."""
    return library.upsert_image(form.upload())


@catalogue_router.patch("/images")
def describe_image_by_own_id(
    external_id: Annotated[OwnId, Query()], body: schemas.Description, library: TheLibrary
) -> schemas.Image:
    return library.describe_image(external_id, body)


@catalogue_router.patch("/images/{image_id}")
def describe_image(image_id: IdInPath, body: schemas.Description, library: TheLibrary) -> schemas.Image:
    return library.describe_image(image_id, body)


@catalogue_router.put("/images/{image_id}/file")
def replace_picture(
    image_id: IdInPath, form: Annotated[OneFile, File()], library: TheLibrary
) -> schemas.Image:
    """The image keeps its id, name, tags, catalogue fields and marks."""
    return library.replace_picture(image_id, form.file.file)


@catalogue_router.post("/catalogue")
def import_catalogue(form: Annotated[TableForm, File()], library: TheLibrary) -> schemas.TableAnswer:
    """A shop's export, or a table whose `file` or `external_id` names images. It fetches no picture."""
    return library.import_catalogue(form.file.file, form.encoding, form.column, form.decimal)


def _json_object(text: str) -> dict[str, object]:
    try:
        if isinstance(value := json.loads(text), dict):
            return value
    except (ValueError, RecursionError):
        pass
    raise InvalidRequest(f"`metadata` must be a JSON object, not {text[:50]!r}.")
