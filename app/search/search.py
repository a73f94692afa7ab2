"""Ranks the library for a query: vector, candidates, filter, hits."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from likewise.app.common.cache import RevisionCache
from likewise.app.common.errors import InvalidRequest
from likewise.app.common.lookups import boxes_of, require_consistent, require_images, stored_query
from likewise.app.common.schemas import Box, thumbnail_path
from likewise.app.images.filters import filter_of
from likewise.app.images.images import partners_of
from likewise.app.images.schemas import Partner
from likewise.app.images.selection import ids_of
from likewise.app.images.sources import source_of
from likewise.app.lenses.aspects import rounded
from likewise.app.lenses.backfill import Backfill
from likewise.app.lenses.views import View, Views
from likewise.app.search.aspects import closeness_by_aspect
from likewise.app.search.dates import by_date
from likewise.app.search.inside import Inside, Sighting, matcher_for
from likewise.app.search.queries import Queries, Query
from likewise.app.search.schemas import MOST_RESULTS, SearchBody
from likewise.app.search.scoring import Scorer, scorer_for
from likewise.learning.metric.aspects import Mix
from likewise.storage.arrays import Ids
from likewise.storage.index.base import NO_IDS, Found, Index, Measure, Subset
from likewise.storage.records import catalogue, images, listing, sources
from likewise.storage.records.listing import ImageFilter
from likewise.storage.records.queries import Query as StoredQuery

_FEW = 5_000
_MOST_CANDIDATES = 2_000
_TURN_SECONDS = 0.25

Nearest = Callable[[ImageFilter, int, Ids], Found]
"""Finds the nearest images that pass a filter. It also takes how many, and those to leave out."""

Chooser = Callable[[Nearest, ImageFilter, list[int]], dict[images.Brief, float]]
"""Picks the hits and their distances, given the search's filter and the images that it excludes."""

_Picker = Callable[[Nearest, Sequence[int]], dict[images.Brief, float]]
"""A `Chooser` that knows its request. It takes the query's own images."""


class Hit(NamedTuple):
    id: int
    distance: float
    closeness: float
    image: images.Brief
    date: str | None = None  # if the hits are sorted by it
    sighting: Sighting | None = None  # in a search inside pictures


@dataclass(frozen=True)
class Ranking:
    lens: str
    metric_version: int
    query: Query
    items: list[Hit]
    stand_in: bool
    waiting: int
    mix: Mix | None
    rate_aspects: Callable[[Sequence[int]], list[dict[str, float]]] = field(compare=False, repr=False)
    read_partners: Callable[[list[images.Brief]], dict[int, Partner]] = field(compare=False, repr=False)
    total: int | None = None  # of the hits that were sorted by date

    def aspects_of_hits(self) -> list[dict[str, float]]:
        """Tells how close each hit is in each aspect. Callers that need only the order spare that work."""
        return self.rate_aspects([hit.id for hit in self.items])

    def plain(self) -> dict[str, Any]:
        """Gives the fields of `Results`. A model for each of 1,000 hits would cost more than the search."""
        partners = self.read_partners([hit.image for hit in self.items])
        items = [
            {
                "id": image_id,
                "distance": distance,
                "closeness": closeness,
                "aspects": aspects,
                "name": image.name,
                "folder": image.folder,
                "width": image.width,
                "height": image.height,
                "thumbnail": thumbnail_path(image_id, image.version),
                "external_id": image.external_id,
                "group": image.group,
                "metadata": image.metadata,
                "missing": bool(image.missing),
                "date": date,
                "partner": partners[image_id].model_dump() if image_id in partners else None,
                "source": source_of(image),
                "box": sighting and dict(zip(Box.model_fields, sighting.box, strict=True)),
                "verified": bool(sighting and sighting.verified),
            }
            for (image_id, distance, closeness, image, date, sighting), aspects in zip(
                self.items, self.aspects_of_hits(), strict=True
            )
        ]
        return {
            "lens": self.lens,
            "metric_version": self.metric_version,
            "query_id": self.query if isinstance(self.query, str) else None,
            "stand_in": self.stand_in,
            "waiting": self.waiting,
            "aspects": self.mix and rounded(self.mix),
            "search_id": None,
            "total": self.total,
            "items": items,
        }


