import numpy as np
import pytest

from likewise.learning.constraints.groups import find_groups
from likewise.learning.constraints.pairs import cases_of, passed_over, signed_marks
from likewise.learning.evidence import GradedPair, Judgement

POINTS = np.zeros((8, 6))
SHOWN = (1, 2, 3, 4, 5)


@pytest.mark.parametrize(
    ("relevant", "irrelevant", "expected"),
    [((2, 4), (), (1, 3)), ((1, 2), (), ()), ((), (), ()), ((7,), (), ()), ((2, 4), (5,), ())],
    ids=["above the last mark", "no gap", "no mark", "mark not shown", "user marks negatives"],
)
def test_passed_over_results(relevant, irrelevant, expected):
    assert passed_over(Judgement(0, relevant, irrelevant, SHOWN)) == expected


def test_marks_are_signed_and_a_passed_over_result_counts_less(evidence_of):
    judgements = [Judgement(0, (0, 2), (), SHOWN), Judgement(3, (), (4,))]
    marks = signed_marks(evidence_of(POINTS, judgements, [GradedPair(5, 6, 0.75), GradedPair(6, 7, 0.5)]))
    weights = dict(zip(map(tuple, marks.ends.tolist()), marks.weight.tolist(), strict=True))
    assert weights == {(0, 2): 1, (0, 1): -0.75, (3, 4): -1, (5, 6): 0.5}


def test_passed_over_results_keep_groups_apart_without_any_negative_mark(evidence_of):
    def fused(shown):
        sure = [Judgement(0, (1, 2), (), shown), Judgement(3, (4, 5), ())] * 2
        groups = find_groups(evidence_of(POINTS, [*sure, Judgement(2, (3,), ())]), "robust")
        return groups[0] == groups[3]

    assert fused(shown=()) and not fused(shown=(1, 4, 2))


def listed(cases):
    return [(case.query, case.relevant.tolist(), case.irrelevant.tolist()) for case in cases]


def test_the_mark_that_defines_what_was_passed_over_is_no_test_of_it(evidence_of):
    assert listed(cases_of(evidence_of(POINTS, [Judgement(0, (2, 4), (), SHOWN)]))) == [(0, [2], [1, 3])]


def test_all_that_was_said_of_a_query_makes_one_case(evidence_of):
    judgements = [Judgement(0, (1, 2), (3,)), Judgement(0, (), (2,))]
    cases = cases_of(evidence_of(POINTS, judgements, [GradedPair(4, 0, 0.9)]))
    assert listed(cases) == [(0, [1, 4], [3]), (4, [0], [])]
