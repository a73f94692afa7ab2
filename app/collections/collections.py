"""Creates, reads, marks, changes and deletes collections, and picks the images that they ask about."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import sqlalchemy as sa

from likewise.app.collections import members, schemas
from likewise.app.collections.schemas import Collection, Question
from likewise.app.collections.sights import Matches, matches_of, sight_of
from likewise.app.common import limits
from likewise.app.common.errors import Conflict, InvalidRequest, NotFound
from likewise.app.common.lookups import boxes_of, collection_with_id, lens_named, require_images, stored_query
from likewise.app.common.schemas import thumbnail_path
from likewise.app.common.text import clean, listed
from likewise.app.feedback.corrections import Changes
from likewise.app.feedback.marks import verdicts_of
from likewise.app.feedback.schemas import MoreMarks, QueryMarks
from likewise.app.images.sets.export import Chances
from likewise.app.images.sources import source_of
from likewise.app.regions.index import require_on
from likewise.app.regions.things import Things
from likewise.app.search.schemas import SearchBody
from likewise.app.search.search import Search
from likewise.learning.collections.classifier import CANDIDATES_A_QUESTION, certainty, most_informative
from likewise.learning.collections.estimate import DEFAULT_THRESHOLD
from likewise.storage.arrays import Ids
from likewise.storage.db.base import Database
from likewise.storage.index.base import Measure, Subset, sampled
from likewise.storage.records import claims, collections, images, listing, queries
from likewise.storage.records.expressions import OneOf
from likewise.storage.records.feedback import Boxes
from likewise.storage.records.listing import ImageFilter

_NOT_DROPPED = ImageFilter(where=OneOf("dropped", (False,)))


@dataclass(frozen=True)
class Collections:
    database: Database
    search: Search
    things: Things

    def create(self, body: schemas.NewCollection) -> Collection:
        """Creates a collection. Images with the `tag` or in the query are right, unless `irrelevant`."""
        query = None
        if body.query_id or body.text is not None:
            # This refuses at once what the lens cannot search with, rather than at the first question.
            asking = SearchBody(lens=body.lens, query_id=body.query_id, text=body.text, inside=body.inside)
            query = self.search.run(asking).query
        with self.database.writing() as tx:
            lens = lens_named(tx, body.lens)
            _require_free(tx, body.name)
            if len(collections.every(tx)) >= limits.COLLECTIONS:
                raise InvalidRequest(f"A library has at most {limits.COLLECTIONS} collections. Delete one.")
            examples = collections.tagged(tx, body.tag, limits.COLLECTION_MARKS + 1) if body.tag else []
            if body.tag and not examples:
                raise NotFound(f"No image has the tag {body.tag!r}.")
            asked = stored_query(tx, query) if isinstance(query, str) else None
            if asked and not any(asked.words):  # With words, the examples are not quite what is wanted.
                examples += asked.image_ids
            if inside := body.inside or bool(asked and asked.is_inside):
                require_on(tx)
            query_id, said = queries.kept(tx, asked) if asked else None, verdicts_of(tx, body)
            new_id = collections.create(tx, body.name, lens.id, DEFAULT_THRESHOLD, query_id, inside=inside)
            boxes = {i: box for _, i, box in (asked.examples if asked else ()) if i and box}
            boxes |= boxes_of(body.boxes, said, is_inside=inside)
            put_marks(tx, new_id, dict.fromkeys(examples, True) | said, boxes)
        return self.get(new_id)

    def get(self, collection_id: int) -> Collection:
        with self.database.reading() as tx:
            return _presented(tx, collection_with_id(tx, collection_id))

    def every(self) -> schemas.Listed[Collection]:
        with self.database.reading() as tx:
            by_name = sorted(collections.every(tx), key=lambda one: images.sort_name(one.name))
            return schemas.Listed(items=[_presented(tx, collection) for collection in by_name])

    def id_of(self, name: str) -> int:
        """Finds the collection with this name, or else with this id."""
        with self.database.reading() as tx:
            ids = {collection.name: collection.id for collection in collections.every(tx)}
        if found := ids.get(clean(name)) or next((i for i in ids.values() if str(i) == name), None):
            return found
        known = f" The collections are: {listed(ids)}." if ids else ""
        raise NotFound(f"There is no collection named {clean(name)!r}.{known}")

    def change(self, collection_id: int, change: schemas.CollectionChange) -> Collection:
        with self.database.writing() as tx:
            collection = collection_with_id(tx, collection_id)
            if change.name and change.name != collection.name:
                _require_free(tx, change.name)
                collections.update(tx, collection_id, name=change.name)
            if change.lens:
                collections.update(tx, collection_id, lens_id=lens_named(tx, change.lens).id)
                collections.advance(tx, collection_id)
            if change.seen_image_id:
                # Otherwise images yet to come would never be new.
                seen = min(change.seen_image_id, collections.last_image_id(tx))
                collections.update(tx, collection_id, seen_image_id=max(seen, collection.seen_image_id))
            if change.threshold and change.threshold != collection.threshold:
                collections.update(tx, collection_id, threshold=change.threshold)
                is_lower = change.threshold < collection.threshold
                collections.advance(tx, collection_id, gain=is_lower, lose=not is_lower)
        return self.get(collection_id)

    def delete(self, collection_id: int) -> None:
        with self.database.writing() as tx:
            collections.delete(tx, collection_with_id(tx, collection_id).id)

    def marks(self, collection_id: int) -> QueryMarks:
        with self.database.reading() as tx:
            collection_with_id(tx, collection_id)
            return QueryMarks.of(collections.marks(tx, collection_id), collections.boxes(tx, collection_id))

    def mark(self, collection_id: int, marks: MoreMarks) -> Collection:
        with self.database.writing() as tx:
            collection, said = collection_with_id(tx, collection_id), verdicts_of(tx, marks, marks.unmarked)
            marked = [image_id for image_id in said if said[image_id] is not None]
            put_marks(tx, collection_id, said, boxes_of(marks.boxes, marked, is_inside=collection.inside))
        return self.get(collection_id)

    def questions(self, collection_id: int, k: int) -> schemas.Listed[Question]:
        """Picks the `k` unmarked images that teach most, in the light of every mark. None is dropped.

        Until one is marked right, they are the results of the search that it began with, or else at random.
        """
        with self.database.reading() as tx:
            collection = collection_with_id(tx, collection_id)
            marks, query_id = collections.marks(tx, collection_id), collection.query_id or 0
            query = queries.by_ids(tx, [query_id]).get(query_id)
        sight, marked = sight_of(collection, self.search.views, self.things), np.fromiter(marks, np.int64)
        index = sight.points
        if classifier := members.classifier_for(sight, marks):
            seeds = members.marked_vectors(index, marks, relevant=True)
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
        boxes = index.boxes_in(ids) if isinstance(index, Matches) else {}
        items = [
            Question(
                **one._asdict(),
                thumbnail=thumbnail_path(one.id, one.version),
                source=source_of(one),
                box=boxes.get(one.id),
            )
            for one in found
        ]
        return schemas.Listed(items=items)

    def boxes(self, collection_id: int, ids: list[int]) -> schemas.Listed[schemas.Boxed]:
        with self.database.reading() as tx:
            collection = collection_with_id(tx, collection_id)
        boxes = matches_of(self.things, collection).boxes_in(ids) if collection.inside else {}
        return schemas.Listed(items=[schemas.Boxed(id=i, box=box) for i, box in boxes.items()])

    def chances(self, collection_id: int) -> Chances:
        """Gives what tells the members' chances. While the lens is being built, only marks tell any."""
        with self.database.reading() as tx:
            collection, marks = collection_with_id(tx, collection_id), collections.marks(tx, collection_id)
        try:
            return members.chances_by(sight_of(collection, self.search.views, self.things), marks)
        except Conflict:
            return lambda ids: {i: float(marks[i]) for i in ids if i in marks}

    def _not_dropped(self) -> Ids:
        with self.database.reading() as tx:
            return listing.matching(tx, _NOT_DROPPED)


