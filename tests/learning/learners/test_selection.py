import numpy as np
import pytest

from likewise.learning.learners.auto import choose, lead
from likewise.learning.learners.validation import Scores

# Of mean 0 and spread 1, in so many cases that a gain of 0.01 with a scatter of 0.1 leads by 1.
SCATTER = np.sqrt(101 / 100) * np.array([0, *[1, -1] * 50])


def scores(whole, top=None, ahead_of_random=0.9, scatter=0.0):
    top = whole if top is None else top
    return Scores(whole + scatter * SCATTER, top + scatter * SCATTER, np.full(101, ahead_of_random))


NONE = {"euclidean": scores(0.6)}


def test_the_lead_is_the_paired_t_statistic():
    assert lead(scores(0.63, scatter=0.1), scores(0.6)) == pytest.approx(3)


@pytest.mark.parametrize(("quality", "chosen"), [(0.72, "weights"), (0.73, "weights+rma")])
def test_the_present_recipe_holds_against_an_insignificant_lead(quality, chosen):
    table = NONE | {"weights": scores(0.7), "weights+rma": scores(quality, scatter=0.1)}
    assert choose(table, "weights", reliable=True) == chosen


@pytest.mark.parametrize(("whole", "top"), [(0.9, 0.59), (0.59, 0.9)])
def test_a_challenger_must_be_ahead_on_the_top_and_on_the_whole(whole, top):
    assert choose(NONE | {"weights+rma": scores(whole, top)}, "euclidean", reliable=True) == "euclidean"


@pytest.mark.parametrize(("reliable", "chosen"), [(True, "weights+blend"), (False, "euclidean")])
def test_the_blend_need_only_be_ahead_while_the_marks_are_reliable(reliable, chosen):
    assert choose(NONE | {"weights+blend": scores(0.61, scatter=0.1)}, "euclidean", reliable) == chosen


@pytest.mark.parametrize(
    ("quality", "reliable", "chosen"),
    [(0.59, True, "weights"), (0.57, True, "euclidean"), (0.59, False, "euclidean")],
)
def test_a_recipe_that_falls_behind_gives_way_to_no_learning(quality, reliable, chosen):
    assert choose(NONE | {"weights": scores(quality, scatter=0.1)}, "weights", reliable) == chosen


@pytest.mark.parametrize("present", ["euclidean", "weights+rma"])
def test_a_recipe_that_lets_random_images_in_neither_wins_nor_stays(present):
    assert (
        choose(NONE | {"weights+rma": scores(0.9, ahead_of_random=0.7)}, present, reliable=True)
        == "euclidean"
    )
