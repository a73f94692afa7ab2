"""Stores collections, their marks and their members."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from likewise.storage.arrays import Ids
from likewise.storage.db.base import chunks, execute_among, fetch, fetch_ids, listed, now, run
from likewise.storage.db.tables import collection_marks, collection_members, collections, images, lenses, tags
from likewise.storage.records import revisions, spellings
from likewise.storage.records.queries import Edges, edges_of


@dataclass(frozen=True)
class Collection:
    id: int
    name: str
    lens_id: int
    lens: str
    created_at: datetime
    threshold: float
    query_id: int | None  # the search that it began with
    seen_image_id: int  # a member with a higher id is new
    revision: int  # rises with every change to its marks, to their images, and to its threshold
    sorted_revision: int  # These three say what its members were last decided from.
    sorted_library_revision: int
    sorted_model_id: str
    estimate: dict[str, Any] | None
    may_gain: bool  # These two say which way the changes since then can move an unmarked image.
    may_lose: bool
    inside: bool  # It is of a thing inside pictures, and follows the index of regions in place of its lens.


_SELECT = sa.select(collections, lenses.c.name.label("lens")).join_from(collections, lenses)
_FAVOUR = {False: -1, None: 0, True: 1}
_IMAGE = images.alias()

MEMBERS = (
    sa.select(collection_members)
    .where(sa.exists().where(_IMAGE.c.id == collection_members.c.image_id, ~_IMAGE.c.dropped))
    .subquery("members")
)
"""The members that users see: a dropped product is in no collection."""


def create(
    tx: sa.Connection,
    name: str,
    lens_id: int,
    threshold: float,
    query_id: int | None,
    *,
    inside: bool = False,
) -> int:
    insert = collections.insert().values(
        name=name,
        lens_id=lens_id,
        created_at=now(),
        threshold=threshold,
        query_id=query_id,
        inside=inside,
        seen_image_id=last_image_id(tx),
        revision=1,
        sorted_revision=0,
        sorted_library_revision=0,
        sorted_model_id="",
    )
    return int(tx.execute(insert.returning(collections.c.id)).scalar_one())


def get(tx: sa.Connection, collection_id: int) -> Collection | None:
    row = tx.execute(_SELECT.where(collections.c.id == collection_id)).first()
    return Collection(**row._asdict()) if row else None


def every(tx: sa.Connection) -> list[Collection]:
    return [Collection(**row._asdict()) for row in tx.execute(_SELECT.order_by(collections.c.id))]


def update(tx: sa.Connection, collection_id: int, **values: Any) -> None:
    tx.execute(collections.update().where(collections.c.id == collection_id).values(values))


def delete(tx: sa.Connection, collection_id: int) -> None:
    tx.execute(collections.delete().where(collections.c.id == collection_id))
    revisions.relabel(tx)


def move_all(tx: sa.Connection, lens_id: int, to_lens_id: int) -> None:
    tx.execute(collections.update().where(collections.c.lens_id == lens_id).values(lens_id=to_lens_id))


def advance(tx: sa.Connection, collection_id: int, *, gain: bool = True, lose: bool = True) -> None:
    """Counts a change, which is a reason to `gain` members, to `lose` some, or both."""
    reasons = {"may_gain": gain or collections.c.may_gain, "may_lose": lose or collections.c.may_lose}
    update(tx, collection_id, revision=collections.c.revision + 1, **reasons)


def outdate_estimates(tx: sa.Connection) -> None:
    """Has every collection rated again, as products were dropped or have returned. It moves no image."""
    tx.execute(collections.update().values(revision=collections.c.revision + 1))


def advance_about(tx: sa.Connection, image_ids: Sequence[int]) -> None:
    """Counts a change in each collection in which one of these images is marked."""
    for some in chunks(image_ids):
        marked = sa.select(collection_marks.c.collection_id).where(collection_marks.c.image_id.in_(some))
        concerned = collections.update().where(collections.c.id.in_(marked))
        tx.execute(concerned.values(revision=collections.c.revision + 1, may_gain=True, may_lose=True))


def marks(tx: sa.Connection, collection_id: int) -> dict[int, bool]:
    """Reads whether each marked image is right, by ascending id."""
    select = "SELECT image_id, relevant FROM collection_marks WHERE collection_id = ? ORDER BY image_id"
    return {image_id: bool(relevant) for image_id, relevant in fetch(tx, select, collection_id)}


def boxes(tx: sa.Connection, collection_id: int) -> dict[int, Edges]:
    """Reads the boxes of those marks that have one."""
    select = (
        "SELECT image_id, CAST(box AS TEXT) FROM collection_marks WHERE collection_id = ? AND box IS NOT NULL"
    )
    return {i: box for i, stored in fetch(tx, select, collection_id) if (box := edges_of(stored))}


def put_marks(
    tx: sa.Connection,
    collection_id: int,
    verdicts: Mapping[int, bool | None],
    earlier: Mapping[int, bool],
    placed: Mapping[int, Edges],
) -> None:
    """Sets marks over the `earlier`, or takes them back for None, and puts the images where they say."""
    of_it = collection_marks.delete().where(collection_marks.c.collection_id == collection_id)
    execute_among(tx, of_it, collection_marks.c.image_id, verdicts)
    given = {image_id: verdict for image_id, verdict in verdicts.items() if verdict is not None}
    if given:
        rows = [{"image_id": i, "relevant": given[i], "box": placed.get(i)} for i in given]
        tx.execute(collection_marks.insert().values(collection_id=collection_id), rows)
    change_members(tx, collection_id, [i for i in given if given[i]], [i for i in given if not given[i]])
    steps = [_FAVOUR[verdict] - _FAVOUR[earlier.get(image_id)] for image_id, verdict in verdicts.items()]
    # A mark that keeps its verdict has a new box, which may move images either way.
    advance(tx, collection_id, gain=max(steps) > 0 or 0 in steps, lose=min(steps) < 0 or 0 in steps)


def member_ids(tx: sa.Connection, collection_id: int) -> Ids:
    """Lists the members, and the dropped images that would be members."""
    select = sa.select(collection_members.c.image_id.label("id"))
    return fetch_ids(tx, select.where(collection_members.c.collection_id == collection_id))


def change_members(tx: sa.Connection, collection_id: int, add: Sequence[int], remove: Sequence[int]) -> None:
    """Adds and removes members. It passes over images that have been deleted."""
    if add:
        present = f"SELECT {collection_id:d}, id FROM images WHERE id IN {listed(add)}"
        run(tx, f"INSERT INTO collection_members (collection_id, image_id) {present} ON CONFLICT DO NOTHING")
    if remove:
        doomed = f"collection_id = {collection_id:d} AND image_id IN {listed(remove)}"
        run(tx, f"DELETE FROM collection_members WHERE {doomed}")
    if add or remove:
        revisions.relabel(tx)


def counts(tx: sa.Connection, collection: Collection) -> dict[str, int]:
    """Counts the members, the `new` ones (unmarked, and added since the user looked) and the marks."""
    members, marked = MEMBERS.c, collection_marks.c
    of_members = sa.select(sa.func.count()).where(members.collection_id == collection.id)
    of_marks = sa.select(sa.func.count()).where(marked.collection_id == collection.id)
    is_marked = sa.exists().where(marked.collection_id == collection.id, marked.image_id == members.image_id)
    selects = {
        "count": of_members,
        "new": of_members.where(members.image_id > collection.seen_image_id, ~is_marked),
        "relevant": of_marks.where(marked.relevant),
        "irrelevant": of_marks.where(~marked.relevant),
    }
    return {name: tx.execute(select).scalar_one() for name, select in selects.items()}


def cover(tx: sa.Connection, collection_id: int) -> int | None:
    """Picks the image that stands for a collection: the oldest member that is marked right."""
    marked = collection_marks.c
    select = sa.select(sa.func.min(marked.image_id)).where(images.c.id == marked.image_id, ~images.c.dropped)
    image_id: int | None = tx.scalar(select.where(marked.collection_id == collection_id, marked.relevant))
    return image_id


def dropped_ids(tx: sa.Connection) -> Ids:
    return fetch_ids(tx, sa.select(images.c.id).where(images.c.dropped))


def last_image_id(tx: sa.Connection) -> int:
    return tx.scalar(sa.select(sa.func.max(images.c.id))) or 0


def tagged(tx: sa.Connection, tag: str, most: int) -> list[int]:
    has_it = tags.c.tag.in_(spellings.stored(tx, tags.c.tag, [tag]))
    return list(tx.scalars(sa.select(tags.c.image_id).where(has_it).distinct().limit(most)))
