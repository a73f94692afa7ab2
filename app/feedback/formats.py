"""Says what a feedback file holds, and reads it from JSON."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated, Final, Self

import sqlalchemy as sa
from pydantic import (
    AfterValidator,
    Base64Bytes,
    BeforeValidator,
    Field,
    PlainSerializer,
    ValidationError,
    model_validator,
)

from likewise.app.common.errors import InvalidRequest
from likewise.app.common.places import fragment
from likewise.app.common.schemas import StrictModel, ThingBox
from likewise.app.common.text import plain_words
from likewise.app.common.validation import describe_fault
from likewise.app.feedback.schemas import Source
from likewise.app.feedback.searches import CLICK_NAME
from likewise.app.images.matching import Reference
from likewise.app.search.schemas import LONGEST_TEXT, MOST_EXAMPLES
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS
from likewise.storage.records import images
from likewise.storage.records.clicks import MOST_SHOWN

FORMAT: Final = "likewise-feedback"
VERSION = 3
_LAST_YEAR = 9000


def in_utc(text: object) -> datetime:
    moment = text if isinstance(text, datetime) else datetime.fromisoformat(str(text))
    if not 1 < moment.year <= _LAST_YEAR:
        raise ValueError(f"{moment.year} is no year of a mark")
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def written(moment: datetime) -> str:
    return f"{moment.isoformat(timespec='microseconds')}Z"


def _whole_numbers(content: bytes) -> bytes:
    if len(content) % 4:
        raise ValueError("a vector has four bytes a number")
    return content


_Name = Annotated[str, Field(max_length=200)]  # of a descriptor
_Words = Annotated[str, AfterValidator(plain_words), Field(min_length=1, max_length=LONGEST_TEXT)]
_Time = Annotated[datetime, BeforeValidator(in_utc), PlainSerializer(written)]
_ClickName = Annotated[str, Field(pattern=CLICK_NAME)]
_Vectors = dict[_Name, Annotated[Base64Bytes, AfterValidator(_whole_numbers)]]


def name_of(image: Reference) -> str:
    """Gives the key of an image in a judgement's `times` and `boxes`."""
    return image.sha256 or image.path or image.external_id or ""


def references_to(tx: sa.Connection, ids: Iterable[int]) -> dict[int, Reference]:
    """Names images as an export does, so that any library can find them."""
    return {
        image.id: Reference(
            sha256=image.sha256, path=f"{image.folder}/{image.name}{fragment(image.within)}".removeprefix("/")
        )
        for image in images.by_ids(tx, ids).values()
    }


class Searched(StrictModel):
    """One search, by a `text` or by examples: library images (`query`), outside `pictures`, `vectors`."""

    query: list[Reference] = Field([], fail_fast=True)
    pictures: list[Base64Bytes] = Field(default=[], fail_fast=True)
    picture_vectors: list[_Vectors] = Field(default=[], fail_fast=True)  # those supplied with each picture
    vectors: list[_Vectors] = Field(default=[], fail_fast=True)
    text: _Words | None = None
    but: _Words | None = None
    without: _Words | None = None

    @model_validator(mode="after")
    def _has_a_query(self) -> Self:
        examples = len(self.query) + len(self.pictures) + len(self.vectors)
        if self.text and (examples or self.but):
            raise ValueError("a search with a `text` has no `query`, `pictures`, `vectors` or `but`")
        if not self.text and not 1 <= examples <= MOST_EXAMPLES:
            raise ValueError(f"`query` and `pictures`, or `vectors`, need 1 to {MOST_EXAMPLES} examples")
        if len(self.picture_vectors) > len(self.pictures) or not all(self.vectors):
            raise ValueError("`picture_vectors` has one entry a picture, and `vectors` no empty one")
        return self


