"""Routes that take the user's own vectors, and hand a lens's embedding out."""

from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, File, Query, Response, UploadFile
from fastapi.responses import StreamingResponse
from pydantic import Field, TypeAdapter, ValidationError

from likewise.app import limits
from likewise.app import vector_schemas as schemas
from likewise.app.api.fields import TheLibrary, VectorsInForm, raw_vectors
from likewise.app.api.routes.images import pieces_of
from likewise.app.errors import InvalidRequest, TooLarge
from likewise.app.lenses.lenses import DEFAULT_LENS
from likewise.app.schemas import LensName
from likewise.app.strict_model import StrictModel
from likewise.app.vector_files import Matrix
from likewise.app.vector_schemas import DescriptorName

router = APIRouter(tags=["vectors"])

_BYTES = "application/octet-stream"
_VERSION = "Likewise-Metric-Version"
_FILE: dict[int | str, dict[str, Any]] = {
    200: {"content": {_BYTES: {}}, "headers": {_VERSION: {"schema": {"type": "integer"}}}}
}
_IDS = TypeAdapter[list[int | str]](Annotated[list[int | str], Field(fail_fast=True)])
EmbeddingQuery = Annotated[schemas.EmbeddingRequest, Query()]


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


class EmbedForm(schemas.EmbeddingRequest):
    file: UploadFile
    lens: LensName = DEFAULT_LENS
    vectors: VectorsInForm = None


@router.get("/descriptors")
def list_descriptors(library: TheLibrary) -> schemas.DescriptorList:
    return library.list_descriptors()


@router.get("/descriptors/{name}")
def read_descriptor(name: DescriptorName, library: TheLibrary) -> schemas.Descriptor:
    return library.read_descriptor(name)


@router.put("/descriptors/{name}")
def put_descriptor(
    name: DescriptorName, body: schemas.DescriptorBody, library: TheLibrary
) -> schemas.Descriptor:
    """Registers a descriptor whose vectors you supply. A lens can then name it."""
    return library.put_descriptor(name, body)


@router.delete("/descriptors/{name}", status_code=204)
def delete_descriptor(name: DescriptorName, library: TheLibrary) -> None:
    """Also deletes its vectors, and prunes the earlier versions that used it. No lens may have it."""
    library.delete_descriptor(name)


@router.put("/descriptors/{name}/vectors")
def put_vectors(
    name: DescriptorName, body: schemas.VectorsBody, library: TheLibrary
) -> schemas.VectorsAnswer:
    """Stores a vector for each image, in place of an earlier one. If a row is refused, none is stored."""
    return library.put_vectors(name, body)


@router.put("/descriptors/{name}/vectors/file")
def put_matrix(
    name: DescriptorName, form: Annotated[MatrixForm, File()], library: TheLibrary
) -> schemas.VectorsAnswer:
    """The same for large amounts."""
    return library.put_matrix(name, form.named(), Matrix.of_npy(form.file.file))


@router.get("/lenses/{name}/onnx", response_class=Response, responses=_FILE)
def export_onnx(name: LensName, request: EmbeddingQuery, library: TheLibrary) -> Response:
    """A model from an input (n, size) for each descriptor to vectors with the lens's Euclidean distances."""
    version, model = library.export_onnx(name, request)
    return Response(model, media_type=_BYTES, headers=_headers(name, version, "onnx"))


@router.get("/lenses/{name}/vectors", response_class=Response, responses=_FILE)
def read_vectors(name: LensName, request: EmbeddingQuery, library: TheLibrary) -> Response:
    """That output for every image of the lens: an .npy of records with the fields `id` and `vector`."""
    version, file = library.read_vectors(name, request)
    return StreamingResponse(pieces_of(file), media_type=_BYTES, headers=_headers(name, version, "npy"))


@router.post("/embed")
def embed_picture(form: Annotated[EmbedForm, File()], library: TheLibrary) -> schemas.Embedded:
    """That output for a picture from outside. Nothing is stored."""
    return library.embed_picture(form.lens, form, form.file.file, raw_vectors(form.vectors))


def _headers(lens: str, version: int, suffix: str) -> dict[str, str]:
    name = f"{quote(lens, safe='')}-{version}.{suffix}"
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{name}", _VERSION: str(version)}
