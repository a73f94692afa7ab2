"""The user's own ids, groups and metadata on images."""

from typing import Annotated, Any, cast

from fastapi import APIRouter, File, UploadFile
from pydantic import Field

from app.api.fields import Encoding, IdInPath, OwnId, Presented, Strict, TheLibrary
from app.api.images import Image
from app.services.upload_types import Upload
from storage.products import ProductFields

router = APIRouter(tags=["catalogue"])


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


@router.patch("/images/{image_id}")
def describe_image(image_id: IdInPath, body: Description, library: TheLibrary) -> Image:
    library.products.describe(image_id, cast("ProductFields", body.model_dump(exclude_unset=True)))
    return Image.of(library.catalogue.get(image_id))


@router.put("/images/{image_id}/file")
def replace_picture(image_id: IdInPath, form: Annotated[OneFile, File()], library: TheLibrary) -> Image:
    """The image keeps its id, name, tags, catalogue fields and marks."""
    library.uploads.replace(image_id, Upload("", form.file.file))
    return Image.of(library.catalogue.get(image_id))


@router.post("/catalogue")
def import_catalogue(form: Annotated[TableForm, File()], library: TheLibrary) -> TableAnswer:
    """A CSV table whose `file` column names images. Columns beside `external_id` and `group` are metadata."""
    return TableAnswer.model_validate(library.products.import_table(form.file.file, form.encoding))
