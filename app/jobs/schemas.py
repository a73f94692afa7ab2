"""The results of background work."""

from typing import Literal

from pydantic import BaseModel, Field

from likewise.app.common.schemas import Presented, StrictModel

Stage = Literal["queued", "running", "downloading", "waiting", "paused", "failed"]


class JobStarted(BaseModel):
    job_id: int = Field(examples=[4])


class Job(Presented):
    id: int = Field(examples=[4])
    kind: str = Field(examples=["adapt"])
    state: Literal["queued", "running", "done", "failed"]
    progress: float = Field(examples=[0.4], description="From 0 to 1.")
    error: str | None = Field(examples=[None])


class TaskState(BaseModel):
    """Background work that is pending or has failed."""

    kind: str = Field(examples=["build"])
    title: str = Field(examples=["Describing images"])
    lens: str | None = Field(default=None, description="Set if the work is for one lens.")
    stage: Stage = Field(description="`waiting`: until the watched folder is read.")
    done: int = Field(examples=[300])
    total: int = Field(examples=[1500])
    unit: Literal["images", "files", "bytes", "percent"]
    seconds_left: int | None = Field(default=None, description="Of this stage, once its pace is known.")
    error: str | None = Field(default=None, description="Why it has `failed`.")


class IndexChange(StrictModel):
    enabled: bool = Field(strict=True, description="False deletes the index, which can be built again.")


class IndexState(BaseModel):
    """How far an index is that the user turns on."""

    enabled: bool
    status: Literal["off", "building", "ready"] = Field(description="`ready`: it holds every image.")
    done: int = Field(examples=[300])
    total: int = Field(examples=[1500])
    error: str | None = Field(examples=[None], description="Why its last run failed. It tries again.")
