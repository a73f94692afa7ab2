"""Checks that a database is whole, and copies one from SQLite to PostgreSQL."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from likewise.storage.db import tables
from likewise.storage.db.base import Database
from likewise.storage.db.tables import images, trash
from likewise.storage.records import revisions, sources

# Parents come first. The others are the target's own.
COPIED = [
    t for t in tables.metadata.sorted_tables if t not in (tables.library, tables.settings, tables.indexes)
]
_ROWS = 1_000
_ROWS_OF_MODELS = 4
_MOST_FAULTS = 20


def database_faults(tx: sa.Connection) -> list[str]:
    if tx.dialect.name == "sqlite":
        structure = tx.exec_driver_sql(f"PRAGMA integrity_check({_MOST_FAULTS})").scalars()
        if faults := [f"The database is damaged: {fault}." for fault in structure if fault != "ok"]:
            return faults
        if dangling := {(row[0], row[2]) for row in tx.exec_driver_sql("PRAGMA foreign_key_check")}:
            return [f"Rows of {table} refer to {target} that are gone." for table, target in sorted(dangling)]
    counted = row_count(tx, images)
    recorded = revisions.state(tx).image_count
    return [] if counted == recorded else [f"The library records {recorded:,} images and holds {counted:,}."]


def hashes(tx: sa.Connection, *, uploaded: bool = False) -> set[str]:
    """Returns those of all images, the trash's too, or only of the originals that the library must hold."""
    selects = (
        sa.select(t.c.sha256).where(t.c.uploaded & sources.is_a_file(t) if uploaded else sa.true())
        for t in (images, trash)
    )
    return set(tx.scalars(sa.union_all(*selects)))


def row_count(tx: sa.Connection, table: sa.Table) -> int:
    return tx.execute(sa.select(sa.func.count()).select_from(table)).scalar_one()


def clear(tx: sa.Connection) -> None:
    tx.execute(sa.text(f"TRUNCATE {', '.join(table.name for table in COPIED)}"))


def copy_rows(source: sa.Connection, target: Database, count: Callable[[int], None]) -> None:
    """Copies rows in a fixed order and in whole batches, so a table's count tells where to resume."""
    for table in COPIED:
        with target.reading() as tx:
            count(done := row_count(tx, table))
        for rows in _batches(source, sa.select(table).order_by(sa.text("rowid")).offset(done), table):
            with target.writing() as tx:
                tx.execute(table.insert(), [row._asdict() for row in rows])
            count(len(rows))


def copy_counters(source: sa.Connection, tx: sa.Connection) -> None:
    """Copies the library's counters and sequences, so that the ids of deleted rows stay used up."""
    tx.execute(tables.library.update().values(source.execute(sa.select(tables.library)).one()._asdict()))
    for name, last in source.execute(sa.text("SELECT name, seq FROM sqlite_sequence WHERE seq > 0")):
        sequence = sa.func.pg_get_serial_sequence(name, "id")
        tx.execute(sa.select(sa.func.setval(sequence, sa.cast(last, sa.BigInteger))))


def differing_tables(source: sa.Connection, tx: sa.Connection) -> list[str]:
    return [table.name for table in COPIED if _digest(source, table) != _digest(tx, table)]


def _digest(tx: sa.Connection, table: sa.Table) -> int:
    """Sums the rows' hashes, so that the order of the rows does not matter."""
    rows = (row for batch in _batches(tx, sa.select(table), table) for row in batch)
    texts = (json.dumps(list(row), default=_plain) for row in rows)
    return sum(int.from_bytes(hashlib.sha256(text.encode()).digest()) for text in texts)


def _plain(value: object) -> str:
    return hashlib.sha256(value).hexdigest() if isinstance(value, bytes) else str(value)


def _batches(tx: sa.Connection, select: sa.Select[Any], table: sa.Table) -> Iterator[Sequence[sa.Row[Any]]]:
    size = {tables.metrics: _ROWS_OF_MODELS, tables.descriptors: 1}.get(table, _ROWS)
    return tx.execute(select.execution_options(yield_per=size)).partitions()
