"""The background work of imported folders."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import sqlalchemy as sa

from likewise.app.common.counting import Counting
from likewise.app.common.text import clean
from likewise.app.ingest.folders.backlog import Backlog
from likewise.app.ingest.folders.exclusions import Exclusions
from likewise.app.ingest.folders.scan import FoundFile, Scope
from likewise.app.ingest.folders.sync import FolderImport, Undecodable
from likewise.app.ingest.folders.watch import FolderEvents
from likewise.app.ingest.rereading import Rereader
from likewise.app.ingest.schemas import ImportSummary
from likewise.app.ingest.throttle import Throttle
from likewise.app.jobs.schemas import TaskState
from likewise.app.jobs.task import Run, Task
from likewise.app.lenses.views import Views
from likewise.storage.records import photos, revisions
from likewise.storage.records.jobs import Job

_log = logging.getLogger(__name__)
_REREAD_AGAIN_SECONDS = 3600  # after which files that could not be read are tried again


@dataclass
class ImportBatch(Task):
    """Takes in a batch of another process's import."""

    folders: FolderImport
    views: Views
    kind, title = "import", "Importing"

    def run(self, run: Run) -> None:
        self.folders.take_batch(run.job_id, lambda done, total: run.progress(done / total))
        self.views.sync()

    def states(self, tx: sa.Connection, pending: Sequence[Job]) -> list[TaskState]:
        return []  # The import that queued the batches counts their files.


class _LocalTask(Task):
    """Work on this machine's folders, which counts files."""

    local = True
    progress: tuple[int, int] | None = None  # the files done and in all, while there are any

    @contextmanager
    def counting(self, run: Run) -> Iterator[Counting]:
        def count(done: int, total: int) -> None:
            run.progress(done / max(total, 1))
            self.progress = done, total

        try:
            yield count
        finally:
            self.progress = None

    def states(self, tx: sa.Connection, pending: Sequence[Job]) -> list[TaskState]:
        if (progress := self.progress) is None:
            return []
        done, total = progress
        return [
            TaskState(kind=self.kind, title=self.title, stage="running", done=done, total=total, unit="files")
        ]


@dataclass
class Watch(_LocalTask):
    """Imports a folder, and then in each run waits for its next change and imports that."""

    folders: FolderImport
    names: list[str] = field(default_factory=list)  # of the watched folders, as images show them
    _exclusions: Exclusions | None = None
    _scopes: Iterator[Scope] | None = None
    _undecodable: Undecodable = field(default_factory=dict)
    backlog: Backlog = field(default_factory=Backlog)
    _logged: set[str] = field(default_factory=set)
    kind, title = "watch", "Importing"
    interval = 0.1

    def follow(self, folder: Path, exclude: Sequence[str] = ()) -> None:
        """Names the folder to watch while this task runs."""
        self._exclusions = rules = self.folders.exclusions_of(folder, exclude)
        self.names, self.progress = [clean(rules.root.name or str(rules.root))], (0, 0)

    def is_due(self, tx: sa.Connection) -> bool:
        return self._exclusions is not None

    def run(self, run: Run) -> None:
        assert self._exclusions
        scopes = self._scopes or FolderEvents(self._exclusions, lambda: run.progress(0)).scopes()
        # A change that fails is not told again, so the next run then starts anew, with a whole scan.
        self._scopes = None
        with self.counting(run) as count:
            scope = next(scopes)
            folders = replace(self.folders, backlog=self.backlog)
            summary = folders.run_on(self._exclusions, scope, count, undecodable=self._undecodable)
        self._scopes = scopes
        self._log_news(summary, is_whole=self._exclusions.root in scope.paths)

    def read_sources(self, files: Sequence[FoundFile], count: Counting) -> None:
        """Imports videos and documents of the backlog. Another thread calls it, while the watch goes on."""
        assert self._exclusions
        folders, scope = replace(self.folders, spares_a_decoder=True), Scope([file.path for file in files])
        summary = folders.run_on(self._exclusions, scope, count, undecodable=self._undecodable)
        self.backlog.done(files)
        self._log_news(summary, is_whole=False)

    def is_urgent(self) -> bool:
        return self.progress is not None

    def _log_news(self, summary: ImportSummary, *, is_whole: bool) -> None:
        """Logs what has changed. What every scan finds again is logged once."""
        refused = [f"Refused {refusal.path}: {refusal.reason}" for refusal in summary.refused]
        lasting = ([summary.repeated()] if summary.repeats else []) + summary.left_out()
        refused += [summary.waiting()] if summary.waiting_videos else []
        for line in refused:
            if line not in self._logged:
                _log.warning(line)
        counts = {name: getattr(summary, name) for name in ("added", "updated", "moved", "missing")}
        counts["cut out by edits"] = summary.cut_out
        counts["changed by sidecars"] = summary.from_sidecars
        news = [f"{count:,} {what}" for what, count in counts.items() if count]
        if news := news + [phrase for phrase in lasting if phrase not in self._logged]:
            _log.info("Imported the folder: %s", ", ".join(news))
        self._logged = {*refused, *lasting, *(() if is_whole else self._logged)}


