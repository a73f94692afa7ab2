"""Keeps blobs as local files."""

import io
import logging
import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from likewise.storage.blobs.base import KEY, checked
from likewise.storage.errors import BlobMissing
from likewise.storage.files import write_atomically

_log = logging.getLogger(__name__)
_CHECKSUM_BYTES = 4
_PIECE_BYTES = 1 << 20


class FileBlobStore:
    """One file a blob. A store that is not `durable` is a cache, and does not wait for the disk.

    A power cut can leave holes in such files, so each ends in a checksum, and a damaged one is missing.
    """

    def __init__(self, location: str, durable: bool) -> None:
        self._root = Path(location)
        self._durable = durable

    def put(self, key: str, content: bytes) -> None:
        stored = content if self._durable else content + _checksum(content)
        write_atomically(self._path(key), stored, durable=self._durable)

    def put_file(self, key: str, file: BinaryIO) -> None:
        file.seek(0)
        pieces = (memoryview(piece) for piece in iter(lambda: file.read(_PIECE_BYTES), b""))
        write_atomically(self._path(key), pieces, durable=True)

    def path_of(self, key: str) -> Path:
        if not (path := self._path(key)).is_file():
            raise BlobMissing(f"No file is stored under {key}.")
        return path

    def open(self, key: str) -> BinaryIO:
        if self._durable:
            with suppress(FileNotFoundError):
                return self._path(key).open("rb")
        else:
            with suppress(OSError):
                stored = self._path(key).read_bytes()
                content = stored[:-_CHECKSUM_BYTES]
                if content and stored.endswith(_checksum(content)):
                    return io.BytesIO(content)
        raise BlobMissing(f"No file is stored under {key}.")

    def absent(self, keys: Collection[str]) -> set[str]:
        return {key for key in keys if not self._path(key).is_file()}

    def delete(self, *keys: str) -> set[str]:
        left = set()
        for key in keys:
            try:
                self._path(key).unlink(missing_ok=True)
            except OSError as error:
                _log.warning("The unused file %s stays on disk: %s.", key, error.strerror)
                left.add(key)
        return left

    def stored_before(self, moment: float) -> Iterator[str]:
        for path in self._root.glob("??/*"):
            with suppress(FileNotFoundError):
                if not KEY.match(path.name) or path.stat().st_mtime >= moment:
                    continue
                if path.suffix == ".part":
                    path.unlink()
                elif KEY.fullmatch(path.name):
                    yield path.name

    def ping(self) -> None:
        """Does nothing: the folder is made on the first write."""

    def _path(self, key: str) -> Path:
        return self._root / checked(key)[:2] / key


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)
