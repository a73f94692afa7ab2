"""Collections and edited versions that format 2 stored."""

import sqlite3
from contextlib import closing

from tests.robustness.test_formats import unpacked

SORTED_COLLECTION = """
    INSERT INTO collections (id, name, lens_id, created_at, threshold, seen_image_id, revision,
        sorted_revision, sorted_library_revision, sorted_model_id)
    SELECT 1, 'All', 1, '2025-01-01 00:00:00', 0.4, 0, 1, 1, (SELECT revision FROM library), model_id
    FROM metrics WHERE lens_id = 1 AND version = 0
"""


def test_an_upgrade_sorts_every_collection_anew(opened, tmp_path):
    with closing(sqlite3.connect(unpacked(2, tmp_path) / "likewise.db")) as database, database:
        database.execute(SORTED_COLLECTION)
        database.execute("INSERT INTO collection_marks VALUES (1, 1, 1)")
        database.execute("INSERT INTO collection_members SELECT 1, id FROM images")
    with opened(tmp_path) as api:
        assert api.get("/collections/1")["status"] == "sorting"
        api.library.jobs.finish()
        api.library.jobs.finish("collect")
        assert 0 < api.get("/collections/1")["count"] < api.get("/images")["total"]


def test_an_upgrade_looks_for_edited_versions_again(opened, tmp_path):
    with closing(sqlite3.connect(unpacked(2, tmp_path) / "likewise.db")) as database, database:
        database.execute("INSERT INTO settings VALUES ('originals', 'on')")
        database.execute("INSERT INTO local_features (image_id, hash, points) SELECT id, 0, x'' FROM images")
        database.execute("""INSERT INTO edits (original_id, edit_id, changes) VALUES (1, 2, '["cropped"]')""")
    with opened(tmp_path) as api:
        api.library.jobs.finish("originals")
        assert api.get("/originals")["status"] == "ready"
        assert api.get("/duplicates/edited")["items"] == []
