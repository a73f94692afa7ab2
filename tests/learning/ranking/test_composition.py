import numpy as np
import pytest

from likewise.learning.ranking.composition import Composition, refine_composition
from likewise.learning.types import unit_rows

AXES = np.eye(16, dtype=np.float32)
SHAPES, COLOURS = np.arange(90) // 30, np.arange(90) % 3


@pytest.fixture
def pictures():
    """Three shapes in three colours."""
    noise = 0.02 * np.random.default_rng(0).standard_normal((90, 16))
    noise[:, 15] = 0  # the axis of words alone
    return unit_rows((AXES[SHAPES] + 0.6 * AXES[3 + COLOURS] + 2 * AXES[6] + noise).astype(np.float32))


def name_of(axis):
    """Like real words, it lies far from every picture."""
    return unit_rows(0.6 * AXES[[axis]] + AXES[15])[0]


def first(count, pictures, wish, right=(), wrong=()):
    distances = refine_composition(wish, pictures[list(right)], pictures[list(wrong)], pictures)(pictures)
    assert distances.dtype == np.float32
    return {(SHAPES[row], COLOURS[row]) for row in np.argsort(distances)[:count]}


def test_a_picture_and_a_colour_find_its_shape_in_that_colour(pictures):
    assert first(10, pictures, Composition.of(pictures[:1], name_of(4), None, pictures)) == {(0, 1)}


def test_words_to_avoid_take_a_colour_out_and_keep_the_shape(pictures):
    by_example = Composition.of(pictures[:1], None, name_of(3), pictures)
    by_words = Composition.of(pictures[:0], name_of(0), name_of(3), pictures)
    assert first(12, pictures, by_example) == first(12, pictures, by_words) == {(0, 1), (0, 2)}


def test_marks_overrule_the_composition(pictures):
    wish = Composition.of(pictures[:1], name_of(4), None, pictures)
    assert first(10, pictures, wish, right=[32, 35], wrong=[1, 4]) == {(1, 2)}


@pytest.mark.parametrize("size", [0, 1])
def test_a_library_of_nothing_but_the_example_gives_finite_distances(pictures, size):
    wish = Composition.of(pictures[:1], name_of(4), name_of(4), pictures[:size])
    distances = refine_composition(wish, pictures[:0], pictures[:0], pictures[:size])(pictures)
    assert np.isfinite(distances).all() and np.isfinite(wish.seeds).all()
