import numpy as np
import pytest

from likewise.learning.learners.auto import (
    BLEND,
    CANDIDATES,
    UNLEARNED,
    WEIGHTS,
    Trial,
    choose,
    is_random,
    lead,
)
from likewise.learning.learners.validation import Scores

# Of mean 0 and spread 1, in so many cases that a gain of 0.01 with a scatter of 0.1 leads by 1.
SCATTER = np.sqrt(101 / 100) * np.array([0, *[1, -1] * 50])
WHITENING, RMA = CANDIDATES[3], CANDIDATES[-1]


def scores(quality, scatter=0.0, ahead_of_random=0.9, reach=0.5):
    values = quality + scatter * SCATTER
    return Scores(
        np.arange(101.0), values, values, values, np.full(101, ahead_of_random), np.full(101, reach)
    )


def chosen(trials, in_use="euclidean", library_size=1000):
    return choose({UNLEARNED: Trial(scores(0.6), scores(0.6))} | trials, in_use, library_size)


def test_the_lead_is_the_paired_t_statistic():
    assert lead(scores(0.63, 0.1).quality, scores(0.6).quality) == pytest.approx(3)


@pytest.mark.parametrize(("quality", "expected"), [(0.59, BLEND), (0.57, UNLEARNED)])
def test_the_blend_is_applied_unless_it_is_clearly_behind(quality, expected):
    assert chosen({BLEND: Trial(scores(quality, 0.1))}) is expected


@pytest.mark.parametrize("untaught", [scores(0.5, 0.1), scores(0.7, ahead_of_random=0.7)])
def test_harm_to_untaught_topics_outweighs_any_gain_and_lets_a_harmless_recipe_in(untaught):
    harmful = {BLEND: Trial(scores(0.9), untaught)}
    assert chosen(harmful, "weights+blend") is UNLEARNED
    assert chosen(harmful | {WHITENING: Trial(scores(0.7, 0.1), scores(0.6))}) is WHITENING


@pytest.mark.parametrize(
    ("quality", "in_use", "expected"),
    [(0.73, "euclidean", BLEND), (0.75, "euclidean", RMA), (0.71, "weights+rma", RMA), (0.69, "rma", BLEND)],
)
def test_a_challenger_needs_its_margin_unless_it_is_in_use(quality, in_use, expected):
    assert chosen({BLEND: Trial(scores(0.7)), RMA: Trial(scores(quality, 0.1))}, in_use) is expected


@pytest.mark.parametrize(("reach", "expected"), [(0.3, BLEND), (0.7, WHITENING)])
def test_reach_counts_only_where_the_unlearned_metric_is_not_flattered(reach, expected):
    trials = {BLEND: Trial(scores(0.7, reach=reach)), WHITENING: Trial(scores(0.7, 0.1, reach=0.9))}
    assert chosen(trials) is expected


@pytest.mark.parametrize(("quality", "expected"), [(0.71, WEIGHTS), (0.75, BLEND)])
def test_in_a_large_library_the_blend_must_clearly_beat_the_weights(quality, expected):
    trials = {BLEND: Trial(scores(quality, 0.1)), WEIGHTS: Trial(scores(0.7))}
    assert chosen(trials, library_size=1_000_000) is expected


@pytest.mark.parametrize(
    ("quality", "scatter", "expected"), [(0.5, 0.1, True), (0.5, 0.5, False), (0.6, 0.1, False)]
)
def test_feedback_is_random_only_where_that_is_clear(quality, scatter, expected):
    assert is_random({BLEND: Trial(scores(quality, scatter))}) == expected
