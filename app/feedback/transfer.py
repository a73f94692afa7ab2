"""Exports a lens's feedback as a file, and imports one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import BinaryIO

from likewise.app.analysis.analyser import Analyser
from likewise.app.common.errors import InvalidRequest, TooLarge
from likewise.app.common.lookups import lens_named
from likewise.app.common.text import clean, counted
from likewise.app.common.text_files import lines_of
from likewise.app.feedback.export import document_of
from likewise.app.feedback.formats import Document, read_json
from likewise.app.feedback.merge import Merge
from likewise.app.feedback.schemas import ExportSummary, Format, ImportAnswer
from likewise.app.feedback.tables import read_csv, write_csv
from likewise.app.images.matching import Matches, match
from likewise.features.analyse import Analysis
from likewise.features.decoding.decode import SIDE
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS
from likewise.features.errors import UndecodableImage
from likewise.storage.db.base import Database
from likewise.storage.records import images

LARGEST_FILE = 100 * 2**20
MOST_PROBLEMS = 100
_LARGEST_THUMBNAIL = 2**18


@dataclass(frozen=True)
class FeedbackFiles:
    database: Database
    analyser: Analyser

    def export(self, lens_name: str, file_format: Format) -> tuple[bytes, ExportSummary]:
        with self.database.reading() as tx:
            document, left_out = document_of(tx, lens := lens_named(tx, lens_name), file_format)
        summary = ExportSummary(
            lens=lens.name,
            judgements=len(document.judgements),
            pairs=len(document.pairs),
            left_out=left_out,
            clicks=len(document.clicks),
            clicks_left_out=lens.clicks - len(document.clicks),
        )
        if file_format == "csv":
            return write_csv(document), summary
        return document.model_dump_json(indent=1, exclude_defaults=True).encode() + b"\n", summary

    def import_file(self, lens_name: str, file: BinaryIO, encoding: str | None = None) -> ImportAnswer:
        document, remarks = _read(file, encoding)
        pictures = self._described(document)
        with self.database.reading() as tx:
            matches = match(tx, document.references())
            # That a withdrawn mark's image is not here is no news.
            withdrawn = {reference for gone in document.withdrawn for reference in (*gone.query, gone.image)}
            found = match(tx, withdrawn - matches.ids.keys()).ids | matches.ids
            # This may read all of the lens's click records, so it must not hold up the writers.
            other_names = Merge(tx, lens_named(tx, lens_name), document, found, pictures).other_names()
        with self.database.writing() as tx:
            deleted = set(images.unknown(tx, found.values()))
            found = {reference: image_id for reference, image_id in found.items() if image_id not in deleted}
            merge = Merge(tx, lens_named(tx, lens_name), document, found, pictures)
            tallies = merge.run(other_names)
        problems = list(dict.fromkeys([*matches.problems, *merge.problems, *remarks]))
        if len(problems) > MOST_PROBLEMS:
            problems[MOST_PROBLEMS:] = [f"And {len(problems) - MOST_PROBLEMS:,} more."]
        return ImportAnswer(
            lens=lens_name,
            **tallies,
            skipped_marks=merge.skipped_marks,
            unknown_images=len(matches.problems),
            differences=list(_differences(merge, matches)),
            problems=problems,
        )

    def _described(self, document: Document) -> dict[bytes, Analysis]:
        places = {
            picture: f"{name}.{n}"
            for name in ("clicks", "judgements")
            for n, entry in enumerate(getattr(document, name))
            for picture in entry.pictures
        }

        def describe(picture: bytes) -> Analysis:
            try:
                analysis = self.analyser.analyse(picture, DEFAULT_DESCRIPTORS)
            except UndecodableImage as refusal:
                raise InvalidRequest(f"At {places[picture]}.pictures: {refusal}") from refusal
            # An exported picture keeps its bytes, so that it is recognised wherever it comes back.
            fits = max(analysis.width, analysis.height) <= SIDE and len(picture) <= _LARGEST_THUMBNAIL
            return replace(analysis, thumbnail=picture) if fits and analysis.format == "JPEG" else analysis

        return dict(zip(places, self.analyser.map(describe, places), strict=True))


def _differences(merge: Merge, matches: Matches) -> Iterator[str]:
    """Says why the feedback may teach this lens otherwise than the one that it came from."""
    theirs, own = merge.document.descriptors, merge.lens.descriptors
    if theirs and set(theirs) != set(own):
        is_stated = "descriptors" in merge.document.model_fields_set
        origin = "came from a lens with other" if is_stated else "seems to be from a lens with the default"
        yield f"The file {origin} descriptors: {clean(', '.join(theirs))}. This lens has {', '.join(own)}."
    if matches.by_name_only:
        pictures = counted(matches.by_name_only, "picture")
        yield f"The library has {pictures} of the file only by name, with other content."
    if merge.overruled:
        yield f"The lens keeps {counted(merge.overruled, 'later correction')} of what the file says."
    if merge.withdrawn:
        yield f"The lens took over {counted(merge.withdrawn, 'withdrawal')} from the file."


def _read(file: BinaryIO, encoding: str | None) -> tuple[Document, list[str]]:
    content = file.read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        raise TooLarge(f"A feedback file may have at most {LARGEST_FILE >> 20} MB.")
    start = next((text for piece in lines_of(content, encoding, 1000) if (text := piece.strip())), "")
    if start.startswith(("{", "[")):
        return read_json("".join(lines_of(content, encoding))), []
    return read_csv(content, encoding)
