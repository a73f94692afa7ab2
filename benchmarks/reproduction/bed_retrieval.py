"""Sections 6.2 and 6.3 of the BED paper: precision by recall, for BED, its rivals and its components."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from tqdm import tqdm

from benchmarks.reproduction.bed_methods import (
    MANY_PAIRS,
    NO_LEARNING,
    Labelled,
    LiteralBed,
    Methods,
    compared_methods,
)
from benchmarks.reproduction.bed_validation import SCALINGS, cross_validate
from benchmarks.tables import print_header, print_row
from likewise.learning.learners.bed import BedParameters, fit_bed
from likewise.learning.metric.linear import LinearMap
from likewise.learning.metric.metric import Metric
from likewise.learning.scores import average_precision, precision_by_recall
from likewise.learning.types import Doubles

RECALLS = tuple(level / 20 for level in range(1, 21))
# Section 6.2 trains on "very large numbers" of pairs without saying which, so validation may choose.
NEIGHBOURS = (None, 20, 10, 5)


@dataclass(frozen=True)
class RootWeightedRotation:
    """Ours: the paper's 1 / λ weighs the best axes least. This asks whether the axes are to blame."""

    def fit(self, training: Labelled) -> Metric:
        fit = fit_bed(training.points, training.random_pairs(MANY_PAIRS), BedParameters(shrinkage=0))
        if fit is None:
            return NO_LEARNING
        matrix = fit.rotation.matrix * np.sqrt(fit.quality)
        return Metric((LinearMap(fit.rotation.centre, matrix.astype(np.float32)),))


def components() -> Methods:
    """All on the same random pairs, so that only the component differs."""
    return {
        "estimates only": [LiteralBed(rotate=False)],
        "rotation only, 1/λ": [LiteralBed(estimate=False)],
        "rotation only, √λ": [RootWeightedRotation()],
        "both": [LiteralBed()],
    }


def precisions(metric: Metric, library: Labelled, queries: Labelled) -> Doubles:
    """The mean average precision, followed by the mean precision at each of `RECALLS`."""
    vectors, levels = metric.embed(library.points), np.array(RECALLS)
    total = np.zeros(1 + len(levels))
    for query, wanted in zip(metric.embed(queries.points), queries.classes, strict=True):
        hits = library.classes[np.argsort(metric.distances(query, vectors))] == wanted
        total[0] += average_precision(hits)
        total[1:] += precision_by_recall(hits, levels)
    return total / len(queries.classes)


def retrieve(descriptions: Mapping[str, Labelled], folds: int) -> dict[str, Any]:
    """By scaling, descriptor and method: mAP, its standard error over the folds, and the curve."""
    methods = {**compared_methods(NEIGHBOURS), **components()}
    figures: dict[str, Any] = {scaling: {} for scaling in SCALINGS}
    with tqdm(total=len(SCALINGS) * len(descriptions) * folds, desc="BED, retrieval", disable=None) as bar:
        for scaling in SCALINGS:
            for name, images in descriptions.items():
                scores = cross_validate(methods, images, folds, scaling, precisions, bar.update)
                figures[scaling][name] = {
                    method: {
                        "map": float(values[:, 0].mean()),
                        "error": float(values[:, 0].std(ddof=1) / np.sqrt(folds)),
                        "precision": values[:, 1:].mean(axis=0).tolist(),
                    }
                    for method, values in scores.items()
                }
    return figures


def print_precisions(title: str, figures: Mapping[str, Any], methods: Sequence[str]) -> None:
    print(f"\n{title}\n")
    print_header("descriptor", *methods)
    for scaling, descriptors in figures.items():
        for name, row in descriptors.items():
            print_row(f"{name}, {scaling}", *(f"{row[method]['map']:.3f}" for method in methods))
