"""Ranks the library for a query: vector, candidates, filter, hits."""

import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from likewise.app.common.cache import RevisionCache
from likewise.app.common.errors import Conflict
from likewise.app.common.lookups import require_consistent, stored_query
from likewise.app.lenses.backfill import Backfill
from likewise.app.lenses.views import View, Views
from likewise.app.lenses.waiting import FEW_WAITING, networks_among, waiting_images
from likewise.app.search.queries import ImageQuery, Query
from likewise.app.search.scoring import Scorer, scorer_for
from likewise.app.shop.tiles import Tiles
from likewise.features.errors import ModelUnavailable
from likewise.storage.arrays import Ids, Vectors
from likewise.storage.db.base import Database
from likewise.storage.index.base import NO_IDS, Found, Index, Measure, Subset
from likewise.storage.records import catalogue, images, listing
from likewise.storage.records.listing import ImageFilter

_FEW = 5_000
_MOST_CANDIDATES = 2_000
_TURN_SECONDS = 0.25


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
    min_closeness: float = 0
    as_tiles: bool = False  # for a shop's visitor: each hit is one variant of one product
    named: Collection[str] = ()  # the SKUs and product ids that gave the query and `exclude`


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
    stand_in: bool = False
    waiting: int = 0  # images that were left out, as they wait for a network


@dataclass(frozen=True)
class Search:
    views: Views
    backfill: Backfill
    cache: RevisionCache
    turns: threading.Semaphore

    def rank(self, request: SearchRequest) -> Ranking:
        """Finds the images nearest to the request's query, under its lens."""
        require_consistent(request.relevant, request.irrelevant)
        # Threads that all run at once spend half their time passing on the interpreter's lock. So they
        # take turns, but none waits long behind a slow search.
        has_turn = self.turns.acquire(timeout=_TURN_SECONDS)
        try:
            ranking = self._rank(request)
        finally:
            if has_turn:
                self.turns.release()
        if not request.min_closeness:
            return ranking
        return replace(
            ranking, items=[hit for hit in ranking.items if hit.closeness >= request.min_closeness]
        )

    def _rank(self, request: SearchRequest) -> Ranking:
        view = self.views.current(request.lens, request.metric_version)
        if waiting := self._waiting(view):
            return self._rank_meanwhile(view, request, waiting)
        return self._rank_in(view, request)

    def _waiting(self, view: View) -> frozenset[int]:
        """Finds the images that the view's index lacks until a network has described them."""
        if not (networks := networks_among(view.version.fingerprints)):
            return frozenset()

        def find() -> frozenset[int]:
            with view.database.reading() as tx:
                return waiting_images(tx, view.lens, networks)

        return self.cache.get_or_compute(view.library, ("waiting", view.lens.id, *networks), find)

    def _rank_meanwhile(self, view: View, request: SearchRequest, waiting: frozenset[int]) -> Ranking:
        """Ranks while images wait for a network.

        Those that the search names, and those that the stand-in finds, are described now. If they are more
        than a few, or most of the library waits, the stand-in's own ranking is the answer.
        """
        rough = None
        if stand_in := self.views.stand_in(view):
            with suppress(Conflict):  # It cannot read words.
                rough = self._rank_in(stand_in, request)
        named = [*_images_of(view, request.query), *request.relevant, *request.irrelevant]
        found = [hit.id for hit in rough.items] if rough else []
        few = sorted(waiting) if len(waiting) <= FEW_WAITING else []
        urgent = [image for image in dict.fromkeys([*named, *found, *few]) if image in waiting]
        if rough and not few and (len(urgent) > FEW_WAITING or 2 * len(waiting) > view.library.image_count):
            return rough
        try:
            self.backfill.complete_images(urgent[:FEW_WAITING], networks_among(view.version.fingerprints))
        except ModelUnavailable:
            if rough:
                return rough
        view = self.views.current(request.lens, request.metric_version)
        return replace(self._rank_in(view, request), waiting=len(self._waiting(view)))

    def _rank_in(self, view: View, request: SearchRequest) -> Ranking:
        marks = dict.fromkeys(request.relevant, True) | dict.fromkeys(request.irrelevant, False)
        scorer = scorer_for(
            view, request.query, marks, self.backfill, remembering=request.metric_version != 0
        )
        measure = replace(scorer.measure, exact=True) if request.exact else scorer.measure
        candidates = _Candidates(view, scorer.snapshot.index, measure, request.wanted, self.cache)
        excluded = [*scorer.own_ids, *request.exclude]
        if request.as_tiles:
            tiles = Tiles(view.database, candidates.nearest_passing, request.wanted)
            found = tiles.choose(request.k, excluded, request.named, request.one_per_group)
        else:
            found = _results(view.database, candidates.nearest, request.k, excluded, request.one_per_group)
        closeness = _closeness(scorer, found.values())
        hits = [
            Hit(image.id, found[image], close, image) for image, close in zip(found, closeness, strict=True)
        ]
        return Ranking(view.lens.name, view.version.version, hits, view.is_stand_in)