def put_marks(tx: sa.Connection, collection_id: int, verdicts: Changes, boxes: Boxes) -> int:
    """Stores the marks that say something new, all of them or none, and counts those."""
    require_images(tx, verdicts)
    earlier, placed = collections.marks(tx, collection_id), collections.boxes(tx, collection_id)
    moved = {i for i in boxes if boxes[i] != placed.get(i)}
    if changes := {i: verdict for i, verdict in verdicts.items() if earlier.get(i) != verdict or i in moved}:
        if sum(verdict is not None for verdict in (earlier | changes).values()) > limits.COLLECTION_MARKS:
            raise InvalidRequest(f"A collection has at most {limits.COLLECTION_MARKS:,} marks.")
        collections.put_marks(tx, collection_id, changes, earlier, {**placed, **boxes})
    claims.overrule(tx, "collection_marks", list(verdicts), [claims.key_of(collection_id)])
    return len(changes)


def _require_free(tx: sa.Connection, name: str) -> None:
    if any(collection.name == name for collection in collections.every(tx)):
        raise Conflict(f"There is a collection named {name!r} already.")


def _presented(tx: sa.Connection, collection: collections.Collection) -> Collection:
    status, error = members.status_of(tx, collection)
    cover_id = collections.cover(tx, collection.id) or 0
    cover = images.briefs(tx, [cover_id]).get(cover_id)
    estimate = collection.estimate or {"note": "It has not looked at the library yet."}
    return Collection(
        **vars(collection) | collections.counts(tx, collection) | {"estimate": estimate},
        status=status,
        error=error,
        thumbnail=thumbnail_path(cover.id, cover.version) if cover else None,
    )
