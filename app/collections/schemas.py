"""The requests and results of collections."""

from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from likewise.app.collections.collections import CollectionSummary, Status
from likewise.app.common.schemas import (
    DEFAULT_LENS,
    AnyIds,
    Id,
    LensName,
    Moment,
    Presented,
    StrictModel,
    Tag,
    ThumbnailPath,
    Token,
    thumbnail_path,
)
from likewise.storage.records.images import Brief
from likewise.storage.records.queries import LONGEST_TEXT

Threshold = Annotated[
    float,
    Field(
        strict=True,
        ge=0.05,
        le=0.95,
        examples=[0.4],
        description="The least chance of belonging at which an unmarked image is a member.",
    ),
]
Interval = tuple[float, float] | None


class GivenMarks(StrictModel):
    relevant: AnyIds = Field([], examples=[[12, 31]], description="Images that belong in it.")
    irrelevant: AnyIds = Field([], examples=[[44]], description="Images that do not.")


class MoreMarks(GivenMarks):
    unmarked: AnyIds = Field([], description="Images whose marks are taken back.")


class NewCollection(GivenMarks):
    name: Tag = Field(examples=["My dog"], description="Unique among the collections.")
    lens: LensName = Field(DEFAULT_LENS, description="The lens whose descriptors it sees.")
    tag: Tag | None = Field(None, examples=[None], description="Marks the images with this tag right.")
    query_id: Token | None = Field(
        None, examples=[None], description="A search whose results it asks about, until one is right."
    )
    text: str | None = Field(None, max_length=LONGEST_TEXT, examples=[None], description="Words for one.")

    @model_validator(mode="after")
    def _has_one_query(self) -> Self:
        if self.query_id is not None and self.text is not None:
            raise ValueError("give either query_id or text")
        return self


class CollectionChange(StrictModel):
    """A field that is left out keeps its value."""

    name: Tag | None = Field(None, examples=["My dog"])
    lens: LensName | None = Field(None, examples=["default"])
    threshold: Threshold | None = None
    seen_image_id: Id | None = Field(None, description="Members up to this id are no longer `new`.")


class CollectionEstimate(BaseModel):
    """Each figure is null while the marks cannot tell it. An interval is meant to hold in 9 cases of 10."""

    precision: float | None = Field(None, examples=[0.94], description="The share of members that belong.")
    precision_interval: Interval = Field(None, examples=[[0.88, 0.98]])
    recall: float | None = Field(None, examples=[0.9], description="The share of what belongs that it has.")
    recall_interval: Interval = Field(None, examples=[[0.76, 0.97]])
    note: str | None = Field(None, examples=[None], description="Why a figure is null.")


class Collection(BaseModel):
    id: int = Field(examples=[3])
    name: str = Field(examples=["My dog"])
    lens: str = Field(examples=["default"])
    created_at: Moment
    status: Status = Field(
        description="`ready`: every mark and image is taken into account. `waiting`: its lens is being built."
    )
    error: str | None = Field(examples=[None], description="Why it does not get `ready`.")
    threshold: Threshold
    count: int = Field(examples=[99], description="Its members.")
    new: int = Field(examples=[2], description="Unmarked members with an id above `seen_image_id`.")
    seen_image_id: int = Field(examples=[1200])
    relevant: int = Field(examples=[31], description="How many images are marked right.")
    irrelevant: int = Field(examples=[30])
    estimate: CollectionEstimate
    thumbnail: ThumbnailPath | None = Field(description="Of an image that is marked right.")

    @classmethod
    def of(cls, summary: CollectionSummary) -> Self:
        thumbnail = summary.cover and thumbnail_path(summary.cover.id, summary.cover.version)
        return cls.model_validate(vars(summary) | {"thumbnail": thumbnail})


class CollectionList(BaseModel):
    items: list[Collection] = Field(description="All of them, by name.")
    next_cursor: None = None


class CollectionMarks(BaseModel):
    relevant: list[int] = Field(examples=[[12, 31]])
    irrelevant: list[int] = Field(examples=[[44]])


class QuestionRequest(StrictModel):
    k: int = Field(20, ge=1, le=100, description="How many images.")


class Question(BaseModel):
    id: int = Field(examples=[57])
    name: str = Field(examples=["IMG_0057.jpg"])
    width: int = Field(examples=[1080])
    height: int = Field(examples=[1440])
    thumbnail: ThumbnailPath
    missing: bool

    @classmethod
    def of(cls, image: Brief) -> Self:
        return cls.model_validate(image._asdict() | {"thumbnail": thumbnail_path(image.id, image.version)})


class QuestionList(BaseModel):
    items: list[Question] = Field(description="The one that teaches most first.")
    next_cursor: None = None


class MarksAnswer(Presented):
    imported: int = Field(examples=[60])
    already_present: int = Field(examples=[1])
    skipped: int = Field(examples=[1], description="Images that the library does not have.")
    problems: list[str] = Field(examples=[["'hat.jpg' is not in the library."]], description="The first 100.")
