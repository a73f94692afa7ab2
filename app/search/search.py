"""Ranks the library for a query: candidates, filter, hits."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, cast

import numpy as np
import sqlalchemy as sa

from likewise.app.core.cache import RevisionCache
from likewise.app.core.lookups import require_consistent
from likewise.app.images.backfill import Backfill
from likewise.app.search.queries import Query
from likewise.app.search.scoring import Scorer, Undescribed, scorer_for
from likewise.app.search.view import View, Views
from likewise.storage.arrays import Ids, Vectors
from likewise.storage.index.base import Found, Index, Measure
from likewise.storage.records import catalogue, images, listing
from likewise.storage.records.listing import ImageFilter

_FEW = 5_000
_MOST_CANDIDATES = 2_000


@dataclass(frozen=True)
class FilteredSearch:
    view: View
    index: Index
    measure: Measure
    wanted: ImageFilter
    cache: RevisionCache

    def nearest(self, k: int, exclude: Ids) -> Found:
        tx, library, key = self.view.tx, self.view.library, ("matching", self.wanted)
        if self.wanted.is_empty:
            return self.index.search(self.measure, k, exclude=exclude)
        among = self.cache.get(library, key)
        if among is None:
            among = listing.matching_if_few(tx, self.wanted, _FEW)
        if among is None:
            # Many pass, and usually enough of them lie near the query.
            if found := self._among_the_nearest(2 * k, k, exclude):
                return found
            search_where = getattr(self.index, "search_where", None)  # of an index in the database
            # Reading them all pays only for a filter that is used again.
            is_new = not self.cache.get(library, ("tried", self.wanted))
            self.cache.get_or_compute(library, ("tried", self.wanted), lambda: True)
            if (is_new or search_where) and (found := self._among_the_nearest(16 * k, k, exclude)):
                return found
            if search_where:
                return cast("Found", search_where(self.measure, k, exclude, self.wanted))
            among = self.cache.get_or_compute(library, key, lambda: listing.matching(tx, self.wanted))
        return self.index.search(self.measure, k, exclude=exclude, among=among)

    def _among_the_nearest(self, count: int, k: int, exclude: Ids) -> Found | None:
        if count > _MOST_CANDIDATES:
            return None
        ids, distances = self.index.search(self.measure, count, exclude=exclude)
        passes = listing.passing(self.view.tx, self.wanted, ids)
        return (ids[passes][:k], distances[passes][:k]) if passes.sum() >= k else None


def nearest_of_each_group(
    tx: sa.Connection, search: Callable[[int, Ids], tuple[Ids, Vectors]], k: int, excluded: list[int]
) -> tuple[Ids, Vectors]:
    """`search(k, exclude)` ranks images. An image without a group is a group of its own.

    The groups of `excluded` images are left out whole, so that a later page repeats no product.
    """
    left_out = {*excluded, *catalogue.group_mates(tx, excluded)}
    chosen: dict[int, float] = {}
    while len(chosen) < k:
        asked = 3 * (k - len(chosen))
        ids, distances = search(asked, np.fromiter(left_out, np.int64))
        briefs, groups = images.briefs(tx, ids.tolist()), set[str | None]()
        for image_id, distance in zip(ids.tolist(), distances.tolist(), strict=True):
            group = briefs[image_id].group if image_id in briefs else None
            if len(chosen) < k and (group is None or group not in groups):
                chosen[image_id] = distance
                groups.add(group)
        if len(ids) < asked or len(chosen) == k:
            break
        left_out |= {*ids.tolist(), *catalogue.group_mates(tx, ids.tolist())}
    return np.fromiter(chosen, np.int64), np.fromiter(chosen.values(), np.float32)


_TIMEOUT_SECONDS = 0.25


@dataclass(frozen=True)
class SearchRequest:
    query: Query
    lens: str
    k: int
    exclude: Sequence[int] = ()
    relevant: Sequence[int] = ()
    irrelevant: Sequence[int] = ()
    metric_version: int | None = None  # None for the active one
    wanted: ImageFilter = field(default_factory=ImageFilter)
    one_per_group: bool = False
    exact: bool = False


class Hit(NamedTuple):
    id: int
    distance: float
    closeness: float
    image: images.Brief


@dataclass(frozen=True)
class Ranking:
    lens: str
    metric_version: int
    items: list[Hit]


@dataclass(frozen=True)
class Search:
    views: Views
    backfill: Backfill
    cache: RevisionCache
    turns: threading.Semaphore

    def rank(self, request: SearchRequest) -> Ranking:
        """Threads that all run at once spend half their time passing on the interpreter's lock. So they take
        turns, but none waits long behind a slow search.
        """
        require_consistent(request.relevant, request.irrelevant)
        has_turn = self.turns.acquire(timeout=_TIMEOUT_SECONDS)
        try:
            return self._ranked(request)
        finally:
            if has_turn:
                self.turns.release()

    def _ranked(self, request: SearchRequest) -> Ranking:
        read = partial(
            self.views.read, request.lens, request.metric_version, partial(_rank, request, self.cache)
        )
        try:
            return read()
        except Undescribed as lack:
            self.backfill.complete_examples(lack.examples, lack.descriptors)
        return read()


def _rank(request: SearchRequest, cache: RevisionCache, view: View) -> Ranking | None:
    """None if the snapshot is ahead of the view in a way that matters."""
    marks = dict.fromkeys(request.relevant, True) | dict.fromkeys(request.irrelevant, False)
    if (asked := scorer_for(view, request.query, marks, remembering=request.metric_version != 0)) is None:
        return None
    tx, snapshot = view.tx, asked.snapshot
    measure = replace(asked.measure, exact=True) if request.exact else asked.measure
    nearest = FilteredSearch(view, snapshot.index, measure, request.wanted, cache).nearest
    excluded = [*asked.own_ids, *request.exclude]
    if request.one_per_group:
        ids, distances = nearest_of_each_group(tx, nearest, request.k, excluded)
    else:
        ids, distances = nearest(request.k, np.array(excluded, np.int64))
    briefs = images.briefs(tx, ids.tolist())
    if len(briefs) < len(ids) and view.is_behind():
        return None
    found = zip(ids.tolist(), distances.tolist(), _closeness(asked, distances), strict=True)
    hits = [Hit(i, distance, close, briefs[i]) for i, distance, close in found if i in briefs]
    return Ranking(view.lens.name, view.version.version, hits)


def _closeness(asked: Scorer, distances: Vectors) -> list[float]:
    """1 at the distance of a perfect result, and 0 at that of the median image."""
    if not len(distances):
        return []
    best, ordinary = asked.best_distance, _median(asked.measure.distances(asked.snapshot.background))
    shares = 1 - (distances.astype(np.float64) - best) / max(ordinary - best, 1e-6)
    rounded: list[float] = shares.clip(0, 1).round(4).tolist()
    return rounded


def _median(values: Vectors) -> float:
    """numpy's own takes ten times as long for so few."""
    ordered = np.sort(values)
    return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2
