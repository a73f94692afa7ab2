"""The data of the clustering experiments (sections 3.3 and 3.4)."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.reproduction.rma_constraints import PairPool
from benchmarks.reproduction.uci import read_table
from likewise.learning.types import Floats, Rows

SIMULATED_SHARE = 0.005
UCI_FILES = (
    ("soybean", "soybean-small"),
    ("protein", "protein"),
    ("iris", "iris"),
    ("wine", "wine"),
    ("ionosphere", "ionosphere"),
    ("boston", "boston-housing"),
    ("breast cancer", "wdbc"),
    ("balance", "balance-scale"),
    ("diabetes", "pima-diabetes"),
)


@dataclass(frozen=True, eq=False)
class ClusteringSet:
    """`similar` and `dissimilar` say how many pairs one constraint set states."""

    name: str
    points: Floats
    labels: Rows
    similar: int
    dissimilar: int


def simulated_sets() -> list[ClusteringSet]:
    """The paper gives sizes and a rough shape; the coordinates are ours."""
    rng = np.random.default_rng(0)

    def blobs(centres: list[tuple[int, int]], size: int, spread: tuple[float, float]) -> Floats:
        return np.vstack([rng.normal(centre, spread, (size, 2)) for centre in centres]).astype(np.float32)

    halves = np.repeat([0, 1], 100)
    # In the first two, x alone tells the classes apart, while y has the wider gap or the wider spread.
    shapes = [
        (blobs([(-3, -8), (-3, 8), (3, -8), (3, 8)], 50, (1, 1)), halves),
        (blobs([(-3, 0), (3, 0)], 100, (1, 7)), halves),
        (blobs([(-5, -5), (0, 0), (5, 5)], 50, (1, 1)), np.repeat([0, 1, 0], 50)),
    ]
    sets = []
    for number, (points, labels) in enumerate(shapes, 1):
        pool = PairPool.of(labels)
        similar, dissimilar = (round(SIMULATED_SHARE * len(kind)) for kind in (pool.similar, pool.dissimilar))
        sets.append(ClusteringSet(f"simulated {number}", points, labels, similar, dissimilar))
    return sets


def standardised(points: Floats) -> Floats:
    """Zero mean and unit variance. Constant columns are dropped: they add nothing to any distance."""
    varying = points[:, np.ptp(points, axis=0) > 0].astype(np.float64)
    return np.asarray((varying - varying.mean(axis=0)) / varying.std(axis=0), np.float32)


def uci_sets(folder: Path) -> list[ClusteringSet]:
    """The paper's pair counts were in a figure that our copy lacks; we state n/3 of each kind."""
    sets = []
    for name, file in UCI_FILES:
        points, labels = read_table(folder / f"{file}.csv")
        sets.append(ClusteringSet(name, standardised(points), labels, len(points) // 3, len(points) // 3))
    return sets
