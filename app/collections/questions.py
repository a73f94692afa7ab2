"""Finds the images that a collection asks about next."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from likewise.app.collections.members import VERSION, classifier_for, marked_vectors
from likewise.app.collections.schemas import Listed, Question
from likewise.app.common.lookups import collection_with_id
from likewise.app.common.schemas import thumbnail_path
from likewise.app.search.schemas import SearchBody
from likewise.app.search.search import Search
from likewise.learning.collections.classifier import CANDIDATES_A_QUESTION, certainty, most_informative
from likewise.storage.arrays import Ids
from likewise.storage.db.base import Database
from likewise.storage.index.base import Measure, Subset, sampled
from likewise.storage.records import collections, images, listing, queries
from likewise.storage.records.expressions import OneOf
from likewise.storage.records.listing import ImageFilter

_NOT_DROPPED = ImageFilter(where=OneOf("dropped", (False,)))


@dataclass(frozen=True)
class Questions:
    database: Database
    search: Search

    def next(self, collection_id: int, k: int) -> Listed[Question]:
        """Picks the `k` unmarked images that teach most, in the light of every mark. None is dropped.

        Until one is marked right, they are the results of the search that it began with, or else at random.
        """
        with self.database.reading() as tx:
            collection = collection_with_id(tx, collection_id)
            marks, query_id = collections.marks(tx, collection_id), collection.query_id or 0
            query = queries.by_ids(tx, [query_id]).get(query_id)
        view, marked = self.search.views.current(collection.lens, VERSION), np.fromiter(marks, np.int64)
        if classifier := classifier_for(index := view.snapshot().index, view.model, marks):
            seeds = marked_vectors(index, marks, relevant=True)
            measure = Measure(partial(certainty, classifier), seeds, is_plain=False)
            among = Subset(_NOT_DROPPED, self._not_dropped)
            doubtful = index.search_where(measure, k * CANDIDATES_A_QUESTION, marked, among)[0]
            candidates, vectors = index.lookup(doubtful)
            ids = candidates[most_informative(classifier, vectors, k)].tolist() if len(doubtful) else []
        elif query:
            wrong = [image_id for image_id in marks if not marks[image_id]]
            request = SearchBody.model_construct(  # There may be more marks than a request can name.
                query_id=query.public_id, lens=collection.lens, k=k, exclude=[*marks], irrelevant=[*wrong]
            )
            ids = [hit.id for hit in self.search.run(request).items]
        else:
            ids = sampled(np.setdiff1d(self._not_dropped(), marked), k).tolist()
        with self.database.statements() as connection:
            briefs = images.briefs(connection, ids)
        found = (briefs[i] for i in ids if i in briefs)  # An image may have been deleted between the reads.
        items = [Question(**one._asdict(), thumbnail=thumbnail_path(one.id, one.version)) for one in found]
        return Listed(items=items)

    def _not_dropped(self) -> Ids:
        with self.database.reading() as tx:
            return listing.matching(tx, _NOT_DROPPED)
