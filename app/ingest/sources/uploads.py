"""Reads a video or a document that a client has sent."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from likewise.app.analysis.analyser import Analyser
from likewise.app.ingest.sources.reading import Reading, require_decoder, source_format_at
from likewise.app.lenses.scheduling import needed_by_any
from likewise.features.errors import FileUnreadable, UndecodableImage
from likewise.features.sources.formats import TIFF, SourceFormat, source_format_of


def uploaded_format(file: BinaryIO, analyser: Analyser) -> SourceFormat | None:
    """Tells the format of a video or a document, or None for any other file."""
    if (found := source_format_of(file)) is not TIFF:
        return found
    # One that ends its decoder is refused as a picture, and must not fail the other files.
    with suppress(UndecodableImage), _on_disk(file) as path:
        return source_format_at(path, analyser)
    return None


def read_upload(file: BinaryIO, reading: Reading) -> None:
    """Reads the whole file, and leaves a decoder to the pictures meanwhile. Raises `UndecodableImage`."""
    require_decoder(reading.file_format)
    with reading.stores.database.reading() as tx:
        descriptors = needed_by_any(tx)
    with _on_disk(file) as path:
        for _ in reading.steps(lambda: path, descriptors, reading.analyser.long_work):
            pass


@contextmanager
def _on_disk(file: BinaryIO) -> Iterator[Path]:
    """Gives the content a path, by which a decoder can open it."""
    with ExitStack() as on_close:
        try:
            path = Path(on_close.enter_context(TemporaryDirectory(prefix="likewise-")), "upload")
            file.seek(0)
            with path.open("wb") as copy:
                shutil.copyfileobj(file, copy)
        except OSError as error:
            raise FileUnreadable(f"the server's temporary folder cannot take it: {error.strerror}") from error
        yield path
