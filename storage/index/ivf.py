"""Vectors sorted into k-means cells, so that a search need measure only the cells nearest to its query.

A graph index would answer as fast, but take many minutes to build after each adaptation, and could rank only
by its own distance. Cells are ranked by any distance: it is simply applied to their centres.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from likewise.storage.arrays import Ids, Vectors
from likewise.storage.index.base import Geometry, Measure, half_squares_of

_CELL_SIZE = 256
_MOST_CELLS = 4_096
_TRAINING_ROWS_A_CELL = 48
_ROUNDS = 8
_BLOCK_ROWS = 256
_TRIAL_QUERIES = 256
_TRIAL_NEIGHBOURS = 40
_TRIAL_RECALL = 0.99
LEAST_BUDGET = 2_000


@dataclass(frozen=True, eq=False)
class Cells:
    centres: Vectors
    starts: Ids  # the first row of each cell, and the end of the last
    budget: int  # how many rows an ordinary search must measure
    fitted_to: int  # how many vectors there were when the centres were found
    members: Ids | None = None  # the rows, cell by cell, unless they lie in that order
    blocks: tuple[int, ...] = ()  # of the geometry
    budgets: Vectors = field(default_factory=lambda: np.empty(0, np.float32))  # under trial mixes of those

    @cached_property
    def _sizes(self) -> Ids:
        return np.diff(self.starts)

    @cached_property
    def _half_squares(self) -> Vectors:
        return half_squares_of(self.centres, self.blocks)

    def owners(self) -> Ids:
        """Gives the cell of each row."""
        owners = np.repeat(np.arange(len(self.centres)), self._sizes)
        return owners if self.members is None else owners[np.argsort(self.members)]

    def holding(self, owners: Ids) -> Self:
        """Returns the cells for rows with these `owners`. The budgets grow as the rows do."""
        growth = max(len(owners) / int(self.starts[-1]), 1)
        starts, budget = starts_of(owners, len(self.centres)), int(self.budget * growth)
        return replace(self, starts=starts, budget=budget, budgets=self.budgets * growth)

    def by_nearness(self, measure: Measure, rows: int | None = None) -> tuple[Ids, Ids]:
        """Orders the cells, or the nearest that hold so many `rows`, and counts the rows up to each end."""
        if products := measure.products(self.blocks):
            query, shares = products
            scores = self._half_squares if shares is None else self._half_squares @ shares
            scores = scores - self.centres.dot(query)
        else:
            scores = (measure.rough or measure.distances)(self.centres)
        # Sorting them all would take a fifth of the search.
        likely = 2 * (rows or self.starts[-1]) * len(scores) // self.starts[-1] + 1
        for limit in (np.partition(scores, likely)[likely] if likely < len(scores) else np.inf, np.inf):
            near = (scores <= limit).nonzero()[0]
            order = near[scores[near].argsort()]
            ends = self._sizes[order].cumsum()
            if ends[-1] >= (rows or 0):
                break
        count = ends.searchsorted(rows) + 1 if rows else len(order)
        return order[:count], ends[:count]

    def spans(self, cells: Ids) -> list[tuple[int, int]]:
        """Gives the rows of ascending cells as ranges, with those of adjacent cells joined."""
        spans: list[tuple[int, int]] = []
        if self.members is not None:
            return spans
        for start, end in zip(self.starts[cells].tolist(), self.starts[cells + 1].tolist(), strict=True):
            spans.append((spans.pop()[0] if spans and spans[-1][1] == start else start, end))
        return spans

    def rows(self, cells: Ids) -> Ids:
        sizes = self._sizes[cells]
        rows: Ids = (self.starts[cells + 1] - sizes.cumsum()).repeat(sizes)
        rows += np.arange(len(rows))
        return rows if self.members is None else self.members[rows]


def starts_of(owners: Ids, count: int) -> Ids:
    return np.concatenate([[0], np.cumsum(np.bincount(owners, minlength=count))])


def find_centres(vectors: Vectors, axes: Vectors, progress: Callable[[float], None]) -> Vectors:
    """Runs k-means in two levels, which costs a fraction of one level and gives cells of more even size."""
    rng, count = np.random.default_rng(0), min(len(vectors) // _CELL_SIZE + 1, _MOST_CELLS)
    sample = vectors[np.sort(rng.permutation(len(vectors))[: count * _TRAINING_ROWS_A_CELL])]
    region_of = nearest_centres(sample, _k_means(sample, round(count**0.5), axes, rng), axes)
    regions, parts = np.unique(region_of), list[Vectors]()
    for region in regions:
        progress(len(parts) / len(regions))
        members = sample[region_of == region]
        parts.append(_k_means(members, max(1, round(count * len(members) / len(sample))), axes, rng))
    return np.concatenate(parts)


def _k_means(points: Vectors, count: int, axes: Vectors, rng: np.random.Generator) -> Vectors:
    centres = points[rng.permutation(len(points))[:count]]
    for _ in range(_ROUNDS):
        owner = nearest_centres(points, centres, axes)
        order = np.argsort(owner, kind="stable")
        _, firsts, sizes = np.unique(owner[order], return_index=True, return_counts=True)
        means = np.add.reduceat(points[order], firsts, dtype=np.float64) / sizes[:, None]
        # An axis without weight may hold names rather than numbers, of which a mean says nothing.
        centres = np.where(axes > 0, means, points[order[firsts]]).astype(np.float32)
    return centres


def nearest_centres(
    vectors: Vectors, centres: Vectors, axes: Vectors, progress: Callable[[float], None] = lambda _: None
) -> Ids:
    origin = centres.mean(axis=0)
    weighted = (centres - origin) * axes
    # The last row meets a column of ones, so that one product gives x·c − |c|²/2.
    matrix = np.vstack([(weighted * axes).T, -0.5 * np.einsum("ij,ij->i", weighted, weighted)])
    owners, block = np.empty(len(vectors), np.int64), np.ones((_BLOCK_ROWS, len(axes) + 1), np.float32)
    for start in range(0, len(vectors), _BLOCK_ROWS):
        progress(start / len(vectors))
        some = vectors[start : start + _BLOCK_ROWS]
        np.subtract(some, origin, out=block[: len(some), :-1])
        owners[start : start + _BLOCK_ROWS] = (block[: len(some)] @ matrix).argmax(axis=1)
    return owners


def calibrated(cells: Cells, vectors: Vectors, geometry: Geometry) -> Cells:
    """Sets the budget that finds nearly all true neighbours of trial queries, under this very metric."""
    queries = vectors[np.random.default_rng(0).permutation(len(vectors))[:_TRIAL_QUERIES]]
    # A part of the rows tells the truth well enough, unless the neighbours are spread that far.
    halves = half_squares_of(vectors, ()) if geometry.is_euclidean else None
    for depth in (len(vectors) // 16, len(vectors) // 4, len(vectors)):
        needs = np.concatenate([_rows_needed(cells, vectors, halves, geometry, q, depth) for q in queries])
        if (budget := int(np.quantile(needs, _TRIAL_RECALL))) < depth / 2:
            break
    return replace(cells, budget=max(budget, LEAST_BUDGET))


def _rows_needed(
    cells: Cells, vectors: Vectors, halves: Vectors | None, geometry: Geometry, query: Vectors, depth: int
) -> Ids:
    """For each true neighbour, how many rows a search measures before it reaches that one's cell."""
    measure = Measure(partial(geometry.between, query), query[None], is_euclidean=geometry.is_euclidean)
    order, ends = cells.by_nearness(measure, depth)
    pieces = map(slice, cells.starts[order].tolist(), cells.starts[order + 1].tolist())
    if halves is None:
        distances = np.concatenate([geometry.between(query, vectors[piece]) for piece in pieces])
    else:
        distances = np.concatenate([halves[piece] - vectors[piece].dot(query) for piece in pieces])
    count = min(_TRIAL_NEIGHBOURS, len(distances))
    nearest = np.argpartition(distances, count - 1)[:count]
    needed: Ids = np.concatenate([[0], ends])[ends.searchsorted(nearest, "right")] + 1
    return needed
