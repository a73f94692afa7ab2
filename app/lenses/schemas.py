"""The requests and results of lenses, their versions and their descriptors."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StringConstraints

from likewise.app.common.schemas import (
    MOST_IDS,
    AnyIds,
    AspectWeights,
    Id,
    Moment,
    Numbers,
    StrictModel,
    Token,
)

DESCRIPTOR_NAME = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
LARGEST_SIZE = 4096  # of a vector

DescriptorName = Annotated[str, StringConstraints(pattern=DESCRIPTOR_NAME)]


class LensBody(StrictModel):
    """A field that is left out keeps its value."""

    descriptors: list[Token] = Field(
        default_factory=list, min_length=1, max_length=20, description="Any that `GET /descriptors` lists."
    )
    learner: Token = Field(
        default_factory=str, description="`auto`, or one such as `weights`, `rma` or `bed`."
    )
    parameters: dict[str, Any] = Field(
        default_factory=dict, max_length=100, description="The learner's own settings."
    )
    adapt_after: int | None = Field(
        default=None,
        strict=True,
        ge=1,
        le=10**9,
        description="New pairs that trigger adaptation; null: only on request. Until it is set, it is 40, "
        "and the first few searches are learned sooner.",
    )
    aspects: AspectWeights | None = Field(
        default=None, description="The weights that its learning starts from; null: the usual start."
    )


class Estimate(BaseModel):
    """Quality on held-out feedback, from 0 to 1. Compare the two with each other."""

    before: float = Field(examples=[0.64], description="Without learning.")
    after: float = Field(examples=[0.83])
    untaught_before: float | None = Field(
        None, examples=[0.61], description="The same on topics held out whole. Null if not measured."
    )
    untaught_after: float | None = Field(None, examples=[0.63])


class Lens(BaseModel):
    """One meaning of "similar", with its settings, its feedback's counts and what it has learned."""

    name: str = Field(examples=["default"])
    descriptors: list[str] = Field(examples=[["ccv", "hog"]])
    learner: str = Field(examples=["auto"])
    parameters: dict[str, Any] = Field(examples=[{}])
    adapt_after: int | None = Field(examples=[40])
    status: Literal["ready", "building", "adapting"] = Field(description="`ready`: no work is pending.")
    paused: bool = Field(description="Whether its pending work waits for networks that are paused.")
    job_id: int | None = Field(examples=[None], description="The pending job.")
    error: str | None = Field(examples=[None], description="Why the last job failed, if it did.")
    metric_version: int = Field(examples=[3], description="The one that searches use; 0 is no learning.")
    pinned: bool = Field(description="Whether that version is held against adaptation.")
    recipe: str = Field(examples=["rma"], description="How that version was learned.")
    searches_words: bool = Field(description="Whether that version has `siglip` or `siglip2`, for words.")
    aspects: dict[str, float] = Field(
        examples=[{"colour": 0.7, "shape": 0.3}],
        description="The share of each that it has, in that version.",
    )
    start: dict[str, float] | None = Field(
        examples=[None], description="The shares that `aspects` was set to, which its learning starts from."
    )
    summary: str = Field(description="What it has learned, or what it needs next, in plain words.")
    note: str = Field(description="What the last adaptation did.")
    estimate: Estimate | None = Field(description="Of the last adaptation, if it could make one.")
    stale: bool = Field(description="Whether the feedback has changed since the last adaptation.")
    judgements: int = Field(examples=[8], description="Searches with marks.")
    things: int = Field(
        examples=[2], description="Searches inside pictures with marks, which do not teach it."
    )
    clicks: int = Field(examples=[1200], description="Click records: searches, with or without a click.")
    similar_pairs: int = Field(examples=[90])
    dissimilar_pairs: int = Field(examples=[70])
    new_pairs: int = Field(examples=[20], description="Pairs that no adaptation has seen.")
    lacking: int = Field(examples=[0], description="Images that it leaves out for want of a supplied vector.")


class Version(BaseModel):
    """The defaults are those of a version 0 that is not built yet."""

    metric_version: int = Field(default=0, examples=[3], description="0 is the lens without learning.")
    active: bool = True
    usable: bool = Field(
        default=True, description="False if pruned, or if an upgrade changed its descriptors."
    )
    descriptors: list[str] = Field(examples=[["ccv", "hog"]], description="Those that it uses.")
    recipe: str = Field(default="euclidean", examples=["rma"])
    note: str = ""
    estimate: Estimate | None = None
    judgements: int = Field(default=0, examples=[8], description="How many it learned from.")
    pairs: int = Field(default=0, examples=[160], description="Marks and graded pairs that it learned from.")
    clicks: int = Field(default=0, description="Click records that it learned from.")
    created_at: Moment | None = Field(default=None, description="Null for version 0 until it is built.")


class Pin(StrictModel):
    metric_version: Id = Field(examples=[2])


class DescriptorBody(StrictModel):
    size: int = Field(strict=True, ge=1, le=LARGEST_SIZE, examples=[384], description="Numbers in a vector.")


class Descriptor(BaseModel):
    name: str = Field(examples=["clip"])
    kind: Literal["built-in", "supplied", "model"] = Field(
        description="`model`: your ONNX model, which no route can add."
    )
    size: int = Field(examples=[384])
    fingerprint: str = Field(examples=["clip-5f1c09ab"])
    images: int | None = Field(default=None, description="How many have its vector. Null if built in.")
    preprocessing: dict[str, Any] | None = Field(default=None, description="Of a model.")


class VectorsBody(StrictModel):
    ids: AnyIds = Field(
        min_length=1, examples=[[12, "SKU-1042-front"]], description="Text is an external id."
    )
    vectors: list[Numbers] = Field(
        min_length=1, max_length=MOST_IDS, fail_fast=True, examples=[[[0.1, -0.4], [0.3, 0.0]]]
    )


class VectorsAnswer(BaseModel):
    stored: int = Field(examples=[2])
