from dataclasses import replace

import numpy as np
import pytest

from benchmarks.labelled_set import LabelledSet
from benchmarks.simulation import quality, simulate
from likewise.learning.evidence import GradedPair
from likewise.learning.learners import rma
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


def test_three_searches_are_too_few_to_test(evidence):
    mixed = [judgement for judgement in evidence.judgements if judgement.irrelevant]
    outcome = auto(replace(evidence, judgements=tuple(mixed[:3])))
    assert (outcome.recipe, outcome.estimate) == ("euclidean", None)
    assert "1 more search." in outcome.note


def test_a_choice_comes_with_an_estimate_and_then_holds(evidence):
    first = auto(evidence)
    assert 0.5 < first.estimate.before < first.estimate.after - 0.05 and first.estimate.after <= 1
    assert first.estimate.untaught_before <= first.estimate.untaught_after + 0.05
    assert "learned from 40 marked searches" in first.note
    second = auto(replace(evidence, recipe_in_use=first.recipe))
    assert second.recipe == first.recipe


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
def test_rma_is_left_out_for_a_huge_library_even_if_in_use(evidence, monkeypatch, library_size, tried):
    fits, fit = [], rma.fit_rma
    monkeypatch.setattr(rma, "fit_rma", lambda *arguments: fits.append(1) or fit(*arguments))
    auto(replace(evidence, library_size=library_size, recipe_in_use="weights+rma"))
    assert bool(fits) == tried
