"""The requests and results of searches, and exports of vectors."""

import re
from typing import Annotated, BinaryIO, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, SkipValidation, model_validator

from likewise.app.common.schemas import (
    DEFAULT_LENS,
    LARGEST_ID,
    VERSION_HELP,
    AnyIds,
    AspectWeights,
    Box,
    Boxes,
    Id,
    LensName,
    LocalTime,
    OwnId,
    RawVectors,
    StrictModel,
    ThumbnailPath,
    Token,
)
from likewise.app.images.schemas import CatalogueFields, Filter, Partner, Source
from likewise.app.lenses.schemas import LARGEST_SIZE

MOST_RESULTS = 1000
MOST_EXAMPLES = 50
LONGEST_TEXT = 500
_WAYS_TO_ASK = ("image_id", "external_id", "query_id", "text", "colour", "examples", "vectors", "picture")

PER_GROUP_HELP = "Each group's nearest image only, without the groups of the query and of `exclude`."
PER_SOURCE_HELP = "Each video's or document's nearest image only, without the files of `exclude`."
EXACT_HELP = "Measure every image, even in a library that is large enough for an approximate index."
BUT_HELP = "Words for how the results should differ from the examples, such as `red`."
WITHOUT_HELP = "Words for what the results should not show, such as `people`."
ASPECTS_HELP = "Rank by these weights of `subject`, `colour`, `pattern` and `shape`, whatever was learned."
CLOSENESS_HELP = "Leave out the results whose `closeness` is lower, so that there may be fewer than `k`."
SORT_HELP = "`date` orders all within `min_closeness` (the nearest 1,000 at most), or else the nearest `k`."
INSIDE_HELP = "Look for the query's `crop`, or else its subject, anywhere in a picture. See `PUT /regions`."
ORDER_HELP = "Of the dates: `desc` is newest first."

Sort = Literal["closeness", "date"]
Order = Literal["desc", "asc"]


def as_hex(colour: str) -> str:
    """Writes a colour as #rrggbb, or raises `ValueError`."""
    if not (found := re.fullmatch(r"#?([0-9a-f]{3}|[0-9a-f]{6})", colour.strip().lower())):
        raise ValueError("give 6 or 3 hexadecimal digits, such as #aa3311")
    return "#" + (found[1] if len(found[1]) == 6 else "".join(2 * digit for digit in found[1]))


Colour = Annotated[str, AfterValidator(as_hex), Field(examples=["#aa3311"])]


class OneQuery(StrictModel):
    image_id: Id | None = Field(None, description="A library image as the query.")
    external_id: OwnId | None = Field(None, description="The same by your own id, or by an SKU of a feed.")
    query_id: Token | None = Field(None, description="A query that an earlier search was given.")

    @model_validator(mode="after")
    def _has_one_query(self) -> Self:
        ways = [name for name in _WAYS_TO_ASK if name in type(self).model_fields]
        if "picture" in ways:
            ways.remove("vectors")  # They are the picture's.
        if sum(getattr(self, name) is not None for name in ways) != 1:
            hint = "; words beside examples go in `but`" if getattr(self, "text", None) else ""
            raise ValueError(f"give exactly one of {', '.join(ways[:-1])} and {ways[-1]}{hint}")
        return self


class AboutAQuery(OneQuery):
    lens: LensName = DEFAULT_LENS


class SearchBody(AboutAQuery):
    text: str | None = Field(
        None, max_length=LONGEST_TEXT, description="Words as the query, for a lens that `searches_words`."
    )
    colour: Colour | None = Field(None, description="A colour as the query, which ranks by colour alone.")
    aspects: AspectWeights | None = Field(None, description=ASPECTS_HELP)
    but: str | None = Field(None, max_length=LONGEST_TEXT, description=BUT_HELP)
    without: str | None = Field(None, max_length=LONGEST_TEXT, description=WITHOUT_HELP)
    one_per_group: bool = Field(False, description=PER_GROUP_HELP)
    one_per_source: bool = Field(False, description=PER_SOURCE_HELP)
    examples: list[OneQuery] | None = Field(
        None, min_length=1, max_length=MOST_EXAMPLES, description="Several as one query."
    )
    vectors: RawVectors | None = Field(
        None, description="A raw vector for each of the lens's descriptors. Aspects may be left out."
    )
    metric_version: Id | None = Field(None, description=VERSION_HELP)
    k: int = Field(20, strict=True, ge=1, le=MOST_RESULTS, description="How many results.")
    min_closeness: float = Field(0, strict=True, ge=0, le=1, description=CLOSENESS_HELP)
    sort: Sort = Field("closeness", description=SORT_HELP)
    order: Order = Field("desc", description=ORDER_HELP)
    exclude: AnyIds = Field([], description="Images to leave out, such as those of earlier pages.")
    relevant: AnyIds = Field([], description="Results marked right so far. They refine this search only.")
    irrelevant: AnyIds = Field([], description="Results marked wrong so far.")
    exact: bool = Field(False, description=EXACT_HELP)
    filter: Filter | None = Field(None, description="Only these images are results.")
    crop: Box | None = Field(None, description="A part of the query as a new one, which gets a `query_id`.")
    inside: bool = Field(False, description=INSIDE_HELP)
    boxes: Boxes = Field({})

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.crop and (self.examples or self.text is not None):
            raise ValueError("a crop needs image_id or query_id, not examples or text")
        if self.colour and (self.crop or self.but is not None or self.without is not None):
            raise ValueError("a colour is a query of its own, without `crop`, `but` or `without`")
        if self.but is not None and self.text is not None:
            raise ValueError("`but` needs examples; add its words to `text` instead")
        return self


