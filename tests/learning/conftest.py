import numpy as np
import pytest

from likewise.learning.evidence import Block, Evidence, Judgement

BLOCKS = (Block("signal", 3, 1.0), Block("noise", 3, 1.0))


def draw_points(rng, count):
    """Three classes that differ in the first block, and a louder second block that says nothing."""
    classes = np.arange(count) % 3
    signal = np.eye(3)[classes] + rng.normal(0, 0.2, (count, 3))
    return np.hstack([signal, rng.normal(0, 0.7, (count, 3))]).astype(np.float32), classes


@pytest.fixture(scope="session")
def library():
    return draw_points(np.random.default_rng(0), 240)


@pytest.fixture(scope="session")
def unseen():
    return draw_points(np.random.default_rng(1), 45)


@pytest.fixture(scope="session")
def evidence_of():
    def build(points, judgements=(), pairs=(), blocks=BLOCKS):
        points = np.asarray(points, np.float32)
        in_library = np.ones(len(points), bool)
        return Evidence(points, blocks, in_library, len(points), tuple(judgements), tuple(pairs))

    return build


@pytest.fixture(scope="session")
def evidence(library, evidence_of):
    """Forty searches whose top twenty are judged by class."""
    points, classes = library
    judgements = []
    for query in range(40):
        top = np.argsort(np.linalg.norm(points - points[query], axis=1))[1:21]
        same = classes[top] == classes[query]
        judgements.append(Judgement(query, tuple(top[same].tolist()), tuple(top[~same].tolist())))
    return evidence_of(points, judgements)
