"""The index that a process holds itself: exact while it is small, and sorted into cells beyond that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from likewise.storage.arrays import Ids, Vectors
from likewise.storage.index import mixes
from likewise.storage.index.base import (
    NO_IDS,
    Distances,
    Found,
    Geometry,
    Measure,
    Subset,
    half_squares_of,
    nearest_first,
    places_in,
    sampled,
)
from likewise.storage.index.ivf import Cells, calibrated, find_centres, nearest_centres, starts_of

EXACT_UP_TO = 30_000
_FEWEST_CHANGES_TO_COMPACT = 1_000
_BLOCK_ROWS = 1_024  # stays in the processor's cache between being gathered and being measured
_USUAL_K = 20
# Marks draw results from around several images, and from between them.
_REFINEMENT_REACH = 1.5
_SAMPLE_STOCK = 8_192
_ROUNDING = 2e-5  # of a squared distance that comes from products, as a fraction of the squared lengths

Progress = Callable[[float], None]


@dataclass(frozen=True, eq=False)
class Segment:
    ids: Ids  # by row
    vectors: Vectors
    half_squares: Vectors  # half of each row's squared length, by block if there are any
    ascending_ids: Ids
    rows_by_id: Ids  # the row of each of `ascending_ids`
    sortings: Sequence[Cells] = ()  # the cells that the rows lie in, and then those of each block
    blocks: tuple[int, ...] = ()

    @classmethod
    def of(
        cls, ids: Ids, vectors: Vectors, sortings: Sequence[Cells] = (), blocks: tuple[int, ...] = ()
    ) -> Self:
        order = np.argsort(ids)
        return cls(ids, vectors, half_squares_of(vectors, blocks), ids[order], order, sortings, blocks)

    @property
    def cells(self) -> Cells | None:
        return self.sortings[0] if self.sortings else None

    @cached_property
    def sample_stock(self) -> Ids:
        return sampled(self.ids, _SAMPLE_STOCK)

    def find(self, ids: Ids) -> tuple[NDArray[np.bool_], Ids]:
        """Tells which of `ids` are here, and the rows of those."""
        found, places = places_in(self.ascending_ids, ids)
        return found, self.rows_by_id[places]

    def scan(self, measure: Measure, k: int, among: Ids | None) -> Found:
        """Finds the nearest ids and their distances: at least 2 `k` if there are so many, in no order."""
        (cells, budget), count = self._plan(measure, k), 2 * k + 16
        spans: Sequence[tuple[int, int]] = ()
        if among is not None and len(among) <= min(2 * budget, len(self.ids)):
            rows = self.find(among)[1]
        elif among is not None and cells and budget < len(self.ids):
            rows = self._nearest_passing(cells, measure, budget, among)
        elif among is not None:
            rows = np.flatnonzero(places_in(among, self.ids)[0])
        elif cells and budget < len(self.ids):
            nearest = np.sort(cells.by_nearness(measure, budget)[0])
            rows, spans = cells.rows(nearest), cells.spans(nearest)
        else:
            rows, spans = np.arange(len(self.ids)), [(0, len(self.ids))]
        if len(rows) > count and (products := measure.products(self.blocks)):
            rows = rows[self._euclidean_shortlist(*products, rows, spans, count)]
        elif len(rows) > 2 * count and measure.rough and budget < len(self.ids):
            kept = 2 * count
            rows = rows[np.argpartition(self._measured(measure.rough, rows), kept)[:kept]]
        return self.ids[rows], self._measured(measure.distances, rows)

    def _plan(self, measure: Measure, k: int) -> tuple[Cells | None, int]:
        """Picks the cells to search, and how many rows to measure."""
        if self.cells is None or measure.exact:
            return None, len(self.ids)
        cells, budget = self.cells, self.cells.budget
        if self.blocks and measure.shares is not None:
            cells, budget = mixes.cheapest(self.sortings, measure.shares)
        reach = max(k / _USUAL_K, 1) ** 0.4 * (1 if measure.is_plain else _REFINEMENT_REACH)
        return cells, max(int(budget * reach), 4 * k)

    def _measured(self, distances: Distances, rows: Ids) -> Vectors:
        blocks = [rows[start : start + _BLOCK_ROWS] for start in range(0, max(len(rows), 1), _BLOCK_ROWS)]
        return np.concatenate([distances(self.vectors.take(block, axis=0)) for block in blocks])

    def _euclidean_shortlist(
        self, query: Vectors, shares: Vectors | None, rows: Ids, spans: Sequence[tuple[int, int]], count: int
    ) -> Ids:
        """Picks the nearest rows by products, and all that rounding might have put behind the cut."""
        if spans:
            products = np.concatenate([self.vectors[start:end].dot(query) for start, end in spans])
        else:
            products = self._measured(lambda vectors: vectors.dot(query), rows)
        halves = self.half_squares.take(rows, axis=0)
        scores = (halves if shares is None else halves @ shares) - products
        # With shares, the blocks have unit length.
        length = float(query @ query) if shares is None else 1.0
        cut = float(np.partition(scores, count)[count])
        return np.flatnonzero(scores <= cut + _ROUNDING * (length + abs(cut)))

    def _nearest_passing(self, cells: Cells, measure: Measure, budget: int, among: Ids) -> Ids:
        """Rows of the nearest cells, until `budget` of them have passed the filter."""
        # A table costs a byte an id, and answers many times faster than a binary search.
        passes = np.zeros(among[-1] + 2, np.bool_)
        passes[among] = True
        order, ends = cells.by_nearness(measure)
        parts, start, end = list[Ids](), 0, int(ends.searchsorted(budget)) + 1
        while start < len(order) and sum(map(len, parts)) < budget:
            rows = cells.rows(order[start:end])
            parts.append(rows[passes.take(self.ids[rows], mode="clip")])
            start, end = end, 2 * end
        return np.concatenate(parts)[: 2 * budget]


@dataclass(frozen=True, eq=False)
class LocalIndex:
    """Changes gather beside the main vectors, so that one costs the same in any library."""

    main: Segment
    recent: Segment
    dead: Ids = field(default_factory=NO_IDS.copy)  # ascending ids of main rows that no longer count

    @classmethod
    def build(
        cls, ids: Ids, vectors: Vectors, geometry: Geometry | None = None, progress: Progress = lambda _: None
    ) -> Self:
        """Indexes the vectors. Without a `geometry`, the index is exact at any size."""
        nothing = Segment.of(NO_IDS, vectors[:0].copy())
        blocks = geometry.blocks if geometry else ()
        if geometry is None or len(ids) <= EXACT_UP_TO:
            return cls(Segment.of(ids, vectors, (), blocks), nothing)
        step = 0.1 if blocks else 0.2
        centres = find_centres(vectors, geometry.axes, lambda done: progress(step * done))
        owners = nearest_centres(
            vectors, centres, geometry.axes, lambda done: progress(step * (1 + 3.5 * done))
        )
        order = np.argsort(owners, kind="stable")
        cells, vectors = Cells(centres, starts_of(owners, len(centres)), 0, len(ids)), vectors[order]
        if blocks:
            sortings = mixes.sortings_for(cells, vectors, blocks, lambda done: progress(0.45 + 0.45 * done))
        else:
            sortings = [calibrated(cells, vectors, geometry)]
        return cls(Segment.of(ids[order], vectors, sortings, blocks), nothing)

    def search(self, measure: Measure, k: int, *, exclude: Ids = NO_IDS, among: Ids | None = None) -> Found:
        wanted = k + len(exclude)
        ids, distances = self.main.scan(measure, wanted, among)
        if len(self.dead):
            # Deleted images may have used up the scan, as when a whole neighbourhood was cleared out.
            if 2 * (dead := places_in(self.dead, ids)[0]).sum() > len(ids):
                ids, distances = self.main.scan(measure, wanted + len(self.dead), among)
                dead = places_in(self.dead, ids)[0]
            ids, distances = ids[~dead], distances[~dead]
        if len(self.recent.ids):
            more = self.recent.scan(measure, wanted, among)
            ids, distances = np.concatenate([ids, more[0]]), np.concatenate([distances, more[1]])
        return nearest_first(ids, distances, k, exclude)

    def search_where(self, measure: Measure, k: int, exclude: Ids, subset: Subset) -> Found:
        return self.search(measure, k, exclude=exclude, among=subset.ids())

    def lookup(self, ids: Ids) -> Found:
        vectors = np.empty((len(ids), self.main.vectors.shape[1]), np.float32)
        found, rows = self.main.find(ids)
        vectors[found] = self.main.vectors[rows]
        if self.changes:
            is_recent, rows = self.recent.find(ids)
            vectors[is_recent] = self.recent.vectors[rows]
            found = is_recent | (found & ~places_in(self.dead, ids)[0])
        return ids[found], vectors[found]

    def sample(self, count: int) -> Found:
        alive = _alive(self.main.sample_stock, self.dead)
        if len(alive) < count:
            alive = _alive(self.main.ids, self.dead)
        return self.lookup(sampled(np.concatenate([alive, self.recent.ids]), count))

    def changed(self, removed: Ids, ids: Ids, vectors: Vectors) -> Self:
        """Returns an index without `removed`, and with `ids` added or replaced."""
        stale = np.union1d(removed, ids)
        kept = ~places_in(stale, self.recent.ids)[0]
        recent = (
            np.concatenate([self.recent.ids[kept], ids]),
            np.concatenate([self.recent.vectors[kept], vectors]),
        )
        return type(self)(
            self.main, Segment.of(*recent), np.union1d(self.dead, stale[self.main.find(stale)[0]])
        )

    @property
    def changes(self) -> int:
        return len(self.recent.ids) + len(self.dead)

    @property
    def needs_compaction(self) -> bool:
        return self.changes >= max(_FEWEST_CHANGES_TO_COMPACT, len(self.main.ids) // 200)

    def compacted(self, geometry: Geometry | None) -> Self:
        """Sorts the changes in. The cells stay until the library has doubled or halved since their fit."""
        alive, cells = np.flatnonzero(~places_in(self.dead, self.main.ids)[0]), self.main.cells
        ids = np.concatenate([self.main.ids[alive], self.recent.ids])
        if geometry is None or cells is None or not cells.fitted_to / 2 < len(ids) < 2 * cells.fitted_to:
            return self.build(ids, self._arranged(alive, np.arange(len(ids))), geometry)
        added = nearest_centres(self.recent.vectors, cells.centres, geometry.axes)
        order = np.argsort(owners := np.concatenate([cells.owners()[alive], added]), kind="stable")
        sortings = [cells.holding(owners)]
        for block, one in enumerate(self.main.sortings[1:]):
            sortings.append(mixes.with_changes(one, block, alive, self.recent.vectors, order))
        main = Segment.of(ids[order], self._arranged(alive, order), sortings, self.main.blocks)
        return type(self)(main, Segment.of(NO_IDS, self.recent.vectors[:0].copy()))

    def _arranged(self, alive: Ids, order: Ids) -> Vectors:
        """Copies the `alive` main rows and then the recent ones, once, into this `order`."""
        if not len(alive):
            return self.recent.vectors[order]
        vectors, is_recent = self.main.vectors[alive.take(order, mode="clip")], order >= len(alive)
        vectors[is_recent] = self.recent.vectors[order[is_recent] - len(alive)]
        return vectors


def _alive(ids: Ids, dead: Ids) -> Ids:
    return ids[~places_in(dead, ids)[0]]
