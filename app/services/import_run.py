"""One pass of an import: new files, then changed ones, then what has moved or gone."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from tempfile import SpooledTemporaryFile

import sqlalchemy as sa

from app.services.arrivals import admit, put_in_place
from app.services.folder_changes import FolderChanges
from app.services.folder_edits import is_edit_of
from app.services.folder_files import FolderReader, ReadFile
from app.services.folder_groups import in_groups
from app.services.folder_walk import FoundFile
from app.services.import_shares import Result, Sharing
from app.services.import_summary import Counting, ImportSummary, Refusal
from app.services.needs import needed_by
from app.services.scheduling import schedule_builds
from app.services.whereabouts import is_there, settle
from app.text import clean, sentence
from features.descriptors import DESCRIPTORS
from storage import images, jobs, lenses, locations, provisional
from storage.database import chunks

_BATCH = 256
_SPOOL_BYTES = 1_000_000


@dataclass
class ImportRun:
    reader: FolderReader
    changes: FolderChanges
    progress: Counting
    hopeless: set[FoundFile]
    sharing: Sharing | None = None
    summary: ImportSummary = field(default_factory=ImportSummary)
    copies: Counter[int] = field(default_factory=Counter)  # new paths of known images
    unsettled: set[int] = field(default_factory=set)
    earlier: dict[Path, int | None] = field(default_factory=dict)  # the image that a changed file was
    replaced: set[int] = field(default_factory=set)
    done: int = 0
    total: int = 0

    def complete(self) -> ImportSummary:
        changes, summary = self.changes, self.summary
        # The new files wait on disk, so that one walk gives the total too, and memory stays flat.
        with SpooledTemporaryFile(_SPOOL_BYTES, "w+", encoding="ascii") as spool:
            for file in changes.new_files(self._unreadable):
                if file not in self.hopeless:
                    spool.write(json.dumps([str(file.path), file.byte_size, file.modified_ns]) + "\n")
                    self.total += 1
            self.total += changes.unchanged + changes.deleted_earlier + len(changes.altered)
            spool.seek(0)
            new = (FoundFile(Path(path), *facts) for path, *facts in map(json.loads, spool))
            self._record_all(
                self.reader.read, self.sharing.leftovers(new, self._count_share) if self.sharing else new
            )
        # A changed file is an edit only if its old bytes have not turned up elsewhere, which is known last.
        self.earlier = {file.path: place.image_id for file, place in changes.altered}
        unknown = self._record_all(self.reader.identify, (file for file, _ in changes.altered))
        self.done -= len(unknown)
        self._record_all(self._read_altered, unknown)
        self._settle()
        if (
            changes.exclusions.root in changes.scope.paths
            or changes.returned
            or self.copies
            or self.unsettled
        ):
            self._renew_provisional()
        summary.unchanged += changes.unchanged
        summary.deleted_earlier += changes.deleted_earlier
        summary.skipped_videos, summary.skipped_documents = (
            changes.skipped["video"],
            changes.skipped["document"],
        )
        summary.excluded = changes.excluded
        return summary

    def take_share(self, files: list[FoundFile]) -> Result:
        """Records new files for another process's import."""
        self.total, read = len(files), set[FoundFile]()

        def reading(group: list[FoundFile]) -> list[ReadFile]:
            results = self.reader.read(group)
            read.update(file.found for file in results if file.sha256)
            return results

        unknown = self._record_all(reading, files)
        left = [n for n, file in enumerate(files) if file not in read or file in unknown]
        counts = {"added": self.summary.added, "deleted_earlier": self.summary.deleted_earlier}
        return counts | {"copies": list(self.copies.elements()), "left": left}

    def _count_share(self, result: Result, files: int) -> None:
        self.summary.added += result.get("added", 0)
        self.summary.deleted_earlier += result.get("deleted_earlier", 0)
        self.copies.update(result.get("copies", ()))
        self._count(files)

    def _count(self, files: int) -> None:
        self.done += files
        self.progress(self.done + self.changes.unchanged + self.changes.deleted_earlier, self.total)

    def _unreadable(self, path: Path, error: OSError) -> None:
        self.summary.refused.append(Refusal(clean(str(path)), sentence(error.strerror)))

    def _read_altered(self, group: list[FoundFile]) -> list[ReadFile]:
        """Also judges which are edits, which takes too long for a transaction."""
        files, stores = [], self.reader.stores
        for file in self.reader.read(group):
            with stores.database.reading() as tx:
                was = self.earlier[file.found.path] or 0
                image = images.by_ids(tx, [was]).get(was)
            if image and file.arrival and is_edit_of(image, file.arrival, stores.thumbnails):
                files.append(replace(file, edit_of=image.sha256))
            else:
                files.append(file)
        return files

    def _record_all(
        self, read: Callable[[list[FoundFile]], list[ReadFile]], files: Iterable[FoundFile]
    ) -> list[FoundFile]:
        """Returns the files whose bytes are new and were not analysed."""
        unknown = []
        groups = in_groups((file for file in files if file not in self.hopeless), self.reader.descriptors)
        for batch in self._batches(chain.from_iterable(self.reader.analyser.map(read, groups))):
            with self.reader.stores.database.writing() as tx:
                unknown += self._record(tx, batch)
                schedule_builds(tx, [file.arrival.vectors for file in batch if file.arrival])
        return unknown

    def _batches(self, results: Iterable[ReadFile]) -> Iterator[list[ReadFile]]:
        """After an interruption, what was already read still comes as a last batch."""
        batch = []
        try:
            for file in results:
                batch.append(file)
                self._count(1)
                if len(batch) == _BATCH:
                    full, batch = batch, []
                    yield full
        except GeneratorExit:
            raise
        except BaseException:
            if batch:
                yield batch
            raise
        if batch:
            yield batch

    def _record(self, tx: sa.Connection, batch: list[ReadFile]) -> list[FoundFile]:
        edited = {file.found for file in batch if self._replaces_its_image(tx, file)}
        ids, unreported = admit(tx, (file.arrival for file in batch if file.arrival))
        ids |= images.ids_by_hash(tx, {file.sha256 for file in batch} - ids.keys())
        places, unknown = [], []
        for file in batch:
            image_id, was = ids.get(file.sha256), self.earlier.get(file.found.path)
            self.unsettled |= {was} if was else set()
            if not file.sha256:
                self._refuse(file)
                continue
            if image_id is None and (self.reader.with_deleted or not images.has_seen(tx, file.sha256)):
                unknown.append(file.found)
                continue
            places.append(file.location(image_id))
            if image_id is None:
                self.summary.deleted_earlier += 1
            elif file.found in edited:
                self.summary.updated += 1
            elif file.sha256 in unreported:
                unreported.remove(file.sha256)
                self.summary.added += 1
            elif image_id == was:
                self.summary.unchanged += 1
            else:
                self.copies[image_id] += 1
        locations.put(tx, places)
        return unknown

    def _refuse(self, file: ReadFile) -> None:
        if file.refusal:
            self.summary.refused.append(Refusal(clean(str(file.found.path)), file.refusal))
        if not file.may_pass:
            self.hopeless.add(file.found)

    def _replaces_its_image(self, tx: sa.Connection, file: ReadFile) -> bool:
        was = self.earlier.get(file.found.path)
        if not (file.arrival and was) or was in self.replaced or images.by_hash(tx, file.sha256):
            return False
        image = images.by_ids(tx, [was]).get(was)
        if image is None or image.uploaded or image.sha256 != file.edit_of:
            return False
        if any(map(is_there, locations.of_image(tx, was))):
            return False
        self.replaced.add(was)
        put_in_place(tx, image, file.arrival)
        # Its other paths hold the old bytes, if they ever come back.
        locations.delete(tx, locations.of_image(tx, was))
        self.reader.stores.thumbnails.delete(image.sha256)
        return True

    def _settle(self) -> None:
        vanished = set(self.changes.vanished)
        ids = {place.image_id for place in vanished if place.image_id}
        for some in chunks(sorted(ids | self.unsettled | self.changes.returned | self.copies.keys()), _BATCH):
            with self.reader.stores.database.writing() as tx:
                for image_id in some:
                    fate = settle(tx, image_id, vanished)
                    self.summary.moved += fate == "moved"
                    self.summary.missing += fate == "missing"
                    self.summary.duplicates += max(0, self.copies[image_id] - (fate == "moved"))

    def _renew_provisional(self) -> None:
        """Queues a build for each lens with vectors of a thumbnail whose original is back."""
        database, due = self.reader.stores.database, []
        with database.reading() as tx:
            for lens in lenses.every(tx):
                keys = (DESCRIPTORS[name].fingerprint for name in needed_by(tx, lens))
                ids = (image_id for key in keys for image_id in provisional.renewable(tx, key))
                if any(is_there(place) for image_id in ids for place in locations.of_image(tx, image_id)):
                    due.append(lens.id)
        for lens_id in due:
            with database.writing() as tx:
                if lenses.by_id(tx, lens_id):
                    jobs.enqueue(tx, "build", lens_id)