@dataclass(frozen=True)
class Search:
    queries: Queries
    views: Views
    backfill: Backfill
    cache: RevisionCache
    turns: threading.Semaphore
    inside: Inside

    def query_of(self, body: SearchBody, *, keep_pixels: bool = True) -> Query:
        """Finds or stores what a search asks with. Without `keep_pixels`, a picture leaves only vectors."""
        return (self.inside.query_of if body.inside else self.queries.of)(body, keep_pixels=keep_pixels)

    def run(self, body: SearchBody, choose: Chooser | None = None, query: Query | None = None) -> Ranking:
        """Finds the images nearest to the body's query. It stores nothing but that query.

        `choose` picks the hits in a way of the caller's own. A caller that has the body's `query` already
        passes it, so that it is not stored again.
        """
        if body.sort == "date":
            return self._run_by_date(body, query)
        if body.order == "asc":
            raise InvalidRequest("`order` is for `sort` by `date`. By closeness, the nearest come first.")
        wanted, exclude, marks = ImageFilter(), list[int](), dict[int, bool]()
        if body.filter or body.exclude or body.relevant or body.irrelevant:  # Most searches spare the reads.
            with self.views.database.statements() as connection:
                wanted = filter_of(connection, body.filter)
                exclude = ids_of(connection, body.exclude, if_known=True)
                if body.one_per_source:
                    exclude = list(sources.whole(connection, exclude))
                relevant, irrelevant = ids_of(connection, body.relevant), ids_of(connection, body.irrelevant)
                require_consistent(relevant, irrelevant)
                marks = dict.fromkeys(relevant, True) | dict.fromkeys(irrelevant, False)
                require_images(connection, marks)
        query = self.query_of(body) if query is None else query
        # Threads that all run at once spend half their time passing on the interpreter's lock. So they
        # take turns, but none waits long behind a slow search.
        has_turn = self.turns.acquire(timeout=_TURN_SECONDS)
        try:
            view = self.views.current(body.lens, body.metric_version)
            asked = query if isinstance(query, int) else _stored(view, query)
            choose = choose or partial(_choose, view, body)

            def pick(nearest: Nearest, own_ids: Sequence[int]) -> dict[images.Brief, float]:
                return choose(nearest, wanted, [*own_ids, *exclude])

            if isinstance(asked, StoredQuery) and asked.is_inside:
                return self._run_inside(view, body, asked, marks, pick)
            return self._run_whole(view, body, asked, marks, pick)
        finally:
            if has_turn:
                self.turns.release()

    def _run_whole(
        self, view: View, body: SearchBody, query: int | StoredQuery, marks: dict[int, bool], pick: _Picker
    ) -> Ranking:
        """Finds the pictures that the lens holds nearest."""
        boxes_of(body.boxes, marks, is_inside=False)
        scorer = scorer_for(
            view, query, marks, body.aspects, self.backfill, remembering=body.metric_version != 0
        )
        measure = replace(scorer.measure, exact=True) if body.exact else scorer.measure
        found = pick(partial(self._nearest, view, scorer.snapshot.index, measure), scorer.own_ids)
        return Ranking(
            view.lens.name,
            view.version.version,
            query if isinstance(query, int) else query.public_id,
            _hits(found, scorer.best_distance, partial(_median_distance, scorer), body.min_closeness),
            stand_in=view.aspects_stand_in if scorer.mix else view.is_stand_in,
            waiting=view.waiting(scorer.snapshot.model),
            mix=scorer.mix,
            rate_aspects=partial(closeness_by_aspect, view, scorer.own_ids, scorer.stored),
            read_partners=self._partners,
        )

    def _run_inside(
        self, view: View, body: SearchBody, query: StoredQuery, marks: dict[int, bool], pick: _Picker
    ) -> Ranking:
        """Finds the pictures that show a thing. The lens has no part in it, but that it keeps its marks."""
        matcher = matcher_for(self.inside, view, body, query, marks)

        def nearest(wanted: ImageFilter, k: int, exclude: Ids) -> Found:
            among = None if wanted.is_empty else self._matching(view, wanted)
            return matcher.nearest(k, exclude, among, exact=body.exact)

        hits = _hits(pick(nearest, query.image_ids), 0, matcher.median_distance, body.min_closeness)
        sightings = matcher.sightings([hit.id for hit in hits])
        return Ranking(
            view.lens.name,
            view.version.version,
            query.public_id,
            [hit._replace(sighting=sightings.get(hit.id)) for hit in hits],
            stand_in=False,
            waiting=matcher.waiting,
            mix=None,
            rate_aspects=lambda ids: [{} for _ in ids],
            read_partners=self._partners,
        )

    def _run_by_date(self, body: SearchBody, query: Query | None) -> Ranking:
        # All pages are cut from one pool. If `exclude` made room in it, a later page could hold newer hits.
        pool = {"k": MOST_RESULTS, "exclude": []} if body.min_closeness else {}
        ranking = self.run(body.model_copy(update=pool | {"sort": "closeness", "order": "desc"}), query=query)
        hits = {hit.id: hit for hit in ranking.items}
        with self.views.database.statements() as connection:
            dates = by_date(connection, list(hits), body, ids_of(connection, body.exclude, if_known=True))
        return replace(
            ranking, items=[hits[i]._replace(date=date) for i, date in dates.items()], total=len(hits)
        )

    def _partners(self, found: list[images.Brief]) -> dict[int, Partner]:
        if not any(image.partner_id for image in found):  # Most searches spare the read.
            return {}
        with self.views.database.statements() as connection:
            return partners_of(connection, found)

    def _nearest(
        self, view: View, index: Index, measure: Measure, wanted: ImageFilter, k: int, exclude: Ids
    ) -> Found:
        """Finds the nearest images that pass a filter, in the way that suits how many do."""
        if wanted.is_empty:
            return index.search(measure, k, exclude=exclude)
        library, key = view.library, ("matching", wanted)
        if (among := self.cache.get(library, key)) is None:
            with view.database.statements() as connection:
                among = listing.matching_if_few(connection, wanted, _FEW)
        if among is not None:
            # Without an index, as for a part of a name, even a few took a pass over the library.
            self.cache.get_or_compute(library, key, lambda: among)
            return index.search(measure, k, exclude=exclude, among=among)

        def among_the_nearest(count: int) -> Found:
            """Returns those that pass among the `count` nearest, or none if that is too many to check."""
            if count > _MOST_CANDIDATES:
                return NO_IDS, np.empty(0, np.float32)
            ids, distances = index.search(measure, count, exclude=exclude)
            with view.database.statements() as connection:
                passes = listing.passing(connection, wanted, ids)
            return ids[passes], distances[passes]

        # Many pass, and usually enough of them lie near the query.
        ids, distances = among_the_nearest(2 * k)
        # Reading them all pays only for a filter that is used again.
        if len(ids) < k and not self.cache.get(library, ("tried", wanted)):
            self.cache.get_or_compute(library, ("tried", wanted), lambda: True)
            ids, distances = among_the_nearest(count := 16 * k)
            if k / 2 <= len(ids) < k:  # a near miss: half as many again as that rate calls for
                ids, distances = among_the_nearest(int(1.5 * count * k / len(ids)))
        if len(ids) >= k:
            return ids[:k], distances[:k]
        return index.search_where(measure, k, exclude, Subset(wanted, partial(self._matching, view, wanted)))

    def _matching(self, view: View, wanted: ImageFilter) -> Ids:
        def read() -> Ids:
            with view.database.reading() as tx:
                return listing.matching(tx, wanted)

        return self.cache.get_or_compute(view.library, ("matching", wanted), read)


