"""Finds the images that a collection asks about next."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from likewise.app.collections.training import VERSION, classifier_for, marked_vectors
from likewise.app.core.lookups import collection_with_id
from likewise.app.search.queries import StoredQuery
from likewise.app.search.search import Search, SearchRequest
from likewise.learning.collections.classifier import Classifier
from likewise.learning.collections.questions import CANDIDATES_A_QUESTION, certainty, most_informative
from likewise.storage.db.base import Database
from likewise.storage.index.base import Index, Measure
from likewise.storage.records import collections, images, lenses, queries


@dataclass(frozen=True)
class Questions:
    database: Database
    search: Search

    def next(self, collection_id: int, k: int) -> list[images.Brief]:
        """Picks the `k` unmarked images that teach most, in the light of every mark.

        Until one is marked right, they are the results of the search that it began with, or else at random.
        """
        with self.database.reading() as tx:
            collection = collection_with_id(tx, collection_id)
            lens, marks = lenses.by_id(tx, collection.lens_id), collections.marks(tx, collection_id)
            query = queries.by_ids(tx, [start := collection.query_id or 0]).get(start)
        assert lens is not None
        index = self.search.views.current(lens.name, VERSION).snapshot().index
        if classifier := classifier_for(index, marks):
            ids = _at_the_boundary(index, classifier, marks, k)
        elif query:
            wrong = [image_id for image_id in marks if not marks[image_id]]
            request = SearchRequest(StoredQuery(query.public_id), lens.name, k, list(marks), irrelevant=wrong)
            ids = [hit.id for hit in self.search.rank(request).items]
        else:
            ids = [i for i in index.sample(k + len(marks))[0].tolist() if i not in marks][:k]
        with self.database.statements() as connection:
            briefs = images.briefs(connection, ids)
        return [briefs[i] for i in ids if i in briefs]  # An image may have been deleted between the reads.


def _at_the_boundary(index: Index, classifier: Classifier, marks: Mapping[int, bool], k: int) -> list[int]:
    seeds = marked_vectors(index, marks, relevant=True)
    measure = Measure(partial(certainty, classifier), seeds, is_plain=False)
    found = index.search(measure, k * CANDIDATES_A_QUESTION, exclude=np.fromiter(marks, np.int64))[0]
    candidates, vectors = index.lookup(found)
    chosen: list[int] = candidates[most_informative(classifier, vectors, k)].tolist() if len(found) else []
    return chosen
