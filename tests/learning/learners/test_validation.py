from dataclasses import replace

import numpy as np
import pytest

from likewise.learning.constraints.groups import robust_groups
from likewise.learning.constraints.pairs import Case, signed_marks
from likewise.learning.evidence import GradedPair, Judgement
from likewise.learning.learners.validation import Fold, folds_of
from likewise.learning.metric.metric import Metric


def folds(evidence, trust_groups=True, kind="taught"):
    marks = signed_marks(evidence)
    groups = robust_groups(len(evidence.points), marks).groups if trust_groups else None
    return getattr(folds_of(evidence, Metric(()), marks, groups, np.random.default_rng(0)), kind)


def test_an_untaught_fold_holds_out_whole_classes(evidence, library):
    classes, untaught = library[1], folds(evidence, kind="untaught")
    assert len(untaught) > 1
    for fold in untaught:
        held_out = {classes[case.query] for case, _ in fold.cases}
        taught = {classes[row] for j in fold.training.judgements for row in (j.query, *j.relevant)}
        assert taught and held_out.isdisjoint(taught)


def test_no_fold_trains_on_a_query_that_it_holds_out(evidence):
    skipping = [Judgement(100 + n, (n + 3, n + 6), (), (n + 3, n + 1, n + 6)) for n in range(1, 30, 3)]
    pairs = tuple(GradedPair(n, n + 60, 0.9) for n in range(40))
    mixed = replace(evidence, judgements=(*evidence.judgements, *skipping), pairs=pairs)
    tested = []
    for fold in folds(mixed):
        held_out = {case.query for case, _ in fold.cases}
        trained_on = signed_marks(fold.training).ends
        assert len(trained_on) > 400 and not held_out.intersection(trained_on.ravel().tolist())
        tested += held_out
    assert len(tested) == len(set(tested)) and set(tested) >= set(range(40))


def test_holding_out_the_only_negative_does_not_turn_unmarked_results_into_negatives(evidence_of):
    judgements = [Judgement(0, tuple(range(6, 16)), (1,), tuple(range(1, 16))), Judgement(1, (4,), (5,))]
    [fold] = [f for f in folds(evidence_of(np.zeros((16, 6)), judgements)) if f.cases[0][0].query == 1]
    assert signed_marks(fold.training).ends.tolist() == [[0, row] for row in range(6, 16)]


def test_trusted_groups_extend_a_case_with_the_right_images(evidence, library):
    classes = library[1]
    for marked, extended in folds(evidence)[0].cases:
        assert len(extended.relevant) > len(marked.relevant) and marked.query not in extended.relevant
        assert (classes[extended.relevant] == classes[marked.query]).all()
        assert (classes[extended.irrelevant] != classes[marked.query]).all()
    assert all(marked is extended for marked, extended in folds(evidence, trust_groups=False)[0].cases)


def test_scores_of_a_ranking_worked_out_on_paper(evidence_of):
    # From point 0: an unjudged image, then right, wrong, right, wrong, and another unjudged one.
    line = evidence_of(np.arange(7)[:, None] * np.ones(6))
    case = Case(0, np.array([2, 4]), np.array([3, 5]))
    scores = Fold(line, [(case, case)], random_negatives=np.array([1, 6])).scores(Metric(()))
    assert (scores.whole[0], scores.ahead_of_random[0]) == (0.75, 0.5)
    assert scores.top[0] == pytest.approx((1 + 1 / 2) / (1 + 1 / np.log2(3)))