class Judgement(Searched):
    relevant: list[Reference] = Field([], fail_fast=True)
    irrelevant: list[Reference] = Field([], fail_fast=True)
    shown: list[Reference] = Field([], fail_fast=True)
    times: dict[str, _Time] = Field(default={})
    # Of a thing inside pictures: its box in each of `query` and then of `pictures`, and in the marked images.
    query_boxes: list[ThingBox] = Field(default=[], max_length=MOST_EXAMPLES)
    boxes: dict[str, ThingBox] = Field(default={})

    def verdicts(self) -> dict[Reference, bool]:
        return dict.fromkeys(self.relevant, True) | dict.fromkeys(self.irrelevant, False)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if both := set(self.relevant) & set(self.irrelevant):
            raise ValueError(f"{min(map(str, both))} is marked both relevant and irrelevant")
        if self.query_boxes or self.boxes:
            is_boxed = len(self.query_boxes) == len(self.query) + len(self.pictures)
            if not is_boxed or self.vectors or self.text or self.but or self.without:
                raise ValueError(
                    "a thing has no words, and one of `query_boxes` for each `query` and picture"
                )
        return self


class ClickRecord(Searched):
    shown: list[Reference] = Field(min_length=1, max_length=MOST_SHOWN, fail_fast=True)
    clicked: list[Reference] = Field([], fail_fast=True)
    chosen: list[Reference] = Field([], fail_fast=True)
    name: _ClickName | None = None
    at: _Time | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if unseen := {*self.clicked, *self.chosen}.difference(self.shown):
            raise ValueError(f"{min(map(str, unseen))} was clicked or chosen, but is not in `shown`")
        return self


class Withdrawal(StrictModel):
    """A mark that was taken back. Of the query's words and outside examples, `rest` is only a digest."""

    query: list[Reference] = Field([], max_length=MOST_EXAMPLES, fail_fast=True)
    rest: Annotated[str, Field(pattern="^[0-9a-f]{64}$")] | None = None
    image: Reference
    at: _Time


class Pair(StrictModel):
    a: Reference
    b: Reference
    similarity: float = Field(ge=0, le=1)
    source: Source | None = None


class Document(StrictModel):
    format: str
    version: int = Field(ge=1, le=VERSION)
    # Those of the lens that it came from. An export leaves out the default ones, and a table has None.
    descriptors: list[_Name] | None = Field(default=list(DEFAULT_DESCRIPTORS), min_length=1, max_length=20)
    judgements: list[Judgement] = Field([], fail_fast=True)
    pairs: list[Pair] = Field([], fail_fast=True)
    clicks: list[ClickRecord] = Field([], fail_fast=True)
    withdrawn: list[Withdrawal] = Field([], fail_fast=True)
    withdrawn_clicks: dict[_ClickName, _Time] = Field(default={})
    fingerprints: dict[str, str] = Field(default={})  # of the computed descriptors among the `vectors`

    def references(self) -> set[Reference]:
        marked = (r for j in self.judgements for r in (*j.query, *j.relevant, *j.irrelevant, *j.shown))
        shown = (r for record in self.clicks for r in (*record.query, *record.shown))
        return {*marked, *shown, *(end for pair in self.pairs for end in (pair.a, pair.b))}


def read_json(text: str) -> Document:
    try:
        content = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise InvalidRequest(f"Line {error.lineno}: the file is not valid JSON: {error.msg}.") from error
    except (ValueError, RecursionError) as error:
        raise InvalidRequest("The JSON is nested too deeply, or holds too long a number.") from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InvalidRequest(
            f'The JSON is not a feedback file: it must be an object with "format": "{FORMAT}".'
        )
    if isinstance(content.get("version"), int) and content["version"] > VERSION:
        raise InvalidRequest("A later release of likewise wrote this file. Upgrade likewise.")
    try:
        return Document.model_validate(content)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        raise InvalidRequest(describe_fault(fault, fault["loc"])) from error


def _without_repeats(members: list[tuple[str, object]]) -> dict[str, object]:
    """Refuses a repeated field, which would silently replace the feedback in the first one."""
    found: dict[str, object] = {}
    for name, value in members:
        if name in found:
            raise InvalidRequest(f"The field {name[:100]!r} is there twice in one object.")
        found[name] = value
    return found
