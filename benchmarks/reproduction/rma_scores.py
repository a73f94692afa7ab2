"""The measures of the RMA paper: sections 3.2, 3.5 and 4.3."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from likewise.learning.scores import average_precision, neighbour_purity, precision_by_recall
from likewise.learning.types import Doubles, Rows

SIGNIFICANCE = 0.05
NEIGHBOURS = 40
RECALLS = tuple(step / 20 for step in range(1, 21))


def weighted_rand_index(truth: Rows, found: Rows) -> float:
    """The mean of two shares: of same-class pairs kept together, and of the other pairs kept apart."""
    clusters = int(found.max()) + 1
    table = np.bincount(truth * clusters + found)
    together, same_class, same_cluster = (
        int((sizes * (sizes - 1)).sum()) // 2 for sizes in (table, np.bincount(truth), np.bincount(found))
    )
    other_class = len(truth) * (len(truth) - 1) // 2 - same_class
    if not same_class or not other_class:
        raise ValueError("The weighted Rand index needs pairs within a class and pairs across classes.")
    return (together / same_class + 1 - (same_cluster - together) / other_class) / 2


@dataclass(frozen=True)
class PairedTest:
    """Two-sided. `t` is None where the differences do not vary."""

    difference: float
    t: float | None
    p: float

    @property
    def relation(self) -> str:
        return "≈" if self.p >= SIGNIFICANCE else "<" if self.difference < 0 else ">"


def paired_test(x: Doubles, y: Doubles) -> PairedTest:
    differences = x - y
    mean, error = float(differences.mean()), float(differences.std(ddof=1) / np.sqrt(len(x)))
    if error < 1e-12:
        return PairedTest(mean, None, float(abs(mean) < 1e-12))
    return PairedTest(mean, mean / error, float(2 * stdtr(len(x) - 1, -abs(mean / error))))


def rankings(distances: Doubles) -> Rows:
    """For each point the others (n, n − 1), nearest first.

    Ties fall in a fixed random order: rows come sorted by class, so their own order would give it away.
    """
    shuffled = np.random.default_rng(0).permutation(len(distances))
    order = shuffled[np.argsort(distances[:, shuffled], axis=1, kind="stable")]
    others: Rows = order[order != np.arange(len(order))[:, None]].reshape(len(order), -1)
    return others


def retrieval_scores(distances: Doubles, labels: Rows, paired: Rows) -> Mapping[str, Doubles]:
    """Means with every image as the query. `unpaired_at_20` counts only queries outside the rows `paired`."""
    hits = labels[rankings(distances)] == labels[:, None]
    purity = np.array([neighbour_purity(row, NEIGHBOURS) for row in hits])
    recalls = np.array(RECALLS)
    return {
        "purity": purity.mean(axis=0),
        "precision": np.mean([precision_by_recall(row, recalls) for row in hits], axis=0),
        "at_20": purity[:, 19].mean(),
        "unpaired_at_20": np.delete(purity[:, 19], paired).mean(),
        "map": np.asarray(np.mean([average_precision(row) for row in hits])),
    }
