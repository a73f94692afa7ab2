"""Routes that add and replace images, and set their catalogue fields."""

import json
from typing import Annotated, Any, Literal, cast

from fastapi import APIRouter, File, UploadFile
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from likewise.app import limits
from likewise.app.api.fields import Encoding, IdInPath, OwnId, Presented, Strict, TheLibrary
from likewise.app.api.routes.images import Image
from likewise.app.errors import InvalidRequest
from likewise.app.ingest.uploads import Upload
from likewise.app.text import clean
from likewise.storage.records.catalogue import CatalogueFields

router = APIRouter(tags=["images"])
catalogue_router = APIRouter(tags=["catalogue"])

_EACH = "Give it once for all files, or once for each in their order. Empty means none."


class Files(Strict):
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
            uploads.append(Upload(file.filename or "", file.file, fields))
        return uploads

    def _for_each_file(self, name: str) -> list[str]:
        values: list[str] = getattr(self, name)
        if len(values) == len(self.files):
            return values
        if not any(values) or (len(values) == 1 and name != "external_id"):
            return (values[:1] or [""]) * len(self.files)
        raise InvalidRequest(f"There are {len(self.files)} files, but {len(values)} values of `{name}`.")


def _json_object(text: str) -> dict[str, object]:
    try:
        if isinstance(value := json.loads(text), dict):
            return value
    except (ValueError, RecursionError):
        pass
    raise InvalidRequest(f"`metadata` must be a JSON object, not {text[:50]!r}.")


class UploadItem(Presented):
    filename: str = Field(examples=["red-dress.jpg"])
    status: Literal["created", "duplicate", "rejected"]
    id: int | None = Field(
        examples=[12], description="For a duplicate, the id that these bytes already have."
    )
    error: str | None = Field(examples=[None])


class UploadAnswer(BaseModel):
    items: list[UploadItem]


class NothingAccepted(BaseModel):
    detail: str
    items: list[UploadItem] = []


@router.post(
    "/images",
    response_model=UploadAnswer,
    responses={422: {"model": NothingAccepted}},
    form_limits={"max_files": limits.FILES, "max_fields": 3 * limits.FILES},
)
def upload_images(form: Annotated[Files, File()], library: TheLibrary) -> UploadAnswer | JSONResponse:
    """Accepted images are searchable at once. One bad file does not fail the others."""
    items = [UploadItem.model_validate(outcome) for outcome in library.uploads.add(form.uploads())]
    if all(item.status == "rejected" for item in items):
        detail = f"No file was accepted. {items[0].filename}: {items[0].error}"
        return JSONResponse(NothingAccepted(detail=detail, items=items).model_dump(), 422)
    return UploadAnswer(items=items)


class Description(Strict):
    """A field that is left out keeps its value."""

    external_id: OwnId | None = Field(None, examples=["SKU-1042-front"], description="Unique in the library.")
    group: OwnId | None = Field(None, examples=["SKU-1042"], description="The product that the image shows.")
    metadata: dict[str, Any] = Field(default_factory=dict, examples=[{"brand": "Acme", "sizes": ["S", "M"]}])


class OneFile(Strict):
    file: UploadFile


class TableForm(OneFile):
    encoding: Encoding = None


class TableAnswer(Presented):
    updated: int = Field(examples=[120])
    skipped: int = Field(examples=[1])
    problems: list[str] = Field(examples=[["'hat.jpg' is not in the library."]], description="The first 100.")


@catalogue_router.patch("/images/{image_id}")
def describe_image(image_id: IdInPath, body: Description, library: TheLibrary) -> Image:
    library.catalogue.describe(image_id, cast("CatalogueFields", body.model_dump(exclude_unset=True)))
    return Image.of(library.browser.get(image_id))


@catalogue_router.put("/images/{image_id}/file")
def replace_picture(image_id: IdInPath, form: Annotated[OneFile, File()], library: TheLibrary) -> Image:
    """The image keeps its id, name, tags, catalogue fields and marks."""
    library.uploads.replace(image_id, Upload("", form.file.file))
    return Image.of(library.browser.get(image_id))


@catalogue_router.post("/catalogue")
def import_catalogue(form: Annotated[TableForm, File()], library: TheLibrary) -> TableAnswer:
    """A CSV table whose `file` column names images. Columns beside `external_id` and `group` are metadata."""
    return TableAnswer.model_validate(library.catalogue.import_table(form.file.file, form.encoding))
