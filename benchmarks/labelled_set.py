"""A folder of class folders as the points that a default lens would learn from."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.descriptions import pictures_in_class_folders, raw_vectors
from likewise.app.common.errors import ServiceError
from likewise.app.evaluation.dataset import from_table
from likewise.app.evaluation.run import projected
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS
from likewise.learning.simulation import LabelledSet

__all__ = ["ARGUMENT_HELP", "LabelledSet", "labels_in_column", "load_set"]

QUERY_EVERY = 5
ARGUMENT_HELP = "a folder of class folders; PATH:COLUMN takes the labels from that column of its labels.csv"


def load_set(argument: str, descriptors: Sequence[str] = DEFAULT_DESCRIPTORS) -> LabelledSet:
    """Read `PATH` or `PATH:COLUMN`. Exits with a message if it names no labelled images."""
    folder, column = Path(argument), ""
    if not folder.is_dir() and ":" in argument:
        path, _, column = argument.rpartition(":")
        folder = Path(path)
    paths = pictures_in_class_folders(folder)
    labels = np.array(
        labels_in_column(folder, paths, column) if column else [path.parent.name for path in paths]
    )
    in_library = np.arange(len(paths)) % QUERY_EVERY != 0
    is_query = ~in_library & np.isin(labels, labels[in_library])
    if not is_query.any():
        raise SystemExit(f"{folder} holds no class folders with several images.")
    raw = {name: raw_vectors(paths, name) for name in descriptors}
    return projected(f"{folder.resolve().name} {column}".strip(), raw, labels, in_library, is_query)


def labels_in_column(folder: Path, paths: Sequence[Path], column: str) -> list[str]:
    table = folder / "labels.csv"
    try:
        labels = {file.name: file.label for file in from_table(table, label_column=column).files}
        return [labels[path.relative_to(folder).as_posix()] for path in paths]
    except ServiceError as error:
        raise SystemExit(str(error)) from None
    except KeyError as missing:
        raise SystemExit(f"{table} has no label for {missing}.") from None
