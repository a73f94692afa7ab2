import numpy as np
import pytest

from likewise.learning.constraints.statements import Statements
from likewise.learning.learners.bilinear import bilinear_map, taught_fraction
from likewise.learning.learners.kernel import KernelSpaceParameters, kernel_space
from likewise.learning.types import unit_rows


@pytest.mark.parametrize(("classes", "least", "most"), [((0,), 0.25, 0.45), ((0, 1, 2), 0.85, 1)])
def test_the_taught_fraction_is_that_of_the_classes_that_were_searched_in(evidence_of, classes, least, most):
    rng, labels = np.random.default_rng(0), np.arange(900) % 3
    evidence = evidence_of(5 * np.eye(6)[labels] + rng.normal(size=(900, 6)))
    queries = np.flatnonzero(np.isin(labels, classes))[:90]
    assert least <= taught_fraction(evidence.points, evidence, Statements.of_marks(queries, 899, 0)) <= most


def test_the_correction_stretches_the_axis_that_marks_go_by_as_far_as_they_outweigh_the_prior():
    rng = np.random.default_rng(0)
    points = unit_rows(rng.normal(size=(300, 8)).astype(np.float32))

    def stretch(count, strength=1.0):
        a, b = rng.integers(300, size=(2, count))
        marks = Statements.of_marks(a, b, points[a, 3] * points[b, 3] > 0)
        lengths = np.linalg.norm(bilinear_map(points, marks, strength).matrix, axis=1)
        return lengths[3] / np.delete(lengths, 3).mean()

    assert stretch(5) < 1.2 < stretch(200) < stretch(2000)
    assert stretch(2000, strength=0) == pytest.approx(1)


def test_two_groups_of_one_class_are_mixed_unless_a_mark_separates_them(library):
    points, groups = library[0][:, :3], np.arange(240) % 6  # Groups 0 and 3 are the halves of a class.
    space = kernel_space(points, KernelSpaceParameters(), np.random.default_rng(0))

    def difference(apart):
        scores = space.library @ space.memberships(points, groups, np.array(apart))
        return np.abs(scores[:, 0] - scores[:, 3]).mean()

    assert difference([[0, 1]]) < difference([[0, 3]]) / 3
