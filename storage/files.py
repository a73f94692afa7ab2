"""Writes a file so that no reader, and no restart, finds half of it."""

import errno
import os
import secrets
from collections.abc import Iterable
from pathlib import Path

from likewise.storage.errors import DiskFull, StorageError


def write_atomically(path: Path, content: bytes | Iterable[memoryview], *, durable: bool) -> None:
    """Writes or replaces a file. With `durable`, it also survives a power cut once this returns."""
    draft = path.with_name(f"{path.name}.{secrets.token_hex(4)}.part")
    try:
        _make_directory(path.parent, durable)
        try:
            with draft.open("xb") as file:
                file.writelines([content] if isinstance(content, bytes) else content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            draft.replace(path)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise
        if durable:
            _sync_directory(path.parent)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFull from error
        raise StorageError(f"The library's folder cannot be written: {error.strerror}.") from error


def _make_directory(directory: Path, durable: bool) -> None:
    if not directory.is_dir():
        _make_directory(directory.parent, durable)
        directory.mkdir(exist_ok=True)
        if durable:
            _sync_directory(directory.parent)


def _sync_directory(directory: Path) -> None:
    if os.name == "nt":  # Windows cannot open a directory, and journals renames itself.
        return
    handle = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
