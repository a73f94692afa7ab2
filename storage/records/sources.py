"""Finds the images that one video or document has yielded.

Its first image stands for the file: that one has the file's hash and locations, and the others name it as
their `source_id`, as it does itself.
"""

from collections.abc import Iterable

import sqlalchemy as sa

from likewise.storage.db.base import execute_among
from likewise.storage.db.tables import images


def is_a_file(table: sa.Table = images) -> sa.ColumnElement[bool]:
    """Passes the plain pictures, and the first image of each source, in the library or in its trash."""
    return table.c.source_id.is_(None) | (table.c.source_id == table.c.id)


def with_parts(tx: sa.Connection, ids: Iterable[int], table: sa.Table = images) -> set[int]:
    """Adds the other images of each source whose first one is among these."""
    given = set(ids)
    return given | {row.id for row in execute_among(tx, sa.select(table.c.id), table.c.source_id, given)}


def whole(tx: sa.Connection, ids: Iterable[int], table: sa.Table = images) -> set[int]:
    """Adds every image that shares a source with one of these."""
    given, select = set(ids), sa.select(table.c.source_id).where(table.c.source_id.is_not(None))
    return given | with_parts(tx, (row[0] for row in execute_among(tx, select, table.c.id, given)), table)
