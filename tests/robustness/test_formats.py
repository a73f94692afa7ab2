"""Libraries that earlier and later releases wrote."""

import json
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from likewise.storage.db.schema import FORMAT_VERSION
from likewise.storage.errors import NewerFormat
from likewise.storage.records.photos import UNREAD
from tests.fixtures.answers import answers
from tests.pictures import picture
from tests.servers import run_likewise

FIXTURES = Path(__file__).parents[1] / "fixtures"


def unpacked(number, folder):
    with zipfile.ZipFile(FIXTURES / f"format_{number}.zip") as archive:
        archive.extractall(folder)
    return folder


def assert_includes(found, expected, place="answers"):
    """A later release may add fields, and another processor rounds otherwise."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_includes(found[key], value, f"{place}[{key!r}]")
    elif isinstance(expected, list):
        assert len(found) == len(expected), place
        for position, pair in enumerate(zip(found, expected, strict=True)):
            assert_includes(*pair, f"{place}[{position}]")
    else:
        close = pytest.approx(expected, rel=1e-3, abs=1e-4) if isinstance(expected, float) else expected
        assert found == close, place


@pytest.mark.parametrize("number", range(1, FORMAT_VERSION + 1))
def test_a_library_of_every_format_opens_whole_and_answers_as_it_did(opened, tmp_path, number):
    with closing(sqlite3.connect(unpacked(number, tmp_path) / "likewise.db")) as database:
        assert database.execute("SELECT version_num FROM alembic_version").fetchall() == [(str(number),)]
    with opened(tmp_path) as api:
        api.library.jobs.finish()
        assert_includes(answers(api), json.loads((FIXTURES / f"format_{number}.json").read_text()))
        assert api.library.check.run().faults == []
        job_id = api.post("/lenses/default/adapt")["job_id"]
        api.library.jobs.finish()
        assert api.get(f"/jobs/{job_id}")["state"] == "done"


def test_an_upgrade_orders_names_naturally_and_finds_file_dates_and_copies(opened, tmp_path):
    with closing(sqlite3.connect(unpacked(1, tmp_path) / "likewise.db")) as database, database:
        database.execute("UPDATE images SET uploaded = 0 WHERE id = 1")
        for label in ("shelf 0/0.png", "shelf 0/again.png", "backup/0.png"):
            database.execute("INSERT INTO locations VALUES (?, ?, 1, ?, 1, 1)", (b"/", label.encode(), label))
    with opened(tmp_path) as api:
        api.upload({"5b.png": picture(50)})
        names = [image["name"].removesuffix(".png") for image in api.get("/images", sort="name")["items"]]
        assert " ".join(names) == "0 1 2 3 4 5 5b 6 7 8 9 10 11 Größe.jpg"
        assert [api.get(f"/images/{n}")["date_source"] for n in (1, 2)] == ["file", "added"]
        assert [image["id"] for image in api.get("/images", folder="backup")["items"]] == [1]


def test_an_upgrade_reads_numbers_in_the_metadata(opened, tmp_path):
    with closing(sqlite3.connect(unpacked(1, tmp_path) / "likewise.db")) as database, database:
        costs = enumerate(["9.90", "100", "9,90", "1e999", "-2e1"], 1)
        database.executemany("INSERT INTO attributes VALUES (?, 'cost', ?)", costs)
    with opened(tmp_path) as api:
        for bounds, ids in (({"$lte": 50}, [5, 1]), ({"$gt": 50}, [2])):
            found = api.get("/images", where=json.dumps({"metadata.cost": bounds}))["items"]
            assert [image["id"] for image in found] == ids


def test_an_upgrade_leaves_every_image_to_be_read_for_its_facts_once(opened, tmp_path):
    with closing(sqlite3.connect(unpacked(1, tmp_path) / "likewise.db")) as database, database:
        database.execute("UPDATE images SET name = 'IMG-20140607-WA0003.png' WHERE id = 1")
    with opened(tmp_path) as api:
        counts = [api.library.folders.rereader.run([UNREAD], lambda done, total: None) for _ in range(2)]
        assert counts == [api.get("/images")["total"], 0]
        assert api.get("/images/1")["date_source"] == "name"


def files_in(folder):
    """SQLite's shared memory and the empty lock file hold nothing of the library."""
    files = (path for path in folder.rglob("*") if path.is_file())
    kept = (path for path in files if not path.name.endswith(("-shm", ".lock")))
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in kept}


def make_newer(database):
    database.execute("UPDATE alembic_version SET version_num = ?", [str(FORMAT_VERSION + 1)])
    database.commit()


def test_serve_refuses_a_newer_format_untouched(tmp_path):
    with closing(sqlite3.connect(unpacked(FORMAT_VERSION, tmp_path) / "likewise.db")) as database:
        make_newer(database)
    before = files_in(tmp_path)
    refused = run_likewise("serve", "--data", tmp_path, "--port", 0)
    assert refused.returncode == 1
    assert refused.stderr.startswith(f"This library has format {FORMAT_VERSION + 1}")
    assert files_in(tmp_path) == before


def test_a_newer_format_is_untouched_also_where_a_crash_left_its_log(opened, tmp_path):
    with closing(sqlite3.connect(unpacked(FORMAT_VERSION, tmp_path / "live") / "likewise.db")) as database:
        make_newer(database)
        crashed = shutil.copytree(tmp_path / "live", tmp_path / "crashed")
    before = files_in(crashed)
    assert crashed / "likewise.db-wal" in before
    with pytest.raises(NewerFormat), opened(crashed):
        pass
    assert files_in(crashed) == before


def test_an_upgrade_corrects_pairs_that_set_a_class_against_itself(opened, tmp_path):
    with closing(sqlite3.connect(unpacked(2, tmp_path) / "likewise.db")) as database, database:
        database.execute("DELETE FROM pairs")
        for image, folder in enumerate(("train/cat", "test/cat", "test/dog"), 1):
            database.execute("UPDATE images SET folder = ? WHERE id = ?", (folder, image))
        columns = "lens_id, a, b, similarity, source, revision"
        database.execute(
            f"INSERT INTO pairs ({columns}) VALUES (1, 1, 2, 0, 'folders', 1), (1, 1, 3, 0, 'folders', 1)"
        )
        database.execute("UPDATE lenses SET adapt_after = 1000, learns_early = 0 WHERE id = 1")
    with opened(tmp_path) as api:
        assert {pair["b"]: pair["similarity"] for pair in api.get("/pairs", source="folders")["items"]} == {
            2: 1,
            3: 0,
        }
        api.library.jobs.finish()
    with closing(sqlite3.connect(tmp_path / "likewise.db")) as database:
        [(withdrawn, adapted)] = database.execute(
            "SELECT withdrawn_revision, adapted_revision FROM lenses WHERE id = 1"
        )
    assert 0 < withdrawn <= adapted
