"""Reads again the files of images that an earlier release stored, or that a sidecar has turned."""

import logging
import os
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from likewise.app.analysis.files import ImageFiles
from likewise.app.common.errors import NotFound
from likewise.app.images.photos import renew_facts, wanted_turn
from likewise.app.images.redrawing import redraw, was_misread
from likewise.app.ingest.folders.exclusions import Exclusions
from likewise.app.ingest.folders.sidecars import sync_sidecars
from likewise.features.decoding.facts.values import Facts
from likewise.features.decoding.readers.jpeg import facts_if_ordinary
from likewise.features.errors import MissingDecoder, UndecodableImage
from likewise.storage.blobs.base import content_hash
from likewise.storage.errors import StorageError
from likewise.storage.records import locations, photos, revisions
from likewise.storage.records.images import Image
from likewise.storage.records.photos import UNREAD, UNTURNED, Backlog

_log = logging.getLogger(__name__)
_BATCH = 64
_POLL_SECONDS = 5  # for images that are back from the trash, or with their drive
_PAUSE_SECONDS = 3600  # after which files that could not be read are tried again
_RETRY_SECONDS = 60

Counting = Callable[[int, int], None]


class _Stopped(Exception):
    pass


class PhotoCatchUp:
    """Renews images' facts, and describes only those again that look different.

    In the background it reads one file at a time, so it takes one core at most. It is no job, because a job
    goes to any one process, and that may not see the folders.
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

    def run(self, progress: Counting = lambda done, total: None, folder: Exclusions | None = None) -> int:
        """Reads the waiting images of the library, or of one folder. Returns how many could be read.

        It commits batch by batch, and an image that is offline goes on waiting.
        """
        return self._work_off(UNREAD, progress, folder) + self.turn(progress, folder)

    def turn(self, progress: Counting, folder: Exclusions | None) -> int:
        """Does only the images whose sidecars ask for another turn than they have."""
        return self._work_off(UNTURNED, progress, folder)

    def _work_off(self, backlog: Backlog, progress: Counting, folder: Exclusions | None) -> int:
        under = os.fsencode(folder.root) if folder else None
        with self._database.reading() as tx:
            total = backlog.count(tx, under)
        last = done = read = 0
        synced: set[Path] = set()
        while total:
            with self._database.reading() as tx:
                if not (ids := backlog.after(tx, last, _BATCH, under)):
                    break
            progress(done, total)
            if backlog is UNREAD:
                self._read_sidecars(ids, folder, synced, partial(progress, done, total))
            found: dict[int, Facts | None] = {}
            for result in (self._files.analyser.map if folder else map)(self._read, ids):
                done += 1
                progress(done, max(done, total))
                if result:
                    found.update([result])
            if found:
                with self._database.writing() as tx:
                    # Those whose picture was replaced meanwhile no longer wait.
                    waiting = photos.mark_read(tx, list(found))
                    renew_facts(tx, waiting, {i: facts for i, facts in found.items() if facts})
            read, last = read + len(found), ids[-1]
        return read

    def _keep_reading(self) -> None:
        def heed_stop(done: int, total: int) -> None:
            if self._stopping.is_set():
                raise _Stopped

        seen, left, due = None, 0, 0.0
        while True:
            pause = _RETRY_SECONDS
            try:
                with self._database.reading() as tx:
                    before, seen = seen, revisions.state(tx)
                if time.monotonic() >= due or (seen != before and self._waiting() != left):
                    if read := self.run(heed_stop):
                        _log.info("Read the files of %d images again", read)
                    left, due = self._waiting(), time.monotonic() + _PAUSE_SECONDS
                pause = _POLL_SECONDS
            except _Stopped:
                return
            except StorageError as error:
                _log.warning("Reading earlier images again must wait. %s", error)
            except Exception:
                _log.exception("Earlier images were not read again")
            if self._stopping.wait(pause):
                return

    def _waiting(self) -> int:
        with self._database.reading() as tx:
            return UNREAD.count(tx) + UNTURNED.count(tx)

    def _read(self, image_id: int) -> tuple[int, Facts | None] | None:
        """Reads the image's file, and redraws the image if need be. None if a later try may succeed."""
        try:
            image, file = self._files.open_original(image_id)
            with file:
                facts = facts_if_ordinary(file) if image.format == "JPEG" else None
                if facts is None or self._wanted_turn(image, facts) != image.turn:
                    file.seek(0)
                    with self._files.analyser.holding(image.byte_size):
                        facts = self._compare(image, file.read())
            return None if facts is None else (image_id, facts)
        except (NotFound, MissingDecoder, StorageError, OSError):
            return None
        except UndecodableImage:
            return image_id, None  # It keeps what was read of it.

    def _compare(self, image: Image, content: bytes) -> Facts | None:
        if content_hash(content) != image.sha256:
            return None
        analysis = self._files.analyser.analyse(content, ())
        turn = self._wanted_turn(image, analysis.facts)
        is_right = turn == image.turn and not was_misread(self._files, image, analysis)
        return (
            analysis.facts
            if is_right or redraw(self._files, image, content, analysis.thumbnail, turn)
            else None
        )

    def _wanted_turn(self, image: Image, embedded: Facts) -> int:
        with self._database.reading() as tx:
            return wanted_turn(embedded, photos.of_sidecars(tx, [image.id]).get(image.id, ()))

    def _read_sidecars(
        self, ids: Sequence[int], folder: Exclusions | None, synced: set[Path], on_batch: Callable[[], None]
    ) -> None:
        """Reads each directory once. One where no sidecar was read may have been imported without them."""
        with self._database.reading() as tx:
            places = [place for own in locations.of_images(tx, ids).values() for place in own]
        for directory in {place.path.parent for place in places if place.sidecar_stamp is not None} - synced:
            rules = folder if folder and directory.is_relative_to(folder.root) else Exclusions(directory)
            sync_sidecars(self._database, rules, directory, on_batch=on_batch)
            synced.add(directory)
