"""The value types that requests share."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import Depends, Path, Request
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from likewise.app.lenses.lenses import LENS_NAME, LONGEST_LENS_NAME
from likewise.app.services import Services
from likewise.app.strict_model import StrictModel
from likewise.app.text import clean

LARGEST_ID = 2**63 - 1
MOST_IDS = 10_000

_PLAIN = r"^[^\x00-\x1f\x7f]*$"

Id = Annotated[int, Field(strict=True, ge=0, le=LARGEST_ID)]
IdInPath = Annotated[int, Path(ge=0, le=LARGEST_ID)]
Ids = Annotated[list[Id], Field(max_length=MOST_IDS, fail_fast=True)]
Token = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=_PLAIN)]
Tag = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=_PLAIN),
    AfterValidator(clean),
]
Folder = Annotated[str, StringConstraints(max_length=1000), AfterValidator(clean)]
LensName = Annotated[
    str,
    StringConstraints(min_length=1, max_length=LONGEST_LENS_NAME, pattern=LENS_NAME),
    AfterValidator(clean),
]
OwnId = Annotated[Token, AfterValidator(clean)]
KeyAndValue = Annotated[str, StringConstraints(max_length=1000, pattern="=")]
Encoding = Annotated[
    str | None,
    Field(
        max_length=50,
        examples=["windows-1251"],
        description="Needed if the file is not in UTF-8, UTF-16, UTF-32 or Windows-1252.",
    ),
]
Moment = Annotated[datetime, AfterValidator(lambda moment: moment.replace(tzinfo=UTC))]


class Strict(StrictModel):
    """A request, or a part of one."""


class Presented(BaseModel):
    """An answer, read off a service's result."""

    model_config = ConfigDict(from_attributes=True)


async def _library(request: Request) -> Services:
    library: Services = request.app.state.library
    return library


TheLibrary = Annotated[Services, Depends(_library)]
