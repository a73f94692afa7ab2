"""The requests and results of the library as a whole."""

from typing import Literal

from pydantic import BaseModel, Field

from likewise.app.common.schemas import Presented, StrictModel
from likewise.app.jobs.schemas import TaskState


class ImportProgress(Presented):
    done: int = Field(examples=[300])
    total: int = Field(examples=[1500])


class DescribingProgress(Presented):
    stage: Literal["downloading", "describing", "importing", "paused", "failed"] = Field(
        description="`importing`: it waits until the watched folder is read."
    )
    done: int = Field(examples=[300], description="Bytes while `downloading`, and otherwise images.")
    total: int = Field(examples=[1500])
    seconds_left: int | None = Field(examples=[80], description="Of this stage, once its pace is known.")
    error: str | None = Field(examples=[None], description="Why it has `failed`.")


class LibraryChange(StrictModel):
    """A field that is left out keeps its value."""

    objects: bool | None = Field(
        None,
        strict=True,
        examples=[False],
        description="True lets the default lens recognise objects, and downloads 88 MB once. "
        "False undoes that, or declines the offer.",
    )
    paused: bool | None = Field(None, strict=True, description="Whether networks rest in the background.")


class LibraryFacts(BaseModel):
    id: str = Field(examples=["3f2a9c0d7b6e41c8"], description="Tells apart libraries that share an address.")
    revision: str = Field(examples=["41.7"], description="Opaque. Changes whenever a list of images may.")
    activity: str = Field(description="Opaque. Changes with any lens, collection, setting or task's stage.")
    images: int = Field(examples=[1200], description="Those that are `missing` included.")
    videos: int = Field(examples=[4], description="Files, whose shots are among the `images`.")
    documents: int = Field(examples=[2], description="Files, whose pages are among the `images`.")
    missing: int = Field(examples=[3], description="Images whose file is gone or damaged.")
    refused: int = Field(examples=[1], description="Files of imported folders that could not be read.")
    waiting_videos: int = Field(
        examples=[0], description="Videos of imported folders that wait for the extra `video`."
    )
    deleted_files: int = Field(examples=[2], description="Files that imports pass over as deleted.")
    repeats: int = Field(examples=[4], description="Imported files with the same bytes as another.")
    watching: list[str] = Field(examples=[["photos"]], description="The folders that this server watches.")
    demo: bool = Field(description="Whether it is the temporary library of `serve --demo`.")
    tasks: list[TaskState] = Field(description="All background work that is pending or has failed.")
    importing: ImportProgress | None = Field(description="Files of the watched folder, while they are read.")
    objects: Literal["offered", "declined", "on", "other_network", "unavailable"] = Field(
        description="Whether the default lens recognises objects."
    )
    describing: DescribingProgress | None = Field(description="Set while images wait for a network.")
