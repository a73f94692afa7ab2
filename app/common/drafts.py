"""Writes the files that a user names, so that each is whole or absent.

A file is drafted in a scratch folder beside its place, and renamed when it is finished. A process that is
killed cannot remove that folder, so it has a visible name, and the next one made there clears it away.
"""

import errno
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock

from likewise.app.common.text import clean
from likewise.storage.errors import StorageError

_PREFIX = "likewise-unfinished-"
_NOTICE = "likewise-notice.txt"
_NOTICE_TEXT = "likewise drafts a file here. Unless a command is still running, you can delete this folder.\n"


@contextmanager
def scratch_in(parent: Path, failure: str, *, create: bool = False) -> Iterator[Path]:
    """Makes a folder on the result's file system. An `OSError` is told as `failure` and its cause."""
    try:
        if create:
            parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(parent)
        with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent) as name, ExitStack() as held:
            # Without a lock there is no notice, and so no other process takes the folder for abandoned.
            with suppress(OSError, NotImplementedError):
                held.enter_context(_lock_of(Path(name)))
                Path(name, _NOTICE).write_text(_NOTICE_TEXT)
            yield Path(name)
    except OSError as error:
        raise StorageError(f"{failure}: {error.strerror or error}.") from error


@contextmanager
def drafted(path: Path, scratch: Path, *, replace: bool) -> Iterator[BinaryIO]:
    """Yields a draft, which takes the name `path` once it is finished and on the disk."""
    with (draft := scratch / secrets.token_hex(8)).open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
    if os.path.lexists(path):
        if not replace:
            raise FileExistsError(errno.EEXIST, f"{path.name} appeared meanwhile, and is not overwritten")
        # A private file stays private. Some shares let nobody set a mode.
        with suppress(OSError):
            shutil.copymode(path, draft)
    draft.replace(path)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Writes a file, or the one that a link leads to. An interruption leaves what was there."""
    if os.access(path, os.F_OK) and not (path.is_file() or path.is_dir()):  # a pipe or a device
        with path.open("wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    with scratch_in(target.parent, f"Cannot write {clean(str(path))}") as scratch:
        if target.exists():
            target.open("ab").close()  # A rename would replace a file that is write-protected.
        with drafted(target, scratch, replace=True) as file:
            yield file


def _lock_of(scratch: Path) -> FileLock:
    return FileLock(scratch / "lock", timeout=0)


def _remove_abandoned(parent: Path) -> None:
    for notice in list(parent.glob(f"{_PREFIX}*/{_NOTICE}")):
        with suppress(OSError, NotImplementedError):  # A lock that is held gives a `TimeoutError`.
            with _lock_of(notice.parent):
                pass
            shutil.rmtree(notice.parent)
