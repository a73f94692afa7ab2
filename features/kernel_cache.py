"""Machine code on disk. A damaged file, a full disk or a read-only one costs a compilation, and no more."""

import hashlib
import os
import secrets
import stat
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from likewise.features.machine_code import MachineCode

_SEAL_BYTES = 32


@dataclass(frozen=True)
class Entry:
    name: str
    target: str
    source: bytes

    def load(self) -> MachineCode | None:
        for folder in folders():
            with suppress(OSError):
                stored = (folder / self._file_name).read_bytes()
                if stored[:_SEAL_BYTES] == self._seal(stored[_SEAL_BYTES:]):
                    symbol, _, object_file = stored[_SEAL_BYTES:].partition(b"\n")
                    return MachineCode(symbol.decode(), object_file)
        return None

    def save(self, code: MachineCode) -> None:
        body = code.symbol.encode() + b"\n" + code.object_file
        for folder in folders():
            draft = folder / f"{self._file_name}.{secrets.token_hex(4)}.part"
            try:
                folder.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(self._seal(body) + body)
                draft.replace(folder / self._file_name)
                return
            except OSError:
                with suppress(OSError):
                    draft.unlink()

    @property
    def _file_name(self) -> str:
        return f"{self.name}.{hashlib.sha256(self.target.encode()).hexdigest()[:16]}.kernel"

    def _seal(self, body: bytes) -> bytes:
        """Stale or damaged machine code would load without complaint, and crash the process."""
        return hashlib.sha256(self.source + body).digest()


def folders() -> Iterator[Path]:
    """In the order in which they are tried."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen)
        return
    yield Path(__file__).with_name("__pycache__")
    with suppress(RuntimeError):  # The user has no home.
        yield Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "likewise" / "kernels"
    if hasattr(os, "getuid"):
        with suppress(OSError):
            folder = Path(tempfile.gettempdir(), f"likewise-kernels-{os.getuid()}")
            folder.mkdir(0o700, exist_ok=True)
            status = folder.lstat()
            # What lies there is run, so no one else may have been able to put it there.
            if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o077:
                yield folder
