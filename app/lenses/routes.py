"""The routes of lenses, their versions and their descriptors."""

from typing import Annotated

from fastapi import APIRouter, Body, File, UploadFile
from fastapi.openapi.models import Example
from pydantic import Field, TypeAdapter, ValidationError

from likewise.app.api.dependencies import TheLibrary
from likewise.app.api.policy import FILES, READ, VECTORS, WRITE
from likewise.app.common import limits
from likewise.app.common.errors import InvalidRequest, TooLarge
from likewise.app.common.schemas import LensName, StrictModel
from likewise.app.common.vector_files import Matrix
from likewise.app.jobs.schemas import JobStarted
from likewise.app.lenses import schemas
from likewise.app.lenses.schemas import DescriptorName

router = APIRouter(tags=["lenses"])


_EXAMPLES = {
    "the defaults": Example(value={}),
    "colour alone, adapted on request": Example(
        value={"descriptors": ["ccv", "histogram"], "learner": "bed", "adapt_after": None}
    ),
}


@router.get("/lenses", openapi_extra=READ)
def list_lenses(library: TheLibrary) -> schemas.LensList:
    return library.list_lenses()


@router.get("/lenses/{name}", openapi_extra=READ)
def read_lens(name: LensName, library: TheLibrary) -> schemas.Lens:
    return library.read_lens(name)


@router.put("/lenses/{name}", openapi_extra=WRITE)
def put_lens(
    name: LensName, body: Annotated[schemas.LensBody, Body(openapi_examples=_EXAMPLES)], library: TheLibrary
) -> schemas.Lens:
    """Creates the lens, or changes it. Its feedback is kept."""
    return library.put_lens(name, body)


@router.delete("/lenses/{name}", openapi_extra=WRITE, status_code=204)
def delete_lens(name: LensName, library: TheLibrary) -> None:
    """Also deletes its feedback."""
    library.delete_lens(name)


@router.post("/lenses/{name}/adapt", openapi_extra=WRITE, status_code=202)
def adapt_lens(name: LensName, library: TheLibrary) -> JobStarted:
    """Searches go on meanwhile. When the job is `done`, they use its result."""
    return library.adapt_lens(name)


@router.get("/lenses/{name}/versions", openapi_extra=READ)
def list_versions(name: LensName, library: TheLibrary) -> schemas.VersionList:
    """Oldest first, from version 0."""
    return library.list_versions(name)


@router.put("/lenses/{name}/pin", openapi_extra=WRITE)
def pin_version(name: LensName, pin: schemas.Pin, library: TheLibrary) -> schemas.Lens:
    """Searches use this version until the pin is released. Adaptation goes on making new ones."""
    return library.pin_version(name, pin)


@router.delete("/lenses/{name}/pin", openapi_extra=WRITE)
def release_pin(name: LensName, library: TheLibrary) -> schemas.Lens:
    """Searches use the result of the newest adaptation again."""
    return library.release_pin(name)


@router.post("/lenses/{name}/reset", openapi_extra=WRITE)
def reset_lens(name: LensName, library: TheLibrary) -> schemas.Lens:
    """Withdraws all feedback and pairs, and drops the learned versions and the pin. The settings stay."""
    return library.reset_lens(name)


_IDS = TypeAdapter[list[int | str]](Annotated[list[int | str], Field(fail_fast=True)])


class MatrixForm(StrictModel):
    file: UploadFile = Field(description="An .npy matrix with a row for each image.")
    ids: UploadFile = Field(description="A JSON list that names the rows. Text is an external id.")

    def named(self) -> list[int | str]:
        if len(content := self.ids.file.read(limits.CATALOGUE_BYTES + 1)) > limits.CATALOGUE_BYTES:
            raise TooLarge(f"`ids` is larger than {limits.CATALOGUE_BYTES // 10**6} MB. Send it in parts.")
        try:
            return _IDS.validate_json(content, strict=True)
        except ValidationError:
            raise InvalidRequest("`ids` must be a JSON list of whole numbers or texts, in UTF-8.") from None


@router.get("/descriptors", openapi_extra=READ)
def list_descriptors(library: TheLibrary) -> schemas.DescriptorList:
    return library.list_descriptors()


@router.get("/descriptors/{name}", openapi_extra=READ)
def read_descriptor(name: DescriptorName, library: TheLibrary) -> schemas.Descriptor:
    return library.read_descriptor(name)


@router.put("/descriptors/{name}", openapi_extra=WRITE)
def put_descriptor(
    name: DescriptorName, body: schemas.DescriptorBody, library: TheLibrary
) -> schemas.Descriptor:
    """Registers a descriptor whose vectors you supply. A lens can then name it."""
    return library.put_descriptor(name, body)


@router.delete("/descriptors/{name}", openapi_extra=WRITE, status_code=204)
def delete_descriptor(name: DescriptorName, library: TheLibrary) -> None:
    """Also deletes its vectors, and prunes the earlier versions that used it. No lens may have it."""
    library.delete_descriptor(name)


@router.put("/descriptors/{name}/vectors", openapi_extra=WRITE | VECTORS)
def put_vectors(
    name: DescriptorName, body: schemas.VectorsBody, library: TheLibrary
) -> schemas.VectorsAnswer:
    """Stores a vector for each image, in place of an earlier one. If a row is refused, none is stored."""
    return library.put_vectors(name, body)


@router.put("/descriptors/{name}/vectors/file", openapi_extra=WRITE | FILES)
def put_matrix(
    name: DescriptorName, form: Annotated[MatrixForm, File()], library: TheLibrary
) -> schemas.VectorsAnswer:
    """The same for large amounts."""
    return library.put_matrix(name, form.named(), Matrix.of_npy(form.file.file))
