"""Syncs the library with a folder: new files, then changed ones, then what has moved or gone."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from tempfile import SpooledTemporaryFile

import sqlalchemy as sa

from likewise.app.analysis.analyser import Analyser
from likewise.app.common.counting import Counting
from likewise.app.common.descriptors import computed_among
from likewise.app.common.errors import Conflict, InvalidRequest, NotFound
from likewise.app.common.stores import Stores
from likewise.app.common.text import clean
from likewise.app.images.photos import renew_facts
from likewise.app.images.records import note_copies
from likewise.app.images.trash import Trash
from likewise.app.ingest.arrivals import admit, put_in_place, recover
from likewise.app.ingest.folders.backlog import Backlog
from likewise.app.ingest.folders.batches import Json, share_out
from likewise.app.ingest.folders.exclusions import Exclusions
from likewise.app.ingest.folders.read import FolderReader, ReadFile, in_groups
from likewise.app.ingest.folders.scan import FolderChanges, FoundFile, Scope, is_there
from likewise.app.ingest.folders.sidecars import sync_sidecars
from likewise.app.ingest.folders.sources import SourceReader
from likewise.app.ingest.folders.tracking import edited_image, is_intact, reconcile
from likewise.app.ingest.rereading import Rereader
from likewise.app.ingest.schemas import NEEDS_A_DECODER, ImportSummary, Refusal
from likewise.app.ingest.sources.edits import Edit
from likewise.app.ingest.sources.storing import SourceArrival
from likewise.app.jobs.queue import Jobs
from likewise.app.lenses.lenses import Lenses
from likewise.app.lenses.scheduling import needed_by, needed_by_any, schedule_builds
from likewise.features.descriptors.registry import NEURAL
from likewise.storage.db.base import chunks
from likewise.storage.records import images, jobs, lenses, locations, photos, revisions, trash, vectors

Undecodable = dict[FoundFile, str | None]
"""Files that need not be read again while they stay as they are, each with the reason, if it is refused."""

_BATCH = 256
_MANY_PARTS = 200  # After such a file, fitting the lenses takes as much memory as a decoder.
_SPOOL_BYTES = 1_000_000


@dataclass(frozen=True)
class FolderImport:
    stores: Stores
    analyser: Analyser
    trash: Trash
    rereader: Rereader
    queue: Jobs
    lenses: Lenses
    defers_networks: bool = False  # leaves them to the lenses' builds
    backlog: Backlog | None = None  # takes the videos and documents, which are then not read
    spares_a_decoder: bool = False  # for others' pictures, while it reads those

    def import_folder(
        self,
        folder: Path,
        progress: Counting = lambda done, total: None,
        *,
        with_deleted: bool = False,
        exclude: Sequence[str] = (),
    ) -> ImportSummary:
        """Indexes a folder where it lies, and returns when every lens and collection has its images."""
        summary = self.run(folder, progress, with_deleted=with_deleted, exclude=exclude)
        self.lenses.wait_until_searchable()
        self.queue.finish("collect")
        return summary

    def run(
        self,
        folder: Path,
        progress: Counting = lambda done, total: None,
        *,
        with_deleted: bool = False,
        exclude: Sequence[str] = (),
    ) -> ImportSummary:
        """Imports a whole folder, and leaves the jobs that follow from it in the queue."""
        rules = self.exclusions_of(folder, exclude)
        summary = self.run_on(rules, Scope([rules.root]), progress, with_deleted=with_deleted)
        self.rereader.run([photos.UNREAD], progress, rules.root)  # A library may never have a server for it.
        return summary

    def exclusions_of(self, folder: Path, patterns: Sequence[str]) -> Exclusions:
        """Resolves a folder's path. One that is gone is offline if it was imported, and else a mistake."""
        root = Path(os.path.realpath(folder))
        with self.stores.database.reading() as tx:
            if os.path.isdir(root) or locations.directories_under(tx, root):  # noqa: PTH112
                return Exclusions(root, patterns, self.stores.settings.data_dir)
        raise InvalidRequest(f"There is no folder at {clean(str(folder))}.")

    def run_on(
        self,
        exclusions: Exclusions,
        scope: Scope,
        progress: Counting = lambda done, total: None,
        *,
        with_deleted: bool = False,
        undecodable: Undecodable | None = None,
    ) -> ImportSummary:
        """Imports a part of a folder. It passes over the files in `undecodable`, and adds to those."""
        changes = FolderChanges(self.stores.database, exclusions, scope, with_deleted)
        _Run(self, changes, progress, {} if undecodable is None else undecodable).complete()
        self.rereader.run([photos.UNTURNED], progress, exclusions.root)
        self.lenses.after_write()
        return changes.summary

    def take_batch(self, job_id: int, progress: Counting) -> None:
        """Records new files for another process's import, and leaves it the result."""
        database = self.stores.database
        with database.reading() as tx:
            if (task := jobs.task(tx, job_id)) is None:
                return
        root = Path(os.fsdecode(bytes.fromhex(task["root"])))
        changes = FolderChanges(database, Exclusions(root), Scope(), task["with_deleted"])
        run = _Run(replace(self, defers_networks=task["defers_networks"]), changes, progress, {})
        result = run.take_batch(list(map(FoundFile.from_json, task["files"])))
        with database.writing() as tx:
            jobs.leave_result(tx, job_id, result)


