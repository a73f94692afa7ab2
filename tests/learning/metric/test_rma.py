import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from likewise.learning.constraints.pairs import Pairs
from likewise.learning.learners.rma import RmaParameters, fit_rma
from likewise.learning.metric.rma import Links, Mover, Step, move
from likewise.learning.metric.rma_order import tile_order


def clustered(count, pairs, dimensions):
    """Clusters far enough apart for pairs to be skipped, with plain and graded pairs of both kinds."""
    rng = np.random.default_rng(0)
    cluster = np.arange(count) % 5
    points = rng.normal(size=(5, dimensions))[cluster] + 0.2 * rng.normal(size=(count, dimensions))
    ends = rng.integers(count // 2, size=(pairs, 2))
    similar = cluster[ends[:, 0]] == cluster[ends[:, 1]]
    return points.astype(np.float32), Pairs(ends, np.abs(similar - rng.choice([0, 0.2], pairs)))


def in_numpy(replay, points):
    """In float64 and with no pair skipped. `test_rma` holds `move` to the paper."""
    points = (points - replay.centre).astype(float)
    for iteration, anchors in enumerate(replay.trajectory.astype(float)):
        lengths = replay.links.squared_lengths(anchors)
        points = move(points, anchors, lengths, replay.links, replay.forces, iteration)
    return points + replay.centre


@pytest.fixture(scope="module")
def large():
    points, pairs = clustered(1501, 1000, 13)
    fit = fit_rma(points, pairs, RmaParameters(max_iterations=4, stop_ratio=0))
    assert fit.replay._mover.order_for(points[fit.anchors]) is not None
    return points, fit


@pytest.mark.parametrize("neighbourhood", ["spherical", "full"])
@pytest.mark.parametrize(
    "settings", [{}, {"similar_only": True}, {"max_weight": None, "learning_rate": 0.002}, {"sigma": 3}]
)
def test_every_variant_moves_points_as_numpy_does(neighbourhood, settings):
    points, pairs = clustered(1203, 1000, 13)
    parameters = RmaParameters(neighbourhood=neighbourhood, max_iterations=3, stop_ratio=0, **settings)
    replay = fit_rma(points, pairs, parameters).replay
    assert replay._mover.order_for(points) is not None
    expected = in_numpy(replay, points)
    assert np.abs(expected - points).max() > 0.02
    np.testing.assert_allclose(replay.apply(points), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("count", "pairs", "dimensions"), [(6, 3, 1), (17, 12, 6), (65, 49, 7), (99, 200, 60)]
)
def test_sizes_need_not_fill_a_tile_or_a_batch(count, pairs, dimensions):
    points, pairs = clustered(count, pairs, dimensions)
    replay = fit_rma(points, pairs, RmaParameters(max_iterations=1)).replay
    step = Step(Mover(replay.trajectory[0], replay.links, replay.forces), replay.trajectory[0], 0)
    moved = step.move(points - replay.centre, tile_order(points)) + replay.centre
    np.testing.assert_allclose(moved, in_numpy(replay, points), atol=1e-4)


def test_a_point_ends_in_the_same_place_whatever_its_company(large):
    points, fit = large
    moved = fit.replay.apply(points)
    np.testing.assert_array_equal(fit.replay.apply(points[::-3]), moved[::-3])
    np.testing.assert_array_equal(moved[fit.anchors], fit.positions)
    np.testing.assert_allclose(fit.replay.apply(points[:1]), moved[:1], atol=1e-4)
    spoiled = np.vstack([points, np.full_like(points[:1], np.nan)])
    np.testing.assert_array_equal(fit.replay.apply(spoiled)[:-1], moved)


def test_threads_change_nothing(large):
    points, fit = large
    alone = fit.replay.apply(points)
    with threadpool_limits(3):
        np.testing.assert_array_equal(fit.replay.apply(np.asfortranarray(points)), alone)


def test_a_model_that_used_the_kernel_can_be_pickled(large):
    points, fit = large
    moved, pickled = fit.replay.apply(points), pickle.dumps(fit.replay)
    assert len(pickled) < 1.5 * fit.replay.trajectory.nbytes
    np.testing.assert_array_equal(pickle.loads(pickled).apply(points), moved)


@pytest.mark.parametrize("end", [-1, 10_000])
def test_a_damaged_model_is_refused(large, end):
    points, fit = large
    ends = fit.replay.links.ends.copy()
    ends[0, 0] = end
    with pytest.raises(ValueError, match="do not match its anchors"):
        replace(fit.replay, links=Links(ends, fit.replay.links.strength)).apply(points)


def test_a_small_fit_and_a_query_load_no_compiler():
    program = """
import sys, numpy as np
from learning.pairs import Pairs
from learning.rma import RmaParameters, fit_rma
points = np.random.default_rng(0).normal(size=(100, 4)).astype(np.float32)
fit_rma(points, Pairs.all_graded(np.arange(100).reshape(-1, 2), 1), RmaParameters()).replay.apply(points[:1])
assert not {"llvmlite", "numba"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=Path(__file__).parents[3])
