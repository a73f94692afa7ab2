"""Reads a video or a document that a client has sent."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from likewise.app.analysis.analyser import Analyser
from likewise.app.common.stores import Stores
from likewise.app.ingest.sources.reading import Reading, require_decoder, source_format_at
from likewise.app.lenses.scheduling import needed_by_any
from likewise.features.sources.formats import TIFF, SourceFormat, source_format_of


@dataclass(frozen=True)
class UploadedSources:
    stores: Stores
    analyser: Analyser

    def format_of(self, file: BinaryIO) -> SourceFormat | None:
        """Tells the format of a video or a document, or None for any other file."""
        if (found := source_format_of(file)) is not TIFF:
            return found
        with _on_disk(file) as path:
            return source_format_at(path, self.analyser)

    def read(self, file: BinaryIO, file_format: SourceFormat, sha256: str) -> Reading:
        """Reads the whole file, and leaves a decoder to the pictures meanwhile. Raises `UndecodableImage`."""
        require_decoder(file_format)
        with self.stores.database.reading() as tx:
            descriptors = needed_by_any(tx)
        reading = Reading(self.stores, self.analyser, file_format, sha256)
        with _on_disk(file) as path:
            for _ in reading.steps(lambda: path, descriptors, self.analyser.long_work):
                pass
        return reading


@contextmanager
def _on_disk(file: BinaryIO) -> Iterator[Path]:
    """Gives the content a path, by which a decoder can open it."""
    with TemporaryDirectory(prefix="likewise-") as folder:
        file.seek(0)
        with (path := Path(folder, "upload")).open("wb") as copy:
            shutil.copyfileobj(file, copy)
        yield path
