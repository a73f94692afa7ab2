"""Keeps local copies of the last few blobs of a remote store, so that a video is fetched once."""

import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import IO

_MOST_BYTES = 4_000_000_000
_FEWEST, _MOST = 2, 200


class LocalCopies:
    def __init__(self) -> None:
        self._sizes: dict[str, int] = {}  # the last used comes last
        self._lock = threading.Lock()
        self._fetching = [threading.Lock() for _ in range(16)]  # by a key's first digit

    @cached_property
    def _folder(self) -> Path:
        folder = Path(tempfile.mkdtemp(prefix="likewise-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return folder

    def path_of(self, key: str, fetch: Callable[[str, IO[bytes]], None]) -> Path:
        """Gives the copy, which is fetched if need be. It stays at least until another has been asked for."""
        with self._lock:
            path = self._folder / key
        with self._fetching[int(key[0], 16)]:
            if not path.exists():
                draft = path.with_suffix(".part")
                try:
                    with draft.open("wb") as file:
                        fetch(key, file)
                    draft.replace(path)
                finally:
                    draft.unlink(missing_ok=True)
            with self._lock:
                self._sizes[key] = self._sizes.pop(key, 0) or path.stat().st_size
                while (count := len(self._sizes)) > _FEWEST and (
                    count > _MOST or sum(self._sizes.values()) > _MOST_BYTES
                ):
                    self._drop(next(iter(self._sizes)))
        return path

    def forget(self, keys: Iterable[str]) -> None:
        with self._lock:
            for key in self._sizes.keys() & keys:
                self._drop(key)

    def _drop(self, key: str) -> None:
        del self._sizes[key]
        with suppress(OSError):  # Windows keeps a file that is open.
            (self._folder / key).unlink()
