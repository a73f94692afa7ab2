"""What differs between installations."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

DATABASE_FILE = "likewise.db"
TOKEN_FILE = "likewise.token"


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Settings:
    data_dir: Path
    decoders: int = field(default_factory=usable_cores)
    database_url: str | None = field(default=None, repr=False)  # None for SQLite in `data_dir`
    storage_url: str | None = None  # None for files in `data_dir`

    @classmethod
    def from_environment(cls, data_dir: Path, decoders: int | None = None) -> Self:
        """Reads the two URLs. They have no flags, as others can read a command line and its password."""
        urls = (os.environ.get(f"LIKEWISE_{name}_URL") or None for name in ("DATABASE", "STORAGE"))
        return cls(data_dir, decoders or usable_cores(), *urls)

    @property
    def place(self) -> str:
        return "PostgreSQL" if self.database_url else str(self.data_dir)
