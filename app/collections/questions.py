"""Finds the images that a collection asks about next."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from likewise.app.collections.training import VERSION, classifier_for, marked_vectors
from likewise.app.common.lookups import collection_with_id
from likewise.app.search.queries import StoredQuery
from likewise.app.search.search import Search, SearchRequest
from likewise.learning.collections.classifier import Classifier
from likewise.learning.collections.questions import CANDIDATES_A_QUESTION, certainty, most_informative
from likewise.storage.arrays import Ids
from likewise.storage.db.base import Database
from likewise.storage.index.base import Index, Measure, Subset, sampled
from likewise.storage.records import collections, images, lenses, listing, queries
from likewise.storage.records.expressions import OneOf
from likewise.storage.records.listing import ImageFilter

_NOT_DROPPED = ImageFilter(where=OneOf("dropped", (False,)))


@dataclass(frozen=True)
class Questions:
    database: Database
    search: Search

    def next(self, collection_id: int, k: int) -> list[images.Brief]:
        """Picks the `k` unmarked images that teach most, in the light of every mark. None is dropped.

        Until one is marked right, they are the results of the search that it began with, or else at random.
        """
        with self.database.reading() as tx:
            collection = collection_with_id(tx, collection_id)
            lens, marks = lenses.by_id(tx, collection.lens_id), collections.marks(tx, collection_id)
            query = queries.by_ids(tx, [start := collection.query_id or 0]).get(start)
        assert lens is not None
        view = self.search.views.current(lens.name, VERSION)
        if classifier := classifier_for(index := view.snapshot().index, view.model, marks):
            ids = _at_the_boundary(index, classifier, marks, Subset(_NOT_DROPPED, self._not_dropped), k)
        elif query:
            wrong = [image_id for image_id in marks if not marks[image_id]]
            request = SearchRequest(StoredQuery(query.public_id), lens.name, k, list(marks), irrelevant=wrong)
            ids = [hit.id for hit in self.search.rank(request).items]
        else:
            ids = sampled(np.setdiff1d(self._not_dropped(), np.fromiter(marks, np.int64)), k).tolist()
        with self.database.statements() as connection:
            briefs = images.briefs(connection, ids)
        return [briefs[i] for i in ids if i in briefs]  # An image may have been deleted between the reads.

    def _not_dropped(self) -> Ids:
        with self.database.reading() as tx:
            return listing.matching(tx, _NOT_DROPPED)


def _at_the_boundary(
    index: Index, classifier: Classifier, marks: Mapping[int, bool], among: Subset, k: int
) -> list[int]:
    seeds = marked_vectors(index, marks, relevant=True)
    measure = Measure(partial(certainty, classifier), seeds, is_plain=False)
    found = index.search_where(measure, k * CANDIDATES_A_QUESTION, np.fromiter(marks, np.int64), among)[0]
    candidates, vectors = index.lookup(found)
    chosen: list[int] = candidates[most_informative(classifier, vectors, k)].tolist() if len(found) else []
    return chosen
