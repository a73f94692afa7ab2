"""Reads and writes feedback as CSV, with one row for each image of a search, and for each pair."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import get_args

from likewise.app.common.csv_files import Row, read_table, write_table
from likewise.app.common.errors import InvalidRequest
from likewise.app.feedback.formats import (
    FORMAT,
    VERSION,
    ClickRecord,
    Document,
    Judgement,
    Pair,
    Withdrawal,
    in_utc,
    name_of,
    written,
)
from likewise.app.feedback.schemas import Source
from likewise.app.feedback.searches import CLICK_NAME
from likewise.app.images.matching import SHA256, Reference
from likewise.app.search.schemas import MOST_EXAMPLES
from likewise.storage.records.clicks import MOST_SHOWN

_COLUMNS = "query image relevant position judgement similarity source query_sha256 image_sha256"
_CLICK_COLUMNS = ("clicked", "chosen")
_TIME_COLUMNS = ("marked_at", "withdrawn_at", "click_record")
_VERDICT_COLUMNS = ("relevant", "position", *_CLICK_COLUMNS)
_LAST_POSITION = 1_000_000

_Known = dict[tuple[str, ...], Reference]  # by path, hash and own id, so that an image is held once
_Cells = dict[str, str]


def read_csv(content: bytes, encoding: str | None) -> tuple[Document, list[str]]:
    """Reads a table of feedback, and returns with it a sentence on each part that was passed over."""
    by_own_id = [("query_external_id", "image_external_id"), ("query", "image_external_id")]
    table = read_table(content, ("query", "image"), encoding, [*by_own_id, ("query_external_id", "image")])
    if not {"relevant", "similarity", *_CLICK_COLUMNS} & set(table.columns):
        raise InvalidRequest("The header needs a column `relevant` or `similarity`, or `clicked`.")
    columns = {*_COLUMNS.split(), *_CLICK_COLUMNS, *_TIME_COLUMNS, *by_own_id[0]}
    remarks = [f"The column `{name}` was ignored." for name in table.columns if name not in columns]
    document = Document(format=FORMAT, version=VERSION, descriptors=None)
    searches, known = defaultdict[str | Reference, _Search](_Search), _Known()
    for row in table.rows:
        marked_at, withdrawn_at = (_time(row, column, remarks) for column in _TIME_COLUMNS[:2])
        if row.is_cut and (
            list(row.cells)[-1:] in (["similarity"], ["position"], ["judgement"])
            or any(name in table.columns and name not in row.cells for name in _CLICK_COLUMNS)
        ):
            remarks.append(f"Line {row.line}: the file ends in the middle of this row.")
        elif (similarity := row.number("similarity", 0, 1)) is not None:
            document.pairs.append(_pair(row, similarity, known))
        elif withdrawn_at and (name := _click_name(row)):
            document.withdrawn_clicks[name] = withdrawn_at
        elif withdrawn_at or _is_example(row) or any(map(row.text, _VERDICT_COLUMNS)):
            search = searches[row.text("judgement") or reference_in(row, "query", known)]
            search.add(row, known, marked_at, withdrawn_at)
        else:
            remarks.append(f"Line {row.line}: {reference_in(row, 'image', known)} has no verdict.")
    for search in searches.values():
        search.add_to(document)
    return document, remarks


def reference_in(row: Row, column: str, known: _Known) -> Reference:
    """Reads the image that a row names by its path in `column`, or by its hash or own id beside that."""
    prefix = "" if column == "path" else f"{column}_"
    path, sha256, own_id = names = tuple(map(row.text, (column, f"{prefix}sha256", f"{prefix}external_id")))
    if names not in known:
        if sha256 and not re.fullmatch(SHA256, sha256):
            raise row.fault(f"`{prefix}sha256` must be 64 hexadecimal digits, not {sha256[:70]!r}")
        if not any(names):
            raise row.fault(f"`{column}` is empty")
        known[names] = Reference(sha256=sha256 or None, path=path or None, external_id=own_id or None)
    return known[names]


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
        self.examples[reference_in(row, "query", known)] = None
        if len(self.examples) > MOST_EXAMPLES:
            raise row.fault(f"one judgement has more than {MOST_EXAMPLES} different queries")
        if _is_example(row):
            return
        image, verdict = reference_in(row, "image", known), row.truth("relevant")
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

    def add_to(self, document: Document) -> None:
        query = list(self.examples)
        document.withdrawn += [Withdrawal(query=query, image=i, at=at) for i, at in self.withdrawn.items()]
        if self.verdicts or not (self.reports_clicks or self.withdrawn):
            right, wrong = ([i for i in self.verdicts if self.verdicts[i] is said] for said in (True, False))
            shown = sorted(self.positions, key=self.positions.__getitem__)
            judgement = Judgement(
                query=query, relevant=right, irrelevant=wrong, shown=shown, times=self.times
            )
            document.judgements.append(judgement)
        if self.reports_clicks:
            # Results without a position follow the others, in the order of their rows.
            shown = sorted(self.clicks, key=lambda image: self.positions.get(image, _LAST_POSITION))
            clicked, chosen = ([image for image in shown if self.clicks[image][n]] for n in (0, 1))
            name, at = self.click_name, max(self.times.values(), default=None) if self.click_name else None
            record = ClickRecord(query=query, shown=shown, clicked=clicked, chosen=chosen, name=name, at=at)
            document.clicks.append(record)


def _time(row: Row, column: str, remarks: list[str]) -> datetime | None:
    try:
        return in_utc(row.text(column)) if row.text(column) else None
    except ValueError:
        remarks.append(f"What is no ISO 8601 time in the column `{column}` was ignored.")
        return None


def _click_name(row: Row) -> str | None:
    if (name := row.text("click_record")) and not re.fullmatch(CLICK_NAME, name):
        raise row.fault(f"`click_record` must be empty or as it was exported, not {name[:70]!r}")
    return name or None


def _is_example(row: Row) -> bool:
    said = ("image", "image_sha256", "image_external_id", *_VERDICT_COLUMNS)
    return bool(row.text("judgement")) and not any(map(row.text, said))


def _pair(row: Row, similarity: float, known: _Known) -> Pair:
    if row.text("relevant"):
        raise row.fault("give `relevant` or `similarity`, not both")
    sources = {source: source for source in get_args(Source)} | {"": None}
    if (source := row.text("source").casefold()) not in sources:
        raise row.fault(f"`source` must be tags, folders or empty, not {source[:50]!r}")
    a, b = reference_in(row, "query", known), reference_in(row, "image", known)
    return Pair(a=a, b=b, similarity=similarity, source=sources[source])


def write_csv(document: Document) -> bytes:
    rows = list(_rows(document))
    timed = [name for name in _TIME_COLUMNS if any(name in row for row in rows)]
    return write_table([*_COLUMNS.split(), *(_CLICK_COLUMNS if document.clicks else ()), *timed], rows)


def _rows(document: Document) -> Iterator[_Cells]:
    searches = [(one.query, _said(one)) for one in document.judgements + document.clicks]
    searches += [(one.query, {one.image: {"withdrawn_at": written(one.at)}}) for one in document.withdrawn]
    for number, (examples, said) in enumerate(searches, 1):
        queries = [_cells("query", example) | {"judgement": str(number)} for example in examples]
        yield from queries if len(queries) > 1 else ()
        yield from (queries[0] | _cells("image", image) | cells for image, cells in said.items())
    for name, at in document.withdrawn_clicks.items():
        yield {"click_record": name, "withdrawn_at": written(at)}
    for pair in document.pairs:
        grade = {"similarity": repr(pair.similarity), "source": pair.source or ""}
        yield _cells("query", pair.a) | _cells("image", pair.b) | grade


def _said(search: Judgement | ClickRecord) -> dict[Reference, _Cells]:
    """Gives the cells that an exported search fills in the row of each image."""
    said = {image: {"position": str(position)} for position, image in enumerate(search.shown, 1)}
    if isinstance(search, Judgement):
        for image, verdict in search.verdicts().items():
            said.setdefault(image, {})["relevant"] = "yes" if verdict else "no"
            if at := search.times.get(name_of(image)):
                said[image]["marked_at"] = written(at)
        return said
    clicked, chosen = set(search.clicked), set(search.chosen)
    for image, cells in said.items():
        cells |= {"clicked": "yes" if image in clicked else "no", "chosen": "yes" if image in chosen else ""}
    said[search.shown[0]]["click_record"] = search.name or ""
    said[search.shown[0]] |= {"marked_at": written(search.at)} if search.at else {}
    return said


def _cells(column: str, image: Reference) -> _Cells:
    return {column: image.path or "", f"{column}_sha256": image.sha256 or ""}
