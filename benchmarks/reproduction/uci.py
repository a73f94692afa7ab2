"""UCI tables as CSV: a header, numeric attributes, and `class` last."""

import csv
from pathlib import Path

import numpy as np

from likewise.learning.types import Floats, Rows

# The class of Boston housing is derived from this column.
_GIVES_THE_CLASS_AWAY = "medv"


def read_table(path: Path) -> tuple[Floats, Rows]:
    """The unscaled attributes (n, d), and the classes (n,) counted from 0."""
    with path.open(newline="", encoding="utf-8") as table:
        header, *rows = csv.reader(table)
    cells = np.array(rows)
    kept = [column for column, name in enumerate(header[:-1]) if name != _GIVES_THE_CLASS_AWAY]
    return cells[:, kept].astype(np.float32), np.unique(cells[:, -1], return_inverse=True)[1]
