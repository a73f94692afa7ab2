"""Verifies what cannot be rebuilt, rebuilds the rest, and removes unused files."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from likewise.app.analysis.files import ImageFiles
from likewise.app.common.counting import Counting
from likewise.app.common.errors import NotFound
from likewise.app.common.stores import Stores
from likewise.app.copies.originals import Originals
from likewise.app.jobs.queue import Jobs
from likewise.app.lenses.backfill import Backfill
from likewise.app.lenses.model import AspectModel, Model
from likewise.app.lenses.scheduling import needed_by_any
from likewise.app.lenses.snapshots import Snapshots
from likewise.app.regions.index import RegionsIndex
from likewise.features.errors import UndecodableImage
from likewise.learning.types import LearningError
from likewise.storage import maintenance
from likewise.storage.blobs.base import content_hash, is_sound
from likewise.storage.db.base import chunks
from likewise.storage.errors import BlobMissing, StorageError
from likewise.storage.records import images, revisions, versions
from likewise.storage.records.images import Image

_BATCH = 500


@dataclass
class Findings:
    images: int = 0
    offline: int = 0  # imported images whose file cannot be reached, which is no fault of the store
    thumbnails_rebuilt: int = 0
    images_described_again: int = 0  # because their files were waiting to be read again
    indexes_rebuilt: int = 0
    faults: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Check:
    files: ImageFiles
    backfill: Backfill
    snapshots: Snapshots
    jobs: Jobs
    regions: RegionsIndex
    originals: Originals

    def run(self, progress: Counting = lambda done, total: None) -> Findings:
        """Checks the whole library. It is safe beside a running server, and deletes no original or image."""
        database = self.files.stores.database
        with database.reading() as tx:
            if faults := maintenance.database_faults(tx):
                return Findings(faults=faults)
            findings, revision = Findings(), revisions.state(tx).revision
        self.jobs.finish("reread")
        with database.reading() as tx:
            ids, descriptors = images.all_ids(tx), needed_by_any(tx)
            changed = set(revisions.changes_since(tx, revision)[0])
        for some in chunks(ids):
            with database.reading() as tx:
                batch = list(images.by_ids(tx, some).values())
            findings.images_described_again += sum(one.redrawn > 0 and one.id in changed for one in batch)
            for found in self.files.analyser.map(self._examine, batch):
                findings.images += 1
                findings.offline += found.offline
                findings.thumbnails_rebuilt += found.thumbnails_rebuilt
                findings.faults += found.faults
                progress(findings.images, len(ids))
        self.backfill.complete(descriptors, lambda _: None)
        self._rebuild_indexes(findings)
        self.regions.retry_unread()
        self.originals.retry_unread()
        return findings

    def _examine(self, image: Image) -> Findings:
        named = f"{image.id} ({image.name})"
        if image.uploaded and image.id == image.file_id and not self._original_is_sound(image):
            fault = f"The original of image {named} is damaged or gone. Upload the file again."
            return Findings(faults=[fault])
        try:
            if not image.uploaded:
                self.files.open_original(image.id)[1].close()
            return Findings(thumbnails_rebuilt=self._mend_thumbnail(image))
        except NotFound:
            return Findings(offline=not image.uploaded)
        except UndecodableImage as error:
            return Findings(faults=[f"Image {named} cannot be decoded: {error}."])

    def _original_is_sound(self, image: Image) -> bool:
        with suppress(OSError):
            if is_sound(self.files.stores.originals, image.sha256):
                return True
        # It may just have been deleted or replaced.
        with self.files.stores.database.reading() as tx:
            return images.by_hash(tx, image.sha256) is None

    def _mend_thumbnail(self, image: Image) -> bool:
        """Makes a lost or damaged thumbnail again, and tells whether it did."""
        thumbnails, analyser = self.files.stores.thumbnails, self.files.analyser
        with suppress(BlobMissing, OSError, UndecodableImage), thumbnails.open(image.sha256) as file:
            analyser.decoders.decode(file.read())
            return False
        with analyser.holding(image.picture_bytes):
            now, content = self.files.with_original(image.id)
            if (now.sha256 if now.source_id else content_hash(content)) != image.sha256:
                return False  # replaced meanwhile
            thumbnails.put(image.sha256, analyser.analyse(content, ()).thumbnail)
        return True

    def _rebuild_indexes(self, findings: Findings) -> None:
        with self.files.stores.database.reading() as tx:
            unlearned = versions.unlearned_model_ids(tx)
            for model_id in sorted(versions.model_ids_in_use(tx)):
                try:
                    model = Model.unpacked(versions.model(tx, model_id))
                except (StorageError, LearningError) as error:
                    findings.faults.append(f"A metric version cannot be read; adapt its lens. {error}")
                    continue
                # An index in PostgreSQL is whole if it exists. It is then kept, and no progress is reported.
                steps: list[float] = []
                self.snapshots.build(model_id, model, steps.append)
                if model_id in unlearned and (aspects := AspectModel.of(model_id, model)):
                    self.snapshots.build(aspects.model_id, aspects.model, steps.append)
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
