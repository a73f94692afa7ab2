"""The requests and results of collections."""

from typing import Annotated, Generic, Literal, Self

from pydantic import BaseModel, Field, model_validator

from likewise.app.common.schemas import (
    DEFAULT_LENS,
    LARGEST_ID,
    Box,
    Id,
    Item,
    Items,
    LensName,
    Moment,
    StrictModel,
    Tag,
    ThumbnailPath,
    Token,
)
from likewise.app.feedback.schemas import GivenMarks, Tally
from likewise.app.images.schemas import Source
from likewise.app.search.schemas import LONGEST_TEXT

_LEAST = "The least chance of belonging at which an unmarked image is a member."
Threshold = Annotated[float, Field(strict=True, ge=0.05, le=0.95, examples=[0.4], description=_LEAST)]
Interval = tuple[float, float] | None
Status = Literal["ready", "sorting", "waiting"]


class NewCollection(GivenMarks):
    name: Tag = Field(examples=["My dog"], description="Unique among the collections.")
    lens: LensName = Field(DEFAULT_LENS, description="The lens whose descriptors it sees.")
    tag: Tag | None = Field(None, examples=[None], description="Marks the images with this tag right.")
    query_id: Token | None = Field(
        None, examples=[None], description="A search whose results it asks about, until one is right."
    )
    text: str | None = Field(None, max_length=LONGEST_TEXT, examples=[None], description="Words for one.")
    inside: bool = Field(False, description="It is of a thing inside pictures. A query of one implies that.")

    @model_validator(mode="after")
    def _has_one_query(self) -> Self:
        if self.query_id is not None and self.text is not None:
            raise ValueError("give either query_id or text")
        if self.inside and self.text is not None:
            raise ValueError("a collection of a thing inside pictures begins with pictures, not with text")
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
    inside: bool = Field(examples=[False], description="It is of a thing inside pictures.")
    created_at: Moment
    status: Status = Field(
        description="`sorting` until a change is taken in, `waiting` for its lens or regions."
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


class QuestionRequest(StrictModel):
    k: int = Field(20, ge=1, le=100, description="How many images.")


class Question(BaseModel):
    id: int = Field(examples=[57])
    name: str = Field(examples=["IMG_0057.jpg"])
    width: int = Field(examples=[1080])
    height: int = Field(examples=[1440])
    thumbnail: ThumbnailPath
    source: Source
    missing: bool
    box: Box | None = Field(description="Where the thing may be, in a collection of one.")


class BoxRequest(StrictModel):
    id: list[Annotated[int, Field(ge=0, le=LARGEST_ID)]] = Field(max_length=500, description="The images.")


class Boxed(BaseModel):
    id: int = Field(examples=[57])
    box: Box


class Listed(Items[Item], Generic[Item]):
    next_cursor: None = None


class MarksAnswer(Tally):
    """Counts a table's marks. Those of images that the library does not have are `skipped`."""

    problems: list[str] = Field(examples=[["'hat.jpg' is not in the library."]], description="The first 100.")
