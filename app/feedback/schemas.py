"""The requests and results of marks, clicks, graded pairs and feedback files."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from likewise.app.common.schemas import (
    DEFAULT_LENS,
    LARGEST_ID,
    MOST_IDS,
    AnyId,
    AnyIds,
    Box,
    Boxes,
    Folder,
    IdCursor,
    LensName,
    Moment,
    Paging,
    StrictModel,
    Token,
)
from likewise.app.search.schemas import BUT_HELP, LONGEST_TEXT, MOST_EXAMPLES, WITHOUT_HELP, AboutAQuery

Format = Literal["json", "csv"]
Source = Literal["tags", "folders"]


class FeedbackBody(AboutAQuery):
    relevant: AnyIds = Field([], description="Results that belong with the query.")
    irrelevant: AnyIds = Field([], description="Results that do not.")
    shown: AnyIds = Field([], description="The results in the order seen, marked or not.")
    clicked: AnyIds | None = Field(None, description="Those of `shown` that were opened; empty if none was.")
    chosen: AnyIds = Field([], description="Those that were bought or downloaded. They count as clicked too.")
    boxes: Boxes = Field({})
    key: Token | None = Field(
        None, description="A later post with this key replaces this one, or undoes it if it says nothing."
    )


class Feedback(BaseModel):
    id: int = Field(examples=[5])
    lens: str = Field(examples=[DEFAULT_LENS])
    image_id: int | None = Field(examples=[12])
    query_id: str | None = Field(examples=[None])
    text: str | None = Field(examples=[None], description="The words, if the query was by words.")
    but: str | None = Field(examples=[None], description=BUT_HELP)
    without: str | None = Field(examples=[None], description=WITHOUT_HELP)
    relevant: list[int] = Field(examples=[[31, 7]])
    irrelevant: list[int] = Field(examples=[[44]])
    shown: list[int] = Field(examples=[[31, 44, 7, 9]])
    clicked: list[int] | None = Field(examples=[None], description="Null unless clicks were reported.")
    chosen: list[int] = Field(examples=[[]])
    inside: bool = Field(examples=[False], description="Its marks are on a thing, and do not teach the lens.")
    boxes: dict[int, Box] = Field(examples=[{}], description="Of the marks on a thing that have one.")
    key: str | None
    updated_at: Moment


class FeedbackListing(Paging[IdCursor]):
    lens: LensName | None = Field(None, description="Default: all lenses.")
    kind: Literal["marks", "clicks"] = Field("marks", description="Searches with marks, or click records.")


class MarkedQuery(StrictModel):
    """Words, or the examples of a query: library images, and the ids of outside pictures or crops."""

    lens: LensName = DEFAULT_LENS
    image_id: list[Annotated[int, Field(ge=0, le=LARGEST_ID)]] = Field([], max_length=MOST_EXAMPLES)
    query_id: list[Token] = Field([], max_length=MOST_EXAMPLES, description="An earlier search's query.")
    text: str | None = Field(None, max_length=LONGEST_TEXT, description="Words as the query.")
    but: str | None = Field(None, max_length=LONGEST_TEXT, description=BUT_HELP)
    without: str | None = Field(None, max_length=LONGEST_TEXT, description=WITHOUT_HELP)

    @model_validator(mode="after")
    def _has_a_query(self) -> Self:
        if bool(self.text) == bool(self.image_id or self.query_id):
            raise ValueError("give either text, or at least one image_id or query_id")
        if self.text and self.but:
            raise ValueError("`but` needs examples; add its words to `text` instead")
        return self


class GivenMarks(StrictModel):
    relevant: AnyIds = Field([], examples=[[12, 31]], description="Images to mark as right.")
    irrelevant: AnyIds = Field([], examples=[[44]], description="Images to mark as wrong.")
    boxes: Boxes = Field({})


class MoreMarks(GivenMarks):
    unmarked: AnyIds = Field([], description="Images whose marks are taken back.")


class MarkChanges(MoreMarks):
    shown: AnyIds = Field([], description="The results in the order seen, marked or not.")


class QueryMarks(BaseModel):
    relevant: list[int] = Field(examples=[[31, 7]])
    irrelevant: list[int] = Field(examples=[[44]])
    boxes: dict[int, Box] = Field(default={}, description="Of the marks on a thing. Absent without any.")

    @classmethod
    def of(cls, verdicts: dict[int, bool], boxes: Mapping[int, Sequence[float]]) -> Self:
        wrong = [image_id for image_id, verdict in verdicts.items() if not verdict]
        placed = {image_id: Box.of(edges) for image_id, edges in boxes.items()}
        return cls(relevant=list(filter(verdicts.get, verdicts)), irrelevant=wrong, boxes=placed)


class ExportRequest(StrictModel):
    format: Format = Field(
        "json", description="CSV cannot hold judgements on outside pictures, things or words."
    )


class ExportSummary(BaseModel):
    lens: str
    judgements: int
    pairs: int
    left_out: int  # judgements that the format cannot hold
    clicks: int
    clicks_left_out: int  # for that reason, or for lack of space


class Tally(BaseModel):
    imported: int = Field(default=0, examples=[40])
    already_present: int = Field(default=0, examples=[0])
    skipped: int = Field(default=0, examples=[1])


class ImportAnswer(BaseModel):
    lens: str = Field(examples=[DEFAULT_LENS])
    judgements: Tally
    pairs: Tally
    clicks: Tally
    skipped_marks: int = Field(examples=[20])
    unknown_images: int = Field(examples=[9], description="Named pictures that fit no image, or several.")
    differences: list[str] = Field(examples=[[]], description="How the file's lens and pictures differ.")
    problems: list[str] = Field(examples=[["'a.jpg' is not in the library."]], description="The first 100.")


class Pair(StrictModel):
    a: AnyId = Field(examples=[12])
    b: AnyId = Field(examples=[31])
    similarity: float = Field(strict=True, ge=0, le=1, examples=[0.8], description="0 dissimilar, 1 similar.")


class PairsBody(StrictModel):
    lens: LensName = DEFAULT_LENS
    pairs: list[Pair] = Field(min_length=1, max_length=MOST_IDS, fail_fast=True)


class PairsAnswer(BaseModel):
    lens: str = Field(examples=[DEFAULT_LENS])
    stored: int = Field(examples=[1])


class StoredPair(BaseModel):
    id: int = Field(examples=[3])
    lens: str = Field(examples=[DEFAULT_LENS])
    a: int = Field(examples=[12], description="The lower id.")
    b: int = Field(examples=[31])
    similarity: float = Field(examples=[0.8])
    source: Source | None = Field(examples=[None], description="Null if the user graded it.")


class PairListing(Paging[IdCursor]):
    lens: LensName | None = Field(None, description="Default: all lenses.")
    source: Source | None = Field(None, description="Default: the pairs that the user graded.")


class LabelSource(StrictModel):
    source: Source = Field(description="What the labels are.")


class Labels(LabelSource):
    names: list[Folder] = Field(
        default_factory=list, min_length=1, max_length=MOST_IDS, description="Only these tags or folders."
    )


class LabelAnswer(BaseModel):
    lens: str = Field(examples=[DEFAULT_LENS])
    labels: int = Field(examples=[10])
    images: int = Field(examples=[800], description="Those that take part.")
    ambiguous_images: int = Field(examples=[12], description="Left out because they have several labels.")
    similar_pairs: int = Field(examples=[2340])
    dissimilar_pairs: int = Field(examples=[1598])
