"""What the services need of a database."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Protocol, TypeVar

import sqlalchemy as sa

T = TypeVar("T")

_IN_LIST_LIMIT = 900


class Database(Protocol):
    """Opening one creates or upgrades its tables. Faults are raised as `StorageError`."""

    def reading(self) -> AbstractContextManager[sa.Connection]:
        """A consistent view that neither waits for writers nor holds them up."""

    def writing(self) -> AbstractContextManager[sa.Connection]:
        """The only write transaction of the library, in any process; durable once the block ends.

        Raises `Busy` if another holds the write lock for too long.
        """

    def queueing(self) -> AbstractContextManager[sa.Connection]:
        """A transaction that only claims or renews jobs. Where it can, it does not wait for the writer."""

    def stop_waiting(self) -> None:
        """For a shutdown: from now on, writers wait only a moment for the write lock."""

    def close(self) -> None: ...


def chunks(values: Sequence[T], size: int = _IN_LIST_LIMIT) -> Iterator[Sequence[T]]:
    """Pieces that are short enough for an `IN` list."""
    return (values[start : start + size] for start in range(0, len(values), size))
