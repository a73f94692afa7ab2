"""Routes of lenses, their metric versions and their jobs."""

from typing import Annotated, Any, Literal, cast

from fastapi import APIRouter, Body, Query
from fastapi.openapi.models import Example
from pydantic import BaseModel, Field

from likewise.app.api.fields import (
    LARGEST_ID,
    Id,
    IdInPath,
    LensName,
    Moment,
    Presented,
    Strict,
    TheLibrary,
    Token,
)
from likewise.app.api.routes.images import ThumbnailPath, thumbnail_path
from likewise.app.lenses.lenses import DEFAULT_LENS, LensSettings
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS, DESCRIPTORS
from likewise.learning.learners.registry import LEARNERS
from likewise.storage.records import jobs

router = APIRouter(tags=["lenses"])


class LensBody(Strict):
    """A field that is left out keeps its value."""

    descriptors: list[Token] = Field(
        default_factory=list, min_length=1, max_length=20, description=f"Any of: {', '.join(DESCRIPTORS)}."
    )
    learner: Token = Field(default_factory=str, description=f"One of: {', '.join(LEARNERS)}.")
    parameters: dict[str, Any] = Field(
        default_factory=dict, max_length=100, description="The learner's own settings."
    )
    adapt_after: int | None = Field(
        None,
        strict=True,
        ge=1,
        le=10**9,
        description="New pairs that trigger adaptation; null: only on request.",
    )


class Estimate(BaseModel):
    """Quality on held-out feedback, from 0 to 1. Compare the two with each other."""

    before: float = Field(examples=[0.64], description="Without learning.")
    after: float = Field(examples=[0.83])


class Lens(Presented):
    name: str = Field(examples=[DEFAULT_LENS])
    descriptors: list[str] = Field(examples=[list(DEFAULT_DESCRIPTORS)])
    learner: str = Field(examples=["auto"])
    parameters: dict[str, Any] = Field(examples=[{}])
    adapt_after: int | None = Field(examples=[40])
    status: Literal["ready", "building", "adapting"] = Field(description="`ready`: no work is pending.")
    job_id: int | None = Field(examples=[None], description="The pending job.")
    error: str | None = Field(examples=[None], description="Why the last job failed, if it did.")
    metric_version: int = Field(examples=[3], description="The one that searches use; 0 is no learning.")
    pinned: bool = Field(description="Whether that version is held against adaptation.")
    recipe: str = Field(examples=["rma"], description="How that version was learned.")
    searches_words: bool = Field(description="Whether that version has `siglip`, and so takes a `text`.")
    note: str = Field(description="What the last adaptation did.")
    estimate: Estimate | None = Field(description="Of the last adaptation, if it could make one.")
    stale: bool = Field(description="Whether the feedback has changed since the last adaptation.")
    judgements: int = Field(examples=[8])
    similar_pairs: int = Field(examples=[90])
    dissimilar_pairs: int = Field(examples=[70])
    new_pairs: int = Field(examples=[20], description="Pairs that no adaptation has seen.")


class LensList(BaseModel):
    items: list[Lens]


class JobStarted(BaseModel):
    job_id: int = Field(examples=[4])


class Job(Presented):
    id: int = Field(examples=[4])
    kind: jobs.Kind
    state: jobs.State
    progress: float = Field(examples=[0.4], description="From 0 to 1.")
    error: str | None = Field(examples=[None])


_EXAMPLES = {
    "the defaults": Example(value={}),
    "colour alone, adapted on request": Example(
        value={"descriptors": ["ccv", "histogram"], "learner": "bed", "adapt_after": None}
    ),
}


@router.get("/lenses")
def list_lenses(library: TheLibrary) -> LensList:
    return LensList(items=[Lens.model_validate(lens) for lens in library.lenses.every()])


@router.get("/lenses/{name}")
def read_lens(name: LensName, library: TheLibrary) -> Lens:
    return Lens.model_validate(library.lenses.get(name))


