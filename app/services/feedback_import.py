"""Reads a feedback file into a lens, in one transaction."""

from dataclasses import dataclass
from typing import BinaryIO

from app.analysis import Analyser
from app.errors import InvalidRequest, TooLarge
from app.feedback_files.csv_format import read_csv
from app.feedback_files.document import Document
from app.feedback_files.json_format import read_json
from app.services.feedback_merge import Merge, OutsidePicture, Tally
from app.services.lookups import lens_named
from app.services.matching import match
from app.services.scheduling import schedule_adaptation
from app.text_files import lines_of
from features.descriptors import DEFAULT_DESCRIPTORS
from features.errors import UndecodableImage
from storage import images, lenses
from storage.database import Database

LARGEST_FILE = 100 * 2**20
_MOST_PROBLEMS = 100
_THUMBNAIL_SIDE = 256
_LARGEST_THUMBNAIL = 2**18


@dataclass(frozen=True)
class FeedbackSummary:
    lens: str
    judgements: Tally
    pairs: Tally
    skipped_marks: int
    problems: list[str]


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
            merge = Merge(tx, lens, ids, pictures)
            judgements, pairs = merge.add_judgements(document.judgements), merge.add_pairs(document.pairs)
            if judgements.imported or pairs.imported:
                schedule_adaptation(tx, lenses.advance_feedback(tx, lens.id))
        problems = list(dict.fromkeys([*matches.problems, *merge.problems, *remarks]))
        if len(problems) > _MOST_PROBLEMS:
            problems[_MOST_PROBLEMS:] = [f"And {len(problems) - _MOST_PROBLEMS:,} more."]
        return FeedbackSummary(lens.name, judgements, pairs, merge.skipped_marks, problems)

    def _described(self, document: Document) -> dict[bytes, OutsidePicture]:
        places = {picture: n for n, entry in enumerate(document.judgements) for picture in entry.pictures}

        def describe(picture: bytes) -> OutsidePicture:
            try:
                analysis = self.analyser.analyse(picture, DEFAULT_DESCRIPTORS)
            except UndecodableImage as refusal:
                raise InvalidRequest(f"At judgements.{places[picture]}.pictures: {refusal}") from refusal
            # An exported picture keeps its bytes, so that it is recognised wherever it comes back.
            is_small = (
                max(analysis.width, analysis.height) <= _THUMBNAIL_SIDE and len(picture) <= _LARGEST_THUMBNAIL
            )
            kept = picture if is_small and analysis.format == "JPEG" else analysis.thumbnail
            return OutsidePicture(kept, analysis.vectors)

        return dict(zip(places, self.analyser.map(describe, places), strict=True))


def _read(file: BinaryIO, encoding: str | None) -> tuple[Document, list[str]]:
    content = file.read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        raise TooLarge(f"A feedback file may have at most {LARGEST_FILE >> 20} MB.")
    start = next((text for piece in lines_of(content, encoding, 1000) if (text := piece.strip())), "")
    if start.startswith(("{", "[")):
        return read_json("".join(lines_of(content, encoding))), []
    return read_csv(content, encoding)
