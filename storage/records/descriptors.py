"""Rows of the user's own descriptors."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import sqlalchemy as sa

from likewise.storage.db.tables import descriptors, example_vectors, provisional_vectors, vectors


class Definition(NamedTuple):
    name: str
    size: int
    fingerprint: str
    preprocessing: dict[str, Any] | None = None  # None where the user supplies the vectors


_SELECT = sa.select(*(descriptors.c[name] for name in Definition._fields)).order_by(descriptors.c.name)


def every(tx: sa.Connection) -> dict[str, Definition]:
    return {row.name: Definition(*row) for row in tx.execute(_SELECT)}


def create(tx: sa.Connection, definition: Definition, model: bytes | None = None) -> None:
    tx.execute(descriptors.insert(), definition._asdict() | {"model": model})


def model(tx: sa.Connection, fingerprint: str) -> bytes:
    stored = tx.scalar(sa.select(descriptors.c.model).where(descriptors.c.fingerprint == fingerprint))
    return bytes(stored or b"")


def replace_model(tx: sa.Connection, fingerprint: str, model: bytes) -> None:
    tx.execute(descriptors.update().where(descriptors.c.fingerprint == fingerprint).values(model=model))


def count_arrivals(tx: sa.Connection, fingerprint: str, count: int) -> None:
    this = descriptors.update().where(descriptors.c.fingerprint == fingerprint)
    tx.execute(this.values(arrivals=descriptors.c.arrivals + count))


def arrivals(tx: sa.Connection, fingerprints: Iterable[str]) -> int:
    """Counts the vectors that were ever supplied for these descriptors."""
    select = sa.select(descriptors.c.arrivals).where(descriptors.c.fingerprint.in_(list(fingerprints)))
    return int(sum(tx.scalars(select)))


def delete(tx: sa.Connection, fingerprint: str) -> None:
    """Deletes a descriptor with all its vectors."""
    for table in (provisional_vectors, vectors, example_vectors, descriptors):
        tx.execute(table.delete().where(table.c.fingerprint == fingerprint))
