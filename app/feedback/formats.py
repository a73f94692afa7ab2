"""Reads and writes feedback files, as JSON and as CSV."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Any, Final, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    Base64Bytes,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    model_validator,
)

from likewise.app.common.csv_files import Row, read_table, write_table
from likewise.app.common.errors import InvalidRequest
from likewise.app.common.schemas import StrictModel
from likewise.app.common.text import plain_words
from likewise.app.common.validation import describe_fault
from likewise.app.feedback.searches import CLICK_NAME
from likewise.app.images.matching import SHA256, Reference
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS
from likewise.storage.records.clicks import MOST_SHOWN
from likewise.storage.records.pairs import Source
from likewise.storage.records.queries import LONGEST_TEXT, MOST_EXAMPLES, Words

FORMAT: Final = "likewise-feedback"
VERSION = 3
_Descriptors = Annotated[list[Annotated[str, Field(max_length=200)]], Field(min_length=1, max_length=20)]
_Words = Annotated[str, AfterValidator(plain_words), Field(min_length=1, max_length=LONGEST_TEXT)]

_COLUMNS = "query image relevant position judgement similarity source query_sha256 image_sha256"
_CLICK_COLUMNS = ("clicked", "chosen")
_TIME_COLUMNS = ("marked_at", "withdrawn_at", "click_record")
_LAST_POSITION = 1_000_000

_LAST_YEAR = 9000


def _in_utc(text: object) -> datetime:
    moment = text if isinstance(text, datetime) else datetime.fromisoformat(str(text))
    if not 1 < moment.year <= _LAST_YEAR:
        raise ValueError(f"{moment.year} is no year of a mark")
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def _written(moment: datetime) -> str:
    return f"{moment.isoformat(timespec='microseconds')}Z"


def _whole_numbers(content: bytes) -> bytes:
    if len(content) % 4:
        raise ValueError("a vector has four bytes a number")
    return content


_Time = Annotated[datetime, BeforeValidator(_in_utc), PlainSerializer(_written)]
_ClickName = Annotated[str, Field(pattern=CLICK_NAME)]
_Vectors = dict[Annotated[str, Field(max_length=200)], Annotated[Base64Bytes, AfterValidator(_whole_numbers)]]


def name_of(image: Reference) -> str:
    """Gives the key of an image in a judgement's `times`."""
    return image.sha256 or image.path or image.external_id or ""


class _Part(StrictModel):
    model_config = ConfigDict(frozen=True)


class Searched(_Part):
    """One search, by a `text` or by examples: library images (`query`), outside `pictures`, `vectors`."""

    query: list[Reference] = Field([], fail_fast=True)
    pictures: list[Base64Bytes] = Field(default=[], fail_fast=True)
    picture_vectors: list[_Vectors] = Field(default=[], fail_fast=True)  # those supplied with each picture
    vectors: list[_Vectors] = Field(default=[], fail_fast=True)
    text: _Words | None = None
    but: _Words | None = None
    without: _Words | None = None

    @property
    def words(self) -> Words:
        return Words(self.text, self.but, self.without)

    @model_validator(mode="after")
    def _has_a_query(self) -> Self:
        if self.text and (self.query or self.pictures or self.vectors or self.but):
            raise ValueError(
                "a search with a `text` has no `query`, no `pictures`, no `vectors` and no `but`"
            )
        if (
            not self.text
            and not 1 <= len(self.query) + len(self.pictures) + len(self.vectors) <= MOST_EXAMPLES
        ):
            raise ValueError(
                f"`query` and `pictures` must hold 1 to {MOST_EXAMPLES} examples, with any `vectors`"
            )
        if len(self.picture_vectors) > len(self.pictures) or not all(self.vectors):
            raise ValueError("`picture_vectors` has one entry a picture, and `vectors` no empty one")
        return self


class Judgement(Searched):
    relevant: list[Reference] = Field([], fail_fast=True)
    irrelevant: list[Reference] = Field([], fail_fast=True)
    shown: list[Reference] = Field([], fail_fast=True)
    times: dict[str, _Time] = Field(default={})

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if both := set(self.relevant) & set(self.irrelevant):
            raise ValueError(f"{min(map(str, both))} is marked both relevant and irrelevant")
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


