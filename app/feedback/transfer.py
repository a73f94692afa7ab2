"""Exports a lens's feedback, and imports what a lens lacks of a file."""

from base64 import b64encode
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import BinaryIO, Literal, NamedTuple

import sqlalchemy as sa

from likewise.app.core.lookups import lens_named
from likewise.app.core.trigger import schedule_adaptation
from likewise.app.errors import InvalidRequest, TooLarge
from likewise.app.feedback.formats import (
    Document,
    Judgement,
    Pair,
    read_csv,
    read_json,
    write_csv,
    write_json,
)
from likewise.app.images.matching import Reference, match
from likewise.app.text_files import lines_of
from likewise.app.workers.analysis import Analyser
from likewise.features.decoding.decode import SIDE
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS
from likewise.features.errors import UndecodableImage
from likewise.storage.arrays import Vectors
from likewise.storage.blobs.base import content_hash
from likewise.storage.db.base import Database
from likewise.storage.records import feedback, images, lenses, pairs, queries
from likewise.storage.records.feedback import Marks
from likewise.storage.records.lenses import Lens
from likewise.storage.records.vectors import EXAMPLE_VECTORS

Format = Literal["json", "csv"]

LARGEST_FILE = 100 * 2**20
_MOST_PROBLEMS = 100
_LARGEST_THUMBNAIL = 2**18


@dataclass(frozen=True)
class ExportSummary:
    lens: str
    judgements: int
    pairs: int
    left_out: int  # judgements that the format cannot hold


@dataclass
class Tally:
    imported: int = 0
    already_present: int = 0
    skipped: int = 0


@dataclass(frozen=True)
class FeedbackSummary:
    lens: str
    judgements: Tally
    pairs: Tally
    skipped_marks: int
    problems: list[str]


class _Query(NamedTuple):
    inside: Sequence[int] = ()  # library images
    outside: Sequence[bytes] = ()
    text: str | None = None


class _OutsidePicture(NamedTuple):
    content: bytes
    vectors: dict[str, Vectors]


@dataclass(frozen=True)
class FeedbackExport:
    database: Database

    def run(self, lens_name: str, file_format: Format) -> tuple[bytes, ExportSummary]:
        with self.database.reading() as tx:
            lens = lens_named(tx, lens_name)
            judged, graded = _judgements_of(tx, lens.id), pairs.of_lens(tx, lens.id)
            ids = {end for pair in graded for end in pair.ends}
            for query, marks in judged:
                ids.update(query.inside, marks.relevant, marks.irrelevant, marks.shown)
            named = {i: _reference(image) for i, image in images.by_ids(tx, ids).items()}

        def references(ids: Iterable[int]) -> list[Reference]:
            return [named[image_id] for image_id in ids]

        held = [
            Judgement(
                query=references(inside),
                pictures=list(map(b64encode, outside)),
                text=text,
                relevant=references(marks.relevant),
                irrelevant=references(marks.irrelevant),
                shown=references(marks.shown),
            )
            for (inside, outside, text), marks in judged
            if file_format == "json" or not (outside or text)
        ]
        document = Document.of(
            held, [Pair(a=named[p.a], b=named[p.b], similarity=p.similarity, source=p.source) for p in graded]
        )
        content = write_json(document) if file_format == "json" else write_csv(document)
        return content, ExportSummary(lens.name, len(held), len(graded), len(judged) - len(held))


@dataclass(frozen=True)
class FeedbackImport:
    database: Database
    analyser: Analyser

    def run(self, lens_name: str, file: BinaryIO, encoding: str | None = None) -> FeedbackSummary:
        document, remarks = _read(file, encoding)
        pictures = self._described(document)
        with self.database.reading() as tx:
            matches = match(tx, document.references())
        with self.database.writing() as tx:
            lens = lens_named(tx, lens_name)
            deleted = set(images.unknown(tx, matches.ids.values()))
            ids = {reference: n for reference, n in matches.ids.items() if n not in deleted}
            merge = _Merge(tx, lens, ids, pictures)
            judgements, pairs = merge.add_judgements(document.judgements), merge.add_pairs(document.pairs)
            if judgements.imported or pairs.imported:
                schedule_adaptation(tx, lenses.advance_feedback(tx, lens.id))
        problems = list(dict.fromkeys([*matches.problems, *merge.problems, *remarks]))
        if len(problems) > _MOST_PROBLEMS:
            problems[_MOST_PROBLEMS:] = [f"And {len(problems) - _MOST_PROBLEMS:,} more."]
        return FeedbackSummary(lens.name, judgements, pairs, merge.skipped_marks, problems)

    def _described(self, document: Document) -> dict[bytes, _OutsidePicture]:
        places = {picture: n for n, entry in enumerate(document.judgements) for picture in entry.pictures}

        def describe(picture: bytes) -> _OutsidePicture:
            try:
                analysis = self.analyser.analyse(picture, DEFAULT_DESCRIPTORS)
            except UndecodableImage as refusal:
                raise InvalidRequest(f"At judgements.{places[picture]}.pictures: {refusal}") from refusal
            # An exported picture keeps its bytes, so that it is recognised wherever it comes back.
            is_small = max(analysis.width, analysis.height) <= SIDE and len(picture) <= _LARGEST_THUMBNAIL
            kept = picture if is_small and analysis.format == "JPEG" else analysis.thumbnail
            return _OutsidePicture(kept, analysis.vectors)

        return dict(zip(places, self.analyser.map(describe, places), strict=True))


