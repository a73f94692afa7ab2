from itertools import combinations

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from likewise.learning.constraints.groups import correlation_clusters, find_groups, robust_groups
from likewise.learning.constraints.pairs import Marks, signed_marks
from likewise.learning.evidence import GradedPair, Judgement

TWO_CLIQUES = [GradedPair(a, b, 1) for start in (0, 5) for a, b in combinations(range(start, start + 5), 2)]


def partition(groups):
    return sorted(np.flatnonzero(groups == label).tolist() for label in set(groups))


def marks_of(pairs):
    return Marks(np.array([(p.a, p.b) for p in pairs]), np.array([2.0 * p.similarity - 1 for p in pairs]))


def test_one_wrong_mark_fuses_two_classes_only_in_the_closure(evidence_of):
    judgements = [Judgement(0, (1, 2, 3, 4), (6, 7)), Judgement(5, (6, 7, 8, 9, 4), (1, 2))]
    evidence = evidence_of(np.zeros((10, 6)), judgements, TWO_CLIQUES)
    assert partition(find_groups(evidence, "closure")) == [list(range(10))]
    assert partition(find_groups(evidence, "robust")) == [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]]


def test_the_majority_settles_a_pair_marked_both_ways():
    yes, no = GradedPair(0, 1, 1), GradedPair(1, 0, 0)
    for marks, groups in (([yes, yes, no], [[0, 1]]), ([yes, no], [[0], [1]]), ([yes, no, no], [[0], [1]])):
        grouping = robust_groups(2, marks_of(marks))
        assert (partition(grouping.groups), grouping.contradictions) == (groups, 1)


def test_a_margin_keeps_groups_apart_but_lets_a_single_point_join():
    doubled = [GradedPair(0, 1, 1), GradedPair(2, 3, 1)] * 2
    marks = marks_of([*doubled, GradedPair(1, 2, 1), GradedPair(3, 4, 1)])
    assert partition(correlation_clusters(5, marks)) == [[0, 1, 2, 3, 4]]
    assert partition(correlation_clusters(5, marks, margin=1.5)) == [[0, 1], [2, 3, 4]]


def test_noise_rises_with_wrong_marks_to_about_one_for_guesses(evidence):
    marks = signed_marks(evidence)
    luck = np.random.default_rng(1).random(len(marks.weight))
    none, few, many, guesses = (
        robust_groups(240, Marks(marks.ends, np.where(luck < wrong, -1, 1) * marks.weight)).noise
        for wrong in (0, 0.05, 0.2, 0.5)
    )
    assert none < 0.01 and none + 0.1 < few < many - 0.1 and many < guesses
    assert 0.85 < guesses <= 1


@settings(deadline=None, derandomize=True, database=None)
@given(
    classes=st.lists(st.integers(0, 3), min_size=12, max_size=12),
    ends=st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=40),
)
def test_consistent_marks_give_the_groups_of_the_closure(evidence_of, classes, ends):
    pairs = [GradedPair(a, b, float(classes[a] == classes[b])) for a, b in ends]
    evidence = evidence_of(np.zeros((12, 6)), pairs=pairs)
    assert partition(find_groups(evidence, "robust")) == partition(find_groups(evidence, "closure"))
