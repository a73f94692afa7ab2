"""pgvector's index against the one in memory, which is tested against a plain sort."""

from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from likewise.learning.metric.metric import Metric
from likewise.learning.ranking.refinement import refine
from likewise.storage.db.postgres import PostgresDatabase
from likewise.storage.errors import StorageError, Unavailable
from likewise.storage.index import pgvector
from likewise.storage.index.base import Measure
from likewise.storage.index.local import LocalIndex
from likewise.storage.index.pgvector import EmbeddedTable, PgvectorIndex
from tests.storage.index import test_mixes
from tests.storage.index.test_ivf import DISTANCES, IDS, QUERIES, VECTORS, WIDTH, K

COUNT = 3_000
REFERENCE = LocalIndex.build(IDS[:COUNT], VECTORS[:COUNT])


@pytest.fixture(scope="module")
def postgres(cluster):
    with closing(PostgresDatabase(cluster.new_library()["LIKEWISE_DATABASE_URL"])) as database:
        yield database


@pytest.fixture(scope="module", params=DISTANCES)
def built(request, postgres):
    distance = DISTANCES[request.param]
    table = EmbeddedTable(request.param, distance.axis_weights(WIDTH).astype(np.float32))
    with postgres.index_transaction() as tx:
        table.create(tx, [(IDS[:COUNT], VECTORS[:COUNT]), (IDS[:0], VECTORS[:0])])
    plain = [
        Measure(partial(distance.between, q), q[None], is_euclidean=not table.stands_in) for q in QUERIES[:10]
    ]
    refined = refine(Metric((), distance), VECTORS[:2], VECTORS[2:4], VECTORS[4:9], VECTORS[:256])
    return PgvectorIndex(postgres, table, COUNT), [*plain, Measure(refined, VECTORS[:4], is_plain=False)]


def test_lookups_and_samples_are_the_same(built):
    for ids in (IDS[[7]], np.array([2]), np.array([IDS[9], 2, IDS[3]]), IDS[:0]):
        assert all(map(np.array_equal, built[0].lookup(ids), REFERENCE.lookup(ids)))
    assert all(map(np.array_equal, built[0].sample(50), REFERENCE.sample(50)))


@pytest.mark.parametrize(
    "options", [{}, {"exclude": IDS[:1_500]}, {"among": IDS[:COUNT:100]}, {"among": IDS[:0]}]
)
def test_an_exact_search_is_the_same(built, options, monkeypatch):
    monkeypatch.setattr(pgvector, "_SCAN_ROWS", 700)
    index, measures = built
    for measure in measures[-3:]:
        assert np.array_equal(index.search(measure, K, **options), REFERENCE.search(measure, K, **options))


@pytest.mark.parametrize(("k", "among"), [(K, None), (1_200, None), (K, IDS[:COUNT:100])])
def test_the_graph_finds_nearly_all_and_never_too_few(built, k, among, monkeypatch):
    monkeypatch.setattr(pgvector, "EXACT_UP_TO", 0)
    index, measures = built
    found = [(index.search(m, k, among=among)[0], REFERENCE.search(m, k, among=among)[0]) for m in measures]
    assert {len(ids) for ids, _ in found} == {k}
    assert np.mean([np.isin(expected, ids).mean() for ids, expected in found]) >= 0.98


def test_the_graphs_serve_any_mix_of_blocks(postgres, monkeypatch):
    monkeypatch.setattr(pgvector, "_STAND_IN_CANDIDATES", 200)
    ids, vectors = test_mixes.IDS[:COUNT], test_mixes.VECTORS[:COUNT]
    table = EmbeddedTable("mixed", test_mixes.GEOMETRY.axes, test_mixes.GEOMETRY.blocks)
    with postgres.index_transaction() as tx:
        table.create(tx, [(ids, vectors)])
    for mix in test_mixes.MIXES:
        assert test_mixes.recall(PgvectorIndex(postgres, table, 10**6), mix, ids, vectors) >= 0.95, mix
        assert test_mixes.recall(PgvectorIndex(postgres, table, COUNT), mix, ids, vectors) == 1


def test_a_vector_too_long_for_the_graph_is_still_indexed(postgres):
    table, vectors = EmbeddedTable("long", np.ones(2_100, np.float32)), np.eye(2_100, dtype=np.float32)[-3:]
    with postgres.index_transaction() as tx:
        table.create(tx, [(IDS[:3], vectors)])
    measure = Measure(partial(DISTANCES["euclidean"].between, vectors[2]), vectors[2:], is_euclidean=True)
    assert PgvectorIndex(postgres, table, 10**6).search(measure, 1)[0].tolist() == [IDS[2]]


def test_a_dropped_table_that_is_not_rebuilt_is_reported_as_such(built):
    with pytest.raises(Unavailable, match="dropped"):
        replace(built[0], table=replace(built[0].table, model_id="dropped")).sample(1)


@pytest.mark.parametrize(
    "url",
    [
        "mysql://user:secret@127.0.0.1/db",
        "postgresql://user:a@secret@127.0.0.1/db",
        "postgresql://user:secret@127.0.0.1:port/db",
    ],
)
def test_a_wrong_url_is_refused_without_its_password(url):
    with pytest.raises(StorageError, match="must be like") as refusal:
        PostgresDatabase(url)
    assert "secret" not in str(refusal.value)
