"""Ranks pictures by their best region for one thing, in the light of its marks."""

from collections.abc import Mapping, Sequence

import numpy as np

from likewise.app.regions.index import Held
from likewise.app.search.inside import Sighting
from likewise.features.regions.boxes import matched_boxes, weights_under
from likewise.features.regions.codes import COUNT, Floats, unit
from likewise.features.regions.space import AXES
from likewise.features.regions.table import Rows, places_of
from likewise.learning.ranking.rocchio import direction_of, widened
from likewise.storage.arrays import Ids, Vectors
from likewise.storage.index.base import Found, nearest_first, sampled
from likewise.storage.records.feedback import Marks
from likewise.storage.records.queries import Edges

_SHORTLIST = 1_500  # regions, beyond those that make sure of enough pictures
_BATCH = 4_096
_MOST_OF_A_KIND = 200
_SURE = 0.01  # what is left of the distance of a picture that surely shows the thing


class Matcher:
    """A picture that is marked right, or `verified`, comes first. One that is marked wrong is no result."""

    def __init__(self, held: Held, things: Vectors, marks: Marks, verified: Mapping[int, Edges]) -> None:
        self.waiting = held.waiting
        self._table, self._space, self._sample = held.table, held.space, held.sample
        self._boxes = {
            image_id: marks.boxes[image_id] for image_id in marks.relevant if image_id in marks.boxes
        }
        self._wrong = np.array(marks.irrelevant, np.int64)
        # Products of one brand share much of their print. The marks tell whether that is what was meant.
        is_trusted = len(verified.keys() & marks.irrelevant) <= len(verified.keys() & marks.relevant) / 2
        self._verified = verified if is_trusted else {}
        self._sure = self._table.rows_of(np.array([*{*marks.relevant, *self._verified}], np.int64))

        examples = held.space.of_things(things)
        self._direction = np.zeros(examples.shape[1], np.float32)
        # A mark without a box is on the region that matched. Right marks with one can tell which that is.
        self._direction = direction_of(examples, self._marked(list(self._boxes), marks)[1], examples[:0])
        right, wrong = self._marked(marks.relevant, marks), self._marked(marks.irrelevant, marks)
        self._direction = direction_of(examples, widened(*right), wrong[1])
        self._direction /= max(held.space.best_score(self._direction), 1e-6)

    @property
    def ids(self) -> Ids:
        return self._table.alive_ids

    def nearest(self, k: int, exclude: Ids, among: Ids | None, *, exact: bool = False) -> Found:
        table, allowed = self._table, self._table.is_alive.copy()
        if among is not None:
            allowed &= np.isin(table.ids, among)
        allowed[table.rows_of(np.concatenate([exclude, self._wrong]))] = False
        count = len(allowed) * COUNT if exact else _SHORTLIST + k * COUNT
        places = table.shortlist(self._space.as_seen(self._direction), count, allowed)
        places = np.concatenate([places, places_of(self._sure[allowed[self._sure]])])
        best = np.full(len(allowed), -np.inf, np.float32)
        for start in range(0, len(places), _BATCH):
            some = places[start : start + _BATCH]
            np.maximum.at(best, some // COUNT, self._scores(self._space.of_regions(table.at(some))))
        distances = (1 - best).clip(0)
        distances[self._sure] *= _SURE
        rows = np.flatnonzero(best > -np.inf)
        # Rounded, so that equal pictures tie wherever a product has found them.
        return nearest_first(table.ids[rows], distances[rows].round(6), k)

    def median_distance(self) -> float:
        return 1 - float(np.median(self._scores(self._sample).max(axis=1)))

    def sightings(self, ids: Sequence[int]) -> dict[int, Sighting]:
        """Tells where the thing is in each image: as marked, as verified, or else by its regions."""
        rows = self._table.rows_of(np.array(ids, np.int64))
        regions = self._table.regions(rows)
        # Colour ranks pictures, but would let a wall of that colour join the thing.
        found = matched_boxes(regions, self._space.of_regions(regions)[..., :AXES] @ self._direction[:AXES])
        return {
            i: Sighting(self._boxes.get(i) or self._verified.get(i) or tuple(box), i in self._verified)
            for i, box in zip(self._table.ids[rows].tolist(), found.tolist(), strict=True)
        }

    def matches(self, ids: Ids, boxes: Mapping[int, Edges]) -> Found:
        """Gives those of the images that are indexed, and for each the point of what matches in it."""
        rows = self._table.rows_of(ids)
        batches = np.array_split(rows, len(rows) * COUNT // _BATCH + 1)
        return self._table.ids[rows], np.concatenate([widened(*self._matched(one, boxes)) for one in batches])

    def _marked(self, ids: Sequence[int], marks: Marks) -> tuple[Floats, Floats]:
        return self._matched(
            self._table.rows_of(sampled(np.array(ids, np.int64), _MOST_OF_A_KIND)), marks.boxes
        )

    def _matched(self, rows: Rows, boxes: Mapping[int, Edges]) -> tuple[Floats, Floats]:
        """Gives the points of the regions (n, COUNT, d), and of what is in a box or matches best (n, d)."""
        regions = self._table.regions(rows)
        scores = self._scores(points := self._space.of_regions(regions))
        # Before anything is wanted, all regions tie, and the whole picture stands for the thing.
        weights = (scores == scores.max(axis=1, keepdims=True)).astype(np.float32)
        for n, image_id in enumerate(self._table.ids[rows].tolist()):
            if box := boxes.get(image_id):
                weights[n] = weights_under(regions[n], box)
        return points, unit(np.einsum("nr,nrd->nd", weights, points))

    def _scores(self, points: Floats) -> Floats:
        return points @ self._direction
