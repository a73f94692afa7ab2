"""Reads and writes feedback files, as JSON and as CSV."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Final, Literal, Self, get_args

from pydantic import AfterValidator, Base64Bytes, ConfigDict, Field, ValidationError, model_validator

from likewise.app.csv_files import Row, read_table, write_table
from likewise.app.errors import InvalidRequest
from likewise.app.images.matching import SHA256, Reference
from likewise.app.strict_model import StrictModel
from likewise.app.text import plain_words
from likewise.app.validation import describe_fault
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS
from likewise.storage.records.clicks import MOST_SHOWN
from likewise.storage.records.pairs import Source
from likewise.storage.records.queries import LONGEST_TEXT, MOST_EXAMPLES, Words

FORMAT: Final = "likewise-feedback"
# A file without clicks, descriptors, `but` and `without` is written as version 1, which every release reads.
VERSION = 2
_Descriptors = Annotated[list[Annotated[str, Field(max_length=200)]], Field(min_length=1, max_length=20)]
_Words = Annotated[str, AfterValidator(plain_words), Field(min_length=1, max_length=LONGEST_TEXT)]

_COLUMNS = "query image relevant position judgement similarity source query_sha256 image_sha256"
_CLICK_COLUMNS = ("clicked", "chosen")
_LAST_POSITION = 1_000_000


class _Part(StrictModel):
    model_config = ConfigDict(frozen=True)


class Searched(_Part):
    """One search, by a `text` or by library images (`query`) and outside `pictures`."""

    query: list[Reference] = Field([], fail_fast=True)
    pictures: list[Base64Bytes] = Field(default=[], fail_fast=True)
    text: _Words | None = None
    but: _Words | None = None
    without: _Words | None = None

    @property
    def words(self) -> Words:
        return Words(self.text, self.but, self.without)

    @model_validator(mode="after")
    def _has_a_query(self) -> Self:
        if self.text and (self.query or self.pictures or self.but):
            raise ValueError("a search with a `text` has no `query`, no `pictures` and no `but`")
        if not self.text and not 1 <= len(self.query) + len(self.pictures) <= MOST_EXAMPLES:
            raise ValueError(f"`query` and `pictures` must hold 1 to {MOST_EXAMPLES} examples")
        return self


class Judgement(Searched):
    relevant: list[Reference] = Field([], fail_fast=True)
    irrelevant: list[Reference] = Field([], fail_fast=True)
    shown: list[Reference] = Field([], fail_fast=True)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if both := set(self.relevant) & set(self.irrelevant):
            raise ValueError(f"{min(map(str, both))} is marked both relevant and irrelevant")
        return self


class ClickRecord(Searched):
    shown: list[Reference] = Field(min_length=1, max_length=MOST_SHOWN, fail_fast=True)
    clicked: list[Reference] = Field([], fail_fast=True)
    chosen: list[Reference] = Field([], fail_fast=True)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if unseen := {*self.clicked, *self.chosen}.difference(self.shown):
            raise ValueError(f"{min(map(str, unseen))} was clicked or chosen, but is not in `shown`")
        return self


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

    @classmethod
    def of(
        cls,
        judgements: list[Judgement],
        pairs: list[Pair],
        clicks: list[ClickRecord],
        descriptors: Sequence[str] = (),
    ) -> Self:
        are_default = set(descriptors) == set(DEFAULT_DESCRIPTORS)
        is_plain = not clicks and not any(one.but or one.without for one in judgements)
        return cls(
            format=FORMAT,
            version=1 if are_default and is_plain else VERSION,
            descriptors=list(DEFAULT_DESCRIPTORS if are_default else descriptors) or None,
            judgements=judgements,
            pairs=pairs,
            clicks=clicks,
        )

    def references(self) -> set[Reference]:
        marked = (r for j in self.judgements for r in (*j.query, *j.relevant, *j.irrelevant, *j.shown))
        shown = (r for record in self.clicks for r in (*record.query, *record.shown))
        return {*marked, *shown, *(end for pair in self.pairs for end in (pair.a, pair.b))}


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
    columns = {*_COLUMNS.split(), *_CLICK_COLUMNS, *by_own_id[0]}
    remarks = [f"The column `{name}` was ignored." for name in table.columns if name not in columns]
    pairs, searches, known = [], defaultdict[str | Reference, _Search](_Search), _Known()
    for row in table.rows:
        if row.is_cut and (
            list(row.cells)[-1:] in (["similarity"], ["position"], ["judgement"])
            or any(name in table.columns and name not in row.cells for name in _CLICK_COLUMNS)
        ):
            remarks.append(f"Line {row.line}: the file ends in the middle of this row.")
        elif (similarity := row.number("similarity", 0, 1)) is not None:
            pairs.append(_pair(row, similarity, known))
        elif _is_example(row) or any(map(row.text, ("relevant", "position", *_CLICK_COLUMNS))):
            searches[row.text("judgement") or _reference(row, "query", known)].add(row, known)
        else:
            remarks.append(f"Line {row.line}: {_reference(row, 'image', known)} has no verdict.")
    judgements = [one.judgement() for one in searches.values() if one.verdicts or not one.reports_clicks]
    clicks = [one.click_record() for one in searches.values() if one.reports_clicks]
    return Document.of(judgements, pairs, clicks), remarks


def write_csv(document: Document) -> bytes:
    return write_table([*_COLUMNS.split(), *(_CLICK_COLUMNS if document.clicks else ())], _rows(document))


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

    def add(self, row: Row, known: _Known) -> None:
        self.examples[_reference(row, "query", known)] = None
        if len(self.examples) > MOST_EXAMPLES:
            raise row.fault(f"one judgement has more than {MOST_EXAMPLES} different queries")
        if _is_example(row):
            return
        image, verdict = _reference(row, "image", known), row.truth("relevant")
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
        return ClickRecord(query=list(self.examples), shown=shown, clicked=clicked, chosen=chosen)

    def judgement(self) -> Judgement:
        return Judgement(
            query=list(self.examples),
            relevant=[image for image, verdict in self.verdicts.items() if verdict],
            irrelevant=[image for image, verdict in self.verdicts.items() if not verdict],
            shown=sorted(self.positions, key=self.positions.__getitem__),
        )


def _rows(document: Document) -> Iterator[dict[str, str]]:
    searches: list[Judgement | ClickRecord] = [*document.judgements, *document.clicks]
    for number, search in enumerate(searches, 1):
        if len(search.query) > 1:
            yield from (_cells("query", example) | {"judgement": str(number)} for example in search.query)
        query = _cells("query", search.query[0]) | {"judgement": str(number)}
        said = {image: {"position": str(position)} for position, image in enumerate(search.shown, 1)}
        answers = (
            [("relevant", "yes", search.relevant), ("relevant", "no", search.irrelevant)]
            if isinstance(search, Judgement)
            else [
                ("clicked", "no", search.shown),
                ("clicked", "yes", search.clicked),
                ("chosen", "yes", search.chosen),
            ]
        )
        for column, answer, images in answers:
            for image in images:
                said.setdefault(image, {})[column] = answer
        yield from (query | _cells("image", image) | cells for image, cells in said.items())
    for pair in document.pairs:
        grade = {"similarity": repr(pair.similarity), "source": pair.source or ""}
        yield _cells("query", pair.a) | _cells("image", pair.b) | grade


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
