import numpy as np
import pytest

from likewise.features.regions.boxes import is_made_of, matched_boxes, overlap, things_in, weights_under
from likewise.features.regions.codes import COLOURS, encoded, unit

# In cells: a head, the body under it, a second head far from both, and the wall behind them all.
CELLS = np.array([(2, 2, 4, 4), (1, 4, 5, 10), (12, 2, 14, 4), (0, 0, 16, 16)])
HEAD, BODY, OTHER, WALL = (CELLS / 16).tolist()
PERSON = [1 / 16, 2 / 16, 5 / 16, 10 / 16]


@pytest.fixture(scope="module")
def regions():
    person, *own = np.random.default_rng(0).standard_normal((5, 384), np.float32)
    seen = unit(np.array(own) + np.outer([2, 2, 0, 0], person))
    return encoded(seen, np.zeros((4, COLOURS)), CELLS)


def test_parts_that_are_alike_make_one_thing_and_the_background_is_none(regions):
    assert things_in(regions).tolist() == [OTHER, PERSON]


def test_a_match_takes_in_the_neighbours_that_score_nearly_as_well_and_no_others(regions):
    scores = np.array([(0.8, 0.7, 0.7, 0.1), (0.8, 0.4, 0.7, 0.1), (-0.3, -0.2, -0.1, -0.4)], np.float32)
    assert matched_boxes(np.tile(regions, (3, 1)), scores).tolist() == [PERSON, HEAD, OTHER]


def test_a_box_is_made_of_regions_only_if_it_fits_them_exactly(regions):
    assert is_made_of(regions, PERSON) and is_made_of(regions, OTHER)
    assert not is_made_of(regions, [0, 2 / 16, 5 / 16, 10 / 16]) and not is_made_of(
        regions, [0.5] * 2 + [0.6] * 2
    )


def test_the_regions_in_a_box_speak_for_it_and_the_nearest_for_one_that_has_none(regions):
    assert weights_under(regions, OTHER)[2] > 0.95 and weights_under(regions, PERSON)[:2].sum() > 0.9
    assert weights_under(regions[:3], [0.9, 0.1, 1, 0.3]).tolist() == [0, 0, 1]


def test_overlap_is_the_shared_area_over_the_joint_one():
    assert overlap([0, 0, 0.5, 1], [[0.25, 0, 0.75, 1], [0.6, 0, 1, 1]]) == pytest.approx([1 / 3, 0])
