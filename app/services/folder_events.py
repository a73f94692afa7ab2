"""Tells a watch when to look at its folder, and at which part."""

import logging
import os
import platform
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from app.services.folder_changes import Scope
from app.services.folder_exclusions import MARKERS, Exclusions, kind_of
from app.services.folder_walk import Listing, Stamp, stamp_of
from app.text import clean

_log = logging.getLogger(__name__)
# Network mounts send no events, and an unmounted drive none when it returns.
_RESCAN_SECONDS = 300
# A file that is rewritten in place leaves no trace on its directory, so polling needs whole scans too.
_POLLED_RESCAN_SECONDS = 10
_POLL_SECONDS = 1
# A look that finds nothing is followed by a pause this many times as long, whatever the folder's size.
_PAUSE_FACTOR = 100


class Stopped(Exception):
    """The watch was told to stop during a scan."""


@dataclass
class FolderEvents:
    exclusions: Exclusions
    stopping: threading.Event
    _stamps: dict[Path, Stamp | None] = field(default_factory=dict)
    _scanned_at: float = 0.0
    _listed_at: float = 0.0
    _scan_seconds: float = 0.0

    def scopes(self) -> Iterator[Scope]:
        """The whole folder, then each part that changes. Each is imported before the next is asked for."""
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
            while not _is_online(root) and not self.stopping.wait(_POLL_SECONDS):
                pass

    def _notified(self) -> Iterator[Scope]:
        """Starts with a whole scan once the watch is set up, so that no change falls between the two."""
        from watchfiles import Change, watch

        def matters(change: Change, given: str) -> bool:
            path = Path(given)
            if path == root or not path.is_relative_to(root):
                return False
            if path.name.lower() in MARKERS:
                return change != Change.modified
            if change == Change.modified and (kind_of(path.name) != "candidate" or os.path.isdir(path)):  # noqa: PTH112
                return False
            return not path.name.startswith(".")

        root, started = self.exclusions.root, False
        identity = _identity(root)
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
            if not started or self._is_due(_RESCAN_SECONDS):
                started = True
                yield from self._whole()
            elif changes:
                yield Scope(_affected({Path(path) for _, path in changes}), on_listing=self._note)
            if _identity(root) != identity:
                return

    def _polled(self) -> Iterator[Scope]:
        """Looks at the times of directories alone, until a whole scan is due or the folder is offline."""
        due = 0.0
        while not self._is_due(_POLLED_RESCAN_SECONDS) and not self.stopping.wait(_POLL_SECONDS):
            if not _is_online(self.exclusions.root):
                if self._stamps:
                    yield from self._whole()
                return
            if (start := time.monotonic()) < due:
                continue
            present = {directory: _stamp_if_there(directory) for directory in self._stamps}
            due = start + _PAUSE_FACTOR * (time.monotonic() - start)
            gone = {directory for directory, stamp in present.items() if stamp is None}
            changed = {d for d, stamp in present.items() if stamp and stamp != self._stamps[d]}
            for directory in gone:
                del self._stamps[directory]
            # One that cannot be listed now is not tried again until it changes.
            self._stamps |= {directory: present[directory] for directory in changed}
            if gone or changed:
                yield Scope(gone, changed, self._stamps, self._note)

    def _whole(self) -> Iterator[Scope]:
        self._stamps.clear()
        start = self._listed_at = time.monotonic()
        yield Scope([self.exclusions.root], on_listing=self._note)
        self._scanned_at, self._scan_seconds = time.monotonic(), self._listed_at - start

    def _is_due(self, least_seconds: float) -> bool:
        return time.monotonic() - self._scanned_at > max(least_seconds, _PAUSE_FACTOR * self._scan_seconds)

    def _note(self, listing: Listing) -> None:
        if self.stopping.is_set():
            raise Stopped
        self._stamps[listing.directory] = listing.stamp
        self._listed_at = time.monotonic()


def _affected(paths: set[Path]) -> set[Path]:
    """A marker speaks for its directory. So does a change of case, as the old name may still answer."""
    spelling = {str(path).casefold(): path for path in paths}
    return {
        path.parent if path.name.lower() in MARKERS or spelling[str(path).casefold()] != path else path
        for path in paths
    }


def _must_poll() -> bool:
    """By the rule that watchfiles documents. Its own polling examines every file three times a second."""
    if forced := os.environ.get("WATCHFILES_FORCE_POLLING"):
        return forced.lower() not in ("false", "disable", "disabled")
    return "microsoft-standard" in platform.release().lower()


def _stamp_if_there(directory: Path) -> Stamp | None:
    with suppress(OSError):
        return stamp_of(directory)
    return None


def _identity(root: Path) -> tuple[int, int]:
    """Changes when a drive is mounted there, or taken away."""
    status = root.stat()
    return status.st_dev, status.st_ino


def _is_online(root: Path) -> bool:
    return os.path.isdir(root)  # noqa: PTH112 - unlike Path's, it does not raise on a stale mount
