"""Keeps importing a folder while a server runs."""

import logging
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from app.errors import ServiceError
from app.services.folder_events import FolderEvents, Stopped
from app.services.folder_exclusions import Exclusions
from app.services.folder_import import FolderImport
from app.services.folder_walk import FoundFile
from app.services.import_summary import Refusal
from storage.errors import StorageError

_log = logging.getLogger(__name__)
_RETRY_SECONDS = 5


class FolderWatch:
    """`progress` is the files done and the files in all, while an import has work to do."""

    def __init__(self, folders: FolderImport, data_dir: Path) -> None:
        self._folders = folders
        self._data_dir = data_dir
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self.progress: tuple[int, int] | None = None

    def start(self, folder: Path, exclude: Sequence[str] = ()) -> None:
        exclusions = Exclusions(self._folders.root_of(folder), exclude, self._data_dir)
        self.progress = (0, 0)
        self._thread = threading.Thread(
            target=self._keep_level, args=(exclusions,), name="watch", daemon=True
        )
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread:
            self._thread.join()

    def _keep_level(self, exclusions: Exclusions) -> None:
        hopeless: set[FoundFile] = set()
        failures = 0
        while True:
            try:
                for _ in self._imports(exclusions, hopeless):
                    failures = 0
                return
            except Stopped:
                return
            except (ServiceError, StorageError) as error:
                _log.warning("The folder was not imported. %s", error)
            except Exception:
                _log.exception("The folder was not imported")
            # The change that failed will not be told again, so the watch starts anew, with a whole scan.
            self.progress = None
            if self._stopping.wait(_RETRY_SECONDS * 2 ** min(failures, 6)):
                return
            failures += 1

    def _imports(self, exclusions: Exclusions, hopeless: set[FoundFile]) -> Iterator[None]:
        """Yields after each import, and logs what is new about it."""
        reported: set[Refusal] = set()
        left_out: list[str] = []
        for scope in FolderEvents(exclusions, self._stopping).scopes():
            summary = self._folders.run_on(exclusions, scope, self._count, hopeless=hopeless)
            self.progress = None
            for refusal in summary.refused:
                if refusal not in reported:
                    _log.warning("Refused %s: %s", refusal.path, refusal.reason)
            names = ("added", "updated", "moved", "missing")
            news = [f"{count:,} {name}" for name in names if (count := getattr(summary, name))]
            if exclusions.root in scope.paths:
                news += summary.left_out() if summary.left_out() != left_out else []
                reported, left_out = set(summary.refused), summary.left_out()
            else:
                news += [] if scope.directories else summary.left_out()
                reported.update(summary.refused)
            if news:
                _log.info("Imported the folder: %s", ", ".join(news))
            yield

    def _count(self, done: int, total: int) -> None:
        if self._stopping.is_set():
            raise Stopped
        self.progress = done, total
