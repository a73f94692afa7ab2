"""Lists the files that imports have refused or pass over, and looks again at single files."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from likewise.app.common.cache import RevisionCache
from likewise.app.common.errors import NotFound
from likewise.app.common.schemas import Page, Paging
from likewise.app.common.text import listed
from likewise.app.ingest.folders.exclusions import Exclusions
from likewise.app.ingest.folders.scan import Scope, is_there
from likewise.app.ingest.folders.sync import FolderImport
from likewise.app.ingest.schemas import NEEDS_A_DECODER, Admitted, Admitting, DeletedFile, RefusedFile
from likewise.storage.db.base import Database, chunks
from likewise.storage.records import images, locations, refusals, revisions
from likewise.storage.records.locations import Location


@dataclass(frozen=True)
class KnownFiles:
    database: Database
    folders: FolderImport
    cache: RevisionCache

    def counts(self) -> dict[str, int]:
        """Counts the files that are refused, are passed over as deleted, or repeat another."""
        with self.database.reading() as tx:
            return self.cache.get_or_compute(
                revisions.state(tx),
                "files",
                lambda: {
                    "waiting_videos": (waiting := refusals.count(tx, NEEDS_A_DECODER)),
                    "refused": refusals.count(tx) - waiting,
                    "deleted_files": locations.count_deleted(tx),
                    "repeats": locations.repeats(tx),
                },
            )

    def refused(self, paging: Paging[int]) -> Page[RefusedFile]:
        with self.database.reading() as tx:
            rows = refusals.page(tx, paging.limit + 1, paging.cursor or 0, but=NEEDS_A_DECODER)
            total = refusals.count(tx) - refusals.count(tx, NEEDS_A_DECODER)
        items = [RefusedFile(path=row.label, error=row.error) for row in rows[: paging.limit]]
        return Page(items=items, total=total, next_cursor=str(rows[-2].id) if rows[paging.limit :] else None)

    def deleted(self, paging: Paging[str]) -> Page[DeletedFile]:
        with self.database.reading() as tx:
            labels = locations.deleted_labels(tx, paging.limit + 1, paging.cursor or "")
            total = locations.count_deleted(tx)
        items = [DeletedFile(path=label) for label in labels[: paging.limit]]
        return Page(items=items, total=total, next_cursor=labels[-2] if labels[paging.limit :] else None)

    def admit(self, admitting: Admitting) -> Admitted:
        """Imports some or all of the files that are passed over. No other path is read."""
        with self.database.reading() as tx:
            places = locations.deleted(tx, admitting.paths)
        if unknown := sorted(set(admitting.paths or ()) - {place.label for place in places}):
            raise NotFound(f"Imports pass over no file at {listed([repr(path[:300]) for path in unknown])}.")
        added = self._import(places, with_deleted=True)
        with self.database.reading() as tx:
            failed = sorted(place.label for place in places if not locations.image_at(tx, place))
        return Admitted(added=added, failed=failed)

    def follow(self, ids: Sequence[int]) -> None:
        """Looks at what has become of the files of images that are back from the trash."""
        stale: list[Location] = []
        for some in chunks(ids):
            with self.database.reading() as tx:
                found, places = images.by_ids(tx, some), locations.of_images(tx, some)
            stale += (p for i, own in places.items() for p in own if found[i].missing or not is_there(p))
        self._import(stale)

    def _import(self, places: Iterable[Location], *, with_deleted: bool = False) -> int:
        """Imports these files alone, and returns how many images that added."""
        by_root = defaultdict[Path, set[Path]](set)
        for place in places:
            by_root[place.root].add(place.path)
        return sum(
            self.folders.run_on(Exclusions(root), Scope(paths), with_deleted=with_deleted).added
            for root, paths in by_root.items()
        )
