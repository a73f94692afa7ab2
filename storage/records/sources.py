"""Finds the images that one video or document has yielded.

Its first image stands for the file: that one has the file's hash and locations, and the others name it as
their `source_id`, as it does itself.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from likewise.storage.db.base import chunks, execute_among, fetch_ids
from likewise.storage.db.tables import images

_FIRSTS = (
    sa.select(images.c.source_id).where(images.c.source_id.is_not(None), images.c.part == 0).correlate(None)
)


def is_a_file(table: sa.Table = images) -> sa.ColumnElement[bool]:
    """Passes the plain pictures, and the first image of each source, in the library or in its trash."""
    return table.c.source_id.is_(None) | (table.c.source_id == table.c.id)


def with_parts(tx: sa.Connection, ids: Iterable[int], table: sa.Table = images) -> set[int]:
    """Adds the other images of each source whose first one is among these."""
    given = set(ids)
    each = (sa.select(table.c.id).where(table.c.source_id.in_(some)) for some in chunks(list(given)))
    return given.union(*(fetch_ids(tx, select).tolist() for select in each))


def whole(tx: sa.Connection, ids: Iterable[int], table: sa.Table = images) -> set[int]:
    """Adds every image that shares a source with one of these."""
    given = set(ids)
    return given | with_parts(tx, firsts_of(tx, given, table).values(), table)


def firsts_of(tx: sa.Connection, ids: Iterable[int], table: sa.Table = images) -> dict[int, int]:
    """Gives, for each part among these images, the first image of its file."""
    rows = execute_among(tx, sa.select(table.c.id, table.c.source_id), table.c.id, ids)
    return {image_id: first for image_id, first in rows if first}


def parts_by_image(tx: sa.Connection, ids: Iterable[int]) -> dict[int, list[int]]:
    """Gives, for each part among these images, all images of its file in their order."""
    first_of, parts = firsts_of(tx, ids), defaultdict[int, list[int]](list)
    select = sa.select(images.c.source_id, images.c.id).order_by(images.c.source_id, images.c.part)
    for first, image_id in execute_among(tx, select, images.c.source_id, set(first_of.values())):
        parts[first].append(image_id)
    return {image_id: parts[first] for image_id, first in first_of.items()}


def without_a_picture(tx: sa.Connection, ids: Iterable[int]) -> set[int]:
    """Picks the images whose file is no picture. A TIFF with pages is also that of its first page."""
    select = sa.select(images.c.id).where(images.c.source_id.is_not(None), images.c.format != "TIFF")
    return {row.id for row in execute_among(tx, select, images.c.id, ids)}


def counts(tx: sa.Connection) -> Counter[str]:
    """Counts the files of each kind that have yielded shots or pages."""
    select = sa.select(images.c.kind, sa.func.count()).where(images.c.id.in_(_FIRSTS))
    return Counter({row[0]: row[1] for row in tx.execute(select.group_by(images.c.kind))})


def sizes_of_videos(tx: sa.Connection) -> set[int]:
    select = sa.select(images.c.byte_size).where(images.c.id.in_(_FIRSTS), images.c.kind == "video")
    return set(tx.scalars(select))


def places_in(tx: sa.Connection, first_id: int) -> list[tuple[int, dict[str, Any]]]:
    """Lists a file's images in their order, each with where it is."""
    select = sa.select(images.c.id, images.c.within).where(images.c.source_id == first_id)
    return [(image_id, within) for image_id, within in tx.execute(select.order_by(images.c.part))]