def _stored(view: View, public_id: str) -> StoredQuery:
    with view.database.statements() as connection:
        return stored_query(connection, public_id, view.fingerprints)


def _choose(
    view: View, body: SearchBody, nearest: Nearest, wanted: ImageFilter, excluded: list[int]
) -> dict[images.Brief, float]:
    """Reads the `k` nearest images, with their distances, and passes over those that are no results.

    With `one_per_group`, an image without a group is a group of its own, and the groups of `excluded` images
    are left out whole, so that a later page repeats no product.
    """
    chosen, groups, files = dict[images.Brief, float](), set[str | None](), set[int]()
    left_out, seen, k = set(excluded), excluded, body.k
    reach = 3 if body.one_per_group else 1
    while True:
        if body.one_per_group:
            with view.database.statements() as connection:
                left_out.update(catalogue.group_mates(connection, seen))
        count = (k - len(chosen)) * reach
        ids, distances = nearest(wanted, count, np.fromiter(left_out, np.int64))
        with view.database.statements() as connection:
            briefs = images.briefs(connection, seen := ids.tolist())
        for image_id, distance in zip(seen, distances.tolist(), strict=True):
            image = briefs.get(image_id)
            is_new = image and image.group not in groups and image.source_id not in files
            if image and is_new and image.is_result and len(chosen) < k:
                chosen[image] = distance
                if body.one_per_group and image.group is not None:
                    groups.add(image.group)
                if body.one_per_source and image.source_id:
                    files.add(image.source_id)
        if len(chosen) == k or len(seen) < count:
            return chosen
        left_out.update(seen)
        if files:
            with view.database.statements() as connection:
                left_out.update(sources.with_parts(connection, files))
        reach *= 3  # A whole neighbourhood may be out of stock.


def _hits(
    found: dict[images.Brief, float], best: float, median: Callable[[], float], least_closeness: float
) -> list[Hit]:
    """Gives each distance a closeness: 1 at that of a perfect result, and 0 at that of the median image."""
    reach = max(median() - best, 1e-6) if found else 1
    hits = (
        Hit(image.id, distance, round(min(max(1 - (distance - best) / reach, 0.0), 1.0), 4), image)
        for image, distance in found.items()
    )
    return [hit for hit in hits if hit.closeness >= least_closeness]


def _median_distance(scorer: Scorer) -> float:
    ordered = np.sort(scorer.measure.distances(scorer.snapshot.background))
    # numpy's own median takes ten times as long for so few.
    return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2
