import numpy as np
import pytest

from likewise.learning.evidence import Block
from likewise.learning.metric.linear import joint_projection
from likewise.learning.metric.metric import Metric
from likewise.learning.types import LearningError

# Format 1 as users have it on disk. Add new cases beside it; do not edit this one.
FORCES = {
    "scale": 1.0,
    "learning_rate": 0.1,
    "sigma": 0.15,
    "alpha": 0.05,
    "decay": 0.95,
    "full_gaussian": False,
    "max_weight": 0.5,
}
DESCRIPTION = {
    "format": 1,
    "stages": [{"kind": "linear", "settings": {}}, {"kind": "rma", "settings": FORCES}],
    "distance": {"kind": "bed", "settings": {}},
}
ARRAYS = {
    "stage0.centre": np.float32([1]),
    "stage0.matrix": np.float32([[0.5]]),
    "stage1.trajectory": np.float32([[[-0.5], [0.5]]]),
    "stage1.centre": np.float32([0.5]),
    "stage1.ends": np.array([[0, 1]]),
    "stage1.strength": np.float32([1]),
    "distance.offset": np.float32([-0.64]),
    "distance.slope": np.float32([1]),
}


def test_format_1_still_opens_and_measures_the_same():
    metric = Metric.from_state(DESCRIPTION, ARRAYS)
    vectors = metric.embed(np.float32([[1], [3]]))
    np.testing.assert_allclose(vectors, [[0.1], [0.9]], atol=1e-6)
    np.testing.assert_allclose(
        metric.distances(vectors[0], vectors), [1 / (1 + np.exp(0.64)), 0.5], atol=1e-6
    )


def test_a_stored_distboost_metric_still_opens_and_measures_the_same():
    description = {
        "format": 1,
        "stages": [{"kind": "mixtures", "settings": {"scale": 2.0}}],
        "distance": {"kind": "distboost", "settings": {"typical": 3.0, "outline_columns": 1}},
    }
    arrays = {
        "stage0.centre": np.float32([1]),
        "stage0.log_priors": np.float32([[0, 0]]),
        "stage0.means": np.float32([[[-1], [1]]]),
        "stage0.whitening": np.float32([[[[1]]]]),
        "stage0.outlines": np.float32([[[-1], [1]]]),
        "distance.votes": np.float32([1]),
    }
    metric = Metric.from_state(description, arrays)
    vectors = metric.embed(np.float32([[0], [3]]))
    p, q = 1 / (1 + np.exp([-1, -2]))
    np.testing.assert_allclose(vectors, [[-p, 0, 0, p], [q, 3, 1, q]], atol=1e-6)
    np.testing.assert_allclose(metric.distances(vectors[0], vectors), [0, (1 + p * q) / 2 + 5e-5], atol=1e-6)


def test_a_stored_kernel_metric_still_opens_and_is_written_as_it_was():
    kernel = {"gamma": 0.5, "parts": [{"columns": 2, "length": 3.0, "sharpness": 2.0}], "carried": 0.5}
    description = {
        "format": 1,
        "stages": [
            {"kind": "sphere", "settings": {"softness": 16.0}},
            {"kind": "kernel", "settings": kernel},
        ],
        "distance": {"kind": "euclidean", "settings": {}},
    }
    arrays = {
        "stage0.centre": np.float32([1]),
        "stage1.landmarks": np.float32([[0.6]]),
        "stage1.matrix": np.float32([[2, 1]]),
        "stage1.offset": np.float32([0, 2]),
    }
    metric = Metric.from_state(description, arrays)
    np.testing.assert_allclose(
        metric.embed(np.float32([[4]])), [[12 / 17**0.5, -3 / 17**0.5, 0.3]], atol=1e-6
    )
    written, named = metric.state()
    assert (written, named.keys()) == (description, arrays.keys())


@pytest.mark.parametrize(
    ("description", "arrays", "message"),
    [
        (DESCRIPTION | {"format": 2}, ARRAYS, "format 2"),
        (DESCRIPTION | {"stages": [{"kind": "warp", "settings": {}}]}, ARRAYS, "'warp'"),
        (DESCRIPTION, {name: ARRAYS[name] for name in ARRAYS if name != "stage1.ends"}, "lacks 'ends'"),
    ],
)
def test_a_metric_that_cannot_be_read_says_why(description, arrays, message):
    with pytest.raises(LearningError, match=message):
        Metric.from_state(description, arrays)


def test_the_joint_projection_is_the_pca_of_the_weighted_blocks():
    points = np.random.default_rng(0).normal(3, 1, (50, 5)).astype(np.float32)
    weighted = points * [2, 2, 0.5, 0.5, 0.5]
    left, values, _ = np.linalg.svd(weighted - weighted.mean(axis=0), full_matrices=False)
    found = joint_projection(points, [Block("a", 2, 2.0), Block("b", 3, 0.5)], 3).apply(points)
    np.testing.assert_allclose(np.abs(found), np.abs(left * values)[:, :3], atol=1e-4)


def test_without_points_the_projection_keeps_each_blocks_leading_columns():
    stage = joint_projection(np.zeros((0, 6), np.float32), [Block("a", 3, 1.0), Block("b", 3, 0.9)], 2)
    assert np.flatnonzero(stage.matrix.any(axis=1)).tolist() == [0, 3]
