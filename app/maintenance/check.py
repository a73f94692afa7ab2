"""Verifies what cannot be rebuilt, rebuilds the rest, and removes unused files."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from likewise.app.analysis.analyser import Analyser
from likewise.app.analysis.files import ImageFiles
from likewise.app.common.errors import NotFound
from likewise.app.common.stores import Stores
from likewise.app.images.redrawing import redraw, was_misread
from likewise.app.ingest.folders.sync import Counting
from likewise.app.lenses.backfill import Backfill
from likewise.app.lenses.model import Model
from likewise.app.lenses.scheduling import needed_by_any
from likewise.features.decoding.decode import Pixels
from likewise.features.errors import UndecodableImage
from likewise.learning.types import LearningError
from likewise.storage import maintenance
from likewise.storage.blobs.base import content_hash, read_verified
from likewise.storage.db.base import chunks
from likewise.storage.errors import BlobMissing, StorageError
from likewise.storage.records import images, versions
from likewise.storage.records.images import Image

_BATCH = 500
# Earlier releases showed white shapes on a transparent ground as blank, and misread some TIFFs.
_ONCE_MISREAD = frozenset({"PNG", "GIF", "WEBP", "AVIF", "HEIC", "BMP", "TIFF"})


@dataclass
class Findings:
    images: int = 0
    offline: int = 0  # imported images whose file cannot be reached, which is no fault of the store
    thumbnails_rebuilt: int = 0
    images_described_again: int = 0  # because an earlier release misread their files
    indexes_rebuilt: int = 0
    faults: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Check:
    stores: Stores
    analyser: Analyser
    files: ImageFiles
    backfill: Backfill

    def run(self, progress: Counting = lambda done, total: None) -> Findings:
        """Checks the whole library. It is safe beside a running server, and deletes no original or image."""
        with self.stores.database.reading() as tx:
            findings = Findings(faults=maintenance.database_faults(tx))
            if findings.faults:
                return findings
            ids, descriptors = images.all_ids(tx), needed_by_any(tx)
        for some in chunks(ids):
            with self.stores.database.reading() as tx:
                batch = list(images.by_ids(tx, some).values())
            for found in self.analyser.map(self._examine, batch):
                findings.images += 1
                findings.offline += found.offline
                findings.thumbnails_rebuilt += found.thumbnails_rebuilt
                findings.images_described_again += found.images_described_again
                findings.faults += found.faults
                progress(findings.images, len(ids))
        self.backfill.complete(descriptors, lambda _: None)
        self._rebuild_indexes(findings)
        return findings

    def _examine(self, image: Image) -> Findings:
        found = Findings()
        if image.uploaded and not self._original_is_sound(image):
            found.faults.append(
                f"The original of image {image.id} ({image.name}) is damaged or gone. Upload the file again."
            )
            return found
        try:
            self.files.open_original(image.id)[1].close()
            thumbnail = self._thumbnail(image)
            if thumbnail is None or image.format in _ONCE_MISREAD:
                with self.analyser.holding(image.byte_size):
                    self._mend(image, thumbnail, found)
        except NotFound:
            found.offline = 1
        except UndecodableImage as error:
            found.faults.append(f"Image {image.id} ({image.name}) cannot be decoded: {error}.")
        return found

    def _original_is_sound(self, image: Image) -> bool:
        with suppress(OSError):
            if read_verified(self.stores.originals, image.sha256):
                return True
        # It may just have been deleted or replaced.
        with self.stores.database.reading() as tx:
            return images.by_hash(tx, image.sha256) is None

    def _thumbnail(self, image: Image) -> Pixels | None:
        with (
            suppress(BlobMissing, OSError, UndecodableImage),
            self.stores.thumbnails.open(image.sha256) as file,
        ):
            return self.analyser.decoders.decode(file.read()).pixels
        return None

    def _mend(self, image: Image, thumbnail: Pixels | None, found: Findings) -> None:
        """Makes a lost thumbnail again, and the sketch and vectors too if they show another picture."""
        content = self.files.original(image.id)
        if content_hash(content) != image.sha256:
            return  # replaced meanwhile
        analysis = self.analyser.analyse(content, ())
        if image.format in _ONCE_MISREAD and was_misread(self.files, image, analysis):
            if redraw(self.files, image, content, analysis.thumbnail, image.turn):
                found.images_described_again = found.thumbnails_rebuilt = 1
        elif thumbnail is None:
            self.stores.thumbnails.put(image.sha256, analysis.thumbnail)
            found.thumbnails_rebuilt = 1

    def _rebuild_indexes(self, findings: Findings) -> None:
        with self.stores.database.reading() as tx:
            for model_id in sorted(versions.model_ids_in_use(tx)):
                try:
                    model = Model.unpacked(versions.model(tx, model_id))
                except (StorageError, LearningError) as error:
                    findings.faults.append(f"A metric version cannot be read; adapt its lens. {error}")
                    continue
                # An index in PostgreSQL is whole if it exists. It is then kept, and no progress is reported.
                steps: list[float] = []
                self.stores.snapshots.build(model_id, model, steps.append)
                findings.indexes_rebuilt += bool(steps)


def sweep(stores: Stores, hours: float) -> int:
    """Removes the unused files that were stored over so many `hours` ago, and returns how many.

    It deletes under the write lock, under which every upload makes sure of its bytes before it commits.
    """
    removed = 0
    for store in (stores.originals, stores.thumbnails):
        old = store.stored_before(time.time() - hours * 3600)
        while keys := set(islice(old, _BATCH)):
            with stores.database.reading() as tx:
                keys = images.unused_hashes(tx, keys)
            if keys:
                with stores.database.writing() as tx:
                    keys = images.unused_hashes(tx, keys)
                    keys -= store.delete(*keys)
                removed += len(keys)
    return removed
