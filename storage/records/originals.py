"""Rows of the index of originals: its vocabulary, each image's points, and the edits that it has found."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from likewise.storage.db.base import execute_among, fetch, fetch_among, fetch_ids
from likewise.storage.db.tables import dismissals, edits, images, local_features, sketches, vocabularies

_OTHER = dismissals.alias()
_IS_OPEN = sa.and_(
    ~sa.exists().where(
        dismissals.c.image_id == edits.c.original_id,
        _OTHER.c.image_id == edits.c.edit_id,
        dismissals.c.number == _OTHER.c.number,
    ),
    # A picture may have become the first page of a document since.
    *(
        ~sa.exists().where(images.c.id == end, images.c.source_id.is_not(None))
        for end in (edits.c.original_id, edits.c.edit_id)
    ),
)


class Edit(NamedTuple):
    original_id: int
    edit_id: int
    changes: Sequence[str]


def vocabulary_id(tx: sa.Connection) -> int | None:
    found: int | None = fetch(tx, "SELECT MAX(id) FROM vocabularies")[0][0]
    return found


def vocabulary(tx: sa.Connection) -> bytes:
    return bytes(tx.execute(sa.select(vocabularies.c.content)).scalar_one())


def put_vocabulary(tx: sa.Connection, content: bytes) -> None:
    tx.execute(vocabularies.insert(), {"content": content})


def clear(tx: sa.Connection) -> None:
    for table in (edits, local_features, vocabularies):
        tx.execute(table.delete())


def count(tx: sa.Connection) -> int:
    return tx.execute(sa.select(sa.func.count()).select_from(local_features)).scalar_one()


def last_row(tx: sa.Connection) -> int | None:
    """Gives a number that changes whenever an image is indexed. None while none is."""
    found: int | None = fetch(tx, "SELECT MAX(id) FROM local_features")[0][0]
    return found


def unindexed(tx: sa.Connection, among: Collection[int] | None = None) -> list[int]:
    select = sa.select(images.c.id).where(~sa.exists().where(local_features.c.image_id == images.c.id))
    ids: list[int] = fetch_ids(tx, select if among is None else select.where(images.c.id.in_(among))).tolist()
    return ids


def without_points(tx: sa.Connection) -> list[int]:
    select = sa.select(local_features.c.image_id).where(sa.func.length(local_features.c.points) == 0)
    return list(tx.scalars(select))


def sketch_hashes(tx: sa.Connection, ids: Collection[int]) -> dict[int, int]:
    return dict(execute_among(tx, sa.select(sketches.c.image_id, sketches.c.hash), sketches.c.image_id, ids))


def put_points(tx: sa.Connection, by_image: Mapping[int, tuple[int, bytes]]) -> None:
    """Stores a sketch's hash and the points for each image, which has none yet."""
    if rows := [{"image_id": i, "hash": bits, "points": points} for i, (bits, points) in by_image.items()]:
        tx.execute(local_features.insert(), rows)


def points_of(tx: sa.Connection, ids: Sequence[int]) -> dict[int, bytes]:
    return dict(fetch_among(tx, "SELECT image_id, points FROM local_features WHERE image_id", ids))


def points_after(tx: sa.Connection, last: int, limit: int) -> list[tuple[int, int, int, bytes]]:
    """Reads the next rows: the id of each, its image's, the hash and the points."""
    select = "SELECT id, image_id, hash, points FROM local_features WHERE id > ? ORDER BY id LIMIT ?"
    return fetch(tx, select, last, limit)


def forget(tx: sa.Connection, image_id: int) -> None:
    tx.execute(local_features.delete().where(local_features.c.image_id == image_id))
    tx.execute(edits.delete().where((edits.c.original_id == image_id) | (edits.c.edit_id == image_id)))


def put_edits(tx: sa.Connection, found: Collection[Edit]) -> None:
    if found:
        tx.execute(edits.insert(), [edit._asdict() for edit in found])


def edits_before(tx: sa.Connection, before: int | None, limit: int) -> tuple[dict[int, Edit], int]:
    """Reads the edits that were not dismissed, by descending id, and counts all of those."""
    total = tx.execute(sa.select(sa.func.count()).select_from(edits).where(_IS_OPEN)).scalar_one()
    select = sa.select(edits).where(_IS_OPEN).order_by(edits.c.id.desc()).limit(limit)
    rows = tx.execute(select if before is None else select.where(edits.c.id < before))
    return {row.id: Edit(*row[1:]) for row in rows}, total
