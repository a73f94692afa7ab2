import numpy as np
import pytest

from likewise.learning.ranking.composition import Composition, refine_composition
from likewise.learning.types import unit_rows


def refine_words(words, relevant, irrelevant, pictures):
    wish = Composition.of(pictures[:0], words, None, pictures)
    return refine_composition(wish, relevant, irrelevant, pictures)


@pytest.fixture
def scene():
    """Three clusters of 30 pictures, and words that lie far from all and nearest to the first."""
    rng = np.random.default_rng(0)
    centres = np.eye(16)[:3].repeat(30, axis=0) + 2 * np.eye(16)[3]
    pictures = unit_rows((centres + 0.1 * rng.standard_normal(centres.shape)).astype(np.float32))
    return pictures, unit_rows(np.float32([[0.3, 0.2, 0, 0, *[0] * 11, 1]]))[0]


def test_without_marks_the_order_is_that_of_the_cosines(scene):
    pictures, words = scene
    distances = refine_words(words, pictures[:0], pictures[:0], pictures)(pictures)
    assert np.argsort(distances).tolist() == np.argsort(-pictures @ words).tolist()
    assert distances.dtype == np.float32 and distances.min() > 0


def test_marks_overrule_the_words(scene):
    pictures, words = scene
    distances = refine_words(words, pictures[30:33], pictures[:3], pictures)(pictures)
    assert sorted(np.argsort(distances)[:30]) == list(range(30, 60))


def test_wrong_marks_alone_move_on_to_what_fits_next_best(scene):
    pictures, words = scene
    first_page = np.argsort(-pictures[:30] @ words)[:12]
    distances = refine_words(words, pictures[:0], pictures[first_page], pictures)(pictures)
    assert np.median(distances[30:60]) < min(np.median(distances[:30]), np.median(distances[60:]))
