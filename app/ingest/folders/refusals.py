"""Keeps the list of the files that imports could not read."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from likewise.app.common.cache import RevisionCache
from likewise.app.common.paging import Page
from likewise.app.ingest.folders.scan import FolderChanges, label_of
from likewise.storage.db.base import Database
from likewise.storage.records import refusals, revisions
from likewise.storage.records.refusals import Refused


@dataclass(frozen=True)
class Refusals:
    database: Database
    cache: RevisionCache

    def count(self) -> int:
        with self.database.reading() as tx:
            return self.cache.get_or_compute(revisions.state(tx), "refusals", lambda: refusals.count(tx))

    def page(self, limit: int, after: int | None = None) -> Page[Refused]:
        with self.database.reading() as tx:
            found, total = refusals.page(tx, limit + 1, after or 0), refusals.count(tx)
        next_cursor = str(list(found)[limit - 1]) if len(found) > limit else None
        return Page(list(found.values())[:limit], total, next_cursor)


def record_refusals(changes: FolderChanges, errors: Mapping[Path, str]) -> None:
    """Makes `errors` the refusals of the part of a folder that an import has just looked at."""
    with changes.database.reading() as tx:
        tops = {*changes.scope.paths, *changes.scope.directories}
        stored = {refused.path: refused for top in tops for refused in refusals.under(tx, top)}
    found = (Refused(path, label_of(path, changes.exclusions.root), errors[path]) for path in sorted(errors))
    new = [refused for refused in found if stored.get(refused.path) != refused]
    lifted = [path for path in stored if path not in errors and changes.covers(path)]
    # A scan that finds nothing new must not look like a change of the library.
    if new or lifted:
        with changes.database.writing() as tx:
            refusals.change(tx, new, lifted)
