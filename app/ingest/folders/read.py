"""Reads and analyses the files that an import has found, small ones in groups.

A file may be read while it is still being copied. A copy either grows, or gets its whole length first and
reads as zeros where nothing is written yet. Many such files decode, so only the finished file tells.
"""

import heapq
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from likewise.app.analysis.analyser import Analyser, is_for_decoders
from likewise.app.common import limits
from likewise.app.common.stores import Stores
from likewise.app.common.text import sentence
from likewise.app.ingest.arrivals import Arrival
from likewise.app.ingest.folders.scan import FolderChanges, FoundFile, label_of
from likewise.app.ingest.sources.reading import require_decoder, source_format_at
from likewise.app.ingest.sources.storing import SourceArrival
from likewise.features.analyse import Analysis
from likewise.features.decoding.formats import HEAD_BYTES, PICTURE_EXTENSIONS, looks_like_image
from likewise.features.errors import FileUnreadable, MissingDecoder, UndecodableImage
from likewise.features.sources import formats as source_formats
from likewise.features.sources.formats import SourceFormat
from likewise.storage.blobs.base import content_hash
from likewise.storage.records import images, sources
from likewise.storage.records.locations import Location

_MOST_FILES = 24
_MOST_BYTES = 2_000_000
STILL_WRITTEN = "the file is still being written"

_LEAST_GAP = bytes(512)
_ZEROS = re.compile(b"\0*")
_MOST_GAPS = 16  # A download in several streams leaves one for each.


@dataclass(frozen=True)
class ReadFile:
    found: FoundFile
    label: str
    was: int | None  # the image that lay at this path, if the file has changed
    sha256: str = ""  # empty if the file is refused, or is no picture
    arrival: Arrival | None = None  # only for bytes that are new to the library
    refusal: str | None = None
    may_pass: bool = False  # whether the refusal may be lifted with no change to the file
    edit_of: str = ""  # the hash of the image that lay at this path, if the file is an edit of it
    gaps: str | None = None
    completes: str = ""  # the hash that the file had at the last look, if it has only been filled in since
    source_format: SourceFormat | None = None  # of a video or a document, which is read after the pictures
    source: SourceArrival | None = None  # in place of `arrival`, once it is read

    def refused(self, error: OSError | UndecodableImage) -> "ReadFile":
        cause = error.strerror if isinstance(error, OSError) else None
        may_pass = isinstance(error, OSError | MissingDecoder | FileUnreadable)
        return ReadFile(self.found, self.label, self.was, refusal=sentence(cause or error), may_pass=may_pass)

    def location(self, image_id: int | None) -> Location:
        directory, name = os.path.split(os.fsencode(self.found.path))
        place = Location(directory, name, image_id, self.label, self.found.byte_size, self.found.modified_ns)
        return place._replace(gaps=self.gaps, deleted_sha256=None if image_id else self.sha256)