class _Run:
    """The state of one import."""

    def __init__(
        self, folders: FolderImport, changes: FolderChanges, progress: Counting, undecodable: Undecodable
    ) -> None:
        self.folders, self.database = folders, changes.database
        self.changes, self.summary = changes, changes.summary
        self.progress, self.done, self.total = progress, 0, 0
        self.undecodable = undecodable
        with self.database.reading() as tx:
            needed = needed_by_any(tx)
        at_once = [name for name in needed if not (folders.defers_networks and name in NEURAL)]
        self.reader = FolderReader(folders.stores, folders.analyser, changes, at_once)
        self.needs_stand_in = at_once != needed  # without which no search finds the new images
        self.copies = Counter[int]()  # new paths of known images
        self.replaced = set[int]()
        self.sources = list[ReadFile]()  # videos and documents, which are read last
        # Images of half-copied files, each with the finished file's image, unless that is deleted.
        self.unfinished: dict[int, int | None] = {}

    def complete(self) -> None:
        changes, summary = self.changes, self.summary
        # The new files wait on disk, so that one walk gives the total too, and memory stays flat.
        with SpooledTemporaryFile(_SPOOL_BYTES, "w+", encoding="ascii") as spool:
            for file in filter(self._is_worth_reading, changes.new_files()):
                spool.write(file.as_json() + "\n")
                self.total += 1
            self.done = summary.unchanged + summary.deleted_earlier
            self.total += self.done + len(changes.altered)
            spool.seek(0)
            new, is_shared = map(FoundFile.from_json, spool), self.folders.stores.settings.database_url
            self._record_all(self.reader.read, self._left_by_batches(new) if is_shared else new)
        # A changed file is an edit only if its old bytes have not turned up elsewhere, which is known last.
        unknown = self._record_all(self.reader.identify, filter(self._is_worth_reading, changes.altered))
        self.done -= len(unknown)
        self._record_all(self._read_altered, unknown)
        self._drop_unfinished()
        self._read_sources()
        # Before old paths are dropped, so that a photo that moved with its sidecar loses nothing.
        for directory, names in changes.stale_sidecars.items():
            summary.from_sidecars += sync_sidecars(
                self.database, changes.exclusions, directory, names, lambda: self._count(0)
            )
        self._reconcile()
        changes.record_refusals()
        is_whole = changes.exclusions.root in changes.scope.paths
        if is_whole or changes.unsure or self.copies:
            self._renew_provisional()
        if is_whole or summary.duplicates:
            with self.database.reading() as tx:
                summary.repeats = locations.repeats(tx, changes.exclusions.root)

    def take_batch(self, files: list[FoundFile]) -> Json:
        """Records the files. Those that cannot be read here are `left` to the import that asked."""
        self.total = len(files)
        failed = {*self._record_all(self.reader.read, files), *self.undecodable}
        failed.update(file.found for file in self.sources)
        left = [n for n, file in enumerate(files) if file in failed or file.path in self.changes.errors]
        counts = {"added": self.summary.added, "deleted_earlier": self.summary.deleted_earlier}
        return counts | {"copies": list(self.copies.elements()), "left": left}

    def _left_by_batches(self, files: Iterator[FoundFile]) -> Iterator[FoundFile]:
        """Lets all processes of the library take in the files, and yields those that none did."""
        task = {
            "root": os.fsencode(self.changes.exclusions.root).hex(),  # A path need not be text.
            "with_deleted": self.changes.with_deleted,
            "defers_networks": self.folders.defers_networks,
        }
        for batch, result in share_out(self.database, self.folders.queue, task, files):
            left = [batch[n] for n in result["left"]] if result else batch
            if result:
                self.summary.added += result["added"]
                self.summary.deleted_earlier += result["deleted_earlier"]
                self.copies.update(result["copies"])
            self._count(len(batch) - len(left))
            yield from left

    def _count(self, files: int) -> None:
        self.done += files
        self.progress(self.done, self.total)

    def _is_worth_reading(self, file: FoundFile) -> bool:
        if reason := self.undecodable.get(file):
            self.changes.errors[file.path] = reason
        return file not in self.undecodable

    def _read_altered(self, group: list[FoundFile]) -> list[ReadFile]:
        """Reads changed files, and judges which are edits, which takes too long for a transaction."""
        files = self.reader.read(group)
        return [replace(file, edit_of=edited_image(file, self.folders.stores)) for file in files]

    def _record_all(
        self, read: Callable[[list[FoundFile]], list[ReadFile]], files: Iterable[FoundFile]
    ) -> list[FoundFile]:
        """Reads and records files, and returns those whose bytes are new and were not analysed."""
        groups = self.folders.analyser.map(read, in_groups(files, self.reader.descriptors))
        unknown, batch = list[FoundFile](), list[ReadFile]()
        try:
            for file in chain.from_iterable(groups):
                if file.source_format:
                    self.sources.append(file)
                    continue
                batch.append(file)
                self._count(1)
                if len(batch) == _BATCH:
                    full, batch = batch, []
                    unknown += self._commit(full)
        finally:
            if batch:  # An interruption, too, keeps what has been read.
                unknown += self._commit(batch)
        return unknown

    def _read_sources(self) -> None:
        """Reads and records the videos and documents, each in a transaction of its own."""
        if (backlog := self.folders.backlog) is not None:
            backlog.add(file.found for file in self.sources)
            return
        unknown = self._record_sources([file for file in self.sources if not file.was])
        # As with pictures, only a later round can tell an edit from a renaming.
        unknown += self._record_sources([file for file in self.sources if file.was], reads_new=False)
        while unknown:
            unknown = self._record_sources(unknown)

    def _record_sources(self, files: list[ReadFile], *, reads_new: bool = True) -> list[ReadFile]:
        """Returns those whose bytes are new and were not read."""
        turn, unknown = self.folders.analyser.long_work if self.folders.spares_a_decoder else None, []
        for file in SourceReader(self.reader, turn).in_steps(files, reads_new=reads_new):
            if file and self._commit([file]):
                unknown.append(file)
            else:
                self._count(1 if file else 0)
            if file and file.source:
                file.source.tidy()
                if file.source.reading.count >= _MANY_PARTS and not self.folders.spares_a_decoder:
                    self.folders.analyser.decoders.stop_idle()
                self.folders.lenses.after_write()
        return unknown

    def _store_source(self, tx: sa.Connection, source: SourceArrival) -> bool:
        """Adds a file's images, or puts them in place of its earlier version's. Tells if it was an edit."""
        first = source.edit.earlier[0] if source.edit.kept else None
        is_edit = bool(first and images.by_hash(tx, first.sha256) and not is_intact(tx, first))
        if first and is_edit:
            locations.delete(tx, locations.of_image(tx, first.id))
            self.summary.cut_out += len(source.edit.earlier) - len(source.edit.kept)
        (source if is_edit else replace(source, edit=Edit())).store(tx)
        return is_edit

    def _commit(self, batch: list[ReadFile]) -> list[FoundFile]:
        with self.database.writing() as tx:
            unknown = self._record(tx, batch)
            schedule_builds(tx, [file.arrival.vectors for file in batch if file.arrival])
        if self.needs_stand_in:
            self.needs_stand_in = False
            self.folders.lenses.after_write()
        return unknown

    def _record(self, tx: sa.Connection, batch: list[ReadFile]) -> list[FoundFile]:
        edited = {file.found for file in batch if self._replaces_its_image(tx, file)}
        trashed = trash.by_hashes(tx, (file.sha256 for file in batch if file.arrival or file.source))
        ids, unreported = admit(tx, (file.arrival for file in batch if file.arrival))
        for file in batch:
            if not file.source or images.by_hash(tx, file.sha256):
                continue
            if not recover(tx, [file.sha256]) and self._store_source(tx, file.source):
                edited.add(file.found)
            else:
                unreported.add(file.sha256)
                self.summary.added += file.source.reading.count - 1
        ids |= images.ids_by_hash(tx, {file.sha256 for file in batch} - ids.keys())
        earlier = {file.was for file in batch if file.was}
        places, unknown = [], []
        for file in batch:
            image_id = ids.get(file.sha256)
            if not file.sha256:
                self._refuse(file)
                continue
            if image_id is None and (self.changes.with_deleted or not images.has_seen(tx, file.sha256)):
                unknown.append(file.found)
                continue
            places.append(file.location(image_id))
            begun = images.by_hash(tx, file.completes) if file.completes else None
            if begun and begun.id == file.was != image_id:
                self.unfinished[begun.id] = image_id
            if image_id is None:
                self.summary.deleted_earlier += 1
            elif file.found in edited:
                self.summary.updated += 1
            elif file.sha256 in unreported:
                unreported.remove(file.sha256)
                self.summary.added += 1
            elif image_id == file.was:
                self.summary.unchanged += 1
            else:
                self.copies[image_id] += 1
        locations.put(tx, places)
        if places:
            revisions.relabel(tx)  # for the counts of files
        locations.forget_deleted(tx, [file.found.path for file in batch if not file.sha256])
        if self.changes.with_deleted:
            locations.reattach(tx, ids.values())
        # Images come back from the trash with the paths and the state that they went with.
        reconcile(tx, [entry.id for entry in trashed])
        note_copies(tx, [*ids.values(), *earlier])
        self.changes.unsure |= earlier
        return unknown

    def _refuse(self, file: ReadFile) -> None:
        if file.refusal == NEEDS_A_DECODER:
            self.summary.waiting_videos += 1
        elif file.refusal:
            self.summary.refused.append(Refusal(path=clean(str(file.found.path)), reason=file.refusal))
        if file.refusal:
            self.changes.errors[file.found.path] = file.refusal
        if not file.may_pass:
            self.undecodable[file.found] = file.refusal

    def _replaces_its_image(self, tx: sa.Connection, file: ReadFile) -> bool:
        if not (file.arrival and file.edit_of) or images.by_hash(tx, file.sha256):
            return False
        image = images.by_hash(tx, file.edit_of)
        if image is None or image.id in self.replaced or is_intact(tx, image):
            return False
        self.replaced.add(image.id)
        former = [one.sha256 for one in images.of_file(tx, image.id)]
        # Its other paths hold the old bytes, if they ever come back.
        places = locations.of_image(tx, image.file_id)
        put_in_place(tx, image, file.arrival)
        locations.delete(tx, places)
        self.folders.stores.thumbnails.delete(*former)
        return True

    def _drop_unfinished(self) -> None:
        """Trashes the images of half-copied files. The finished file's image takes over tags and marks."""
        for image_id, finished in self.unfinished.items():
            with self.database.reading() as tx:
                image = images.by_ids(tx, [image_id]).get(image_id)
                if image is None or is_intact(tx, image):
                    continue
            with suppress(Conflict, NotFound):
                if finished:
                    self.folders.trash.merge(finished, [image_id])
                else:
                    self.folders.trash.put([image_id])

    def _reconcile(self) -> None:
        vanished = set(self.changes.vanished)
        ids = {place.image_id for place in vanished if place.image_id}.union(self.changes.unsure, self.copies)
        for paths in chunks([place.path for place in vanished if not place.image_id]):
            with self.database.writing() as tx:
                locations.forget_deleted(tx, paths)
        for some in chunks(sorted(ids), _BATCH):
            with self.database.writing() as tx:
                moved, missing = reconcile(tx, some, vanished)
                note_copies(tx, some)
                renew_facts(tx, some)
            self.summary.moved += len(moved)
            self.summary.missing += len(missing)
            self.summary.duplicates += sum(max(0, self.copies[i] - (i in moved)) for i in some)

    def _renew_provisional(self) -> None:
        """Queues a build for each lens with vectors of a thumbnail whose original is back."""
        due = []
        with self.database.reading() as tx:
            for lens in lenses.every(tx):
                keys = computed_among(tx, needed_by(tx, lens)).values()
                ids = (image_id for key in keys for image_id in vectors.renewable(tx, key))
                if any(is_there(place) for image_id in ids for place in locations.of_image(tx, image_id)):
                    due.append(lens.id)
        for lens_id in due:
            with self.database.writing() as tx:
                if lenses.by_id(tx, lens_id):
                    jobs.enqueue(tx, "build", lens_id)
