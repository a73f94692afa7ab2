"""Keeps a folder in sync while a server runs."""

import logging
import os
import platform
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from likewise.app.common.errors import ServiceError
from likewise.app.common.text import clean
from likewise.app.ingest.folders.exclusions import MARKERS, Exclusions, kind_of
from likewise.app.ingest.folders.scan import Listing, Scope, Signature, signature_of
from likewise.app.ingest.folders.sidecars import is_sidecar
from likewise.app.ingest.folders.sync import FolderImport, Refusal, Undecodable
from likewise.storage.errors import StorageError

_log = logging.getLogger(__name__)
# On a network mount, a file that is rewritten in place sends no event and leaves no trace on its directory.
_RESCAN_SECONDS = 300
# A file that is rewritten in place leaves no trace on its directory, so polling needs whole scans too.
_POLLED_RESCAN_SECONDS = 10
_POLL_SECONDS = 1
# A look that finds nothing is followed by a pause this many times as long, whatever the folder's size.
_PAUSE_FACTOR = 100

_RETRY_SECONDS = 5


class Stopped(Exception):
    """The watch was told to stop during a scan."""


class FolderWatch:
    """Imports a folder's changes in a thread. `progress` is the files done and in all, while it has work."""

    def __init__(self, folders: FolderImport, data_dir: Path) -> None:
        self._folders = folders
        self._data_dir = data_dir
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self.progress: tuple[int, int] | None = None
        self.names: list[str] = []  # of the watched folders, as images show them

    def start(self, folder: Path, exclude: Sequence[str] = ()) -> None:
        exclusions = Exclusions(self._folders.root_of(folder), exclude, self._data_dir)
        self.progress = (0, 0)
        self.names = [clean(exclusions.root.name or str(exclusions.root))]
        self._thread = threading.Thread(
            target=self._keep_in_sync, args=(exclusions,), name="watch", daemon=True
        )
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread:
            self._thread.join()

    def _keep_in_sync(self, exclusions: Exclusions) -> None:
        undecodable: Undecodable = {}
        failures = 0
        while True:
            try:
                for _ in self._imports(exclusions, undecodable):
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

    def _imports(self, exclusions: Exclusions, undecodable: Undecodable) -> Iterator[None]:
        """Yields after each import, and logs what is new about it."""
        reported: set[Refusal] = set()
        left_out: list[str] = []
        repeats = 0
        for scope in FolderEvents(exclusions, self._stopping).scopes():
            summary = self._folders.run_on(exclusions, scope, self._count, undecodable=undecodable)
            self.progress = None
            for refusal in summary.refused:
                if refusal not in reported:
                    _log.warning("Refused %s: %s", refusal.path, refusal.reason)
            names = ("added", "updated", "moved", "missing")
            news = [f"{count:,} {name}" for name in names if (count := getattr(summary, name))]
            news += [f"{summary.from_sidecars:,} changed by sidecars"] if summary.from_sidecars else []
            if summary.repeats not in (0, repeats):
                repeats = summary.repeats
                news.append(summary.repeated())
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


