"""The requests and results of uploads and imported folders."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from likewise.app.common.schemas import StrictModel, TextCursor
from likewise.app.common.text import clean, counted, sentence
from likewise.features.errors import NEEDS_PYAV

NEEDS_A_DECODER = sentence(NEEDS_PYAV)

Label = Annotated[TextCursor, AfterValidator(clean)]
"""A file's path, from the imported folder's name on."""


class UploadItem(BaseModel):
    filename: str = Field(examples=["red-dress.jpg"])
    status: Literal["created", "duplicate", "sidecar", "rejected"] = Field(
        description="`sidecar`: it was used. One that was not is `rejected`."
    )
    id: int | None = Field(
        examples=[12], description="For a duplicate, the image with its bytes. For a sidecar, its picture's."
    )
    error: str | None = Field(examples=[None])


class UploadAnswer(BaseModel):
    items: list[UploadItem]


class Filenames(StrictModel):
    filenames: list[str] = Field(fail_fast=True, examples=[["a.jpg", "b.jpg", "a.xmp"]])


class FileGroups(BaseModel):
    groups: list[list[int]] = Field(examples=[[[0, 2], [1]]], description="Positions among the names.")


class NothingAccepted(BaseModel):
    detail: str
    items: list[UploadItem] = []


class Refusal(BaseModel):
    path: str
    reason: str


class ImportSummary(BaseModel):
    """What an import has made of a folder's files."""

    added: int = 0  # images, and so each shot and page
    cut_out: int = 0  # shots and pages that edits have deleted. The others count files.
    updated: int = 0
    moved: int = 0
    missing: int = 0
    unchanged: int = 0
    duplicates: int = 0  # new paths of images that the library had
    repeats: int = 0  # files of the whole folder with the same bytes as another of its files
    deleted_earlier: int = 0
    refused: list[Refusal] = []
    waiting_videos: int = 0  # for the extra `video`
    skipped_videos: int = 0  # of formats that are not read
    skipped_documents: int = 0
    excluded: int = 0  # files that were imported from where imports no longer look; their images stay
    from_sidecars: int = 0  # images that a new, edited or removed sidecar has changed

    def repeated(self) -> str:
        return f"{counted(self.repeats, 'file')} {'repeats' if self.repeats == 1 else 'repeat'} another"

    def waiting(self) -> str:
        return f"{counted(self.waiting_videos, 'video')} not read yet. {NEEDS_A_DECODER}"

    def left_out(self) -> list[str]:
        """Says in phrases what was not looked at."""
        skipped = {"video": self.skipped_videos, "document": self.skipped_documents}
        phrases = [f"{counted(count, kind)} skipped" for kind, count in skipped.items() if count]
        return [*phrases, f"{self.excluded:,} kept though now excluded"] if self.excluded else phrases


class RefusedFile(BaseModel):
    path: str = Field(examples=["photos/2024/cut.jpg"], description="From the imported folder's name on.")
    error: str = Field(examples=["The file is truncated."])


class DeletedFile(BaseModel):
    path: str = Field(examples=["photos/2024/blurred.jpg"], description="From the imported folder's name on.")


class Admitting(StrictModel):
    paths: list[Label] | None = Field(
        None, max_length=10_000, description="As `GET /library/deleted` lists them. All of them if absent."
    )


class Admitted(BaseModel):
    added: int = Field(examples=[2], description="Images that came back. Identical files are one image.")
    failed: list[str] = Field(examples=[[]], description="The files that are gone or cannot be read.")
