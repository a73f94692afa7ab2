"""A library of format 2 gains the aspects, and keeps what it has learned."""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from likewise.app.lenses.model import Model
from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS, DESCRIPTORS, NEURAL_LENS, OBJECTS_LENS
from likewise.features.projection import Projection
from likewise.learning.metric.metric import Metric
from likewise.storage.db.sqlite import SqliteDatabase
from likewise.storage.records import lenses, settings
from likewise.storage.records.vectors import decode
from tests.pictures import picture

EARLIER = ["ccv", "histogram", "haralick", "hog"]


@pytest.fixture
def stored(library_settings):
    """The database of format 2, before it is opened. Name it before `api`."""
    with zipfile.ZipFile(Path(__file__).parents[2] / "fixtures" / "format_2.zip") as archive:
        archive.extractall(library_settings.data_dir)
    with closing(
        sqlite3.connect(library_settings.data_dir / "likewise.db", isolation_level=None)
    ) as database:
        yield database


def give_default_lens(database, fingerprints, sizes):
    """Replaces its descriptors and the models of its versions, and returns the raw vectors."""
    select = "SELECT data FROM vectors WHERE fingerprint = ? ORDER BY image_id"
    raw = {
        n: decode([r[0] for r in database.execute(select, [key])], sizes[n])
        for n, key in fingerprints.items()
    }
    model = Model(fingerprints, Projection.keeping_distances(raw), Metric(())).packed()
    change = "UPDATE lenses SET descriptors = ?, pinned = 0, active_version = adapted_version WHERE id = 1"
    database.execute(change, [json.dumps(list(fingerprints))])
    change = "UPDATE metrics SET fingerprints = ?, model = ?, model_id = 'new' || id WHERE lens_id = 1"
    database.execute(change, [json.dumps(fingerprints), model])
    return raw


@pytest.fixture
def raw(stored):
    sizes = {name: DESCRIPTORS[name].size for name in EARLIER}
    return give_default_lens(stored, {name: DESCRIPTORS[name].fingerprint for name in EARLIER}, sizes)


def ranked(api, **body):
    found = api.post("/search", **body)
    return (
        found["metric_version"],
        found["stand_in"],
        [(hit["id"], hit["distance"]) for hit in found["items"]],
    )


def test_the_learned_version_stays_until_the_lens_adapts(raw, api, library, adapt):
    before = ranked(api, image_id=1)
    lens = api.get("/lenses/default")
    assert (lens["descriptors"], lens["status"], before[:2]) == (
        list(DEFAULT_DESCRIPTORS),
        "building",
        (2, False),
    )
    assert api.post("/search", image_id=1, aspects={"shape": 1})["stand_in"]
    library.jobs.finish()
    assert ranked(api, image_id=1) == before
    assert not api.post("/search", image_id=1, aspects={"shape": 1})["stand_in"]
    used = [version["descriptors"] for version in api.get("/lenses/default/versions")["items"]]
    assert used == [list(DEFAULT_DESCRIPTORS), EARLIER, EARLIER]
    assert api.get("/lenses/surface")["descriptors"] == ["histogram", "haralick"]
    [outside] = {entry["query_id"] for entry in api.get("/feedback")["items"]} - {None}
    assert len(api.search(query_id=outside, aspects={"colour": 1}, k=5)) == 5
    assert adapt()["metric_version"] == 3
    assert api.get("/lenses/default/versions")["items"][-1]["descriptors"] == list(DEFAULT_DESCRIPTORS)


def test_a_query_by_the_earlier_vectors_alone_is_still_answered(raw, api, library):
    library.jobs.finish()
    vectors = {name: rows[4].tolist() for name, rows in raw.items()}
    found = api.post("/search", vectors=vectors, metric_version=0)
    assert [hit["id"] for hit in found["items"]] == [5, *api.search(image_id=5, metric_version=0)]
    assert found["items"][0]["distance"] < 1e-2
    status, detail = api.refusal(
        "POST", "/search", json={"query_id": found["query_id"], "aspects": {"shape": 1}}
    )
    assert (status, "no vector of its shape" in detail) == (409, True)
    del vectors["hog"]
    assert "also needs vectors of hog" in api.refusal("POST", "/search", json={"vectors": vectors})[1]


def test_the_lenses_with_networks_gain_theirs_and_objects_can_be_turned_off(stored, library_settings):
    for lens_id, names in enumerate((["dinov2-fast"], ["dinov2", "siglip"]), 1):
        change = "UPDATE lenses SET descriptors = ? WHERE id = ?"
        stored.execute(change, [json.dumps([*names, "ccv", "histogram"]), lens_id])
    stored.execute("INSERT INTO settings VALUES ('descriptors_before_objects', ?)", [json.dumps(EARLIER)])
    with (
        closing(SqliteDatabase(library_settings.data_dir / "likewise.db")) as database,
        database.reading() as tx,
    ):
        assert [set(lens.descriptors) for lens in lenses.every(tx)] == [set(OBJECTS_LENS), set(NEURAL_LENS)]
        assert json.loads(settings.get(tx, "descriptors_before_objects")) == list(DEFAULT_DESCRIPTORS)


@pytest.fixture
def own_palette(stored):
    ids = [row[0] for row in stored.execute("SELECT id FROM images ORDER BY id")]
    rows = np.arange(3 * len(ids), dtype="<f4").reshape(-1, 3) ** 2
    stored.execute("INSERT INTO descriptors (name, size, fingerprint) VALUES ('palette', 3, 'palette-0')")
    stored.executemany(
        "INSERT INTO vectors VALUES (?, 'palette-0', ?)", zip(ids, map(bytes, rows), strict=True)
    )
    give_default_lens(stored, {"palette": "palette-0"}, {"palette": 3})


def test_a_descriptor_of_the_users_makes_way_for_a_built_in_name(own_palette, api, library):
    library.jobs.finish()
    lens = api.get("/lenses/default")
    assert (lens["descriptors"], lens["metric_version"], lens["aspects"]) == (["my-palette"], 2, {})
    assert api.search(image_id=1, k=3) == [2, 3, 4]
    assert api.search_by(picture(0), vectors='{"my-palette": [0, 1, 4]}')["items"][0]["id"] == 1
