from dataclasses import replace

import numpy as np
import pytest

from likewise.learning.constraints.pairs import signed_marks
from likewise.learning.constraints.statements import Reading, Statements, statements_of
from likewise.learning.evidence import Clicks, GradedPair, Judgement
from likewise.learning.learners.validation import by_search, by_topic, held_out, quality


def folds_of(reading, folds):
    """The training feedback and the tested statements of each fold."""
    seen = []
    results = held_out(reading, folds, lambda *both: seen.append(both) or both[1].result)
    assert results.tolist() == reading.statements.result.tolist()
    return seen


def test_a_fold_by_topic_holds_out_whole_classes(evidence, library):
    reading, classes = Reading(evidence), library[1]
    folds = folds_of(reading, by_topic(reading, evidence.points))
    assert len(folds) > 1
    for training, tested in folds:
        taught = {classes[row] for j in training.judgements for row in (j.query, *j.relevant)}
        assert taught and taught.isdisjoint(classes[tested.query])


def test_no_fold_trains_on_a_query_that_it_holds_out(evidence):
    skipping = [Judgement(100 + n, (n + 3, n + 6), (), (n + 3, n + 1, n + 6)) for n in range(1, 30, 3)]
    pairs = tuple(GradedPair(n, n + 60, 0.9) for n in range(40))
    reading = Reading(replace(evidence, judgements=(*evidence.judgements, *skipping), pairs=pairs))
    for training, tested in folds_of(reading, by_search(reading)):
        trained_on = signed_marks(training).ends
        assert len(trained_on) > 400 and not np.isin(tested.query, trained_on).any()


def test_holding_out_the_only_negative_does_not_turn_unmarked_results_into_negatives(evidence_of):
    judgements = [Judgement(0, tuple(range(6, 16)), (1,), tuple(range(1, 16))), Judgement(1, (4,), (5,))]
    reading = Reading(evidence_of(np.zeros((16, 6)), judgements))
    [training] = [known for known, tested in folds_of(reading, by_search(reading)) if tested.query[0] == 1]
    assert signed_marks(training).ends.tolist() == [[0, row] for row in range(6, 16)]


def test_quality_of_rankings_worked_out_on_paper():
    # Right, wrong, right, wrong; and a search without a wrong result, which tests nothing.
    statements = Statements.of_marks([0, 0, 0, 0, 1], [2, 3, 4, 5, 6], [1, 0, 1, 0, 1])
    assert quality(statements, np.arange(5.0)) == pytest.approx(0.75)
    assert quality(statements[statements.query == 1], np.ones(1)) is None


def test_clicks_by_place_alone_hardly_favour_the_order_that_was_shown(evidence_of):
    rng, chances, page = np.random.default_rng(0), 0.2 * np.arange(1, 21) ** -0.8, tuple(range(20))
    clicks = tuple(Clicks(20 + n, page, tuple(np.flatnonzero(rng.random(20) < chances))) for n in range(1500))
    statements = statements_of(replace(evidence_of(np.zeros((1520, 6))), clicks=clicks))
    assert quality(statements, statements.result.astype(float)) == pytest.approx(0.5, abs=0.04)
