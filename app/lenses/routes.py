"""The routes of lenses, their versions and their descriptors."""

from typing import Annotated

from fastapi import APIRouter, Body, File, UploadFile
from fastapi.openapi.models import Example
from pydantic import Field, TypeAdapter, ValidationError

from likewise.app.api.dependencies import TheLibrary
from likewise.app.api.policy import FILES, READ, VECTORS, WRITE
from likewise.app.common import limits
from likewise.app.common.errors import InvalidRequest, TooLarge
from likewise.app.common.schemas import Items, LensName, StrictModel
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
def list_lenses(library: TheLibrary) -> Items[schemas.Lens]:
    """Lists the lenses."""
    return library.lenses.every()


@router.get("/lenses/{name}", openapi_extra=READ)
def read_lens(name: LensName, library: TheLibrary) -> schemas.Lens:
    """Tells a lens's settings, what it has learned, and whether work on it is pending."""
    return library.lenses.get(name)


@router.put("/lenses/{name}", openapi_extra=WRITE)
def put_lens(
    name: LensName, body: Annotated[schemas.LensBody, Body(openapi_examples=_EXAMPLES)], library: TheLibrary
) -> schemas.Lens:
    """Creates a lens, or changes it. Its feedback is kept."""
    return library.lenses.put(name, body)


@router.delete("/lenses/{name}", openapi_extra=WRITE, status_code=204)
def delete_lens(name: LensName, library: TheLibrary) -> None:
    """Deletes a lens with its feedback. Its collections move to the default lens, which cannot be deleted."""
    library.lenses.delete(name)


@router.post("/lenses/{name}/adapt", openapi_extra=WRITE, status_code=202)
def adapt_lens(name: LensName, library: TheLibrary) -> JobStarted:
    """Starts a job that learns from the lens's feedback. Searches use its result once it is `done`."""
    return library.lenses.adapt(name)


@router.get("/lenses/{name}/versions", openapi_extra=READ)
def list_versions(name: LensName, library: TheLibrary) -> Items[schemas.Version]:
    """Lists a lens's metric versions, oldest first. Version 0 is the lens without learning."""
    return library.lenses.versions(name)


@router.put("/lenses/{name}/pin", openapi_extra=WRITE)
def pin_version(name: LensName, pin: schemas.Pin, library: TheLibrary) -> schemas.Lens:
    """Holds searches to one metric version. Adaptation goes on making new ones, and activates none."""
    return library.lenses.pin(name, pin.metric_version)


@router.delete("/lenses/{name}/pin", openapi_extra=WRITE)
def release_pin(name: LensName, library: TheLibrary) -> schemas.Lens:
    """Releases the pin, so that searches use the result of the newest adaptation."""
    return library.lenses.release(name)


@router.post("/lenses/{name}/reset", openapi_extra=WRITE)
def reset_lens(name: LensName, library: TheLibrary) -> schemas.Lens:
    """Withdraws all feedback and pairs, and drops the learned versions and the pin. The settings stay."""
    return library.lenses.reset(name)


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
def list_descriptors(library: TheLibrary) -> Items[schemas.Descriptor]:
    """Lists the built-in descriptors, and then your own."""
    return library.descriptors.every()


@router.get("/descriptors/{name}", openapi_extra=READ)
def read_descriptor(name: DescriptorName, library: TheLibrary) -> schemas.Descriptor:
    """Describes a descriptor of your own."""
    return library.descriptors.get(name)


@router.put("/descriptors/{name}", openapi_extra=WRITE)
def put_descriptor(
    name: DescriptorName, body: schemas.DescriptorBody, library: TheLibrary
) -> schemas.Descriptor:
    """Registers a descriptor whose vectors you supply. A lens can then name it."""
    return library.descriptors.put_supplied(name, body.size)


@router.delete("/descriptors/{name}", openapi_extra=WRITE, status_code=204)
def delete_descriptor(name: DescriptorName, library: TheLibrary) -> None:
    """Deletes a descriptor that no lens has, with its vectors, and prunes the versions that used it."""
    library.descriptors.delete(name)


@router.put("/descriptors/{name}/vectors", openapi_extra=WRITE | VECTORS)
def put_vectors(
    name: DescriptorName, body: schemas.VectorsBody, library: TheLibrary
) -> schemas.VectorsAnswer:
    """Stores a vector for each image, in place of an earlier one. If a row is refused, none is stored."""
    return library.descriptors.put_vectors(name, body)


@router.put("/descriptors/{name}/vectors/file", openapi_extra=WRITE | FILES)
def put_matrix(
    name: DescriptorName, form: Annotated[MatrixForm, File()], library: TheLibrary
) -> schemas.VectorsAnswer:
    """Stores vectors from an .npy file, which suits large amounts. If a row is refused, none is stored."""
    return library.descriptors.put_matrix(name, form.named(), Matrix.of_npy(form.file.file))
