from itertools import combinations, islice

import numpy as np
import pytest

from likewise.learning.constraints.pairs import Marks
from likewise.learning.evidence import Block
from likewise.learning.metric.metric import Metric
from likewise.learning.ranking.suggestions import Doubt, Taught, suggest_queries, suggest_results

PLAIN = Metric(())
CLUSTERS = np.arange(4).repeat(40)  # each fills one region
VECTORS = (10 * np.eye(4)[CLUSTERS] + np.random.default_rng(0).normal(0, 0.1, (160, 4))).astype(np.float32)
LINE = np.arange(100, dtype=np.float32)[:, None]  # The ids are in the order of their distance from 0.


def taught(together=(), apart=()):
    ends = np.array([*together, *apart], np.int64).reshape(-1, 2)
    return Taught.by(Marks(ends, np.repeat([1.0, -1.0], [len(together), len(apart)])))


def queries(count, known, skipped=(), vectors=VECTORS):
    return list(islice(suggest_queries(PLAIN, np.arange(len(vectors)), vectors, known, skipped), count))


def results(count, known, vectors=LINE):
    return suggest_results(PLAIN, np.arange(len(vectors)), vectors, known, 0, count).tolist()


def test_queries_spread_over_the_library_and_asking_for_more_keeps_the_first():
    first = queries(4, taught())
    assert sorted(CLUSTERS[first]) == [0, 1, 2, 3] and queries(30, taught())[:4] == first


@pytest.mark.parametrize("untaught", range(4))
def test_the_least_taught_region_comes_first_and_grouped_images_last(untaught):
    together = [(40 * c, 40 * c + n) for c in range(4) if c != untaught for n in range(1, 10)]
    order = queries(160, taught(together))
    assert CLUSTERS[order[0]] == untaught and set(order[-30:]) == set(np.ravel(together))


def test_skipped_images_do_not_make_way_for_their_neighbours():
    assert CLUSTERS[queries(1, taught(), skipped=[0, 40, 120])] == [2]


def test_without_marks_the_results_thin_out_with_distance():
    assert results(6, taught()) == [1, 2, 4, 6, 9, 12]


def test_a_group_is_asked_about_three_times_until_the_marks_have_proved_consistent():
    groups = [(1, 2), (2, 3), (50, 51), (60, 61)]
    assert results(6, taught(groups)) == [1, 2, 3, 4, 5, 7]
    checked = list(combinations(range(200, 220), 2))
    assert results(6, taught(groups + checked)) == [1, 4, 5, 7, 9, 50]
    assert results(6, taught(groups + checked[10:], apart=checked[:10])) == [1, 2, 3, 4, 5, 7]


def test_a_query_without_a_vector_joins_its_right_results():
    assert results(3, taught([(-7, 1), (-7, 2)])) == [1, 3, 4]


def test_what_the_marks_imply_is_asked_last_and_what_they_state_never():
    known = taught([(0, 1), (1, 2), (3, 4)], apart=[(1, 3), (2, 5)])
    assert results(3, known) == [6, 7, 9]
    assert results(12, known, LINE[:7]) == [2, 3, 4, 5, 6]


@pytest.mark.parametrize("size", [0, 1, 5])
def test_a_small_library_of_copies_is_offered_once_each(size):
    copies = np.ones((size, 6), np.float32)
    assert sorted(queries(10, taught(), vectors=copies)) == list(range(size))
    assert not size or results(12, taught(), copies) == list(range(1, size))


# Each image has one of six colours and one of six shapes.
VALUES = np.random.default_rng(0).integers(6, size=(200, 2))
ASPECTS = (np.eye(6, dtype=np.float32)[VALUES] - 1 / 6).reshape(200, 12)
IDS = np.arange(200)


def doubt(known):
    return Doubt.after(known.marks, [Block("colour", 6, 1.0), Block("shape", 6, 1.0)], IDS, ASPECTS)


def test_results_that_are_alike_in_one_aspect_only_are_asked_about_until_the_mix_is_known():
    unsure = doubt(taught([(-7, 1)]))
    disputed = unsure.disputed(IDS, ASPECTS, taught(), 0, 12)
    alike = VALUES[disputed] == VALUES[0]
    assert len(set(disputed)) >= 3 and (alike.sum(axis=1) == 1).all() and alike.any(axis=0).all()
    assert set(disputed) < set(suggest_results(PLAIN, IDS, ASPECTS, taught(), 0, 12, disputed))
    assert disputed[0] not in unsure.disputed(IDS, ASPECTS, taught(apart=[(0, disputed[0])]), 0, 12)
    pairs = list(combinations(range(25), 2))
    same = [pair for pair in pairs if VALUES[pair[0], 1] == VALUES[pair[1], 1]]
    sure = doubt(taught(same, sorted({*pairs} - {*same})))
    assert sure.mixes.mean[1] > 0.9 and not len(sure.disputed(IDS, ASPECTS, taught(), 0, 12))
