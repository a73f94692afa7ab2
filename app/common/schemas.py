"""The fields and base models that the capabilities' schemas share."""

from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import islice
from typing import Annotated, Any, Generic, NamedTuple, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    StringConstraints,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
    model_validator,
)

from likewise.app.common.errors import InvalidRequest
from likewise.app.common.text import clean
from likewise.app.common.validation import describe_fault

_MOST_UNKNOWN = 3


class StrictModel(BaseModel):
    """Refuses unknown fields, so that a typing error is not silently ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _with_few_unknown_fields(cls, given: Any) -> Any:
        """Drops most unknown fields: each would become an error, and a body can hold half a million."""
        if not isinstance(given, dict) or len(given) <= _MOST_UNKNOWN:
            return given
        known = cls.model_fields
        if len(given) <= len(known) + _MOST_UNKNOWN:
            return given
        unknown = islice((name for name in given if name not in known), _MOST_UNKNOWN)
        return {name: given[name] for name in (*known, *unknown) if name in given}


LARGEST_ID = 2**63 - 1
MOST_IDS = 10_000
ASPECT_NAMES = ("subject", "colour", "pattern", "shape")
DEFAULT_LENS = "default"
# A name is a path segment of the routes, so it has no slash and is not dots alone.
LENS_NAME = r"^[^\x00-\x20\x7f/.][^\x00-\x1f\x7f/]*$"
LONGEST_LENS_NAME = 64
THUMBNAIL_VERSION_LENGTH = 12
SMALLEST_BOX = 0.02
VERSION_HELP = "An earlier version to search with, or 0 for no learning. Default: the active one."

_PLAIN = r"^[^\x00-\x1f\x7f]*$"

Id = Annotated[int, Field(strict=True, ge=0, le=LARGEST_ID)]
Ids = Annotated[list[Id], Field(max_length=MOST_IDS, fail_fast=True)]
Token = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=_PLAIN)]
Tag = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=_PLAIN),
    AfterValidator(clean),
]
Folder = Annotated[str, StringConstraints(max_length=1000), AfterValidator(clean)]
LensName = Annotated[
    str,
    StringConstraints(min_length=1, max_length=LONGEST_LENS_NAME, pattern=LENS_NAME),
    AfterValidator(clean),
]
OwnId = Annotated[Token, AfterValidator(clean)]
_AS_ID, _AS_OWN_ID = TypeAdapter[int](Id), TypeAdapter[str](OwnId)
# As a union, it would name two faults for each wrong value.
AnyId = Annotated[
    int | str,
    PlainValidator(
        lambda given: (_AS_OWN_ID if isinstance(given, str) else _AS_ID).validate_python(given),
        json_schema_input_type=Id | Token,
    ),
]
"""A number is our id of an image, and text the user's own."""
AnyIds = Annotated[list[AnyId], Field(max_length=MOST_IDS, fail_fast=True)]
# NaN passes, so that the library can name its row.
Numbers = Annotated[list[Annotated[float, Field(strict=True, allow_inf_nan=True)]], Field(fail_fast=True)]
RawVectors = Annotated[
    dict[Token, Numbers], Field(min_length=1, max_length=20, examples=[{"clip": [0.1, -0.4, 0.2]}])
]


def _as_aspects(weights: dict[str, float]) -> dict[str, float]:
    if unknown := [name for name in weights if name not in ASPECT_NAMES]:
        raise ValueError(f"{unknown[0][:100]!r} is no aspect; choose from {', '.join(ASPECT_NAMES)}")
    if not any(weights.values()):
        raise ValueError("give at least one aspect a weight above 0")
    return weights


AspectWeights = Annotated[
    dict[
        str,
        Annotated[float, Field(strict=True, ge=0, allow_inf_nan=False)],
    ],
    Field(max_length=20, examples=[{"colour": 2, "shape": 1}]),
    AfterValidator(_as_aspects),
]
_AS_ASPECTS = TypeAdapter[dict[str, float]](AspectWeights)
KeyAndValue = Annotated[str, StringConstraints(max_length=1000, pattern="=")]
# `read_where` checks it: its faults name the operator, where a recursive model's would list every branch.
Where = Annotated[Any, WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "object"}, {"type": "null"}]})]
Encoding = Annotated[
    str | None,
    Field(
        max_length=50,
        examples=["windows-1251"],
        description="Needed if the file is not in UTF-8, UTF-16, UTF-32 or Windows-1252.",
    ),
]
# Without a zone, it is no `date-time` of JSON Schema.
LocalTime = Annotated[datetime, WithJsonSchema({"type": "string", "examples": ["2024-06-07T08:09:10"]})]
Moment = Annotated[datetime, AfterValidator(lambda moment: moment.replace(tzinfo=UTC))]
ThumbnailPath = Annotated[
    str,
    Field(examples=["api/v1/images/12/thumbnail?v=9f86d081884c"], description="From the server's root."),
]


