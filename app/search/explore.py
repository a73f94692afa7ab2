"""Maps a sample of the library, and suggests images to judge."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from likewise.app.search.view import View, Views
from likewise.learning.metric.metric import Metric
from likewise.learning.ranking.suggestions import suggest
from likewise.learning.ranking.tsne import layouts, pairwise
from likewise.learning.types import Floats
from likewise.storage.arrays import Ids, Vectors
from likewise.storage.records import feedback, images


class Place(NamedTuple):
    image: images.Brief
    before: list[float]
    after: list[float]


@dataclass(frozen=True)
class Map:
    metric_version: int
    items: list[Place]


@dataclass(frozen=True)
class Maps:
    views: Views

    def draw(self, lens_name: str, number: int | None, limit: int) -> Map:
        """Without a `number`, for the active version."""
        version, briefs, learned = self.views.read(lens_name, number, partial(_sample, limit))
        unlearned = self.views.read(lens_name, 0, partial(_points, learned.ids)) if version else learned
        # An image may have been deleted between the reads.
        ids = np.intersect1d(unlearned.ids, list(briefs)).astype(np.int64)
        before = unlearned.distances(ids)
        after = learned.distances(ids) if version else before
        first, second = (points.astype(np.float64).round(4).tolist() for points in layouts(before, after))
        return Map(version, list(map(Place, (briefs[i] for i in ids.tolist()), first, second)))


class _Points(NamedTuple):
    metric: Metric
    ids: Ids
    vectors: Vectors

    def distances(self, among: Ids) -> Floats:
        return pairwise(self.metric, self.vectors[np.isin(self.ids, among)])


def _sample(limit: int, view: View) -> tuple[int, dict[int, images.Brief], _Points]:
    points = _Points(view.snapshot.model.metric, *view.snapshot.index.sample(limit))
    return view.version.version, images.briefs(view.tx, points.ids.tolist()), points


def _points(ids: Ids, view: View) -> _Points:
    return _Points(view.snapshot.model.metric, *view.snapshot.index.lookup(ids))


_SAMPLE_SIZE = 4_000


@dataclass(frozen=True)
class Suggestions:
    views: Views

    def offer(self, lens_name: str, k: int, exclude: Collection[int]) -> list[images.Brief]:
        return self.views.read(lens_name, None, partial(_offer, k, set(exclude)))


def _offer(k: int, exclude: set[int], view: View) -> list[images.Brief]:
    sample, vectors = view.snapshot.index.sample(_SAMPLE_SIZE)
    ids: list[int] = sample.tolist()
    if not ids:
        return []
    judged = feedback.times_judged(view.tx, view.lens.id)
    times_judged = np.array([judged[image_id] for image_id in ids], np.int64)
    # Skipped images stay among the candidates, or each would only make way for its nearest neighbour.
    count = min(k + len(exclude.intersection(ids)), len(ids))
    rows = suggest(view.snapshot.model.metric, vectors, times_judged, count)
    chosen = [ids[row] for row in rows if ids[row] not in exclude][:k]
    briefs = images.briefs(view.tx, chosen)
    return [briefs[image_id] for image_id in chosen if image_id in briefs]
