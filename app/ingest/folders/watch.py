"""Finds the parts of a folder that change: by the system's events, and by the times of its directories."""

import logging
import os
import platform
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from likewise.app.common.text import clean
from likewise.app.ingest.folders.exclusions import MARKERS, Exclusions, kind_of
from likewise.app.ingest.folders.scan import Listing, Scope, Signature, signature_of
from likewise.app.ingest.sidecars import is_sidecar

_log = logging.getLogger(__name__)
# A file that is rewritten in place leaves no trace on its directory. Where it sends no event either, as on
# a network mount or while the folder is polled, only a whole scan finds it.
_RESCAN_SECONDS = 300
_POLLED_RESCAN_SECONDS = 10
_TICK_MILLISECONDS = 200
# A look that finds nothing is followed by a pause this many times as long, whatever the folder's size.
_PAUSE_FACTOR = 100

Signatures = dict[Path, Signature | None]


@dataclass
class FolderEvents:
    exclusions: Exclusions
    heed_stop: Callable[[], None]  # is called often, and raises to end the watch
    _signatures: Signatures = field(default_factory=dict)
    _listed_at: float = 0.0
    _next_poll_at: float = 0.0

    def scopes(self) -> Iterator[Scope]:
        """Yields the whole folder, then each part that changes. Import each before asking for the next."""
        warned = False
        while True:
            try:
                while not _must_poll():
                    yield from self._following(self._events(), _RESCAN_SECONDS)
            except (OSError, RuntimeError, UnicodeError) as error:
                # watchfiles gives up at a name that is not UTF-8. Polling bridges the time to a new try.
                if not warned and _identity(self.exclusions.root):
                    warned = True
                    _log.warning("The folder is polled while it cannot be watched: %s", clean(str(error)))
            yield from self._following(_no_events(), _POLLED_RESCAN_SECONDS)

    def _following(self, events: Iterator[set[Path]], rescan_seconds: float) -> Iterator[Scope]:
        """Yields the whole folder and then its changes, until the next whole scan is due."""
        root = self.exclusions.root
        identity = _identity(root)
        next(events)  # The scan comes once they flow, so that no change is missed.
        self._signatures = {root: signature_of(root)}
        start = self._listed_at = time.monotonic()
        yield Scope([root], on_listing=self._note)
        rescan_at = time.monotonic() + max(rescan_seconds, _PAUSE_FACTOR * (self._listed_at - start))
        suspects: Signatures = {}
        for paths in events:
            self.heed_stop()
            unreported, suspects = suspects, {}
            pairs = ((self._signatures[directory], now) for directory, now in unreported.items())
            has_another_drive = any(known and now and known.device != now.device for known, now in pairs)
            # Events do not pass to a directory that has taken the place of a watched one.
            if root in paths or _identity(root) != identity or has_another_drive:
                return
            if identity is None:  # offline
                continue
            if time.monotonic() > rescan_at:
                return
            if paths:
                parents = filter(self._signatures.get, {path.parent for path in paths})
                self._signatures |= {parent: signature_of(parent) for parent in parents}
                yield Scope(_affected(paths), on_listing=self._note)
            elif unreported:
                yield self._scope_of(unreported)
            else:
                # Drives and network mounts send no events. One more wait shows whether these changes do.
                suspects = self._changed_directories()

    def _events(self) -> Iterator[set[Path]]:
        """Yields the paths that the system reports, and an empty set at each tick without any."""
        from watchfiles import watch  # Most commands watch nothing, and need not wait for it to load.

        for changes in watch(
            self.exclusions.root,
            watch_filter=lambda change, path: self._matters(change.name, Path(path)),
            rust_timeout=_TICK_MILLISECONDS,
            yield_on_timeout=True,
            step=_TICK_MILLISECONDS,
            ignore_permission_denied=True,
            force_polling=False,
            poll_delay_ms=1000 * _RESCAN_SECONDS,  # it still polls where the kernel has no events at all
        ):
            yield {Path(path) for _, path in changes}

    def _matters(self, change: str, path: Path) -> bool:
        self.heed_stop()  # No tick comes while changes that do not matter keep coming.
        if path == self.exclusions.root:
            return change == "deleted"
        if not path.is_relative_to(self.exclusions.root):
            return False
        if path.name.lower() in MARKERS:
            return change != "modified"
        is_read = kind_of(path.name) == "candidate" or is_sidecar(path.name)
        if change == "modified" and (not is_read or os.path.isdir(path)):  # noqa: PTH112
            return False
        return not path.name.startswith(".")

    def _changed_directories(self) -> Signatures:
        """Returns their new signatures, with None for one that is gone. Finds none while it must pause."""
        if (start := time.monotonic()) < self._next_poll_at:
            return {}
        present = {directory: signature_of(directory) for directory in self._signatures}
        self._next_poll_at = start + _PAUSE_FACTOR * (time.monotonic() - start)
        return {path: now for path, now in present.items() if not now or now != self._signatures[path]}

    def _scope_of(self, directories: Signatures) -> Scope:
        gone = {directory for directory, signature in directories.items() if signature is None}
        # One that cannot be listed now is not tried again until it changes.
        self._signatures |= directories
        for directory in gone:
            del self._signatures[directory]
        return Scope(gone, directories.keys() - gone, self._signatures, self._note)

    def _note(self, listing: Listing) -> None:
        self.heed_stop()
        self._signatures[listing.directory] = listing.signature
        self._listed_at = time.monotonic()


def _no_events() -> Iterator[set[Path]]:
    while True:
        yield set()
        time.sleep(_TICK_MILLISECONDS / 1000)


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


def _identity(root: Path) -> tuple[int, ...] | None:
    """Returns what changes when a drive is mounted there, or taken away. None while it is offline."""
    return signature[:2] if (signature := signature_of(root)) else None