class PictureSearch(SearchBody, arbitrary_types_allowed=True):
    """A search by a picture from outside, which does not join the library."""

    picture: SkipValidation[BinaryIO]


class SuggestedImage(BaseModel):
    id: int = Field(examples=[31])
    name: str = Field(examples=["blue-dress.jpg"])
    width: int = Field(examples=[1080])
    height: int = Field(examples=[1440])
    thumbnail: ThumbnailPath
    source: Source = None


class Hit(SuggestedImage, CatalogueFields):
    distance: float = Field(examples=[0.62], description="Comparable within one answer.")
    closeness: float = Field(
        examples=[0.41], description="1 is the query itself; 0 is no closer than half of the library."
    )
    aspects: dict[str, float] = Field(
        examples=[{"colour": 0.62, "shape": 0.08}],
        description="Its closeness in each of the lens's aspects, from 0 to 1. Empty for a query by `text`.",
    )
    folder: str = Field(default="", examples=["catalogue/dresses"], description="Not with the public key.")
    missing: bool = Field(description="Its file is gone.")
    date: LocalTime | None = Field(default=None, description="Only in results that are sorted by it.")
    partner: Partner | None = Field(default=None, description="Not with the public key.")
    box: Box | None = Field(default=None, description="Where the thing is, in a search `inside`.")
    verified: bool = Field(default=False, description="Its print matches the thing's, point for point.")


class Results(BaseModel):
    lens: str = Field(examples=[DEFAULT_LENS])
    metric_version: int = Field(examples=[3], description="0 is the lens without learning.")
    query_id: str | None = Field(None, description="Set unless the query is one library image.")
    stand_in: bool = Field(
        False, description="Ranked by earlier descriptors, until the new cover the library."
    )
    waiting: int = Field(0, description="Images that were left out, as they wait for a network.")
    aspects: dict[str, float] | None = Field(
        None, examples=[None], description="The shares that it was ranked by, if by a mix of aspects."
    )
    search_id: str | None = Field(None, description="Only with the public key: what `POST /events` takes.")
    total: int | None = Field(None, description="With `sort` by `date`: how many were put in order.")
    items: list[Hit] = Field(
        description="Nearest first unless sorted by date, ties by id, without the query's own images."
    )


class QueryExample(BaseModel):
    image_id: int | None = Field(examples=[12], description="Null for a picture from outside.")
    box: Box | None = Field(default=None, description="Only of a thing that is looked for inside pictures.")


class QueryParts(BaseModel):
    query_id: str
    text: str | None = Field(examples=[None], description="Of a query by words, which has no examples.")
    but: str | None = Field(examples=["red"], description=BUT_HELP)
    without: str | None = Field(examples=[None], description=WITHOUT_HELP)
    colour: str | None = Field(examples=[None], description="Of a query by colour. Its example is a swatch.")
    examples: list[QueryExample]


class SuggestionRequest(StrictModel):
    k: int = Field(10, ge=1, le=100, description="How many images.")
    exclude: list[Annotated[int, Field(ge=0, le=LARGEST_ID)]] = Field(
        [], max_length=500, description="Images to leave out, such as those that the user skipped."
    )
    results: int = Field(0, ge=0, le=50, description="How many results to ask about for each.")
    image_id: int | None = Field(None, ge=0, le=LARGEST_ID, description="This image as the only query.")


class Suggestion(SuggestedImage):
    results: list[SuggestedImage] = Field(description="The results whose marks would teach most.")


class MapRequest(StrictModel):
    limit: int = Field(400, ge=1, le=1000, description="How many images.")
    metric_version: int | None = Field(None, ge=0, le=LARGEST_ID, description="Default: the active one.")


class Place(BaseModel):
    id: int = Field(examples=[31])
    name: str = Field(examples=["blue-dress.jpg"])
    thumbnail: ThumbnailPath
    source: Source
    before: list[float] = Field(examples=[[0.2, 0.7]], description="x and y from 0 to 1, without learning.")
    after: list[float] = Field(examples=[[0.3, 0.4]], description="The same under the metric version.")


class Map(BaseModel):
    metric_version: int = Field(examples=[3])
    items: list[Place]


class EmbeddingRequest(StrictModel):
    metric_version: int | None = Field(None, ge=0, le=LARGEST_ID, description=VERSION_HELP)
    width: int | None = Field(
        None, ge=1, le=LARGEST_SIZE, description="Pads with zeros, or cuts your own unlearned vectors."
    )


class Embedded(BaseModel):
    lens: str = Field(examples=["default"])
    metric_version: int = Field(examples=[3])
    vector: list[float] = Field(examples=[[0.12, -0.03]])