@dataclass
class FolderEvents:
    exclusions: Exclusions
    stopping: threading.Event
    _signatures: dict[Path, Signature | None] = field(default_factory=dict)
    _scanned_at: float = 0.0
    _listed_at: float = 0.0
    _scan_seconds: float = 0.0
    _next_poll_at: float = 0.0
    _was_online: bool = False  # at the last whole scan

    def scopes(self) -> Iterator[Scope]:
        """Yields the whole folder, then each part that changes. Import each before asking for the next."""
        root, warned = self.exclusions.root, False
        while not self.stopping.is_set():
            scanned_at = self._scanned_at
            if not _must_poll():
                try:
                    yield from self._notified()
                    continue
                except (OSError, RuntimeError, UnicodeError) as error:
                    # watchfiles gives up at a name that is not UTF-8. Polling bridges the time to a new try.
                    if not warned and _is_online(root):
                        warned = True
                        _log.warning("The folder is polled while it cannot be watched: %s", clean(str(error)))
            if self._scanned_at == scanned_at:
                yield from self._whole()
            yield from self._polled()
            if self._was_online and not _is_online(root):
                yield from self._whole()
            while not _is_online(root) and not self.stopping.wait(_POLL_SECONDS):
                pass

    def _notified(self) -> Iterator[Scope]:
        """Follows the system's events. A whole scan comes once they flow, so that no change is missed."""
        from watchfiles import Change, watch

        def matters(change: Change, given: str) -> bool:
            path = Path(given)
            if path == root:
                return change == Change.deleted
            if not path.is_relative_to(root):
                return False
            if path.name.lower() in MARKERS:
                return change != Change.modified
            is_read = kind_of(path.name) == "candidate" or is_sidecar(path.name)
            if change == Change.modified and (not is_read or os.path.isdir(path)):  # noqa: PTH112
                return False
            return not path.name.startswith(".")

        root, started = self.exclusions.root, False
        identity = _identity(root)
        suspects: dict[Path, Signature | None] = {}
        for changes in watch(
            root,
            watch_filter=matters,
            stop_event=self.stopping,
            rust_timeout=500,
            yield_on_timeout=True,
            step=200,
            ignore_permission_denied=True,
            force_polling=False,
            poll_delay_ms=1000 * _RESCAN_SECONDS,  # it still polls where the kernel has no events at all
        ):
            paths, unreported, suspects = {Path(path) for _, path in changes}, suspects, {}
            # Events do not pass to a directory that has taken the place of a watched one.
            if root in paths or any(self._is_other_drive(*suspect) for suspect in unreported.items()):
                return
            if not started or self._is_due(_RESCAN_SECONDS):
                started = True
                yield from self._whole()
            elif paths:
                parents = filter(self._signatures.get, {path.parent for path in paths})
                self._signatures |= {parent: _signature_if_there(parent) for parent in parents}
                yield Scope(_affected(paths), on_listing=self._note)
            elif unreported:
                yield self._scope_of(unreported)
            else:
                # Drives and network mounts send no events. One more wait shows whether these changes do.
                suspects = self._changed_directories()
            if _identity(root) != identity:
                return

    def _polled(self) -> Iterator[Scope]:
        """Looks at the times of directories alone, until a whole scan is due or the folder is offline."""
        while not self._is_due(_POLLED_RESCAN_SECONDS) and not self.stopping.wait(_POLL_SECONDS):
            if not (self._was_online and _is_online(self.exclusions.root)):
                return
            if changed := self._changed_directories():
                yield self._scope_of(changed)

    def _changed_directories(self) -> dict[Path, Signature | None]:
        """Returns their new signatures, with None for one that is gone. Finds none while it must pause."""
        if (start := time.monotonic()) < self._next_poll_at:
            return {}
        present = {directory: _signature_if_there(directory) for directory in self._signatures}
        self._next_poll_at = start + _PAUSE_FACTOR * (time.monotonic() - start)
        return {
            path: found for path, found in present.items() if not found or found != self._signatures[path]
        }

    def _scope_of(self, directories: dict[Path, Signature | None]) -> Scope:
        gone = {directory for directory, signature in directories.items() if signature is None}
        # One that cannot be listed now is not tried again until it changes.
        self._signatures |= directories
        for directory in gone:
            del self._signatures[directory]
        return Scope(gone, directories.keys() - gone, self._signatures, self._note)

    def _is_other_drive(self, directory: Path, signature: Signature | None) -> bool:
        known = self._signatures[directory]
        return bool(known and signature and known.device != signature.device)

    def _whole(self) -> Iterator[Scope]:
        signature = _signature_if_there(self.exclusions.root)
        self._signatures, self._was_online = {self.exclusions.root: signature}, signature is not None
        start = self._listed_at = time.monotonic()
        yield Scope([self.exclusions.root], on_listing=self._note)
        self._scanned_at, self._scan_seconds = time.monotonic(), self._listed_at - start

    def _is_due(self, least_seconds: float) -> bool:
        return time.monotonic() - self._scanned_at > max(least_seconds, _PAUSE_FACTOR * self._scan_seconds)

    def _note(self, listing: Listing) -> None:
        if self.stopping.is_set():
            raise Stopped
        self._signatures[listing.directory] = listing.signature
        self._listed_at = time.monotonic()


def _affected(paths: set[Path]) -> set[Path]:
    """Widens a marker to its directory, and a change of case too, as the old name may still answer."""
    spelling = {str(path).casefold(): path for path in paths}
    return {
        path.parent if path.name.lower() in MARKERS or spelling[str(path).casefold()] != path else path
        for path in paths
    }


def _must_poll() -> bool:
    """Decides by watchfiles' documented rule. Its own polling examines every file three times a second."""
    if forced := os.environ.get("WATCHFILES_FORCE_POLLING"):
        return forced.lower() not in ("false", "disable", "disabled")
    return "microsoft-standard" in platform.release().lower()


def _signature_if_there(directory: Path) -> Signature | None:
    with suppress(OSError):
        return signature_of(directory)
    return None


def _identity(root: Path) -> tuple[int, int]:
    """Returns what changes when a drive is mounted there, or taken away."""
    status = root.stat()
    return status.st_dev, status.st_ino


def _is_online(root: Path) -> bool:
    return os.path.isdir(root)  # noqa: PTH112 - unlike Path's, it does not raise on a stale mount
