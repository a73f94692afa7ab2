"""Searches a lens's index and that of its aspects as one."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from likewise.storage.arrays import Ids, Vectors
from likewise.storage.index.base import NO_IDS, Found, Index, Measure, Subset, nearest_first

_CANDIDATES_A_HIT = 5
_FEWEST_CANDIDATES = 100


@dataclass(frozen=True)
class BlendedIndex:
    """Holds the images that both indexes have, with their two vectors side by side.

    It serves one search, whose distance is a `blend` of a measure in each index.
    """

    indexes: tuple[Index, Index]
    measures: tuple[Measure, Measure]
    blend: Callable[[Vectors, Vectors], Vectors]
    size: int  # at least that of either index
    is_exact: bool

    @property
    def measure(self) -> Measure:
        first, second = self.measures
        width = first.seeds.shape[1]

        def distances(vectors: Vectors) -> Vectors:
            return self.blend(first.distances(vectors[:, :width]), second.distances(vectors[:, width:]))

        return Measure(distances, np.hstack([first.seeds, second.seeds]), is_plain=False)

    def search(self, measure: Measure, k: int, *, exclude: Ids = NO_IDS, among: Ids | None = None) -> Found:
        return self._nearest(
            lambda index, own, count: index.search(own, count, exclude=exclude, among=among), measure, k
        )

    def search_where(self, measure: Measure, k: int, exclude: Ids, subset: Subset) -> Found:
        return self._nearest(
            lambda index, own, count: index.search_where(own, count, exclude, subset), measure, k
        )

    def lookup(self, ids: Ids) -> Found:
        return self._widened(*self.indexes[0].lookup(ids))

    def sample(self, count: int) -> Found:
        return self._widened(*self.indexes[0].sample(count))

    def _nearest(self, search: Callable[[Index, Measure, int], Found], measure: Measure, k: int) -> Found:
        """Blends the distances of all images, or if it need not be exact, of the nearest in either index."""
        exact = self.is_exact or measure.exact
        count = max(self.size, k) if exact else max(_CANDIDATES_A_HIT * k, _FEWEST_CANDIDATES)
        first, second = (
            search(index, replace(own, exact=exact), count)
            for index, own in zip(self.indexes, self.measures, strict=True)
        )
        if exact:
            ids, in_first, in_second = np.intersect1d(first[0], second[0], return_indices=True)
            return nearest_first(ids, self.blend(first[1][in_first], second[1][in_second]), k)
        ids, vectors = self.lookup(np.union1d(first[0], second[0]))
        return nearest_first(ids, measure.distances(vectors), k)

    def _widened(self, ids: Ids, vectors: Vectors) -> Found:
        found, more = self.indexes[1].lookup(ids)
        return found, np.hstack([vectors[np.isin(ids, found)], more])
