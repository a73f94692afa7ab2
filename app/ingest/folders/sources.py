"""Reads the videos and documents that an import has found, several at a time and each in short steps."""

import hashlib
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from likewise.app.ingest.folders.read import STILL_WRITTEN, FolderReader, ReadFile
from likewise.app.ingest.folders.scan import FoundFile
from likewise.app.ingest.sources.edits import Edit, edit_of
from likewise.app.ingest.sources.reading import Reading
from likewise.app.ingest.sources.storing import SourceArrival
from likewise.features.errors import FileUnreadable, UndecodableImage
from likewise.features.sources.truncation import may_be_half_copied
from likewise.storage.records import images

_PIECE_BYTES = 1 << 20
_PIECES_A_STEP = 256
_HALF_COPIED = "it looks like an unfinished copy of the video that was here. If you cut it, rename it"

Steps = Iterator[ReadFile | None]
"""Yields None after each step, and at last the file."""


@dataclass(frozen=True)
class SourceReader:
    reader: FolderReader
    turn: AbstractContextManager[Any] | None  # held for each stretch

    def in_steps(self, files: Iterable[ReadFile], *, reads_new: bool = True) -> Steps:
        """Hashes files, and reads those that are new. Yields each when it is done, and None in between.

        Of identical files it reads one, and yields the others with their hash alone.
        """
        chosen = dict[str, FoundFile]()

        def may_read(file: ReadFile) -> bool:
            return reads_new and chosen.setdefault(file.sha256, file.found) == file.found

        waiting = (self._steps(file, may_read) for file in sorted(files, key=lambda f: f.found.byte_size))
        width = self.reader.stores.settings.decoders
        under_way: dict[Future[ReadFile | None], Steps] = {}
        with ThreadPoolExecutor(width, thread_name_prefix="sources") as pool:
            while True:
                for steps in islice(waiting, width - len(under_way)):
                    under_way[pool.submit(next, steps)] = steps
                if not under_way:
                    return
                for future in wait(under_way, return_when=FIRST_COMPLETED).done:
                    steps = under_way.pop(future)
                    yield (file := future.result())
                    if file is None:
                        under_way[pool.submit(next, steps)] = steps

    def _steps(self, file: ReadFile, may_read: Callable[[ReadFile], bool]) -> Steps:
        try:
            file = replace(file, sha256=file.sha256 or (yield from _hashed(file.found)))
            if self._is_new(file) and may_read(file):
                file = replace(file, source=(yield from self._read(file)))
        except (OSError, UndecodableImage) as error:
            if not file.found.path.exists():  # One that has been moved or deleted is nobody's fault.
                file = ReadFile(file.found, file.label, None)
            # Another process that has stored the file first has dropped what both had read.
            elif not isinstance(error, FileUnreadable) or self._is_new(file):
                file = file.refused(error)
        yield file

    def _is_new(self, file: ReadFile) -> bool:
        is_known = images.by_hash if self.reader.changes.with_deleted else images.has_seen
        with self.reader.stores.database.reading() as tx:
            return not is_known(tx, file.sha256)

    def _read(self, file: ReadFile) -> Generator[None, None, SourceArrival]:
        assert file.source_format
        found, reader = file.found, self.reader
        reading = Reading(reader.stores, reader.analyser, file.source_format, file.sha256)
        for _ in reading.steps(lambda: found.path, reader.descriptors, self.turn):
            if FoundFile.at(found.path) != found:
                reading.discard()
                raise UndecodableImage(STILL_WRITTEN)
            yield
        arrival = SourceArrival.of(reading, file.label, found.byte_size, found.modified, uploaded=False)
        edit = edit_of(file.was, reading) if file.was else Edit()
        demuxer = file.source_format.demuxer
        # Taken for an edit, it would cost the later shots their marks.
        if edit.drops_the_end and may_be_half_copied(demuxer, found.byte_size, edit.earlier[0].byte_size):
            reading.discard()
            raise UndecodableImage(_HALF_COPIED)
        return replace(arrival, edit=edit) if edit.is_likely else arrival


def _hashed(found: FoundFile) -> Generator[None, None, str]:
    digest = hashlib.sha256()
    with found.path.open("rb") as file:
        for number, piece in enumerate(iter(lambda: file.read(_PIECE_BYTES), b""), 1):
            digest.update(piece)
            if number % _PIECES_A_STEP == 0:
                yield
    if FoundFile.at(found.path) != found:
        raise UndecodableImage(STILL_WRITTEN)
    return digest.hexdigest()