@router.put("/lenses/{name}")
def put_lens(
    name: LensName, body: Annotated[LensBody, Body(openapi_examples=_EXAMPLES)], library: TheLibrary
) -> Lens:
    """Creates the lens, or changes it. Its feedback is kept."""
    settings = cast("LensSettings", body.model_dump(exclude_unset=True))
    return Lens.model_validate(library.lenses.put(name, settings))


@router.delete("/lenses/{name}", status_code=204)
def delete_lens(name: LensName, library: TheLibrary) -> None:
    """Also deletes its feedback."""
    library.lenses.delete(name)


@router.post("/lenses/{name}/adapt", status_code=202)
def adapt_lens(name: LensName, library: TheLibrary) -> JobStarted:
    """Searches go on meanwhile. When the job is `done`, they use its result."""
    return JobStarted(job_id=library.lenses.adapt(name))


@router.get("/jobs/{job_id}")
def read_job(job_id: IdInPath, library: TheLibrary) -> Job:
    return Job.model_validate(library.jobs.get(job_id))


class Version(Presented):
    metric_version: int = Field(examples=[3], description="0 is the lens without learning.")
    active: bool
    usable: bool = Field(description="False once it is pruned, or an upgrade has changed its descriptors.")
    recipe: str = Field(examples=["rma"])
    note: str
    estimate: Estimate | None
    judgements: int = Field(examples=[8], description="How many it learned from.")
    pairs: int = Field(examples=[160], description="Marks and graded pairs that it learned from.")
    created_at: Moment | None = Field(description="Null for version 0 until it is built.")


class VersionList(BaseModel):
    items: list[Version]


class Pin(Strict):
    metric_version: Id = Field(examples=[2])


@router.get("/lenses/{name}/versions")
def list_versions(name: LensName, library: TheLibrary) -> VersionList:
    """Oldest first, from version 0."""
    return VersionList(items=[Version.model_validate(version) for version in library.versions.of_lens(name)])


@router.put("/lenses/{name}/pin")
def pin_version(name: LensName, pin: Pin, library: TheLibrary) -> Lens:
    """Searches use this version until the pin is released. Adaptation goes on making new ones."""
    library.versions.pin(name, pin.metric_version)
    return Lens.model_validate(library.lenses.get(name))


@router.delete("/lenses/{name}/pin")
def release_pin(name: LensName, library: TheLibrary) -> Lens:
    """Searches use the result of the newest adaptation again."""
    library.versions.release(name)
    return Lens.model_validate(library.lenses.get(name))


@router.post("/lenses/{name}/reset")
def reset_lens(name: LensName, library: TheLibrary) -> Lens:
    """Withdraws all feedback and pairs, and drops the learned versions and the pin. The settings stay."""
    library.versions.reset(name)
    return Lens.model_validate(library.lenses.get(name))


class MapRequest(Strict):
    limit: int = Field(400, ge=1, le=1000, description="How many images.")
    metric_version: int | None = Field(None, ge=0, le=LARGEST_ID, description="Default: the active one.")


class Place(BaseModel):
    id: int = Field(examples=[31])
    name: str = Field(examples=["blue-dress.jpg"])
    thumbnail: ThumbnailPath
    before: list[float] = Field(examples=[[0.2, 0.7]], description="x and y from 0 to 1, without learning.")
    after: list[float] = Field(examples=[[0.3, 0.4]], description="The same under the metric version.")


class Map(BaseModel):
    metric_version: int = Field(examples=[3])
    items: list[Place]


@router.get("/lenses/{name}/map")
def read_map(name: LensName, request: Annotated[MapRequest, Query()], library: TheLibrary) -> Map:
    """A stable sample, with neighbours kept together. The layouts are aligned, so movement is learning."""
    drawn = library.maps.draw(name, request.metric_version, request.limit)
    items = [
        Place(id=i.id, name=i.name, thumbnail=thumbnail_path(i.id, i.sha256), before=before, after=after)
        for i, before, after in drawn.items
    ]
    return Map(metric_version=drawn.metric_version, items=items)
