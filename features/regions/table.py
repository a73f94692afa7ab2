"""Holds a library's regions in memory, and shortlists them for a direction by counting differing bits.

There are no cells to fit or to rebuild: a first look at a third of each region's signs leaves a few percent,
and a second look at all of them leaves the shortlist.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from likewise.features.regions.codes import COUNT, REGION, WORDS, Floats, Regions, words_of

Rows = NDArray[np.int64]
Flags = NDArray[np.bool_]

_FIRST_WORDS = 2
_REST = np.dtype([(name, REGION[name]) for name in ("large", "colours", "box")])
_GROWTH = 1.5
_BLOCK = 32_768  # regions, whose words stay in the processor's cache
_SECOND_LOOK, _FEWEST_FOR_A_SECOND_LOOK = 0.05, 50_000
_STRIDE = 37  # of the sample that tells where to cut; it shares no factor with `COUNT`
_LEFT_OUT = 255


@dataclass(frozen=True, eq=False)
class RegionTable:
    """A row is a picture. A place is a region: its row times `COUNT`, plus its number there.

    Threads share a table without a lock. One with more rows takes over its arrays and writes beyond its end,
    so only the latest may be extended.
    """

    ids: Rows  # by row
    is_alive: Flags
    _first_signs: NDArray[np.uint64]  # (words, places), so that a word of all regions lies together
    _other_signs: NDArray[np.uint64]  # (places, words)
    _rest: NDArray[np.void]

    @classmethod
    def with_room(cls, pictures: int) -> Self:
        """Makes an empty table. Its room takes no memory until it is used."""
        places = int(_GROWTH * pictures) * COUNT
        signs = np.empty((_FIRST_WORDS, places), "<u8"), np.empty((places, WORDS - _FIRST_WORDS), "<u8")
        return cls(np.empty(0, np.int64), np.empty(0, np.bool_), *signs, np.empty(places, _REST))

    def extended(self, ids: Sequence[int], regions: Regions) -> Self:
        start, end = len(self.ids) * COUNT, (len(self.ids) + len(ids)) * COUNT
        table, flat = self, regions.ravel()
        if end > len(self._rest):
            table = self.with_room(end // COUNT)
            table._first_signs[:, :start] = self._first_signs[:, :start]
            table._other_signs[:start], table._rest[:start] = self._other_signs[:start], self._rest[:start]
        table._first_signs[:, start:end] = flat["signs"][:, :_FIRST_WORDS].T
        table._other_signs[start:end] = flat["signs"][:, _FIRST_WORDS:]
        table._rest[start:end] = flat[list(_REST.names or ())]
        is_alive = np.concatenate([self.is_alive, np.ones(len(ids), np.bool_)])
        return replace(table, ids=np.concatenate([self.ids, np.array(ids, np.int64)]), is_alive=is_alive)

    @cached_property
    def _by_id(self) -> tuple[Rows, Rows]:
        rows = np.flatnonzero(self.is_alive)
        rows = rows[np.argsort(self.ids[rows])]
        return self.ids[rows], rows

    @property
    def alive_ids(self) -> Rows:
        return self._by_id[0]

    def rows_of(self, ids: Rows) -> Rows:
        """Finds the rows of those of `ids` that it has, in the order given."""
        known, rows = self._by_id
        if not len(known):
            return rows
        places = known.searchsorted(ids).clip(max=len(known) - 1)
        found: Rows = rows[places[known[places] == ids]]
        return found

    def regions(self, rows: Rows) -> Regions:
        """Gives the regions of n pictures, as (n, COUNT)."""
        return self.at(places_of(rows)).reshape(-1, COUNT)

    def at(self, places: Rows) -> Regions:
        regions = np.empty(len(places), REGION)
        regions["signs"] = np.hstack([self._first_signs[:, places].T, self._other_signs.take(places, axis=0)])
        regions[list(_REST.names or ())] = self._rest.take(places)
        return regions

    def shortlist(self, direction: Floats, count: int, allowed: Flags) -> Rows:
        """Picks the places of about the `count` regions that lie furthest in a direction, in allowed rows."""
        among = int(allowed.sum()) * COUNT
        if among <= count:
            return places_of(np.flatnonzero(allowed))
        signs, sizes = words_of(direction > 0), abs(direction)
        # A sign says little where the direction is short.
        telling, strong = (words_of(sizes > size) for size in np.quantile(sizes, (0.35, 0.75)))
        wide = max(int(_SECOND_LOOK * among), _FEWEST_FOR_A_SECOND_LOOK, 4 * count)
        if among <= 2 * wide:
            places = places_of(np.flatnonzero(allowed))
        else:
            gaps = self._first_look(signs, telling)
            gaps.reshape(-1, COUNT)[np.flatnonzero(~allowed)] = _LEFT_OUT
            below = np.bincount(gaps[::_STRIDE], minlength=_LEFT_OUT)[:_LEFT_OUT].cumsum()
            places = np.flatnonzero(gaps <= min(int(below.searchsorted(wide / _STRIDE)), _LEFT_OUT - 1))
        totals, others = np.zeros(len(places), np.uint16), self._other_signs.take(places, axis=0)
        for n, word in enumerate([*(row.take(places) for row in self._first_signs), *others.T]):
            differing = word ^ signs[n]
            totals += np.bitwise_count(differing & telling[n]) + np.bitwise_count(differing & strong[n])
        return places[totals <= np.bincount(totals).cumsum().searchsorted(count)]

    def _first_look(self, signs: NDArray[np.uint64], telling: NDArray[np.uint64]) -> NDArray[np.uint8]:
        gaps, scratch = np.zeros(len(self.ids) * COUNT, np.uint8), np.empty(_BLOCK, np.uint64)
        for start in range(0, len(gaps), _BLOCK):
            part = gaps[start : start + _BLOCK]
            for n, words in enumerate(self._first_signs):
                differing = np.bitwise_xor(
                    words[start : start + len(part)], signs[n], out=scratch[: len(part)]
                )
                differing &= telling[n]
                part += np.bitwise_count(differing)
        return gaps


def places_of(rows: Rows) -> Rows:
    return (rows[:, None] * COUNT + np.arange(COUNT)).ravel()
