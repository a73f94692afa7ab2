"""Reads the user's own vectors of the labelled pictures."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from likewise.app.common.errors import InvalidRequest
from likewise.app.common.text import clean, counted
from likewise.app.common.vector_files import Matrix, table_of_rows
from likewise.features.descriptors.registry import DESCRIPTORS
from likewise.learning.types import Floats


@dataclass(frozen=True)
class SuppliedVectors:
    """An .npy matrix, whose rows the table beside it names by `file` or `sha256`."""

    path: Path

    @property
    def name(self) -> str:
        return clean(self.path.stem) + (" (yours)" if self.path.stem in DESCRIPTORS else "")

    def of(self, files: Sequence[tuple[str, Path]]) -> dict[Path, Floats]:
        """Finds the vectors of these pictures, each given by its name in the source and its path."""
        with self.path.open("rb") as file, self.path.with_suffix(".rows.csv").open("rb") as names:
            matrix, table = Matrix.of_npy(file), table_of_rows(names, ["file", "sha256"])
            [column] = table.required
            keys = [_plain(row.text(column)) for row in table.rows]
            if len(keys) != matrix.count:
                raise InvalidRequest(
                    f"The table names {counted(len(keys), 'row')} for {counted(matrix.count, 'vector')}."
                )
            for row, fault in matrix.faults():
                raise InvalidRequest(f"Counted from 0, row {row} ({keys[row][:100]!r}) {fault}.")
            rows = {key: row for row, key in enumerate(keys)}
            if len(rows) < len(keys):
                twice = next(key for row, key in enumerate(keys) if rows[key] != row)
                raise InvalidRequest(f"The table of rows names {twice[:100]!r} twice.")
            wanted = {
                path: rows.get(_plain(name) if column == "file" else _hash(path)) for name, path in files
            }
            return {
                path: matrix.read(slice(row, row + 1))[0].astype(np.float32)
                for path, row in wanted.items()
                if row is not None
            }


def _plain(name: str) -> str:
    return clean(name).replace("\\", "/").removeprefix("./")


def _hash(path: Path) -> str:
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return ""
