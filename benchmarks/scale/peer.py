"""The peer: faiss's exact index in this process, on the very vectors that the default lens searches."""

from collections.abc import Sequence

import faiss
import numpy as np

from benchmarks.scale.client import timed
from likewise.app.common.settings import Settings, usable_cores
from likewise.app.library import open_library
from likewise.learning.types import Doubles, Floats, Rows
from likewise.storage.records import images, queries
from likewise.storage.records.vectors import EXAMPLE_VECTORS

K = 20


def lens_vectors(settings: Settings, public_ids: Sequence[str]) -> tuple[Rows, Floats, Floats]:
    """The library's ids and vectors, and the queries' vectors."""
    with open_library(settings) as library:
        view = library.views.current("default")
        with view.database.reading() as tx:
            stored = (queries.by_public_id(tx, public_id) for public_id in public_ids)
            examples = [query.examples[0].id for query in stored if query]
            ids, embedded = images.all_ids(tx), view.model.embed(tx, EXAMPLE_VECTORS, examples)[1]
        return *view.snapshot().index.lookup(np.array(ids)), embedded


class Peer:
    def __init__(self, settings: Settings, public_ids: Sequence[str]) -> None:
        self._ids, vectors, self._queries = lens_vectors(settings, public_ids)
        self._vectors = vectors
        self._index = faiss.IndexFlatL2(vectors.shape[1])
        self._index.add(vectors)
        faiss.omp_set_num_threads(min({1, usable_cores()}, key=self._time_with))

    def _time_with(self, threads: int) -> float:
        faiss.omp_set_num_threads(threads)
        return float(np.median(self.times(range(10))))

    def nearest(self, query: int) -> list[int]:
        ids: list[int] = self._ids[self._index.search(self._queries[query, None], K)[1][0]].tolist()
        return ids

    def nearest_to_image(self, image_id: int) -> list[int]:
        rows = self._index.search(self._vectors[self._ids.searchsorted(image_id), None], K + 1)[1][0]
        return [other for other in self._ids[rows].tolist() if other != image_id][:K]

    def times(self, queries: Sequence[int]) -> Doubles:
        return timed(self.nearest, queries)
