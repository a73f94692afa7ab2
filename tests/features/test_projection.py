import io

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA

from likewise.features.descriptors.registry import DEFAULT_DESCRIPTORS, DESCRIPTORS
from likewise.features.projection import Projection
from tests.features.pictures import blotches


@pytest.fixture(scope="module")
def raw():
    pictures = [blotches(seed, 48, 32) for seed in range(200)]
    return {name: DESCRIPTORS[name].describe(pictures) for name in DEFAULT_DESCRIPTORS}


def rows_of(raw, rows):
    return {name: vectors[rows] for name, vectors in raw.items()}


def blocks_of(projection, raw):
    return np.split(projection.transform(raw), np.cumsum(list(projection.sizes.values()))[:-1], axis=1)


def test_each_block_is_centred_with_a_total_variance_of_one(raw):
    projection = Projection.fit(raw)
    assert projection.sizes == dict(zip(DEFAULT_DESCRIPTORS, (120, 32, 40, 120, 48, 32), strict=True))
    for block in blocks_of(projection, raw):
        assert block.dtype == np.float32
        assert_allclose(block.mean(axis=0), 0, atol=1e-4)
        assert block.var(axis=0).sum() == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "scale"),
    [("ccv", np.sqrt), ("histogram", np.sqrt), ("haralick", lambda x: x / x.std(axis=0)), ("hog", np.array)],
)
def test_distances_match_scikit_learn(name, scale):
    descriptor = DESCRIPTORS[name]
    raw = {name: np.random.default_rng(0).gamma(1, 1 + np.arange(descriptor.size), (200, descriptor.size))}
    expected = PCA(descriptor.components, svd_solver="full").fit_transform(scale(raw[name]))
    expected /= np.sqrt(expected.var(axis=0).sum())
    assert_allclose(pdist(Projection.fit(raw).transform(raw)), pdist(expected), rtol=1e-3)


@pytest.mark.parametrize("rows", [[], [0], [0, 0], [0] * 50, [0, 1], [0, 1, 2, 3, 4]], ids=len)
def test_a_tiny_library_still_places_later_pictures_apart(raw, rows):
    projection = Projection.fit(rows_of(raw, rows))
    assert sum(projection.sizes.values()) == 392
    for block in blocks_of(projection, rows_of(raw, slice(100, 130))):
        assert pdist(block).min() > 0.01 and pdist(block).max() < 200


def test_near_copies_do_not_let_one_block_drown_the_others(raw):
    library = rows_of(raw, [0, 0])
    library["hog"][1, 0] += 0.02
    spreads = [pdist(block).mean() for block in blocks_of(Projection.fit(library), raw)]
    assert max(spreads) < 20 * min(spreads)


def test_no_rows_transform_to_no_rows(raw):
    assert Projection.fit(raw).transform(rows_of(raw, [])).shape == (0, 392)


def test_fitting_twice_gives_the_same_projection(raw):
    few = rows_of(raw, slice(5))
    assert np.array_equal(Projection.fit(few).transform(raw), Projection.fit(few).transform(raw))


def test_a_stored_projection_needs_no_pickle_no_order_and_no_descriptor(raw, monkeypatch):
    projection = Projection.fit(raw)
    file = io.BytesIO()
    np.savez(file, **dict(sorted(projection.arrays().items())))
    file.seek(0)
    monkeypatch.setattr("likewise.features.descriptors.registry.DESCRIPTORS", {})
    restored = Projection.from_arrays(np.load(file, allow_pickle=False))
    assert list(restored.sizes) == list(raw)
    assert np.array_equal(restored.transform(raw), projection.transform(raw))
