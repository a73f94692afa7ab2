from dataclasses import replace

import numpy as np
import pytest

from benchmarks.labelled_set import LabelledSet
from benchmarks.simulation import quality, simulate
from likewise.learning.evidence import GradedPair
from likewise.learning.learners import rma
from likewise.learning.learners.auto import CANDIDATES
from likewise.learning.learners.registry import learn
from likewise.learning.simulation import Shopper, User, unlearned_metric


@pytest.fixture(scope="module")
def data(evidence, library, unseen):
    return LabelledSet("three classes", evidence.blocks, *library, *unseen)


def auto(evidence):
    return learn("auto", evidence)


def gain(data, outcome):
    before, after = quality(data, unlearned_metric(data)), quality(data, outcome.metric)
    return after.mean_average_precision - before.mean_average_precision


def test_random_marks_change_nothing_and_the_note_says_why(data):
    outcome = simulate(data, auto, 60, user=User(wrong=0.5))[-1].outcome
    assert outcome.recipe == "euclidean" and "contradict" in outcome.note
    assert outcome.estimate.after == outcome.estimate.before


def test_one_search_is_learned_from_and_changes_little(data, evidence):
    outcome = auto(replace(evidence, judgements=(next(j for j in evidence.judgements if j.irrelevant),)))
    assert outcome.note == "It has learned from 1 marked search." and outcome.estimate.untaught_after is None
    assert gain(data, outcome) > -0.01


def test_a_version_comes_with_its_mix_and_an_estimate(evidence):
    outcome = auto(evidence)
    assert 0.5 < outcome.estimate.before < outcome.estimate.after - 0.05 and outcome.estimate.after <= 1
    assert outcome.estimate.untaught_before <= outcome.estimate.untaught_after + 0.05
    assert "learned from 40 marked searches" in outcome.note
    assert outcome.mix["signal"] > 0.9 and sum(outcome.mix.values()) == pytest.approx(1)


def test_graded_pairs_alone_teach(data):
    ends = np.random.default_rng(0).integers(240, size=(600, 2)).tolist()
    pairs = tuple(GradedPair(a, b, 0.8 if data.labels[a] == data.labels[b] else 0.1) for a, b in ends)
    assert gain(data, auto(replace(data.evidence(), pairs=pairs))) > 0.2


@pytest.mark.parametrize(
    ("user", "searches", "least"),
    [
        (User(wrong=0.1), 40, 0.2),
        pytest.param(User(marks_negatives=False), 40, 0.2, marks=pytest.mark.slow),
        (User(marks=3), 100, 0.1),
        pytest.param(Shopper(), 240, 0.1, marks=pytest.mark.slow),
    ],
    ids=str,
)
@pytest.mark.slow
def test_imperfect_marks_or_clicks_alone_teach(data, user, searches, least):
    assert gain(data, simulate(data, auto, searches, user=user)[-1].outcome) > least


@pytest.mark.parametrize("learner", ["rma", "bed"])
def test_the_published_methods_learn_from_clicks_too(data, learner):
    assert simulate(data, lambda e: learn(learner, e), 240, user=Shopper())[-1].outcome.recipe == learner


@pytest.mark.slow
def test_clicks_by_place_alone_change_nothing(data):
    outcome = simulate(data, auto, 1000, user=Shopper(wrong=0.5))[-1].outcome
    assert outcome.recipe == "euclidean" and "no pattern" in outcome.note


@pytest.mark.parametrize(("library_size", "tried"), [(100_000, True), (100_001, False)])
@pytest.mark.slow
def test_rma_is_a_candidate_but_for_a_huge_library(evidence, monkeypatch, library_size, tried):
    fits, fit = [], rma.fit_rma
    monkeypatch.setattr(rma, "fit_rma", lambda *arguments: fits.append(1) or fit(*arguments))
    auto(replace(evidence, library_size=library_size))
    assert bool(fits) == tried


@pytest.mark.parametrize("name", CANDIDATES)
@pytest.mark.slow
def test_a_candidate_that_wins_is_applied_and_gives_euclidean_vectors(data, evidence, monkeypatch, name):
    monkeypatch.setattr("likewise.learning.learners.auto.CANDIDATES", (name,))
    monkeypatch.setattr("likewise.learning.learners.auto._AGAINST_A_CANDIDATE", -np.inf)
    outcome = auto(evidence)
    assert outcome.recipe == name and outcome.metric.is_euclidean and gain(data, outcome) > 0.1
