from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from benchmarks.simulation import quality
from likewise.learning.constraints.statements import Reading
from likewise.learning.evidence import Block, Judgement
from likewise.learning.learners import validation
from likewise.learning.learners.registry import learn
from likewise.learning.metric.aspects import mixing_metric
from likewise.learning.metric.metric import Metric
from likewise.learning.simulation import LabelledSet, adaptations, unlearned_metric

KINDS, COLOURS, COUNT, QUERIES = 6, 4, 480, 80
BLOCKS = Block("network", 24, 3.0, 28, is_neural=True), Block("colour", 4, 1.0)


def labelled_by(notion):
    """Kinds that overlap in a network's block, and colours in a block of their own. Each has variance 1."""
    rng = np.random.default_rng(0)
    kinds, colours = rng.integers(KINDS, size=COUNT), rng.integers(COLOURS, size=COUNT)
    blocks = [
        np.eye(24)[kinds] + rng.normal(0, 0.22, (COUNT, 24)),
        np.eye(4)[colours] + rng.normal(0, 0.25, (COUNT, 4)),
    ]
    points = np.hstack([block / block.var(axis=0).sum() ** 0.5 for block in blocks]).astype(np.float32)
    labels = {"kind": kinds, "colour": colours}[notion].astype(str)
    return LabelledSet(notion, BLOCKS, points[QUERIES:], labels[QUERIES:], points[:QUERIES], labels[:QUERIES])


def classical(data):
    return replace(data, blocks=tuple(replace(block, is_neural=False) for block in data.blocks))


def test_version_0_gains_from_the_librarys_structure():
    data = labelled_by("kind")
    plain, structured = unlearned_metric(classical(data)), unlearned_metric(data)
    stored = Metric.from_state(*structured.state())
    assert quality(data, stored).mean_average_precision > quality(data, plain).mean_average_precision + 0.03


def test_an_odd_subject_lies_further_from_all_others_and_stays_so_when_stored():
    data = labelled_by("kind")
    metric = unlearned_metric(replace(data, blocks=(replace(BLOCKS[0], aspect="subject"), BLOCKS[1])))
    stored, odd = Metric.from_state(*metric.state()), data.queries * np.float32([1.5] * 24 + [1] * 4)
    typical, further = (stored.table(metric.embed(data.points), stored.embed(q)) for q in (data.queries, odd))
    assert further.mean() > 1.1 * typical.mean()
    np.testing.assert_array_equal(stored.embed(odd), metric.embed(odd))


def test_a_lens_that_starts_from_a_named_mix_is_estimated_against_that_mix():
    data = labelled_by("kind")
    pages = [(query, range(100 + 10 * query, 110 + 10 * query)) for query in range(10)]
    marks = [
        Judgement(
            query,
            *(
                tuple(n for n in page if (data.labels[n] == data.labels[query]) == fits)
                for fits in (True, False)
            ),
        )
        for query, page in pages
    ]
    evidence = replace(data.evidence(marks), is_mix_named=True)
    statements = Reading(evidence).statements
    squares = validation.squares_under(mixing_metric(BLOCKS), evidence, statements)
    assert learn("auto", evidence).estimate.before == validation.quality(statements, squares)


@pytest.mark.parametrize("points", [np.zeros((200, 28)), np.eye(28)], ids=["all alike", "too few"])
def test_a_library_without_structure_keeps_the_plain_metric(points):
    data = replace(labelled_by("kind"), points=points.astype(np.float32))
    assert len(unlearned_metric(data).stages) == 1


@pytest.mark.parametrize(("notion", "least", "most"), [("colour", 0, 5), ("kind", 80, 100)])
def test_marks_about_colour_alone_turn_the_network_down(notion, least, most):
    ((_, outcome),) = adaptations(labelled_by(notion), partial(learn, "weights"), 150)
    assert least <= int(outcome.note.partition("network ")[2].partition("%")[0]) <= most
