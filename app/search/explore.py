"""Maps a sample of the library, and suggests images to judge."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from likewise.app.search.view import Views
from likewise.learning.ranking.suggestions import suggest
from likewise.learning.ranking.tsne import layouts, pairwise
from likewise.storage.records import feedback, images

_SAMPLE_SIZE = 4_000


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
        """Lays a sample out under version 0 and under version `number`, which is the active one if None."""
        learned = self.views.current(lens_name, number)
        sample, vectors = learned.snapshot().index.sample(limit)
        with learned.database.statements() as connection:
            briefs = images.briefs(connection, sample.tolist())
        version = learned.version.version
        unlearned = self.views.current(lens_name, 0) if version else learned
        # An image may have been deleted between the reads.
        ids, plain = unlearned.snapshot().index.lookup(np.array(sorted(briefs), np.int64))
        before = pairwise(unlearned.model.metric, plain)
        after = pairwise(learned.model.metric, vectors[np.isin(sample, ids)]) if version else before
        first, second = (points.astype(np.float64).round(4).tolist() for points in layouts(before, after))
        return Map(version, list(map(Place, (briefs[i] for i in ids.tolist()), first, second)))


@dataclass(frozen=True)
class Suggestions:
    views: Views

    def offer(
        self, lens_name: str, k: int, exclude: Collection[int], results: int = 0, image_id: int | None = None
    ) -> list[tuple[images.Brief, list[images.Brief]]]:
        """Picks the images whose judgement would teach the lens most."""
        view, skipped = self.views.current(lens_name), set(exclude)
        sample, vectors = view.snapshot().index.sample(_SAMPLE_SIZE)
        ids: list[int] = sample.tolist()
        if not ids:
            return []
        with view.database.reading() as tx:
            judged = feedback.times_judged(tx, view.lens.id)
        times_judged = np.array([judged[image_id] for image_id in ids], np.int64)
        # Skipped images stay among the candidates, or each would only make way for its nearest neighbour.
        count = min(k + len(skipped.intersection(ids)), len(ids))
        rows = suggest(view.model.metric, vectors, times_judged, count)
        chosen = [ids[row] for row in rows if ids[row] not in skipped][:k]
        with view.database.statements() as connection:
            briefs = images.briefs(connection, chosen)
        return [(briefs[i], []) for i in chosen if i in briefs]
