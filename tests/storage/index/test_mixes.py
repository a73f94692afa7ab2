"""The cells of vectors whose blocks each search weighs anew, against a plain sort of all distances."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from likewise.learning.metric.aspects import AspectBlocks
from likewise.learning.metric.linear import EuclideanDistance, UnitBlocks
from likewise.storage.index import mixes
from likewise.storage.index.base import Geometry, Measure
from likewise.storage.index.cache import IndexCache
from likewise.storage.index.local import LocalIndex

COUNT, K, SIZES = 32_000, 20, {"a": 4, "b": 5, "c": 3}
GEOMETRY = Geometry(EuclideanDistance().between, np.ones(12, np.float32), tuple(SIZES.values()))
MIXES = [{"a": 1}, {"c": 1}, {"a": 0.1, "b": 0.9}, {"a": 0.5, "c": 0.5}, {"a": 0.3, "b": 0.3, "c": 0.4}]


def unrelated_blocks(count, seed):
    points = np.random.default_rng(seed).standard_normal((count, 12), np.float32)
    return UnitBlocks(list(SIZES.values())).apply(points)


IDS, VECTORS, QUERIES = np.arange(COUNT) * 2 + 1, unrelated_blocks(COUNT, 0), unrelated_blocks(12, 1)


def measures(mix):
    blocks = AspectBlocks(SIZES)
    distances = blocks.metric(mix).distances
    return [Measure(partial(distances, q), q[None], shares=blocks.shares(mix)) for q in QUERIES]


def recall(index, mix, ids=IDS, vectors=VECTORS, exact=False, **options):
    found = [(m, index.search(replace(m, exact=exact), K, **options)[0]) for m in measures(mix)]
    return np.mean([np.isin(ids[m.distances(vectors).argpartition(K)[:K]], own) for m, own in found])


@pytest.fixture(scope="module")
def index():
    return LocalIndex.build(IDS, VECTORS, GEOMETRY)


@pytest.mark.parametrize("mix", MIXES)
def test_any_mix_finds_nearly_all_neighbours_while_measuring_a_fraction(index, mix):
    assert recall(index, mix) >= 0.95
    assert recall(index, mix, exact=True) == 1
    cells, budget = mixes.cheapest(index.main.sortings, measures(mix)[0].shares)
    assert budget < COUNT / 3
    if len(mix) == 1:
        assert cells is index.main.sortings[1 + list(SIZES).index(*mix)]


def test_a_filter_applies_to_the_cells_of_a_block(index):
    assert recall(index, {"b": 1}, IDS[::3], VECTORS[::3], among=IDS[::3]) >= 0.95


def test_the_cells_of_each_block_outlast_changes_and_the_cache(index, tmp_path):
    ids, vectors = np.arange(8_000) * 2 + 2, unrelated_blocks(8_000, 2)
    IndexCache(tmp_path).save("id", 1, index.changed(IDS[:4_000], ids, vectors).compacted(GEOMETRY))
    _, loaded = IndexCache(tmp_path).load("id")
    assert (loaded.changes, len(loaded.main.sortings)) == (0, 4)
    for mix in MIXES:
        assert recall(loaded, mix, np.r_[IDS[4_000:], ids], np.r_[VECTORS[4_000:], vectors]) >= 0.95