class Withdrawal(_Part):
    """A mark that was taken back. Of the query's words and outside examples, `rest` is only a digest."""

    query: list[Reference] = Field([], max_length=MOST_EXAMPLES, fail_fast=True)
    rest: Annotated[str, Field(pattern="^[0-9a-f]{64}$")] | None = None
    image: Reference
    at: _Time


class Pair(_Part):
    a: Reference
    b: Reference
    similarity: float = Field(ge=0, le=1)
    source: Source | None = None


class Document(_Part):
    format: Literal["likewise-feedback"]
    version: int = Field(ge=1, le=VERSION)
    # Those of the lens that it came from. An export leaves out the default ones, and a table has None.
    descriptors: _Descriptors | None = Field(default=list(DEFAULT_DESCRIPTORS))
    judgements: list[Judgement] = Field([], fail_fast=True)
    pairs: list[Pair] = Field([], fail_fast=True)
    clicks: list[ClickRecord] = Field([], fail_fast=True)
    withdrawn: list[Withdrawal] = Field([], fail_fast=True)
    withdrawn_clicks: dict[_ClickName, _Time] = Field(default={})
    fingerprints: dict[str, str] = Field(default={})  # of the computed descriptors among the `vectors`

    @classmethod
    def of(cls, descriptors: Sequence[str] = (), **parts: Any) -> Self:
        """Gives the document the lowest version that holds these parts."""
        are_default = set(descriptors) == set(DEFAULT_DESCRIPTORS)
        has_times = any(content for name, content in parts.items() if name != "pairs")
        return cls(
            format=FORMAT,
            version=VERSION if has_times else 1 if are_default else 2,
            descriptors=list(DEFAULT_DESCRIPTORS if are_default else descriptors) or None,
            **parts,
        )

    def references(self) -> set[Reference]:
        marked = (r for j in self.judgements for r in (*j.query, *j.relevant, *j.irrelevant, *j.shown))
        shown = (r for record in self.clicks for r in (*record.query, *record.shown))
        return {*marked, *shown, *(end for pair in self.pairs for end in (pair.a, pair.b))}

    def withdrawn_references(self) -> set[Reference]:
        return {r for gone in self.withdrawn for r in (*gone.query, gone.image)}


_Known = dict[tuple[str, str, str], Reference]  # by path, hash and own id, so that an image is held once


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


def write_json(document: Document) -> bytes:
    return document.model_dump_json(indent=1, exclude_defaults=True).encode() + b"\n"


def read_csv(content: bytes, encoding: str | None = None) -> tuple[Document, list[str]]:
    """Reads a table of feedback, and returns with it a sentence on each part that was passed over."""
    by_own_id = [("query_external_id", "image_external_id"), ("query", "image_external_id")]
    table = read_table(content, ("query", "image"), encoding, [*by_own_id, ("query_external_id", "image")])
    if not {"relevant", "similarity", *_CLICK_COLUMNS} & set(table.columns):
        raise InvalidRequest("The header needs a column `relevant` or `similarity`, or `clicked`.")
    columns = {*_COLUMNS.split(), *_CLICK_COLUMNS, *_TIME_COLUMNS, *by_own_id[0]}
    remarks = [f"The column `{name}` was ignored." for name in table.columns if name not in columns]
    pairs, searches, known = [], defaultdict[str | Reference, _Search](_Search), _Known()
    withdrawn_clicks, unread = {}, set[str]()
    for row in table.rows:
        marked_at, withdrawn_at = (_time(row, column, unread) for column in _TIME_COLUMNS[:2])
        if row.is_cut and (
            list(row.cells)[-1:] in (["similarity"], ["position"], ["judgement"])
            or any(name in table.columns and name not in row.cells for name in _CLICK_COLUMNS)
        ):
            remarks.append(f"Line {row.line}: the file ends in the middle of this row.")
        elif (similarity := row.number("similarity", 0, 1)) is not None:
            pairs.append(_pair(row, similarity, known))
        elif withdrawn_at and (name := _click_name(row)):
            withdrawn_clicks[name] = withdrawn_at
        elif (
            withdrawn_at or _is_example(row) or any(map(row.text, ("relevant", "position", *_CLICK_COLUMNS)))
        ):
            search = searches[row.text("judgement") or _reference(row, "query", known)]
            search.add(row, known, marked_at, withdrawn_at)
        else:
            remarks.append(f"Line {row.line}: {_reference(row, 'image', known)} has no verdict.")
    remarks += [f"What is no ISO 8601 time in the column `{name}` was ignored." for name in sorted(unread)]
    found = searches.values()
    return Document.of(
        judgements=[
            one.judgement() for one in found if one.verdicts or not (one.reports_clicks or one.withdrawn)
        ],
        pairs=pairs,
        clicks=[one.click_record() for one in found if one.reports_clicks],
        withdrawn=[gone for one in found for gone in one.withdrawals()],
        withdrawn_clicks=withdrawn_clicks,
    ), remarks


