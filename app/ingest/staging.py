"""Stores uploaded bytes ahead of their rows, and drops those that get none."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, Self

import sqlalchemy as sa

from likewise.app.common.stores import Stores
from likewise.app.images.records import discard_unused
from likewise.storage.blobs.base import is_sound
from likewise.storage.errors import StorageError
from likewise.storage.records import images


class Staging:
    """The files of one request. Without rows, they would hold space that may be lacking."""

    def __init__(self, stores: Stores) -> None:
        self._stores, self._files = stores, dict[str, BinaryIO]()
        self._tidying: list[Callable[[], None]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(StorageError):  # What stays is left to a sweep.
            for tidy in self._tidying:
                tidy()
            with self._stores.database.reading() as tx:
                unused = images.unused_hashes(tx, list(self._files))
            discard_unused(self._stores, unused)

    def put_picture(self, sha256: str, file: BinaryIO, content: bytes, thumbnail: bytes) -> None:
        self._files[sha256] = file
        self._stores.originals.put(sha256, content)
        self._stores.thumbnails.put(sha256, thumbnail)

    def put_source(self, sha256: str, file: BinaryIO) -> None:
        """Stores a video or a document, unless it is there and undamaged."""
        self._files[sha256] = file
        if not is_sound(self._stores.originals, sha256):
            self._stores.originals.put_file(sha256, file)

    def afterwards(self, tidy: Callable[[], None]) -> None:
        """Calls this at the end, whether the rows were written or not."""
        self._tidying.append(tidy)

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """Opens the transaction for the rows, and stores again what a deletion or a sweep has taken since."""
        with self._stores.database.writing() as tx:
            for sha256 in self._stores.originals.absent(self._files):
                self._stores.originals.put_file(sha256, self._files[sha256])
            yield tx
