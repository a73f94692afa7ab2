"""Feedback as CSV: one row a mark, a shown result or a pair. It cannot hold outside pictures."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import get_args

from app.csv_table import Row, read_table, write_table
from app.errors import InvalidRequest
from app.feedback_files.document import SHA256, Document, Judgement, Pair, Reference
from storage.pairs import Source
from storage.queries import MOST_EXAMPLES

_COLUMNS = "query image relevant position judgement similarity source query_sha256 image_sha256"
_LAST_POSITION = 1_000_000

_Known = dict[tuple[str, str], Reference]  # by path and hash, so that an image is held once


def write_csv(document: Document) -> bytes:
    return write_table(_COLUMNS.split(), _rows(document))


def _rows(document: Document) -> Iterator[dict[str, str]]:
    for number, judgement in enumerate(document.judgements, 1):
        if len(judgement.query) > 1:
            yield from (_cells("query", example) | {"judgement": str(number)} for example in judgement.query)
        query = _cells("query", judgement.query[0]) | {"judgement": str(number)}
        positions = {image: str(position) for position, image in enumerate(judgement.shown, 1)}
        verdicts = dict.fromkeys(judgement.relevant, "yes") | dict.fromkeys(judgement.irrelevant, "no")
        for image in positions | verdicts:
            said = {"relevant": verdicts.get(image, ""), "position": positions.get(image, "")}
            yield query | _cells("image", image) | said
    for pair in document.pairs:
        grade = {"similarity": repr(pair.similarity), "source": pair.source or ""}
        yield _cells("query", pair.a) | _cells("image", pair.b) | grade


def _cells(column: str, image: Reference) -> dict[str, str]:
    return {column: image.path or "", f"{column}_sha256": image.sha256 or ""}


def read_csv(content: bytes, encoding: str | None = None) -> tuple[Document, list[str]]:
    """Also returns a sentence about each part of the file that was passed over."""
    table = read_table(content, ("query", "image"), encoding)
    if not {"relevant", "similarity"} & set(table.columns):
        raise InvalidRequest("The header needs a column `relevant` or `similarity`.")
    remarks = [f"The column `{name}` was ignored." for name in table.columns if name not in _COLUMNS.split()]
    pairs, searches, known = [], defaultdict[str | Reference, _Search](_Search), _Known()
    for row in table.rows:
        if row.is_cut and list(row.cells)[-1:] in (["similarity"], ["position"], ["judgement"]):
            remarks.append(f"Line {row.line}: the file ends in the middle of this row.")
        elif (similarity := row.number("similarity", 0, 1)) is not None:
            pairs.append(_pair(row, similarity, known))
        elif _is_example(row) or row.text("relevant") or row.text("position"):
            searches[row.text("judgement") or _reference(row, "query", known)].add(row, known)
        else:
            remarks.append(f"Line {row.line}: {_reference(row, 'image', known)} has no verdict.")
    return Document.of([search.judgement() for search in searches.values()], pairs), remarks


def _is_example(row: Row) -> bool:
    return bool(row.text("judgement")) and not any(
        map(row.text, ("image", "image_sha256", "relevant", "position"))
    )


def _reference(row: Row, column: str, known: _Known) -> Reference:
    path, sha256 = row.text(column), row.text(f"{column}_sha256")
    if reference := known.get((path, sha256)):
        return reference
    if sha256 and not re.fullmatch(SHA256, sha256):
        raise row.fault(f"`{column}_sha256` must be 64 hexadecimal digits, not {sha256[:70]!r}")
    if not (path or sha256):
        raise row.fault(f"`{column}` is empty")
    return known.setdefault((path, sha256), Reference(sha256=sha256 or None, path=path or None))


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


@dataclass(slots=True)
class _Search:
    """What the rows of one judgement have said so far."""

    examples: dict[Reference, None] = field(default_factory=dict)
    verdicts: dict[Reference, bool] = field(default_factory=dict)
    positions: dict[Reference, float] = field(default_factory=dict)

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

    def judgement(self) -> Judgement:
        return Judgement(
            query=list(self.examples),
            relevant=[image for image, verdict in self.verdicts.items() if verdict],
            irrelevant=[image for image, verdict in self.verdicts.items() if not verdict],
            shown=sorted(self.positions, key=self.positions.__getitem__),
        )
