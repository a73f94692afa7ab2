from functools import partial

import numpy as np
import pytest

from benchmarks.five_marks import next_pages
from benchmarks.suggestions import random_search, session, shares_found, teach_page
from likewise.learning.evidence import Block
from likewise.learning.learners.registry import learn
from likewise.learning.metric.aspects import mixing_metric
from likewise.learning.simulation import LabelledSet, User


@pytest.fixture
def by_shape():
    """The labels go by one of six shapes, and the lens mostly by the subject."""
    rng = np.random.default_rng(0)
    points, labels = rng.normal(size=(620, 18)).astype(np.float32) / 6**0.5, np.arange(620) % 6
    points[:, 12:] = np.eye(6)[labels] - 1 / 6 + points[:, 12:] / 4
    blocks = Block("dinov2", 6, 1.0), Block("palette", 6, 0.3), Block("outline", 6, 0.2)
    return LabelledSet("", blocks, points[20:], labels[20:].astype(str), points[:20], labels[:20].astype(str))


def test_both_ways_get_exactly_their_marks_and_teach_asks_about_more_images():
    labels = np.arange(300) % 3
    points = (3 * np.eye(4)[labels] + np.random.default_rng(0).normal(size=(300, 4))).astype(np.float32)
    names = labels.astype(str)
    data = LabelledSet("blobs", (Block("a", 4, 1.0),), points[9:], names[9:], points[:9], names[:9])

    def marked(ask, seed=0):
        judgements, _ = session(data, partial(learn, "euclidean"), ask, 310, 2, User(), seed)
        return [row for j in judgements for row in j.relevant + j.irrelevant]

    taught, searched = marked(teach_page), marked(random_search)
    assert len(taught) == len(searched) == 310
    assert len(set(taught)) > len(set(searched)) and taught != marked(teach_page, seed=1)


def test_teach_finds_the_mix_sooner_than_random_searches(by_shape):
    metric = mixing_metric(by_shape.blocks)
    taught, searched = (
        np.mean([shares_found(by_shape, metric, ask, "shape", seed)[:2] for seed in range(2)])
        for ask in (teach_page, random_search)
    )
    assert taught > searched + 0.2


def test_five_marks_give_half_of_what_naming_the_aspect_does(by_shape):
    plain, named, refined, mixed = next_pages(
        by_shape, mixing_metric(by_shape.blocks), "shape", 20, "at random"
    )
    assert mixed > (plain + named) / 2 > refined