@dataclass
class ReadSources(_LocalTask):
    """Reads the watched folder's videos and documents, and rests while its pictures are imported."""

    watch: Watch
    kind, title = "sources", "Reading videos and documents"

    def is_due(self, tx: sa.Connection) -> bool:
        return bool(self.watch.backlog.due())

    def run(self, run: Run) -> None:
        def count(done: int, total: int) -> None:
            counted(done, total)
            while self.watch.is_urgent():
                time.sleep(self.interval)
                run.progress(0)

        with self.counting(run) as counted:
            self.watch.read_sources(self.watch.backlog.due(), count)

    def states(self, tx: sa.Connection, pending: Sequence[Job]) -> list[TaskState]:
        if not (waiting := len(self.watch.backlog)):
            return []
        done = min((self.progress or (0, 0))[0], waiting)
        return [
            TaskState(
                kind=self.kind, title=self.title, stage="running", done=done, total=waiting, unit="files"
            )
        ]


@dataclass
class Reread(_LocalTask):
    """Reads the files that are marked for it, one at a time, and slowly while the server is busy."""

    rereader: Rereader
    _left: list[int] = field(default_factory=list)  # images that the last run could not read
    _seen: revisions.LibraryState | None = None  # the last in which just those were waiting
    _again_at: float = 0.0
    kind, title = "reread", "Reading files again"
    interval = 5  # for images that are back from the trash, or with their drive

    def is_due(self, tx: sa.Connection) -> bool:
        if time.monotonic() >= self._again_at:
            return True
        # A whole library may wait for its drive, and an idle server must not list that at every look.
        if (state := revisions.state(tx)) != self._seen and _waiting(tx) == self._left:
            self._seen = state
        return state != self._seen

    def run(self, run: Run) -> None:
        database, throttle = self.rereader.files.stores.database, Throttle()

        def on_batch() -> None:
            run.progress(0)
            throttle.pause()

        def on_file(done: int, total: int) -> None:
            count(done, total)
            throttle.pause()

        self.rereader.read_sidecars(on_batch)
        with database.reading() as tx:
            tried = set(_waiting(tx))
        with self.counting(run) as count:
            if read := self.rereader.run(photos.BACKLOGS, on_file, on_batch=on_batch):
                _log.info("Read the files of %d images again", read)
        with database.reading() as tx:
            # Those that came during the run, as from the trash, are due at once.
            self._left = [image_id for image_id in _waiting(tx) if image_id in tried]
        self._again_at = time.monotonic() + _REREAD_AGAIN_SECONDS


def _waiting(tx: sa.Connection) -> list[int]:
    return [image_id for backlog in photos.BACKLOGS for image_id in backlog.ids(tx)]
