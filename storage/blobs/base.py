"""Defines a store of blobs, and the content hashes that name them."""

import hashlib
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from io import BufferedReader
from pathlib import Path
from typing import BinaryIO, Protocol, cast

from likewise.storage.errors import BlobMissing

KEY = re.compile(r"[0-9a-f]{64}")


class BlobStore(Protocol):
    def put(self, key: str, content: bytes) -> None:
        """Stores all of `content` or none of it."""

    def put_file(self, key: str, file: BinaryIO) -> None:
        """Stores all of a file or none of it, without holding it in memory. It is not for a cache."""

    def path_of(self, key: str) -> Path:
        """Gives a blob as a local file, to be opened soon. Raises `BlobMissing`. It is not for a cache."""

    def open(self, key: str) -> BinaryIO:
        """Opens a blob. Raises `BlobMissing` for an unknown key."""

    def absent(self, keys: Collection[str]) -> set[str]: ...

    def delete(self, *keys: str) -> set[str]:
        """Deletes blobs, and returns the keys that stay. It never fails: the rows are gone already."""

    def stored_before(self, moment: float) -> Iterator[str]:
        """Yields the keys last put before this Unix time, and drops writes that were cut off before it."""

    def ping(self) -> None:
        """Raises `StorageError` if the store does not answer."""


def content_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def file_hash(file: BinaryIO) -> str:
    file.seek(0)
    return hashlib.file_digest(cast("BufferedReader", file), "sha256").hexdigest()


def checked(key: str) -> str:
    if not KEY.fullmatch(key):
        raise ValueError(f"{key!r} is not a content hash")
    return key


def is_sound(store: BlobStore, key: str) -> bool:
    """Whether the blob is there, and its hash is `key`."""
    with suppress(BlobMissing), store.open(key) as file:
        return file_hash(file) == key
    return False
