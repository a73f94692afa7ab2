"""What format 2 stored of a feed."""

import json
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa

from likewise.storage.db import tables
from likewise.storage.db.postgres import PostgresDatabase
from likewise.storage.db.sqlite import SqliteDatabase
from tests.older_formats import copy_to_postgres, format_2_in

LOGIN = "https://shop:s3cret@shop.example/"


@pytest.mark.on_both_stores
def test_an_upgrade_removes_passwords_and_drops_hidden_products(library_settings, tmp_path):
    with format_2_in(tmp_path) as old:
        source = "INSERT INTO feed_pictures VALUES (1, ?, 'e', NULL, '2024-01-01 00:00:00')"
        for table in ("feed_images", "feed_pictures"):
            old.execute(f"DELETE FROM {table}")
        old.execute("INSERT INTO feeds VALUES ('default', '[]')")
        old.executemany(source, [[f"{LOGIN}{n}.jpg"] for n in range(5_000)])
        old.execute("DELETE FROM feed_pictures WHERE address LIKE '%.jpg'")  # as each sync does
        members = [(1, f"{LOGIN}a.jpg"), (2, "pending"), (3, "unlisted")]
        old.executemany("INSERT INTO feed_images VALUES (?, 'default', ?, '')", members)
        hidden = [(2, "published", "2"), (3, "status", "unlisted"), (4, "status", "unlisted")]
        old.executemany("INSERT INTO attributes (image_id, key, value) VALUES (?, ?, ?)", hidden)
        old.executemany(source, [[f"{LOGIN}a@2x.jpg"], ["https://shop:older@shop.example/a@2x.jpg"]])
        old.row_factory = sqlite3.Row
        image = json.dumps(dict(old.execute("SELECT * FROM images").fetchone()) | {"id": 900})
        old.execute("INSERT INTO trash VALUES (900, '', 1, '2999-01-01 00:00:00', ?, NULL, NULL)", [image])
        row = json.dumps({"image_id": 900, "address": f"{LOGIN}b.jpg"})
        old.execute("INSERT INTO trashed_rows VALUES (9000, 900, 'feed_pictures', NULL, ?)", [row])
    if url := library_settings.database_url:
        copy_to_postgres(tmp_path, url)
    upgraded = PostgresDatabase(url) if url else SqliteDatabase(tmp_path / "likewise.db")
    with closing(upgraded), upgraded.reading() as tx:
        assert url or not any(b"s3cret" in file.read_bytes() for file in tmp_path.glob("likewise.db*"))
        assert "s3cret" not in str([tx.execute(t.select()).all() for t in tables.metadata.sorted_tables])
        addresses = tx.scalars(sa.text("SELECT address FROM feed_pictures")).all()
        assert addresses == ["https://shop.example/a@2x.jpg"]
        assert set(tx.scalars(sa.text("SELECT id FROM images WHERE dropped AND id < 5"))) == {2, 3}
