"""Section 6.1 of the BED paper: nearest-neighbour classification on UCI tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from tqdm import tqdm

from benchmarks.reproduction.bed_methods import SCREENED_NEIGHBOURS, Labelled, compared_methods
from benchmarks.reproduction.bed_validation import SCALINGS, cross_validate, lead
from benchmarks.tables import print_header, print_row
from likewise.learning.metric.metric import Metric
from likewise.learning.types import Doubles

NAMED_IN_THE_PAPER = ("balance-scale", "breast-w", "labor", "waveform")
RIVALS = {
    "BED": ("Euclidean", "RCA", "Fisherfaces"),
    "BED tuned": ("Euclidean", "RCA tuned", "Fisherfaces tuned"),
}


def accuracy(metric: Metric, library: Labelled, queries: Labelled) -> Doubles:
    vectors = metric.embed(library.points)
    nearest = [metric.distances(query, vectors).argmin() for query in metric.embed(queries.points)]
    return np.array([np.mean(library.classes[nearest] == queries.classes)])


def classify(tables: Mapping[str, Labelled], folds: int) -> dict[str, Any]:
    """By scaling and table: each method's accuracy, and BED's lead over its best rival."""
    methods = compared_methods(SCREENED_NEIGHBOURS)
    figures: dict[str, Any] = {scaling: {} for scaling in SCALINGS}
    with tqdm(total=len(SCALINGS) * len(tables) * folds, desc="BED, 1-NN", disable=None) as bar:
        for scaling in SCALINGS:
            for name, table in tables.items():
                scores = cross_validate(methods, table, folds, scaling, accuracy, bar.update)
                figures[scaling][name] = {
                    "accuracy": {method: float(values.mean()) for method, values in scores.items()},
                    "lead": {
                        bed: lead(scores[bed], [scores[rival] for rival in rivals])
                        for bed, rivals in RIVALS.items()
                    },
                }
    return figures


def print_accuracies(figures: Mapping[str, Any]) -> None:
    for scaling, tables in figures.items():
        print(f"\n1-NN accuracy in %, {scaling} attributes; † marks the tables that the paper names\n")
        methods = list(next(iter(tables.values()))["accuracy"])
        print_header("table", *methods, *(f"lead of {bed}" for bed in RIVALS))
        for name, row in tables.items():
            print_row(
                name + " †" * (name in NAMED_IN_THE_PAPER),
                *(f"{100 * value:.1f}" for value in row["accuracy"].values()),
                *(f"{100 * mean:+.1f} ± {100 * error:.1f}" for mean, error in row["lead"].values()),
            )
        means = [np.mean([row["accuracy"][method] for row in tables.values()]) for method in methods]
        wins = [sum(row["lead"][bed][0] > 1e-9 for row in tables.values()) for bed in RIVALS]
        print_row("mean", *(f"{100 * mean:.1f}" for mean in means), *(f"ahead on {won}" for won in wins))
