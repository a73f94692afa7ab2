import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from likewise.learning.constraints.pairs import Pairs
from likewise.learning.learners.rma import RmaParameters, fit_rma
from likewise.learning.metric import rma
from likewise.learning.metric.metric import Metric
from likewise.learning.metric.rma import Replay, Step


def clustered(count, pairs, dimensions):
    """Clusters far apart, with plain and graded pairs of both kinds."""
    rng = np.random.default_rng(0)
    cluster = np.arange(count) % 5
    points = rng.normal(size=(5, dimensions))[cluster] + 0.2 * rng.normal(size=(count, dimensions))
    ends = rng.integers(count // 2, size=(pairs, 2))
    similar = cluster[ends[:, 0]] == cluster[ends[:, 1]]
    return points.astype(np.float32), Pairs(ends, np.abs(similar - rng.choice([0, 0.2], pairs)))


def in_numpy(replay, points):
    """In float64, and in calls too small for the loop. The learner's tests hold numpy to the paper."""
    points = (points - replay.centre).astype(float)
    for iteration, anchors in enumerate(replay.trajectory.astype(float)):
        step = Step(anchors, replay, iteration)
        points = np.vstack([step.move(few) for few in np.array_split(points, len(points) // 15 + 1)])
    return points + replay.centre


@pytest.fixture(autouse=True)
def loop_from_16_points(monkeypatch):
    monkeypatch.setattr(rma, "FEWEST_POINTS_TIMES_PAIRS", 0)
    assert rma.FEWEST_POINTS == 16


@pytest.fixture(scope="module")
def large():
    points, pairs = clustered(1501, 1000, 13)
    fit = fit_rma(points, pairs, RmaParameters(max_iterations=4, stop_ratio=0))
    return points, fit


@pytest.mark.parametrize("neighbourhood", ["spherical", "full"])
@pytest.mark.parametrize(
    "settings", [{}, {"similar_only": True}, {"max_weight": None, "learning_rate": 0.002}, {"sigma": 3}]
)
def test_every_variant_moves_points_as_numpy_does(neighbourhood, settings):
    points, pairs = clustered(603, 1000, 13)
    parameters = RmaParameters(neighbourhood=neighbourhood, max_iterations=3, stop_ratio=0, **settings)
    replay = fit_rma(points, pairs, parameters).replay
    expected = in_numpy(replay, points)
    assert np.abs(expected - points).max() > 0.02
    np.testing.assert_allclose(replay.apply(points), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("count", "pairs", "dimensions"), [(16, 3, 1), (17, 12, 6), (65, 49, 7), (257, 200, 60)]
)
def test_sizes_need_not_fill_a_block(count, pairs, dimensions):
    points, pairs = clustered(count, pairs, dimensions)
    replay = fit_rma(points, pairs, RmaParameters(max_iterations=1)).replay
    np.testing.assert_allclose(replay.apply(points), in_numpy(replay, points), atol=1e-4)


def test_the_loops_gaussian_is_exact_to_rounding():
    anchors = np.float32([[0], [1]])
    pair = np.array([[0, 1]]), np.float32([1])
    [step] = Replay(anchors[None], np.zeros(1), *pair, 1.0, 0.1, 0.15, 0.05, 0.95, False, 0.5).steps
    to_anchors = np.square(anchors - np.linspace(-0.9, 0.5, 500, dtype=np.float32))
    for ours, expected in zip(step._compiled_pulls(to_anchors), step._pulls(to_anchors), strict=True):
        np.testing.assert_allclose(ours, expected, rtol=1e-4)


def test_a_point_ends_in_the_same_place_whatever_its_company(large):
    points, fit = large
    moved = fit.replay.apply(points)
    np.testing.assert_allclose(fit.replay.apply(points[::-3]), moved[::-3], atol=1e-5)
    np.testing.assert_allclose(fit.replay.apply(np.asfortranarray(points)), moved, atol=1e-5)
    np.testing.assert_allclose(moved[fit.anchors], fit.positions, atol=1e-4)
    np.testing.assert_allclose(fit.replay.apply(points[:1]), moved[:1], atol=1e-4)
    spoiled = np.vstack([points, np.full_like(points[:1], np.nan)])
    np.testing.assert_allclose(fit.replay.apply(spoiled)[:-1], moved, atol=1e-5)


def test_a_models_arrays_may_be_read_only(large):
    points, fit = large
    description, arrays = Metric((fit.replay,)).state()
    frozen = {name: np.frombuffer(a.tobytes(), a.dtype).reshape(a.shape) for name, a in arrays.items()}
    [stored] = Metric.from_state(description, frozen).stages
    np.testing.assert_array_equal(stored.apply(points), fit.replay.apply(points))


def test_a_model_that_used_the_loop_can_be_pickled(large):
    points, fit = large
    moved, pickled = fit.replay.apply(points), pickle.dumps(fit.replay)
    assert len(pickled) < 1.5 * fit.replay.trajectory.nbytes
    np.testing.assert_array_equal(pickle.loads(pickled).apply(points), moved)


@pytest.mark.parametrize("end", [-1, 10_000])
def test_a_damaged_model_is_refused(large, end):
    points, fit = large
    ends = fit.replay.ends.copy()
    ends[0, 0] = end
    with pytest.raises(ValueError, match="do not match its anchors"):
        replace(fit.replay, ends=ends).apply(points)


@pytest.mark.slow
def test_a_small_fit_and_a_query_load_no_compiler():
    program = """
import sys, numpy as np
from likewise.learning.constraints.pairs import Pairs
from likewise.learning.learners.rma import RmaParameters, fit_rma
points = np.random.default_rng(0).normal(size=(100, 4)).astype(np.float32)
fit_rma(points, Pairs.all_graded(np.arange(100).reshape(-1, 2), 1), RmaParameters()).replay.apply(points[:1])
assert not {"llvmlite", "numba"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.slow
def test_the_loop_runs_where_no_cache_can_be_written(tmp_path):
    shutil.copy(rma.__file__.replace("rma.py", "rma_loop.py"), tmp_path)
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # No folder can be made in a file, even by root.
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    program = """
import numpy as np, rma_loop
ones = np.ones((5, 1), np.float32)
total = rma_loop.weigh(ones, np.array([[0, 0]]), ones, False, 1, 1, 40)[1]
assert np.allclose(total, np.exp(-1)) and rma_loop.weigh.stats.cache_path is None
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=tmp_path, env=os.environ | places)
