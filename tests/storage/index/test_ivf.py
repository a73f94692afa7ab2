"""The approximate index against a plain sort of all distances."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from likewise.learning.metric.linear import BayesEnsembleDistance, EuclideanDistance
from likewise.learning.metric.metric import Metric
from likewise.learning.ranking.refinement import refine, roughly
from likewise.storage.index import cache
from likewise.storage.index.base import Geometry, Measure
from likewise.storage.index.cache import IndexCache
from likewise.storage.index.local import LocalIndex

COUNT, WIDTH, K = 40_000, 12, 20
IDS = np.arange(COUNT) * 3 + 1
DISTANCES = {
    "euclidean": EuclideanDistance(),
    "bed": BayesEnsembleDistance(
        np.full(WIDTH, -1, np.float32), np.geomspace(2, 0.01, WIDTH, dtype=np.float32)
    ),
}


def clustered(count, seed):
    centres = np.random.default_rng(0).standard_normal((30, WIDTH))
    rng = np.random.default_rng(seed)
    return (centres[rng.integers(30, size=count)] + 0.4 * rng.standard_normal((count, WIDTH))).astype(
        np.float32
    )


VECTORS, QUERIES = clustered(COUNT, 1), clustered(30, 2)


@pytest.fixture(scope="module", params=DISTANCES)
def built(request):
    distance = DISTANCES[request.param]
    geometry = Geometry(distance.between, distance.axis_weights(WIDTH).astype(np.float32))
    return LocalIndex.build(IDS, VECTORS, geometry), geometry


def measures(geometry):
    is_euclidean = bool((geometry.axes == 1).all())
    return [Measure(partial(geometry.between, q), q[None], is_euclidean=is_euclidean) for q in QUERIES]


def recall(index, geometry, ids=IDS, vectors=VECTORS, **options):
    shares = []
    for measure in measures(geometry):
        found = index.search(measure, K, **options)[0]
        assert len(set(found)) == K and np.isin(found, ids).all()
        shares.append(np.isin(ids[np.argsort(measure.distances(vectors))[:K]], found).mean())
    return np.mean(shares)


def test_it_finds_nearly_all_neighbours_while_measuring_a_fraction(built):
    index, geometry = built
    measured = []
    counting = replace(
        geometry, between=lambda q, rows: measured.append(len(rows)) or geometry.between(q, rows)
    )
    index.search(replace(measures(counting)[0], is_euclidean=False), K)
    assert sum(measured) < COUNT / 5
    assert recall(index, geometry) >= 0.98


def test_an_exact_search_equals_the_plain_sort(built):
    index, geometry = built
    for measure in measures(geometry)[:5]:
        expected = IDS[np.argsort(measure.distances(VECTORS), kind="stable")[:3000]]
        assert index.search(replace(measure, exact=True), 3000)[0].tolist() == expected.tolist()


@pytest.mark.parametrize("share", [0.001, 0.3, 0.9, "far away"])
def test_a_filter_always_leaves_k_results(built, share):
    passes = VECTORS[:, 0] > 0.8 if share == "far away" else np.random.default_rng(0).random(COUNT) < share
    assert recall(*built, IDS[passes], VECTORS[passes], among=IDS[passes]) >= 0.9


def test_a_search_reaches_past_a_neighbourhood_that_was_deleted_or_excluded(built):
    index, geometry = built
    measure = measures(geometry)[0]
    gone, expected = np.split(IDS[np.argsort(measure.distances(VECTORS))[: 9_000 + K]], [9_000])
    assert set(index.changed(gone, IDS[:0], VECTORS[:0]).search(measure, K)[0]) == set(expected)
    assert set(index.search(measure, K, exclude=gone)[0]) == set(expected)


@pytest.mark.parametrize("added", [5_000, pytest.param(50_000, marks=pytest.mark.slow)])
def test_recall_holds_when_changes_are_compacted(built, added):
    index, geometry = built
    ids, vectors = np.arange(added) * 3 + 2, clustered(added, 3)
    compact = index.changed(IDS[:2_000], ids, vectors).compacted(geometry)
    assert (compact.changes, compact.main.cells.fitted_to > COUNT) == (0, added > COUNT)
    assert recall(compact, geometry, np.r_[IDS[2_000:], ids], np.r_[VECTORS[2_000:], vectors]) >= 0.98


def test_a_mapped_index_answers_as_the_one_that_was_saved(built, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_MAPPED_FROM_BYTES", 1)
    index = built[0].changed(IDS[:9], np.array([2]), QUERIES[:1])
    IndexCache(tmp_path).save("token", 1, index)
    _, loaded = IndexCache(tmp_path).load("token")
    for measure in measures(built[1]):
        assert np.array_equal(loaded.search(measure, K), index.search(measure, K))


def test_a_library_of_one_repeated_picture_still_answers_by_id(monkeypatch):
    monkeypatch.setattr("likewise.storage.index.local.EXACT_UP_TO", 0)
    geometry = Geometry(EuclideanDistance().between, np.ones(WIDTH, np.float32))
    index = LocalIndex.build(IDS[:5_000], np.ones((5_000, WIDTH), np.float32), geometry)
    assert index.search(measures(geometry)[0], 3)[0].tolist() == [1, 4, 7]


def test_refinement_through_the_cells_finds_what_a_full_scan_does(built):
    index, geometry = built
    shares = []
    for query in QUERIES[:8]:
        page = VECTORS[np.argsort(geometry.between(query, VECTORS))[:K]]
        refined = refine(Metric(()), query[None], page[::2], page[1::2], VECTORS[:256])
        found = index.search(Measure(refined, page[::2], is_plain=False, rough=roughly(refined)), K)[0]
        shares.append(np.isin(IDS[np.argsort(refined(VECTORS))[:K]], found).mean())
    assert np.mean(shares) >= 0.95


def test_the_shortlist_by_products_loses_nothing_among_points_far_from_the_origin():
    vectors = 100 + VECTORS[:3_000] / 1_000
    measure = Measure(partial(EuclideanDistance().between, vectors[0]), vectors[:1], is_euclidean=True)
    expected = IDS[np.argsort(measure.distances(vectors), kind="stable")[:K]]
    assert LocalIndex.build(IDS[:3_000], vectors).search(measure, K)[0].tolist() == expected.tolist()
