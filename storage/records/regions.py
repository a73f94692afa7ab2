"""Rows of the index of regions. Their ids only rise, so a reader catches up from the last that it saw."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from likewise.storage.arrays import Ids
from likewise.storage.db.base import fetch, fetch_among, fetch_ids
from likewise.storage.db.tables import images, regions

_STATE = """SELECT (SELECT value FROM settings WHERE name = 'regions'),
    (SELECT COALESCE(MAX(id), 0) FROM regions), revision, image_count FROM library"""


class State(NamedTuple):
    """It changes whenever the index may have."""

    fingerprint: str | None  # of what computes the regions; None while the index is off
    last_row: int
    revision: int
    image_count: int


def state(tx: sa.Connection) -> State:
    return State(*fetch(tx, _STATE)[0])


def count(tx: sa.Connection, up_to: int | None = None) -> int:
    rows = regions if up_to is None else sa.select(regions.c.image_id).limit(up_to).subquery()
    return tx.execute(sa.select(sa.func.count()).select_from(rows)).scalar_one()


def row_ids(tx: sa.Connection) -> Ids:
    return fetch_ids(tx, sa.select(regions.c.id))


def after(tx: sa.Connection, last_row: int, limit: int) -> list[tuple[int, int, bytes]]:
    """Reads the next rows: the id of each, its image's, and the codes."""
    return fetch(
        tx, "SELECT id, image_id, codes FROM regions WHERE id > ? ORDER BY id LIMIT ?", last_row, limit
    )


def images_after(tx: sa.Connection, last_row: int) -> Ids:
    return fetch_ids(tx, sa.select(regions.c.image_id.label("id")).where(regions.c.id > last_row))


def of_image(tx: sa.Connection, image_id: int) -> bytes | None:
    return next((row[0] for row in fetch(tx, "SELECT codes FROM regions WHERE image_id = ?", image_id)), None)


def in_rows(tx: sa.Connection, rows: Collection[int]) -> dict[int, bytes]:
    """Reads the codes in those of these rows that still exist, by their images' ids."""
    return dict(fetch_among(tx, "SELECT image_id, codes FROM regions WHERE id", rows))


def unindexed(tx: sa.Connection, among: Collection[int] | None = None) -> Ids:
    select = sa.select(images.c.id).where(~sa.exists().where(regions.c.image_id == images.c.id))
    return fetch_ids(tx, select if among is None else select.where(images.c.id.in_(among)))


def put(tx: sa.Connection, codes: Mapping[int, bytes]) -> None:
    """Stores the codes of each image, which has none yet."""
    if codes:
        tx.execute(regions.insert(), [{"image_id": i, "codes": own} for i, own in codes.items()])


def without_codes(tx: sa.Connection) -> Ids:
    """Lists the images that could not be read when their turn came. It passes over the whole table."""
    return fetch_ids(
        tx, sa.select(regions.c.image_id.label("id")).where(sa.func.length(regions.c.codes) == 0)
    )


def forget(tx: sa.Connection, image_id: int) -> None:
    tx.execute(regions.delete().where(regions.c.image_id == image_id))


def clear(tx: sa.Connection) -> None:
    tx.execute(regions.delete())
