"""Ranks pictures by their best region for one thing, in the light of its marks."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from likewise.app.regions.held import Held
from likewise.app.search.inside import Sighting
from likewise.features.regions.boxes import matched_boxes, weights_under
from likewise.features.regions.codes import COUNT, Floats, unit
from likewise.features.regions.table import Flags, Rows, places_of
from likewise.learning.ranking.rocchio import direction_of, widened
from likewise.storage.arrays import Ids, Vectors
from likewise.storage.index.base import NO_IDS, Found, nearest_first, places_in, sampled
from likewise.storage.records.feedback import Marks
from likewise.storage.records.queries import Edges

_SHORTLIST = 400  # regions, beyond those that make sure of enough pictures
_SPARE = 180  # pictures that are read, beyond twice as many as are asked for
_BATCH = 256  # pictures
_MOST_OF_A_KIND = 200
_NEAR = 0.94  # of the look from near by, in which things that are merely of one kind score high
_SURE = 0.01  # what is left of the distance of a picture that surely shows the thing


class _Matched(NamedTuple):
    """For each of some images, the point of what is in its box or else matches best."""

    ids: Ids
    points: Floats
    widened: Floats


class Matcher:
    """A picture that is marked right, or `verified`, comes first. One that is marked wrong is no result."""

    def __init__(self, held: Held, things: Vectors, marks: Marks, verified: Mapping[int, Edges]) -> None:
        self.waiting = held.waiting
        self._table, self._space, self._typical = held.table, held.space, held.typical
        self._read = held.read
        self._boxes = {i: marks.boxes[i] for i in marks.relevant if i in marks.boxes}
        self._wrong = np.array(marks.irrelevant, np.int64)
        # Products of one brand share much of their print. The marks tell whether that is what was meant.
        is_trusted = len(verified.keys() & marks.irrelevant) <= len(verified.keys() & marks.relevant) / 2
        self._verified = verified if is_trusted else {}
        self._sure = self._table.rows_of(np.array([*{*marks.relevant, *self._verified}], np.int64))

        # A region scores by the look that suits it best. Marks move both, and so bring them together.
        near, has_afar = things[:, 0], things[:, 1].any(axis=1, keepdims=True)
        looks = {_NEAR: near, 1.0: np.where(has_afar, things[:, 1], near)} if has_afar.any() else {1.0: near}
        examples = {weight: held.space.of_things(vectors) for weight, vectors in looks.items()}
        self._directions = np.zeros((1, examples[1].shape[1]), np.float32)
        # A mark without a box is on the region that matched. Right marks with one can tell which that is.
        self._aim(examples, self._marked(list(self._boxes), marks).points, examples[1][:0])
        if marks.relevant or marks.irrelevant:
            right, wrong = self._marked(marks.relevant, marks), self._marked(marks.irrelevant, marks)
            self._aim(examples, right.widened, wrong.points)

    @property
    def ids(self) -> Ids:
        return self._table.alive_ids

    def nearest(self, k: int, exclude: Ids, among: Ids | None, *, exact: bool = False) -> Found:
        table, allowed = self._table, self._table.is_alive.copy()
        if among is not None:
            allowed &= np.isin(table.ids, among)
        allowed[table.rows_of(np.concatenate([exclude, self._wrong]))] = False
        sure = self._sure[allowed[self._sure]]
        if exact:
            places = places_of(np.flatnonzero(allowed))
        else:
            candidates = (self._candidates(direction, k, allowed) for direction in self._directions)
            places = np.unique(np.concatenate([*candidates, places_of(sure)]))
        ids, scores = self._best_scores(places)
        distances = (1 - scores).clip(0) * np.where(np.isin(ids, table.ids[sure]), _SURE, 1)
        # Rounded, so that equal pictures tie wherever a product has found them.
        return nearest_first(ids, distances.round(6).astype(np.float32), k)

    def median_distance(self) -> float:
        return 1 - float(np.median(self._scores(self._typical).max(axis=1)))

    def sightings(self, ids: Sequence[int]) -> dict[int, Sighting]:
        """Tells where the thing is in each image: as marked, as verified, or else by its regions."""
        present, regions = self._read(np.array(ids, np.int64))
        # Colour ranks pictures, but would let a wall of that colour join the thing.
        scores = np.max([self._space.roughly(regions, direction) for direction in self._directions], axis=0)
        found = matched_boxes(regions, scores)
        return {
            i: Sighting(self._boxes.get(i) or self._verified.get(i) or tuple(box), i in self._verified)
            for i, box in zip(present.tolist(), found.tolist(), strict=True)
        }

    def matches(self, ids: Ids, boxes: Mapping[int, Edges]) -> Found:
        """Gives those of the images that are indexed, and for each the point of what matches in it."""
        parts = [self._matched(some, boxes) for some in np.array_split(ids, len(ids) // _BATCH + 1)]
        return np.concatenate([one.ids for one in parts]), np.concatenate([one.widened for one in parts])

    def _aim(self, examples: Mapping[float, Floats], right: Floats, wrong: Floats) -> None:
        """Sets a direction for each look, in which a perfect match scores the look's weight."""
        found = {weight: direction_of(points, right, wrong) for weight, points in examples.items()}
        self._directions = np.array([d * w / max(self._space.best_score(d), 1e-6) for w, d in found.items()])

    def _candidates(self, direction: Floats, k: int, allowed: Flags) -> Rows:
        """Lists the places of the best regions, as far as that of the last picture that has a chance."""
        places = self._table.shortlist(*self._space.unprojected(direction), _SHORTLIST + k * COUNT, allowed)
        firsts, pictures = np.sort(np.unique(places // COUNT, return_index=True)[1]), 2 * k + _SPARE
        return places[: firsts[pictures]] if len(firsts) > pictures else places

    def _best_scores(self, places: Rows) -> Found:
        """Scores the pictures of these ascending places by their best region among them."""
        ids, found, scores = self._table.ids[places // COUNT], [NO_IDS], [np.empty(0, np.float32)]
        starts = np.flatnonzero(np.diff(ids, prepend=-1))
        for start, end in pairwise([*starts[::_BATCH], len(ids)]):
            present, regions = self._read(np.unique(ids[start:end]))
            is_present, owners = places_in(present, ids[start:end])
            own = self._scores(self._space.of_regions(regions[owners, places[start:end][is_present] % COUNT]))
            np.maximum.at(best := np.full(len(present), -np.inf, np.float32), owners, own)
            found.append(present)
            scores.append(best)
        return np.concatenate(found), np.concatenate(scores)

    def _marked(self, ids: Sequence[int], marks: Marks) -> _Matched:
        return self._matched(sampled(np.array(ids, np.int64), _MOST_OF_A_KIND), marks.boxes)

    def _matched(self, ids: Ids, boxes: Mapping[int, Edges]) -> _Matched:
        if not len(ids):  # Most searches have no marks.
            return _Matched(ids, *np.empty((2, 0, self._directions.shape[1]), np.float32))
        ids, regions = self._read(ids)
        scores = self._scores(points := self._space.of_regions(regions))
        # Before anything is wanted, all regions tie, and the whole picture stands for the thing.
        weights = (scores == scores.max(axis=1, keepdims=True)).astype(np.float32)
        for n, image_id in enumerate(ids.tolist()):
            if box := boxes.get(image_id):
                weights[n] = weights_under(regions[n], box)
        matched = unit(np.einsum("nr,nrd->nd", weights, points))
        return _Matched(ids, matched, widened(points, matched))

    def _scores(self, points: Floats) -> Floats:
        return np.asarray(np.max([points @ direction for direction in self._directions], axis=0))
