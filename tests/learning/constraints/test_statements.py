from dataclasses import replace

import numpy as np
import pytest

from likewise.learning.constraints.statements import Reading, Statements, click_rates, statements_of
from likewise.learning.evidence import Clicks, GradedPair, Judgement

POINTS = np.zeros((30, 6))
PAGE = tuple(range(1, 21))


def by_result(statements, values):
    return dict(zip(statements.result.tolist(), values.tolist(), strict=True))


def test_every_kind_of_feedback_is_a_statement_and_a_mark_overrules_a_click(evidence_of):
    marked = evidence_of(POINTS, [Judgement(0, (1, 0), (2,))], [GradedPair(0, 25, 0.8)])
    statements = statements_of(replace(marked, clicks=(Clicks(0, (2, 3, 4), (2, 3)),)))
    assert by_result(statements, statements.said) == {1: 1, 2: 0, 3: 1, 4: 0, 25: 0.8}
    assert len(statements) == 5


def test_a_no_counts_most_as_a_mark_less_as_passed_over_and_least_as_no_click(evidence_of):
    judgements = [Judgement(0, (1, 2, 4, 5, 6, 7, 9), (), PAGE), Judgement(0, (22,), (21,))]
    clicks = Clicks(0, (23, 24, 25, 26, 27, 28), (23,))
    statements = statements_of(replace(evidence_of(POINTS, judgements), clicks=(clicks,)))
    slopes = by_result(statements, statements.likelihood(np.zeros(len(statements)))[1])
    assert slopes[21] < slopes[3] < slopes[28] < 0 < slopes[23]
    assert statements.result[~statements.is_a_test].tolist() == [9]


def test_the_likelihoods_derivative_is_that_of_its_value():
    statements, odds = Statements.of_marks(0, [1, 2, 3], [1, 0, 0.7]), np.array([-1.0, 0.5, 2.0])
    value, slopes, _ = statements.likelihood(odds)
    numeric = [(statements.likelihood(odds + step)[0] - value) / 1e-6 for step in 1e-6 * np.eye(3)]
    assert slopes == pytest.approx(numeric, abs=1e-5)


def test_one_impossible_mark_costs_no_more_than_a_mistake():
    assert Statements.of_marks(0, 1, 1).likelihood(np.array([-1e6]))[0] == pytest.approx(np.log(0.03))


def test_marks_that_contradict_each_other_are_trusted_less(evidence):
    rng = np.random.default_rng(0)
    pages = [(j.query, rng.permutation(j.relevant + j.irrelevant).tolist()) for j in evidence.judgements]
    guesses = replace(evidence, judgements=tuple(Judgement(q, (*p[:10],), (*p[10:],)) for q, p in pages))
    assert Reading(guesses).statements.if_wrong.min() > 3 * Reading(evidence).statements.if_wrong.max()


def test_the_click_rate_of_each_place_is_found(evidence_of):
    rng, chances = np.random.default_rng(0), 0.1 * np.arange(1, 21) ** -0.8
    clicks = tuple(Clicks(0, PAGE, tuple(np.flatnonzero(rng.random(20) < chances) + 1)) for _ in range(2000))
    assert click_rates(replace(evidence_of(POINTS), clicks=clicks)) == pytest.approx(chances, rel=0.2)


def test_pages_without_any_click_say_nothing(evidence_of):
    assert not len(statements_of(replace(evidence_of(POINTS), clicks=(Clicks(0, PAGE, ()),))))
