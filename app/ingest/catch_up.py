"""Reads what photos say for the images that a library had before it stored that."""

import logging
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from likewise.app.errors import NotFound
from likewise.app.images.files import ImageFiles
from likewise.app.images.photos import renew_facts
from likewise.app.ingest.folders.exclusions import Exclusions
from likewise.app.ingest.folders.sidecars import sync_sidecars
from likewise.features.decoding.facts.values import NO_FACTS, Facts
from likewise.features.errors import MissingDecoder, UndecodableImage
from likewise.storage.errors import StorageError
from likewise.storage.records import locations, photos

_log = logging.getLogger(__name__)
_BATCH = 64
_SIDE = 16  # The pixels are not needed, and most formats decode faster when small.
_PAUSE_SECONDS = 3600  # after which files that were offline are tried again
_RETRY_SECONDS = 60


class _Stopped(Exception):
    pass


class PhotoCatchUp:
    """Reads one file at a time, so it takes one core at most.

    It is no job, because a job goes to any one process, and that may not see the folders.
    """

    def __init__(self, files: ImageFiles) -> None:
        self._files = files
        self._database = files.stores.database
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        self._thread = threading.Thread(target=self._keep_reading, name="catch-up", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread:
            self._thread.join()

    def run(
        self,
        progress: Callable[[int, int], None] = lambda done, total: None,
        folder: Exclusions | None = None,
    ) -> int:
        """Reads the unread images of the library, or of one folder. Returns how many could be read.

        It commits batch by batch, and an image that is offline stays unread.
        """
        under = os.fsencode(folder.root) if folder else None
        with self._database.reading() as tx:
            total = photos.unread_count(tx, under)
        last = done = read = 0
        while total:
            with self._database.reading() as tx:
                if not (ids := photos.unread(tx, last, _BATCH, under)):
                    break
            found = {}
            for image_id in ids:
                progress(done, total)
                done += 1
                if (facts := self._embedded(image_id)) is not None:
                    found[image_id] = facts
            if found:
                self._read_sidecars(list(found), folder)
                with self._database.writing() as tx:
                    # Those whose picture was replaced meanwhile are no longer unread.
                    renew_facts(tx, photos.mark_read(tx, list(found)), found)
            read, last = read + len(found), ids[-1]
        return read

    def _keep_reading(self) -> None:
        def heed_stop(done: int, total: int) -> None:
            if self._stopping.is_set():
                raise _Stopped

        while True:
            pause = _RETRY_SECONDS
            try:
                if read := self.run(heed_stop):
                    _log.info("Read the keywords, captions and dates of %d earlier images", read)
                pause = _PAUSE_SECONDS
            except _Stopped:
                return
            except StorageError as error:
                _log.warning("The metadata of earlier images must wait. %s", error)
            except Exception:
                _log.exception("The metadata of earlier images was not read")
            if self._stopping.wait(pause):
                return

    def _embedded(self, image_id: int) -> Facts | None:
        """Reads the image's file. None if a later try may succeed."""
        analyser = self._files.analyser
        try:
            image, file = self._files.open_original(image_id)
            with file, analyser.holding(image.byte_size):
                return analyser.decoders.decode(file.read(), side=_SIDE).facts
        except (NotFound, MissingDecoder, StorageError, OSError):
            return None
        except UndecodableImage:
            return NO_FACTS

    def _read_sidecars(self, ids: Sequence[int], folder: Exclusions | None) -> None:
        by_directory = defaultdict[Path, list[str]](list)
        with self._database.reading() as tx:
            for path in (place.path for image_id in ids for place in locations.of_image(tx, image_id)):
                by_directory[path.parent].append(path.name)
        for directory, names in by_directory.items():
            rules = folder if folder and directory.is_relative_to(folder.root) else Exclusions(directory)
            sync_sidecars(self._database, rules, directory, names)
