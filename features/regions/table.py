"""Holds the signs and colours of a library's regions in memory, and shortlists them for a direction.

There are no cells to fit or to rebuild. A first look counts the differing bits among a third of each region's
signs, and leaves a few percent. A second counts them among all, and a third weighs each by the direction.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from likewise.features.descriptors.jit import kernel
from likewise.features.regions.codes import COLOURS, COUNT, WORDS, Floats, Regions, roughly_seen, words_of

Rows = NDArray[np.int64]
Flags = NDArray[np.bool_]
Words = NDArray[np.uint64]

_GROWTH = 1.5
_SECOND_LOOK, _FEWEST_FOR_A_SECOND_LOOK = 0.02, 20_000
_ALL = 2 * 64  # a cut that every region passes
_USUAL_COLOURS = 0.2  # the length of their weights, beside about 1 for what is seen
_SAMPLE = 300  # pictures
_ROWS_AT_ONCE = 256  # whose words stay in the processor's cache
_BLOCK = 4_096  # regions that are decoded at once


@dataclass(frozen=True, eq=False)
class RegionTable:
    """A row is a picture. A place is a region: its row times `COUNT`, plus its number there.

    Threads share a table without a lock. One with more rows takes over its arrays and writes beyond its end,
    so only the latest may be extended.
    """

    ids: Rows  # by row
    is_alive: Flags
    _first_signs: Words  # (2, places), so that a word of all regions lies together
    _other_signs: Words  # (places, WORDS − 2)
    _colours: NDArray[np.uint8]  # (places, COLOURS)

    @classmethod
    def with_room(cls, pictures: int) -> Self:
        """Makes an empty table. Its room takes no memory until it is used."""
        places = int(_GROWTH * pictures) * COUNT
        signs = np.empty((2, places), np.uint64), np.empty((places, WORDS - 2), np.uint64)
        return cls(
            np.empty(0, np.int64), np.empty(0, np.bool_), *signs, np.empty((places, COLOURS), np.uint8)
        )

    def extended(self, ids: Sequence[int], regions: Regions) -> Self:
        start, end = len(self.ids) * COUNT, (len(self.ids) + len(ids)) * COUNT
        table, flat = self, regions.ravel()
        if end > len(self._colours):
            table = self.with_room(end // COUNT)
            table._first_signs[:, :start] = self._first_signs[:, :start]
            table._other_signs[:start] = self._other_signs[:start]
            table._colours[:start] = self._colours[:start]
        table._first_signs[:, start:end] = flat["signs"][:, :2].T
        table._other_signs[start:end], table._colours[start:end] = flat["signs"][:, 2:], flat["colours"]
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

    def shortlist(self, seen: Floats, colours: Floats, count: int, allowed: Flags) -> Rows:
        """Lists the places of `count` or more regions that score highest in allowed rows, best first.

        A region scores by its products with `seen` and `colours`.
        """
        # The first two looks know no colours, so they leave more the more that those count.
        widening = max(float(colours @ colours) / _USUAL_COLOURS**2, 1)
        places = self._nearest_signs(
            seen, min(int(widening * count), count + _FEWEST_FOR_A_SECOND_LOOK), allowed
        )
        signs = np.hstack([self._first_signs[:, places].T, self._other_signs.take(places, axis=0)])
        scores = self._colours.take(places, axis=0) @ (colours / 255)
        for start in range(0, len(places), _BLOCK):
            scores[start : start + _BLOCK] += roughly_seen(signs[start : start + _BLOCK]) @ seen
        return places[np.argsort(-scores)]

    def _nearest_signs(self, seen: Floats, count: int, allowed: Flags) -> Rows:
        # A sign says little where the direction is short.
        sizes = abs(seen)
        least, large = np.sort(sizes)[[len(sizes) // 3, 3 * len(sizes) // 4]]
        signs, telling, strong = words_of(np.array([seen > 0, sizes > least, sizes > large]))
        size, found = len(allowed) * COUNT, np.zeros(1, np.int64)
        places, totals = np.empty(size, np.uint32), np.empty(size, np.uint16)
        look = partial(_look, self._first_signs, self._other_signs, allowed, signs, telling, strong)
        look(cut := self._cut(signs, telling, 4 * count, allowed), places, totals, found)
        if found[0] < count and cut < _ALL:  # The sample misled, as many equal pictures can make it.
            look(_ALL, places, totals, found)
        totals = totals[: found[0]]
        near = np.flatnonzero(totals <= np.bincount(totals).cumsum().searchsorted(count))
        return places[near[np.argsort(totals[near], kind="stable")[:count]]].astype(np.int64)

    def _cut(self, signs: Words, telling: Words, fewest: int, allowed: Flags) -> int:
        """Tells from a sample how many bits may differ at the first look."""
        rows = np.flatnonzero(allowed)
        share = max(_SECOND_LOOK, max(_FEWEST_FOR_A_SECOND_LOOK, fewest) / max(len(rows) * COUNT, 1))
        if share >= 1:
            return _ALL
        sample = self._first_signs.take(places_of(rows[:: len(rows) // _SAMPLE + 1]), axis=1)
        gaps = np.add(*np.bitwise_count((sample ^ signs[:2, None]) & telling[:2, None]))
        # The nearest cut, since each further bit lets half as many again pass.
        return int(abs(np.bincount(gaps).cumsum() - share * len(gaps)).argmin())


def places_of(rows: Rows) -> Rows:
    return (rows[:, None] * COUNT + np.arange(COUNT)).ravel()


@kernel("void(u8[:, ::1], u8[:, ::1], b1[::1], u8[::1], u8[::1], u8[::1], i8, u4[::1], u2[::1], i8[::1])")
def _look(
    first: Words,
    others: Words,
    allowed: Flags,
    signs: Words,
    telling: Words,
    strong: Words,
    cut: int,
    places: NDArray[np.uint32],
    totals: NDArray[np.uint16],
    found: Rows,
) -> None:
    """Writes the allowed places that pass the first look, their totals of the second, and their number."""

    def ones(x: np.uint64) -> np.uint64:
        # The compiler knows this for a count of bits, and uses the processor's own.
        x = x - ((x >> np.uint64(1)) & np.uint64(0x5555555555555555))
        x = (x & np.uint64(0x3333333333333333)) + ((x >> np.uint64(2)) & np.uint64(0x3333333333333333))
        x = (x + (x >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
        return (x * np.uint64(0x0101010101010101)) >> np.uint64(56)

    def weighed(word: np.uint64, n: int) -> np.uint64:
        return ones((word ^ signs[n]) & telling[n]) + ones((word ^ signs[n]) & strong[n])

    # Unsigned places spare numba's test for negative indices.
    per_row, kept, one = len(places) // max(len(allowed), 1), np.uint64(0), np.uint64(1)
    signs_a, signs_b, telling_a, telling_b = signs[0], signs[1], telling[0], telling[1]
    passes = np.empty(_ROWS_AT_ONCE * per_row, np.uint8)
    by_eights = passes.view(np.uint64)
    for row in range(0, len(allowed), _ROWS_AT_ONCE):
        rows, start = allowed[row : row + _ROWS_AT_ONCE], row * per_row
        a, b = first[0][start : start + len(rows) * per_row], first[1][start:]
        for n in range(len(a)):
            gap = ones((a[n] ^ signs_a) & telling_a) + ones((b[n] ^ signs_b) & telling_b)
            passes[n] = np.int64(gap) <= cut
        passes[len(a) :] = 0
        for n in range(len(rows)):
            if not rows[n]:
                passes[n * per_row : (n + 1) * per_row] = 0
        # Few pass, so 64 flags become one word, of which only the set bits are visited.
        for n in range(0, len(by_eights), 8):
            flags = np.uint64(0)
            for eight in range(8):
                flags |= by_eights[n + eight] << np.uint64(eight)
            while flags:
                bit, flags = np.int64(ones((flags - one) & ~flags)), flags & (flags - one)
                at = np.uint32(8 * (n + bit % 8) + bit // 8)
                places[kept], totals[kept] = start + at, weighed(a[at], 0) + weighed(b[at], 1)
                kept += one
    for n in range(kept):
        words = others[places[n]]
        totals[n] += weighed(words[0], 2) + weighed(words[1], 3) + weighed(words[2], 4) + weighed(words[3], 5)
    found[0] = kept
