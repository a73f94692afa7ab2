from functools import partial

import numpy as np

from benchmarks.suggestions import random_search, session, teach_page
from likewise.learning.evidence import Block
from likewise.learning.learners.registry import learn
from likewise.learning.simulation import LabelledSet, User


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
