"""What the services need of a database, and the helpers that all queries share."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from typing import Any, Protocol, TypeVar

import numpy as np
import sqlalchemy as sa

from likewise.storage.arrays import Ids

T = TypeVar("T")

_IN_LIST_LIMIT = 900


class Database(Protocol):
    """Lends transactions. Opening one creates or upgrades its tables. Faults are `StorageError`s."""

    def reading(self) -> AbstractContextManager[sa.Connection]:
        """Opens a consistent view that neither waits for writers nor holds them up."""

    def statements(self) -> AbstractContextManager[sa.Connection]:
        """Reads without a transaction, which saves two round trips: each statement sees the latest commit."""

    def writing(self) -> AbstractContextManager[sa.Connection]:
        """The only write transaction of the library, in any process; durable once the block ends.

        Raises `Busy` if another holds the write lock for too long.
        """

    def freeing(self) -> AbstractContextManager[sa.Connection]:
        """Opens the write transaction for a short deletion, with the room that is kept for a full disk."""

    def queueing(self) -> AbstractContextManager[sa.Connection]:
        """Opens a transaction that only claims or renews jobs, if possible without waiting for the writer."""

    def stop_waiting(self) -> None:
        """Lets writers wait only a moment for the write lock from now on, for a shutdown."""

    def close(self) -> None: ...


class KeptConnections:
    """Lends connections for single statements. A checkout from the pool takes longer than such a one."""

    def __init__(self, engine: sa.Engine, most: int) -> None:
        self._engine, self._most = engine, most
        self._idle: list[sa.Connection] = []

    @contextmanager
    def connect(self) -> Iterator[sa.Connection]:
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self._engine.connect()
        try:
            yield connection
            connection.rollback()  # ends what SQLAlchemy takes for a transaction
        except BaseException:
            connection.close()
            raise
        if len(self._idle) < self._most:
            self._idle.append(connection)
        else:
            connection.close()

    def close(self) -> None:
        idle, self._idle, self._most = self._idle, [], 0
        for connection in idle:
            connection.close()


def chunks(values: Sequence[T], size: int = _IN_LIST_LIMIT) -> Iterator[Sequence[T]]:
    """Pieces that are short enough for an `IN` list."""
    return (values[start : start + size] for start in range(0, len(values), size))


def replace_rows(tx: sa.Connection, key: sa.Column[Any], values: Iterable[Any], rows: Sequence[Any]) -> None:
    """Deletes the rows whose `key` is one of the `values`, and inserts `rows` into that table."""
    execute_among(tx, key.table.delete(), key, values)
    if rows:
        tx.execute(key.table.insert(), rows)


def execute_among(
    tx: sa.Connection,
    statement: sa.Select[Any] | sa.Update | sa.Delete,
    column: sa.ColumnElement[Any],
    values: Iterable[Any],
) -> list[Any]:
    """Runs a statement where `column` has one of any number of values, and returns the rows that it gives."""
    results = (tx.execute(statement.where(column.in_(some))) for some in chunks(list(values)))
    return [row for result in results if result.returns_rows for row in result]


def fetch(tx: sa.Connection, sql: str, *values: object) -> list[tuple[Any, ...]]:
    """Runs `sql`, which has a `?` for each value, past SQLAlchemy: cast JSON to text, and avoid times."""
    rows: list[tuple[Any, ...]] = run(tx, sql, *values).fetchall()
    return rows


def fetch_among(tx: sa.Connection, sql: str, ids: Iterable[int], *values: object) -> list[tuple[Any, ...]]:
    """Fetches the rows in which the column that ends `sql` is one of `ids`."""
    if len(wanted := list(ids)) == 1:  # PostgreSQL would plan an array of one again each time.
        return fetch(tx, f"{sql} = CAST(? AS bigint)", *values, int(wanted[0]))
    if tx.dialect.name == "sqlite":
        return fetch(tx, f"{sql} IN {listed(wanted)}", *values)
    # The statement is the same for any ids, so PostgreSQL can keep its plan.
    return fetch(tx, f"{sql} = ANY(?::bigint[])", *values, f"{{{','.join(map(str, wanted))}}}")


def run(tx: sa.Connection, sql: str, *values: object) -> Any:
    driver: Any = tx.connection.driver_connection
    if tx.dialect.name == "sqlite":
        return driver.execute(sql, values)
    return driver.execute(sql.replace("?", "%s"), values, binary=True) if values else driver.execute(sql)


def listed(ids: Iterable[int]) -> str:
    """Writes the ids as a list for an `IN` of any length."""
    return f"({','.join([f'{number:d}' for number in ids]) or 'NULL'})"


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def fetch_ids(tx: sa.Connection, select: sa.Select[Any]) -> Ids:
    """Fetches the column `id`, ascending. One string costs a fraction of a row for each id."""
    joined = sa.func.aggregate_strings(sa.cast(select.subquery().c.id, sa.Text), " ")
    return np.sort(np.fromstring(tx.scalar(sa.select(joined)) or "", np.int64, sep=" "))
