from contextlib import closing

from likewise.storage.db import sqlite
from likewise.storage.db.sqlite import SqliteDatabase


def test_a_log_that_grew_behind_a_reader_is_cut_back(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "_LONGEST_LOG", 1_000_000)
    monkeypatch.setattr(sqlite, "_READERS_TIMEOUT_MS", 1)
    log = tmp_path / "likewise.db-wal"

    def write():
        with store.writing() as tx:
            tx.exec_driver_sql("CREATE TABLE IF NOT EXISTS ballast (bytes)")
            tx.exec_driver_sql("INSERT INTO ballast VALUES (zeroblob(500000))")
        return log.stat().st_size

    with closing(SqliteDatabase(tmp_path / "likewise.db")) as store:
        with store.reading() as tx:
            tx.exec_driver_sql("SELECT * FROM library").all()
            assert max(write() for _ in range(8)) > 4_000_000
        assert [write() for _ in range(4)][-1] <= 1_000_000
