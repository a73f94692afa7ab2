import re
from dataclasses import replace

import numpy as np
import pytest

from likewise.learning.evidence import Block, GradedPair
from likewise.learning.learners.registry import learn


def noise_to_signal(outcome):
    """How far a step in the second block moves a point, beside one in the first."""
    origin, *moved = outcome.metric.embed(np.vstack([np.zeros(6), np.eye(6)[[0, 3]]]).astype(np.float32))
    signal, noise = outcome.metric.distances(origin, np.array(moved))
    return noise / signal


def test_a_useless_block_is_dropped(library, evidence_of):
    # Classes that overlap: marks that any small weight satisfies would leave the rest to the prior.
    rng, (points, classes) = np.random.default_rng(0), library
    pairs = [GradedPair(a, b, float(classes[a] == classes[b])) for a, b in rng.integers(240, size=(3000, 2))]
    outcome = learn("weights", evidence_of(points + rng.normal(0, 0.3, points.shape), pairs=pairs))
    assert noise_to_signal(outcome) < 0.15
    assert re.search(r"signal (99|100)%, noise [01]%", outcome.note)


def test_a_firm_prior_holds_the_default_ratio(evidence):
    blocks = Block("signal", 3, 1.0), Block("noise", 3, 0.5)
    little = replace(evidence, blocks=blocks, judgements=evidence.judgements[:3])
    assert noise_to_signal(learn("weights", little, {"prior": 1000})) == pytest.approx(0.5, abs=0.01)
    assert noise_to_signal(learn("weights", little)) < 0.4


def test_one_descriptor_has_nothing_to_weigh_and_a_chain_goes_on_without(evidence):
    single = replace(evidence, blocks=(Block("all", 6, 1.0),))
    assert "several descriptors" in learn("weights", single).note
    assert learn("weights+rca", single).recipe == "rca"
