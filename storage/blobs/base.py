"""What a store of blobs is, and the content hashes that name them."""

import hashlib
import re
from collections.abc import Collection, Iterator
from typing import BinaryIO, Protocol

KEY = re.compile(r"[0-9a-f]{64}")


def content_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def checked(key: str) -> str:
    if not KEY.fullmatch(key):
        raise ValueError(f"{key!r} is not a content hash")
    return key


class BlobStore(Protocol):
    def put(self, key: str, content: bytes) -> None:
        """Stores all of `content` or none of it."""

    def open(self, key: str) -> BinaryIO:
        """Raises `BlobMissing` for an unknown key."""

    def absent(self, keys: Collection[str]) -> set[str]: ...

    def delete(self, *keys: str) -> set[str]:
        """Returns the keys that stay, for a sweep to find. Never fails: the rows are gone already."""

    def stored_before(self, moment: float) -> Iterator[str]:
        """The keys that were last put before this Unix time. Drops writes that were cut off before it."""

    def ping(self) -> None:
        """Raises `StorageError` if the store does not answer."""