def write_csv(document: Document) -> bytes:
    rows = list(_rows(document))
    timed = [name for name in _TIME_COLUMNS if any(name in row for row in rows)]
    return write_table([*_COLUMNS.split(), *(_CLICK_COLUMNS if document.clicks else ()), *timed], rows)


def _without_repeats(members: list[tuple[str, object]]) -> dict[str, object]:
    """Refuses a repeated field, which would silently replace the feedback in the first one."""
    found: dict[str, object] = {}
    for name, value in members:
        if name in found:
            raise InvalidRequest(f"The field {name[:100]!r} is there twice in one object.")
        found[name] = value
    return found


@dataclass(slots=True)
class _Search:
    """What the rows of one search have said so far."""

    examples: dict[Reference, None] = field(default_factory=dict)
    verdicts: dict[Reference, bool] = field(default_factory=dict)
    positions: dict[Reference, float] = field(default_factory=dict)
    clicks: dict[Reference, tuple[bool, bool]] = field(default_factory=dict)  # clicked, and chosen
    reports_clicks: bool = False
    click_name: str | None = None
    times: dict[str, datetime] = field(default_factory=dict)
    withdrawn: dict[Reference, datetime] = field(default_factory=dict)

    def add(self, row: Row, known: _Known, marked_at: datetime | None, withdrawn_at: datetime | None) -> None:
        self.examples[_reference(row, "query", known)] = None
        if len(self.examples) > MOST_EXAMPLES:
            raise row.fault(f"one judgement has more than {MOST_EXAMPLES} different queries")
        if _is_example(row):
            return
        image, verdict = _reference(row, "image", known), row.truth("relevant")
        self.click_name = self.click_name or _click_name(row)
        if moment := marked_at or withdrawn_at:
            self.times[name_of(image)] = moment
        if withdrawn_at and verdict is None:
            self.withdrawn[image] = withdrawn_at
            return
        if verdict is not None and self.verdicts.setdefault(image, verdict) != verdict:
            raise row.fault(f"{image} is marked both relevant and irrelevant for this query")
        if (position := row.number("position", 0, _LAST_POSITION)) is not None:
            self.positions.setdefault(image, position)
        if not row.cells.keys().isdisjoint(_CLICK_COLUMNS):
            self._add_click(row, image, verdict)

    def _add_click(self, row: Row, image: Reference, verdict: bool | None) -> None:
        clicked, chosen = map(row.truth, _CLICK_COLUMNS)
        self.reports_clicks |= (clicked, chosen) != (None, None)
        if chosen and verdict is False:
            raise row.fault(f"{image} is both chosen and marked irrelevant")
        if self.reports_clicks and image in self.clicks:
            raise row.fault(
                f"{image} is shown twice in one search; number the searches in a column `judgement`"
            )
        self.clicks[image] = (bool(clicked or chosen), bool(chosen))
        if self.reports_clicks and len(self.clicks) > MOST_SHOWN:
            raise row.fault(f"a search with clicks shows at most {MOST_SHOWN:,} images")

    def click_record(self) -> ClickRecord:
        """Results without a position follow the others, in the order of their rows."""
        shown = sorted(self.clicks, key=lambda image: self.positions.get(image, _LAST_POSITION))
        clicked, chosen = ([image for image in shown if self.clicks[image][n]] for n in (0, 1))
        at = max(self.times.values(), default=None) if self.click_name else None
        query = list(self.examples)
        return ClickRecord(
            query=query, shown=shown, clicked=clicked, chosen=chosen, name=self.click_name, at=at
        )

    def withdrawals(self) -> list[Withdrawal]:
        return [Withdrawal(query=list(self.examples), image=i, at=at) for i, at in self.withdrawn.items()]

    def judgement(self) -> Judgement:
        return Judgement(
            query=list(self.examples),
            relevant=[image for image, verdict in self.verdicts.items() if verdict],
            irrelevant=[image for image, verdict in self.verdicts.items() if not verdict],
            shown=sorted(self.positions, key=self.positions.__getitem__),
            times=self.times,
        )


