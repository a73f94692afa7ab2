"""Connections and transactions for a library in PostgreSQL."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

import psycopg
import sqlalchemy as sa

from likewise.storage.db import write_lock
from likewise.storage.db.base import KeptConnections, fetch, run
from likewise.storage.db.schema import needs_upgrade, upgrade
from likewise.storage.errors import Busy, DiskFull, StorageError, Unavailable

_WRITE_LOCK = int.from_bytes(b"likewise")
# The server ends a transaction that has been idle for so long, and so frees a paused process's locks.
_IDLE_SECONDS = 120
_INDEX_IDLE_SECONDS = 600
# Changes with each statement of the write lock's holder, and all the time while the server works on one.
_SIGN_OF_LIFE = f"""SELECT pid, state_change::text,
        CASE WHEN state = 'active' AND wait_event_type IS DISTINCT FROM 'Client' THEN now()::text END
    FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND datname = current_database()
        AND classid = {_WRITE_LOCK >> 32} AND objid = {_WRITE_LOCK & 0xFFFFFFFF}"""
_QUEUEING_SECONDS = 3  # A lease that cannot be renewed is tried again.
_BEGIN_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
_READERS_AT_ONCE = 8
_CONNECTION_DEFAULTS = {
    "application_name": "likewise",
    "client_encoding": "utf8",
    "connect_timeout": "3",
    "keepalives_count": "3",
    "keepalives_idle": "3",
    "keepalives_interval": "1",
    "tcp_user_timeout": "5000",
}
_OLDEST_PGVECTOR = (0, 8)  # for iterative scans
_OUTAGES = (
    psycopg.OperationalError,
    psycopg.errors.IdleInTransactionSessionTimeout,
    psycopg.errors.ReadOnlySqlTransaction,  # a standby, during a failover
)


class PostgresDatabase:
    """Writers take turns, as in SQLite: revisions then commit in order, and indexes can sync by them."""

    def __init__(self, url: str, application_name: str | None = None) -> None:
        address = _address(url).update_query_dict(
            {"application_name": application_name} if application_name else {}
        )
        self._engine = sa.create_engine(
            address,
            connect_args={k: v for k, v in _CONNECTION_DEFAULTS.items() if k not in address.query},
            isolation_level="AUTOCOMMIT",
            pool_size=_READERS_AT_ONCE,
            max_overflow=-1,
            pool_use_lifo=True,
        )
        sa.event.listen(self._engine, "connect", _configure)
        self._is_closed = False
        sa.event.listen(self._engine, "checkin", lambda _, entry: entry.close() if self._is_closed else None)
        self._kept = KeptConnections(self._engine, _READERS_AT_ONCE)
        self._write_lock = write_lock.WriteLock(self._sign_of_life)
        self._readers = threading.Semaphore(_READERS_AT_ONCE)
        self._thread = threading.local()
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self._in_turn(), self.reading_for_index() as tx:
            yield tx

    @contextmanager
    def statements(self) -> Iterator[sa.Connection]:
        with self._in_turn(), self._connection(self._kept.connect, _notice_hangup) as connection:
            yield connection

    def reading_for_index(self) -> AbstractContextManager[sa.Connection]:
        """Reads without waiting for a turn, for work that the other readers are waiting for."""
        return self._transaction(_BEGIN_READING)

    def writing(self) -> AbstractContextManager[sa.Connection]:
        # Of the writers that wait, only the first has a connection.
        begin = (
            f"{_begin(write_lock.ATTEMPT_SECONDS, _IDLE_SECONDS)};"
            f"SELECT pg_advisory_xact_lock({_WRITE_LOCK}); {_lock_timeout(write_lock.PAUSED_SECONDS)}"
        )
        return self._write_lock.held(lambda: self._transaction(begin))

    freeing = writing

    def queueing(self) -> AbstractContextManager[sa.Connection]:
        return self._transaction(_begin(_QUEUEING_SECONDS, _IDLE_SECONDS))

    def index_transaction(self) -> AbstractContextManager[sa.Connection]:
        """Opens a transaction on indexes, which are caches and need not wait for the writer either."""
        return self._transaction(_begin(write_lock.WORKING_SECONDS, _INDEX_IDLE_SECONDS))

    def stop_waiting(self) -> None:
        self._write_lock.stop_waiting()

    def close(self) -> None:
        """Closes the idle connections now, and the others as they come back."""
        self._is_closed = True
        self._kept.close()
        self._engine.dispose()

    @contextmanager
    def _connection(
        self,
        connect: Callable[[], AbstractContextManager[sa.Connection]],
        first: Callable[[sa.Connection], object],
    ) -> Iterator[sa.Connection]:
        """Lends a connection on which `first` has succeeded, and words the database's faults."""
        try:
            with connect() as connection:
                try:
                    self._revived(connection, first)
                    yield connection
                except psycopg.errors.LockNotAvailable:
                    raise
                except psycopg.OperationalError:
                    connection.invalidate()
                    raise
        except (sa.exc.DBAPIError, psycopg.Error) as error:
            cause = getattr(error, "orig", error)
            if isinstance(cause, psycopg.errors.LockNotAvailable):
                raise Busy from error
            if isinstance(cause, psycopg.errors.DiskFull):
                raise DiskFull from error
            if isinstance(cause, psycopg.errors.ProgramLimitExceeded | psycopg.errors.InsufficientPrivilege):
                raise StorageError(f"The database refuses: {_first_line(cause)}.") from error
            if isinstance(cause, _OUTAGES):
                raise Unavailable(f"The database cannot be reached: {_first_line(cause)}.") from error
            raise

    def _revived(self, connection: sa.Connection, first: Callable[[sa.Connection], object]) -> None:
        try:
            first(connection)
        except psycopg.OperationalError:
            if not connection.connection.driver_connection.closed:  # type: ignore[union-attr]
                raise
            # The server was restarted since, which has ended every idle connection.
            connection.invalidate()
            self._engine.pool.dispose()
            first(connection)

    def _sign_of_life(self) -> object:
        with self._connection(self._kept.connect, _notice_hangup) as connection:
            return fetch(connection, _SIGN_OF_LIFE)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        with self._connection(self._engine.connect, lambda connection: run(connection, begin)) as connection:
            yield connection
            # Even a reader commits: after a rollback, psycopg forgets what it has prepared.
            run(connection, "COMMIT")

    @contextmanager
    def _in_turn(self) -> Iterator[None]:
        """Bounds the connections of a process. A thread that is reading already must not wait for itself."""
        if getattr(self._thread, "is_reading", False):
            yield
            return
        with self._readers:
            self._thread.is_reading = True
            try:
                yield
            finally:
                self._thread.is_reading = False

    def _prepare(self) -> None:
        with self.reading() as tx:
            if not needs_upgrade(tx):
                return
        with self.writing() as tx:
            _require_pgvector(tx)
            if needs_upgrade(tx):
                upgrade(tx)


