"""What format 2 stored wrongly about marks and the user's own vectors."""

import json
import sqlite3
from contextlib import closing

import numpy as np

from likewise.app.lenses import scheduling
from likewise.storage.records import lenses, versions
from tests.robustness.test_formats import unpacked

LENS = """INSERT INTO lenses (id, name, descriptors, learner, parameters, active_version, pinned,
    adapted_version, last_version, feedback_revision, adapted_revision, reset_revision, note)
    VALUES (9, 'old', ?, 'auto', '{}', 0, 0, 0, 0, 9, 0, 0, '')"""


def test_searches_that_imports_doubled_are_folded_and_corrections_come_back(opened, tmp_path):
    # The key, the query, and each mark's verdict and revision.
    stored = [
        ("import-a-1", 1, {2: (1, 1), 3: (1, 1), 4: (0, 2)}),  # 4 was corrected on the page.
        ("import-b-1", 1, {2: (1, 3), 3: (0, 3), 4: (1, 3), 5: (1, 3)}),
        (None, 6, {7: (0, 4)}),
        ("import-c-1", 6, {7: (1, 5), 8: (1, 5)}),
        ("import-d-1", 9, {1: (1, 5)}),  # One file held these two apart.
        ("import-d-2", 9, {1: (1, 5)}),
    ]
    with closing(sqlite3.connect(unpacked(2, tmp_path) / "likewise.db")) as database, database:
        database.execute(LENS, ['["hog"]'])
        for n, (key, query, marks) in enumerate(stored, 100):
            database.execute(
                "INSERT INTO feedback VALUES (?, 9, ?, ?, NULL, '2025-01-01 00:00:00')", (n, key, query)
            )
            rows = [(n, image, verdict, image, revision) for image, (verdict, revision) in marks.items()]
            database.executemany("INSERT INTO marks VALUES (?, ?, ?, ?, NULL, ?)", rows)
    with opened(tmp_path) as api:
        found = [
            (e["image_id"], e["relevant"], e["irrelevant"]) for e in api.get("/feedback", lens="old")["items"]
        ]
        assert found[::-1] == [(1, [2, 5], [3, 4]), (6, [8], [7]), (9, [1], []), (9, [1], [])]


def test_an_untaught_lens_of_supplied_vectors_is_fitted_again(opened, tmp_path):
    with closing(sqlite3.connect(unpacked(2, tmp_path) / "likewise.db")) as database, database:
        ids = np.array([row[0] for row in database.execute("SELECT id FROM images ORDER BY id")])
        rows = np.random.default_rng(0).normal(size=(len(ids), 300)).astype("<f2")
        database.execute("INSERT INTO descriptors (name, size, fingerprint) VALUES ('mine', 300, 'mine-0')")
        database.executemany(
            "INSERT INTO vectors VALUES (?, 'mine-0', ?)", zip(ids.tolist(), map(bytes, rows), strict=True)
        )
        database.execute(LENS, ['["mine"]'])
        database.execute("CREATE TEMP TABLE copy AS SELECT * FROM metrics WHERE version = 0 LIMIT 1")
        change = "UPDATE copy SET id = 99, lens_id = 9, model_id = 'old', fingerprints = ?"
        database.execute(change, [json.dumps({"mine": "mine-0"})])
        database.execute("INSERT INTO metrics SELECT * FROM copy")
    with opened(tmp_path) as api:
        nearest = np.linalg.norm(rows.astype(float) - rows[0], axis=1).argsort()
        assert api.search(lens="old", image_id=1) == ids[nearest[1:]].tolist()


def test_a_lens_for_which_auto_chose_bed_learns_again(opened, tmp_path):
    with closing(sqlite3.connect(unpacked(2, tmp_path) / "likewise.db")) as database, database:
        database.execute(
            "UPDATE lenses SET learner = 'auto', parameters = '{}', adapt_after = 40, pinned = 0"
        )
        database.execute("UPDATE metrics SET recipe = 'weights+bed' WHERE version > 0")
    with opened(tmp_path) as api:
        assert "weights+bed" in [lens["recipe"] for lens in api.get("/lenses")["items"]]
        api.library.jobs.finish()
        assert "weights+bed" not in [lens["recipe"] for lens in api.get("/lenses")["items"]]


def test_a_stand_in_is_deleted_and_every_lens_with_the_default_wait_learns_early(opened, tmp_path):
    with closing(sqlite3.connect(unpacked(2, tmp_path) / "likewise.db")) as database, database:
        database.execute("CREATE TEMP TABLE copy AS SELECT * FROM metrics WHERE version = 0 AND lens_id = 1")
        database.execute("UPDATE copy SET id = 99, version = -1, model_id = 'stand-in'")
        database.execute("INSERT INTO metrics SELECT * FROM copy")
        database.execute("UPDATE lenses SET learns_early = 0, adapt_after = IIF(id = 1, 40, 7)")
    with opened(tmp_path) as api, api.library.stores.database.reading() as tx:
        assert api.get("/lenses/default/versions")["items"][0]["metric_version"] == 0
        assert [lens.learns_early for lens in lenses.every(tx)][:2] == [True, False]


def test_vectors_that_were_supplied_before_the_upgrade_outdate_no_version(opened, tmp_path):
    with closing(sqlite3.connect(unpacked(2, tmp_path) / "likewise.db")) as database, database:
        database.execute(
            "INSERT INTO descriptors (name, size, fingerprint, arrivals) VALUES ('mine', 3, 'm', 500)"
        )
        change = "UPDATE metrics SET fingerprints = ? WHERE lens_id = 1 AND version = 1"
        assert database.execute(change, [json.dumps({"mine": "m"})]).rowcount
    with opened(tmp_path) as api, api.library.stores.database.reading() as tx:
        assert 0 <= scheduling.growth(tx, versions.get(tx, 1, 1)) < 1
