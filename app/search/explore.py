"""Maps a sample of the library, and suggests what to mark."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from likewise.app.common.schemas import Items, thumbnail_path
from likewise.app.images.sources import source_of
from likewise.app.lenses.training_data import blocks_of
from likewise.app.lenses.views import View, Views
from likewise.app.search.schemas import Map, MapRequest, Place, SuggestedImage, Suggestion, SuggestionRequest
from likewise.app.search.scoring import aspects_at_hand, not_described
from likewise.learning.constraints.pairs import Marks
from likewise.learning.ranking.suggestions import (
    MARKS_FOR_THE_MIX,
    Doubt,
    Taught,
    suggest_queries,
    suggest_results,
)
from likewise.learning.ranking.tsne import layouts, pairwise
from likewise.storage.arrays import Ids
from likewise.storage.index.base import NO_IDS, Found, Index, Measure
from likewise.storage.records import feedback, images

_SAMPLE_SIZE = 4_000
_MOST_MARKS = 10_000
_NEIGHBOURS = 8


@dataclass(frozen=True)
class Explorer:
    views: Views

    def map(self, lens_name: str, request: MapRequest) -> Map:
        """Lays a sample out under version 0 and under the version that is asked for."""
        learned = self.views.current(lens_name, request.metric_version)
        sample, vectors = learned.snapshot().index.sample(request.limit)
        with learned.database.statements() as connection:
            briefs = images.briefs(connection, sample.tolist())
        # A RAW file and its JPEG take one place.
        briefs = {i: b for i, b in briefs.items() if b.partner_id not in briefs or i < (b.partner_id or 0)}
        version = learned.version.version
        unlearned = self.views.current(lens_name, 0) if version else learned
        # An image may have been deleted between the reads.
        ids, plain = unlearned.snapshot().index.lookup(np.array(sorted(briefs), np.int64))
        before = pairwise(unlearned.model.metric, plain)
        after = pairwise(learned.model.metric, vectors[np.isin(sample, ids)]) if version else before
        first, second = (points.astype(np.float64).round(4).tolist() for points in layouts(before, after))
        places = zip(ids.tolist(), first, second, strict=True)
        items = [Place(**_shown(briefs[i]), before=start, after=end) for i, start, end in places]
        return Map(metric_version=version, items=items)

    def suggestions(self, lens_name: str, request: SuggestionRequest) -> Items[Suggestion]:
        """Picks the queries whose marks would teach most, or takes `image_id`, and the results for each."""
        view, image_id, results = self.views.current(lens_name), request.image_id, request.results
        index, metric = view.snapshot().index, view.model.metric
        with view.database.reading() as tx:
            edges = feedback.newest_edges(tx, view.lens.id, _MOST_MARKS)
        ends = np.array([edge[:2] for edge in edges], np.int64).reshape(-1, 2)
        taught = Taught.by(Marks(ends, np.array([edge[2] for edge in edges], np.float64)))
        # A sample of a large library holds few of the marked images.
        pool = _joined(index, index.sample(_SAMPLE_SIZE), taught.ids[taught.ids > 0])
        disputed = _disputes(view, taught, pool[0], results)

        def results_for(query: int) -> list[int]:
            if not len(seeds := index.lookup(np.array([query]))[1]):
                raise not_described(view, [query])
            # Nor does it hold the query's neighbours, which may be the only right results.
            measure = Measure(partial(metric.distances, seeds[0]), seeds, is_euclidean=metric.is_euclidean)
            ids, vectors = _joined(index, pool, np.append(index.search(measure, _NEIGHBOURS)[0], query))
            chosen = suggest_results(metric, ids, vectors, taught, query, results, disputed(query))
            return list(chosen.tolist())

        if image_id is None:
            queries = islice(suggest_queries(metric, *pool, taught, request.exclude), request.k)
            pages = {query: results_for(query) if results else [] for query in queries}
        else:
            pages = {image_id: results_for(image_id)}
        with view.database.statements() as connection:
            briefs = images.briefs(connection, list({*pages, *chain(*pages.values())}))
        # An image may have been deleted between the reads.
        shown = {
            image.id: SuggestedImage(**_shown(image))
            for image in briefs.values()
            if not image.is_clip or image.id == image_id
        }
        items = [
            Suggestion(**dict(shown[query]), results=[shown[i] for i in page if i in shown])
            for query, page in pages.items()
            if query in shown
        ]
        return Items[Suggestion](items=items)


def _disputes(view: View, taught: Taught, pool: Ids, count: int) -> Callable[[int], Ids]:
    """Makes the function that picks, for a query, those of the pool on which the likely mixes disagree."""
    if not (count and len(view.aspect_names) > 1 and (snapshot := aspects_at_hand(view))):
        return lambda _: NO_IDS
    index, blocks = snapshot.index, blocks_of(snapshot.model.projection, view.lens.aspects)
    newest = Marks(taught.marks.ends[:MARKS_FOR_THE_MIX], taught.marks.weight[:MARKS_FOR_THE_MIX])
    doubt = Doubt.after(newest, blocks, *index.lookup(np.unique(newest.ends)))
    if not doubt.places(count):
        return lambda _: NO_IDS
    found = index.lookup(pool)
    return lambda query: doubt.disputed(*_joined(index, found, np.array([query])), taught, query, count)


def _shown(image: images.Brief) -> dict[str, Any]:
    return image._asdict() | {
        "thumbnail": thumbnail_path(image.id, image.version),
        "source": source_of(image),
    }


def _joined(index: Index, found: Found, others: Ids) -> Found:
    """Adds those of `others` that the index holds. The ids ascend, so that they decide ties."""
    added = index.lookup(np.setdiff1d(others, found[0]))
    ids, vectors = np.concatenate([found[0], added[0]]), np.concatenate([found[1], added[1]])
    order = ids.argsort()
    return ids[order], vectors[order]
