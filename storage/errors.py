"""What can go wrong in storage. Each message is a sentence for the user."""


class StorageError(Exception):
    """The library cannot be read or written."""


class Unavailable(StorageError):
    """A server that holds the library does not answer. It may come back by itself."""


class Busy(Unavailable):
    """Another transaction holds a lock, and did not let go of it in time."""

    def __init__(
        self,
        message: str = "Another process holds a lock in the database, and may be paused. Try again later.",
    ) -> None:
        super().__init__(message)


class NewerFormat(StorageError):
    """A later release wrote this library."""


class DiskFull(StorageError):
    def __str__(self) -> str:
        return "The disk that holds the library is full. Free some space and try again."


class BlobMissing(StorageError):
    """No bytes are stored under that key."""
