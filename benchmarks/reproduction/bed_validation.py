"""Nested cross-validation: a method's setting is chosen on the training part of each fold alone."""

from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.reproduction.bed_methods import Labelled, Methods, Setting
from likewise.learning.metric.metric import Metric
from likewise.learning.types import Doubles, Rows

SCALINGS = ("raw", "standardised")
INNER_FOLDS = 3
VALIDATION_QUERIES = 300

Score = Callable[[Metric, Labelled, Labelled], Doubles]
"""From a metric, a library and queries to the means of some figures; the first one chooses settings."""


def stratified_folds(classes: Rows, count: int) -> Iterator[tuple[Rows, Rows]]:
    """Training and test rows. Both are shuffled, so that a file's order decides no ties."""
    rows = np.random.default_rng(0).permutation(len(classes))
    fold = np.empty(len(rows), np.int64)
    fold[np.argsort(classes[rows], kind="stable")] = np.arange(len(rows)) % count
    for number in range(count):
        yield rows[fold != number], rows[fold == number]


def splits(data: Labelled, folds: int, scaling: str) -> Iterator[tuple[Labelled, Labelled]]:
    for training, test in stratified_folds(data.classes, folds):
        scaled = data
        if scaling == "standardised":
            known = data.points[training].astype(np.float64)
            spread = np.where(np.ptp(known, axis=0) > 0, known.std(axis=0), 1)
            scaled = Labelled(((data.points - known.mean(axis=0)) / spread).astype(np.float32), data.classes)
        yield scaled[training], scaled[test]


def choose(methods: Methods, training: Labelled, score: Score) -> dict[str, Setting]:
    """Each method's best setting on inner folds; of equally good ones, the first."""
    totals = {setting: 0.0 for settings in methods.values() if len(settings) > 1 for setting in settings}
    wanted = VALIDATION_QUERIES
    for known_rows, held_rows in stratified_folds(training.classes, INNER_FOLDS):
        if wanted <= 0:
            break
        known, held = training[known_rows], training[held_rows[:wanted]]
        wanted -= len(held.classes)
        for setting in totals:
            totals[setting] += score(setting.fit(known), known, held)[0] * len(held.classes)
    return {name: max(settings, key=lambda s: totals.get(s, 0)) for name, settings in methods.items()}


def cross_validate(
    methods: Methods, data: Labelled, folds: int, scaling: str, score: Score, step: Callable[[], object]
) -> dict[str, Doubles]:
    """For each method, the figures of each fold. `step` is called after every fold."""
    results: dict[str, list[Doubles]] = {name: [] for name in methods}
    for training, test in splits(data, folds, scaling):
        chosen = choose(methods, training, score)
        scores = {setting: score(setting.fit(training), training, test) for setting in set(chosen.values())}
        for name, setting in chosen.items():
            results[name].append(scores[setting])
        step()
    return {name: np.array(rows) for name, rows in results.items()}


def lead(ours: Doubles, rivals: list[Doubles]) -> tuple[float, float]:
    """The mean lead over the best of `rivals`, and its standard error over the folds."""
    differences = ours - max(rivals, key=lambda rival: rival.mean())
    return float(differences.mean()), float(differences.std(ddof=1) / np.sqrt(len(differences)))
