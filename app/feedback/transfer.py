"""Exports a lens's feedback, and imports a file of it."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from typing import Any, BinaryIO, Literal, NamedTuple

import sqlalchemy as sa

from likewise.app.analysis.analyser import Analyser
from likewise.app.common.descriptors import computed_among
from likewise.app.common.errors import InvalidRequest, TooLarge
from likewise.app.common.lookups import lens_named
from likewise.app.common.text import clean, counted
from likewise.app.common.text_files import lines_of
from likewise.app.feedback.corrections import WHOLE, standing, standing_clicks
from likewise.app.feedback.formats import (
    ClickRecord,
    Document,
    Judgement,
    Pair,
    Searched,
    Withdrawal,
    name_of,
    read_csv,
    read_json,
    write_csv,
    write_json,
)
from likewise.app.feedback.merge import Described, Merge, Tally
from likewise.app.feedback.searches import (
    Outside,
    Search,
    click_name,
    clicks_subject,
    judgements_of,
    origin_of,
    parts_of,
)
from likewise.app.images.matching import Matches, Reference, match
from likewise.app.lenses.trigger import FeedbackChange
from likewise.features.decoding.decode import SIDE
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS
from likewise.features.errors import UndecodableImage
from likewise.storage.db.base import Database
from likewise.storage.records import clicks, decisions, feedback, images, pairs
from likewise.storage.records.decisions import Decisions
from likewise.storage.records.lenses import Lens

Format = Literal["json", "csv"]

LARGEST_FILE = 100 * 2**20
_MOST_PROBLEMS = 100
_LARGEST_THUMBNAIL = 2**18
_BYTES_OF_CLICKS = 60 * 2**20  # of an export, so that it can be imported
_BYTES_A_RESULT = 300


@dataclass(frozen=True)
class ExportSummary:
    lens: str
    judgements: int
    pairs: int
    left_out: int  # judgements that the format cannot hold
    clicks: int
    clicks_left_out: int  # for that reason, or for lack of space


@dataclass(frozen=True)
class FeedbackSummary:
    lens: str
    judgements: Tally
    pairs: Tally
    skipped_marks: int
    problems: list[str]
    clicks: Tally
    unknown_images: int
    differences: list[str]


class _Withdrawn(NamedTuple):
    inside: list[int]
    rest: str
    image_id: int
    at: datetime


@dataclass(frozen=True)
class FeedbackExport:
    database: Database

    def run(self, lens_name: str, file_format: Format) -> tuple[bytes, ExportSummary]:
        with self.database.reading() as tx:
            lens, origin = lens_named(tx, lens_name), origin_of(tx)
            every, graded = judgements_of(tx, lens.id), pairs.of_lens(tx, lens.id)
            judged = [(search, one) for search, one in every if _fits(search, file_format)]
            clicked, stored = _newest_clicks(tx, lens.id, file_format), decisions.of_lens(tx, lens.id)
            last = _last_words(every, stored)
            withdrawn = [one for one in _withdrawn(last) if file_format == "json" or not one.rest]
            ids = {end for pair in graded for end in pair.ends}
            for search, one in judged:
                ids.update(search.inside, one.marks.verdicts(), one.marks.shown)
            for search, record in clicked:
                ids.update(search.inside, record.clicks.shown)
            for gone in withdrawn:
                ids.update(gone.inside, [gone.image_id])
            named = {i: _reference(image) for i, image in images.by_ids(tx, ids).items()}
            examples = (example for search, _ in (*judged, *clicked) for example in search.outside)
            fingerprints = computed_among(tx, sorted({name for one in examples for name in one.vectors}))

        def references(ids: Iterable[int]) -> list[Reference]:
            return [named[image_id] for image_id in ids]

        def judgement(search: Search, marks: feedback.Marks) -> Judgement:
            words = last[search.subject]
            return Judgement(
                query=references(search.inside),
                **_beyond_the_library(search),
                relevant=references(marks.relevant),
                irrelevant=references(marks.irrelevant),
                shown=references(marks.shown),
                times={
                    name_of(named[i]): at
                    for i, verdict in marks.verdicts().items()
                    if verdict == words[i].verdict and (at := words[i].at)
                },
            )

        def click_record(search: Search, record: clicks.ClickRecord) -> ClickRecord:
            name = click_name(record, origin)
            word = standing_clicks(record, stored.pop(clicks_subject(name), {}))
            pages = {part: references(ids) for part, ids in vars(record.clicks).items()}
            query = references(search.inside)
            return ClickRecord(
                query=query, **_beyond_the_library(search), **pages, name=name, at=word.at if word else None
            )

        document = Document.of(
            lens.descriptors,
            judgements=[judgement(search, one.marks) for search, one in judged],
            pairs=[
                Pair(a=named[p.a], b=named[p.b], similarity=p.similarity, source=p.source) for p in graded
            ],
            clicks=[click_record(*both) for both in clicked],
            withdrawn=[
                Withdrawal(query=references(inside), rest=rest or None, image=named[image_id], at=at)
                for inside, rest, image_id, at in withdrawn
                if named.keys() >= {*inside, image_id}
            ],
            withdrawn_clicks={
                subject.removeprefix(clicks_subject("")): said[WHOLE].at
                for subject, said in stored.items()
                if subject.startswith(clicks_subject("")) and said[WHOLE].verdict is None
            },
            fingerprints=fingerprints,
        )
        content = write_json(document) if file_format == "json" else write_csv(document)
        left_out, clicks_left_out = len(every) - len(judged), lens.clicks - len(clicked)
        return content, ExportSummary(
            lens.name, len(judged), len(graded), left_out, len(clicked), clicks_left_out
        )


@dataclass(frozen=True)
class FeedbackImport:
    database: Database
    analyser: Analyser

    def run(self, lens_name: str, file: BinaryIO, encoding: str | None = None) -> FeedbackSummary:
        document, remarks = _read(file, encoding)
        pictures = self._described(document)
        with self.database.reading() as tx:
            matches = match(tx, document.references())
            # That a withdrawn mark's image is not here is no news.
            found = match(tx, document.withdrawn_references() - matches.ids.keys()).ids | matches.ids
            # This may read all of the lens's click records, so it must not hold up the writers.
            present_clicks = Merge(tx, lens_named(tx, lens_name), document, found, pictures).unnamed_clicks()
        with self.database.writing() as tx:
            lens = lens_named(tx, lens_name)
            deleted = set(images.unknown(tx, found.values()))
            merge = Merge(tx, lens, document, {r: n for r, n in found.items() if n not in deleted}, pictures)
            change = FeedbackChange(tx, lens)
            judgements, pairs = merge.add_judgements(), merge.add_pairs()
            records = merge.add_clicks(present_clicks)
            if judgements.imported or pairs.imported or records.imported or merge.withdrawn:
                oldest = min(merge.withdrawn_clicks, default=None)
                change.finish(clicked_searches=merge.clicked_searches, withdrawn_clicks=oldest)
        problems = list(dict.fromkeys([*matches.problems, *merge.problems, *remarks]))
        if len(problems) > _MOST_PROBLEMS:
            problems[_MOST_PROBLEMS:] = [f"And {len(problems) - _MOST_PROBLEMS:,} more."]
        return FeedbackSummary(
            lens.name,
            judgements,
            pairs,
            merge.skipped_marks,
            problems,
            records,
            unknown_images=len(matches.problems),
            differences=[*_differences(document, lens, matches), *_corrections(merge)],
        )

    def _described(self, document: Document) -> dict[bytes, Described]:
        parts: dict[str, Sequence[Searched]] = {"clicks": document.clicks, "judgements": document.judgements}
        places = {
            picture: f"{name}.{n}"
            for name, entries in parts.items()
            for n, entry in enumerate(entries)
            for picture in entry.pictures
        }

        def describe(picture: bytes) -> Described:
            try:
                analysis = self.analyser.analyse(picture, DEFAULT_DESCRIPTORS)
            except UndecodableImage as refusal:
                raise InvalidRequest(f"At {places[picture]}.pictures: {refusal}") from refusal
            # An exported picture keeps its bytes, so that it is recognised wherever it comes back.
            is_small = max(analysis.width, analysis.height) <= SIDE and len(picture) <= _LARGEST_THUMBNAIL
            kept = picture if is_small and analysis.format == "JPEG" else analysis.thumbnail
            return Described(kept, analysis.vectors)

        return dict(zip(places, self.analyser.map(describe, places), strict=True))


def _differences(document: Document, lens: Lens, matches: Matches) -> Iterator[str]:
    """Says why the feedback may teach this lens otherwise than the one that it came from."""
    if document.descriptors and set(document.descriptors) != set(lens.descriptors):
        theirs, own = clean(", ".join(document.descriptors)), ", ".join(lens.descriptors)
        if "descriptors" in document.model_fields_set:
            yield f"The file came from a lens with other descriptors: {theirs}. This lens has {own}."
        else:
            yield (
                f"The file seems to be from a lens with the default descriptors: {theirs}. "
                f"This lens has {own}."
            )
    if matches.by_name_only:
        pictures = counted(matches.by_name_only, "picture")
        yield f"The library has {pictures} of the file only by name, with other content."


def _corrections(merge: Merge) -> Iterator[str]:
    if merge.overruled:
        yield f"The lens keeps {counted(merge.overruled, 'later correction')} of what the file says."
    if merge.withdrawn:
        yield f"The lens took over {counted(merge.withdrawn, 'withdrawal')} from the file."


def _last_words(
    judged: Iterable[tuple[Search, feedback.Feedback]], stored: Mapping[str, Decisions]
) -> dict[str, Decisions]:
    by_subject = defaultdict[str, list[feedback.Feedback]](list, {subject: [] for subject in stored})
    for search, one in judged:
        by_subject[search.subject].append(one)
    return {subject: standing(own, stored.get(subject, {})) for subject, own in by_subject.items()}


def _withdrawn(last: Mapping[str, Decisions]) -> Iterator[_Withdrawn]:
    for subject, words in last.items():
        if query := parts_of(subject):
            yield from (
                _Withdrawn(*query, i, at) for i, (verdict, at) in words.items() if verdict is None and at
            )


def _newest_clicks(
    tx: sa.Connection, lens_id: int, file_format: Format
) -> list[tuple[Search, clicks.ClickRecord]]:
    """Lists the newest click records that a file has room for, oldest first. Those with a click go first."""
    found, size = [], 0
    for record in chain(*(clicks.newest_first(tx, lens_id, has_click=has) for has in (True, False))):
        page, search = record.clicks, Search.of(tx, record.image_id, record.query_id)
        if page.shown and search and _fits(search, file_format):
            results = len(search.inside) + len(page.shown) + len(page.clicked) + len(page.chosen)
            size += results * _BYTES_A_RESULT + sum(map(_byte_size, search.outside)) * 4 // 3
            if size > _BYTES_OF_CLICKS:
                break
            found.append((search, record))
    return sorted(found, key=lambda both: both[1].id)


def _fits(search: Search, file_format: Format) -> bool:
    # The vectors of an example may have gone with their descriptor.
    return all(map(_byte_size, search.outside)) and (file_format == "json" or not search.rest)


def _byte_size(example: Outside) -> int:
    return len(example.picture or b"") + sum(row.nbytes for row in example.vectors.values())


def _beyond_the_library(search: Search) -> dict[str, Any]:
    """Gives the fields of a search's words and outside examples."""

    def encoded(example: Outside) -> dict[str, bytes]:
        return {name: b64encode(row.astype("<f4").tobytes()) for name, row in example.vectors.items()}

    supplied = [encoded(one) for one in search.outside if one.picture]
    return {
        "pictures": [b64encode(one.picture) for one in search.outside if one.picture],
        "picture_vectors": supplied if any(supplied) else [],
        "vectors": [encoded(one) for one in search.outside if not one.picture],
        **search.words._asdict(),
    }


def _reference(image: images.Image) -> Reference:
    return Reference(sha256=image.sha256, path=f"{image.folder}/{image.name}" if image.folder else image.name)


def _read(file: BinaryIO, encoding: str | None) -> tuple[Document, list[str]]:
    content = file.read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        raise TooLarge(f"A feedback file may have at most {LARGEST_FILE >> 20} MB.")
    start = next((text for piece in lines_of(content, encoding, 1000) if (text := piece.strip())), "")
    if start.startswith(("{", "[")):
        return read_json("".join(lines_of(content, encoding))), []
    return read_csv(content, encoding)