def _notice_hangup(connection: sa.Connection) -> None:
    """Raises `OperationalError` if the server has ended the connection, without a round trip."""
    driver: Any = connection.connection.driver_connection
    driver.pgconn.consume_input()  # the server's last message, if any
    driver.pgconn.consume_input()  # the end of the stream


def _begin(lock_seconds: float, idle_seconds: int) -> str:
    idle = f"SET LOCAL idle_in_transaction_session_timeout = '{idle_seconds}s'"
    return f"BEGIN; {idle}; {_lock_timeout(lock_seconds)}"


def _lock_timeout(seconds: float) -> str:
    return f"SET LOCAL lock_timeout = {seconds * 1000:.0f}"


def _configure(connection: psycopg.Connection[Any], _record: object) -> None:
    """Lets the server notice within half a minute that this machine has gone, and free its locks."""
    probes = "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 3; SET tcp_keepalives_count = 3"
    connection.execute(f"{probes}; SET tcp_user_timeout = 25000")
    connection.commit()


def is_used_by_a_process(tx: sa.Connection) -> bool:
    """Whether a server, a worker or a command is connected under the usual application name."""
    others = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND application_name = ?"
    return bool(fetch(tx, others, _CONNECTION_DEFAULTS["application_name"]))


def _address(url: str) -> sa.URL:
    with suppress(sa.exc.ArgumentError, ValueError):
        address = sa.make_url(url)
        # After an @ in the password, its rest would pass for the host, which error messages repeat.
        if address.drivername in ("postgres", "postgresql", "postgresql+psycopg") and url.count("@") <= 1:
            return address.set(drivername="postgresql+psycopg")
    raise StorageError(
        "The database's URL must be like postgresql://USER:PASSWORD@HOST/DATABASE, with %40 for any other @."
    )


def _require_pgvector(tx: sa.Connection) -> None:
    try:
        run(tx, "CREATE EXTENSION IF NOT EXISTS vector")
    except (
        psycopg.NotSupportedError,
        psycopg.errors.UndefinedFile,
        psycopg.errors.InsufficientPrivilege,
    ) as error:
        advice = "Install it, and run CREATE EXTENSION vector in this database as a superuser"
        raise StorageError(f"PostgreSQL lacks pgvector ({_first_line(error)}). {advice}.") from error
    version = tx.scalar(sa.text("SELECT extversion FROM pg_extension WHERE extname = 'vector'"))
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_PGVECTOR:
        raise StorageError(f"The database has pgvector {version}, and likewise needs 0.8 or later.")


def _first_line(error: object) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")
