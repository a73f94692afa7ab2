"""Reads a video or a document stretch by stretch, and keeps what is read until the file is stored whole.

Each stretch is noted in the cache of thumbnails, under the file's hash. So memory stays flat, an interrupted
reading goes on where it was, and no image appears of a file that turns out to be damaged.
"""

import importlib
import importlib.util
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from likewise.app.analysis.analyser import Analyser, is_for_decoders
from likewise.app.common.stores import Stores
from likewise.app.images.records import discard_unused
from likewise.features.decoding.facts.values import Facts
from likewise.features.duplicates.candidates import Sketch
from likewise.features.errors import NEEDS_PYAV, FileUnreadable, MissingDecoder, UndecodableImage
from likewise.features.sources.formats import TIFF, SourceFormat, source_format_of
from likewise.features.sources.parts import MOST_PARTS, Within
from likewise.features.sources.reading import Bookmark, Stretch, has_pages, read_stretch
from likewise.storage.arrays import Vectors, pack, unpack
from likewise.storage.blobs.base import content_hash
from likewise.storage.errors import BlobMissing
from likewise.storage.records.vectors import as_stored


class ReadPart(NamedTuple):
    number: int  # from 0
    sha256: str
    within: Within
    width: int
    height: int
    facts: Facts
    sketch: Sketch
    vectors: dict[str, Vectors]


def source_format_at(path: Path, analyser: Analyser) -> SourceFormat | None:
    """Tells the format of a video or a document, or None for any other file. Raises `OSError`."""
    with path.open("rb") as file:
        found = source_format_of(file)
    return None if found is TIFF and not analyser.decoders.decode(path, work=has_pages) else found


def require_decoder(file_format: SourceFormat) -> None:
    """Raises `MissingDecoder`, before a file is hashed in vain."""
    importlib.invalidate_caches()
    if file_format.kind == "video" and importlib.util.find_spec("av") is None:
        raise MissingDecoder(NEEDS_PYAV)


def hash_of_part(sha256: str, number: int) -> str:
    """Names a part of a file in every library alike. The first goes by the file's own hash."""
    return content_hash(f"{sha256} {number}".encode()) if number else sha256


@dataclass
class Reading:
    stores: Stores
    analyser: Analyser
    file_format: SourceFormat
    sha256: str
    count: int = 0  # of the parts that are read
    last: ReadPart | None = None

    def steps(
        self,
        path: Callable[[], Path],
        descriptors: Collection[str],
        turn: AbstractContextManager[Any] | None = None,
    ) -> Iterator[None]:
        """Reads the file, and yields after each stretch, for which it holds the `turn`.

        Networks are left to the lenses' builds. Raises `UndecodableImage`, and keeps nothing of a bad file.
        """
        bookmark: Bookmark | None = Bookmark()
        for parts, is_last in self._notes():
            self._count(parts)
            bookmark = None if is_last else Bookmark.after(parts[-1].within)
        wanted = {"file_format": self.file_format, "descriptors": list(filter(is_for_decoders, descriptors))}
        try:
            while bookmark:
                with turn or nullcontext():
                    stretch = self.analyser.decoders.decode(
                        path(), work=read_stretch, bookmark=bookmark, **wanted
                    )
                if stretch.parts:
                    self._note(stretch)
                if self.count > MOST_PARTS:
                    raise UndecodableImage(f"it would yield more than {MOST_PARTS:,} images")
                bookmark = stretch.rest
                yield
        except UndecodableImage as refusal:
            if not isinstance(refusal, FileUnreadable):
                self.discard()
            raise

    def stretches(self) -> Iterator[list[ReadPart]]:
        """Yields all the parts of a finished reading, a few at a time."""
        for parts, is_last in self._notes():
            yield parts
            if is_last:
                return
        raise FileUnreadable("the cache lost what was read of the file. Try again")

    def discard(self) -> None:
        """Drops the notes, and the thumbnails that have not become an image's."""
        keys = [self._key(parts[0].number) for parts, _ in self._notes()]
        self.stores.thumbnails.delete(*keys)
        discard_unused(self.stores, {hash_of_part(self.sha256, number) for number in range(self.count)})

    def _count(self, parts: list[ReadPart]) -> None:
        self.last = parts[-1]
        self.count = self.last.number + 1

    def _key(self, first: int) -> str:
        # By the first part, so that the notes of two processes that read one file still form a chain.
        return content_hash(f"{self.sha256} from {first}".encode())

    def _notes(self) -> Iterator[tuple[list[ReadPart], bool]]:
        first, is_last = 0, False
        while not is_last:
            try:
                with self.stores.thumbnails.open(self._key(first)) as file:
                    parts, is_last = self._unpacked(first, file.read())
            except BlobMissing:
                return
            yield parts, is_last
            first += len(parts)

    def _note(self, stretch: Stretch) -> None:
        analyses = [analysis for _, analysis in stretch.parts]
        for number, analysis in enumerate(analyses, self.count):
            self.stores.thumbnails.put(hash_of_part(self.sha256, number), analysis.thumbnail)
        keys = list(analyses[0].vectors)
        rows = [(at, a.width, a.height, a.facts.as_json(), a.sketch.hash) for at, a in stretch.parts]
        arrays = {str(n): np.array([a.vectors[key] for a in analyses]) for n, key in enumerate(keys)}
        arrays["miniatures"] = np.array([np.frombuffer(a.sketch.miniature, np.uint8) for a in analyses])
        note = pack({"parts": rows, "fingerprints": keys, "is_last": stretch.rest is None}, arrays)
        self.stores.thumbnails.put(self._key(self.count), note)
        self._count(self._unpacked(self.count, note)[0])

    def _unpacked(self, first: int, note: bytes) -> tuple[list[ReadPart], bool]:
        said, arrays = unpack(note)
        parts = [
            ReadPart(
                first + row,
                hash_of_part(self.sha256, first + row),
                within,
                width,
                height,
                Facts.from_json(facts),
                Sketch(bits, arrays["miniatures"][row].tobytes()),
                {key: as_stored(arrays[str(n)][row]) for n, key in enumerate(said["fingerprints"])},
            )
            for row, (within, width, height, facts, bits) in enumerate(said["parts"])
        ]
        return parts, said["is_last"]
