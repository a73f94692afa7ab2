import re

import pytest

from likewise.app.evaluation.plan import Plan
from likewise.app.evaluation.report import Chart
from likewise.app.evaluation.results import Difference, Evaluation, LearnerFigures
from tests.pictures import write_pictures


def figures(*learners):
    """Each is (name, gain, margin, recipes), the best first."""

    def learner(name, gain, margin, recipes):
        behind = learners[0][1] - gain
        differences = [Difference(mean, margin, mean > max(margin, 0.01)) for mean in (gain, behind, 0.9)]
        return LearnerFigures(name, 0.3 + gain, [], *differences, 0.5, [], [], [], {}, recipes.split(), 0)

    return Evaluation(
        likewise="1",
        source="pictures",
        label_column=None,
        settings=Plan((), (), 20, 2, 0, 2, 0, 1000),
        images=500,
        not_sampled=0,
        classes={"a": 250, "b": 250},
        queries_by_repeat=[100, 100],
        searches_by_round=[0, 10, 20],
        learners=[learner(*one) for one in (*learners, ("euclidean", 0, 0, "euclidean"))],
        failed={},
        left_out=[],
    )


@pytest.mark.parametrize(
    ("chosen", "headline"),
    [
        ("rma rma", "rma suits these pictures best, and auto chose it."),
        ("rma bed", "too close to call between auto and rma."),
    ],
)
def test_auto_is_no_rival_to_the_learner_that_it_always_chose(chosen, headline):
    assert figures(("auto", 0.2, 0.02, chosen), ("rma", 0.2, 0.02, "rma rma")).verdict[0].endswith(headline)


def test_a_wide_margin_is_not_passed_off_as_no_gain():
    noisy, flat = figures(("rma", 0.06, 0.4, "rma")), figures(("rma", 0.005, 0.02, "rma"))
    assert "too noisy to tell" in noisy.verdict[0] and "too wide to judge rma" in noisy.cautions[0]
    assert flat.verdict[0].startswith("No learner did clearly better") and flat.cautions == []


def test_examples_come_from_classes_that_can_fill_a_row(tmp_path, evaluate):
    labels = ["large"] * 15 + ["larger"] * 20 + ["small"] * 5
    folder = write_pictures(tmp_path / "uneven", {f"{label}/{n}.png": n for n, label in enumerate(labels)})
    assert sorted(re.findall(r"<span><b>(\w+)</b>", evaluate(folder).report)) == ["large", "larger"]


def test_the_ticks_of_an_axis_have_equal_decimals():
    assert [label for _, label in Chart([0, 10], [[0.62, 0.97]]).y_ticks()][-3:] == ["0.90", "0.95", "1.00"]
