import numpy as np
import pytest

from likewise.learning.metric.linear import BayesEnsembleDistance, EuclideanDistance
from likewise.learning.metric.metric import Metric
from likewise.learning.ranking.tsne import layouts, pairwise

PLAIN = Metric(())
BED = BayesEnsembleDistance(np.full(10, -1, np.float32), np.full(10, 0.3, np.float32))
COLOURS, SHAPES = np.arange(120) % 6, np.arange(120) // 20


def grouped(labels, seed):
    rng = np.random.default_rng(seed)
    return (4 * np.eye(10)[labels] + 0.5 * rng.normal(size=(len(labels), 10))).astype(np.float32)


def purity(points, labels):
    nearest = pairwise(PLAIN, points).argsort(axis=1)[:, 1:6]
    return (labels[nearest] == labels[:, None]).mean()


@pytest.mark.parametrize("distance", [EuclideanDistance(), BED])
@pytest.mark.slow
def test_each_layout_gathers_the_groups_of_its_own_metric(distance):
    before = pairwise(PLAIN, grouped(COLOURS, 0))
    after = pairwise(Metric((), distance), grouped(SHAPES, 1))
    assert not after.diagonal().any()
    first, second = layouts(before, after)
    assert purity(first, COLOURS) > 0.95 and purity(second, SHAPES) > 0.95
    assert np.array_equal(layouts(before, before), [first, first])


def test_a_slight_change_moves_little():
    vectors = grouped(COLOURS, 0)
    stretched = vectors * np.linspace(3, 3.1, 10, dtype=np.float32)
    first, second = layouts(pairwise(PLAIN, vectors), pairwise(PLAIN, stretched))
    assert np.linalg.norm(first - second, axis=1).mean() < 0.05


@pytest.mark.parametrize("rows", [[], [0], [0, 0], [0, 1], [0, 0, 1], [0, 1, 2], [0] * 40, [0] * 40 + [1]])
def test_few_or_identical_points_lie_in_the_unit_square(rows):
    vectors = grouped(COLOURS, 0)[rows]
    for points in layouts(pairwise(PLAIN, vectors), pairwise(Metric((), BED), vectors)):
        assert points.shape == (len(rows), 2)
        assert ((points >= 0) & (points <= 1)).all()
        assert len(np.unique(points, axis=0)) >= len(set(rows))
