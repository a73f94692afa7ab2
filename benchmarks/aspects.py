"""What each aspect's descriptor sees, and what the aspects cost.

A cell is the mAP of every fifth image as a query, by that descriptor alone, as a search by its aspect ranks.
A good one scores high on its own task and low on the others. The cost is CPU time, without decoding.

    python -m benchmarks.aspects SET [SET ...]
"""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.descriptions import pictures_in_class_folders, seeded_sample
from benchmarks.labelled_set import ARGUMENT_HELP, load_set
from benchmarks.tables import print_header, print_row
from likewise.features.decoding.decode import Pixels, decode
from likewise.features.descriptors.registry import (
    DEFAULT_DESCRIPTORS,
    DESCRIPTORS,
    OBJECTS_LENS,
    aspects_among,
)
from likewise.learning.metric.linear import UnitBlocks
from likewise.learning.metric.metric import Metric
from likewise.learning.simulation import score_queries

BY_NETWORK, CLASSICAL = (list(aspects_among(lens).values()) for lens in (OBJECTS_LENS, DEFAULT_DESCRIPTORS))
TURN = 10  # pictures


def quality(argument: str, name: str) -> float:
    data = load_set(argument, [name])
    metric = Metric((UnitBlocks([data.points.shape[1]]),))
    return float(score_queries(data, metric).average_precision.mean())


def milliseconds(groups: Sequence[Sequence[str]], pictures: Sequence[Pixels]) -> list[float]:
    """Times each group for one picture. The groups take turns, so that all meet the same disturbances."""
    turns = np.zeros((len(pictures) // TURN, len(groups)))
    for turn, side in np.ndindex(turns.shape):
        started = time.process_time()
        for pixels in pictures[turn * TURN : (turn + 1) * TURN]:
            for name in groups[side]:
                DESCRIPTORS[name].describe([pixels])
        turns[turn, side] = time.process_time() - started
    return list(1000 * turns[1:].mean(axis=0) / TURN)  # The first turn loads the model.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="+", metavar="SET", help=ARGUMENT_HELP)
    parser.add_argument("--cost-only", action="store_true")
    arguments = parser.parse_args()
    folders = {Path(given if Path(given).is_dir() else given.rpartition(":")[0]) for given in arguments.sets}
    paths = [path for folder in sorted(folders) for path in pictures_in_class_folders(folder)]
    if len(paths) < 2 * TURN:
        parser.error(f"a measurement needs {2 * TURN} pictures in class folders")
    groups = [["dinov2-fast"], ["dinov2-fast", *BY_NETWORK], CLASSICAL]
    costs = milliseconds(groups, [decode(path.read_bytes()).pixels for path in seeded_sample(paths, 200)])
    print_header("descriptors", "CPU ms a picture", "beside `dinov2-fast`")
    for group, cost in zip(groups, costs, strict=True):
        print_row(", ".join(f"`{name}`" for name in group), f"{cost:.1f}", f"{cost / costs[0]:.2f}×")
    if not arguments.cost_only:
        print()
        print_header("descriptor", *(Path(given).name for given in arguments.sets))
        for name in ["dinov2-fast", *BY_NETWORK, *CLASSICAL]:
            print_row(f"`{name}`", *(f"{quality(given, name):.3f}" for given in arguments.sets))


if __name__ == "__main__":
    main()
