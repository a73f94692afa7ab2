"""Holds the videos and documents of a watched folder, so that its pictures need not wait for them."""

import threading
import time
from collections.abc import Iterable
from pathlib import Path

from likewise.app.ingest.folders.scan import FoundFile

_QUIET_SECONDS = 1.0  # A file that is being copied is not hashed again at each of its lengths.


class Backlog:
    def __init__(self) -> None:
        self._waiting: dict[Path, tuple[FoundFile, float]] = {}  # each as last seen, and since when
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, files: Iterable[FoundFile]) -> None:
        with self._lock:
            for file in files:
                if file.path not in self._waiting or self._waiting[file.path][0] != file:
                    self._waiting[file.path] = file, time.monotonic()

    def due(self) -> list[FoundFile]:
        """Lists the files that have been left alone for a moment. They stay until they are `done`."""
        with self._lock:
            return [f for f, since in self._waiting.values() if time.monotonic() - since >= _QUIET_SECONDS]

    def done(self, files: Iterable[FoundFile]) -> None:
        with self._lock:
            for file in files:
                if self._waiting[file.path][0] == file:
                    del self._waiting[file.path]
