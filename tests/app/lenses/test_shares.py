"""The shares of the aspects in a lens, as it reports them and as its learning starts from them."""

from dataclasses import replace

import numpy as np
import pytest

from likewise.app.common.schemas import ASPECT_NAMES
from likewise.app.lenses.summary import mix_sentence
from likewise.features.descriptors.registry import ASPECTS, DEFAULT_DESCRIPTORS, aspects_among
from likewise.learning.evidence import Block
from likewise.learning.metric.aspects import weighed_by
from likewise.learning.metric.linear import joint_projection
from likewise.learning.metric.metric import Metric

BEST = aspects_among(DEFAULT_DESCRIPTORS)


@pytest.fixture
def taught(twenty_images, api):
    api.put_lens("default", learner="rca", adapt_after=None)
    api.post("/pairs", pairs=[{"a": n, "b": n + 6, "similarity": 1.0} for n in range(1, 7)])


def test_requests_know_the_aspects_of_the_descriptors():
    assert tuple(ASPECTS) == ASPECT_NAMES


def test_a_learned_mix_is_summed_by_aspect_and_said_in_a_sentence(taught, api, adapt, around_learning):
    mix = {"ccv": 0.2, "histogram": 0.1, BEST["shape"]: 0.2, "haralick": 0.5}
    around_learning(lambda _, outcome: replace(outcome, mix=mix))
    usual, lens = api.get("/lenses/default"), adapt()
    assert lens["aspects"] == {"colour": 0.6, "shape": 0.4}
    assert lens["summary"].startswith("You seem to go by colour (60%) and shape. Learned from 6 marks")
    pinned = api.call("PUT", "/lenses/default/pin", json={"metric_version": 0})
    assert pinned["aspects"] == usual["aspects"] and "seem" not in pinned["summary"]


@pytest.mark.parametrize(
    ("shares", "named"),
    [
        ({"subject": 0.1, "colour": 0.6, "pattern": 0.3, "shape": 0}, "colour (60%) and pattern"),
        ({"colour": 0.05, "shape": 0.95}, "shape (95%)"),
        ({"subject": 0.4, "colour": 0.25, "shape": 0.35}, "subject (40%), shape and colour"),
    ],
)
def test_the_sentence_names_the_aspects_that_matter(shares, named):
    assert mix_sentence(shares) == f"You seem to go by {named}."


def test_other_aspects_make_the_lens_learn_again_from_there(taught, api, library, adapt, around_learning):
    weights = []
    around_learning(lambda known, _: weights.append({b.name: b.weight for b in known.blocks if b.weight}))
    adapt()
    api.put_lens("default", aspects={"colour": 16, "shape": 9})
    library.jobs.finish()
    assert weights[1] == pytest.approx({BEST["colour"]: 0.8, BEST["shape"]: 0.6})
    lens = api.put_lens("default", aspects={"colour": 16, "shape": 9})
    assert (lens["status"], lens["metric_version"]) == ("ready", 2)
    assert lens["aspects"] == pytest.approx({"colour": 0.64, "shape": 0.36}, abs=1e-3)


def test_shares_are_read_back_from_a_joint_projection():
    blocks = [Block("a", 10, 2.0), Block("b", 20, 1.0), Block("c", 5, 0.0)]
    points = np.random.default_rng(0).standard_normal((200, 35), np.float32)
    metric, sizes = Metric((joint_projection(points, blocks, 15),)), {b.name: b.size for b in blocks}
    assert weighed_by(metric, sizes) == pytest.approx({"a": 0.8, "b": 0.2}, abs=1e-3)
    assert weighed_by(Metric(()), sizes) is None
