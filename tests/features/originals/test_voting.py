import numpy as np

from likewise.features.originals.vocabulary import POINT
from likewise.features.originals.voting import Entry, InvertedFile


def test_matches_that_agree_on_a_pose_beat_more_that_do_not_among_many_images():
    query = np.zeros(40, POINT)
    query["word"] = np.arange(40)
    scattered = query.copy()
    scattered["angle"] = np.arange(40) * 32 % 256
    chance = [Entry(n, 0, query[n % 38 :][:2]) for n in range(3, 500)]
    index = InvertedFile().with_entries([Entry(1, 0, scattered), Entry(2, 0, query[:20]), *chance])
    few, every = (index.votes(query, np.arange(40)[:, None], most) for most in (2, 500))
    assert list(few) == [2, 1]
    assert few.items() <= every.items()
