import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from likewise.storage.db import tables
from likewise.storage.db.schema import FORMAT_VERSION, MIGRATIONS
from likewise.storage.db.sqlite import SqliteDatabase
from likewise.storage.errors import DiskFull, NewerFormat, StorageError
from likewise.storage.records import revisions


@pytest.mark.on_both_stores
def test_the_migrations_lead_to_the_tables(database):
    assert ScriptDirectory(str(MIGRATIONS)).get_current_head() == str(FORMAT_VERSION)
    with database.reading() as tx:
        assert compare_metadata(MigrationContext.configure(tx), tables.metadata) == []


@pytest.mark.on_both_stores
def test_a_failed_write_leaves_nothing(database):
    with pytest.raises(ZeroDivisionError), database.writing() as tx:
        revisions.advance(tx, added=1 // revisions.advance(tx) // 0)
    with database.reading() as tx:
        assert revisions.state(tx).revision == 0


@pytest.mark.on_both_stores
def test_a_reader_keeps_its_view_while_a_write_commits(database):
    with database.reading() as view:
        assert revisions.state(view).revision == 0
        with database.writing() as tx:
            revisions.advance(tx)
        assert revisions.state(view).revision == 0


@pytest.mark.on_both_stores
def test_each_single_statement_sees_the_latest_commit(database, open_again):
    other = open_again()
    for revision in (1, 2):  # the second time on a connection that was kept
        with database.statements() as connection:
            assert revisions.state(connection).revision == revision - 1
            with other.writing() as tx:
                revisions.advance(tx)
            assert revisions.state(connection).revision == revision


@pytest.mark.parametrize("library_settings", ["cluster"], indirect=True)
def test_a_kept_connection_that_the_server_has_ended_is_replaced(database):
    with database.statements() as connection:
        backend = connection.scalar(sa.select(sa.func.pg_backend_pid()))
    with database.writing() as tx:
        assert tx.scalar(sa.select(sa.func.pg_terminate_backend(backend, 10_000)))
    with database.statements() as connection:
        assert revisions.state(connection).revision == 0


@pytest.mark.on_both_stores
def test_two_writers_lose_no_update(database, open_again):
    second = open_again()

    def read_then_write(opened):
        with opened.writing() as tx:
            tx.execute(tables.library.update().values(revision=revisions.state(tx).revision + 1))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(read_then_write, [database, second] * 30))
    with second.reading() as tx:
        assert revisions.state(tx).revision == 60


def test_a_newer_format_is_refused_untouched(database, tmp_path):
    with database.writing() as tx:
        tx.execute(sa.text("UPDATE alembic_version SET version_num = '999'"))
    database.close()
    before = (tmp_path / "library" / "likewise.db").read_bytes()
    with pytest.raises(NewerFormat, match="format 999"):
        SqliteDatabase(tmp_path / "library" / "likewise.db")
    assert (tmp_path / "library" / "likewise.db").read_bytes() == before


def test_a_file_that_is_no_database_is_named_as_such(tmp_path):
    (tmp_path / "likewise.db").write_bytes(b"something else entirely" * 100)
    with pytest.raises(StorageError, match="not a database"):
        SqliteDatabase(tmp_path / "likewise.db")


def test_a_database_that_cannot_grow_reports_a_full_disk(database):
    with pytest.raises(DiskFull), database.writing() as tx:
        tx.exec_driver_sql("PRAGMA max_page_count = 1")
        tx.execute(tables.unwanted.insert().values(sha256="0" * 1_000_000))


def test_an_old_sqlite_is_refused_before_anything_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(StorageError, match=r"needs 3\.35 or later"):
        SqliteDatabase(tmp_path / "likewise.db")
    assert not list(tmp_path.iterdir())
