import tracemalloc

import numpy as np
import pytest

from likewise.learning.metric.linear import BayesEnsembleDistance
from likewise.learning.metric.metric import Metric
from likewise.learning.ranking.refinement import refine
from likewise.learning.scores import average_precision
from likewise.learning.types import LearningError

PLAIN = Metric(())
LINE = np.float32([[-1], [1]])
NONE = LINE[:0]
LABELS = np.arange(600) % 6


@pytest.fixture
def library():
    """Six overlapping classes that differ in 6 of 24 dimensions."""
    return np.float32(np.random.default_rng(0).normal(size=(600, 24)) + 2.5 * np.eye(24)[LABELS])


def gain_from_marks(library, marks, kinds=(True, False), wrong=0.0):
    """The mean gain in average precision, among the unseen images, from marking the first results."""
    rng, gains = np.random.default_rng(1), []
    for query in range(30):
        plain = PLAIN.distances(library[query], library)
        order = np.argsort(plain)[1:]
        truth = LABELS[query] == LABELS
        said = truth ^ (rng.random(len(truth)) < wrong)
        marked = order[np.isin(said[order], kinds)][:marks]
        relevant, irrelevant = library[marked[said[marked]]], library[marked[~said[marked]]]
        refined = refine(PLAIN, library[[query]], relevant, irrelevant, library[-251:])(library)
        rest = np.setdiff1d(order, marked)
        before, after = (average_precision(truth[rest[np.argsort(d[rest])]]) for d in (plain, refined))
        gains.append(after - before)
    return np.mean(gains)


@pytest.mark.parametrize(
    ("marks", "kinds", "wrong", "least_gain"),
    [
        (1, (True,), 0, 0.03),
        (10, (True,), 0, 0.15),
        (10, (False,), 0, 0.03),
        (40, (True, False), 0, 0.2),
        (40, (True, False), 0.1, 0.1),
    ],
)
def test_marks_improve_the_rest_of_the_ranking(library, marks, kinds, wrong, least_gain):
    assert gain_from_marks(library, marks, kinds, wrong) > least_gain


def test_one_irrelevant_result_sends_its_class_down(library):
    drops = []
    for query in range(30):
        plain = PLAIN.distances(library[query], library)
        mark = np.where(LABELS[query] == LABELS, np.inf, plain).argmin()
        refined = refine(PLAIN, library[[query]], library[:0], library[[mark]], library[-256:])(library)
        before, after = (d.argsort().argsort()[LABELS[mark] == LABELS].mean() for d in (plain, refined))
        drops.append(after - before)
    assert np.mean(drops) > 10


@pytest.mark.parametrize(("relevant", "irrelevant"), [(LINE[1:], NONE), (NONE, LINE[:1])])
def test_one_mark_turns_the_ranking_without_any_background(relevant, irrelevant):
    left, right = refine(PLAIN, np.float32([[-0.1]]), relevant, irrelevant, NONE)(LINE)
    assert right < left


def test_one_example_without_marks_is_a_plain_search(library):
    distances = refine(PLAIN, library[:1], library[:0], library[:0], library[:200])(library)
    np.testing.assert_array_equal(distances, PLAIN.distances(library[0], library))


def test_two_examples_find_the_neighbours_of_each_before_a_crowd_between_them():
    places = np.repeat([[-4, 0], [4, 0], [0, 0], [0, 6]], 50, axis=0)
    points = np.float32(places + np.random.default_rng(0).normal(scale=0.3, size=places.shape))
    distances = refine(PLAIN, points[[0, 50]], points[:0], points[:0], points)(points)
    assert distances[:100].max() < distances[100:].min()


@pytest.mark.parametrize("relevant", [0, 5])
def test_outliers_come_last_and_in_order_of_distance(library, relevant):
    distances = refine(PLAIN, library[:1], library[6::6][:relevant], library[1:6], library[-200:])
    outliers = distances(np.float32(np.outer([10, 100, 1e3, 1e6], np.ones(24))))
    assert distances(library).max() < outliers[0]
    assert (np.diff(outliers) > 0).all()


def test_identical_vectors_marked_both_ways_still_rank_by_distance():
    same = np.full((7, 1), 0.1, np.float32)
    distances = refine(PLAIN, same[:1], same, same[:3], same)(np.float32([[0.1], [0.5], [-2]]))
    assert 0 <= distances[0] < distances[1] < distances[2] < np.inf


def test_a_distance_does_not_depend_on_the_chunk(library):
    distances = refine(PLAIN, library[:2], library[2:20], library[20:50], library[:256])
    one_by_one = np.concatenate([distances(row[None]) for row in library])
    np.testing.assert_array_equal(one_by_one, distances(library))
    assert distances(library[:0]).shape == (0,)


def test_the_origin_and_the_unit_of_the_embedding_do_not_matter(library):
    def distances(points):
        return refine(PLAIN, points[:1], points[1:5], points[5:9], points[100:300])(points)

    np.testing.assert_allclose(distances(library / 1000 + 0.1), distances(library), rtol=1e-3)


def test_a_dimension_that_bed_ignores_stays_ignored():
    bed = Metric((), BayesEnsembleDistance(offset=np.float32([-1, 0]), slope=np.float32([1, 0])))
    origin, relevant = np.float32([[0, 0]]), np.float32([[0.2, 0]])
    agreeing, differing = refine(bed, origin, relevant, origin[:0], origin[:0])(np.float32([[0, 50], [1, 0]]))
    assert agreeing < differing


def test_thousands_of_marks_take_little_memory_and_still_teach(library):
    many = np.tile(library, (10, 1))
    wanted = np.tile(LABELS == 0, 10)
    tracemalloc.start()
    distances = refine(PLAIN, library[:1], many[wanted], many[~wanted], library[:256])(many)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    plain = PLAIN.distances(library[0], many)
    before, after = (average_precision(wanted[np.argsort(d)]) for d in (plain, distances))
    assert after > before + 0.2


def test_an_example_is_required():
    with pytest.raises(LearningError, match="at least one example"):
        refine(PLAIN, NONE, LINE, NONE, NONE)