class Box(StrictModel):
    """A rectangle, by its edges as shares from 0 to 1 of the picture as displayed."""

    left: float = Field(strict=True, examples=[0.25])
    top: float = Field(strict=True, examples=[0])
    right: float = Field(strict=True, examples=[0.75])
    bottom: float = Field(strict=True, examples=[0.5])

    @classmethod
    def of(cls, edges: Iterable[float]) -> Self:
        return cls(
            **{name: round(float(edge), 4) for name, edge in zip(cls.model_fields, edges, strict=True)}
        )

    @classmethod
    def from_text(cls, text: str) -> "Box":
        """Reads `left,top,right,bottom`. Whoever uses the box checks its numbers, NaN included."""
        try:
            left, top, right, bottom = map(float, text.split(","))
        except ValueError:
            raise InvalidRequest("A crop or a box is four numbers: left,top,right,bottom.") from None
        return cls.model_construct(left=left, top=top, right=right, bottom=bottom)

    @property
    def edges(self) -> tuple[float, float, float, float]:
        """Rounded, so that a box is the same after any way through text."""
        return round(self.left, 4), round(self.top, 4), round(self.right, 4), round(self.bottom, 4)


def around_a_thing(box: Box) -> Box:
    """Returns the box, or raises `ValueError` if it can hold no thing."""
    left, top, right, bottom = box.edges
    if not all(0 <= edge <= 1 for edge in box.edges):
        raise ValueError("the edges of a box are fractions of the picture, from 0 to 1")
    if left >= right or top >= bottom:
        raise ValueError(
            "the box is empty or reversed: left must be less than right, and top less than bottom"
        )
    if round(min(right - left, bottom - top), 4) < SMALLEST_BOX:
        raise ValueError(
            f"the box is too small: it needs {SMALLEST_BOX:.0%} of the picture's width and height"
        )
    return box


ThingBox = Annotated[Box, AfterValidator(around_a_thing)]
Boxes = Annotated[
    dict[Annotated[int, Field(ge=0, le=LARGEST_ID)], ThingBox],
    Field(
        max_length=MOST_IDS, examples=[{}], description="Where a thing is in the marked images, by their ids."
    ),
]


def checked_aspects(given: str | dict[str, float]) -> dict[str, float]:
    """Checks the weights of aspects, which may come as JSON text."""
    try:
        return (
            _AS_ASPECTS.validate_json(given) if isinstance(given, str) else _AS_ASPECTS.validate_python(given)
        )
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidRequest(describe_fault(fault, ("aspects", *fault["loc"]))) from None


def thumbnail_path(image_id: int, version: str) -> str:
    """Gives a thumbnail's address. It names the content, so that a browser need never ask again."""
    return f"api/v1/images/{image_id}/thumbnail?v={version[:THUMBNAIL_VERSION_LENGTH]}"


class Presented(BaseModel):
    """A result that is read off the attributes of a service's own."""

    model_config = ConfigDict(from_attributes=True)


class Jpeg(NamedTuple):
    content: bytes
    identity: str  # changes whenever the content does

    @property
    def etag(self) -> str:
        return f'"{self.identity}"'


Item = TypeVar("Item")


class Items(BaseModel, Generic[Item]):
    """A whole list."""

    items: list[Item]


class Page(Items[Item], Generic[Item]):
    """One page of a list."""

    total: int = Field(examples=[1], description="Of all pages.")
    next_cursor: str | None = Field(examples=[None], description="Null on the last page.")


Cursor = TypeVar("Cursor")
TextCursor = Annotated[str, Field(max_length=10_000)]
IdCursor = Annotated[int, Field(ge=0, le=LARGEST_ID)]


class Paging(StrictModel, Generic[Cursor]):
    limit: int = Field(default=100, ge=1, le=1000, description="How many items.")
    cursor: Cursor | None = Field(default=None, description="The previous page's `next_cursor`.")