@dataclass
class _Merge:
    """Adds what the lens lacks, as part of its next feedback revision."""

    tx: sa.Connection
    lens: Lens
    ids: Mapping[Reference, int]
    pictures: Mapping[bytes, _OutsidePicture]
    skipped_marks: int = 0
    problems: list[str] = field(default_factory=list)

    def add_judgements(self, entries: Sequence[Judgement]) -> Tally:
        tally, repeats = Tally(), Counter[str]()
        present = Counter(_identity(*query, marks) for query, marks in _judgements_of(self.tx, self.lens.id))
        for entry in entries:
            inside, outside = self._found(entry.query), [self.pictures[p] for p in entry.pictures]
            marks = self._marks(entry, inside)
            if not (inside or outside or entry.text) or not (marks.relevant or marks.irrelevant):
                tally.skipped += 1
                continue
            # The key lets a later import complete a judgement whose images were not all here yet.
            digest = content_hash(entry.model_dump_json().encode())[:32]
            repeats[digest] += 1
            key = f"import-{digest}-{repeats[digest]}"
            earlier = feedback.by_key(self.tx, self.lens.id, key)
            identity = _identity(inside, [picture.content for picture in outside], entry.text, marks)
            if present[identity] > 0 or (earlier and _size(earlier.marks) > _size(marks)):
                present[identity] -= 1
                tally.already_present += 1
                continue
            image_id = inside[0] if len(inside) == 1 and not outside else None
            query_id = None if image_id else self._query(inside, outside, entry.text)
            feedback.save(
                self.tx, self.lens.id, key, image_id, query_id, marks, self.lens.feedback_revision + 1
            )
            tally.imported += 1
        return tally

    def add_pairs(self, entries: Sequence[Pair]) -> Tally:
        """Adds pairs. A present grade holds, unless it came from labels and the file's is a user's."""
        tally, new = Tally(), []
        present = {pair.ends: pair for pair in pairs.of_lens(self.tx, self.lens.id)}
        for entry in entries:
            if len(ends := self._found([entry.a, entry.b])) < 2:
                if entry.a in self.ids and entry.b in self.ids:
                    self.problems.append(f"{entry.a} is paired with itself.")
                tally.skipped += 1
                continue
            pair = pairs.Pair(ends[0], ends[1], entry.similarity, entry.source)
            earlier = present.get(pair.ends)
            if earlier is None or (earlier.source and not pair.source):
                present[pair.ends] = pair
                new.append(pair)
                tally.imported += 1
            elif earlier.similarity == pair.similarity:
                tally.already_present += 1
            else:
                self.problems.append(
                    f"{entry.a} and {entry.b} already have the grade {earlier.similarity:g}."
                )
                tally.skipped += 1
        pairs.put(self.tx, self.lens.id, new, self.lens.feedback_revision + 1)
        return tally

    def _found(self, references: Iterable[Reference]) -> list[int]:
        return list(dict.fromkeys(self.ids[r] for r in references if r in self.ids))

    def _marks(self, entry: Judgement, inside: Sequence[int]) -> Marks:
        marked = [*entry.relevant, *entry.irrelevant]
        if not marked:
            self.problems.append("A judgement has no marks.")
        found = [self._found(references) for references in (entry.relevant, entry.irrelevant)]
        unusable = dict.fromkeys(set(found[0]) & set(found[1]), "is marked both relevant and irrelevant")
        unusable |= dict.fromkeys(inside, "is marked as a result of itself")
        self.problems += [f"{r} {unusable[self.ids[r]]}." for r in marked if self.ids.get(r) in unusable]
        has_query = inside or entry.pictures or entry.text
        self.skipped_marks += sum(
            not has_query or r not in self.ids or self.ids[r] in unusable for r in marked
        )
        relevant, irrelevant = ([i for i in ids if i not in unusable] for ids in found)
        return Marks(relevant, irrelevant, [i for i in self._found(entry.shown) if i not in inside])

    def _query(self, inside: Sequence[int], outside: Sequence[_OutsidePicture], text: str | None) -> int:
        query_id, _ = queries.create(self.tx, text)
        for image_id in inside:
            queries.add_example(self.tx, query_id, image_id)
        for picture in outside:
            EXAMPLE_VECTORS.put(
                self.tx, {queries.add_example(self.tx, query_id, picture.content): picture.vectors}
            )
        return query_id


def _judgements_of(tx: sa.Connection, lens_id: int) -> list[tuple[_Query, Marks]]:
    """Lists a lens's judgements, oldest first, without those whose examples were all deleted."""
    judged = feedback.newest_first(tx, lens_id)[::-1]
    stored = queries.by_ids(tx, (entry.query_id for entry in judged if entry.query_id))
    found: list[tuple[_Query, Marks]] = []
    for entry in judged:
        if entry.image_id:
            found.append((_Query([entry.image_id]), entry.marks))
        elif query := stored.get(entry.query_id or 0):
            outside = [picture for part in query.examples if (picture := queries.picture(tx, part.id))]
            found.append((_Query(query.image_ids, outside, query.text), entry.marks))
    return found


def _reference(image: images.Image) -> Reference:
    return Reference(sha256=image.sha256, path=f"{image.folder}/{image.name}" if image.folder else image.name)


def _identity(inside: Iterable[int], outside: Iterable[bytes], text: str | None, marks: Marks) -> Hashable:
    return frozenset(inside), frozenset(outside), text, marks.stated()


def _size(marks: Marks) -> int:
    return len(marks.relevant) + len(marks.irrelevant)


def _read(file: BinaryIO, encoding: str | None) -> tuple[Document, list[str]]:
    content = file.read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        raise TooLarge(f"A feedback file may have at most {LARGEST_FILE >> 20} MB.")
    start = next((text for piece in lines_of(content, encoding, 1000) if (text := piece.strip())), "")
    if start.startswith(("{", "[")):
        return read_json("".join(lines_of(content, encoding))), []
    return read_csv(content, encoding)
