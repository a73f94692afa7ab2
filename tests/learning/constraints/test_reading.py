from dataclasses import replace

import numpy as np
import pytest

from likewise.learning.constraints.groups import find_groups
from likewise.learning.constraints.pairs import (
    passed_over,
    read_pairs,
    signed_marks,
    thoroughness,
)
from likewise.learning.evidence import Clicks, GradedPair, Judgement

POINTS = np.zeros((30, 6))
PAGE = tuple(range(1, 21))
MANY = (1, 2, 4, 5, 6, 7, 9)


def weights(marks):
    return dict(zip(map(tuple, marks.ends.tolist()), marks.weight.tolist(), strict=True))


@pytest.mark.parametrize(
    ("relevant", "irrelevant", "expected"),
    [(MANY, (), (3, 8)), ((), MANY, (3, 8)), ((4, 9), (), ()), ((), (), ()), (MANY, (12,), ())],
    ids=["all the right", "all the wrong", "a casual two", "no mark", "both kinds"],
)
def test_results_are_passed_over_only_by_a_thorough_user(relevant, irrelevant, expected):
    assert list(passed_over([Judgement(0, relevant, irrelevant, PAGE)])) == [expected]


def test_the_same_marks_are_read_by_the_habits_of_the_lens():
    five = Judgement(0, (1, 3, 5, 7, 9), (), PAGE)
    casual = [Judgement(0, (1, 2, 3), (4, 5), PAGE)] * 40
    thorough = [Judgement(0, PAGE[:count], (), PAGE) for count in range(1, 20)] * 2
    assert thoroughness([five, *casual])[0] < 0.1 and thoroughness([five, *thorough])[0] > 0.7
    mixed = thoroughness([*casual, *thorough, five, Judgement(0, PAGE[4:], (), PAGE)])
    assert mixed[-2] < 0.5 < mixed[-1]


def test_marks_are_signed_and_a_passed_over_result_counts_less(evidence_of):
    judgements = [Judgement(0, (0, *MANY), (), PAGE), Judgement(21, (), MANY, PAGE)]
    said = weights(
        signed_marks(evidence_of(POINTS, judgements, [GradedPair(25, 26, 0.75), GradedPair(26, 27, 0.5)]))
    )
    assert [said[0, 2], said[0, 3], said[21, 2], said[21, 3], said[25, 26]] == [1, -0.75, -1, 0.75, 0.5]
    assert len(said) == 19


def test_passed_over_results_keep_groups_apart_without_any_negative_mark(evidence_of):
    def fused(shown):
        sure = [Judgement(0, MANY, (), shown), Judgement(3, (8, 25), ())] * 2
        groups = find_groups(evidence_of(POINTS, [*sure, Judgement(2, (3,), ())]), "robust")
        return groups[0] == groups[3]

    assert fused(shown=()) and not fused(shown=PAGE)


def test_a_mark_counts_more_than_a_choice_and_that_more_than_a_click(evidence_of):
    clicks = (Clicks(0, PAGE, (1, 2, 3, 4, 5), (2,)), *[Clicks(0, PAGE, (5,))] * 9)
    evidence = replace(evidence_of(POINTS, [Judgement(0, (3,), (4,))]), clicks=clicks)
    assert weights(signed_marks(evidence)) == {(0, 3): 1, (0, 4): -1}
    pairs = read_pairs(evidence)
    assert dict(zip(pairs.ends[:, 1].tolist(), pairs.similarity.tolist(), strict=True)) == pytest.approx(
        {1: 0.75, 2: 0.85, 3: 1, 4: 0, 5: 0.95}
    )
