"""Brings the library level with a folder. It reads only what is new or changed, and never writes there."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from app.analysis import Analyser
from app.errors import InvalidRequest
from app.services.folder_changes import FolderChanges, Scope
from app.services.folder_exclusions import Exclusions
from app.services.folder_files import FolderReader
from app.services.folder_walk import FoundFile
from app.services.import_run import ImportRun
from app.services.import_shares import Sharing, root_and_files
from app.services.import_summary import Counting, ImportSummary
from app.services.needs import needed_by_any
from app.services.snapshots import prepare_active
from app.services.stores import Stores
from app.text import clean
from learning.outcome import Progress
from storage import locations, shares


@dataclass(frozen=True)
class FolderImport:
    stores: Stores
    analyser: Analyser
    work_on_a_share: Callable[[], bool]

    def root_of(self, folder: Path) -> Path:
        """A folder that is gone is offline if it was imported before, and a mistake otherwise."""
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
        hopeless: set[FoundFile] | None = None,
        exclude: Sequence[str] = (),
    ) -> ImportSummary:
        """`exclude` has gitignore patterns, relative to the folder."""
        exclusions = Exclusions(self.root_of(folder), exclude, self.stores.settings.data_dir)
        return self.run_on(
            exclusions, Scope([exclusions.root]), progress, with_deleted=with_deleted, hopeless=hopeless
        )

    def run_on(
        self,
        exclusions: Exclusions,
        scope: Scope,
        progress: Counting,
        *,
        with_deleted: bool = False,
        hopeless: set[FoundFile] | None = None,
    ) -> ImportSummary:
        """Files in `hopeless` are passed over, and those that cannot be decoded are added to it."""
        sharing = None
        if self.stores.settings.database_url:
            sharing = Sharing(self.stores.database, exclusions.root, with_deleted, self.work_on_a_share)
        changes = FolderChanges(self.stores.database, exclusions, scope, with_deleted)
        return self._run(changes, progress, set() if hopeless is None else hopeless, sharing).complete()

    def take_share(self, job_id: int, progress: Progress) -> None:
        with self.stores.database.reading() as tx:
            if (task := shares.task(tx, job_id)) is None:
                return
        root, files = root_and_files(task)
        changes = FolderChanges(self.stores.database, Exclusions(root), Scope(), task["with_deleted"])
        run = self._run(changes, lambda done, total: progress(done / total), set(), None)
        result = run.take_share(files)
        with self.stores.database.writing() as tx:
            shares.leave_result(tx, job_id, result)
        prepare_active(self.stores.database, self.stores.snapshots)

    def _run(
        self, changes: FolderChanges, progress: Counting, hopeless: set[FoundFile], sharing: Sharing | None
    ) -> ImportRun:
        root, with_deleted = changes.exclusions.root, changes.with_deleted
        with self.stores.database.reading() as tx:
            reader = FolderReader(self.stores, self.analyser, root, with_deleted, needed_by_any(tx))
        return ImportRun(reader, changes, progress, hopeless, sharing)
