"""Syncs the library with a folder: new files, then changed ones, then what has moved or gone."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from tempfile import SpooledTemporaryFile

import sqlalchemy as sa

from likewise.app.analysis.analyser import Analyser
from likewise.app.common.descriptors import computed_among
from likewise.app.common.errors import Conflict, InvalidRequest, NotFound
from likewise.app.common.stores import Stores
from likewise.app.common.text import clean, counted, sentence
from likewise.app.images.photos import renew_facts
from likewise.app.images.records import admit, note_copies, put_in_place
from likewise.app.images.trash import Trash
from likewise.app.ingest.folders.batches import Batching, Result, root_and_files
from likewise.app.ingest.folders.exclusions import Exclusions
from likewise.app.ingest.folders.read import FolderReader, ReadFile, in_groups
from likewise.app.ingest.folders.refusals import record_refusals
from likewise.app.ingest.folders.scan import FolderChanges, FoundFile, Scope
from likewise.app.ingest.folders.sidecars import sync_sidecars
from likewise.app.ingest.folders.tracking import is_edit_of, is_intact, is_there, reconcile
from likewise.app.ingest.rereading import PhotoCatchUp
from likewise.app.lenses.scheduling import needed_by, needed_by_any, schedule_builds
from likewise.app.lenses.snapshots.base import prepare_active
from likewise.features.descriptors.registry import NEURAL
from likewise.learning.learners.base import Progress
from likewise.storage.db.base import chunks
from likewise.storage.records import images, jobs, lenses, locations, revisions, trash, vectors

Counting = Callable[[int, int], None]
"""Is told how many files are done, and how many there are. May raise, to stop the import."""

Undecodable = dict[FoundFile, str | None]
"""Files that need not be read again while they stay as they are, each with the reason, if it is refused."""

_BATCH = 256
_SPOOL_BYTES = 1_000_000


@dataclass(frozen=True)
class Refusal:
    path: str
    reason: str


@dataclass
class ImportSummary:
    added: int = 0
    updated: int = 0
    moved: int = 0
    missing: int = 0
    unchanged: int = 0
    duplicates: int = 0  # new paths of images that the library had
    repeats: int = 0  # files of the whole folder with the same bytes as another of its files
    deleted_earlier: int = 0
    refused: list[Refusal] = field(default_factory=list)
    skipped_videos: int = 0
    skipped_documents: int = 0
    excluded: int = 0  # files that were imported from where imports no longer look; their images stay
    from_sidecars: int = 0  # images that a new, edited or removed sidecar has changed

    def repeated(self) -> str:
        return f"{counted(self.repeats, 'file')} {'repeats' if self.repeats == 1 else 'repeat'} another"

    def left_out(self) -> list[str]:
        """Says in phrases what was not looked at."""
        skipped = {"video": self.skipped_videos, "document": self.skipped_documents}
        phrases = [f"{counted(count, kind)} skipped" for kind, count in skipped.items() if count]
        return [*phrases, f"{self.excluded:,} kept though now excluded"] if self.excluded else phrases


@dataclass(frozen=True)
class FolderImport:
    stores: Stores
    analyser: Analyser
    catch_up: PhotoCatchUp
    work_on_a_batch: Callable[[], bool]
    after_write: Callable[[], None]
    defers_networks: bool = False  # leaves them to the lenses' builds

    def root_of(self, folder: Path) -> Path:
        """Resolves the folder's path.

        One that is gone is offline if it was imported before, and a mistake otherwise.
        """
        root = Path(os.path.realpath(folder))
        with self.stores.database.reading() as tx:
            if os.path.isdir(root) or locations.directories_under(tx, os.fsencode(root)):  # noqa: PTH112
                return root
        raise InvalidRequest(f"There is no folder at {clean(str(folder))}.")

    def run(
        self,
        folder: Path,
        progress: Counting = lambda done, total: None,
        *,
        with_deleted: bool = False,
        undecodable: Undecodable | None = None,
        exclude: Sequence[str] = (),
    ) -> ImportSummary:
        """Imports a whole folder. `exclude` has gitignore patterns, relative to the folder."""
        exclusions = Exclusions(self.root_of(folder), exclude, self.stores.settings.data_dir)
        summary = self.run_on(
            exclusions, Scope([exclusions.root]), progress, with_deleted=with_deleted, undecodable=undecodable
        )
        self.catch_up.run(progress, exclusions)  # A library may never have a server to do it.
        return summary

    def run_on(
        self,
        exclusions: Exclusions,
        scope: Scope,
        progress: Counting,
        *,
        with_deleted: bool = False,
        undecodable: Undecodable | None = None,
    ) -> ImportSummary:
        """Imports a part of a folder. It passes over the files in `undecodable`, and adds to those."""
        batching = None
        if self.stores.settings.database_url:
            batching = Batching(
                self.stores.database,
                exclusions.root,
                with_deleted,
                self.defers_networks,
                self.work_on_a_batch,
            )
        changes = FolderChanges(self.stores.database, exclusions, scope, with_deleted)
        undecodable = {} if undecodable is None else undecodable
        summary = self._run(changes, progress, undecodable, batching).complete()
        self.catch_up.turn(progress, exclusions)
        self.after_write()
        return summary

    def take_batch(self, job_id: int, progress: Progress) -> None:
        with self.stores.database.reading() as tx:
            if (task := jobs.task(tx, job_id)) is None:
                return
        root, files = root_and_files(task)
        changes = FolderChanges(self.stores.database, Exclusions(root), Scope(), task["with_deleted"])
        as_asked = replace(self, defers_networks=task.get("defers_networks", False))
        run = as_asked._run(changes, lambda done, total: progress(done / total), {}, None)
        result = run.take_batch(files)
        with self.stores.database.writing() as tx:
            jobs.leave_result(tx, job_id, result)
        prepare_active(self.stores.database, self.stores.snapshots)

    def _run(
        self,
        changes: FolderChanges,
        progress: Counting,
        undecodable: Undecodable,
        batching: Batching | None,
    ) -> "ImportRun":
        root, with_deleted = changes.exclusions.root, changes.with_deleted
        with self.stores.database.reading() as tx:
            needed = needed_by_any(tx)
        at_once = [name for name in needed if not (self.defers_networks and name in NEURAL)]
        reader = FolderReader(self.stores, self.analyser, root, with_deleted, at_once)
        # It fits the stand-in, without which no search finds the new images.
        after_first_batch = self.after_write if at_once != needed else None
        return ImportRun(reader, changes, progress, undecodable, batching, after_first_batch)


@dataclass
class ImportRun:
    reader: FolderReader
    changes: FolderChanges
    progress: Counting
    undecodable: Undecodable
    batching: Batching | None = None
    after_first_batch: Callable[[], None] | None = None
    summary: ImportSummary = field(default_factory=ImportSummary)
    copies: Counter[int] = field(default_factory=Counter)  # new paths of known images
    unreconciled: set[int] = field(default_factory=set)
    # Images of half-copied files, each with the finished file's image, unless that is deleted.
    unfinished: dict[int, int | None] = field(default_factory=dict)
    replaced: set[int] = field(default_factory=set)
    errors: dict[Path, str] = field(default_factory=dict)  # also of files that were not read again
    done: int = 0
    total: int = 0

    def complete(self) -> ImportSummary:
        changes, summary = self.changes, self.summary
        # The new files wait on disk, so that one walk gives the total too, and memory stays flat.
        with SpooledTemporaryFile(_SPOOL_BYTES, "w+", encoding="ascii") as spool:
            for file in changes.new_files(self._unreadable):
                if self._is_worth_reading(file):
                    spool.write(json.dumps([str(file.path), file.byte_size, file.modified_ns]) + "\n")
                    self.total += 1
            self.total += changes.unchanged + changes.deleted_earlier + len(changes.altered)
            spool.seek(0)
            new = (FoundFile(Path(path), *facts) for path, *facts in map(json.loads, spool))
            self._record_all(
                self.reader.read, self.batching.leftovers(new, self._count_batch) if self.batching else new
            )
        # A changed file is an edit only if its old bytes have not turned up elsewhere, which is known last.
        self.reader.earlier.update((file.path, place) for file, place in changes.altered)
        unknown = self._record_all(self.reader.identify, (file for file, _ in changes.altered))
        self.done -= len(unknown)
        self._record_all(self._read_altered, unknown)
        self._drop_unfinished()
        self._read_sidecars()
        self._reconcile()
        record_refusals(changes, self.errors)
        is_whole = changes.exclusions.root in changes.scope.paths
        if is_whole or changes.returned or self.copies or self.unreconciled:
            self._renew_provisional()
        if is_whole or summary.duplicates:
            with changes.database.reading() as tx:
                summary.repeats = locations.repeats(tx, os.fsencode(changes.exclusions.root))
        summary.unchanged += changes.unchanged
        summary.deleted_earlier += changes.deleted_earlier
        summary.skipped_videos = changes.skipped["video"]
        summary.skipped_documents = changes.skipped["document"]
        summary.excluded = changes.excluded
        return summary

    def take_batch(self, files: list[FoundFile]) -> Result:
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

    def _count_batch(self, result: Result, files: int) -> None:
        self.summary.added += result.get("added", 0)
        self.summary.deleted_earlier += result.get("deleted_earlier", 0)
        self.copies.update(result.get("copies", ()))
        self._count(files)

    def _count(self, files: int) -> None:
        self.done += files
        self.progress(self.done + self.changes.unchanged + self.changes.deleted_earlier, self.total)

    def _unreadable(self, path: Path, error: OSError) -> None:
        self.summary.refused.append(Refusal(clean(str(path)), sentence(error.strerror)))
        if not isinstance(error, FileNotFoundError):
            self.errors[path] = sentence(error.strerror)

    def _is_worth_reading(self, file: FoundFile) -> bool:
        if reason := self.undecodable.get(file):
            self.errors[file.path] = reason
        return file not in self.undecodable

    def _read_altered(self, group: list[FoundFile]) -> list[ReadFile]:
        """Reads changed files, and judges which are edits, which takes too long for a transaction."""
        return [replace(file, edit_of=self._edited_by(file)) for file in self.reader.read(group)]

    def _edited_by(self, file: ReadFile) -> str:
        """Returns the hash of the image whose place the file should take, if any."""
        stores, was = self.reader.stores, self._was(file) or 0
        with stores.database.reading() as tx:
            if not (file.arrival and (image := images.by_ids(tx, [was]).get(was))):
                return ""
            # A half-written edit may have passed for another picture, and pushed its image aside.
            displaced = locations.displaced(tx, image.folder, image.name) or 0
            before = images.by_ids(tx, [displaced]).get(displaced)
        if file.completes != image.sha256:
            return image.sha256 if is_edit_of(image, file.arrival, stores) else ""
        return before.sha256 if before and is_edit_of(before, file.arrival, stores) else image.sha256

    def _was(self, file: ReadFile) -> int | None:
        """Returns the image that a changed file was."""
        return place.image_id if (place := self.reader.earlier.get(file.found.path)) else None

    def _record_all(
        self, read: Callable[[list[FoundFile]], list[ReadFile]], files: Iterable[FoundFile]
    ) -> list[FoundFile]:
        """Reads and records files, and returns those whose bytes are new and were not analysed."""
        unknown = []
        groups = in_groups(filter(self._is_worth_reading, files), self.reader.descriptors)
        for batch in self._batches(chain.from_iterable(self.reader.analyser.map(read, groups))):
            with self.reader.stores.database.writing() as tx:
                unknown += self._record(tx, batch)
                schedule_builds(tx, [file.arrival.vectors for file in batch if file.arrival])
            if self.after_first_batch:
                self.after_first_batch()
                self.after_first_batch = None
        return unknown

    def _batches(self, results: Iterable[ReadFile]) -> Iterator[list[ReadFile]]:
        """Yields batches. After an interruption, what was already read still comes as a last batch."""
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
        trashed = trash.by_hashes(tx, (file.sha256 for file in batch if file.arrival))
        ids, unreported = admit(tx, (file.arrival for file in batch if file.arrival))
        ids |= images.ids_by_hash(tx, {file.sha256 for file in batch} - ids.keys())
        places, unknown = [], []
        for file in batch:
            image_id, was = ids.get(file.sha256), self._was(file)
            if was:
                self.unreconciled.add(was)
            if not file.sha256:
                self._refuse(file)
                continue
            if image_id is None and (self.reader.with_deleted or not images.has_seen(tx, file.sha256)):
                unknown.append(file.found)
                continue
            places.append(file.location(image_id))
            if (
                was
                and was != image_id
                and images.ids_by_hash(tx, [file.completes]).get(file.completes) == was
            ):
                self.unfinished[was] = image_id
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
        if places:
            revisions.relabel(tx)  # for the counts of files
        locations.forget_deleted(tx, [file.found.path for file in batch if not file.sha256])
        if self.reader.with_deleted:
            locations.reattach(tx, ids.values())
        # Images come back from the trash with the paths and the state that they went with.
        reconcile(tx, [entry.id for entry in trashed])
        note_copies(tx, filter(None, chain(ids.values(), map(self._was, batch))))
        return unknown

    def _refuse(self, file: ReadFile) -> None:
        if file.refusal:
            self.summary.refused.append(Refusal(clean(str(file.found.path)), file.refusal))
            self.errors[file.found.path] = file.refusal
        if not file.may_pass:
            self.undecodable[file.found] = file.refusal

    def _replaces_its_image(self, tx: sa.Connection, file: ReadFile) -> bool:
        if not (file.arrival and file.edit_of) or images.by_hash(tx, file.sha256):
            return False
        image = images.by_hash(tx, file.edit_of)
        if image is None or image.id in self.replaced or is_intact(tx, image):
            return False
        self.replaced.add(image.id)
        put_in_place(tx, image, file.arrival)
        # Its other paths hold the old bytes, if they ever come back.
        locations.delete(tx, locations.of_image(tx, image.id))
        self.reader.stores.thumbnails.delete(image.sha256)
        return True

    def _drop_unfinished(self) -> None:
        """Trashes the images of half-copied files. The finished file's image takes over tags and marks."""
        stores = self.reader.stores
        for image_id, finished in self.unfinished.items():
            with stores.database.reading() as tx:
                image = images.by_ids(tx, [image_id]).get(image_id)
                if image is None or is_intact(tx, image):
                    continue
            bin_ = Trash(stores, self.reader.analyser)
            with suppress(Conflict, NotFound):
                bin_.merge(finished, [image_id]) if finished else bin_.put([image_id])

    def _read_sidecars(self) -> None:
        """Reads them before old paths are dropped, so a photo that moved with its sidecar loses nothing."""
        changes = self.changes
        for directory, names in changes.stale_sidecars.items():
            self.summary.from_sidecars += sync_sidecars(
                changes.database, changes.exclusions, directory, names, lambda: self._count(0)
            )

    def _reconcile(self) -> None:
        vanished = set(self.changes.vanished)
        ids = {place.image_id for place in vanished if place.image_id}
        ids.update(self.unreconciled, self.changes.returned, self.changes.unlisted, self.copies)
        for paths in chunks([place.path for place in vanished if not place.image_id]):
            with self.reader.stores.database.writing() as tx:
                locations.forget_deleted(tx, paths)
        for some in chunks(sorted(ids), _BATCH):
            with self.reader.stores.database.writing() as tx:
                fates = reconcile(tx, some, vanished)
                for image_id in some:
                    fate = fates.get(image_id)
                    self.summary.moved += fate == "moved"
                    self.summary.missing += fate == "missing"
                    self.summary.duplicates += max(0, self.copies[image_id] - (fate == "moved"))
                note_copies(tx, some)
                renew_facts(tx, some)

    def _renew_provisional(self) -> None:
        """Queues a build for each lens with vectors of a thumbnail whose original is back."""
        database, due = self.reader.stores.database, []
        with database.reading() as tx:
            for lens in lenses.every(tx):
                keys = computed_among(tx, needed_by(tx, lens)).values()
                ids = (image_id for key in keys for image_id in vectors.renewable(tx, key))
                if any(is_there(place) for image_id in ids for place in locations.of_image(tx, image_id)):
                    due.append(lens.id)
        for lens_id in due:
            with database.writing() as tx:
                if lenses.by_id(tx, lens_id):
                    jobs.enqueue(tx, "build", lens_id)
