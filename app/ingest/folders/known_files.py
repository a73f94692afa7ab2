"""Looks again at single files that imports know: those of deleted images, and those of restored ones."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from likewise.app.common.cache import RevisionCache
from likewise.app.common.errors import NotFound
from likewise.app.common.paging import Page
from likewise.app.common.text import listed
from likewise.app.ingest.folders.exclusions import Exclusions
from likewise.app.ingest.folders.scan import Scope
from likewise.app.ingest.folders.sync import FolderImport, ImportSummary
from likewise.app.ingest.folders.tracking import is_there
from likewise.storage.db.base import chunks
from likewise.storage.records import images, imported_folders, locations, revisions
from likewise.storage.records.locations import Location


@dataclass
class Admission:
    added: int = 0
    failed: list[str] = field(default_factory=list)  # the labels of files that are gone, or unreadable


@dataclass(frozen=True)
class KnownFiles:
    folders: FolderImport
    cache: RevisionCache

    def counts(self) -> dict[str, int]:
        """Counts the files that imports pass over as deleted, and those that repeat another."""
        with self.folders.stores.database.reading() as tx:
            return self.cache.get_or_compute(
                revisions.state(tx),
                "files",
                lambda: {"deleted_files": locations.count_deleted(tx), "repeats": locations.repeats(tx)},
            )

    def deleted(self, limit: int, after: str | None = None) -> Page[str]:
        """Lists the labels of the files that imports pass over."""
        with self.folders.stores.database.reading() as tx:
            labels, total = locations.deleted_labels(tx, limit + 1, after or ""), locations.count_deleted(tx)
        return Page(labels[:limit], total, labels[limit - 1] if len(labels) > limit else None)

    def admit(self, labels: Collection[str] | None) -> Admission:
        """Imports the files with these labels, or all that are passed over. No other path is read."""
        database = self.folders.stores.database
        with database.reading() as tx:
            places = locations.deleted(tx, labels)
        if unknown := sorted(set(labels or ()) - {place.label for place in places}):
            raise NotFound(f"Imports pass over no file at {listed([repr(path[:300]) for path in unknown])}.")
        added = sum(summary.added for summary in self._import(places, with_deleted=True))
        with database.reading() as tx:
            return Admission(added, sorted(p.label for p in places if not locations.image_at(tx, p)))

    @contextmanager
    def following_restored(self) -> Iterator[None]:
        """Catches up, afterwards, with what became of the files of the images that leave the trash."""
        with self.folders.stores.database.reading() as tx:
            before = revisions.state(tx).revision
        try:
            yield
        finally:
            self._follow(before)

    def _follow(self, revision: int) -> None:
        with self.folders.stores.database.reading() as tx:
            ids, _ = revisions.changes_since(tx, revision)
        stale: list[Location] = []
        for some in chunks(ids):
            with self.folders.stores.database.reading() as tx:
                found, places = images.by_ids(tx, some), locations.of_images(tx, some)
            stale += (p for i, its in places.items() for p in its if found[i].missing or not is_there(p))
        self._import(stale)

    def _import(self, places: Iterable[Location], *, with_deleted: bool = False) -> list[ImportSummary]:
        by_root = defaultdict[Path, set[Path]](set)
        for place in places:
            by_root[imported_folders.root_of(place)].add(place.path)
        return [
            self.folders.run_on(Exclusions(root), Scope(paths), lambda *_: None, with_deleted=with_deleted)
            for root, paths in by_root.items()
        ]