def _images_of(view: View, query: Query) -> list[int]:
    if isinstance(query, ImageQuery):
        return [query.image_id]
    with view.database.statements() as connection:
        return stored_query(connection, query.public_id).image_ids


@dataclass(frozen=True)
class _Candidates:
    """Finds the nearest images that pass a filter, in the way that suits how many do."""

    view: View
    index: Index
    measure: Measure
    wanted: ImageFilter
    cache: RevisionCache

    def nearest(self, k: int, exclude: Ids) -> Found:
        if self.wanted.is_empty:
            return self.index.search(self.measure, k, exclude=exclude)
        library, key = self.view.library, ("matching", self.wanted)
        if (among := self.cache.get(library, key)) is None:
            with self.view.database.statements() as connection:
                among = listing.matching_if_few(connection, self.wanted, _FEW)
        if among is not None:
            # Without an index, as for a part of a name, even a few took a pass over the library.
            self.cache.get_or_compute(library, key, lambda: among)
            return self.index.search(self.measure, k, exclude=exclude, among=among)
        # Many pass, and usually enough of them lie near the query.
        ids, distances = self._among_the_nearest(2 * k, exclude)
        # Reading them all pays only for a filter that is used again.
        if len(ids) < k and not self.cache.get(library, ("tried", self.wanted)):
            self.cache.get_or_compute(library, ("tried", self.wanted), lambda: True)
            ids, distances = self._among_the_nearest(count := 16 * k, exclude)
            if k / 2 <= len(ids) < k:  # a near miss: half as many again as that rate calls for
                ids, distances = self._among_the_nearest(int(1.5 * count * k / len(ids)), exclude)
        if len(ids) >= k:
            return ids[:k], distances[:k]
        subset = Subset(self.wanted, lambda: self.cache.get_or_compute(library, key, self._matching))
        return self.index.search_where(self.measure, k, exclude, subset)

    def nearest_passing(self, wanted: ImageFilter, k: int, exclude: Ids) -> Found:
        return replace(self, wanted=wanted).nearest(k, exclude)

    def _among_the_nearest(self, count: int, exclude: Ids) -> Found:
        """Returns those that pass among the `count` nearest, or none if that is too many to check."""
        if count > _MOST_CANDIDATES:
            return NO_IDS, np.empty(0, np.float32)
        ids, distances = self.index.search(self.measure, count, exclude=exclude)
        with self.view.database.statements() as connection:
            passes = listing.passing(connection, self.wanted, ids)
        return ids[passes], distances[passes]

    def _matching(self) -> Ids:
        with self.view.database.reading() as tx:
            return listing.matching(tx, self.wanted)


def _results(
    database: Database, nearest: Callable[[int, Ids], Found], k: int, excluded: list[int], one_per_group: bool
) -> dict[images.Brief, float]:
    """Reads the `k` nearest images, with their distances, and passes over dropped and deleted ones.

    With `one_per_group`, an image without a group is a group of its own, and the groups of `excluded` images
    are left out whole, so that a later page repeats no product.
    """
    chosen, groups = dict[images.Brief, float](), set[str | None]()
    left_out, seen = set(excluded), excluded
    reach = 3 if one_per_group else 1
    while True:
        if one_per_group:
            with database.statements() as connection:
                left_out.update(catalogue.group_mates(connection, seen))
        count = (k - len(chosen)) * reach
        ids, distances = nearest(count, np.fromiter(left_out, np.int64))
        seen = ids.tolist()
        with database.statements() as connection:
            briefs = images.briefs(connection, seen)
        for image_id, distance in zip(seen, distances.tolist(), strict=True):
            image = briefs.get(image_id)
            if image and not image.dropped and image.group not in groups and len(chosen) < k:
                chosen[image] = distance
                if one_per_group and image.group is not None:
                    groups.add(image.group)
        if len(chosen) == k or len(seen) < count:
            return chosen
        left_out.update(seen)
        reach *= 3  # A whole neighbourhood may be out of stock.


def _closeness(scorer: Scorer, distances: Collection[float]) -> list[float]:
    """Scales the distances: 1 at that of a perfect result, and 0 at that of the median image."""
    if not distances:
        return []
    best, ordinary = scorer.best_distance, _median(scorer.measure.distances(scorer.snapshot.background))
    reach = max(ordinary - best, 1e-6)
    return [round(min(max(1 - (distance - best) / reach, 0.0), 1.0), 4) for distance in distances]


def _median(values: Vectors) -> float:
    """Finds the median. numpy's own takes ten times as long for so few."""
    ordered = np.sort(values)
    return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2
