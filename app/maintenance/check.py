"""Verifies what cannot be rebuilt, rebuilds the rest, and removes unused files."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from likewise.app.core.model import Model
from likewise.app.core.scheduling import needed_by_any
from likewise.app.core.stores import Stores
from likewise.app.errors import NotFound
from likewise.app.images.backfill import Backfill
from likewise.app.images.files import ImageFiles
from likewise.app.ingest.folders.sync import Counting
from likewise.app.workers.analysis import Analyser
from likewise.features.errors import UndecodableImage
from likewise.learning.types import LearningError
from likewise.storage import maintenance
from likewise.storage.blobs.base import content_hash
from likewise.storage.db.base import chunks
from likewise.storage.errors import BlobMissing, StorageError
from likewise.storage.records import images, versions
from likewise.storage.records.images import Image


@dataclass
class Findings:
    images: int = 0
    offline: int = 0  # imported images whose file cannot be reached, which is no fault of the store
    thumbnails_rebuilt: int = 0
    indexes_rebuilt: int = 0
    faults: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Check:
    stores: Stores
    analyser: Analyser
    files: ImageFiles
    backfill: Backfill

    def run(self, progress: Counting = lambda done, total: None) -> Findings:
        """Safe beside a running server. It deletes no original and no row."""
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
            if not self._thumbnail_is_sound(image):
                self.files.original(image.id)
                self.stores.thumbnails.delete(image.sha256)
                self.files.thumbnail(image.id)
                found.thumbnails_rebuilt = 1
            self.files.open_original(image.id)[1].close()
        except NotFound:
            found.offline = 1
        except UndecodableImage as error:
            found.faults.append(f"Image {image.id} ({image.name}) cannot be decoded: {error}.")
        return found

    def _original_is_sound(self, image: Image) -> bool:
        with suppress(BlobMissing, OSError), self.stores.originals.open(image.sha256) as file:
            if content_hash(file.read()) == image.sha256:
                return True
        # It may just have been deleted or replaced.
        with self.stores.database.reading() as tx:
            return images.by_hash(tx, image.sha256) is None

    def _thumbnail_is_sound(self, image: Image) -> bool:
        with (
            suppress(BlobMissing, OSError, UndecodableImage),
            self.stores.thumbnails.open(image.sha256) as file,
        ):
            self.analyser.decoders.decode(file.read())
            return True
        return False

    def _rebuild_indexes(self, findings: Findings) -> None:
        with self.stores.database.reading() as tx:
            for model_id in sorted(versions.model_ids_in_use(tx)):
                try:
                    model = Model.unpacked(versions.model(tx, model_id))
                except (StorageError, LearningError) as error:
                    findings.faults.append(f"A metric version cannot be read; adapt its lens. {error}")
                    continue
                self.stores.snapshots.build(model_id, model, lambda _: None)
                findings.indexes_rebuilt += 1


_BATCH = 500


def sweep(stores: Stores, hours: float) -> int:
    """Of what was stored over so many `hours` ago. Returns how many files it removed.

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
