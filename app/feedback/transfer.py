"""Exports a lens's feedback, and imports what a lens lacks of a file."""

from base64 import b64encode
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, BinaryIO, Literal, NamedTuple

import sqlalchemy as sa

from likewise.app.core.lookups import lens_named
from likewise.app.core.trigger import FeedbackChange
from likewise.app.errors import InvalidRequest, TooLarge
from likewise.app.feedback.formats import (
    ClickRecord,
    Document,
    Judgement,
    Pair,
    Searched,
    read_csv,
    read_json,
    write_csv,
    write_json,
)
from likewise.app.images.matching import Matches, Reference, match
from likewise.app.text import clean, counted
from likewise.app.text_files import lines_of
from likewise.app.workers.analysis import Analyser
from likewise.features.decoding.decode import SIDE
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS
from likewise.features.errors import UndecodableImage
from likewise.storage.arrays import Vectors
from likewise.storage.blobs.base import content_hash
from likewise.storage.db.base import Database
from likewise.storage.records import clicks, feedback, images, pairs, queries
from likewise.storage.records.clicks import Clicks
from likewise.storage.records.feedback import Marks
from likewise.storage.records.lenses import Lens
from likewise.storage.records.queries import NO_WORDS, Words
from likewise.storage.records.vectors import EXAMPLE_VECTORS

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
    clicks: Tally
    unknown_images: int
    differences: list[str]


class _Query(NamedTuple):
    inside: Sequence[int] = ()  # library images
    outside: Sequence[bytes] = ()
    words: Words = NO_WORDS

    def fits(self, file_format: Format) -> bool:
        if any(picture.startswith(queries.NO_PICTURE) for picture in self.outside):
            return False
        return file_format == "json" or not (self.outside or any(self.words))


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
            clicked = _newest_clicks(tx, lens.id, file_format)
            for query, page in clicked:
                ids.update(query.inside, page.shown)
            named = {i: _reference(image) for i, image in images.by_ids(tx, ids).items()}

        def references(ids: Iterable[int]) -> list[Reference]:
            return [named[image_id] for image_id in ids]

        def searched(query: _Query) -> dict[str, Any]:
            pictures = list(map(b64encode, query.outside))
            return {"query": references(query.inside), "pictures": pictures, **query.words._asdict()}

        held = [
            Judgement(
                **searched(query),
                relevant=references(marks.relevant),
                irrelevant=references(marks.irrelevant),
                shown=references(marks.shown),
            )
            for query, marks in judged
            if query.fits(file_format)
        ]
        records = [
            ClickRecord(
                **searched(query),
                shown=references(page.shown),
                clicked=references(page.clicked),
                chosen=references(page.chosen),
            )
            for query, page in clicked
        ]
        grades = [Pair(a=named[p.a], b=named[p.b], similarity=p.similarity, source=p.source) for p in graded]
        document = Document.of(held, grades, records, lens.descriptors)
        content = write_json(document) if file_format == "json" else write_csv(document)
        return content, ExportSummary(
            lens.name,
            len(held),
            len(graded),
            len(judged) - len(held),
            len(records),
            lens.clicks - len(records),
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
            # This may read all of the lens's click records, so it must not hold up the writers.
            merge = _Merge(tx, lens_named(tx, lens_name), matches.ids, pictures)
            present_clicks = merge.present_clicks(document.clicks)
        with self.database.writing() as tx:
            lens = lens_named(tx, lens_name)
            deleted = set(images.unknown(tx, matches.ids.values()))
            ids = {reference: n for reference, n in matches.ids.items() if n not in deleted}
            merge = _Merge(tx, lens, ids, pictures)
            change = FeedbackChange(tx, lens)
            judgements, pairs = merge.add_judgements(document.judgements), merge.add_pairs(document.pairs)
            records = merge.add_clicks(document.clicks, present_clicks)
            if judgements.imported or pairs.imported or records.imported:
                change.finish(clicked_searches=merge.clicked_searches)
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
            differences=list(_differences(document, lens, matches)),
        )

    def _described(self, document: Document) -> dict[bytes, _OutsidePicture]:
        parts: dict[str, Sequence[Searched]] = {"clicks": document.clicks, "judgements": document.judgements}
        places = {
            picture: f"{name}.{n}"
            for name, entries in parts.items()
            for n, entry in enumerate(entries)
            for picture in entry.pictures
        }

        def describe(picture: bytes) -> _OutsidePicture:
            try:
                analysis = self.analyser.analyse(picture, DEFAULT_DESCRIPTORS)
            except UndecodableImage as refusal:
                raise InvalidRequest(f"At {places[picture]}.pictures: {refusal}") from refusal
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
    clicked_searches: int = 0
    problems: list[str] = field(default_factory=list)

    def add_judgements(self, entries: Sequence[Judgement]) -> Tally:
        tally, repeats = Tally(), Counter[str]()
        present = Counter(
            _identity(*query, marks.stated()) for query, marks in _judgements_of(self.tx, self.lens.id)
        )
        for entry in entries:
            inside, outside = self._found(entry.query), [self.pictures[p] for p in entry.pictures]
            marks = self._marks(entry, inside)
            if not (inside or outside or entry.text) or not (marks.relevant or marks.irrelevant):
                tally.skipped += 1
                continue
            # The key lets a later import complete a judgement whose images were not all here yet.
            key = _key(entry, repeats)
            earlier = feedback.by_key(self.tx, self.lens.id, key)
            identity = _identity(
                inside, [picture.content for picture in outside], entry.words, marks.stated()
            )
            if present[identity] > 0 or (earlier and _size(earlier.marks) > _size(marks)):
                present[identity] -= 1
                tally.already_present += 1
                continue
            image_id, query_id = self._query(entry)
            feedback.save(
                self.tx, self.lens.id, key, image_id, query_id, marks, self.lens.feedback_revision + 1
            )
            tally.imported += 1
        return tally

    def present_clicks(self, entries: Sequence[ClickRecord]) -> Counter[Hashable]:
        """Counts the lens's click records that say the same as one of these, as far as they are needed."""
        wanted = list(map(self._clicks, entries))
        missing = Counter(identity for page, identity in wanted if page)
        pages, present = {page for page, _ in wanted}, Counter[Hashable]()
        for record in clicks.newest_first(self.tx, self.lens.id):
            if not missing:
                break
            if record.clicks in pages and (query := _query_of(self.tx, record)):
                present[identity := _identity(*query, record.clicks)] += 1
                if present[identity] == missing[identity]:
                    del missing[identity]
        return present

    def add_clicks(self, entries: Sequence[ClickRecord], present: Counter[Hashable]) -> Tally:
        tally, repeats = Tally(), Counter[str]()
        for entry in entries:
            (page, identity), key = self._clicks(entry), _key(entry, repeats)
            if page is None:
                tally.skipped += 1
                continue
            earlier = clicks.by_key(self.tx, self.lens.id, key)
            if present[identity] > 0 or (earlier and len(earlier.clicks.shown) >= len(page.shown)):
                present[identity] -= 1
                tally.already_present += 1
                continue
            if earlier:
                clicks.delete(self.tx, [earlier.id])
            record_id = earlier.id if earlier else feedback.new_id(self.tx, self.lens.id)
            revision = self.lens.feedback_revision + 1
            clicks.add(self.tx, record_id, self.lens.id, key, *self._query(entry), page, revision)
            self.clicked_searches += bool(page.clicked)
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

    def _clicks(self, entry: ClickRecord) -> tuple[Clicks | None, Hashable]:
        """Returns what the record says of this library's images, if anything, and its identity."""
        inside, outside = self._found(entry.query), [self.pictures[p].content for p in entry.pictures]
        shown = [image_id for image_id in self._found(entry.shown) if image_id not in inside]
        page = Clicks.of(shown, self._found(entry.clicked), self._found(entry.chosen))
        is_usable = shown and (inside or outside or entry.text)
        return page if is_usable else None, _identity(inside, outside, entry.words, page)

    def _query(self, entry: Searched) -> tuple[int | None, int | None]:
        """Returns the id of the one query image, or else that of a new stored query."""
        inside, outside = self._found(entry.query), [self.pictures[p] for p in entry.pictures]
        if len(inside) == 1 and not outside and not any(entry.words):
            return inside[0], None
        query_id, _ = queries.create(self.tx, entry.words)
        for image_id in inside:
            queries.add_example(self.tx, query_id, image_id)
        for picture in outside:
            EXAMPLE_VECTORS.put(
                self.tx, {queries.add_example(self.tx, query_id, picture.content): picture.vectors}
            )
        return None, query_id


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


