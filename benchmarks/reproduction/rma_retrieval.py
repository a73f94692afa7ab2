"""The retrieval experiments of sections 4.4 and 4.5."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from tqdm import tqdm

from benchmarks.descriptions import pictures_in_class_folders, raw_vectors
from benchmarks.reproduction.rma_constraints import Constraints, PairPool
from benchmarks.reproduction.rma_retrievers import Candidates, Fit, distances_from
from benchmarks.reproduction.rma_scores import retrieval_scores
from benchmarks.reproduction.rma_validation import validated
from likewise.learning.types import Doubles, Floats, Rows

COMPONENTS = 60
SIMILAR_PAIRS = 150
PAIR_COUNTS = (0, 100, 125, 150, 175, 200)
# The paper's second database runs from 24 to 125 images a class, 546 in all; ours can only reach 100.
UNBALANCED_SIZES = (24, 27, 31, 36, 43, 51, 63, 78, 93, 100)


@dataclass(frozen=True, eq=False)
class Database:
    """Colour coherence vectors, unscaled as in the paper, with their classes."""

    name: str
    vectors: Floats
    labels: Rows

    @classmethod
    def read(cls, folder: Path, per_class: int | None = None) -> Self:
        found = pictures_in_class_folders(folder)
        classes = sorted({path.parent for path in found})
        if len(classes) < 2:
            raise SystemExit(f"{folder} must hold several class folders of images.")
        members = [[path for path in found if path.parent == parent][:per_class] for parent in classes]
        labels = np.repeat(np.arange(len(members)), [len(paths) for paths in members])
        return cls(folder.name, raw_vectors([path for paths in members for path in paths], "ccv"), labels)

    def unbalanced(self) -> "Database":
        """A stand-in for the second database. Chance decides which class gets which size."""
        rng = np.random.default_rng(0)
        classes = rng.permutation(np.unique(self.labels))
        kept = []
        for label, percent in zip(classes, UNBALANCED_SIZES, strict=False):
            rows = rng.permutation(np.flatnonzero(self.labels == label))
            kept.append(rows[: max(2, len(rows) * percent // 100)])
        return self._subset("unbalanced subset", np.concatenate(kept))

    def four_classes(self) -> "Database":
        return self._subset("first four classes", np.flatnonzero(self.labels < 4))

    def principal_components(self) -> Floats:
        centred = self.vectors - self.vectors.mean(axis=0)
        components: Floats = centred @ np.linalg.svd(centred, full_matrices=False).Vh[:COMPONENTS].T
        return components

    def _subset(self, title: str, rows: Rows) -> "Database":
        return Database(f"{self.name}, {title}", self.vectors[rows], self.labels[rows])


@dataclass(frozen=True, eq=False)
class Retrievals:
    """One method's `retrieval_scores` in each draw of pairs, and the setting that it ran with."""

    draws: list[Mapping[str, Doubles]]
    settings: Counter[str]

    def by_draw(self, score: str) -> Doubles:
        return np.array([draw[score] for draw in self.draws])

    def means(self) -> dict[str, Doubles]:
        return {score: self.by_draw(score).mean(axis=0) for score in self.draws[0]}


def compare_methods(
    database: Database, methods: Mapping[str, Candidates], draws: int, similar: int = SIMILAR_PAIRS
) -> dict[str, Retrievals]:
    """All methods get the same pairs in a draw, and choose their setting from those pairs alone."""
    points, pool = database.principal_components(), PairPool.of(database.labels)
    results = {name: Retrievals([], Counter()) for name in methods}
    tasks = [(draw, name) for draw in range(draws) for name in methods]
    for draw, name in tqdm(tasks, database.name, leave=False, disable=None):
        rng = np.random.default_rng(draw)
        constraints = pool.draw(similar, 0, rng)
        setting = validated(methods[name], points, constraints.stated, rng)
        results[name].settings[setting] += 1
        results[name].draws.append(_scores(methods[name][setting], points, database.labels, constraints, rng))
    return results


def more_pairs(database: Database, fit: Fit, draws: int) -> dict[str, Retrievals]:
    """Within a draw each set of pairs contains the smaller ones, as accumulated feedback would."""
    points, pool = database.principal_components(), PairPool.of(database.labels)
    results = {f"{count} pairs": Retrievals([], Counter()) for count in PAIR_COUNTS}
    for draw in tqdm(range(draws), database.name, leave=False, disable=None):
        rng = np.random.default_rng(draw)
        stated = pool.draw(max(PAIR_COUNTS), 0, rng).stated
        for count, result in zip(PAIR_COUNTS, results.values(), strict=True):
            constraints = Constraints.inferred(len(points), stated[np.arange(count)], rng)
            result.draws.append(_scores(fit, points, database.labels, constraints, rng))
    return results


def _scores(
    fit: Fit, points: Floats, labels: Rows, constraints: Constraints, rng: np.random.Generator
) -> Mapping[str, Doubles]:
    distances = distances_from(fit(points, constraints, rng), points, np.arange(len(points)))
    return retrieval_scores(distances, labels, np.unique(constraints.stated.ends))
