"""Creates, describes, marks, changes and deletes collections."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TypedDict

import sqlalchemy as sa

from likewise.app.collections.sorting import is_sorted, version_for
from likewise.app.common import limits
from likewise.app.common.errors import Conflict, InvalidRequest, NotFound
from likewise.app.common.lookups import (
    collection_with_id,
    lens_named,
    require_consistent,
    require_images,
    stored_query,
)
from likewise.app.common.text import listed
from likewise.app.search.queries import StoredQuery
from likewise.learning.collections.estimate import DEFAULT_THRESHOLD
from likewise.storage.db.base import Database
from likewise.storage.records import claims, collections, images, jobs, lenses, revisions
from likewise.storage.records.collections import Collection

Status = Literal["ready", "sorting", "waiting"]


class CollectionSettings(TypedDict, total=False):
    name: str
    lens: str
    threshold: float
    seen_image_id: int


@dataclass(frozen=True)
class CollectionSummary:
    id: int
    name: str
    lens: str
    created_at: datetime
    status: Status
    error: str | None
    threshold: float
    count: int
    new: int
    seen_image_id: int
    relevant: int
    irrelevant: int
    estimate: dict[str, Any]
    cover: images.Brief | None


@dataclass(frozen=True)
class Collections:
    database: Database

    def create(
        self,
        name: str,
        lens_name: str,
        relevant: Sequence[int] = (),
        irrelevant: Sequence[int] = (),
        tag: str | None = None,
        query: StoredQuery | None = None,
    ) -> int:
        """Creates a collection, and returns its id.

        Images with the `tag`, and those in the query, are marked right unless they are `irrelevant`.
        """
        verdicts = verdicts_of(relevant, irrelevant)
        with self.database.writing() as tx:
            lens = lens_named(tx, lens_name)
            _require_free(tx, name)
            if len(collections.every(tx)) >= limits.COLLECTIONS:
                raise InvalidRequest(
                    f"A library has at most {limits.COLLECTIONS} collections. Delete one first."
                )
            examples = collections.tagged(tx, tag, limits.COLLECTION_MARKS + 1) if tag else []
            if tag and not examples:
                raise NotFound(f"No image has the tag {tag!r}.")
            asked = stored_query(tx, query.public_id) if query else None
            if asked and not any(asked.words):  # With words, the examples are not quite what is wanted.
                examples += asked.image_ids
            collection_id = collections.create(
                tx, name, lens.id, DEFAULT_THRESHOLD, asked.id if asked else None
            )
            put_marks(tx, collection_id, dict.fromkeys(examples, True) | verdicts)
        return collection_id

    def get(self, collection_id: int) -> CollectionSummary:
        with self.database.reading() as tx:
            return _summary(tx, collection_with_id(tx, collection_id))

    def every(self) -> list[CollectionSummary]:
        with self.database.reading() as tx:
            by_name = sorted(collections.every(tx), key=lambda one: images.sort_name(one.name))
            return [_summary(tx, collection) for collection in by_name]

    def id_of(self, name: str) -> int:
        """Finds the collection with this name, or else with this id."""
        with self.database.reading() as tx:
            ids = {collection.name: collection.id for collection in collections.every(tx)}
        if found := ids.get(name) or next((i for i in ids.values() if str(i) == name), None):
            return found
        known = f" The collections are: {listed(ids)}." if ids else ""
        raise NotFound(f"There is no collection named {name!r}.{known}")

    def require(self, collection_id: int) -> None:
        with self.database.statements() as connection:
            collection_with_id(connection, collection_id)

    def change(self, collection_id: int, settings: CollectionSettings) -> None:
        with self.database.writing() as tx:
            collection = collection_with_id(tx, collection_id)
            name = settings.get("name", collection.name)
            threshold = settings.get("threshold", collection.threshold)
            if name != collection.name:
                _require_free(tx, name)
                collections.update(tx, collection_id, name=name)
            if "lens" in settings:
                collections.update(tx, collection_id, lens_id=lens_named(tx, settings["lens"]).id)
                collections.advance(tx, collection_id)
            if "seen_image_id" in settings:
                # Otherwise images yet to come would never be new.
                seen = min(settings["seen_image_id"], collections.last_image_id(tx))
                collections.update(tx, collection_id, seen_image_id=max(seen, collection.seen_image_id))
            if threshold != collection.threshold:
                collections.update(tx, collection_id, threshold=threshold)
                is_lower = threshold < collection.threshold
                collections.advance(tx, collection_id, gain=is_lower, lose=not is_lower)

    def delete(self, collection_id: int) -> None:
        with self.database.writing() as tx:
            collections.delete(tx, collection_with_id(tx, collection_id).id)

    def marks(self, collection_id: int) -> tuple[list[int], list[int]]:
        """Lists the images that are marked right, and those that are marked wrong."""
        with self.database.reading() as tx:
            marks = collections.marks(tx, collection_with_id(tx, collection_id).id)
        return [i for i in marks if marks[i]], [i for i in marks if not marks[i]]

    def mark(
        self, collection_id: int, relevant: Sequence[int], irrelevant: Sequence[int], unmarked: Sequence[int]
    ) -> None:
        verdicts = verdicts_of(relevant, irrelevant, unmarked)
        with self.database.writing() as tx:
            put_marks(tx, collection_with_id(tx, collection_id).id, verdicts)


def verdicts_of(
    relevant: Sequence[int], irrelevant: Sequence[int], unmarked: Sequence[int] = ()
) -> dict[int, bool | None]:
    require_consistent(relevant, irrelevant)
    if both := {*relevant, *irrelevant}.intersection(unmarked):
        raise InvalidRequest(f"Image {listed(sorted(both))} is both marked and unmarked.")
    return dict.fromkeys(relevant, True) | dict.fromkeys(irrelevant, False) | dict.fromkeys(unmarked)


def put_marks(tx: sa.Connection, collection_id: int, verdicts: Mapping[int, bool | None]) -> None:
    """Stores the marks that say something new, all of them or none."""
    require_images(tx, verdicts)
    earlier = collections.marks(tx, collection_id)
    if changes := {i: verdict for i, verdict in verdicts.items() if earlier.get(i) != verdict}:
        if sum(verdict is not None for verdict in (earlier | changes).values()) > limits.COLLECTION_MARKS:
            raise InvalidRequest(f"A collection has at most {limits.COLLECTION_MARKS:,} marks.")
        collections.put_marks(tx, collection_id, changes, earlier)
    claims.overrule(tx, "collection_marks", list(verdicts), [claims.key_of(collection_id)])


def _require_free(tx: sa.Connection, name: str) -> None:
    if any(collection.name == name for collection in collections.every(tx)):
        raise Conflict(f"There is a collection named {name!r} already.")


def _summary(tx: sa.Connection, collection: Collection) -> CollectionSummary:
    lens = lenses.by_id(tx, collection.lens_id)
    assert lens is not None
    status, error = _status(tx, collection, lens)
    count, new = collections.count_members(tx, collection)
    relevant, irrelevant = collections.count_marks(tx, collection.id)
    cover = collections.cover(tx, collection.id) or 0
    return CollectionSummary(
        id=collection.id,
        name=collection.name,
        lens=lens.name,
        created_at=collection.created_at,
        status=status,
        error=error,
        threshold=collection.threshold,
        count=count,
        new=new,
        seen_image_id=collection.seen_image_id,
        relevant=relevant,
        irrelevant=irrelevant,
        estimate=collection.estimate or {"note": "It has not looked at the library yet."},
        cover=images.briefs(tx, [cover]).get(cover),
    )


def _status(tx: sa.Connection, collection: Collection, lens: lenses.Lens) -> tuple[Status, str | None]:
    """Tells how far the members are, and why they get no further."""
    library, failed_build = revisions.state(tx), jobs.last_error(tx, lens.id, "build")
    version = version_for(tx, lens, library)
    if version and not is_sorted(collection, library, version):
        return "sorting", jobs.last_error(tx, None, "collect")
    is_building = any((job.lens_id, job.kind) == (lens.id, "build") for job in jobs.pending(tx))
    return ("waiting", failed_build) if is_building or failed_build or not version else ("ready", None)
