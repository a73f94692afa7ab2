"""Reads again the files of images that a migration has marked, or that a sidecar has turned."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from likewise.app.analysis.files import ImageFiles
from likewise.app.common.counting import Counting
from likewise.app.common.errors import NotFound
from likewise.app.common.lookups import image_with_id
from likewise.app.images.photos import renew_facts, wanted_turn
from likewise.app.ingest.arrivals import differ, replace_vectors, turn_boxes, was_sketched_otherwise
from likewise.app.ingest.folders.exclusions import Exclusions
from likewise.app.ingest.folders.sidecars import sync_sidecars
from likewise.app.ingest.sources.reading import Reading, source_format_at
from likewise.app.ingest.sources.storing import SourceArrival
from likewise.app.lenses.scheduling import needed_by_any, schedule_builds
from likewise.features.analyse import Analysis
from likewise.features.decoding.facts.values import Facts
from likewise.features.decoding.geometry import UPRIGHT, swaps_axes
from likewise.features.errors import FileUnreadable, MissingDecoder, UndecodableImage
from likewise.features.sources.formats import TIFF
from likewise.storage.blobs.base import content_hash
from likewise.storage.db.base import chunks
from likewise.storage.errors import BlobMissing, StorageError
from likewise.storage.records import images, photos
from likewise.storage.records.images import Image

_BATCH = 64


@dataclass(frozen=True)
class Rereader:
    """Renews images' facts, and describes only those again that look different."""

    files: ImageFiles

    def read_sidecars(self, on_batch: Callable[[], None]) -> None:
        """Syncs the sidecars of unread images. A directory without any may have been imported without."""
        database = self.files.stores.database
        with database.reading() as tx:
            directories = photos.unread_with_sidecars(tx)
        for directory in directories:
            on_batch()
            if _names_in(os.fsencode(directory)):
                sync_sidecars(database, Exclusions(directory), directory, None, on_batch)

    def run(
        self,
        backlogs: Iterable[photos.Backlog],
        progress: Counting,
        under: Path | None = None,
        on_batch: Callable[[], None] = lambda: None,
    ) -> int:
        """Reads the waiting images: of the library, or on all cores those `under` an imported folder.

        Returns how many could be read. It commits batch by batch, and an offline image goes on waiting.
        `on_batch` is called while it looks which files are there, before it has a count for `progress`.
        """
        read = 0
        for backlog in backlogs:
            waiting = sorted(self._online(backlog, under, on_batch))
            for start in range(0, len(waiting), _BATCH):
                found: dict[int, Facts | None] = {}
                ids = waiting[start : start + _BATCH]
                for done, result in enumerate((self.files.analyser.map if under else map)(self._read, ids)):
                    found |= result
                    progress(start + done + 1, len(waiting))
                self._record(found)
                read += len(found)
        return read

    def turn(self, ids: Iterable[int]) -> None:
        """Redraws at once those of these images that a sidecar has turned."""
        database = self.files.stores.database
        with database.reading() as tx:
            waiting = sorted(set(ids).intersection(photos.UNTURNED.ids(tx)))
        self._record(
            {i: facts for one in self.files.analyser.map(self._read, waiting) for i, facts in one.items()}
        )

    def _record(self, found: dict[int, Facts | None]) -> None:
        if found:
            with self.files.stores.database.writing() as tx:
                # Those whose picture was replaced meanwhile no longer wait.
                renew_facts(tx, photos.mark_read(tx, list(found)), found)

    def _online(self, backlog: photos.Backlog, under: Path | None, on_batch: Callable[[], None]) -> set[int]:
        """Finds the waiting images whose files are there. A directory that is away costs one look."""
        stores, found = self.files.stores, set[int]()
        with stores.database.reading() as tx:
            directories, uploads = backlog.directories(tx, under), backlog.uploads(tx, under)
        for directory in directories:
            on_batch()
            if names := _names_in(directory):
                with stores.database.reading() as tx:
                    files = backlog.files_in(tx, directory, under)
                found.update(files[name] for name in names if name in files)
        with suppress(StorageError, OSError):  # A store that is down is asked no further.
            for hashes in chunks(list(uploads), _BATCH):
                on_batch()
                found.update(uploads[key] for key in set(hashes) - stores.originals.absent(hashes))
        return found

    def _read(self, image_id: int) -> dict[int, Facts | None]:
        """Returns the file's facts, and redraws the image if need be. Nothing if a later try may succeed."""
        try:
            if self._is_a_source(image_id):
                return {image_id: None}
            image, file = self.files.open_original(image_id)
            with file, self.files.analyser.holding(image.byte_size):
                if content_hash(content := file.read()) != image.sha256:
                    return {}
                analysis = self.files.analyser.analyse(content, ())
                with self.files.stores.database.reading() as tx:
                    turn = wanted_turn(analysis.facts, photos.of_sidecars(tx, [image_id])[image_id])
                is_right = turn == image.turn and not self._was_misread(image, analysis)
                if is_right or self._redraw(image, content, analysis.thumbnail, turn):
                    return {image_id: analysis.facts}
        except (NotFound, MissingDecoder, FileUnreadable, StorageError, OSError):
            pass
        except UndecodableImage:
            return {image_id: None}  # It keeps what was read of it.
        return {}

    def _is_a_source(self, image_id: int) -> bool:
        """Tells whether the image is a page. A TIFF that is stored as one picture gets its pages here."""
        stores, analyser = self.files.stores, self.files.analyser
        with stores.database.reading() as tx:
            image, descriptors = image_with_id(tx, image_id), needed_by_any(tx)
        if image.source_id or image.format != TIFF.name:
            return bool(image.source_id)
        if not source_format_at(self.files.source_path(image_id)[1], analyser):
            return False
        reading = Reading(stores, analyser, TIFF, image.sha256)
        for _ in reading.steps(lambda: self.files.source_path(image_id)[1], descriptors):
            pass
        with stores.database.writing() as tx:
            now = image_with_id(tx, image_id)
            if now.sha256 == image.sha256 and not now.source_id:
                SourceArrival.splitting(reading, now).store(tx)
        reading.discard()
        return True

    def _was_misread(self, image: Image, analysis: Analysis) -> bool:
        """Tells whether what is stored of an image shows another picture than a new analysis of its file."""
        size, stores = (analysis.width, analysis.height), self.files.stores
        if (size[::-1] if swaps_axes(image.turn) else size) != (image.width, image.height):
            return True
        decode = self.files.analyser.decoders.decode
        with suppress(BlobMissing, OSError, UndecodableImage), stores.thumbnails.open(image.sha256) as file:
            old = file.read()
            if old != analysis.thumbnail and differ(decode(old).pixels, decode(analysis.thumbnail).pixels):
                return True
        # The sketch still tells once the thumbnail has been made again, as after a restore.
        with stores.database.reading() as tx:
            return image.turn == UPRIGHT and was_sketched_otherwise(tx, image.id, analysis.sketch)

    def _redraw(self, image: Image, content: bytes, thumbnail: bytes, turn: int) -> bool:
        """Describes the file after a `turn`, and stores it all at once. False if the image changed meanwhile.

        `thumbnail` is of the file alone, since it is stored by the file's hash and turned when it is read.
        """
        stores = self.files.stores
        with stores.database.reading() as tx:
            descriptors = needed_by_any(tx)
        analysis = self.files.analyser.analyse(content, descriptors, turn=turn)
        # First, because browsers keep for good what they find at the new address.
        stores.thumbnails.put(image.sha256, thumbnail)
        with stores.database.writing() as tx:
            now = images.by_ids(tx, [image.id]).get(image.id)
            if now is None or now.version != image.version:
                return False
            turn_boxes(tx, now, turn)
            photos.put_redrawn(tx, image, analysis.width, analysis.height, turn)
            replace_vectors(tx, image.id, analysis.sketch, analysis.vectors)
            images.touch(tx, [image.id])
            schedule_builds(tx, [analysis.vectors])
        return True


def _names_in(directory: bytes) -> list[bytes]:
    """Lists a directory. One whose drive is away is gone, or is left as an empty mount point."""
    with suppress(OSError):
        return os.listdir(directory)  # noqa: PTH208 - No paths are needed.
    return []