def _rows(document: Document) -> Iterator[dict[str, str]]:
    searches: list[Judgement | ClickRecord | Withdrawal] = [
        *document.judgements,
        *document.clicks,
        *document.withdrawn,
    ]
    for number, search in enumerate(searches, 1):
        if len(search.query) > 1:
            yield from (_cells("query", example) | {"judgement": str(number)} for example in search.query)
        query = _cells("query", search.query[0]) | {"judgement": str(number)}
        yield from (query | _cells("image", image) | cells for image, cells in _said(search).items())
    for name, at in document.withdrawn_clicks.items():
        yield {"click_record": name, "withdrawn_at": _written(at)}
    for pair in document.pairs:
        grade = {"similarity": repr(pair.similarity), "source": pair.source or ""}
        yield _cells("query", pair.a) | _cells("image", pair.b) | grade


def _said(search: Judgement | ClickRecord | Withdrawal) -> dict[Reference, dict[str, str]]:
    """Gives the cells that a search fills in the row of each image."""
    if isinstance(search, Withdrawal):
        return {search.image: {"withdrawn_at": _written(search.at)}}
    said = {image: {"position": str(position)} for position, image in enumerate(search.shown, 1)}
    if isinstance(search, ClickRecord):
        answers = [
            ("clicked", "no", search.shown),
            ("clicked", "yes", search.clicked),
            ("chosen", "yes", search.chosen),
        ]
        if search.name:
            answers += [("click_record", search.name, search.shown[:1])]
            answers += [("marked_at", _written(search.at), search.shown[:1])] if search.at else []
    else:
        answers = [("relevant", "yes", search.relevant), ("relevant", "no", search.irrelevant)]
        marked = (*search.relevant, *search.irrelevant)
        answers += [
            ("marked_at", _written(at), [one]) for one in marked if (at := search.times.get(name_of(one)))
        ]
    for column, answer, images in answers:
        for image in images:
            said.setdefault(image, {})[column] = answer
    return said


def _time(row: Row, column: str, unread: set[str]) -> datetime | None:
    try:
        return _in_utc(row.text(column)) if row.text(column) else None
    except ValueError:
        unread.add(column)
        return None


def _click_name(row: Row) -> str | None:
    if (name := row.text("click_record")) and not re.fullmatch(CLICK_NAME, name):
        raise row.fault(f"`click_record` must be empty or as it was exported, not {name[:70]!r}")
    return name or None


def _cells(column: str, image: Reference) -> dict[str, str]:
    return {column: image.path or "", f"{column}_sha256": image.sha256 or ""}


def _is_example(row: Row) -> bool:
    return bool(row.text("judgement")) and not any(
        map(row.text, ("image", "image_sha256", "image_external_id", "relevant", "position", *_CLICK_COLUMNS))
    )


def _reference(row: Row, column: str, known: _Known) -> Reference:
    path, sha256, own_id = names = (
        row.text(column),
        row.text(f"{column}_sha256"),
        row.text(f"{column}_external_id"),
    )
    if reference := known.get(names):
        return reference
    if sha256 and not re.fullmatch(SHA256, sha256):
        raise row.fault(f"`{column}_sha256` must be 64 hexadecimal digits, not {sha256[:70]!r}")
    if not any(names):
        raise row.fault(f"`{column}` is empty")
    return known.setdefault(
        names, Reference(sha256=sha256 or None, path=path or None, external_id=own_id or None)
    )


def _pair(row: Row, similarity: float, known: _Known) -> Pair:
    if row.text("relevant"):
        raise row.fault("give `relevant` or `similarity`, not both")
    sources = {source: source for source in get_args(Source)} | {"": None}
    if (source := row.text("source").casefold()) not in sources:
        raise row.fault(f"`source` must be tags, folders or empty, not {source[:50]!r}")
    return Pair(
        a=_reference(row, "query", known),
        b=_reference(row, "image", known),
        similarity=similarity,
        source=sources[source],
    )
