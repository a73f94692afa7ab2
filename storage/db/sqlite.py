"""Connections and transactions for a SQLite library."""

import math
import os
import shutil
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock, Timeout

from likewise.storage.db import write_lock
from likewise.storage.db.base import KeptConnections, run
from likewise.storage.db.schema import needs_upgrade, upgrade
from likewise.storage.errors import Busy, DiskFull, StorageError

_OLDEST_SQLITE = (3, 35)  # for RETURNING
_HEARTBEAT_SECONDS = 1.0
_LEAST_FREE_BYTES = 64 * 1024  # the log's shared memory, and a page
_TIMEOUT_MS = 15_000
_LONGEST_LOG = 32_000_000  # twice the size at which SQLite starts it afresh, if no reader is in the way
_READERS_TIMEOUT_MS = 1_000
_UNIT = 1 << 20  # of the reserve
_FAULTS_OF_THE_STORE = {
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_READONLY,
}


class SqliteDatabase:
    """Opens the database at `path`, creating or upgrading it as needed."""

    def __init__(self, path: Path) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise StorageError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and likewise needs 3.35 or later. "
                "Use a Python from python.org, uv or conda, or a newer system."
            )
        self._path = path
        self._heartbeat = path.with_suffix(".heartbeat")
        self._log = path.with_name(f"{path.name}-wal")
        self._cut_log_at = _LONGEST_LOG
        self._reserve = path.with_suffix(".reserve")  # keeps room on the disk, as even deleting needs some
        self._engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(path)),
            connect_args={"timeout": _TIMEOUT_MS / 1000, "isolation_level": None},
            pool_size=8,
            max_overflow=-1,
            pool_use_lifo=True,
        )
        sa.event.listen(self._engine, "connect", _configure)
        self._kept = KeptConnections(self._engine, 4)
        # SQLite before 3.51.3 can corrupt its log when writers and checkpoints race. Checkpoints happen
        # at commit and at close, so one lock across threads and processes covers both.
        self._process_lock = FileLock(path.with_suffix(".lock"), thread_local=False)
        self._write_lock = write_lock.WriteLock(self._last_heartbeat)
        self._closed = threading.Event()
        threading.Thread(target=self._keep_beating, name="heartbeat", daemon=True).start()
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self._connection() as connection:
            run(connection, "BEGIN")
            yield connection

    def statements(self) -> AbstractContextManager[sa.Connection]:
        return self._connection(self._kept.connect)

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self._write_lock.held(self._begun) as connection:
            yield connection
            connection.commit()
            if _size(self._log) > self._cut_log_at:
                self._cut_log(connection)
            self._fill_reserve()

    queueing = writing

    @contextmanager
    def freeing(self) -> Iterator[sa.Connection]:
        with self._write_lock.held(self._locked), self._without_reserve() as connection:
            self._cut_log(connection)
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    @contextmanager
    def _without_reserve(self) -> Iterator[sa.Connection]:
        """Lends a connection the reserve's room, and takes it back before any other write can fill it."""
        with suppress(OSError):
            os.truncate(self._reserve, 0)
        try:
            with self._connection() as connection:
                try:
                    yield connection
                finally:
                    connection.rollback()
                    self._cut_log(connection)
        finally:
            self._fill_reserve()

    def _fill_reserve(self) -> None:
        """Takes room to copy the log into the database and for a short transaction, or what the disk has."""
        wanted = (1 + round(_size(self._log) / _UNIT)) * _UNIT
        if (size := _size(self._reserve)) != wanted:
            with suppress(OSError), self._reserve.open("ab", buffering=0) as file:
                file.truncate(min(size, wanted))
                # Zeros would take no room on a file system that compresses.
                while size < wanted:
                    size += file.write(os.urandom(min(wanted - size, _UNIT)))

    def stop_waiting(self) -> None:
        self._write_lock.stop_waiting()

    def close(self) -> None:
        self._closed.set()
        self.stop_waiting()
        with ExitStack() as locked:
            # Only the last connection checkpoints as it closes, and a writer has one of its own.
            with suppress(Busy):
                locked.enter_context(self._write_lock.held(self._locked))
            self._kept.close()
            self._engine.dispose()

    def _cut_log(self, connection: sa.Connection) -> None:
        """Empties the log if it can, after the reads under way. While reads overlap, SQLite never does."""
        with suppress(sa.exc.DatabaseError, sqlite3.DatabaseError):
            _with_timeout(connection, "PRAGMA wal_checkpoint(TRUNCATE)", _READERS_TIMEOUT_MS)
        # A long reader, such as a backup, must not make every write wait.
        self._cut_log_at = _size(self._log) + _LONGEST_LOG

    def _prepare(self) -> None:
        if self._log.exists():
            # It is read only: an ordinary connection folds a crash's log into the database as it closes.
            uri = self._path.absolute().as_uri()
            url = sa.URL.create("sqlite", database=uri, query={"mode": "ro", "uri": "true"})
            with suppress(sa.exc.DatabaseError), sa.create_engine(url, poolclass=sa.NullPool).connect() as tx:
                needs_upgrade(tx)  # refuses a newer format, and leaves other faults to the next connection
        with self._write_lock.held(self._locked):
            try:
                self._upgrade(self._connection)
            except DiskFull:  # Even reading needs some room, and the trash cannot be emptied without it.
                self._upgrade(self._without_reserve)
            self._fill_reserve()

    def _upgrade(self, connect: Callable[[], AbstractContextManager[sa.Connection]]) -> None:
        with connect() as connection:
            if not needs_upgrade(connection):
                return
            # An image's vectors take about 4 kB, which pack badly into the default pages.
            connection.exec_driver_sql("PRAGMA page_size = 16384")
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            # A migration that rebuilds a table must not cascade into the rows that refer to it.
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            upgrade(connection)
            connection.commit()
            connection.exec_driver_sql("PRAGMA foreign_keys = ON")
            # What the upgrade has deleted stays in the file until then.
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            lock = self._process_lock.acquire(write_lock.ATTEMPT_SECONDS, poll_interval=0.002)
        except Timeout:
            raise Busy from None
        with lock:
            yield

    @contextmanager
    def _begun(self) -> Iterator[sa.Connection]:
        """Takes our lock and then SQLite's, which a program such as the `sqlite3` shell may hold."""
        with self._locked(), self._connection() as connection:
            _with_timeout(connection, "BEGIN IMMEDIATE", write_lock.ATTEMPT_SECONDS * 1000)
            yield connection

    def _keep_beating(self) -> None:
        """Lets other processes tell a long write from a paused one."""
        while not self._closed.wait(_HEARTBEAT_SECONDS):
            if self._write_lock.is_held:
                with suppress(OSError):
                    self._heartbeat.touch()

    def _last_heartbeat(self) -> int | None:
        with suppress(OSError):
            return self._heartbeat.stat().st_mtime_ns
        return None

    @contextmanager
    def _connection(
        self, connect: Callable[[], AbstractContextManager[sa.Connection]] | None = None
    ) -> Iterator[sa.Connection]:
        """Lends a connection, from the pool by default, and words the database's faults."""
        try:
            with (connect or self._engine.connect)() as connection:
                yield connection
        except (sa.exc.DatabaseError, sqlite3.DatabaseError) as error:
            cause = getattr(error, "orig", error)
            code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_BUSY:
                raise Busy from error
            if code == sqlite3.SQLITE_FULL or (code in _FAULTS_OF_THE_STORE and self._disk_is_full()):
                raise DiskFull from error
            if code in _FAULTS_OF_THE_STORE:
                raise StorageError(f"The database {self._path.name} cannot be used: {cause}.") from error
            raise

    def _disk_is_full(self) -> bool:
        """Tells a full disk, which SQLite calls an I/O error if it cannot open its log."""
        with suppress(OSError):
            return shutil.disk_usage(self._path.parent).free < _LEAST_FREE_BYTES
        return False


def _size(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size
    return 0


def copy_database(tx: sa.Connection, target: Path) -> None:
    """Writes what `tx` sees to a new file."""
    source = tx.connection.driver_connection
    assert isinstance(source, sqlite3.Connection)
    try:
        with closing(sqlite3.connect(target)) as copy:
            source.backup(copy)
    except sqlite3.Error as error:
        raise StorageError(f"The database cannot be copied: {error}.") from error


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA secure_delete = ON")  # Builds differ, and a backup copies free pages too.
    try:
        connection.execute("SELECT cos(0)")
    except sqlite3.OperationalError:  # Filters by place need it, and a build of SQLite may leave it out.
        connection.create_function("cos", 1, lambda x: None if x is None else math.cos(x), deterministic=True)


def _with_timeout(connection: sa.Connection, statement: str, milliseconds: float) -> None:
    run(connection, f"PRAGMA busy_timeout = {milliseconds:.0f}")
    try:
        connection.exec_driver_sql(statement).close()
    finally:
        run(connection, f"PRAGMA busy_timeout = {_TIMEOUT_MS}")
