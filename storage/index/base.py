"""Nearest-neighbour search over embedded vectors, under whatever distance the caller brings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from likewise.storage.arrays import Ids, Vectors
from likewise.storage.records.listing import ImageFilter

Distances = Callable[[Vectors], Vectors]
Found = tuple[Ids, Vectors]

NO_IDS: Ids = np.empty(0, np.int64)
_FIBONACCI_HASH = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Geometry:
    """What an index may know of a metric."""

    between: Callable[[Vectors, Vectors], Vectors]  # from one vector to many
    axes: Vectors  # factors for the axes, after which a Euclidean distance stands in for `between`
    blocks: tuple[int, ...] = ()  # the widths of blocks of columns that each search weighs anew
    is_euclidean: bool = False


@dataclass(frozen=True)
class Measure:
    """What one search ranks by."""

    distances: Distances
    seeds: Vectors  # the nearest images lie around these
    is_plain: bool = True  # whether `distances` orders as the metric does from the only seed
    is_euclidean: bool = False  # whether it orders as the Euclidean distance does from that seed
    rough: Distances | None = None  # faster, and in nearly the same order among the nearest
    exact: bool = False
    shares: Vectors | None = None  # of the geometry's `blocks` in the squared distance

    def products(self, blocks: Sequence[int]) -> tuple[Vectors, Vectors | None] | None:
        """Gives a vector and `shares` if it orders as half of the squared lengths less products with that."""
        if blocks and self.shares is not None and self.is_plain:
            return self.seeds[0] * self.shares.repeat(blocks), self.shares
        return (
            (self.seeds[0], np.ones(len(blocks), np.float32) if blocks else None)
            if self.is_euclidean
            else None
        )


@dataclass(frozen=True)
class Subset:
    """The images that pass a filter, in the two forms that indexes can use."""

    wanted: ImageFilter
    ids: Callable[[], Ids]  # ascending; takes a pass over the library


class Index(Protocol):
    """Finds the nearest vectors. Threads search one without a lock."""

    def search(self, measure: Measure, k: int, *, exclude: Ids = NO_IDS, among: Ids | None = None) -> Found:
        """Finds the `k` nearest ids and their distances, ties by id. Both filters apply before the cut.

        `among` ascends. A large index may miss a few of the nearest, but never returns too few.
        """

    def search_where(self, measure: Measure, k: int, exclude: Ids, subset: Subset) -> Found:
        """Searches among a subset that may be most of the library."""

    def lookup(self, ids: Ids) -> Found:
        """Returns those of `ids` that are present, in the order given, and their vectors."""

    def sample(self, count: int) -> Found:
        """Returns up to `count` ids, ascending, and their vectors. The same ids give the same sample."""


def nearest_first(ids: Ids, distances: Vectors, k: int, exclude: Ids = NO_IDS) -> Found:
    """Sorts by distance and then by id, and keeps the first `k` that are not excluded."""
    if len(ids) > (wanted := k + len(exclude)):
        # Everything that ties with the last stays in, so that the id decides among them.
        near = distances <= np.partition(distances, wanted - 1)[wanted - 1]
        ids, distances = ids[near], distances[near]
    order = np.lexsort((ids, distances))[:wanted]
    if len(exclude):
        order = order[~places_in(np.sort(exclude), ids[order])[0]]
    return ids[order[:k]], distances[order[:k]]


def columns_of(blocks: Sequence[int]) -> list[slice]:
    return [slice(end - size, end) for size, end in zip(blocks, accumulate(blocks), strict=True)]


def half_squares_of(vectors: Vectors, blocks: Sequence[int]) -> Vectors:
    """Halves each row's squared length: in a column for each of the `blocks`, if there are any."""
    if blocks:
        return np.column_stack([half_squares_of(vectors[:, part], ()) for part in columns_of(blocks)])
    halves: Vectors = np.einsum("ij,ij->i", vectors, vectors) / 2
    return halves


def id_hashes(ids: Ids) -> Ids:
    return ((ids.view(np.uint64) * _FIBONACCI_HASH) >> np.uint64(1)).view(np.int64)


def sampled(ids: Ids, count: int) -> Ids:
    """Picks the ids with the lowest hashes: a change to the library changes little of the sample."""
    if len(ids) > count:
        ids = ids[np.argpartition(id_hashes(ids), count)[:count]]
    return np.sort(ids)


def places_in(ascending: Ids, ids: Ids) -> tuple[NDArray[np.bool_], Ids]:
    """Tells which of `ids` are among the `ascending` ones, and where those are."""
    if not len(ascending):
        return np.zeros(len(ids), np.bool_), NO_IDS
    places = np.minimum(ascending.searchsorted(ids), len(ascending) - 1)
    found: NDArray[np.bool_] = ascending[places] == ids
    return found, places[found]
