import numpy as np
import pytest

from likewise.learning.metric.aspects import AspectBlocks
from likewise.learning.metric.metric import Metric
from likewise.learning.ranking.marked_mix import Marked, mix_of_marks

BLOCKS = AspectBlocks({"colour": 6, "shape": 6})
# Each image has one of six values in its colour, in its shape, and in something that only the lens sees.
VALUES = np.random.default_rng(0).integers(6, size=(600, 3))
POINTS = (np.eye(6, dtype=np.float32)[VALUES] - 1 / 6).reshape(600, 18)
COLOUR, SHAPE, LENS = (VALUES[0] == VALUES).T


def found(right, wrong, count=8, scale=1.0, examples=(0,), page=()):
    rows = list(examples), np.flatnonzero(right)[1 : count + 1], np.flatnonzero(wrong)[:count], slice(None)
    in_lens = Marked(*(scale * POINTS[some, 12:] for some in rows))
    in_aspects, rest = Marked(*(POINTS[some, :12] for some in rows)), POINTS[list(page)]
    return mix_of_marks(Metric(()), in_lens, BLOCKS, in_aspects, lambda: (rest[:, 12:], rest[:, :12]))


@pytest.mark.parametrize(("name", "alike"), [("colour", COLOUR), ("shape", SHAPE)])
def test_the_marks_find_their_aspect_and_more_of_them_are_surer(name, alike):
    few, many = (found(alike & LENS, ~alike & LENS, count) for count in (2, 8))
    assert many.leads and many.mix[name] > 0.8 and sum(many.mix.values()) == pytest.approx(1)
    assert few.chance < many.chance


def test_the_lens_stands_if_it_explains_the_marks_or_all_are_right():
    assert found(LENS, ~LENS) is None
    assert found(LENS & COLOUR, ~LENS & ~COLOUR) is None
    assert found(LENS & COLOUR, np.zeros(600, bool)) is None


def test_right_marks_alone_are_set_against_the_rest_of_the_page():
    marks = LENS & SHAPE, np.zeros(600, bool)
    assert found(*marks, count=5, page=np.flatnonzero(LENS & ~SHAPE)[:15]).mix["shape"] > 0.8
    assert found(*marks, count=5, page=np.flatnonzero(~LENS & ~SHAPE)[:15]) is None


def test_the_unit_of_the_lens_does_not_matter_and_a_library_of_copies_has_no_mix():
    marks = COLOUR, ~COLOUR & LENS
    assert found(*marks, scale=1e4).chance == pytest.approx(found(*marks).chance, abs=1e-4)
    assert found(*marks, scale=0.0) is None


def test_every_example_counts():
    marks, stranger = (COLOUR & LENS, ~COLOUR & LENS), np.flatnonzero(~COLOUR & LENS)[-1]
    assert found(*marks, count=2, examples=[stranger, 0]) == found(*marks, count=2, examples=[0, stranger])
    assert found(*marks, count=2, examples=[0, stranger]).chance < found(*marks, count=2).chance