def _judgements_of(tx: sa.Connection, lens_id: int) -> list[tuple[_Query, Marks]]:
    """Lists a lens's judgements, oldest first, without those whose examples were all deleted."""
    judged = feedback.newest_first(tx, lens_id)[::-1]
    return [(query, entry.marks) for entry in judged if (query := _query_of(tx, entry))]


def _newest_clicks(tx: sa.Connection, lens_id: int, file_format: Format) -> list[tuple[_Query, Clicks]]:
    """Lists the newest click records that a file has room for, oldest first. Those with a click go first."""
    found, size = {}, 0
    for record in chain(*(clicks.newest_first(tx, lens_id, has_click=has) for has in (True, False))):
        page = record.clicks
        if page.shown and (query := _query_of(tx, record)) and query.fits(file_format):
            results = len(query.inside) + len(page.shown) + len(page.clicked) + len(page.chosen)
            size += results * _BYTES_A_RESULT + sum(map(len, query.outside)) * 4 // 3
            if size > _BYTES_OF_CLICKS:
                break
            found[record.id] = (query, page)
    return [found[record_id] for record_id in sorted(found)]


def _query_of(tx: sa.Connection, entry: feedback.Feedback | clicks.ClickRecord) -> _Query | None:
    if entry.query_id is None:
        return _Query([entry.image_id]) if entry.image_id else None
    if (query := queries.by_ids(tx, [entry.query_id]).get(entry.query_id)) is None:
        return None
    outside = [picture for part in query.examples if (picture := queries.picture(tx, part.id))]
    return _Query(query.image_ids, outside, query.words)


def _reference(image: images.Image) -> Reference:
    return Reference(sha256=image.sha256, path=f"{image.folder}/{image.name}" if image.folder else image.name)


def _identity(inside: Iterable[int], outside: Iterable[bytes], words: Words, said: Hashable) -> Hashable:
    return frozenset(inside), frozenset(outside), words, said


def _key(entry: Searched, repeats: Counter[str]) -> str:
    """Names an entry by its content, and by how often the file has had it so far."""
    # An entry without these must keep the key under which an earlier release imported it.
    absent = {name for name in ("but", "without") if getattr(entry, name) is None}
    named = (r for part in vars(entry).values() if isinstance(part, list) for r in part)
    own_ids = "\n".join(r.external_id for r in named if isinstance(r, Reference) and r.external_id)
    digest = content_hash(f"{entry.model_dump_json(exclude=absent)}{own_ids}".encode())[:32]
    repeats[digest] += 1
    return f"import-{digest}-{repeats[digest]}"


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