@dataclass(frozen=True)
class FolderReader:
    stores: Stores
    analyser: Analyser
    changes: FolderChanges
    descriptors: list[str]

    def identify(self, group: Sequence[FoundFile]) -> list[ReadFile]:
        """Hashes the files, and analyses none."""
        with self.analyser.holding(bytes_to_hold(group)):
            return [self._load(found)[0] for found in group]

    def read(self, group: Sequence[FoundFile]) -> list[ReadFile]:
        with self.analyser.holding(bytes_to_hold(group)):
            loaded = [self._load(found) for found in group]
            is_known = images.by_hash if self.changes.with_deleted else images.has_seen
            new = {file.sha256: content for file, content in loaded if file.sha256}
            with self.stores.database.reading() as tx:
                new = {sha256: content for sha256, content in new.items() if not is_known(tx, sha256)}
            done = self.analyser.analyse_together(list(new.values()), self.descriptors)
            analyses = dict(zip(new, done, strict=True))
            return [
                self._arrived(file, content, analyses[file.sha256]) if file.sha256 in new else file
                for file, content in loaded
            ]

    @cached_property
    def _sizes_of_videos(self) -> set[int]:
        with self.stores.database.reading() as tx:
            return sources.sizes_of_videos(tx)

    def _load(self, found: FoundFile) -> tuple[ReadFile, bytes]:
        label, earlier = label_of(found.path, self.changes.exclusions.root), self.changes.altered.get(found)
        file = ReadFile(found, label, earlier.image_id if earlier else None)
        try:
            if source_format := source_format_at(found.path, self.analyser):
                if found.byte_size not in self._sizes_of_videos:  # Moving a known one needs no decoder.
                    require_decoder(source_format)
                return replace(file, source_format=source_format), b""
            content = content_of(found)
            if content is None and found.path.suffix.lower() in source_formats.EXTENSIONS:
                raise UndecodableImage("not a video or a document in a supported format, or a damaged one")
        except (OSError, UndecodableImage) as error:
            return file.refused(error), b""
        if content is None:
            return file, b""
        begun = _hash_as_begun(content, earlier) if earlier else ""
        return replace(file, sha256=content_hash(content), gaps=_gaps_in(content), completes=begun), content

    def _arrived(self, file: ReadFile, content: bytes, analysis: Analysis | None) -> ReadFile:
        try:
            analysis = analysis or self.analyser.analyse(content, self.descriptors)
        except (OSError, UndecodableImage) as error:
            return file.refused(error)
        self.stores.thumbnails.put(file.sha256, analysis.thumbnail)
        modified = file.found.modified
        arrival = Arrival.of(analysis, file.label, file.sha256, len(content), modified, uploaded=False)
        return replace(file, arrival=arrival)


def in_groups(files: Iterable[FoundFile], descriptors: Collection[str]) -> Iterator[list[FoundFile]]:
    """Groups small files. The first groups are short, so that a few files spread over the cores too."""
    # A network takes so long that a group would save nothing, and hold up Ctrl-C.
    most = _MOST_FILES if all(map(is_for_decoders, descriptors)) else 1
    group: list[FoundFile] = []
    byte_count = 0
    for seen, found in enumerate(files):
        if group and (len(group) >= min(seen // 8, most) or byte_count + found.byte_size > _MOST_BYTES):
            yield group
            group, byte_count = [], 0
        group.append(found)
        byte_count += found.byte_size
    if group:
        yield group


def bytes_to_hold(group: Sequence[FoundFile]) -> int:
    whole = (found for found in group if found.path.suffix.lower() not in source_formats.EXTENSIONS)
    return sum(min(found.byte_size, limits.FILE_BYTES) for found in whole)


def is_picture(path: Path) -> bool:
    """Whether a file is named like a picture, looks like one, or cannot be read to tell."""
    if path.suffix.lower() in PICTURE_EXTENSIONS:
        return True
    try:
        with path.open("rb") as file:
            return looks_like_image(file.read(HEAD_BYTES))
    except OSError:
        return True


def content_of(found: FoundFile) -> bytes | None:
    """Reads the file. None for one that neither looks like a picture nor is named like one."""
    if not is_picture(found.path):
        return None
    if found.byte_size > limits.FILE_BYTES:
        raise UndecodableImage(limits.FILE_TOO_LARGE)
    content = found.path.read_bytes()
    if FoundFile.at(found.path) != found:
        raise UndecodableImage(STILL_WRITTEN)
    return content


def _gaps_in(content: bytes) -> str | None:
    """Lists the longest runs of zeros, as in "4096-8192 9000-12000"."""
    runs, end = [], 0
    while (start := content.find(_LEAST_GAP, end)) >= 0 and (zeros := _ZEROS.match(content, start)):
        runs.append((start, end := zeros.end()))
    longest = heapq.nlargest(_MOST_GAPS, runs, key=lambda run: run[1] - run[0])
    return " ".join(f"{start}-{end}" for start, end in longest) or None


def _hash_as_begun(content: bytes, earlier: Location) -> str:
    """Returns the hash that the file had at the earlier look, if it was on its way to this content."""
    if len(content) < earlier.byte_size or (len(content) == earlier.byte_size and not earlier.gaps):
        return ""
    begun = bytearray(memoryview(content)[: earlier.byte_size])
    for gap in (earlier.gaps or "").split():
        start, end = map(int, gap.split("-"))
        begun[start:end] = bytes(end - start)
    return content_hash(bytes(begun))
