"""The parameters that routes share."""

from typing import Annotated

from fastapi import Depends, Path, Request, UploadFile
from pydantic import Field, TypeAdapter, ValidationError

from likewise.app.common.errors import InvalidRequest
from likewise.app.common.schemas import LARGEST_ID, Encoding, RawVectors, StrictModel
from likewise.app.library import Library


async def _library(request: Request) -> Library:
    library: Library = request.app.state.library
    return library


IdInPath = Annotated[int, Path(ge=0, le=LARGEST_ID)]
TheLibrary = Annotated[Library, Depends(_library)]
VectorsInForm = Annotated[
    str | None,
    Field(description="The picture's vectors of the descriptors that you supply, as a JSON object."),
]
_RAW_VECTORS = TypeAdapter[dict[str, list[float]]](RawVectors)


class TableForm(StrictModel):
    file: UploadFile
    encoding: Encoding = None


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""


def bearer_token(request: Request) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def raw_vectors(text: str | None) -> dict[str, list[float]] | None:
    try:
        return _RAW_VECTORS.validate_json(text) if text else None
    except ValidationError:
        raise InvalidRequest('`vectors` must be a JSON object such as {"clip": [0.1, -0.4]}.') from None
