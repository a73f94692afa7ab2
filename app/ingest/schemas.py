"""The requests and results of uploads and imported folders."""

from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
)

from likewise.app.common.schemas import LARGEST_ID, Presented, StrictModel
from likewise.app.common.text import clean


class RefusalListing(StrictModel):
    limit: int = Field(100, ge=1, le=1000)
    cursor: int | None = Field(None, ge=0, le=LARGEST_ID, description="The previous page's `next_cursor`.")


class RefusedFile(BaseModel):
    path: str = Field(examples=["photos/2024/cut.jpg"], description="From the imported folder's name on.")
    error: str = Field(examples=["The file is truncated."])


class RefusalList(BaseModel):
    items: list[RefusedFile]
    total: int = Field(examples=[1])
    next_cursor: str | None = Field(examples=[None])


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


_Path = Annotated[str, Field(max_length=10_000), AfterValidator(clean)]


class DeletedListing(StrictModel):
    limit: int = Field(100, ge=1, le=1000)
    cursor: _Path | None = Field(None, description="The previous page's `next_cursor`.")


class DeletedFile(BaseModel):
    path: str = Field(examples=["photos/2024/blurred.jpg"], description="From the imported folder's name on.")


class DeletedList(BaseModel):
    items: list[DeletedFile]
    total: int = Field(examples=[1])
    next_cursor: str | None = Field(examples=[None])


class Admitting(StrictModel):
    paths: list[_Path] | None = Field(
        None, max_length=10_000, description="As `GET /library/deleted` lists them. All of them if absent."
    )


class Admitted(BaseModel):
    added: int = Field(examples=[2], description="Images that came back. Identical files are one image.")
    failed: list[str] = Field(examples=[[]], description="The files that are gone or cannot be read.")
